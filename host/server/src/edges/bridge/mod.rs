//! The protocol of `llmwiki-agent-bridge`, which `llmwiki-chat` speaks. See `docs/bridge.md`.

mod bundle;
mod descriptor;
mod diagnostics;
mod discovery;
mod graph;
pub(crate) mod logs;
mod options;
mod request;
mod result;
mod send;
mod settings;
mod sources;
mod steps;
pub mod tools;

use pontoon_plugin_api::Object;
use serde_json::Value;

pub use self::descriptor::{Descriptor, parse_registry};
pub use self::discovery::ACP_ADAPTER;
pub(crate) use self::discovery::description;
pub use self::discovery::health_json;
pub use self::logs::IoLog;
pub(crate) use self::request::question;
pub(crate) use self::result::failure;
pub use self::result::result_json;
pub use self::settings::{RuntimeConnection, Saved, SettingsStore};
pub use self::sources::sources_json;
use crate::http::openapi::{Routes, to};

pub(crate) fn routes() -> Routes {
    let ask = to("Ask a question").takes("Question").gives("Answered");
    let save = to("Change settings").takes("Config");
    let register = to("Replace the registered sources").takes("Sources");
    Routes::new("Bridge")
        .get(
            "/health",
            discovery::health,
            to("See how the host is set up").query("probe", "boolean"),
        )
        .get(
            "/.well-known/agent-card.json",
            discovery::card,
            to("Read the bridge's A2A card"),
        )
        .post("/message:send", send::send, ask)
        .get(
            "/sources",
            sources::list,
            to("List the sources").query("probe", "boolean"),
        )
        .get(
            "/settings.json",
            settings::show,
            to("Read the settings, without secrets"),
        )
        .put("/settings/config.json", settings::save_config, save)
        .get(
            "/settings/sources.json",
            settings::show_sources,
            to("List the registered sources"),
        )
        .put("/settings/sources.json", settings::save_sources, register)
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
