//! A runtime for Anthropic's Messages API.

mod models;
mod reply;
mod request;
mod runtime;
mod thinking;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

/// The `anthropic` plugin.
pub fn plugin() -> Plugin {
    let runtime = AdapterType::new("anthropic", |settings: Settings, setup| async move {
        Ok(Adapter::new().runtime(Arc::new(runtime::Anthropic::open(settings, &setup)?)))
    })
    .description("A model behind Anthropic's Messages API")
    .start(Start::Manual);
    Plugin::new("anthropic", env!("CARGO_PKG_VERSION"))
        .description("Runtimes that speak Anthropic's Messages API")
        .adapter(runtime)
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The server's address.
    base_url: String,
    /// The model to ask. Without one, it is chosen from the server's list.
    model: String,
    /// Sent as `x-api-key`.
    #[schemars(extend("writeOnly" = true))]
    api_key: Option<String>,
    /// The most tokens in a request and its reply. A smaller size that the server tells comes first.
    context_tokens: Option<NonZeroU32>,
    /// The longest reply, in tokens, thinking included. Unless it or the caller says otherwise, 32,000.
    max_tokens: Option<NonZeroU32>,
    /// Whether the model can call tools.
    tools: bool,
    /// More request headers.
    #[schemars(extend("writeOnly" = true))]
    headers: BTreeMap<String, String>,
    /// More fields for the request body. They replace Pontoon's own.
    extra: Object,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            base_url: "https://api.anthropic.com".into(),
            model: String::new(),
            api_key: None,
            context_tokens: None,
            max_tokens: None,
            tools: true,
            headers: BTreeMap::new(),
            extra: Object::new(),
        }
    }
}
