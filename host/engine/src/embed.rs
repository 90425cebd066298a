//! Embedding for adapters: routed like any call, but never across models.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use pontoon_plugin_api::Embedding;
use pontoon_plugin_api::method::EmbedTexts;
use pontoon_plugin_api::prelude::*;

use crate::dispatch::{Input, Invocation, Target};
use crate::engine::{WeakEngine, background_context};
use crate::router::{RouteRequest, Routed};
use crate::{Engine, Instance, Kind};

/// A search waits for a question's vector, so one embedder must leave time for another.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(2);
/// A search sends its question, and at times a text that tests the model. More are a batch.
const QUESTION_TEXTS: usize = 2;

/// Embeds for one adapter's work outside any call, such as indexing. The adapter is the caller.
pub(crate) struct BackgroundEmbedding {
    pub engine: WeakEngine,
    pub adapter: String,
}

#[async_trait]
impl Embedding for BackgroundEmbedding {
    async fn embedders(&self) -> Result<Vec<Embedder>> {
        let engine = self.engine.upgrade().ok_or_else(stopped)?;
        let mut pool = engine.catalog().of_kind(Kind::Embedder);
        pool.sort_by_key(|instance| Reverse(instance.weight()));
        Ok(pool
            .iter()
            .filter_map(|it| it.embedder().cloned())
            .collect())
    }

    async fn embed(&self, request: Embed) -> Result<Embedded> {
        let engine = self.engine.upgrade().ok_or_else(stopped)?;
        let cx = background_context(&format!("adapter:{}", self.adapter), &self.adapter);
        // As a callback, since a search that waits for this may hold the last permit.
        let cx = cx.with_call(|call| call.depth = 1);
        engine.embed(&cx, request).await
    }
}

impl Engine {
    /// Embeds a client's own texts with the model of the given embedder.
    pub async fn embed_with(
        &self,
        cx: &Context,
        embedder: &Arc<Instance>,
        request: Embed,
    ) -> Routed<Embedded> {
        let model = embedder.embedder().map(|it| it.model.clone());
        let request = request.model(model.unwrap_or_default()).verbatim(true);
        // The client has agreed to no more than the embedder that it named.
        let is_remote = embedder.embedder().is_some_and(|it| !it.local);
        self.route_embedding(cx, request.allow_remote(is_remote))
            .await
    }

    pub(crate) async fn embed(&self, cx: &Context, request: Embed) -> Result<Embedded> {
        self.route_embedding(cx, request).await.result
    }

    async fn route_embedding(&self, cx: &Context, request: Embed) -> Routed<Embedded> {
        let mut pool = self.catalog().of_kind(Kind::Embedder);
        pool.retain(|instance| {
            let embedder = instance.embedder();
            embedder
                .is_some_and(|it| it.model == request.model && (it.local || request.allow_remote))
        });
        if pool.is_empty() {
            let which = if request.allow_remote { "" } else { "local " };
            let message = format!("no {which}embedder has the model `{}`", request.model);
            return Routed::refused(Error::unavailable(message));
        }
        let is_urgent = request.queries && request.texts.len() <= QUESTION_TEXTS && pool.len() > 1;
        let route = RouteRequest::default();
        let target = Target::Pool(Kind::Embedder, &pool, &route);
        let mut call = Invocation::<EmbedTexts>::new(cx, target, Input::Fixed(request));
        if is_urgent {
            call.request.attempt_timeout = QUESTION_TIMEOUT;
        }
        self.dispatch(call).await
    }
}

fn stopped() -> Error {
    Error::unavailable("the host has stopped")
}
