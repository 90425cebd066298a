//! The routes under `/sources/NAME/`.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use pontoon_plugin_api::Error;
use serde_json::Value;

use super::arguments::Arguments;
use super::refusal::{Answer, Refusal};
use super::served::Served;
use super::{a2a, about, graph, page, rpc, search, stream};
use crate::App;

pub(crate) fn routes() -> Router<App> {
    // MCP clients take 405 to mean that there is no standing stream.
    let no_stream = async || (StatusCode::METHOD_NOT_ALLOWED, [("allow", "POST")]);
    let routes = [
        ("search", post(results)),
        ("query", post(context)),
        ("read/{*id}", get(read)),
        ("graph", get(whole_graph)),
        ("graph/neighborhood", get(neighborhood)),
        ("manifest", get(manifest)),
        ("source-bundle", get(bundle)),
        ("source-refs", get(references)),
        ("health", get(health)),
        ("diagnostics/projection-store", get(store)),
        ("mcp", post(rpc::post).get(no_stream)),
        (
            "mcp/stream",
            post(stream::post).get(no_stream).delete(no_stream),
        ),
        (".well-known/agent-card.json", get(a2a::card)),
        ("message:send", post(a2a::send)),
        ("", get(health)),
    ];
    // The address that `/sources` lists shows what is under it.
    let router = Router::new().route("/sources/{name}", get(health));
    routes.into_iter().fold(router, |router, (path, route)| {
        router.route(&format!("/sources/{{name}}/{path}"), route)
    })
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
