//! A wiki's topology, its use of sources, and the balance of its types.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Number;

use super::{Network, tally};
use crate::edit::TYPES;

/// A component with fewer nodes than this is listed.
const SMALL: usize = 5;
/// The table of edges between types has no more rows. Any folder can name a type.
const MOST_TYPES: usize = 30;

/// Declares the parts of [`Metrics`], whose fields the manual describes.
macro_rules! figures {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub struct $name { $($(#[$meta])* pub $field: $type,)* }
    )*};
}

figures! {
    /// Figures for reports.
    Metrics {
        topology: Topology,
        source_overlap: SourceOverlap,
        type_edges: TypeEdges,
        type_balance: TypeBalance,
    }
    Topology {
        node_count: usize,
        edge_count: usize,
        degree: Degrees,
        hubs: Vec<Hub>,
        components: Components,
    }
    Degrees { mean: Number, median: Number, std: Number, p95: usize, max: usize, isolated: usize, }
    NodeName { slug: String, title: String, #[serde(rename = "type")] kind: String, }
    Hub {
        #[serde(flatten)]
        node: NodeName,
        in_degree: usize,
        out_degree: usize,
        total_degree: usize,
    }
    Components {
        count: usize,
        largest_size: usize,
        largest_ratio: Number,
        fragmentation_index: Number,
        small_components: Vec<Component>,
    }
    Component { size: usize, slugs: Vec<String>, }
    SourceOverlap {
        pages_with_sources: usize,
        pages_without_sources: usize,
        unique_sources: usize,
        top_sources: Vec<SourceUse>,
        duplicate_clusters: Vec<SourceCluster>,
        over_extracted_sources: Vec<SourceUse>,
    }
    SourceUse {
        source: String,
        page_count: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        slugs: Option<Vec<String>>,
    }
    SourceCluster { sources: Vec<String>, pages: Vec<NodeName>, }
    TypeEdges {
        types: Vec<String>,
        counts: Vec<Vec<usize>>,
        ratios: Vec<Vec<Number>>,
        outgoing: Vec<usize>,
    }
    TypeBalance {
        total: usize,
        distribution: Vec<TypeShare>,
        empty_known_types: Vec<String>,
        dominant: Option<TypeShare>,
    }
    TypeShare { #[serde(rename = "type")] kind: String, count: usize, ratio: Number, }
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

    fn topology(&self) -> Topology {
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
        let hub = |(node, &(in_degree, out_degree))| Hub {
            node: self.mention(node),
            in_degree,
            out_degree,
            total_degree: in_degree + out_degree,
        };
        Topology {
            node_count: count,
            edge_count: self.edges().len(),
            degree: Degrees {
                mean: rounded(mean, 2),
                median: rounded(median, 2),
                std: rounded(variance.sqrt(), 2),
                p95,
                max,
                isolated: totals.partition_point(|&total| total == 0),
            },
            hubs: hubs.into_iter().take(20).map(hub).collect(),
            components: self.components(),
        }
    }

    fn components(&self) -> Components {
        // Union-find, in which a component's root is its first node.
        let count = self.nodes.len();
        let mut parents = Vec::from_iter(0..count);
        for edge in self.edges() {
            let [a, b] = [edge.source, edge.target].map(|node| root(&mut parents, node));
            parents[a.max(b)] = a.min(b);
        }
        let mut components = vec![Vec::new(); count];
        for (at, node) in self.nodes.iter().enumerate() {
            components[root(&mut parents, at)].push(node.name.clone());
        }
        components.retain(|members| !members.is_empty());
        components.iter_mut().for_each(|it| it.sort_unstable());
        components.sort_by_key(Vec::len);
        let largest = components.last().map_or(0, Vec::len);
        let small = components.iter().filter(|it| it.len() < SMALL);
        let component = |slugs: &Vec<String>| Component {
            size: slugs.len(),
            slugs: slugs.clone(),
        };
        Components {
            count: components.len(),
            largest_size: largest,
            largest_ratio: rounded(share(largest, count), 2),
            fragmentation_index: rounded(share(count - largest, count), 2),
            small_components: small.map(component).collect(),
        }
    }

    fn source_overlap(&self) -> SourceOverlap {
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
        let source_use = |(source, slugs): &(&String, Vec<&String>), is_listed: bool| SourceUse {
            source: source.to_string(),
            page_count: slugs.len(),
            slugs: is_listed.then(|| slugs.iter().copied().cloned().collect()),
        };
        let cluster = |(sources, pages): (Vec<&String>, Vec<usize>)| SourceCluster {
            sources: sources.into_iter().cloned().collect(),
            pages: pages.into_iter().map(|at| self.mention(at)).collect(),
        };
        let top = by_source.iter().take(10);
        let shared = by_set.into_iter().filter(|(_, pages)| pages.len() >= 2);
        let overused = by_source.iter().filter(|(_, slugs)| slugs.len() >= 3);
        SourceOverlap {
            pages_with_sources: self.nodes.len() - without,
            pages_without_sources: without,
            unique_sources: by_source.len(),
            top_sources: top.map(|it| source_use(it, false)).collect(),
            duplicate_clusters: shared.map(cluster).collect(),
            over_extracted_sources: overused.map(|it| source_use(it, true)).collect(),
        }
    }

    fn type_edges(&self, types: &[(&str, usize)]) -> TypeEdges {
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
        self.edges()
            .iter()
            .for_each(|edge| counts[rows[edge.source]][rows[edge.target]] += 1);
        let outgoing: Vec<usize> = counts.iter().map(|row| row.iter().sum()).collect();
        let ratios = counts
            .iter()
            .zip(&outgoing)
            .map(|(row, &sum)| row.iter().map(|&it| rounded(share(it, sum), 3)).collect());
        TypeEdges {
            types: names.into_iter().map(str::to_owned).collect(),
            ratios: ratios.collect(),
            counts,
            outgoing,
        }
    }

    fn type_balance(&self, types: &[(&str, usize)]) -> TypeBalance {
        let total = self.nodes.len();
        let entry = |&(kind, count): &(&str, usize)| TypeShare {
            kind: kind.into(),
            count,
            ratio: rounded(share(count, total), 3),
        };
        let known = TYPES.iter().map(|known| known.0);
        let empty = known.filter(|known| types.iter().all(|(kind, _)| kind != known));
        TypeBalance {
            total,
            distribution: types.iter().map(entry).collect(),
            empty_known_types: empty.map(str::to_owned).collect(),
            dominant: types.first().map(entry),
        }
    }

    fn mention(&self, at: usize) -> NodeName {
        let node = &self.nodes[at];
        NodeName {
            slug: node.name.clone(),
            title: node.page.title().into(),
            kind: node.kind.clone(),
        }
    }
}

fn root(parents: &mut [usize], mut node: usize) -> usize {
    while parents[node] != node {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    node
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// A whole number is written as one, without `.0`.
fn rounded(number: f64, places: i32) -> Number {
    let scale = 10_f64.powi(places);
    let number = (number * scale).round() / scale;
    let fraction = Number::from_f64(number).filter(|_| number.fract() != 0.0);
    fraction.unwrap_or((number as u64).into())
}
