//! The MCP edge: the host's and the adapters' tools, over stdio and streamable HTTP.

mod agents;
mod endpoint;
mod http;
mod instructions;
mod llmwiki;
mod run_output;
mod standalone;
mod tools;

use std::path::PathBuf;

use pontoon_engine::Caller;
use pontoon_plugin_api::Result;
use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) use self::http::{drains_itself, routes};
pub use self::run_output::{run_json, usage_text};
pub use self::standalone::serve_mcp;
pub use self::tools::{call_tool, list_tools, reserved_tools};
use crate::http::App;

/// Serves the host's only client on standard input and output, until it leaves or the app stops.
pub async fn serve_stdio(app: App, caller: Caller) -> Result<()> {
    let (pipes, workspace) = (
        rmcp::transport::io::stdio_pipes(),
        std::env::current_dir().unwrap_or_default(),
    );
    endpoint::server(app, caller)
        .serve_pipes(pipes, workspace, true)
        .await
}

/// Serves one of several clients on this machine. `workspace` is the folder that it works in.
pub async fn serve_pipes<R, W>(
    app: App,
    caller: Caller,
    pipes: (R, W),
    workspace: PathBuf,
) -> Result<()>
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    endpoint::server(app, caller)
        .serve_pipes(pipes, workspace, false)
        .await
}
