//! What the bridge says of itself, in `/health`, its settings and its A2A card.

use pontoon_engine::Kind;
use pontoon_plugin_api::Rights;
use serde_json::{Value, json};

use crate::http::App;
use crate::http::address::bare_url;
use crate::shared::sources::listing;
use crate::shared::writer::runtime_adapter;

pub(crate) const BRIDGE: &str = "llmwiki-agent-bridge";

fn has_model(app: &App) -> bool {
    app.engine.settings().ask.writer.is_some()
        || app
            .engine
            .catalog()
            .instances
            .iter()
            .any(|instance| instance.is(Kind::Runtime))
}

/// What `/health` and the card's `metadata` share. It holds no address.
pub(crate) fn facts(app: &App, rights: &Rights) -> Value {
    let settings = app.settings();
    let sources = listing::summary(&listing::known(app, rights));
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
            "registeredSourceCount": sources.total_source_count,
            "selectedSourceCount": sources.selected_source_count,
            "selectedReadySourceCount": sources.selected_ready_source_count,
            "unavailableSourceCount": sources.unavailable_source_count,
        },
    })
}

pub(crate) fn runtime_connection(app: &App, with_address: bool) -> Value {
    let runtime = app.store().map(|store| store.runtime()).unwrap_or_default();
    let timeout = app.engine.settings().routing.timeout.0.as_millis();
    let mut view = json!({
        "baseUrlConfigured": !runtime.base_url.is_empty(),
        "baseUrlSource": runtime.base_url_source,
        "modelConfigured": has_model(app),
        "modelSource": runtime.model_source,
        "apiKeyConfigured": runtime.has_api_key,
        "requestTimeoutMs": u64::try_from(timeout).unwrap_or(u64::MAX),
        "reachability": {"checked": false, "basis": "not_probed"},
    });
    if with_address {
        view["baseUrl"] = bare_url(&runtime.base_url).into();
        view["model"] = runtime.model.into();
    }
    view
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
