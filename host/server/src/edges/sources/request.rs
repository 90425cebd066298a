//! The source that a request's path names, as its caller may see it.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use pontoon_engine::access::require_questions;
use pontoon_engine::suggest;
use pontoon_plugin_api::prelude::*;

use super::error::{SourceError, SourceResult};
use crate::http::App;
use crate::http::clients::ClientCall;
use crate::shared::sources::address::url_of;
use crate::shared::sources::client::SourceClient;

impl FromRequestParts<App> for SourceClient {
    type Rejection = SourceError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> SourceResult<Self> {
        let params = RawPathParams::from_request_parts(parts, app).await;
        let params =
            params.map_err(|_| Error::invalid("the path must be UTF-8, percent-encoded"))?;
        let name = params.iter().next().map_or("", |(_, name)| name);
        let call = ClientCall::from_request_parts(parts, app).await;
        let ClientCall(app, cx) = call.map_err(Error::denied)?;
        require_questions(&cx.rights)?;
        let mut sources = app.engine.configured_sources();
        sources.retain(|it| it.remote().is_none() && app.engine.may_use(&cx.rights, it));
        let source = sources.iter().find(|it| it.id == name).ok_or_else(|| {
            let hint = suggest(name, sources.iter().map(|source| source.id.as_str()));
            Error::not_found(format!("no source `{name}` is served here")).hint(hint)
        })?;
        Ok(Self::new(&app, &cx, source))
    }
}

pub(super) fn require(client: &SourceClient, operation: &str, what: &str) -> Result<()> {
    if client.can(operation) {
        return Ok(());
    }
    Err(Error::unsupported(format!("this source cannot {what}"))
        .hint("its manifest's `capabilities` lists what it can do"))
}

/// The type of its adapter.
pub(super) fn type_name(client: &SourceClient) -> &str {
    let first = client.source.replicas().first();
    first.map_or("", |it| it.type_name())
}

/// Its URL's path as clients see it, with no slash at the end.
pub(super) fn base_path(client: &SourceClient) -> String {
    let url = url_of(&client.app, &client.source.id);
    url.map(|url| url.path().to_owned()).unwrap_or_default()
}
