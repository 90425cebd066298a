//! Brings meaning into a ranking.

use std::collections::HashSet;

use super::passages::Clues;
use super::{Hit, Search, keep_best, quote};
use crate::meaning::Nearness;
use crate::{Page, Wiki};

/// The pages nearest in meaning, whatever their words.
pub(super) fn nearest<'a>(
    wiki: &'a Wiki,
    near: &Nearness,
    search: &Search,
    excluded: &HashSet<usize>,
) -> Vec<Hit<'a>> {
    let mut best: Vec<_> = near.all().filter(|it| !excluded.contains(&it.0)).collect();
    keep_best(&mut best, search.limit);
    let hit = |(index, score)| {
        let page = Page::new(wiki, index);
        let spans = Vec::from_iter(near.span(page));
        Hit {
            page,
            score,
            strength: near.strength(page, 0.0),
            passages: quote::passages(&Clues::none(page), &spans, search.passage_chars),
        }
    };
    best.into_iter().map(hit).collect()
}

/// Cuts the pages that match by keywords down to `count`, and adds as many that are near in meaning.
pub(super) fn shortlist(
    scored: &mut Vec<(usize, f32)>,
    near: &Nearness,
    count: usize,
    excluded: &HashSet<usize>,
) {
    let mut related: Vec<_> = near
        .related()
        .filter(|it| !excluded.contains(&it.0))
        .collect();
    keep_best(&mut related, count);
    related.sort_unstable_by_key(|it| it.0);
    related.iter_mut().for_each(|it| it.1 = 0.0);
    for &(page, score) in scored.iter() {
        if let Ok(at) = related.binary_search_by_key(&page, |it| it.0) {
            related[at].1 = score;
        }
    }
    keep_best(scored, count);
    related.retain(|it| scored.iter().all(|kept| kept.0 != it.0));
    scored.extend(related);
}

/// Turns each keyword score into the mean of two shares, each from 0 to 1. Scores say how clear a
/// lead is, which ranks do not.
///
/// `all_words` is what one mention of every word would score. Where no page has half of that, the
/// words are a poor guide and count for less. A page without vectors keeps its keyword share.
pub(super) fn blend(scored: &mut [(usize, f32)], near: &Nearness, all_words: f32) {
    let full = scored
        .iter()
        .fold(all_words / 2.0, |most, it| most.max(it.1))
        .max(f32::MIN_POSITIVE);
    for (page, score) in scored {
        let words = *score / full;
        *score = words.midpoint(near.share(*page).unwrap_or(words));
    }
}
