//! Counts, subgraphs and neighbourhoods.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{EdgeInfo, Network, NodeInfo, tally};
use crate::edit::{EditError, slug_of};
use crate::graph::walk;
use crate::{Edge, Follow};

const MOST_HOPS: usize = 5;
/// The most nodes or edges that one request may ask for.
pub const MOST_RESULTS: usize = 500;
/// The most nodes of a subgraph, unless a limit is given.
pub const USUAL_NODES: usize = 200;
/// The most edges around a node, unless a limit is given.
pub const USUAL_EDGES: usize = 100;

/// A wiki in figures.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Stats {
    /// How many nodes.
    pub total_nodes: usize,
    /// How many edges.
    pub total_edges: usize,
    types: Map<String, Value>,
    top_tags: Vec<Value>,
    largest_neighborhoods: Vec<Value>,
}

/// Which nodes to read. All that is set must hold; case never counts.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GraphFilter {
    /// Of this type.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// With this tag.
    pub tag: Option<String>,
    /// With this in the title or the slug.
    pub query: Option<String>,
    /// Near this node, by edges in either direction.
    pub center: Option<String>,
    /// How near: 1 if unset, and 5 at most.
    pub k: Option<usize>,
    /// The most nodes: 200 if unset, and 500 at most.
    pub limit: Option<usize>,
}

/// Some nodes, and the edges among them.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subgraph {
    /// In order of path.
    pub nodes: Vec<NodeInfo>,
    /// By source.
    pub edges: Vec<EdgeInfo>,
}

/// The edges around a node.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Neighbors {
    /// Its own.
    Direct {
        /// Those that reach it.
        inbound: Vec<EdgeInfo>,
        /// Those that leave it.
        outbound: Vec<EdgeInfo>,
    },
    /// Within several hops.
    Walk {
        /// The one that first reaches each node.
        edges: Vec<EdgeInfo>,
    },
}

/// More matched than the limit allows. The suggestions say how to ask for less.
#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
#[error(
    "{matched_count} match, which is over the limit of {limit}; narrow the request, raise `limit` up to {MOST_RESULTS}, or go through them from `offset` 0"
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TooLarge {
    /// How many matched.
    pub matched_count: usize,
    /// The limit in force.
    pub limit: usize,
    /// Each has an `action`, and what that needs.
    pub suggestions: Vec<Value>,
}

impl Network<'_> {
    /// Its size, its types, and its commonest tags and best connected nodes.
    pub fn stats(&self) -> Stats {
        let tags = tally(self.nodes.iter().flat_map(|node| &node.page.meta().tags));
        let mut degrees: Vec<_> = self
            .degrees()
            .into_iter()
            .map(|(a, b)| a + b)
            .zip(&self.nodes)
            .collect();
        degrees.sort_by_key(|(degree, _)| std::cmp::Reverse(*degree));
        Stats {
            total_nodes: self.nodes.len(),
            total_edges: self.edges().len(),
            types: tally(self.nodes.iter().map(|node| &node.kind))
                .into_iter()
                .map(|(kind, count)| (kind.clone(), count.into()))
                .collect(),
            top_tags: tags
                .iter()
                .take(20)
                .map(|(tag, count)| json!({"tag": tag, "count": count}))
                .collect(),
            largest_neighborhoods: degrees
                .iter()
                .take(10)
                .map(|(degree, node)| json!({"slug": node.name, "degree": degree}))
                .collect(),
        }
    }

    /// Every node that passes the filter, however many. Its `limit` is not used.
    pub fn select(&self, filter: &GraphFilter) -> Result<Subgraph, EditError> {
        let given =
            |text: &Option<String>| text.as_deref().map(slug_of).filter(|text| !text.is_empty());
        let (kind, tag, query) = (
            given(&filter.kind),
            given(&filter.tag),
            given(&filter.query),
        );
        let center = filter
            .center
            .as_deref()
            .filter(|name| !name.is_empty())
            .map(|name| self.position(name))
            .transpose()?;
        let near = center.map(|center| {
            let walk = self.near(center, filter.k.unwrap_or(1));
            walk.into_iter()
                .map(|(node, ..)| node)
                .chain([center])
                .collect::<HashSet<_>>()
        });
        let passes = |at: usize| {
            let (node, meta) = (&self.nodes[at], self.nodes[at].page.meta());
            near.as_ref().is_none_or(|near| near.contains(&at))
                && kind.as_ref().is_none_or(|kind| node.page.is_of_type(kind))
                && tag
                    .as_ref()
                    .is_none_or(|tag| meta.tags.iter().any(|own| slug_of(own) == *tag))
                && query.as_ref().is_none_or(|query| {
                    [&meta.title, &node.name]
                        .iter()
                        .any(|it| slug_of(it).contains(query))
                })
        };
        let chosen: Vec<_> = (0..self.nodes.len()).map(passes).collect();
        Ok(Subgraph {
            nodes: (0..chosen.len())
                .filter(|&at| chosen[at])
                .map(|at| self.describe(at))
                .collect(),
            edges: self
                .edges()
                .iter()
                .filter(|edge| chosen[edge.source] && chosen[edge.target])
                .map(|edge| self.describe_edge(edge, None))
                .collect(),
        })
    }

    /// The edges within `k` hops of a node. One that does not exist has none.
    pub fn neighbors(&self, name: &str, k: Option<usize>) -> Result<Neighbors, EditError> {
        let center = match self.position(name) {
            Err(error) if error.code == crate::edit::Code::NodeNotFound => None,
            found => Some(found?),
        };
        let direct = |end: fn(&Edge) -> usize| {
            self.edges()
                .iter()
                .filter(|edge| Some(end(edge)) == center)
                .map(|edge| self.describe_edge(edge, None))
                .collect()
        };
        Ok(match k.filter(|k| *k > 1) {
            None => Neighbors::Direct {
                inbound: direct(|edge| edge.target),
                outbound: direct(|edge| edge.source),
            },
            Some(k) => {
                let walk = center.into_iter().flat_map(|center| self.near(center, k));
                Neighbors::Walk {
                    edges: walk
                        .map(|(_, edge, depth)| self.describe_edge(edge, Some(depth)))
                        .collect(),
                }
            }
        })
    }

    /// Each node within `hops` edges, the edge that reaches it, and its distance.
    fn near(&self, start: usize, hops: usize) -> Vec<(usize, &Edge, usize)> {
        let start = [start];
        let levels = (1..=hops.min(MOST_HOPS)).zip(walk(self.edges().iter(), &start, Follow::Both));
        let steps = levels.flat_map(|(depth, level)| {
            level
                .into_iter()
                .map(move |(node, edge)| (node, edge, depth))
        });
        steps.collect()
    }
}

impl Subgraph {
    /// Refuses more nodes than the filter's limit.
    pub fn within_limit(self, filter: &GraphFilter) -> Result<Self, TooLarge> {
        let Err(mut error) = check(
            self.nodes.len(),
            filter.limit.unwrap_or(USUAL_NODES),
            filter.center.as_ref().and(filter.k),
        ) else {
            return Ok(self);
        };
        let fields = [
            (
                "tag",
                &filter.tag,
                tally(self.nodes.iter().flat_map(|node| &node.tags)),
            ),
            (
                "type",
                &filter.kind,
                tally(self.nodes.iter().map(|node| &node.kind)),
            ),
        ];
        for (field, _, counts) in fields
            .into_iter()
            .filter(|(_, given, counts)| given.is_none() && counts.len() > 1)
        {
            let candidates: Vec<_> = counts.into_iter().take(10).map(|(name, _)| name).collect();
            error.suggestions.insert(
                0,
                json!({"action": "add_filter", "field": field, "candidates": candidates}),
            );
        }
        if error.suggestions.is_empty() {
            error
                .suggestions
                .push(json!({"action": "add_filter", "field": "query"}));
        }
        Err(error)
    }
}

impl Neighbors {
    /// Refuses more edges than `limit`: 100 if unset, and 500 at most.
    pub fn within_limit(self, limit: Option<usize>) -> Result<Self, TooLarge> {
        let (count, k) = match &self {
            Self::Direct { inbound, outbound } => (inbound.len() + outbound.len(), None),
            Self::Walk { edges } => (edges.len(), edges.last().and_then(|edge| edge.depth)),
        };
        check(count, limit.unwrap_or(USUAL_EDGES), k).map(|()| self)
    }
}

fn check(matched_count: usize, limit: usize, k: Option<usize>) -> Result<(), TooLarge> {
    let limit = limit.min(MOST_RESULTS);
    let nearer = k
        .filter(|k| *k > 1)
        .map(|k| json!({"action": "reduce_k", "recommendK": k.min(MOST_HOPS) - 1}));
    let more = (matched_count <= MOST_RESULTS).then(|| json!({"action": "increase_limit"}));
    let suggestions = nearer.into_iter().chain(more).collect();
    if matched_count <= limit {
        Ok(())
    } else {
        Err(TooLarge {
            matched_count,
            limit,
            suggestions,
        })
    }
}
