//! A runtime for servers that speak OpenAI's chat completions and embeddings: OpenAI, Ollama, vLLM,
//! llama.cpp, LM Studio, Hermes and many more.

mod embed;
mod reply;
mod request;
mod runtime;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

/// The `openai` plugin.
pub fn plugin() -> Plugin {
    let runtime = AdapterType::new("openai", |settings: Settings, setup| async move {
        Ok(Adapter::new().runtime(Arc::new(runtime::OpenAi::open(settings, &setup)?)))
    })
    .description("A model behind an OpenAI-compatible server")
    .start(Start::Manual);
    Plugin::new("openai", env!("CARGO_PKG_VERSION"))
        .description("Runtimes that speak OpenAI's chat completions")
        .adapter(runtime)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The server's address, usually ending in `/v1`.
    #[serde(default = "default_base_url")]
    base_url: String,
    /// The model to ask. Without one, the instance only embeds.
    #[serde(default)]
    model: String,
    /// The model that turns texts into vectors, for search by meaning.
    #[serde(default)]
    embedding_model: String,
    /// Put before a question that is embedded, for a model that expects it.
    #[serde(default)]
    query_prefix: String,
    /// Put before a passage that is embedded.
    #[serde(default)]
    passage_prefix: String,
    /// Sent as a bearer token.
    #[schemars(extend("writeOnly" = true))]
    api_key: Option<String>,
    /// How many tokens the server takes in a request and its reply. Ollama drops what does not
    /// fit without saying so.
    #[serde(default = "default_context_tokens")]
    context_tokens: NonZeroU32,
    /// The longest reply, in tokens.
    max_tokens: Option<NonZeroU32>,
    /// Whether the model can call tools.
    #[serde(default = "default_tools")]
    tools: bool,
    /// More request headers.
    #[serde(default)]
    #[schemars(extend("writeOnly" = true))]
    headers: BTreeMap<String, String>,
    /// More fields for the request body. They replace Pontoon's own.
    #[serde(default)]
    extra: Object,
}

fn default_base_url() -> String {
    "https://api.openai.com/v1".into()
}

fn default_context_tokens() -> NonZeroU32 {
    const { NonZeroU32::new(8192).expect("not zero") }
}

fn default_tools() -> bool {
    true
}
