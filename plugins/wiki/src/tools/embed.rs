//! `embed_wiki`, which `pontoon wiki embed` calls until the work is done.

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::meaning::{Meaning, Phase};
use crate::shelf::Shelf;

pub(super) const NAME: &str = "embed_wiki";

pub(super) fn tool() -> Tool {
    Tool::new(
        NAME,
        "Embed the passages that have no vectors yet, and say whether that is done.",
    )
    .read_only(true)
    .unlisted(true)
}

pub(super) async fn embed(shelves: &[Arc<Shelf>]) -> Vec<Value> {
    let mut entries = Vec::new();
    for shelf in shelves {
        if let Some(meaning) = &shelf.meaning {
            let result = advance(meaning)
                .await
                .unwrap_or_else(|error| json!({"error": error.to_string()}));
            entries.push(json!({"name": shelf.name, "result": result}));
        }
    }
    entries
}

async fn advance(meaning: &Meaning) -> Result<Value> {
    let state = meaning.complete().await?;
    match state.phase {
        Phase::Failed(error) => Err(error),
        Phase::Foreign => Err(Error::unsupported(state.phase.obstacle(false))),
        phase => Ok(json!({"model": state.model, "ready": phase == Phase::Ready})),
    }
}
