//! A source's graph, whole or around some nodes.

use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::refusal::Answer;
use super::served::Served;

/// The chat client accepts no source whose `/graph` fails, so one without a graph has an empty one.
pub(super) async fn whole(served: &Served, arguments: &Arguments) -> Answer<Value> {
    let limit = arguments.count("limit", 1..=2000)?.unwrap_or(100);
    if !served.can("graph") {
        return Ok(to_json(Graph::new()));
    }
    let graph = served.call::<method::ReadGraph>(GraphQuery::new(limit));
    Ok(to_json(graph.await?))
}

pub(super) async fn neighborhood(served: &Served, arguments: &Arguments) -> Answer<Value> {
    served.require("neighbors", "give a node's neighbours")?;
    let direction = match arguments.text("direction")? {
        None | Some("both") => Direction::Both,
        Some("in") => Direction::In,
        Some("out") => Direction::Out,
        Some(_) => return Err(arguments.refuse("direction", "literal_error", "both, in or out")),
    };
    let query = &NeighborQuery::new([arguments.list("seed")?, arguments.list("seeds")?].concat())
        .relations([arguments.names("relation")?, arguments.names("relations")?].concat())
        .depth(arguments.count("depth", 0..=4)?.unwrap_or(1))
        .direction(direction)
        .limit(arguments.count("limit", 1..=500)?.unwrap_or(50));
    let found = served.call::<method::Neighbors>(query.clone()).await?;
    let mut reply = to_json(found.graph);
    reply["seeds"] = found.seeds.into();
    reply["unmatched"] = found.unmatched.into();
    reply["depth"] = query.depth.into();
    reply["direction"] = json!(direction);
    reply["relations"] = json!(query.relations);
    Ok(reply)
}

/// With every field, even those that are empty.
pub(super) fn to_json(graph: Graph) -> Value {
    let node = |it: Node| json!({"id": it.id, "label": it.label, "kind": it.kind, "path": it.path, "metadata": it.metadata});
    let edge = |it: Edge| json!({"source": it.source, "target": it.target, "relation": it.relation, "metadata": it.metadata});
    Value::from_iter([
        (
            "nodes",
            graph.nodes.into_iter().map(node).collect::<Value>(),
        ),
        ("edges", graph.edges.into_iter().map(edge).collect()),
    ])
}
