//! The routes under `/sources/NAME/`.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, RawQuery};
use axum::http::request::Parts;
use axum::routing::get;
use futures_util::future::BoxFuture;

use super::about::{health, manifest, store};
use super::error::SourceResult;
use super::graph::{GraphArguments, NeighborArguments};
use super::page::ReadArguments;
use super::search::SearchArguments;
use super::tools::{self, Payload};
use super::{a2a, mcp, rpc};
use crate::http::openapi::{Routes, to};
use crate::shared::a2a::A2aMessage;
use crate::shared::arguments::{Arguments, input_schema};
use crate::shared::llmwiki::tools::SourceTool::{self, *};
use crate::shared::mcp::jsonrpc::RpcRequest;
use crate::shared::mcp::no_stream;
use crate::shared::sources::client::SourceClient;

pub(crate) fn routes() -> Routes {
    let at = |path| format!("/sources/{{name}}/{path}");
    let search = |summary| to(summary).takes::<SearchArguments>();
    let page = to("Read a page").queries(input_schema::<ReadArguments>());
    let whole = to("Read the graph").queries(input_schema::<GraphArguments>());
    let around = to("Read the graph around a node").queries(input_schema::<NeighborArguments>());
    let gather = search("Gather evidence, with its graph");
    Routes::new("Sources")
        .post(&at("search"), operation(Search), search("Search"))
        .post(&at("query"), operation(Context), gather)
        .get(&at("read/{*id}"), read, page)
        .get(&at("graph"), operation(Graph), whole)
        .get(&at("graph/neighborhood"), operation(Neighbors), around)
        .get(&at("manifest"), manifest, to("See what the source is"))
        .get(
            &at("source-bundle"),
            operation(Bundle),
            to("Read the source's bundle"),
        )
        .get(
            &at("source-refs"),
            operation(Refs),
            to("List the originals that pages cite"),
        )
        .get(&at("health"), health, to("See whether the source answers"))
        .get(
            &at("diagnostics/projection-store"),
            store,
            to("See how it is indexed"),
        )
        .post(
            &at("mcp"),
            rpc::post,
            to("Call its MCP tools in plain JSON").takes::<RpcRequest>(),
        )
        .post(
            &at("mcp/stream"),
            mcp::post,
            to("Speak MCP")
                .header("MCP-Protocol-Version", "2025-11-25")
                .takes::<RpcRequest>()
                .may_stream(),
        )
        .get(
            &at(".well-known/agent-card.json"),
            a2a::card,
            to("Read its A2A card"),
        )
        .post(
            &at("message:send"),
            a2a::send,
            to("Gather evidence over A2A").takes::<A2aMessage>(),
        )
        .unlisted(&at("mcp"), get(no_stream))
        .unlisted(&at("mcp/stream"), get(no_stream).delete(no_stream))
        // The address that `/sources` lists shows what is under it.
        .unlisted("/sources/{name}", get(health))
        .unlisted(&at(""), get(health))
}

/// The handler of an operation, whose arguments are in a POST's body or a GET's query.
fn operation(
    tool: SourceTool,
) -> impl Fn(SourceClient, Parts, Bytes) -> BoxFuture<'static, SourceResult<Json<Payload>>> + Clone
{
    move |client, parts, body| {
        Box::pin(async move {
            let arguments = match parts.method.is_safe() {
                true => Arguments::of_url(parts.uri.query()),
                false => Arguments::of_body(&body)?,
            };
            tools::run(tool, client, &arguments).await.map(Json)
        })
    }
}

async fn read(
    client: SourceClient,
    Path((_, id)): Path<(String, String)>,
    RawQuery(query): RawQuery,
) -> SourceResult<Json<Payload>> {
    let mut arguments = Arguments::of_url(query.as_deref());
    arguments.values.insert("page_id".into(), id.into());
    let page = tools::run(Read, client, &arguments);
    page.await.map(Json)
}
