//! What the bridge says of itself: `/health` and the agent card.

use std::time::Duration;

use axum::Json;
use axum::extract::{Extension, RawQuery, State};
use axum::http::HeaderMap;
use futures_util::future::join_all;
use pontoon_engine::{Caller, Kind};
use pontoon_plugin_api::Rights;
use serde_json::{Value, json};

use super::settings::runtime_connection;
use super::{asks_for_probe, sources};
use crate::http::App;

pub(super) const BRIDGE: &str = "llmwiki-agent-bridge";
/// The bridge's name for an ACP agent that writes its answers, and the name of that adapter here.
pub const ACP_ADAPTER: &str = "deepagents-acp";

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn runtime_adapter(writer: Option<&str>) -> &'static str {
    if writer == Some(ACP_ADAPTER) {
        ACP_ADAPTER
    } else {
        "chat-completions"
    }
}

pub(super) fn has_model(app: &App) -> bool {
    app.engine.settings().ask.writer.is_some()
        || app
            .engine
            .catalog()
            .instances
            .iter()
            .any(|instance| instance.is(Kind::Runtime))
}

/// What `/health` and the card's `metadata` share. It holds no address.
fn facts(app: &App, rights: &Rights) -> Value {
    let settings = app.settings();
    let sources = sources::summary(&sources::known(app, rights));
    json!({
        "bridge": BRIDGE,
        "implementation": "pontoon",
        "version": env!("CARGO_PKG_VERSION"),
        "runtimeProfile": settings.profile,
        "runtimeAdapter": runtime_adapter(app.engine.settings().ask.writer.as_deref()),
        "modelConfigured": has_model(app),
        "bridgeAuthRequired": app.demands_token(),
        "sourcePolicy": app.engine.settings().sources.policy,
        "settingsUrl": app.path("/settings"),
        "runtimeConnection": runtime_connection(app, false),
        "sourceRegistry": {
            "registeredSourceCount": sources["totalSourceCount"],
            "selectedSourceCount": sources["selectedSourceCount"],
            "selectedReadySourceCount": sources["selectedReadySourceCount"],
            "unavailableSourceCount": sources["unavailableSourceCount"],
        },
    })
}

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
        "basis": sources::LIVE,
        "ok": results.iter().any(Result::is_ok),
        "runtimes": each.collect::<Vec<_>>(),
    })
}

pub(super) async fn card(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
) -> Json<Value> {
    Json(crate::edges::a2a::bridge_card(
        &app,
        &headers,
        description(&app, &caller.rights),
    ))
}

/// The card, but for how to reach the bridge.
pub(crate) fn description(app: &App, rights: &Rights) -> Value {
    let (settings, catalog) = (app.settings(), app.engine.catalog());
    let identity = settings.identity();
    let protocols: Vec<_> = ["llmwiki-http", "mcp", "a2a"]
        .into_iter()
        .filter(|it| catalog.speaks(it))
        .collect();
    let (inputs, outputs) = (
        ["text/plain", "application/json"],
        ["text/markdown", "application/json"],
    );
    json!({
        "id": identity.id,
        "name": identity.name,
        "description": "Answers questions from wikis and other knowledge sources, with citations.",
        "protocol": "a2a",
        "runtime": identity.runtime,
        "agentRuntime": identity.agent_runtime,
        "provider": {"organization": identity.provider_organization, "url": app.url()},
        "version": env!("CARGO_PKG_VERSION"),
        "capabilities": {
            "structuredArtifacts": true,
            "localBridge": true,
            "knowledgeSourceProtocols": protocols,
        },
        "defaultInputModes": inputs,
        "defaultOutputModes": outputs,
        "skills": [{
            "id": "llmwiki-grounded-answer",
            "name": "Cited answer",
            "description": "Searches the knowledge sources and answers from what they hold.",
            "tags": ["llmwiki", "knowledge-source"],
            "inputModes": inputs,
            "outputModes": outputs,
        }],
        "metadata": facts(app, rights),
    })
}
