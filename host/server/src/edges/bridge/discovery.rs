//! `/health` and `/sources`.

use std::time::Duration;

use axum::Json;
use axum::extract::RawQuery;
use futures_util::future::join_all;
use pontoon_engine::Kind;
use pontoon_plugin_api::Context;
use serde_json::{Value, json};

use crate::http::App;
use crate::http::clients::ClientCall;
use crate::shared::llmwiki::about::facts;
use crate::shared::sources::listing;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) async fn health(ClientCall(app, cx): ClientCall, query: RawQuery) -> Json<Value> {
    Json(health_json(&app, &cx, asks_for_probe(query)).await)
}

/// What `GET /health` gives.
pub async fn health_json(app: &App, cx: &Context, probing: bool) -> Value {
    let (mut health, identity) = (facts(app, &cx.rights), app.settings().identity());
    health["status"] = "ok".into();
    health["runtimeId"] = identity.id.into();
    health["agentRuntime"] = identity.agent_runtime.into();
    if probing {
        health["runtimeConnection"]["reachability"] = reachability(app, cx).await;
    }
    health
}

/// Probes every runtime at once. One that answers is enough, since the router fails over.
async fn reachability(app: &App, cx: &Context) -> Value {
    let runtimes = app.engine.catalog().of_kind(Kind::Runtime);
    if runtimes.is_empty() {
        return json!({"checked": false, "basis": "not_configured"});
    }
    let cx = cx.clone().with_timeout(PROBE_TIMEOUT);
    let results = join_all(runtimes.iter().map(|it| app.engine.probe(&cx, it))).await;
    let each = runtimes
        .iter()
        .zip(&results)
        .map(|(it, result)| match result {
            Ok(()) => json!({"name": it.name, "ok": true}),
            Err(error) => json!({"name": it.name, "ok": false, "error": error.to_string()}),
        });
    json!({
        "checked": true,
        "basis": listing::LIVE,
        "ok": results.iter().any(Result::is_ok),
        "runtimes": each.collect::<Vec<_>>(),
    })
}

pub(super) async fn sources(ClientCall(app, cx): ClientCall, query: RawQuery) -> Json<Value> {
    Json(listing::sources_json(&app, &cx, asks_for_probe(query)).await)
}

/// Whether a URL's query asks for live checks.
fn asks_for_probe(RawQuery(query): RawQuery) -> bool {
    query
        .unwrap_or_default()
        .split('&')
        .any(|pair| matches!(pair, "probe=1" | "probe=true"))
}
