//! What the host offers to an MCP client.

use pontoon_engine::Caller;
use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};

use super::tools;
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
        // A drain waits for the call. During one, only the tools that follow up earlier work are let in.
        let _admitted = match call.name.as_str() {
            "get_run" | "cancel_run" => self.0.requests.token(),
            _ => self.0.admit_work()?,
        };
        let roots = match call.name.as_str() {
            "ask_agent" => client.roots().await,
            _ => None,
        };
        tools::call_tool(&self.0, cx, call, roots).await
    }

    /// The resources of all adapters are one paged list. A cursor is the position of an adapter, a
    /// colon, and that adapter's own cursor.
    async fn resources(&self, cx: &Context, cursor: Option<&str>) -> Result<ResourceList> {
        let engine = &self.0.engine;
        let (position, own) = cursor.unwrap_or("0:").split_once(':').unwrap_or_default();
        let position: usize = position
            .parse()
            .map_err(|_| Error::invalid("that cursor is not one of this server's"))?;
        let toolbox = engine.toolbox(cx).await;
        let Some(instance) = toolbox.with_resources.get(position) else {
            return Ok(ResourceList::default());
        };
        let query = ResourceQuery::new().cursor(own);
        let list = engine
            .call_tools::<method::ListResources>(cx, instance, query)
            .await?;
        let next = match list.next_cursor.as_str() {
            "" if position + 1 == toolbox.with_resources.len() => String::new(),
            "" => format!("{}:", position + 1),
            own => format!("{position}:{own}"),
        };
        Ok(list.next_cursor(next))
    }

    async fn read_resource(&self, cx: &Context, uri: &str) -> Result<Resource> {
        let engine = &self.0.engine;
        for instance in &engine.toolbox(cx).await.with_resources {
            let read = engine.call_tools::<method::ReadResource>(cx, instance, Resource::new(uri));
            match read.await {
                Err(error) if error.kind == ErrorKind::NotFound => {}
                outcome => return outcome,
            }
        }
        Err(Error::not_found(format!("there is no resource {uri}")))
    }
}
