//! The sources' graphs as one, in which each id names its source.

use std::borrow::Cow;
use std::collections::HashSet;

use pontoon_engine::ask::Search;
use pontoon_plugin_api::Object;
use schemars::JsonSchema;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    edges: Vec<Edge<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Node<'a> {
    id: Cow<'a, str>,
    label: &'a str,
    kind: &'a str,
    path: &'a str,
    metadata: Metadata<'a>,
}

#[derive(Serialize, JsonSchema)]
struct Edge<'a> {
    source: Cow<'a, str>,
    target: Cow<'a, str>,
    relation: &'a str,
    metadata: Metadata<'a>,
}

/// A source's own metadata, and the id of that source.
#[derive(JsonSchema)]
#[schemars(with = "Object")]
struct Metadata<'a>(&'a Object, &'a str);

impl Serialize for Metadata<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const KEY: &str = "connectionId";
        let mut map = serializer.serialize_map(None)?;
        for (key, value) in self.0.iter().filter(|(key, _)| *key != KEY) {
            map.serialize_entry(key, value)?;
        }
        map.serialize_entry(KEY, self.1)?;
        map.end()
    }
}

pub(crate) fn merge(searches: &[Search]) -> Graph<'_> {
    of(searches
        .iter()
        .filter_map(|it| Some((it.source.id.as_str(), &it.result.as_ref().ok()?.graph))))
}

/// Each graph comes with the id of its source.
pub(crate) fn of<'a>(
    graphs: impl IntoIterator<Item = (&'a str, &'a pontoon_plugin_api::Graph)>,
) -> Graph<'a> {
    let (mut merged, mut nodes, mut edges) = (Graph::default(), HashSet::new(), HashSet::new());
    for (owner, graph) in graphs {
        let own: HashSet<_> = graph.nodes.iter().map(|node| node.id.as_str()).collect();
        for node in graph.nodes.iter().filter(|node| !node.id.is_empty()) {
            let id = prefixed(owner, &node.id);
            if nodes.insert(id.clone()) {
                let label = if node.label.is_empty() {
                    &node.id
                } else {
                    &node.label
                };
                let metadata = Metadata(&node.metadata, owner);
                merged.nodes.push(Node {
                    id,
                    label,
                    kind: &node.kind,
                    path: &node.path,
                    metadata,
                });
            }
        }
        for edge in &graph.edges {
            let [source, target] =
                [&edge.source, &edge.target].map(|end| match own.contains(end.as_str()) {
                    true => prefixed(owner, end),
                    false => Cow::Borrowed(end.as_str()),
                });
            if edges.insert((source.clone(), target.clone(), &edge.relation)) {
                let metadata = Metadata(&edge.metadata, owner);
                merged.edges.push(Edge {
                    source,
                    target,
                    relation: &edge.relation,
                    metadata,
                });
            }
        }
    }
    merged
}

fn prefixed<'a>(owner: &str, id: &'a str) -> Cow<'a, str> {
    match id.strip_prefix(owner) {
        Some(rest) if rest.starts_with(':') => id.into(),
        _ => format!("{owner}:{id}").into(),
    }
}
