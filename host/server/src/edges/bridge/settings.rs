//! The routes that show and change the settings.

use axum::Json;
use axum::body::Bytes;
use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::http::clients::Administrator;
use crate::http::settings::IoLog;
use crate::http::{ApiError, App, body, is_loopback};
use crate::shared::fields::field;
use crate::shared::llmwiki::about::{BRIDGE, runtime_connection};
use crate::shared::saved::{Patch, new_registry, tool_exposure, uninterrupted, writable_store};
use crate::shared::sources::descriptor::{self, Descriptor};
use crate::shared::sources::listing::labels;
use crate::shared::writer::runtime_adapter;

/// The keys to change. Those left out keep their values
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", extend("examples" = [{"requestTimeoutMs": 60000}]))]
#[expect(dead_code, reason = "the store reads and checks the keys")]
pub(super) struct Config {
    base_url: Option<String>,
    model: Option<String>,
    #[schemars(extend("writeOnly" = true))]
    api_key: Option<String>,
    request_timeout_ms: Option<u64>,
    #[schemars(extend("enum" = ["private-http", "allowlist", "public-https"]))]
    source_policy: Option<String>,
    allowed_origins: Option<Vec<String>>,
    allowed_source_origins: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(extend("examples" = [{"sources": []}]))]
pub(super) struct Sources {
    sources: Vec<Descriptor>,
    #[schemars(skip)]
    persistence: Value,
}

fn persistence(app: &App) -> Value {
    let (enabled, registered) = (
        app.store().is_some(),
        app.engine.settings().sources.registered.len(),
    );
    json!({"enabled": enabled, "configPathConfigured": enabled, "registeredSources": registered})
}

fn view(app: &App) -> Value {
    let (server, engine) = (app.settings(), app.engine.settings());
    let mut runtime = json!(server.identity());
    runtime["adapter"] = runtime_adapter(engine.ask.writer.as_deref()).into();
    json!({
        "bridge": BRIDGE,
        "endpoints": {
            "health": app.path("/health"),
            "sources": app.path("/sources"),
            "agentCard": app.path("/.well-known/agent-card.json"),
            "messageSend": app.path("/message:send"),
            "mcp": app.path("/mcp"),
            "models": app.path("/v1/models"),
            "chatCompletions": app.path("/v1/chat/completions"),
            "plugins": app.path("/plugins"),
            "settings": app.path("/settings"),
            "settingsJson": app.path("/settings.json"),
            "settingsConfigJson": app.path("/settings/config.json"),
            "settingsSourcesJson": app.path("/settings/sources.json"),
        },
        "runtime": runtime,
        "runtimeConnection": runtime_connection(app, true),
        "bridgeAuth": {"bearerTokenConfigured": server.has_token()},
        "network": {
            "host": server.host,
            "port": app.address().map_or(server.port, |address| address.port()),
            "publicBind": !is_loopback(&server.host),
            "allowPublicBind": server.allow_public_bind,
            "allowInsecurePublicBind": server.allow_insecure_public_bind,
            "configuredAllowedOrigins": server.allowed_origins.len(),
            "allowedOrigins": server.allowed_origins,
        },
        "sourcePolicy": {
            "policy": engine.sources.policy,
            "configuredAllowedSourceOrigins": engine.sources.allowed_origins.len(),
            "allowedSourceOrigins": engine.sources.allowed_origins,
        },
        "observability": {
            "auditLog": server.audit_log,
            "ioLog": server.io_log != IoLog::Off,
            "ioLogMode": server.io_log,
            "ioLogPathConfigured": server.io_log_path.is_some(),
        },
        "mcpToolExposure": tool_exposure(app),
        "persistence": persistence(app),
    })
}

pub(super) async fn show(Administrator(app): Administrator) -> Json<Value> {
    Json(view(&app))
}

pub(super) async fn show_sources(Administrator(app): Administrator) -> Json<Sources> {
    let registered = &app.engine.settings().sources.registered;
    let shown = registered
        .iter()
        .map(|it| descriptor::shown(it, labels(&app, &it.id)));
    Json(Sources {
        sources: shown.collect(),
        persistence: persistence(&app),
    })
}

pub(super) async fn save_config(
    Administrator(app): Administrator,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, ApiError> {
    let store = writable_store(&app, &headers)?;
    let body = body::json(&body)?;
    let patch = body.get("config").unwrap_or(&body).as_object().cloned();
    let values =
        patch.ok_or_else(|| ApiError::invalid_settings("the settings must be a JSON object"))?;
    let patch = Patch {
        values,
        ..Patch::default()
    };
    let own = app.clone();
    let saved = uninterrupted(async move { store.save_config(&own, patch).await }).await?;
    Ok(Json(json!({
        "status": "saved",
        "applied": saved.applied,
        "restartRequired": saved.restart_required,
        "warnings": saved.warnings,
        "settings": view(&app),
        "persistence": persistence(&app),
    })))
}

pub(super) async fn save_sources(
    Administrator(app): Administrator,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, ApiError> {
    let store = writable_store(&app, &headers)?;
    let body = body::json(&body)?;
    let list = body
        .as_object()
        .and_then(|it| field(it, &["sources", "knowledgeSources", "knowledge_sources"]));
    let sources = new_registry(&app, list.unwrap_or(&body))?;
    let own = app.clone();
    uninterrupted(async move { store.save_sources(&own, sources, None).await }).await?;
    let mut reply = json!(*show_sources(Administrator(app)).await);
    reply["status"] = "saved".into();
    Ok(Json(reply))
}
