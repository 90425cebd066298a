//! Knowledge sources on other servers, reached over llmwiki-http, MCP or A2A, and agents over A2A.

mod a2a;
mod lenient;
mod mcp;
mod source;
mod target;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::source::RemoteSource;
use crate::target::Protocol;

/// The `remote` plugin.
pub fn plugin() -> Plugin {
    let source = AdapterType::new("remote", |settings: Settings, setup| async move {
        Ok(Adapter::new().source(Arc::new(RemoteSource::open(settings, setup)?)))
    })
    .description("A knowledge source on another server")
    .protocols(Protocol::ALL.map(Protocol::name))
    .start(Start::Manual);
    let agent = AdapterType::new("a2a", |settings, setup| async move {
        Ok(Adapter::new().agent(Arc::new(a2a::RemoteAgent::open(settings, setup)?)))
    });
    Plugin::new("remote", env!("CARGO_PKG_VERSION"))
        .description("Sources and agents on other servers")
        .adapter(source)
        .adapter(
            agent
                .description("An agent on another server")
                .start(Start::Manual),
        )
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The source's address.
    url: Option<String>,
    /// The protocol that it speaks.
    protocol: Protocol,
    /// A bearer token, sent only to the origin of `url`.
    #[schemars(extend("writeOnly" = true))]
    token: Option<String>,
    /// More headers, sent only to the origin of `url`.
    #[schemars(extend("writeOnly" = true))]
    headers: BTreeMap<String, String>,
}
