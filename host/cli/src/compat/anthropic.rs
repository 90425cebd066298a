//! `ANTHROPIC_API_KEY` alone gives a runtime, where the settings have none.

use serde_json::json;

use crate::commands::wiki::is;
use crate::config::{Layer, Loader};

const KEY: &str = "ANTHROPIC_API_KEY";
const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const ADAPTER: &str = "anthropic-key";

/// Adds the runtime, unless the settings name a model, even a disabled one: who has chosen one has
/// not agreed to send pages to another.
pub fn lay(loader: &mut Loader) {
    let variable = |name| {
        std::env::var(name)
            .ok()
            .filter(|text| !text.trim().is_empty())
    };
    // Bad settings are reported when the command loads them.
    let Some(config) = variable(KEY).and_then(|_| loader.load().ok()) else {
        return;
    };
    let has_model = config.engine.adapters.iter().any(|(name, adapter)| {
        name == ADAPTER
            || adapter.settings.contains_key("model")
            || ["openai", "anthropic"]
                .iter()
                .any(|kind| is(kind, name, &config))
    });
    if has_model || loader.origin(&["ask", "writer"]).is_some() {
        return;
    }
    // A standby, so that a plugin's runtime that needs no settings goes first.
    let adapter = json!({"type": "anthropic", "weight": 0, "settings": {"api_key": {"env": KEY}}});
    loader.set(
        Layer::Fallback,
        &format!("adapters.{ADAPTER}"),
        adapter,
        KEY,
    );
    if let Some(url) = variable(BASE_URL) {
        loader.set(
            Layer::Fallback,
            &format!("adapters.{ADAPTER}.settings.base_url"),
            url.trim().into(),
            BASE_URL,
        );
    }
}
