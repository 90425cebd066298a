//! `POST /v1/embeddings`.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use pontoon_engine::access::require_questions;
use pontoon_engine::{Instance, Kind};
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde_json::{Value, json};

use super::error::OpenAiError;
use super::field::{Field, Parsed};
use super::{CITING, CancelOnDrop};
use crate::http::clients::ClientCall;
use crate::http::{App, body};

/// OpenAI's own limit.
const MOST_TEXTS: usize = 2048;

#[derive(JsonSchema)]
#[schemars(extend("examples" = [{"model": "pontoon", "input": ["fog"]}]))]
#[expect(
    dead_code,
    reason = "a body is read field by field, to name the one at fault"
)]
pub(super) struct Texts {
    /// An embedder's name or its model, or `pontoon` for the one of highest weight.
    model: String,
    input: Value,
    encoding_format: Option<String>,
    dimensions: Option<u32>,
}

pub(super) async fn embed(ClientCall(app, cx): ClientCall, body: Bytes) -> Parsed<Json<Value>> {
    require_questions(&cx.rights)?;
    let body = body::json(&body)?;
    let body = Field::root(&body);
    let (model, input, format) = (
        body.get("model").text()?,
        body.get("input"),
        body.get("encoding_format"),
    );
    let embedder = embedder(&app, &model)?;
    let texts = input.texts()?;
    if !(1..=MOST_TEXTS).contains(&texts.len()) || texts.iter().any(String::is_empty) {
        return Err(input.invalid(&format!(
            "must hold 1 to {MOST_TEXTS} texts, none of them empty"
        )));
    }
    let is_base64 = format.value == "base64";
    if !is_base64 {
        format.only("float", "must be `float` or `base64`")?;
    }
    let dimensions: Option<u32> = body.get("dimensions").optional("a whole number")?;

    let cx = cx.with_call(|call| call.actor = "openai".into());
    let _cancel_on_drop = CancelOnDrop(cx.clone());
    let request = Embed::new("", texts).dimensions(dimensions);
    let routed = app.engine.embed_with(&cx, &embedder, request).await;
    let embedded = routed.result?;
    let entry = |(index, vector): (usize, &Vec<f32>)| {
        let bytes = || Vec::from_iter(vector.iter().flat_map(|it| it.to_le_bytes()));
        let embedding = if is_base64 {
            BASE64_STANDARD.encode(bytes()).into()
        } else {
            json!(vector)
        };
        json!({"object": "embedding", "index": index, "embedding": embedding})
    };
    let tokens = embedded.usage.input_tokens;
    Ok(Json(json!({
        "object": "list",
        "data": embedded.vectors.iter().enumerate().map(entry).collect::<Value>(),
        "model": model,
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
        "answered_by": {"runtime": routed.route.chosen, "model": embedder.embedder().map(|it| &it.model)},
    })))
}

fn embedder(app: &App, name: &str) -> Parsed<Arc<Instance>> {
    let mut all = app.engine.catalog().of_kind(Kind::Embedder);
    all.retain(|it| !it.options.callbacks_only);
    if all.is_empty() {
        return Err(OpenAiError::field(
            "model",
            "cannot embed, since no embedder is set up",
        ));
    }
    all.sort_by_key(|it| std::cmp::Reverse(it.weight()));
    let has_model =
        |it: &&Arc<Instance>| name == CITING || it.embedder().is_some_and(|it| it.model == name);
    let found = all
        .iter()
        .find(|it| it.name == name)
        .or(all.iter().find(has_model));
    found
        .cloned()
        .ok_or_else(|| OpenAiError::unknown_model(name, all.iter().map(|it| &*it.name)))
}
