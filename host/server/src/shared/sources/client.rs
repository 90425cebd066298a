//! The operations of one source, for one caller. Both sets of `llmwiki_*` tools stand on it.

use pontoon_engine::SourceRef;
use pontoon_plugin_api::method::{self, Method, Nothing};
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
        self.call::<method::ProbeSource>(Nothing {}).await
    }

    /// None, from a source on this host that keeps no references.
    pub async fn references(&self) -> Result<Vec<Reference>> {
        if !self.can("refs") {
            return Ok(Vec::new());
        }
        self.call::<method::Refs>(Nothing {}).await
    }

    pub async fn call<M: Method>(&self, input: M::Input) -> Result<M::Output> {
        let routed = self
            .app
            .engine
            .call_source::<M>(&self.cx, &self.source, input);
        routed.await.result
    }
}
