//! The bridge's names for Pontoon's settings, which its variables, its file and its routes use.

mod acp;
pub mod file;
mod keys;
mod routes;
mod runtimes;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;
use pontoon_server::bridge::RuntimeConnection;
use serde_json::Value;

pub use self::keys::PREFIX;
use self::keys::{KEYS, Key};
use crate::config::{Layer, Loader};

/// The adapter that `baseUrl`, `model` and `apiKey` describe.
pub const ADAPTER: &str = "bridge";

/// Adds the `LLMWIKI_AGENT_BRIDGE_*` variables, and their older names.
pub fn apply_variables(loader: &mut Loader) -> anyhow::Result<()> {
    for key in KEYS {
        if let Some((name, text)) = key.variables(loader.is_standing_in).find_map(variable) {
            let text = text
                .to_str()
                .with_context(|| format!("{name} is not valid UTF-8"))?;
            let value = key.check(&text.into()).context(name.clone())?;
            set(loader, Layer::Compat, key.name, &value, &name);
        }
    }
    Ok(())
}

/// Sets what one of the bridge's keys stands for.
pub fn set(loader: &mut Loader, layer: Layer, name: &str, value: &Value, origin: &str) {
    for change in Key::named(name)
        .into_iter()
        .flat_map(|key| key.changes(value))
    {
        if let Some(value) = change.value {
            loader.set(layer, &change.key, value, origin);
        }
    }
}

/// The bridge's file, if a variable names one.
pub fn config_path() -> Option<PathBuf> {
    let names = [PREFIX, "HERMES_A2A_BRIDGE_"].map(|prefix| format!("{prefix}CONFIG_PATH"));
    names
        .into_iter()
        .find_map(variable)
        .map(|(_, path)| path.into())
}

/// Completes the two adapters that the bridge's keys can make.
pub fn apply_defaults(loader: &mut Loader) -> anyhow::Result<()> {
    if loader.origin(&["adapters", ADAPTER]).is_some() {
        set(
            loader,
            Layer::Fallback,
            keys::MODEL,
            &"hermes-agent".into(),
            "the bridge's default",
        );
    }
    acp::apply(loader)
}

/// The model server as the bridge's routes report it.
pub fn connection(loader: &Loader) -> RuntimeConnection {
    let key = |name| ["adapters", ADAPTER, "settings", name];
    let text = |name| loader.text(&key(name), Layer::ALL).unwrap_or_default();
    let source = |name| {
        let has = |layers: &[Layer]| loader.find(&key(name), layers).is_some();
        match () {
            () if has(&[Layer::Live, Layer::Flags]) => "settings",
            () if has(&[Layer::Compat, Layer::Env]) => "env",
            () if has(&[Layer::File, Layer::Saved]) => "settings",
            () => "default",
        }
    };
    let api_key = loader.find(&key("api_key"), Layer::ALL);
    RuntimeConnection {
        base_url: text("base_url").trim_end_matches('/').into(),
        model: text("model"),
        has_api_key: api_key.is_some_and(|(key, _)| !key.is_null()),
        base_url_source: source("base_url"),
        model_source: source("model"),
        uses_acp_agent: acp::origin(loader).is_some(),
    }
}

/// A variable with its value. A blank one counts as unset.
fn variable(name: String) -> Option<(String, OsString)> {
    let value = std::env::var_os(&name)?;
    (!value.to_string_lossy().trim().is_empty()).then_some((name, value))
}
