//! The protocol of `llmwiki-agent-bridge`, which `llmwiki-chat` speaks. See `docs/bridge.md`.

mod descriptor;
mod discovery;
mod graph;
mod request;
mod result;
mod send;
mod settings;
mod sources;
mod steps;
pub mod tools;

use axum::Router;
use axum::routing::{get, post, put};
use pontoon_plugin_api::Object;
use serde_json::Value;

pub use self::descriptor::{Descriptor, parse_registry};
pub use self::discovery::ACP_ADAPTER;
pub use self::result::result_json;
pub use self::settings::{RuntimeConnection, Saved, SettingsStore};
use crate::App;

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/health", get(discovery::health))
        .route("/.well-known/agent-card.json", get(discovery::card))
        .route("/message:send", post(send::send))
        .route("/sources", get(sources::list))
        .route("/settings.json", get(settings::show))
        .route("/settings/config.json", put(settings::save_config))
        .route(
            "/settings/sources.json",
            get(settings::show_sources).put(settings::save_sources),
        )
}

/// The value under the first of `keys` that has one. `null` counts as absent.
fn field<'a>(object: &'a Object, keys: &[&str]) -> Option<&'a Value> {
    keys.iter()
        .find_map(|key| object.get(*key).filter(|value| !value.is_null()))
}

/// The trimmed text under the first of `keys` that has some.
fn text<'a>(object: &'a Object, keys: &[&str]) -> Option<&'a str> {
    keys.iter()
        .find_map(|key| Some(object.get(*key)?.as_str()?.trim()).filter(|it| !it.is_empty()))
}

/// Whether a URL's query asks for live checks.
fn asks_for_probe(query: Option<&str>) -> bool {
    query
        .unwrap_or_default()
        .split('&')
        .any(|pair| matches!(pair, "probe=1" | "probe=true"))
}

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
