//! Embedding for adapters: routed like any call, but never across models.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use pontoon_plugin_api::Embedding;
use pontoon_plugin_api::prelude::*;

use super::{Want, none_set_up};
use crate::engine::WeakEngine;
use crate::{Instance, Kind, new_id};

/// A search waits for a question's vector, so one embedder must leave time for another.
const QUESTION_PATIENCE: Duration = Duration::from_secs(2);
/// A search sends its question, and at times a text that tests the model. More are a batch.
const QUESTION_TEXTS: usize = 2;

#[async_trait]
impl Embedding for WeakEngine {
    async fn embedders(&self) -> Result<Vec<Embedder>> {
        let engine = self.upgrade().ok_or_else(stopped)?;
        let mut pool = engine.catalog().of_kind(Kind::Embedder);
        pool.sort_by_key(|instance| Reverse(instance.weight()));
        Ok(pool
            .iter()
            .filter_map(|it| it.embedder().cloned())
            .collect())
    }

    async fn embed(&self, request: Embed) -> Result<Embedded> {
        let engine = self.upgrade().ok_or_else(stopped)?;
        let mut pool = engine.catalog().of_kind(Kind::Embedder);
        pool.retain(|instance| {
            let embedder = instance.embedder();
            embedder
                .is_some_and(|it| it.model == request.model && (it.local || request.allow_remote))
        });
        if pool.is_empty() {
            let which = if request.allow_remote { "" } else { "local " };
            let message = format!("no {which}embedder has the model `{}`", request.model);
            return Err(Error::unavailable(message));
        }
        // As a callback, since a search that waits for this may hold the router's last place.
        let cx = Context::new(
            Call::new()
                .trace_id(new_id())
                .actor("embedding")
                .depth(1_u32),
        );
        let (request, count) = (&request, request.texts.len());
        let is_urgent = request.queries && count <= QUESTION_TEXTS && pool.len() > 1;
        let call = |instance: Arc<Instance>, cx: Context| async move {
            let cx = if is_urgent {
                cx.with_timeout(QUESTION_PATIENCE)
            } else {
                cx
            };
            let runtime = instance.adapter().runtime.as_ref();
            let runtime = runtime.ok_or_else(|| none_set_up(Kind::Embedder))?;
            cx.guard(runtime.embed(&cx, request.clone()))
                .await?
                .checked(count)
        };
        engine
            .route(&cx, Kind::Embedder, &pool, &Want::default(), call)
            .await
            .result
    }
}

fn stopped() -> Error {
    Error::unavailable("the host has stopped")
}
