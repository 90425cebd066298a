//! Scores every page with BM25F over its names and its body.
//!
//! Postings are read directly, because tantivy's own statistics would count stale pages and
//! drafts, and would differ from shard to shard. All the shards' documents are numbered in one run
//! of slots, so that going through postings goes through memory in order.

use std::io;

use tantivy::InvertedIndexReader;
use tantivy::postings::TermInfo;
use tantivy::schema::IndexRecordOption;

use super::query::Query;
use crate::Wiki;
use crate::index::Place;

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// How many mentions in the body a mention in the title, an alias or the file name is worth.
const NAME_WEIGHT: f32 = 3.0;

/// A term, as the wiki has it.
pub(super) struct Known {
    /// Its weight in the query times its inverse document frequency.
    pub weight: f32,
    /// Its postings in each shard's bodies.
    pub postings: Vec<Option<TermInfo>>,
}

/// What one mention counts for in each page, given the page's length.
pub(super) struct Norms {
    /// Zero hides a page that is stale or withheld.
    by_slot: Vec<f32>,
    /// Each shard's first slot.
    starts: Vec<usize>,
    visible: usize,
}

impl Norms {
    pub fn new(wiki: &Wiki, drafts: bool) -> Self {
        let (mut lengths, mut starts) = (Vec::with_capacity(wiki.places.len()), Vec::new());
        for (shard, owners) in wiki.shards.iter().zip(&wiki.owners) {
            starts.push(lengths.len());
            let pages = shard.lengths.iter().zip(&shard.drafts).zip(owners);
            lengths.extend(pages.map(|((&length, &draft), owner)| {
                length.max(1) * u32::from(owner.is_some() && (drafts || !draft))
            }));
        }
        let visible = lengths.iter().filter(|&&length| length > 0).count();
        let average = lengths.iter().copied().map(u64::from).sum::<u64>() as f32 / visible as f32;
        let norm = |length: u32| match length {
            0 => 0.0,
            _ => 1.0 / (1.0 - B + B * length as f32 / average),
        };
        Self {
            by_slot: lengths.into_iter().map(norm).collect(),
            starts,
            visible,
        }
    }

    pub fn of(&self, place: Place) -> f32 {
        self.by_slot[self.starts[place.shard] + place.doc]
    }
}

pub(super) fn saturate(frequency: f32) -> f32 {
    frequency * (K1 + 1.0) / (frequency + K1)
}

type Scored = Vec<(usize, f32)>;

/// The query's terms, and the pages that match with their scores, in no order.
pub(super) fn score(wiki: &Wiki, query: &Query, norms: &Norms) -> io::Result<(Vec<Known>, Scored)> {
    let slots = norms.by_slot.len();
    let (mut scores, mut selected) = (vec![0.0; slots], vec![false; slots]);
    let mut known = Vec::new();
    // The slots that hold the current term, and how often.
    let mut holders: Vec<(u32, f32)> = Vec::new();
    for term in &query.terms {
        let mut postings = Vec::with_capacity(wiki.shards.len());
        holders.clear();
        for (shard, &start) in wiki.shards.iter().zip(&norms.starts) {
            let (norms, first) = (&norms.by_slot[start..], holders.len());
            postings.push(visit(&shard.body, &term.text, |docs, counts| {
                let holder = |(&doc, &count): (&u32, &u32)| {
                    (start as u32 + doc, count as f32 * norms[doc as usize])
                };
                holders.extend(docs.iter().zip(counts).map(holder));
            })?);
            let in_bodies = first..holders.len();
            visit(&shard.names, &term.text, |docs, _| {
                for &doc in docs.iter().filter(|&&doc| norms[doc as usize] > 0.0) {
                    let slot = start as u32 + doc;
                    match holders[in_bodies.clone()].binary_search_by_key(&slot, |holder| holder.0)
                    {
                        Ok(at) => holders[first + at].1 += NAME_WEIGHT,
                        Err(_) => holders.push((slot, NAME_WEIGHT)),
                    }
                }
            })?;
        }
        let count = holders.iter().filter(|holder| holder.1 > 0.0).count() as f32;
        let weight = term.weight * ((norms.visible as f32 - count + 0.5) / (count + 0.5)).ln_1p();
        for &(slot, frequency) in &holders {
            scores[slot as usize] += weight * saturate(frequency);
        }
        if term.selects {
            holders
                .iter()
                .for_each(|&(slot, frequency)| selected[slot as usize] |= frequency > 0.0);
        }
        known.push(Known { weight, postings });
    }
    let slots = wiki.owners.iter().flatten().zip(scores).zip(selected);
    let matching = slots.filter_map(|((owner, score), selected)| {
        Some((owner.filter(|_| selected)? as usize, score))
    });
    Ok((known, matching.collect()))
}

/// Gives `each` the documents that have the term, in order, and how often they have it.
fn visit(
    field: &InvertedIndexReader,
    term: &str,
    mut each: impl FnMut(&[u32], &[u32]),
) -> io::Result<Option<TermInfo>> {
    let Some(info) = field.terms().get(term)? else {
        return Ok(None);
    };
    let mut blocks =
        field.read_block_postings_from_terminfo(&info, IndexRecordOption::WithFreqs)?;
    while !blocks.docs().is_empty() {
        each(blocks.docs(), blocks.freqs());
        blocks.advance();
    }
    Ok(Some(info))
}
