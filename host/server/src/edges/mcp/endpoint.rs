//! What the host offers to an MCP client.

use std::path::PathBuf;
use std::time::Duration;

use pontoon_engine::Caller;
use pontoon_plugin_api::prelude::*;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};

use super::{instructions, tools};
use crate::http::App;
use crate::shared::mcp::{McpClient, McpEndpoint, McpServer};

const ROOTS_TIMEOUT: Duration = Duration::from_secs(3);

struct HostEndpoint(App);

pub(super) fn server(app: App, caller: Caller) -> McpServer {
    McpServer::new(app.clone(), caller, HostEndpoint(app))
}

#[async_trait]
impl McpEndpoint for HostEndpoint {
    /// All that any adapter could offer, since plugins come and go while a client stays.
    #[allow(
        deprecated,
        reason = "logging is part of the revisions that most clients speak"
    )]
    fn info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_completions()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_subscribe()
            .enable_resources_list_changed()
            .enable_tools()
            .enable_tool_list_changed();
        let about = Implementation::new("pontoon", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities.build()).with_server_info(about)
    }

    async fn instructions(&self, cx: &Context) -> String {
        instructions::for_caller(&self.0.engine, cx).await
    }

    async fn tools(&self, cx: &Context) -> Vec<Tool> {
        tools::list_tools(&self.0, cx).await
    }

    async fn call_tool(
        &self,
        cx: &Context,
        call: ToolCall,
        client: &McpClient,
    ) -> Result<ToolOutput> {
        // A drain waits for the call. During one, only the tools that follow up earlier work are let in.
        let _admitted = match call.name.as_str() {
            "get_run" | "cancel_run" | "diff_run" => self.0.requests.token(),
            _ => self.0.admit_work()?,
        };
        let roots = match &client.workspace {
            Some(workspace) if call.name == "ask_agent" => {
                Some(roots(cx).await.unwrap_or_else(|| vec![workspace.clone()]))
            }
            _ => None,
        };
        let place = tools::Place {
            roots,
            is_on_pipe: client.workspace.is_some(),
        };
        tools::call_from(&self.0, cx, call, place).await
    }

    async fn resources(&self, cx: &Context, cursor: Option<&str>) -> Result<ResourceList> {
        self.0.engine.list_resources(cx, cursor).await
    }

    async fn resource_templates(&self, cx: &Context) -> Result<Vec<Resource>> {
        Ok(self.0.engine.resource_templates(cx).await)
    }

    async fn read_resource(&self, cx: &Context, wanted: Resource) -> Result<Resource> {
        self.0.engine.read_resource(cx, wanted).await
    }

    async fn prompts(&self, cx: &Context) -> Vec<Prompt> {
        let toolbox = self.0.engine.toolbox(cx).await;
        toolbox.prompts.iter().map(|it| it.prompt.clone()).collect()
    }

    async fn get_prompt(&self, cx: &Context, call: PromptCall) -> Result<PromptOutput> {
        self.0.engine.get_prompt(cx, call).await
    }

    async fn suggest(&self, cx: &Context, query: SuggestionQuery) -> Result<Suggestions> {
        self.0.engine.suggest_values(cx, query).await
    }
}

/// The folders that the client says it has open. Later revisions drop roots, but today's editors
/// have no other way to say it.
async fn roots(cx: &Context) -> Option<Vec<PathBuf>> {
    cx.client.as_ref().filter(|it| !it.is_stateless())?;
    let listed = tokio::time::timeout(ROOTS_TIMEOUT, cx.ask_client(ClientMessage::roots()));
    let listed = listed.await.ok()?.ok()?;
    let folder = |root: &serde_json::Value| {
        url::Url::parse(root["uri"].as_str()?)
            .ok()?
            .to_file_path()
            .ok()
    };
    let folders = listed.get("roots")?.as_array()?.iter().filter_map(folder);
    Some(Vec::from_iter(folders)).filter(|it| !it.is_empty())
}
