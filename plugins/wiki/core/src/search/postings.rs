//! Looks terms up in the shards, and reads where they occur.

use std::io;

use pontoon_words::{Languages, Term, are_related, family, related_in, tails};
use rayon::prelude::*;
use tantivy::postings::{Postings, TermInfo};
use tantivy::schema::IndexRecordOption::{WithFreqs, WithFreqsAndPositions};
use tantivy::{DocSet, InvertedIndexReader};

use super::Norms;
use super::bm25::Known;
use crate::Wiki;
use crate::index::{Parsed, Segment};

/// What a mention of a related word counts for, beside one of the word itself.
const RELATED: f32 = 0.3;

/// The postings of one stem in one shard.
pub(super) struct List {
    pub shard: usize,
    info: TermInfo,
    /// In a page of another language the same letters are another word.
    languages: Languages,
    /// What a mention counts for: 1, or less for a word that is only related.
    likeness: f32,
}

/// One place in a page where a term occurs.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    /// The byte offset.
    pub at: u32,
    pub term: u32,
    pub likeness: f32,
}

impl Wiki {
    /// A shard's words. The first search reads those of every shard.
    pub(super) fn segment(&self, shard: usize) -> io::Result<&Segment> {
        let wanted = &self.shards[shard];
        if wanted.loaded_segment().is_none() {
            self.shards.par_iter().enumerate().for_each(|(at, shard)| {
                shard.load_segment(|path| match at >= self.documents.first_shard {
                    true => self.documents.reread(path, &self.options).ok(),
                    false => Parsed::read(&self.folder, &self.options, path).ok(),
                });
            });
        }
        let segment = wanted.loaded_segment();
        segment.ok_or_else(|| io::Error::other("a damaged part of it cannot be made again"))
    }
}

impl List {
    /// Adds the slot of every visible page that has it, and how often for its length.
    pub fn gather(
        &self,
        field: &InvertedIndexReader,
        norms: &Norms,
        holders: &mut Vec<(u32, f32)>,
    ) -> io::Result<()> {
        let (start, first) = (norms.starts[self.shard], holders.len());
        let own = &norms.by_slot[start..];
        let holder = |doc: u32, count: u32| {
            (
                start as u32 + doc,
                count as f32 * self.likeness * own[doc as usize],
            )
        };
        let mut blocks = field.read_block_postings_from_terminfo(&self.info, WithFreqs)?;
        while !blocks.docs().is_empty() {
            match (blocks.docs(), blocks.freqs()) {
                // Names have no counts.
                (docs, []) => holders.extend(docs.iter().map(|doc| holder(*doc, 1))),
                (docs, counts) => {
                    holders.extend(docs.iter().zip(counts).map(|it| holder(*it.0, *it.1)))
                }
            }
            blocks.advance();
        }
        let is_foreign = |slot: u32| !self.languages.contains(norms.slots[slot as usize].language);
        let is_mixed = self.languages != norms.languages;
        let is_hidden = |it: (u32, f32)| it.1 == 0.0 || is_mixed && is_foreign(it.0);
        let mut kept = first;
        for at in first..holders.len() {
            holders[kept] = holders[at];
            kept += usize::from(!is_hidden(holders[at]));
        }
        holders.truncate(kept);
        Ok(())
    }
}

/// The lists of a term's own stems in one field.
pub(super) fn of_term(
    wiki: &Wiki,
    term: &Term,
    field: impl Fn(&Segment) -> &InvertedIndexReader,
) -> io::Result<Vec<List>> {
    let mut lists = Vec::new();
    for (at, shard) in wiki.shards.iter().enumerate() {
        for (stem, languages) in term
            .stems
            .iter()
            .filter(|it| it.1.overlaps(shard.languages))
        {
            lists.extend(
                field(wiki.segment(at)?)
                    .terms()
                    .get(stem)?
                    .map(|info| List {
                        shard: at,
                        info,
                        languages: *languages,
                        likeness: 1.0,
                    }),
            );
        }
    }
    Ok(lists)
}

/// The lists of the words in the bodies that are related to a term. One that no page has may be a
/// compound.
pub(super) fn of_related(wiki: &Wiki, term: &Term, is_unknown: bool) -> io::Result<Vec<List>> {
    let mut lists = Vec::new();
    for (at, shard) in wiki.shards.iter().enumerate() {
        for (stem, languages) in term
            .stems
            .iter()
            .filter(|it| it.1.overlaps(shard.languages))
        {
            let mut add = |word: &str, info| {
                let languages = related_in(*languages, stem, word);
                lists.extend(languages.overlaps(shard.languages).then_some(List {
                    shard: at,
                    info,
                    languages,
                    likeness: RELATED,
                }));
            };
            let words = wiki.segment(at)?.body.terms();
            for tail in tails(stem).filter(|_| is_unknown) {
                if let Some(info) = words.get(tail)? {
                    add(tail, info);
                }
            }
            let Some(start) = family(stem) else { continue };
            let is_own = |word: &str| {
                (term.stems.iter()).any(|it| it.0 == word && it.1.overlaps(*languages))
            };
            let end = [start.as_bytes(), &[u8::MAX]].concat();
            let mut family = words.range().ge(start).lt(end).into_stream()?;
            while let Some((word, info)) = family.next() {
                let word = str::from_utf8(word).unwrap_or_default();
                if are_related(word, stem) && !is_own(word) {
                    add(word, info.clone());
                }
            }
        }
    }
    Ok(lists)
}

/// Adds the mentions of the `wanted` terms to those that each page has, and keeps them in order.
pub(super) fn read_mentions<'a>(
    wiki: &Wiki,
    terms: &[Known],
    wanted: impl Fn(usize) -> bool,
    pages: impl Iterator<Item = (usize, &'a mut Vec<Mention>)>,
) -> io::Result<()> {
    // Postings only move forwards, so the pages are visited in the order of the index.
    let mut pages = Vec::from_iter(pages.map(|(page, mentions)| (wiki.places[page], mentions)));
    pages.sort_unstable_by_key(|(place, _)| (place.shard, place.doc));
    let mut offsets = Vec::new();
    for group in pages.chunk_by_mut(|a, b| a.0.shard == b.0.shard) {
        let at = group[0].0.shard;
        let shard = &wiki.shards[at];
        for (term, known) in terms.iter().enumerate().filter(|it| wanted(it.0)) {
            for list in known.lists.iter().filter(|list| list.shard == at) {
                let mut postings = (wiki.segment(at)?.body)
                    .read_postings_from_terminfo(&list.info, WithFreqsAndPositions)?;
                for (place, mentions) in &mut *group {
                    let doc = place.doc as u32;
                    if postings.doc() <= doc
                        && postings.seek(doc) == doc
                        && list.languages.contains(shard.records[place.doc].language)
                    {
                        postings.positions(&mut offsets);
                        mentions.extend(offsets.iter().map(|&at| Mention {
                            at,
                            term: term as u32,
                            likeness: list.likeness,
                        }));
                    }
                }
            }
        }
    }
    for (_, mentions) in pages {
        // The sort is stable, so a term's own stem stays before a related one in the same place.
        mentions.sort_by_key(|it| it.at);
        mentions.dedup_by_key(|it| (it.at, it.term));
    }
    Ok(())
}
