//! The source that a request's path names, as its caller may see it.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use pontoon_engine::access::require_questions;
use pontoon_engine::{Caller, SourceRef, suggest};
use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;

use super::arguments::Arguments;
use super::refusal::{Answer, Refusal};
use crate::App;

#[derive(Clone)]
pub(super) struct Served {
    pub app: App,
    pub source: SourceRef,
    cx: Context,
}

impl FromRequestParts<App> for Served {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Answer<Self> {
        let params = RawPathParams::from_request_parts(parts, app).await;
        let params =
            params.map_err(|_| Error::invalid("the path must be UTF-8, percent-encoded"))?;
        let name = params.iter().next().map_or("", |(_, name)| name);
        let caller = parts.extensions.get::<Caller>();
        let caller = caller.ok_or_else(|| Error::denied("the request has no caller"))?;
        require_questions(&caller.rights)?;
        let mut sources = app.engine.configured_sources();
        sources.retain(|it| it.remote().is_none() && app.engine.may_use(&caller.rights, it));
        let Some(at) = sources.iter().position(|source| source.id == name) else {
            let hint = suggest(name, sources.iter().map(|source| source.id.as_str()));
            return Err(
                Error::not_found(format!("no source `{name}` is served here"))
                    .hint(hint)
                    .into(),
            );
        };
        Ok(Self {
            app: app.clone(),
            source: sources.swap_remove(at),
            cx: app.engine.context(caller),
        })
    }
}

impl Served {
    /// A request can give up the right to see drafts, and never gain it.
    pub fn narrowed(mut self, arguments: &Arguments) -> Answer<Self> {
        if arguments.flag("include_drafts")? == Some(false) {
            self.cx = self.cx.with_call(|call| call.rights.drafts = false);
        }
        Ok(self)
    }

    /// Whether every replica has an optional operation.
    pub fn can(&self, operation: &str) -> bool {
        let mut infos = self
            .source
            .replicas()
            .iter()
            .filter_map(|it| it.source_info());
        infos.all(|info| info.operations.iter().any(|it| it == operation))
    }

    pub fn require(&self, operation: &str, what: &str) -> Result<()> {
        if self.can(operation) {
            return Ok(());
        }
        Err(Error::unsupported(format!("this source cannot {what}"))
            .hint("its manifest's `capabilities` lists what it can do"))
    }

    pub fn type_name(&self) -> &str {
        self.source
            .replicas()
            .first()
            .map_or("", |it| it.type_name())
    }

    /// Its URL's path as clients see it, with no slash at the end.
    pub fn path(&self) -> String {
        super::url_of(&self.app, &self.source.id)
            .map(|url| url.path().to_owned())
            .unwrap_or_default()
    }

    pub async fn probe(&self) -> Result<()> {
        self.call::<method::ProbeSource>(method::Nothing {}).await
    }

    pub async fn call<M: method::Method>(&self, input: M::Input) -> Result<M::Output> {
        self.app
            .engine
            .call_source::<M>(&self.cx, &self.source, input)
            .await
            .result
    }
}
