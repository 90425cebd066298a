//! What the host offers to an MCP client.

use pontoon_engine::Caller;
use pontoon_plugin_api::prelude::*;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};

use super::{resources, tools};
use crate::http::App;
use crate::shared::mcp::{McpClient, McpEndpoint, McpServer};

struct HostEndpoint(App);

pub(super) fn server(app: App, caller: Caller) -> McpServer {
    McpServer::new(app.clone(), caller, HostEndpoint(app))
}

#[async_trait]
impl McpEndpoint for HostEndpoint {
    fn info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources();
        let about = Implementation::new("pontoon", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities.build()).with_server_info(about)
    }

    async fn instructions(&self, cx: &Context) -> String {
        self.0.engine.toolbox(cx).await.instructions.clone()
    }

    async fn tools(&self, cx: &Context) -> Vec<Tool> {
        tools::list_tools(&self.0, cx).await
    }

    async fn call_tool(
        &self,
        cx: &Context,
        call: ToolCall,
        client: McpClient<'_>,
    ) -> Result<ToolOutput> {
        let _admitted = tools::admit(&self.0, &call.name)?;
        let roots = match call.name.as_str() {
            "ask_agent" => client.roots().await,
            _ => None,
        };
        tools::call_tool_within(&self.0, cx, call, roots).await
    }

    async fn resources(&self, cx: &Context, cursor: Option<&str>) -> Result<ResourceList> {
        resources::list(&self.0.engine, cx, cursor).await
    }

    async fn read_resource(&self, cx: &Context, uri: &str) -> Result<Resource> {
        resources::read(&self.0.engine, cx, uri).await
    }
}
