//! The MCP edge: the host's and the adapters' tools, over stdio and streamable HTTP.

mod agents;
mod endpoint;
mod http;
mod llmwiki;
mod standalone;
mod tools;

use pontoon_engine::Caller;
use pontoon_plugin_api::Result;

pub use self::agents::run_json;
pub(crate) use self::http::{drains_itself, routes};
pub use self::standalone::serve_mcp;
pub use self::tools::{call_tool, list_tools, reserved_tools};
use crate::http::App;

/// Serves one client on standard input and output, until it leaves or the app stops.
pub async fn serve_stdio(app: App, caller: Caller) -> Result<()> {
    endpoint::server(app, caller).serve_stdio().await
}
