//! Works out which texts need vectors, and makes an index once none does.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::language_support::LanguageSupport;
use super::similarity_floor::{self, NONSENSE};
use super::store::{Claim, Store};
use super::vector::{Matrix, Vector};
use super::{Index, page_key};
use crate::index::Cache;
use crate::{Page, Wiki};

/// Of a title or a heading, so that the passage itself still fits a small model.
const LABEL_BYTES: usize = 200;

/// Gathers one model's vectors for a wiki, through its changes.
pub struct Builder {
    store: Store,
    /// By page, each passage's place and key. None for a page that the model cannot read.
    layouts: HashMap<u128, Option<Vec<(u32, u128)>>>,
    refused: HashSet<u128>,
}

/// What a wiki still needs.
#[non_exhaustive]
pub enum Survey {
    /// Embed these as questions, and survey again. They are Pontoon's own words, and test the model.
    Probes(Vec<Wanted>),
    /// Embed these, and survey again.
    Passages {
        /// Those that have no vector.
        wanted: Vec<Wanted>,
        /// How many there are in all.
        total: usize,
    },
    /// The model cannot read most of the pages.
    Foreign,
    /// Nothing.
    Ready(Index),
}

/// A text that has no vector.
#[derive(Debug, Clone, Copy)]
pub struct Wanted {
    key: u128,
    text: Text,
}

#[derive(Debug, Clone, Copy)]
enum Text {
    Probe(&'static str),
    Passage { page: usize, span: u32 },
}

impl Wanted {
    /// The page that it is from, in the snapshot that was surveyed.
    pub fn page<'a>(&self, wiki: &'a Wiki) -> Option<Page<'a>> {
        match self.text {
            Text::Probe(_) => None,
            Text::Passage { page, .. } => wiki.page(page),
        }
    }

    /// Its words, from the snapshot that was surveyed.
    pub fn text(&self, wiki: &Wiki) -> String {
        match self.text {
            Text::Probe(words) => words.into(),
            Text::Passage { page, span } => wiki
                .page(page)
                .map(|it| passage(it, span))
                .unwrap_or_default(),
        }
    }
}

impl Builder {
    /// Starts from what the cache has for this wiki and model.
    pub fn new(wiki: &Wiki, model: &str) -> Self {
        let folder = Cache::new(&wiki.folder, &wiki.options).vectors(model);
        Self {
            store: Store::new(folder),
            layouts: HashMap::new(),
            refused: HashSet::new(),
        }
    }

    /// The right to embed, unless another process is doing that.
    pub fn claim(&self) -> Option<Claim> {
        self.store.claim()
    }

    /// Keeps a vector for each of `wanted`. A passage without one is not asked for again by this
    /// builder. Returns false if they differ in length from the earlier ones, which are then dropped.
    pub fn add(&mut self, wanted: &[Wanted], vectors: &[Option<Vec<f32>>]) -> bool {
        let mut added = Vec::new();
        for (wanted, vector) in wanted.iter().zip(vectors) {
            match vector {
                Some(vector) => added.push((wanted.key, Vector::new(vector))),
                None => drop(self.refused.insert(wanted.key)),
            }
        }
        self.store.add(added)
    }

    /// Drops every vector, for when the model behind the name has changed.
    pub fn forget(&mut self) {
        self.store.clear();
    }

    /// Compares the wiki with the vectors that are known, other processes' included.
    pub fn survey(&mut self, wiki: &Wiki) -> Survey {
        self.store.catch_up();
        let probe = |words| Wanted {
            key: key(words, true),
            text: Text::Probe(words),
        };
        let mut probes: Vec<_> = LanguageSupport::words()
            .chain(NONSENSE)
            .map(probe)
            .collect();
        let mut live: HashSet<_> = probes.iter().map(|it| it.key).collect();
        probes.retain(|it| self.store.get(it.key).is_none());
        if !probes.is_empty() {
            self.layouts.clear();
            return Survey::Probes(probes);
        }
        let language_support = LanguageSupport::judge(|word| self.store.get(key(word, true)));

        let mut earlier = std::mem::take(&mut self.layouts);
        let (mut wanted, mut total, mut unread) = (Vec::new(), 0, 0);
        for page in wiki.pages() {
            let layout = earlier
                .remove(&page_key(page))
                .unwrap_or_else(|| layout(page, language_support));
            unread += usize::from(layout.is_none() && !page.is_draft());
            for &(span, key) in layout.iter().flatten().filter(|it| live.insert(it.1)) {
                total += 1;
                if self.store.get(key).is_none() && !self.refused.contains(&key) {
                    wanted.push(Wanted {
                        key,
                        text: Text::Passage {
                            page: page.index(),
                            span,
                        },
                    });
                }
            }
            self.layouts.insert(page_key(page), layout);
        }
        // The few that it could read would come first for every question.
        if unread * 2 > wiki.visible_pages(false).count() {
            return Survey::Foreign;
        }
        if !wanted.is_empty() {
            return Survey::Passages { wanted, total };
        }
        self.store.tidy(&live);
        Survey::Ready(self.index(wiki, language_support))
    }

    fn index(&self, wiki: &Wiki, language_support: LanguageSupport) -> Index {
        let mut index = Index {
            pages: HashMap::new(),
            vectors: Matrix::default(),
            spans: Vec::new(),
            language_support,
            languages: wiki
                .visible_pages(false)
                .map(|it| it.record().language)
                .collect(),
            similarity_floor: 0.0,
            dimensions: self.store.dimensions().unwrap_or(0),
            probe: self.store.get(key(Index::PROBE, true)).cloned(),
        };
        for page in wiki.pages().map(page_key) {
            let first = index.spans.len();
            for &(span, key) in self.layouts.get(&page).into_iter().flatten().flatten() {
                if let Some(vector) = self.store.get(key) {
                    index.vectors.push(vector);
                    index.spans.push(span);
                }
            }
            index.pages.insert(page, first..index.spans.len());
        }
        // Drafts must not change what others find.
        let similarities = |question| {
            let each = wiki
                .visible_pages(false)
                .filter_map(|page| index.nearest(page, question));
            each.map(|it| it.0).collect()
        };
        let nonsense = NONSENSE
            .iter()
            .filter_map(|words| self.store.get(key(words, true)));
        index.similarity_floor = similarity_floor::level(nonsense.map(similarities));
        index
    }
}

fn layout(page: Page<'_>, language_support: LanguageSupport) -> Option<Vec<(u32, u128)>> {
    let spans = &page.outline().spans;
    let prose = (0..spans.len() as u32).filter(|&at| !spans[at as usize].is_listing());
    let mut places: Vec<_> = prose.collect();
    if places.is_empty() {
        places.push(0);
    }
    let texts: Vec<_> = places.iter().map(|&at| passage(page, at)).collect();
    let keys = texts.iter().map(|text| key(text, false));
    language_support
        .reads(&texts.concat(), page.record().language)
        .then(|| places.into_iter().zip(keys).collect())
}

/// A passage seldom names its subject, so the page's title and its heading go before it.
fn passage(page: Page<'_>, at: u32) -> String {
    let outline = page.outline();
    let span = outline.spans.get(at as usize);
    let text = span.map_or("", |span| page.slice(span.range.clone()));
    let heading = span.and_then(|span| outline.headings.get(span.heading? as usize));
    let heading = heading
        .map(|it| it.text.as_str())
        .filter(|it| *it != page.title());
    let first_line = text
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches(['#', ' ']);
    let labels = [page.title()]
        .into_iter()
        .chain(heading)
        .filter(|it| *it != first_line);
    let labels = labels.map(|it| &it[..it.floor_char_boundary(LABEL_BYTES)]);
    labels.chain([text]).collect::<Vec<_>>().join("\n")
}

fn key(text: &str, is_question: bool) -> u128 {
    xxh3_128_with_seed(text.as_bytes(), is_question.into())
}
