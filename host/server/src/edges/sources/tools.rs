//! The protocol's seven operations, which its routes and its tools both call.

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{SourceError, SourceResult};
use super::{about, graph, page, search};
use crate::shared::arguments::{Arguments, Origin, add_properties, input_schema};
use crate::shared::llmwiki::tools::SourceTool;
use crate::shared::sources::client::SourceClient;

/// Every operation takes it.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Drafts {
    /// False hides drafts even where the host shows them
    pub include_drafts: Option<bool>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Payload {
    Context(Box<search::ContextPack>),
    Results(search::Results),
    Graph(Graph),
    Neighborhood(graph::NeighborhoodReply),
    Json(Value),
}

pub(super) async fn run(
    tool: SourceTool,
    client: SourceClient,
    arguments: &Arguments,
) -> SourceResult<Payload> {
    let client = &client.with_drafts(arguments.parse::<Drafts>()?.include_drafts);
    Ok(match tool {
        SourceTool::Context => {
            Payload::Context(search::context(client, arguments.parse()?).await?.into())
        }
        SourceTool::Search => Payload::Results(search::search(client, arguments.parse()?).await?),
        SourceTool::Read => Payload::Json(page::read(client, arguments.parse()?).await?),
        SourceTool::Graph => Payload::Graph(graph::whole(client, arguments.parse()?).await?),
        SourceTool::Neighbors => {
            Payload::Neighborhood(graph::neighborhood(client, arguments.parse()?).await?)
        }
        SourceTool::Refs => Payload::Json(about::references(client).await?),
        SourceTool::Bundle => Payload::Json(about::bundle(client).await?),
    })
}

/// As [`run`], except that to a tool a page that is not there is a result.
pub(super) async fn call(
    tool: SourceTool,
    client: SourceClient,
    values: Object,
) -> SourceResult<Value> {
    let origin = Origin::SourceTool;
    match run(tool, client, &Arguments { values, origin }).await {
        Err(SourceError::Failed(error))
            if tool == SourceTool::Read && error.kind == ErrorKind::NotFound =>
        {
            Ok(json!({"found": false}))
        }
        payload => Ok(json!(payload?)),
    }
}

/// The tools that the source has the operations for.
pub(super) fn offered(client: &SourceClient) -> impl Iterator<Item = SourceTool> {
    SourceTool::ALL.into_iter().filter(|tool| match tool {
        SourceTool::Context | SourceTool::Search | SourceTool::Bundle => true,
        SourceTool::Read => client.can("read"),
        SourceTool::Graph => client.can("graph"),
        SourceTool::Neighbors => client.can("neighbors"),
        SourceTool::Refs => client.can("refs"),
    })
}

pub(super) fn find(client: &SourceClient, name: &str) -> Result<SourceTool> {
    let found = SourceTool::ALL.into_iter().find(|it| it.name() == name);
    found.ok_or_else(|| {
        let hint = pontoon_engine::suggest(name, offered(client).map(|it| it.name()));
        Error::not_found(format!("there is no tool `{name}`")).hint(hint)
    })
}

pub(super) fn define(tool: SourceTool) -> Tool {
    let (description, mut schema) = match tool {
        SourceTool::Context => (
            "Start here. Gives the pages that best answer a question, the pages that introduce the source, and how they link. An empty query gives an overview.",
            input_schema::<search::SearchArguments>(),
        ),
        SourceTool::Search => (
            "Finds the pages that match a query, best first, each with its matching passages.",
            input_schema::<search::SearchArguments>(),
        ),
        SourceTool::Read => (
            "Reads a page by id or path. Give `query` or `sections` to get only part of a long one.",
            input_schema::<page::ReadArguments>(),
        ),
        SourceTool::Graph => (
            "Gives the source's pages, tags and references, and the links between them.",
            input_schema::<graph::GraphArguments>(),
        ),
        SourceTool::Neighbors => (
            "Gives what is linked to or from some pages, tags or references.",
            input_schema::<graph::NeighborArguments>(),
        ),
        SourceTool::Refs => (
            "Lists what the pages cite, and which pages cite each.",
            Object::new(),
        ),
        SourceTool::Bundle => (
            "Says what the source is, what it can do and what it cites.",
            Object::new(),
        ),
    };
    add_properties::<Drafts>(&mut schema);
    let tool = Tool::new(tool.name(), description);
    tool.input_schema(schema).read_only(true)
}

/// A list whose entries may also be separated by commas.
pub(super) fn split_names(list: &[String]) -> Vec<String> {
    let names = list.iter().flat_map(|it| it.split(',')).map(str::trim);
    names.filter(|it| !it.is_empty()).map(Into::into).collect()
}

/// The fields to return, if the request chooses. A name that means nothing is harmless.
pub(super) fn chosen_fields(list: &[String]) -> Option<Vec<String>> {
    let names = split_names(list);
    (!names.is_empty()).then(|| names.iter().map(|it| it.to_lowercase()).collect())
}
