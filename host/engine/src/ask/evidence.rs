//! From the sources' hits to numbered citations, and their ranking. Pure.

use std::collections::{BTreeSet, HashMap, HashSet};

use pontoon_plugin_api::{Hit, Passage};
use pontoon_words::{Matcher, is_weak};

use super::{Search, strength};

/// Between hits of one strength, the sources take turns. This makes a rank count for no more than that.
const RANK_OFFSET: f32 = 600.0;
/// No weight lifts a weak hit over one that answers.
const WEAK_MERIT: f32 = 1e-12;

#[derive(Debug, Clone, Default)]
pub struct Citation {
    /// `<source id>:<page id>`.
    pub id: String,
    pub source_id: String,
    pub hit: Hit,
    /// Whether the model that wrote the answer saw it.
    pub shown: bool,
    /// From 0 to 1: what its source states, or else the host's estimate.
    pub strength: f32,
    /// For each of its anchors in the answer, in order, which passage that cites.
    pub anchors: Vec<usize>,
    /// The question's words, as its passages write them.
    pub matches: Vec<String>,
    /// For each of the question's terms, whether its title or its passages have it.
    pub terms: Vec<bool>,
}

/// The sources' hits as citations.
pub(super) struct Evidence {
    pub citations: Vec<Citation>,
    /// Their indexes, best first, and retired pages after all others. A page that several sources
    /// give word for word is here once.
    pub ranked: Vec<usize>,
}

impl Citation {
    /// The passages that the answer cites, each once. Without an anchor, the best.
    pub fn cited(&self) -> impl Iterator<Item = &Passage> {
        let mut seen = HashSet::new();
        let anchors = self
            .anchors
            .iter()
            .copied()
            .chain(self.anchors.is_empty().then_some(0));
        let distinct = anchors.filter(move |it| seen.insert(*it));
        distinct.filter_map(|at| self.hit.passages.get(at))
    }

    /// Where to look for what the answer cites.
    pub fn location(&self) -> String {
        self.location_of(self.cited())
    }

    /// As `path:3-5,9` or `path, page 2`; else the path, the URL or the id.
    pub fn location_of<'a>(&self, passages: impl IntoIterator<Item = &'a Passage>) -> String {
        let name = [&self.hit.path, &self.hit.url]
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or(&self.id);
        let passages = Vec::from_iter(passages);
        let lines = passages.iter().map(|it| (it.start_line, it.end_line));
        match (places(passages.iter().copied()), ranges(lines)) {
            (Some(places), _) => format!("{name}, {places}"),
            (None, lines) if lines.is_empty() => name.clone(),
            (None, lines) => format!("{name}:{lines}"),
        }
    }
}

/// Where these passages are in a document, as in `slide 2` or `pages 3,7`. None if they have only lines.
pub fn places<'a>(passages: impl Iterator<Item = &'a Passage> + Clone) -> Option<String> {
    let (mut named, mut seen) = (Vec::from_iter(passages.clone()), HashSet::new());
    named.retain(|it| !it.place.is_empty() && seen.insert(&it.place));
    named.sort_by_key(|it| (it.start_page, it.start_line));
    if !named.is_empty() {
        return Some(Vec::from_iter(named.iter().map(|it| &*it.place)).join(", "));
    }
    match ranges(passages.map(|it| (it.start_page, it.end_page))) {
        pages if pages.is_empty() => None,
        pages if pages.contains(['-', ',']) => Some(format!("pages {pages}")),
        page => Some(format!("page {page}")),
    }
}

/// As `3-5,9`.
fn ranges(bounds: impl Iterator<Item = (Option<u32>, Option<u32>)>) -> String {
    let known = bounds.filter_map(|(start, end)| Some((start?, end.or(start)?)));
    let written = |(start, end): (u32, u32)| match end > start {
        true => format!("{start}-{end}"),
        false => start.to_string(),
    };
    Vec::from_iter(BTreeSet::from_iter(known).into_iter().map(written)).join(",")
}

/// Moves each search's hits into one list. The hits of sources that state a strength are in order of
/// merit. The others stay where the order of the sources puts them, as the bridge's clients expect.
pub(super) fn gather(searches: &mut [Search], matcher: &Matcher) -> Evidence {
    let (mut citations, merits): (Vec<_>, Vec<_>) = cite(searches, matcher).into_iter().unzip();
    let stated =
        Vec::from_iter((0..citations.len()).filter(|&at| citations[at].hit.strength.is_some()));
    let mut best_first = stated.clone();
    sort(&mut best_first, &citations, &merits);
    let moved = best_first
        .iter()
        .map(|&at| (std::mem::take(&mut citations[at]), merits[at]));
    let mut own_merits = merits.clone();
    for (at, moved) in stated.into_iter().zip(Vec::from_iter(moved)) {
        (citations[at], own_merits[at]) = moved;
    }
    Evidence {
        ranked: fuse(&citations, own_merits),
        citations,
    }
}

/// Each hit with its merit, in the order of the sources. The first of equal ids wins.
fn cite(searches: &mut [Search], matcher: &Matcher) -> Vec<(Citation, f32)> {
    let (mut citations, mut seen) = (Vec::new(), HashSet::new());
    for search in searches {
        let weights = search.source.replicas().iter().map(|it| it.weight());
        let weight = weights.max().unwrap_or(100) as f32;
        // A source knows its own pages best, so they keep its order.
        let mut ceiling = 1.0_f32;
        let hits = search
            .result
            .as_mut()
            .map(|found| std::mem::take(&mut found.hits));
        let mut hits = hits.unwrap_or_default();
        // But a hit that it calls weak must not hold back the answer just behind it.
        let leading = hits.len().min(strength::LEADING);
        hits[..leading].sort_by_key(|hit| {
            (
                !hit.retired.is_empty(),
                hit.strength.is_some_and(|it| is_weak(it as f32)),
            )
        });
        let prefix = format!("{}:", search.source.id);
        for (position, mut hit) in hits.into_iter().enumerate() {
            let own = [&hit.id, &hit.path]
                .into_iter()
                .find(|it| !it.is_empty())
                .cloned();
            let own = own.unwrap_or_else(|| (position + 1).to_string());
            let id = if own.starts_with(&prefix) {
                own
            } else {
                format!("{prefix}{own}")
            };
            let (matches, terms) = strength::findings(&hit, matcher);
            let strength = strength::of(&hit, &terms, matcher);
            ceiling = ceiling.min(strength);
            if hit.title.trim().is_empty() {
                hit.title = "Untitled".into();
            }
            if !hit.retired.is_empty() {
                hit.title = hit.label().into_owned();
            }
            if seen.insert(id.clone()) {
                let citation = Citation {
                    id,
                    source_id: search.source.id.clone(),
                    hit,
                    strength,
                    matches,
                    terms,
                    ..Citation::default()
                };
                let merit =
                    ceiling.max(0.01) * weight * if is_weak(ceiling) { WEAK_MERIT } else { 1.0 };
                citations.push((citation, merit / (RANK_OFFSET + position as f32)));
            }
        }
    }
    citations
}

/// A page that several sources give word for word has the merit of them all.
fn fuse(citations: &[Citation], mut merits: Vec<f32>) -> Vec<usize> {
    let (mut ranked, mut first_with) = (Vec::with_capacity(citations.len()), HashMap::new());
    for (at, Citation { id, hit, .. }) in citations.iter().enumerate() {
        let words = hit.passages.first().map_or(id, |passage| &passage.text);
        match *first_with.entry((&hit.title, words)).or_insert(at) {
            first if first == at => ranked.push(at),
            first => merits[first] += merits[at],
        }
    }
    sort(&mut ranked, citations, &merits);
    ranked
}

fn sort(indexes: &mut [usize], citations: &[Citation], merits: &[f32]) {
    indexes.sort_by(|&a, &b| merits[b].total_cmp(&merits[a]));
    indexes.sort_by_key(|&at| !citations[at].hit.retired.is_empty());
}
