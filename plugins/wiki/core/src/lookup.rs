//! Finds a page by what it is about, and the names near a mistyped one.

use std::ops::Range;

use itertools::Itertools;
use pontoon_words::{Kind, Language, Languages, Question, Rewritten, fold, split};

use crate::paths::{is_under, stem, without_extension};
use crate::resolve::loose;
use crate::{Page, Wiki};

/// A shorter word must match whole, or `the` would find `authenticity`.
const PARTIAL_FROM: usize = 4;
const MOST_WORDS: usize = 32;

impl Wiki {
    /// The pages most likely to be about `topic`, best first. Names count far more than tags and
    /// descriptions, and a short name more than a long one, so a page beats those that mention it.
    pub fn pages_about(&self, topic: &str, drafts: bool, limit: usize) -> Vec<Page<'_>> {
        let (topic, wanted) = (topic.trim(), topic_words(topic));
        let (lower, bare, linked) = (
            topic.to_lowercase(),
            name_key(topic),
            self.find(topic).map(|page| page.index()),
        );
        let score = |page: &Page<'_>| {
            let meta = page.meta();
            let names = || {
                [page.title(), stem(page.path())]
                    .into_iter()
                    .chain(meta.aliases.iter().map(String::as_str))
            };
            let tiers = [
                page.title() == topic,
                page.title().to_lowercase() == lower,
                linked == Some(page.index()),
                !bare.is_empty() && names().any(|name| name_key(name) == bare),
            ];
            let exactness = tiers
                .iter()
                .position(|holds| *holds)
                .map_or(0.0, |tier| 400.0 - 100.0 * tier as f32);
            let by_name = names()
                .map(|name| overlap(&wanted, &words(name)))
                .map(|(covered, share)| covered * (1.0 + share));
            let covered = |text: &str| overlap(&wanted, &words(text)).0;
            exactness
                + 5.0 * by_name.fold(0.0, f32::max)
                + covered(&meta.tags.join(" "))
                + covered(meta.description.as_deref().unwrap_or_default())
        };
        self.best(drafts, limit, 0.0, score)
    }

    /// The pages whose names are spelt most like `name`.
    pub fn pages_near(&self, name: &str, drafts: bool, limit: usize) -> Vec<Page<'_>> {
        let wanted = name_key(stem(name));
        let likeness = |own: &str| name_likeness(&wanted, &name_key(own)) as f32;
        self.best(drafts, limit, 0.5, |page| {
            likeness(stem(page.path())).max(likeness(page.title()))
        })
    }

    /// The other pages that `name` could as well mean, where it has led to `page`. A path means one.
    pub fn namesakes(&self, name: &str, page: Page<'_>) -> Vec<Page<'_>> {
        let name = name.trim().trim_start_matches(['!', '[']);
        let name = name
            .split(['|', ']'])
            .next()
            .unwrap_or(name)
            .trim_end_matches('\\');
        if name == page.path() || name.contains('/') && name == without_extension(page.path()) {
            return Vec::new();
        }
        let names = [name, name.split('#').next().unwrap_or(name)];
        let wanted = names.map(|name| loose(stem(name)));
        let is_called = |own: &str| wanted.iter().any(|it| !it.is_empty() && *it == loose(own));
        let goes_by = |other: &Page<'_>| {
            let aliases = other.meta().aliases.iter().map(String::as_str);
            other.index() != page.index()
                && (aliases.chain(other.meta().id.as_deref()))
                    .chain([stem(other.path()), other.title()])
                    .any(is_called)
        };
        self.pages().filter(goes_by).collect()
    }

    fn best(
        &self,
        drafts: bool,
        limit: usize,
        floor: f32,
        score: impl Fn(&Page<'_>) -> f32,
    ) -> Vec<Page<'_>> {
        self.visible_pages(drafts)
            .map(|page| (score(&page), page))
            .filter(|(score, _)| *score > floor)
            .sorted_by(|a, b| b.0.total_cmp(&a.0))
            .take(limit)
            .map(|(_, page)| page)
            .collect()
    }
}

impl<'a> Page<'a> {
    /// The other pages that link to it, by path.
    pub fn backlinks(&self, drafts: bool) -> Vec<Page<'a>> {
        use rayon::prelude::*;
        self.wiki().resolver();
        let pages: Vec<_> = self.wiki().visible_pages(drafts).collect();
        let reaches = |page: &Page<'_>| {
            let mut links = page.links().iter().filter(|link| !link.commented);
            page.index() != self.index() && links.any(|link| page.reaches(link, *self))
        };
        pages.into_par_iter().filter(reaches).collect()
    }

    /// Whether its names, tags and description have most of a topic's words, or a link so named reaches it.
    pub fn is_about(&self, topic: &str) -> bool {
        let meta = self.meta();
        let labels = meta
            .aliases
            .iter()
            .chain(&meta.tags)
            .chain(&meta.description);
        let mut labels = labels
            .map(String::as_str)
            .chain([self.title(), stem(self.path())]);
        let has_name = labels.clone().any(|it| name_key(it) == name_key(topic));
        has_name
            || overlap(&topic_words(topic), &words(&labels.join(" "))).0 > 0.5
            || self
                .wiki()
                .find(topic)
                .is_some_and(|it| it.index() == self.index())
    }

    /// Whether it has this tag, or one that is nested in it, as `drink/hot` is in `drink`.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.has_folded_tag(&fold(&tag_key(tag)))
    }

    pub(crate) fn has_folded_tag(&self, wanted: &str) -> bool {
        let is_wanted = |own: &String| match own.split_at_checked(wanted.len()) {
            Some((start, rest)) if own.is_ascii() => {
                start.eq_ignore_ascii_case(wanted) && (rest.is_empty() || rest.starts_with('/'))
            }
            _ if own.is_ascii() => false,
            _ => Some(fold(own)).is_some_and(|own| own == wanted || is_under(&own, wanted)),
        };
        self.meta().tags.iter().any(is_wanted)
    }

    /// Its `type`, else the name of its folder; empty for neither.
    pub fn category(&self) -> &'a str {
        let folder = self.inner_path().rsplit('/').nth(1);
        self.meta().kind.as_deref().or(folder).unwrap_or_default()
    }
}

/// A tag as filters compare it: composed, in lower case, and without its `#`.
pub fn tag_key(tag: &str) -> String {
    let bare = tag.trim().trim_start_matches('#').trim_end_matches('/');
    Rewritten::composed(bare).text.to_lowercase()
}

/// From 0 to 1, how like `wanted` a name is spelt. Above 0.5, it is worth suggesting.
pub fn name_likeness(wanted: &str, name: &str) -> f64 {
    // Comparing costs the product of the two lengths.
    let [wanted, name] = [wanted, name].map(|it| it.chars().take(200).collect::<String>());
    let holds = wanted.chars().count() >= 2 && name.contains(&wanted);
    strsim::normalized_damerau_levenshtein(&wanted, &name).max(if holds { 0.55 } else { 0.0 })
}

/// A name as searches compare it: its words alone, without case or accents.
pub(crate) fn name_key(name: &str) -> String {
    if name.is_ascii() && !name.contains(['+', '#']) {
        let letters = name.chars().filter(char::is_ascii_alphanumeric);
        return letters.map(|it| it.to_ascii_lowercase()).collect();
    }
    words(name).concat()
}

/// The words that say what a topic is, folded.
fn topic_words(topic: &str) -> Vec<String> {
    let question = Question::new(topic, Languages::from_iter([Language::default()]));
    let words = question.words().take(MOST_WORDS);
    words.map(fold).collect()
}

/// Folded. A run of a script that leaves no spaces is one word.
fn words(text: &str) -> Vec<String> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    split(text, |token| match (token.kind, runs.last_mut()) {
        (Kind::Part | Kind::Compound, _) => {}
        (Kind::Pair, _) => is_open = true,
        (Kind::Character, Some(run)) if is_open => (run.end, is_open) = (token.range.end, false),
        _ => runs.push(token.range),
    });
    runs.into_iter().map(|run| fold(&text[run])).collect()
}

/// Scripts that leave no spaces, where two characters already make a word.
fn is_wide(c: char) -> bool {
    c >= '\u{2e80}'
}

/// The share of the wanted words that `own` has, and the share of its own that are wanted.
fn overlap(wanted: &[String], own: &[String]) -> (f32, f32) {
    let is_long = |word: &str| {
        word.chars().count()
            >= if word.starts_with(is_wide) {
                2
            } else {
                PARTIAL_FROM
            }
    };
    let likeness = |a: &String, b: &String| match () {
        () if a == b => 1.0,
        () if is_long(a) && b.contains(a.as_str()) || is_long(b) && a.contains(b.as_str()) => 0.8,
        () if a.strip_suffix('s') == Some(b) && b.len() > 2 => 0.8,
        () => 0.0,
    };
    let found: f32 = wanted
        .iter()
        .map(|word| {
            own.iter()
                .map(|other| likeness(word, other))
                .fold(0.0, f32::max)
        })
        .sum();
    (
        found / wanted.len().max(1) as f32,
        (found / own.len().max(1) as f32).min(1.0),
    )
}
