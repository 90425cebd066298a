//! How a wiki is knit: its topology, its use of sources, and the balance of its types.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Network, tally};
use crate::edit::TYPES;

/// A component with fewer nodes than this is listed.
const SMALL: usize = 5;
/// The table of edges between types has no more rows. Any folder can name a type.
const MOST_TYPES: usize = 30;

/// Figures for reports. Read them by serialising; the manual describes each.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    topology: Value,
    source_overlap: Value,
    type_edges: Value,
    type_balance: Value,
}

impl Network<'_> {
    /// Works out all the metrics.
    pub fn metrics(&self) -> Metrics {
        let types = tally(self.nodes.iter().map(|node| node.kind.as_str()));
        Metrics {
            topology: self.topology(),
            source_overlap: self.source_overlap(),
            type_edges: self.type_edges(&types),
            type_balance: self.type_balance(&types),
        }
    }

    fn topology(&self) -> Value {
        let (degrees, count) = (self.degrees(), self.nodes.len());
        let mut totals: Vec<_> = degrees.iter().map(|(a, b)| a + b).collect();
        totals.sort_unstable();
        let at = |index: usize| totals.get(index).copied().unwrap_or(0);
        let mean = share(totals.iter().sum(), count);
        let variance = totals
            .iter()
            .map(|&total| (total as f64 - mean).powi(2))
            .sum::<f64>()
            / count.max(1) as f64;
        let median = (at(count.saturating_sub(1) / 2) + at(count / 2)) as f64 / 2.0;
        let (p95, max) = (
            at((count * 95).div_ceil(100).saturating_sub(1)),
            at(count.saturating_sub(1)),
        );

        let is_hub = |total: usize| max as f64 > median && (total > p95 || total == max);
        let mut hubs: Vec<_> = degrees
            .iter()
            .enumerate()
            .filter(|(_, (a, b))| is_hub(a + b))
            .collect();
        hubs.sort_by_key(|(_, (a, b))| Reverse(a + b));
        let hubs = hubs.into_iter().take(20).map(|(node, (inward, outward))| {
            let mut hub = self.mention(node);
            (hub["inDegree"], hub["outDegree"], hub["totalDegree"]) =
                (json!(inward), json!(outward), json!(inward + outward));
            hub
        });
        json!({
            "nodeCount": count,
            "edgeCount": self.arcs().len(),
            "degree": {
                "mean": rounded(mean, 2), "median": rounded(median, 2), "std": rounded(variance.sqrt(), 2),
                "p95": p95, "max": max, "isolated": totals.partition_point(|&total| total == 0),
            },
            "hubs": hubs.collect::<Vec<_>>(),
            "components": self.components(),
        })
    }

    fn components(&self) -> Value {
        let (adjacent, count) = (self.adjacency(), self.nodes.len());
        let (mut seen, mut components) = (vec![false; count], Vec::new());
        for start in 0..count {
            let (mut members, mut stack) = (Vec::new(), vec![start]);
            while let Some(node) = stack.pop() {
                if !std::mem::replace(&mut seen[node], true) {
                    members.push(self.nodes[node].name.as_str());
                    stack.extend(
                        adjacent[node]
                            .iter()
                            .map(|(next, _)| *next)
                            .filter(|next| !seen[*next]),
                    );
                }
            }
            members.sort_unstable();
            components.extend((!members.is_empty()).then_some(members));
        }
        components.sort_by_key(Vec::len);
        let largest = components.last().map_or(0, Vec::len);
        let small = components
            .iter()
            .filter(|it| it.len() < SMALL)
            .map(|slugs| json!({"size": slugs.len(), "slugs": slugs}));
        json!({
            "count": components.len(),
            "largestSize": largest,
            "largestRatio": rounded(share(largest, count), 2),
            "fragmentationIndex": rounded(share(count - largest, count), 2),
            "smallComponents": small.collect::<Vec<_>>(),
        })
    }

    fn source_overlap(&self) -> Value {
        let (mut by_source, mut by_set) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (at, node) in self.nodes.iter().enumerate() {
            let mut sources: Vec<_> = node.page.meta().sources.iter().collect();
            sources.sort_unstable();
            sources
                .iter()
                .for_each(|source| by_source.entry(*source).or_default().push(&node.name));
            by_set.entry(sources).or_default().push(at);
        }
        let without = by_set.remove(&Vec::new()).map_or(0, |pages| pages.len());
        let (mut by_source, mut by_set) = (Vec::from_iter(by_source), Vec::from_iter(by_set));
        by_source.sort_by_key(|(_, slugs)| Reverse(slugs.len()));
        by_set.sort_by_key(|(_, pages)| Reverse(pages.len()));
        let top = by_source
            .iter()
            .take(10)
            .map(|(source, slugs)| json!({"source": source, "pageCount": slugs.len()}));
        let clusters = by_set.iter().filter(|(_, pages)| pages.len() >= 2).map(|(sources, pages)| {
            json!({"sources": sources, "pages": pages.iter().map(|&at| self.mention(at)).collect::<Vec<_>>()})
        });
        let overused = by_source.iter().filter(|(_, slugs)| slugs.len() >= 3);
        let overused = overused.map(
            |(source, slugs)| json!({"source": source, "pageCount": slugs.len(), "slugs": slugs}),
        );
        json!({
            "pagesWithSources": self.nodes.len() - without,
            "pagesWithoutSources": without,
            "uniqueSources": by_source.len(),
            "topSources": top.collect::<Vec<_>>(),
            "duplicateClusters": clusters.collect::<Vec<_>>(),
            "overExtractedSources": overused.collect::<Vec<_>>(),
        })
    }

    fn type_edges(&self, types: &[(&str, usize)]) -> Value {
        let mut names: Vec<_> = types.iter().map(|(name, _)| *name).collect();
        if names.len() > MOST_TYPES {
            names.splice(MOST_TYPES - 1.., ["(other)"]);
        }
        let row = |node: &super::Member<'_>| {
            let own = names.iter().position(|name| *name == node.kind);
            own.unwrap_or(MOST_TYPES - 1)
        };
        let rows: Vec<_> = self.nodes.iter().map(row).collect();
        let mut counts = vec![vec![0; names.len()]; names.len()];
        self.arcs()
            .iter()
            .for_each(|arc| counts[rows[arc.source]][rows[arc.target]] += 1);
        let outgoing: Vec<usize> = counts.iter().map(|row| row.iter().sum()).collect();
        let ratios = counts.iter().zip(&outgoing).map(|(row, &sum)| {
            row.iter()
                .map(|&it| rounded(share(it, sum), 3))
                .collect::<Value>()
        });
        json!({"types": names, "counts": counts, "ratios": ratios.collect::<Value>(), "outgoing": outgoing})
    }

    fn type_balance(&self, types: &[(&str, usize)]) -> Value {
        let total = self.nodes.len();
        let entry = |&(kind, count): &(&str, usize)| json!({"type": kind, "count": count, "ratio": rounded(share(count, total), 3)});
        let empty: Vec<_> = TYPES
            .iter()
            .map(|known| known.0)
            .filter(|known| types.iter().all(|(kind, _)| kind != known))
            .collect();
        json!({
            "total": total,
            "distribution": types.iter().map(entry).collect::<Value>(),
            "emptyKnownTypes": empty,
            "dominant": types.first().map(entry),
        })
    }

    fn mention(&self, at: usize) -> Value {
        let node = &self.nodes[at];
        json!({"slug": node.name, "title": node.page.title(), "type": node.kind})
    }
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// A whole number is written as one, without `.0`.
fn rounded(number: f64, places: i32) -> Value {
    let scale = 10_f64.powi(places);
    let number = (number * scale).round() / scale;
    if number.fract() == 0.0 {
        (number as u64).into()
    } else {
        number.into()
    }
}
