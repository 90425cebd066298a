//! Knowledge sources on other servers, reached over llmwiki-http, MCP or A2A.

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
    Plugin::new("remote", env!("CARGO_PKG_VERSION"))
        .description("Sources reached over llmwiki-http, MCP or A2A")
        .adapter(source)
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
