//! `embed_wiki`, which `pontoon wiki embed` calls until the work is done.

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{EmbedProgress, WikiResult};

use crate::registry::OpenWiki;
use crate::semantic::{Phase, SemanticSearch};

pub(super) async fn embed(
    cx: &Context,
    open_wikis: &[Arc<OpenWiki>],
) -> Vec<WikiResult<EmbedProgress>> {
    let mut results = Vec::new();
    for open_wiki in open_wikis {
        if let Some(semantic) = &open_wiki.semantic {
            let failed = |error: Error| EmbedProgress::Failed {
                error: error.to_string(),
            };
            let progress = async {
                open_wiki.await_documents(cx).await?;
                advance(semantic).await
            };
            let progress = progress.await.unwrap_or_else(failed);
            results.push(WikiResult::new(&open_wiki.name, Ok(progress)));
        }
    }
    results
}

async fn advance(semantic: &SemanticSearch) -> Result<EmbedProgress> {
    let state = semantic.complete().await?;
    match state.phase {
        Phase::Failed(error) => Err(error),
        Phase::UnsupportedLanguage => Err(Error::unsupported(state.phase.limitation(false))),
        phase => Ok(EmbedProgress::Working {
            model: state.model,
            ready: phase == Phase::Ready,
        }),
    }
}
