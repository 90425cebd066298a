//! A source's graph, whole or around some nodes.

use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::request::require;
use super::tools::split_names;
use crate::shared::arguments::number;
use crate::shared::llmwiki::tools::DirectionArgument;
use crate::shared::sources::client::SourceClient;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GraphArguments {
    #[serde(default = "number::<100>")]
    #[schemars(range(min = 1, max = 2000))]
    limit: u32,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NeighborArguments {
    /// Node ids, page ids, titles or paths
    #[serde(default)]
    #[schemars(extend("x-aliases" = ["seed"]))]
    seeds: Vec<String>,
    #[serde(default = "number::<1>")]
    #[schemars(range(max = 4))]
    depth: u32,
    direction: Option<DirectionArgument>,
    /// Follow only these, such as links_to
    #[serde(default)]
    #[schemars(extend("x-aliases" = ["relation"]))]
    relations: Vec<String>,
    #[serde(default = "number::<50>")]
    #[schemars(range(min = 1, max = 500))]
    limit: u32,
}

#[derive(Serialize)]
pub(super) struct NeighborhoodReply {
    #[serde(flatten)]
    graph: Graph,
    seeds: Vec<String>,
    unmatched: Vec<String>,
    depth: u32,
    direction: Direction,
    relations: Vec<String>,
}

/// The chat client accepts no source whose `/graph` fails, so one without a graph has an empty one.
pub(super) async fn whole(client: &SourceClient, arguments: GraphArguments) -> Result<Graph> {
    if !client.can("graph") {
        return Ok(Graph::new());
    }
    let query = GraphQuery::new(arguments.limit);
    client.call::<method::ReadGraph>(query).await
}

pub(super) async fn neighborhood(
    client: &SourceClient,
    arguments: NeighborArguments,
) -> Result<NeighborhoodReply> {
    require(client, "neighbors", "give a node's neighbours")?;
    let query = NeighborQuery::new(arguments.seeds)
        .relations(split_names(&arguments.relations))
        .depth(arguments.depth)
        .direction(Direction::from(arguments.direction.unwrap_or_default()))
        .limit(arguments.limit);
    let found = client.call::<method::Neighbors>(query.clone()).await?;
    Ok(NeighborhoodReply {
        graph: found.graph,
        seeds: found.seeds,
        unmatched: found.unmatched,
        depth: query.depth,
        direction: query.direction,
        relations: query.relations,
    })
}
