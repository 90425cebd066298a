//! Lifts the pages that a question names.

use pontoon_words::{Kind, Language, Question, split, stems};

use super::bm25::Known;
use super::{Norms, keep_best};
use crate::lookup::name_key;
use crate::paths::stem;
use crate::{Page, Wiki};

/// What a score is multiplied by if the question is a page's name, and if it asks about one.
const NAMED: f32 = 2.0;
const ASKED_ABOUT: f32 = 1.5;
/// What sets off the parts of a name such as "Proximal Policy Optimization (PPO)".
const DIVIDERS: [char; 10] = ['(', ')', '（', '）', ':', '：', ',', '，', '|', '—'];
/// Of the pages whose names have all the question's words, only so many are looked at.
const MOST_PAGES: usize = 200;

/// Raises the scores of the pages that are named, and returns those with their factors. `pages` must
/// be in the order of their slots.
pub(super) fn boost(
    wiki: &Wiki,
    norms: &Norms,
    text: &str,
    question: &Question,
    terms: &[Known],
    pages: &mut [(usize, f32)],
) -> Vec<(usize, f32)> {
    let counted = terms.iter().filter(|it| it.share > 0.0);
    let Some(rarest) = counted.clone().min_by_key(|it| it.named.len()) else {
        return Vec::new();
    };
    let has_all = |slot: &&u32| {
        counted
            .clone()
            .all(|it| it.named.binary_search(slot).is_ok())
    };
    let slot_of = |page: usize| norms.slot(wiki.places[page]);
    let place = |slot: &u32| {
        let at = pages
            .binary_search_by_key(&(*slot as usize), |it| slot_of(it.0))
            .ok()?;
        Some((at, pages[at].1))
    };
    let mut candidates = Vec::from_iter(rarest.named.iter().filter(has_all).filter_map(place));
    if candidates.is_empty() {
        return candidates;
    }
    keep_best(&mut candidates, MOST_PAGES);
    let asked = Asked {
        name: name_key(text),
        subject: question.subject.clone().map_or(text, |it| &text[it]),
    };
    let lift = |(at, _): (usize, f32)| {
        let (page, score) = &mut pages[at];
        let factor = asked.factor(Page::new(wiki, *page))?;
        // Whoever names an index or a log wants it.
        *score *= factor / norms.slots[slot_of(*page)].prior;
        Some((*page, factor))
    };
    candidates.into_iter().filter_map(lift).collect()
}

struct Asked<'a> {
    /// The whole question, as names are compared.
    name: String,
    /// What it asks about, as it is written.
    subject: &'a str,
}

impl Asked<'_> {
    fn factor(&self, page: Page<'_>) -> Option<f32> {
        let aliases = page.meta().aliases.iter().map(String::as_str);
        let mut names = aliases.chain([page.title(), stem(page.path())]);
        let is_name = |own: &str| {
            own.len() <= 4 * self.name.len() + 16
                && self.name.len() <= 2 * own.len()
                && name_key(own) == self.name
        };
        if names.clone().any(is_name) {
            return Some(NAMED);
        }
        // The words may be in other forms, which differ little in length.
        let language = page.record().language;
        let is_subject = |own: &str| {
            own.trim().len().abs_diff(self.subject.len()) <= 3 + self.subject.len() / 8
                && stemmed(own, language) == stemmed(self.subject, language)
        };
        let has_subject = |own: &str| own.split(DIVIDERS).chain([own]).any(is_subject);
        names.any(has_subject).then_some(ASKED_ABOUT)
    }
}

fn stemmed(name: &str, language: Language) -> String {
    let mut key = String::new();
    split(name, |token| {
        if matches!(token.kind, Kind::Word | Kind::Character) {
            key += &stems(&name[token.range], language)[0];
        }
    });
    key
}
