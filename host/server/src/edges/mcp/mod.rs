//! The MCP edge: the host's and the adapters' tools, over stdio and streamable HTTP.

mod agents;
mod handler;
mod http;
mod llmwiki;
mod progress;
mod resources;
mod standalone;
mod tools;

use pontoon_engine::Caller;
use pontoon_plugin_api::{Error, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

pub use self::agents::run_json;
use self::handler::Handler;
pub(crate) use self::http::{drains_itself, routes};
pub use self::standalone::serve_mcp;
pub use self::tools::{call_tool, list_tools, reserved_tools};
use crate::http::App;

/// Serves one client on standard input and output, until it leaves or the app stops.
pub async fn serve_stdio(app: App, caller: Caller) -> Result<()> {
    let stopping = app.stopping.clone();
    let handler = Handler {
        app,
        owner: Some(caller),
        mirrored: None,
    };
    match handler
        .serve_with_ct(rmcp::transport::io::stdio_pipes(), stopping)
        .await
    {
        Ok(service) => service.waiting().await.map(drop).map_err(Error::failed),
        // A client may look at a server and leave without a word.
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(error) => Err(Error::invalid(format!(
            "the MCP client's greeting failed: {error}"
        ))),
    }
}
