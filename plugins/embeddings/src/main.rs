//! The `embeddings` plugin: a sentence-embedding model on this machine's CPU.

mod bert;
mod config;
mod hub;
mod kernels;
mod model;
mod product;
mod runtime;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// A BERT model for sentence-transformers: its name on Hugging Face, or a folder.
    model: String,
    /// Put before a question. Unset means the model's own prompt, or the usual one for E5 models.
    query_prefix: Option<String>,
    /// Put before a passage.
    passage_prefix: Option<String>,
    /// How many cores embed passages. Unset means all.
    threads: Option<NonZeroUsize>,
    /// Where a model is downloaded from.
    hub_url: String,
    /// For a model that needs an account there.
    #[schemars(extend("writeOnly" = true))]
    hub_token: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: "sentence-transformers/all-MiniLM-L6-v2".into(),
            query_prefix: None,
            passage_prefix: None,
            threads: None,
            hub_url: "https://huggingface.co".into(),
            hub_token: None,
        }
    }
}

fn main() -> ExitCode {
    // candle would split each matrix product over the cores, and has no other switch for that.
    // It is quicker to give each core texts of its own.
    #[allow(unsafe_code)]
    // SAFETY: no other thread has started yet.
    unsafe {
        std::env::set_var("RAYON_NUM_THREADS", "1");
    }
    let embedder = AdapterType::new("embeddings", |settings: Settings, setup| async move {
        Ok(Adapter::new().runtime(Arc::new(runtime::Local::open(settings, setup)?)))
    });
    let plugin = Plugin::new("embeddings", env!("CARGO_PKG_VERSION"))
        .description("Search by meaning, with a model on this machine")
        .adapter(embedder.description("A sentence-embedding model on the CPU"));
    pontoon_plugin_api::serve_stdio(plugin)
}
