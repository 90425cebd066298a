//! The routes under `/sources/NAME/`.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::routing::get;
use pontoon_plugin_api::Error;
use serde_json::Value;

use super::arguments::Arguments;
use super::refusal::{Answer, Refusal};
use super::served::Served;
use super::{a2a, about, graph, mcp, page, rpc, search};
use crate::http::App;
use crate::http::openapi::{Routes, to};
use crate::shared::mcp::no_stream;

pub(crate) fn routes() -> Routes {
    let at = |path| format!("/sources/{{name}}/{path}");
    let page = to("Read a page")
        .query("query", "string")
        .query("max_chars", "integer");
    let around = to("Read the graph around a node")
        .query("seed", "string")
        .query("depth", "integer")
        .query("direction", "string")
        .query("limit", "integer");
    Routes::new("Sources")
        .post(&at("search"), results, to("Search").takes("Search"))
        .post(
            &at("query"),
            context,
            to("Gather evidence, with its graph").takes("Search"),
        )
        .get(&at("read/{*id}"), read, page)
        .get(
            &at("graph"),
            whole_graph,
            to("Read the graph").query("limit", "integer"),
        )
        .get(&at("graph/neighborhood"), neighborhood, around)
        .get(&at("manifest"), manifest, to("See what the source is"))
        .get(&at("source-bundle"), bundle, to("Read the source's bundle"))
        .get(
            &at("source-refs"),
            references,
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
            to("Call its MCP tools in plain JSON").takes("JsonRpc"),
        )
        .post(
            &at("mcp/stream"),
            mcp::post,
            to("Speak MCP")
                .header("MCP-Protocol-Version", "2025-11-25")
                .takes("JsonRpc")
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
            to("Gather evidence over A2A").takes("A2aMessage"),
        )
        .unlisted(&at("mcp"), get(no_stream))
        .unlisted(&at("mcp/stream"), get(no_stream).delete(no_stream))
        // The address that `/sources` lists shows what is under it.
        .unlisted("/sources/{name}", get(health))
        .unlisted(&at(""), get(health))
}

/// A source, and the arguments in a POST's body or a GET's query.
struct Asked(Served, Arguments);

impl FromRequest<App> for Asked {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &App) -> Answer<Self> {
        let (mut parts, body) = request.into_parts();
        let served = Served::from_request_parts(&mut parts, app).await?;
        let arguments = if parts.method.is_safe() {
            Arguments::of_url(parts.uri.query())
        } else {
            let body = Bytes::from_request(Request::from_parts(parts, body), app).await;
            Arguments::of_body(&body.map_err(Error::invalid)?)?
        };
        Ok(Self(served.narrowed(&arguments)?, arguments))
    }
}

async fn results(Asked(served, arguments): Asked) -> Answer<Json<search::Results>> {
    search::search(&served, &arguments).await.map(Json)
}

async fn context(Asked(served, arguments): Asked) -> Answer<Json<search::Pack>> {
    search::context(&served, &arguments).await.map(Json)
}

async fn read(
    Path((_, id)): Path<(String, String)>,
    Asked(served, arguments): Asked,
) -> Answer<Json<Value>> {
    page::read(&served, &id, &arguments).await.map(Json)
}

async fn whole_graph(Asked(served, arguments): Asked) -> Answer<Json<Value>> {
    graph::whole(&served, &arguments).await.map(Json)
}

async fn neighborhood(Asked(served, arguments): Asked) -> Answer<Json<Value>> {
    graph::neighborhood(&served, &arguments).await.map(Json)
}

async fn manifest(Asked(served, _): Asked) -> Answer<Json<Value>> {
    Ok(Json(about::manifest(&served).await?))
}

async fn bundle(Asked(served, _): Asked) -> Answer<Json<Value>> {
    Ok(Json(about::bundle(&served).await?))
}

async fn references(Asked(served, _): Asked) -> Answer<Json<Value>> {
    Ok(Json(about::references(&served).await?))
}

async fn health(served: Served) -> Answer<Json<Value>> {
    Ok(Json(about::health(&served).await?))
}

async fn store(served: Served) -> Json<Value> {
    Json(about::store(&served).await)
}
