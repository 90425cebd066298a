//! BM25F over the names and the body, then word proximity among the best pages.
//!
//! Postings are read directly, because tantivy's own statistics would count stale pages and
//! drafts, and would differ from shard to shard.

use std::io;

use tantivy::postings::{Postings, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, InvertedIndexReader};

use super::query::Query;
use super::quote::{self, Matches};
use super::{Hit, Search, keep_best};
use crate::resolve::{file_name, loose};
use crate::scan::without_extension;
use crate::{Page, Wiki};

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// How many mentions in the body a mention in the title, an alias or the file name is worth.
const NAME_WEIGHT: f32 = 3.0;
/// What two neighbouring words of the question add when they are neighbours in the page too.
const PROXIMITY_WEIGHT: f32 = 0.25;
/// How many more bytes than in the question may lie between them: about two words.
const PROXIMITY_SLACK: u32 = 16;
/// How many pages get the closer look.
const SHORTLIST: usize = 40;

/// A term, as the wiki has it.
struct Known {
    /// Its weight in the query times its inverse document frequency.
    weight: f32,
    /// Its postings in each shard's bodies.
    postings: Vec<Option<TermInfo>>,
}

pub(super) fn search<'a>(
    wiki: &'a Wiki,
    text: &str,
    search: &Search,
    excluded: &[usize],
) -> io::Result<Vec<Hit<'a>>> {
    let query = Query::parse(text);
    let norms = length_norms(wiki, search.drafts);
    let (known, mut scored) = score_terms(wiki, &query, &norms)?;
    scored.retain(|(page, _)| !excluded.contains(page));
    keep_best(&mut scored, search.limit.max(SHORTLIST));

    // Postings only move forwards, so the shortlist is visited in the order of the index.
    scored.sort_unstable_by_key(|&(page, _)| (wiki.places[page].shard, wiki.places[page].doc));
    let offsets = offsets(wiki, &query, &known, &scored)?;
    let name = loose(text);
    let mut best = Vec::new();
    for (&(index, score), offsets) in scored.iter().zip(&offsets) {
        let page = Page::new(wiki, index);
        let proximity = query.neighbours.iter().map(|pair| {
            let count = count_near(
                &offsets[pair.first],
                &offsets[pair.second],
                pair.distance + PROXIMITY_SLACK,
            );
            known[pair.first].weight.min(known[pair.second].weight)
                * saturate(count as f32 * norms[index])
        });
        let score = score + PROXIMITY_WEIGHT * proximity.sum::<f32>();
        let mut names = page
            .meta()
            .aliases
            .iter()
            .map(String::as_str)
            .chain([page.title(), without_extension(file_name(page.path()))]);
        let is_named = names.any(|own| own.len() <= 4 * text.len() && loose(own) == name);
        best.push((index, if is_named { score * 2.0 } else { score }));
    }
    keep_best(&mut best, search.limit);

    let hit = |(index, score)| {
        let page = Page::new(wiki, index);
        let offsets = scored
            .iter()
            .position(|scored| scored.0 == index)
            .map_or(&[][..], |at| &offsets[at]);
        let matches: Vec<_> = known
            .iter()
            .zip(offsets)
            .map(|(term, offsets)| Matches {
                weight: term.weight,
                offsets,
            })
            .collect();
        Hit {
            page,
            score,
            passages: quote::best(page, &matches, search.passage_chars),
        }
    };
    Ok(best.into_iter().map(hit).collect())
}

fn saturate(frequency: f32) -> f32 {
    frequency * (K1 + 1.0) / (frequency + K1)
}

/// For each page, what one mention counts for given its length. Zero hides the page.
fn length_norms(wiki: &Wiki, drafts: bool) -> Vec<f32> {
    let length = |page: Page| {
        let (shard, doc) = page.place();
        if drafts || !page.is_draft() {
            shard.lengths[doc].max(1)
        } else {
            0
        }
    };
    let lengths: Vec<_> = wiki.pages().map(length).collect();
    let total: u64 = lengths.iter().copied().map(u64::from).sum();
    let average = total as f32 / lengths.iter().filter(|&&length| length > 0).count() as f32;
    lengths
        .into_iter()
        .map(|length| {
            if length == 0 {
                0.0
            } else {
                1.0 / (1.0 - B + B * length as f32 / average)
            }
        })
        .collect()
}

type Scored = Vec<(usize, f32)>;

fn score_terms(wiki: &Wiki, query: &Query, norms: &[f32]) -> io::Result<(Vec<Known>, Scored)> {
    let visible = norms.iter().filter(|&&norm| norm > 0.0).count() as f32;
    let (mut scores, mut selected) = (vec![0.0; norms.len()], vec![false; norms.len()]);
    let (mut frequencies, mut holders) = (vec![0.0; norms.len()], Vec::new());
    let mut known = Vec::new();
    for term in &query.terms {
        let mut postings = Vec::new();
        for (shard, owners) in wiki.shards.iter().zip(&wiki.owners) {
            let mut add = |doc: u32, count: Option<u32>| {
                let Some(page) = owners[doc as usize]
                    .map(|page| page as usize)
                    .filter(|&page| norms[page] > 0.0)
                else {
                    return;
                };
                if frequencies[page] == 0.0 {
                    holders.push(page);
                }
                frequencies[page] += count.map_or(NAME_WEIGHT, |count| count as f32 * norms[page]);
            };
            postings.push(visit(&shard.body, &term.text, |doc, count| {
                add(doc, Some(count))
            })?);
            visit(&shard.names, &term.text, |doc, _| add(doc, None))?;
        }
        let count = holders.len() as f32;
        let weight = term.weight * ((visible - count + 0.5) / (count + 0.5)).ln_1p();
        for page in holders.drain(..) {
            scores[page] += weight * saturate(std::mem::take(&mut frequencies[page]));
            selected[page] |= term.selects;
        }
        known.push(Known { weight, postings });
    }
    Ok((
        known,
        scores
            .into_iter()
            .enumerate()
            .filter(|(page, _)| selected[*page])
            .collect(),
    ))
}

/// Gives `each` every document that has the term, and how often it has it.
fn visit(
    field: &InvertedIndexReader,
    term: &str,
    mut each: impl FnMut(u32, u32),
) -> io::Result<Option<TermInfo>> {
    let Some(info) = field.terms().get(term)? else {
        return Ok(None);
    };
    let mut blocks =
        field.read_block_postings_from_terminfo(&info, IndexRecordOption::WithFreqs)?;
    while !blocks.docs().is_empty() {
        blocks
            .docs()
            .iter()
            .enumerate()
            .for_each(|(at, &doc)| each(doc, blocks.freq(at)));
        blocks.advance();
    }
    Ok(Some(info))
}

/// For each page and each selecting term, the byte offsets at which it occurs.
fn offsets(
    wiki: &Wiki,
    query: &Query,
    known: &[Known],
    pages: &[(usize, f32)],
) -> io::Result<Vec<Vec<Vec<u32>>>> {
    let mut all = Vec::new();
    for group in pages.chunk_by(|a, b| wiki.places[a.0].shard == wiki.places[b.0].shard) {
        let shard = wiki.places[group[0].0].shard;
        let mut found = vec![vec![Vec::new(); known.len()]; group.len()];
        for (term, known) in known
            .iter()
            .enumerate()
            .filter(|(term, _)| query.terms[*term].selects)
        {
            let Some(info) = &known.postings[shard] else {
                continue;
            };
            let mut postings = wiki.shards[shard]
                .body
                .read_postings_from_terminfo(info, IndexRecordOption::WithFreqsAndPositions)?;
            for (&(page, _), found) in group.iter().zip(&mut found) {
                let doc = wiki.places[page].doc as u32;
                if postings.doc() <= doc && postings.seek(doc) == doc {
                    postings.positions(&mut found[term]);
                }
            }
        }
        all.extend(found);
    }
    Ok(all)
}

/// How many of `firsts` have one of `seconds` within `reach` bytes after them.
fn count_near(firsts: &[u32], seconds: &[u32], reach: u32) -> usize {
    let mut seconds = seconds.iter().peekable();
    let is_followed = |&&first: &&u32| {
        while seconds.next_if(|&&second| second <= first).is_some() {}
        seconds
            .peek()
            .is_some_and(|&&second| second - first <= reach)
    };
    firsts.iter().filter(is_followed).count()
}
