//! The messages of `/embeddings`.

use pontoon_plugin_api::Prefixes;
use pontoon_plugin_api::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Settings;

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    input: Vec<String>,
    encoding_format: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    dimensions: Option<u32>,
}

#[derive(Deserialize)]
pub struct Listed {
    data: Vec<Entry>,
    #[serde(default)]
    usage: serde_json::Value,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

/// Never `local`: even a loopback address may be a tunnel or a gateway to a hosted service.
pub fn embedder(settings: &Settings) -> Option<Embedder> {
    let model = &settings.embedding_model;
    (!model.trim().is_empty()).then(|| Embedder::new(prefixes(settings).name(model)))
}

fn prefixes(settings: &Settings) -> Prefixes {
    Prefixes::usual_for(&settings.embedding_model).overridden(
        settings.query_prefix.as_deref(),
        settings.passage_prefix.as_deref(),
    )
}

impl<'a> Body<'a> {
    pub fn new(settings: &'a Settings, request: &Embed) -> Self {
        Self {
            model: &settings.embedding_model,
            input: prefixes(settings).apply(request),
            encoding_format: "float",
            dimensions: request.dimensions,
        }
    }
}

impl Listed {
    /// Servers may list them in any order.
    pub fn in_order(mut self) -> Embedded {
        self.data.sort_by_key(|entry| entry.index);
        Embedded::new(
            self.data
                .into_iter()
                .map(|entry| entry.embedding)
                .collect::<Vec<_>>(),
        )
        .usage(Usage::new().input_tokens(self.usage["prompt_tokens"].as_u64().unwrap_or_default()))
    }
}
