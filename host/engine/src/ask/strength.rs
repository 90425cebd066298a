//! Judges whether the evidence is good enough to be called an answer. Pure.

use pontoon_plugin_api::Hit;
use pontoon_words::{Matcher, is_weak, naming_unknown};

use super::{Citation, Search};

/// There is an answer if one of so many first pages is not weak.
pub(super) const LEADING: usize = 3;

/// Says that no page matches the question well.
#[derive(Debug, Clone)]
pub struct Weakness {
    /// A sentence that names the question's words which occur nowhere, if some do.
    pub unknown_words: Option<String>,
}

impl Weakness {
    /// For the reader of an answer that a model wrote all the same.
    pub fn notice(&self) -> String {
        let notice = "the evidence is weak: no page matches the question well";
        match &self.unknown_words {
            Some(words) => format!("{notice}. {}", words.trim_end_matches('.')),
            None => notice.into(),
        }
    }
}

/// What its source states, or else an estimate.
pub(super) fn of(hit: &Hit, terms: &[bool], matcher: &Matcher) -> f32 {
    match hit.strength.filter(|it| it.is_finite()) {
        Some(stated) => stated.clamp(0.0, 1.0) as f32,
        None => estimate(terms, matcher),
    }
}

/// From the question's terms that a hit has. "Why?" has none to go by.
pub(super) fn estimate(terms: &[bool], matcher: &Matcher) -> f32 {
    match matcher.has_subject() {
        true => matcher.strength(terms),
        false => 1.0,
    }
}

/// A citation's `matches` and `terms`.
pub(super) fn findings(hit: &Hit, matcher: &Matcher) -> (Vec<String>, Vec<bool>) {
    let passages = hit.passages.iter();
    let context = passages
        .clone()
        .flat_map(|it| [&*it.heading, &it.breadcrumb, &it.table_header]);
    let (words, terms) =
        matcher.words_and_terms(passages.map(|it| &*it.text), context.chain([&*hit.title]));
    (words.into_iter().map(String::from).collect(), terms)
}

/// None if a page matches well, or no source was searched. `nameable` is the question without its
/// secrets, whose words would pass through a log one by one.
pub(super) fn weakness(
    citations: &[Citation],
    ranked: &[usize],
    searches: &[Search],
    matcher: &Matcher,
    nameable: &str,
) -> Option<Weakness> {
    let ranked = ranked.iter().map(|&at| &citations[at]);
    // Retired pages rank last, but one may be all that the sources say of the matter.
    let retired = ranked.clone().find(|it| !it.hit.retired.is_empty());
    let found = searches.iter().filter_map(|it| it.result.as_ref().ok());
    if found.clone().count() == 0
        || !ranked
            .take(LEADING)
            .chain(retired)
            .all(|it| is_weak(it.strength))
    {
        return None;
    }
    let mut lists = found.clone().filter_map(|it| it.unknown_words.as_ref());
    let is_certain = lists.clone().count() == searches.len();
    // Of a source that does not say what it lacks, only the hits are known.
    let in_hits = || matcher.missing(|term| citations.iter().any(|it| it.terms[term]));
    let mut words = if is_certain {
        lists.next().cloned()?
    } else {
        in_hits()
    };
    words.retain(|word| {
        nameable.contains(word.as_str()) && lists.clone().all(|list| list.contains(word))
    });
    let subject = if is_certain {
        "No page"
    } else {
        "Nothing that was found"
    };
    Some(Weakness {
        unknown_words: naming_unknown(subject, &words)
            .filter(|_| is_certain || !citations.is_empty()),
    })
}
