//! `embed_wiki`, which `pontoon wiki embed` calls until the work is done.

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::registry::OpenWiki;
use crate::semantic::{Phase, SemanticSearch};

pub(super) const NAME: &str = "embed_wiki";

pub(super) fn tool() -> Tool {
    Tool::new(
        NAME,
        "Embed the passages that have no vectors yet, and say whether that is done.",
    )
    .read_only(true)
    .unlisted(true)
}

pub(super) async fn embed(open_wikis: &[Arc<OpenWiki>]) -> Vec<Value> {
    let mut entries = Vec::new();
    for open_wiki in open_wikis {
        if let Some(semantic) = &open_wiki.semantic {
            let result = advance(semantic)
                .await
                .unwrap_or_else(|error| json!({"error": error.to_string()}));
            entries.push(json!({"name": open_wiki.name, "result": result}));
        }
    }
    entries
}

async fn advance(semantic: &SemanticSearch) -> Result<Value> {
    let state = semantic.complete().await?;
    match state.phase {
        Phase::Failed(error) => Err(error),
        Phase::UnsupportedScript => Err(Error::unsupported(state.phase.limitation(false))),
        phase => Ok(json!({"model": state.model, "ready": phase == Phase::Ready})),
    }
}
