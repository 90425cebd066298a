//! Gathers where each term occurs, and writes that as tantivy's postings.
//!
//! tantivy's own writer appends every mention to its term's list, which misses the processor's
//! cache each time and was half the cost of indexing. This notes mentions in the order of the
//! text, and sorts them once.
//!
//! A term's position is its byte offset in the page. A search can therefore go from the postings
//! straight to the passage, without reading the rest of the page.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::io;

use pontoon_words::{Kind, Language, is_term, split, stems};
use tantivy::postings::InvertedIndexSerializer;
use tantivy::schema::Field;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const NO_TERM: u32 = u32::MAX;

/// One field of a shard's pages. A place is an offset in their texts laid end to end.
#[derive(Default)]
pub(super) struct Inverter {
    /// The numbers of the terms that fit in an integer, as nearly all do.
    short: HashMap<u64, u32, BuildHasherDefault<OneWrite>>,
    long: HashMap<String, u32>,
    /// The terms of each word that has been stemmed, which costs more than all the rest. It is known
    /// by a hash of its letters and its language.
    stemmed: HashMap<u64, [u32; 2], BuildHasherDefault<OneWrite>>,
    /// Each mention's term and place.
    mentions: Vec<(u32, u32)>,
    /// The place at which each page ends.
    ends: Vec<u32>,
}

impl Inverter {
    /// Adds the next page, and says how long it is in words.
    pub fn add(&mut self, text: &str, language: Language) -> u32 {
        let (start, mut length) = (self.ends.last().copied().unwrap_or(0), 0);
        split(text, |token| {
            length += u32::from(!matches!(token.kind, Kind::Part | Kind::Compound));
            let place = start + token.range.start as u32;
            for term in self.terms(&text[token.range], language) {
                if term != NO_TERM {
                    self.mentions.push((term, place));
                }
            }
        });
        self.ends.push(start + text.len() as u32);
        length
    }

    fn terms(&mut self, word: &str, language: Language) -> [u32; 2] {
        if is_term(word) {
            return [self.number(word), NO_TERM];
        }
        let key = xxh3_64_with_seed(word.as_bytes(), language.number().into());
        if let Some(known) = self.stemmed.get(&key) {
            return *known;
        }
        let number = |stem: String| {
            if stem.is_empty() {
                NO_TERM
            } else {
                self.number(&stem)
            }
        };
        let terms = stems(word, language).map(number);
        self.stemmed.insert(key, terms);
        terms
    }

    fn number(&mut self, term: &str) -> u32 {
        let next = (self.short.len() + self.long.len()) as u32;
        if term.len() <= size_of::<u64>() {
            // No term has a zero byte, so the padding is unambiguous.
            let key = term.bytes().fold(0, |key, byte| key << 8 | u64::from(byte));
            *self.short.entry(key).or_insert(next)
        } else if let Some(&known) = self.long.get(term) {
            known
        } else {
            self.long.insert(term.into(), next);
            next
        }
    }

    /// `positions` must agree with the field's schema.
    pub fn write(
        self,
        to: &mut InvertedIndexSerializer,
        field: Field,
        positions: bool,
    ) -> io::Result<()> {
        let (places, bounds) = by_term(self.mentions, self.short.len() + self.long.len());
        let short: Vec<_> = self
            .short
            .into_iter()
            .map(|(key, term)| (key.to_be_bytes(), term))
            .collect();
        let short = short.iter().map(|(key, term)| {
            (
                &key[key.iter().take_while(|&&byte| byte == 0).count()..],
                *term,
            )
        });
        let long = self
            .long
            .iter()
            .map(|(text, term)| (text.as_bytes(), *term));
        let mut terms: Vec<_> = short.chain(long).collect();
        terms.sort_unstable();

        let mut postings = to.new_field(field, places.len() as u64, None)?;
        let mut gaps = Vec::new();
        for (text, term) in terms {
            // The number of documents is only for score bounds, which are not kept.
            postings.new_term(text, 0, positions)?;
            let mut rest =
                &places[bounds[term as usize] as usize..bounds[term as usize + 1] as usize];
            while let Some(&first) = rest.first() {
                let doc = self.ends.partition_point(|&end| end <= first);
                let mut last = doc.checked_sub(1).map_or(0, |before| self.ends[before]);
                let in_page = rest.iter().take_while(|&&place| place < self.ends[doc]);
                gaps.clear();
                gaps.extend(in_page.map(|&place| place - std::mem::replace(&mut last, place)));
                postings.write_doc(doc as u32, gaps.len() as u32, &gaps);
                rest = &rest[gaps.len()..];
            }
            postings.close_term()?;
        }
        postings.close()
    }
}

/// A counting sort: the places in order of term, and where each term's places start and end.
fn by_term(mentions: Vec<(u32, u32)>, terms: usize) -> (Vec<u32>, Vec<u32>) {
    let mut bounds = vec![0; terms + 1];
    mentions
        .iter()
        .for_each(|&(term, _)| bounds[term as usize] += 1);
    (1..=terms).for_each(|term| bounds[term] += bounds[term - 1]);
    let mut places = vec![0; mentions.len()];
    for (term, place) in mentions.into_iter().rev() {
        bounds[term as usize] -= 1;
        places[bounds[term as usize] as usize] = place;
    }
    (places, bounds)
}

/// Hashes a key that comes in one piece, far sooner than a streaming hasher does.
#[derive(Default)]
struct OneWrite(u64);

impl Hasher for OneWrite {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64(bytes);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
