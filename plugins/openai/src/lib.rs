//! A runtime for servers that speak OpenAI's chat completions, Responses API and embeddings: OpenAI,
//! Gemini, DeepSeek, Mistral, Ollama, vLLM, llama.cpp and many more.

mod chat;
mod draft;
mod embed;
mod local;
mod models;
mod outgoing;
mod quirks;
mod responses;
mod runtime;
mod server;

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
    /// The model to ask. Without one, it is chosen from the server's list, unless there is an
    /// `embedding_model`: then the instance only embeds.
    #[serde(default)]
    model: String,
    /// The model that turns texts into vectors, for search by meaning.
    #[serde(default)]
    embedding_model: String,
    /// Put before a question that is embedded. Unset means the usual one for E5 and Nomic models.
    query_prefix: Option<String>,
    /// Put before a passage that is embedded.
    passage_prefix: Option<String>,
    /// Sent as a bearer token.
    #[schemars(extend("writeOnly" = true))]
    api_key: Option<String>,
    /// Which of OpenAI's APIs to speak.
    #[serde(default)]
    api: Api,
    /// The most tokens in a request and its reply. A smaller size that the server tells comes first.
    context_tokens: Option<NonZeroU32>,
    /// The longest reply, in tokens.
    max_tokens: Option<NonZeroU32>,
    /// Whether the model can call tools. Unless the server tells, it is taken to.
    tools: Option<bool>,
    /// Whether the model can see images. Unset, the server is asked.
    vision: Option<bool>,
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

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Api {
    /// Chat completions, and the Responses API once the server asks for it.
    #[default]
    Auto,
    /// Only chat completions.
    Chat,
    /// Only the Responses API.
    Responses,
}
