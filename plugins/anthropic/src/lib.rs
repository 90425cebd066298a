//! A runtime for Anthropic's Messages API.

mod reply;
mod request;
mod runtime;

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
    /// The model to ask.
    model: String,
    /// Sent as `x-api-key`.
    #[schemars(extend("writeOnly" = true))]
    api_key: Option<String>,
    /// How many tokens the model takes in a request and its reply.
    context_tokens: NonZeroU32,
    /// The longest reply, in tokens. Unless it or the caller says otherwise, 4096.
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
            model: "claude-sonnet-4-5".into(),
            api_key: None,
            context_tokens: const { NonZeroU32::new(200_000).expect("not zero") },
            max_tokens: None,
            tools: true,
            headers: BTreeMap::new(),
            extra: Object::new(),
        }
    }
}
