//! The one MCP server. An edge says what it offers, as an [`McpEndpoint`], and this speaks the protocol.

mod client;
mod convert;
mod exchange;
mod handler;
pub(crate) mod jsonrpc;
mod line;
mod news;
mod parked;
mod plain_call;
mod progress;
mod server;
mod sessions;
mod transport;

use pontoon_plugin_api::prelude::*;
use rmcp::model::ServerConfig;

pub(crate) use self::client::McpClient;
pub(crate) use self::parked::ParkedCalls;
pub(crate) use self::server::McpServer;
pub(crate) use self::sessions::{SESSION_HEADER, Sessions};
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
        client: &McpClient,
    ) -> Result<ToolOutput>;

    async fn resources(&self, cx: &Context, cursor: Option<&str>) -> Result<ResourceList>;

    /// Resources whose `uri` is a template.
    async fn resource_templates(&self, cx: &Context) -> Result<Vec<Resource>>;

    async fn read_resource(&self, cx: &Context, wanted: Resource) -> Result<Resource>;

    async fn prompts(&self, cx: &Context) -> Vec<Prompt>;

    async fn get_prompt(&self, cx: &Context, call: PromptCall) -> Result<PromptOutput>;

    async fn suggest(&self, _: &Context, _: SuggestionQuery) -> Result<Suggestions> {
        Ok(Suggestions::default())
    }
}
