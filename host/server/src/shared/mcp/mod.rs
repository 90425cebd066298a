//! The one MCP server. An edge says what it offers, as an [`McpEndpoint`], and this speaks the protocol.

pub(crate) mod jsonrpc;
mod progress;
mod server;
mod transport;

use pontoon_plugin_api::prelude::*;
use rmcp::model::{Prompt, ServerConfig};

pub(crate) use self::server::{McpClient, McpServer};
pub(crate) use self::transport::{accepts, no_stream};

#[async_trait]
pub(crate) trait McpEndpoint: Send + Sync {
    /// Its name and capabilities.
    fn info(&self) -> ServerConfig;

    /// Tells a client's model how to use it.
    async fn instructions(&self, _: &Context) -> String {
        String::new()
    }

    async fn tools(&self, cx: &Context) -> Vec<Tool>;

    /// `Err` becomes a protocol error. A failure that a model should read is an output.
    async fn call_tool(
        &self,
        cx: &Context,
        call: ToolCall,
        client: McpClient<'_>,
    ) -> Result<ToolOutput>;

    async fn resources(&self, cx: &Context, cursor: Option<&str>) -> Result<ResourceList>;

    /// Resources whose `uri` is a template.
    async fn resource_templates(&self, _: &Context) -> Result<Vec<Resource>> {
        Ok(Vec::new())
    }

    async fn read_resource(&self, cx: &Context, uri: &str) -> Result<Resource>;

    /// Unset for an endpoint without that capability.
    fn prompts(&self) -> Option<Vec<Prompt>> {
        None
    }

    /// A prompt as the user's message.
    fn prompt(&self, _name: &str, _arguments: &Object) -> Option<Result<String>> {
        None
    }
}
