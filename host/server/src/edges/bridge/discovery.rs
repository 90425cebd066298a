//! `/health` and `/sources`.

use std::time::Duration;

use axum::Json;
use axum::extract::{Extension, RawQuery, State};
use futures_util::future::join_all;
use pontoon_engine::{Caller, Kind};
use serde_json::{Value, json};

use crate::http::App;
use crate::shared::llmwiki::about::facts;
use crate::shared::sources::listing;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) async fn health(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Json<Value> {
    Json(health_json(&app, &caller, asks_for_probe(query.as_deref())).await)
}

/// What `GET /health` gives.
pub async fn health_json(app: &App, caller: &Caller, probing: bool) -> Value {
    let (mut health, identity) = (facts(app, &caller.rights), app.settings().identity());
    health["status"] = "ok".into();
    health["runtimeId"] = identity.id.into();
    health["agentRuntime"] = identity.agent_runtime.into();
    if probing {
        health["runtimeConnection"]["reachability"] = reachability(app, caller).await;
    }
    health
}

/// Probes every runtime at once. One that answers is enough, since the router fails over.
async fn reachability(app: &App, caller: &Caller) -> Value {
    let runtimes = app.engine.catalog().of_kind(Kind::Runtime);
    if runtimes.is_empty() {
        return json!({"checked": false, "basis": "not_configured"});
    }
    let cx = app.engine.context(caller).with_timeout(PROBE_TIMEOUT);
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

pub(super) async fn sources(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Json<Value> {
    Json(listing::sources_json(&app, &caller, asks_for_probe(query.as_deref())).await)
}

/// Whether a URL's query asks for live checks.
fn asks_for_probe(query: Option<&str>) -> bool {
    query
        .unwrap_or_default()
        .split('&')
        .any(|pair| matches!(pair, "probe=1" | "probe=true"))
}
