//! Takes a closer look at the best pages: word proximity, exact names, and what to quote.

use std::collections::HashSet;
use std::io;

use tantivy::DocSet;
use tantivy::postings::Postings;
use tantivy::schema::IndexRecordOption;

use super::bm25::{self, Known, Norms, saturate};
use super::query::{Neighbours, Query};
use super::quote::Matches;
use super::{Hit, Search, fuse, keep_best};
use crate::meaning::Nearness;
use crate::paths::stem;
use crate::resolve::loose;
use crate::{Page, Wiki};

/// What two neighbouring words of the question add when they are neighbours in the page too.
const PROXIMITY_WEIGHT: f32 = 0.25;
/// How many more bytes than in the question may lie between them: about two words.
const PROXIMITY_SLACK: u32 = 16;
/// What a word gains in a passage for each neighbour that it keeps from the question.
const PHRASE_WEIGHT: f32 = 0.35;
/// How many more bytes may lie within a phrase: some markup or an ending, but hardly a word.
const PHRASE_SLACK: u32 = 3;
/// How many pages get the closer look.
const SHORTLIST: usize = 40;

pub(super) fn search<'a>(
    wiki: &'a Wiki,
    text: &str,
    search: &Search,
    excluded: &HashSet<usize>,
    near: Option<&Nearness>,
) -> io::Result<Vec<Hit<'a>>> {
    let query = Query::parse(text);
    let norms = Norms::new(wiki, search.drafts);
    let (known, mut scored) = bm25::score(wiki, &query, &norms)?;
    scored.retain(|(page, _)| !excluded.contains(page));
    let count = search.limit.max(SHORTLIST);
    match near {
        Some(near) => fuse::shortlist(&mut scored, near, count, excluded),
        None => keep_best(&mut scored, count),
    }

    let mut offsets = vec![vec![Vec::new(); known.len()]; scored.len()];
    let selects = |term: usize| query.terms[term].selects;
    read_offsets(wiki, &known, selects, &scored, &mut offsets)?;
    let name = loose(text);
    let mut best = Vec::new();
    for (&(index, score), offsets) in scored.iter().zip(&offsets) {
        let page = Page::new(wiki, index);
        let proximity = query.neighbours.iter().map(|pair| {
            let count = together(offsets, pair, PROXIMITY_SLACK).count();
            known[pair.first].weight.min(known[pair.second].weight)
                * saturate(count as f32 * norms.of(wiki.places[index]))
        });
        let score = score + PROXIMITY_WEIGHT * proximity.sum::<f32>();
        let mut names = page
            .meta()
            .aliases
            .iter()
            .map(String::as_str)
            .chain([page.title(), stem(page.path())]);
        let is_named = names.any(|own| own.len() <= 4 * text.len() && spells(own, &name));
        best.push((index, if is_named { score * 2.0 } else { score }));
    }
    if let Some(near) = near {
        let weights = (0..known.len())
            .filter(|&term| selects(term))
            .map(|term| known[term].weight);
        fuse::blend(&mut best, near, weights.sum());
    }
    keep_best(&mut best, search.limit);

    // Function words are everywhere, so their places are read only for the pages to be quoted.
    let take = |&(index, _): &(usize, f32)| {
        let at = scored.iter().position(|scored| scored.0 == index);
        at.map(|at| std::mem::take(&mut offsets[at]))
            .unwrap_or_default()
    };
    let mut offsets: Vec<_> = best.iter().map(take).collect();
    let in_phrase = |term: usize| {
        !selects(term)
            && query
                .phrases
                .iter()
                .any(|pair| pair.first == term || pair.second == term)
    };
    read_offsets(wiki, &known, in_phrase, &best, &mut offsets)?;

    let hit = |((index, score), offsets): ((usize, f32), Offsets)| {
        let page = Page::new(wiki, index);
        let places: Vec<Vec<_>> = query
            .phrases
            .iter()
            .map(|pair| together(&offsets, pair, PHRASE_SLACK).collect())
            .collect();
        let phrases = query
            .phrases
            .iter()
            .zip(&places)
            .map(|(pair, offsets)| Matches {
                weight: PHRASE_WEIGHT * known[pair.first].weight.max(known[pair.second].weight),
                offsets,
            });
        let words = (0..known.len())
            .filter(|&term| selects(term))
            .map(|term| Matches {
                weight: known[term].weight,
                offsets: &offsets[term],
            });
        let nearest = near.and_then(|near| near.offset(page));
        let mut matches: Vec<_> = words
            .chain(phrases)
            .filter(|found| !found.offsets.is_empty())
            .collect();
        if nearest.is_some() {
            matches.push(fuse::as_match(nearest.as_slice(), &matches));
        }
        Hit::quoting(page, score, &matches, search)
    };
    Ok(best.into_iter().zip(offsets).map(hit).collect())
}

/// Whether `loose(own)` is `name`. Most names are told apart by their first letter, without that cost.
fn spells(own: &str, name: &str) -> bool {
    let differs = match (own.as_bytes(), name.as_bytes()) {
        ([first, next, ..], [wanted, ..]) if first.is_ascii_alphanumeric() && next.is_ascii() => {
            !first.eq_ignore_ascii_case(wanted)
        }
        _ => false,
    };
    !differs && loose(own) == name
}

/// For each term of a query, the byte offsets at which it occurs in one page.
type Offsets = Vec<Vec<u32>>;

/// Fills in the `wanted` terms for each of `pages`.
fn read_offsets(
    wiki: &Wiki,
    known: &[Known],
    wanted: impl Fn(usize) -> bool,
    pages: &[(usize, f32)],
    offsets: &mut [Offsets],
) -> io::Result<()> {
    // Postings only move forwards, so the pages are visited in the order of the index.
    let mut places: Vec<_> = pages
        .iter()
        .map(|page| wiki.places[page.0])
        .enumerate()
        .collect();
    places.sort_unstable_by_key(|(_, place)| (place.shard, place.doc));
    for (term, known) in known.iter().enumerate().filter(|(term, _)| wanted(*term)) {
        for group in places.chunk_by(|a, b| a.1.shard == b.1.shard) {
            let shard = group[0].1.shard;
            let Some(info) = &known.postings[shard] else {
                continue;
            };
            let mut postings = wiki.shards[shard]
                .body
                .read_postings_from_terminfo(info, IndexRecordOption::WithFreqsAndPositions)?;
            for &(at, place) in group {
                let doc = place.doc as u32;
                if postings.doc() <= doc && postings.seek(doc) == doc {
                    postings.positions(&mut offsets[at][term]);
                }
            }
        }
    }
    Ok(())
}

/// Where the first of a pair has the second after it, at most `slack` bytes later than in the question.
fn together<'a>(
    offsets: &'a Offsets,
    pair: &Neighbours,
    slack: u32,
) -> impl Iterator<Item = u32> + use<'a> {
    let (mut seconds, reach) = (
        offsets[pair.second].iter().peekable(),
        pair.distance + slack,
    );
    offsets[pair.first].iter().copied().filter(move |&first| {
        while seconds.next_if(|&&second| second <= first).is_some() {}
        seconds
            .peek()
            .is_some_and(|&&second| second - first <= reach)
    })
}
