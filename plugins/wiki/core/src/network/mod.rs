//! The pages as a graph of typed nodes, with one edge for each ordered pair, and what can be read
//! from it. Its edges, and the walk along them, are those of [`Graph`](crate::Graph).

mod freshness;
mod metrics;
mod picture;
mod query;
mod usage;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::freshness::{Clock, Due, Freshness};
pub use self::metrics::*;
pub use self::query::{
    GraphFilter, MOST_RESULTS, Neighbors, Stats, Subgraph, TooLarge, USUAL_EDGES, USUAL_NODES,
};
pub use self::usage::{PageUse, UsageEvent, UsageLog, UsageQuery, UsageStats};
use crate::edit::{Code, EditError, Origin, slug_of};
use crate::graph::resolved_links;
use crate::paths::without_extension;
use crate::{Edge, Page, Wiki};

/// A wiki's nodes and edges.
pub struct Network<'w> {
    wiki: &'w Wiki,
    /// In order of path.
    nodes: Vec<Member<'w>>,
    /// Whether its reader may not see every page.
    is_partial: bool,
    /// By source; worked out when first needed.
    edges: OnceLock<Vec<Edge>>,
}

struct Member<'w> {
    page: Page<'w>,
    /// Its slug; where several pages share that, its path without the extension.
    name: String,
    kind: String,
}

/// A page, as the graph operations describe it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[allow(missing_docs)] // The fields are the page's frontmatter.
pub struct NodeInfo {
    /// What to call it in other operations: its slug, or its path where that is ambiguous.
    pub slug: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub tags: Vec<String>,
    pub related: Vec<Related>,
    pub sources: Vec<String>,
    pub created: String,
    pub updated: String,
    /// From the wiki's home.
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    /// Why it is no longer current.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retired: Option<String>,
}

/// An item of a page's `related`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Related {
    /// A page, with nothing said of the relation.
    Plain(String),
    /// A page and a relation.
    Typed {
        /// The page.
        slug: String,
        /// What the link means.
        relation: String,
    },
}

/// A link from one node to another.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct EdgeInfo {
    /// The node that holds it.
    pub source: String,
    /// The node that it reaches.
    pub target: String,
    /// Where it is written.
    pub origins: Vec<Origin>,
    /// What it means.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<String>,
    /// In a walk, how many edges from the start its far end is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<usize>,
}

impl Wiki {
    /// The graph of its nodes, with or without drafts.
    pub fn network(&self, drafts: bool) -> Network<'_> {
        let pages: Vec<_> = self.visible_pages(drafts).filter(Page::is_node).collect();
        let mut nodes: Vec<_> = pages
            .into_par_iter()
            .map(|page| Member {
                page,
                name: page.slug(),
                kind: page.node_type(),
            })
            .collect();
        let holders = nodes.iter().map(|node| node.name.clone()).counts();
        for node in nodes.iter_mut().filter(|node| holders[&node.name] > 1) {
            let path = without_extension(node.page.path());
            node.name = if path.contains('/') {
                path.into()
            } else {
                format!("./{path}")
            };
        }
        Network {
            wiki: self,
            nodes,
            is_partial: !drafts || self.withheld.is_some(),
            edges: OnceLock::new(),
        }
    }
}

impl<'w> Network<'w> {
    /// A node by its slug or path, with its page.
    pub fn node(&self, name: &str) -> Result<(NodeInfo, Page<'w>), EditError> {
        let at = self.position(name)?;
        Ok((self.describe(at), self.nodes[at].page))
    }

    /// A withheld draft is as absent as a page that does not exist.
    fn position(&self, name: &str) -> Result<usize, EditError> {
        let absent =
            || EditError::new(Code::NodeNotFound, format!("there is no page `{name}`")).about(name);
        let is_whole = || self.wiki.pages().filter(Page::is_node).count() == self.nodes.len();
        let page = self.wiki.node(name).map_err(|error| match error.code {
            Code::NodeNotFound if !is_whole() => absent(),
            _ => error,
        })?;
        self.position_of(page.index()).ok_or_else(absent)
    }

    fn position_of(&self, page: usize) -> Option<usize> {
        self.nodes
            .binary_search_by_key(&page, |node| node.page.index())
            .ok()
    }

    fn edges(&self) -> &[Edge] {
        self.edges.get_or_init(|| {
            // Made before the threads start, or all but one would wait for it.
            self.wiki.resolver();
            (0..self.nodes.len())
                .into_par_iter()
                .flat_map_iter(|source| self.edges_from(source))
                .collect()
        })
    }

    /// The relation is the first that a link names, or empty.
    fn edges_from(&self, source: usize) -> impl Iterator<Item = Edge> {
        let mut edges = BTreeMap::new();
        for (link, resolution) in resolved_links(self.nodes[source].page) {
            let target = resolution.page().and_then(|page| self.position_of(page));
            let Some((target, origin)) = target.zip(link.origin()) else {
                continue;
            };
            let edge = edges.entry(target).or_insert(Edge::between(source, target));
            edge.origins[origin as usize] = Some(origin);
            if let Some(relation) = link.relation.as_ref().filter(|_| edge.relation.is_empty()) {
                edge.relation = relation.clone().into();
            }
        }
        edges.into_values()
    }

    fn describe(&self, at: usize) -> NodeInfo {
        let Member { page, name, kind } = &self.nodes[at];
        let meta = page.meta().clone();
        let related = page
            .links()
            .iter()
            .filter(|link| link.origin() == Some(Origin::Related))
            .map(|link| match &link.relation {
                Some(relation) => Related::Typed {
                    slug: link.target.clone(),
                    relation: relation.clone(),
                },
                None => Related::Plain(link.target.clone()),
            });
        let compression = meta.compression.as_deref().map(slug_of).filter(|stage| {
            let is_known = ["active", "condensed", "skeleton"].contains(&stage.as_str());
            if !is_known {
                tracing::warn!(
                    "{}: `compression` is not active, condensed or skeleton, and is ignored",
                    page.path()
                );
            }
            is_known
        });
        NodeInfo {
            slug: name.clone(),
            title: meta.title,
            kind: kind.clone(),
            tags: meta.tags,
            related: related.collect(),
            sources: meta.sources,
            created: meta.created.unwrap_or_default(),
            updated: meta.updated.unwrap_or_default(),
            path: page.home_path(),
            as_of: meta.as_of,
            checked: meta.checked,
            status: meta.status,
            compression,
            superseded_by: meta.superseded_by,
            retired: page.retirement(),
        }
    }

    fn describe_edge(&self, edge: &Edge, depth: Option<usize>) -> EdgeInfo {
        EdgeInfo {
            source: self.nodes[edge.source].name.clone(),
            target: self.nodes[edge.target].name.clone(),
            origins: edge.origins.into_iter().flatten().collect(),
            relation: (!edge.relation.is_empty()).then(|| edge.relation.to_string()),
            depth,
        }
    }

    /// In and out, for each node.
    fn degrees(&self) -> Vec<(usize, usize)> {
        let mut degrees = vec![(0, 0); self.nodes.len()];
        for edge in self.edges() {
            degrees[edge.target].0 += 1;
            degrees[edge.source].1 += 1;
        }
        degrees
    }
}

/// Counts things, and puts the commonest first; ties go by name.
fn tally<T: Ord + Hash>(things: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = Vec::from_iter(things.counts());
    counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    counts
}
