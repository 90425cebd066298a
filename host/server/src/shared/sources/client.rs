//! The operations of one source, for one caller. Both sets of `llmwiki_*` tools stand on it.

use std::sync::Arc;

use pontoon_engine::SourceRef;
use pontoon_plugin_api::prelude::*;

use crate::http::App;

#[derive(Clone)]
pub(crate) struct SourceClient {
    pub app: App,
    pub cx: Context,
    pub source: SourceRef,
}

impl SourceClient {
    pub fn new(app: &App, cx: &Context, source: &SourceRef) -> Self {
        Self {
            app: app.clone(),
            cx: cx.quiet(),
            source: source.clone(),
        }
    }

    /// A request can give up the right to see drafts, and never gain it.
    pub fn with_drafts(mut self, is_wanted: Option<bool>) -> Self {
        if is_wanted == Some(false) {
            self.cx = self.cx.with_call(|call| call.rights.drafts = false);
        }
        self
    }

    /// Whether every replica has an optional operation.
    pub fn can(&self, operation: &str) -> bool {
        let replicas = self.source.replicas().iter();
        let mut infos = replicas.filter_map(|it| it.source_info());
        infos.all(|info| info.operations.iter().any(|it| it == operation))
    }

    pub async fn probe(&self) -> Result<()> {
        self.call(|it, cx| async move { it.probe(&cx).await }).await
    }

    pub async fn describe(&self) -> Result<Description> {
        self.call(|it, cx| async move { it.describe(&cx).await })
            .await
    }

    pub async fn search(&self, query: &Query) -> Result<Found> {
        self.call(|it, cx| async move { it.search(&cx, query.clone()).await })
            .await
    }

    pub async fn read(&self, id: &str) -> Result<Page> {
        self.call(|it, cx| async move { it.read(&cx, Read::new(id)).await })
            .await
    }

    pub async fn graph(&self, limit: u32) -> Result<Graph> {
        self.call(|it, cx| async move { it.graph(&cx, GraphQuery::new(limit)).await })
            .await
    }

    pub async fn neighbors(&self, query: &NeighborQuery) -> Result<Neighborhood> {
        self.call(|it, cx| async move { it.neighbors(&cx, query.clone()).await })
            .await
    }

    /// None, from a source on this host that keeps no references.
    pub async fn references(&self) -> Result<Vec<Reference>> {
        if !self.can("refs") {
            return Ok(Vec::new());
        }
        self.call(|it, cx| async move { it.refs(&cx).await }).await
    }

    async fn call<T, F>(
        &self,
        call: impl Fn(Arc<dyn Source>, Context) -> F + Send + Sync,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send,
    {
        let engine = &self.app.engine;
        engine
            .call_source(&self.cx, &self.source, call)
            .await
            .result
    }
}
