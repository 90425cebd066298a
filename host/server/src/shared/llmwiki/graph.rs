//! The sources' graphs as one, in which each id names its source.

use std::collections::HashSet;

use pontoon_plugin_api::Graph;

const OWNER: &str = "connectionId";

/// Each graph comes with the id of its source.
pub(crate) fn merge<'a>(graphs: impl IntoIterator<Item = (&'a str, &'a Graph)>) -> Graph {
    let (mut merged, mut nodes, mut edges) = (Graph::new(), HashSet::new(), HashSet::new());
    for (owner, graph) in graphs {
        let own: HashSet<_> = graph.nodes.iter().map(|node| node.id.as_str()).collect();
        for mut node in graph.nodes.iter().filter(|it| !it.id.is_empty()).cloned() {
            if node.label.is_empty() {
                node.label.clone_from(&node.id);
            }
            add_prefix(owner, &mut node.id);
            node.metadata.insert(OWNER.into(), owner.into());
            if nodes.insert(node.id.clone()) {
                merged.nodes.push(node);
            }
        }
        for mut edge in graph.edges.iter().cloned() {
            for end in [&mut edge.source, &mut edge.target] {
                if own.contains(end.as_str()) {
                    add_prefix(owner, end);
                }
            }
            edge.metadata.insert(OWNER.into(), owner.into());
            if edges.insert([&edge.source, &edge.target, &edge.relation].map(String::clone)) {
                merged.edges.push(edge);
            }
        }
    }
    merged
}

fn add_prefix(owner: &str, id: &mut String) {
    if !id.strip_prefix(owner).is_some_and(|it| it.starts_with(':')) {
        *id = format!("{owner}:{id}");
    }
}
