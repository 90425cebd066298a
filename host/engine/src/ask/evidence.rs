//! From the sources' hits to numbered citations, and their ranking. Pure.

use std::collections::HashSet;

use pontoon_plugin_api::Hit;

use super::Search;

/// The customary constant of reciprocal rank fusion.
const RANK_OFFSET: f64 = 60.0;

#[derive(Debug, Clone)]
pub struct Citation {
    /// `<source id>:<page id>`.
    pub id: String,
    pub source_id: String,
    pub hit: Hit,
    /// Whether the model that wrote the answer saw it.
    pub shown: bool,
}

impl Citation {
    /// Where to look: `path:first-last`, `path, page first`, else the path, the URL or the id.
    pub fn location(&self) -> String {
        let hit = &self.hit;
        let name = [&hit.path, &hit.url]
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or(&self.id);
        let Some(passage) = hit.passages.first() else {
            return name.clone();
        };
        let (pages, lines) = (
            (passage.start_page, passage.end_page),
            (passage.start_line, passage.end_line),
        );
        match (pages, lines) {
            ((Some(start), Some(end)), _) if end > start => format!("{name}, pages {start}-{end}"),
            ((Some(start), _), _) => format!("{name}, page {start}"),
            (_, (Some(start), Some(end))) if end > start => format!("{name}:{start}-{end}"),
            (_, (Some(start), _)) => format!("{name}:{start}"),
            _ => name.clone(),
        }
    }
}

/// Moves each search's hits into one list, in which the first of equal ids wins.
pub(super) fn cite(searches: &mut [Search]) -> Vec<Citation> {
    let (mut citations, mut seen) = (Vec::new(), HashSet::new());
    for search in searches {
        let start = citations.len();
        let hits = search
            .result
            .as_mut()
            .map(|found| std::mem::take(&mut found.hits));
        let prefix = format!("{}:", search.source.id);
        for (position, mut hit) in hits.unwrap_or_default().into_iter().enumerate() {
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
            if hit.title.trim().is_empty() {
                hit.title = "Untitled".into();
            }
            if !hit.retired.is_empty() {
                hit.title = hit.label().into_owned();
            }
            if seen.insert(id.clone()) {
                citations.push(Citation {
                    id,
                    source_id: search.source.id.clone(),
                    hit,
                    shown: false,
                });
            }
        }
        search.citations = start..citations.len();
    }
    citations
}

/// Indexes of the citations, best first, and retired pages after all others. Scores of different
/// sources cannot be compared, so only ranks count. A page that several sources give word for word
/// appears once, and ranks higher.
pub(super) fn fuse(citations: &[Citation], searches: &[Search]) -> Vec<usize> {
    let mut scored: Vec<(usize, f64)> = Vec::with_capacity(citations.len());
    let mut first_with = std::collections::HashMap::new();
    for search in searches {
        let weight = search
            .source
            .replicas()
            .iter()
            .map(|it| it.weight())
            .max()
            .unwrap_or(100);
        for (rank, at) in search.citations.clone().enumerate() {
            let score = f64::from(weight) / (RANK_OFFSET + rank as f64);
            let hit = &citations[at].hit;
            let words = hit
                .passages
                .first()
                .map_or(&citations[at].id, |passage| &passage.text);
            let slot = *first_with
                .entry((&hit.title, words))
                .or_insert(scored.len());
            match scored.get_mut(slot) {
                Some((_, total)) => *total += score,
                None => scored.push((at, score)),
            }
        }
    }
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.sort_by_key(|(at, _)| !citations[*at].hit.retired.is_empty());
    scored.into_iter().map(|(at, _)| at).collect()
}
