use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use rmcp::model::{
    self, CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest,
    ErrorCode, PaginatedRequestParams, ReadResourceRequestParams, RequestId, ResourceContents,
    ServerResult,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::Notify;

/// How long the server may leave a ping unanswered, after a call to it was given up.
const PING_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Server {
    peer: Peer<RoleClient>,
    abandoned: Notify,
}

impl Server {
    pub fn new(peer: Peer<RoleClient>) -> Self {
        Self {
            peer,
            abandoned: Notify::new(),
        }
    }

    /// Waits until the server hangs. The host cannot tell, since its own pings end at this plugin.
    pub async fn hung(&self) {
        loop {
            self.abandoned.notified().await;
            let ping = self
                .peer
                .send_request(ClientRequest::PingRequest(Default::default()));
            if tokio::time::timeout(PING_TIMEOUT, ping).await.is_err() {
                return;
            }
        }
    }

    pub fn version(&self) -> String {
        let info = self.peer.peer_info();
        info.and_then(|info| Some(info.server_info.as_ref()?.version.clone()))
            .unwrap_or_default()
    }
}

#[async_trait]
impl Tools for Server {
    async fn list(&self, _: &Context) -> Result<Toolset> {
        let info = self
            .peer
            .peer_info()
            .ok_or_else(|| Error::unavailable("the MCP server is not ready"))?;
        let tools = match info.capabilities.tools {
            Some(_) => self.peer.list_all_tools().await.map_err(translate)?,
            None => Vec::new(),
        };
        Ok(
            Toolset::new(tools.into_iter().map(tool).collect::<Vec<_>>())
                .instructions(info.instructions.clone().unwrap_or_default())
                .resources(info.capabilities.resources.is_some()),
        )
    }

    async fn call(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        if cx.dry_run
            && !self
                .list(cx)
                .await?
                .tools
                .iter()
                .any(|it| it.name == call.name && it.read_only)
        {
            return Err(Error::unsupported(format!(
                "`{}` may change things, and has no dry run",
                call.name
            )));
        }
        let params = CallToolRequestParams::new(call.name).with_arguments(call.arguments);
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let sent = self
            .peer
            .send_cancellable_request(request, PeerRequestOptions::no_options());
        let sent = sent.await.map_err(translate)?;
        let mut waiting = CancelOnDrop {
            server: self,
            id: Some(sent.id.clone()),
        };
        let response = sent.await_response().await;
        waiting.id = None;
        let ServerResult::CallToolResult(result) = response.map_err(translate)? else {
            return Err(Error::bad_reply(
                "the MCP server's reply is not a tool's result",
            ));
        };
        let parts = result.content.iter().map(|part| match part.as_text() {
            Some(part) => part.text.as_str(),
            None => "[a part that is not text was left out]",
        });
        let data = result
            .structured_content
            .and_then(|data| data.as_object().cloned());
        let text = parts.collect::<Vec<_>>().join("\n");
        Ok(ToolOutput::new(text)
            .data(data)
            .is_error(result.is_error == Some(true)))
    }

    async fn resources(&self, _: &Context, query: ResourceQuery) -> Result<ResourceList> {
        let cursor = Some(query.cursor).filter(|cursor| !cursor.is_empty());
        let page = PaginatedRequestParams::default().with_cursor(cursor);
        let list = self
            .peer
            .list_resources(Some(page))
            .await
            .map_err(translate)?;
        let resources = list.resources.into_iter().map(|it| {
            Resource::new(it.uri)
                .name(it.name)
                .description(it.description.unwrap_or_default())
                .mime_type(it.mime_type.unwrap_or_default())
        });
        Ok(ResourceList::new(resources.collect::<Vec<_>>())
            .next_cursor(list.next_cursor.unwrap_or_default()))
    }

    async fn read_resource(&self, _: &Context, resource: Resource) -> Result<Resource> {
        // Servers word a miss in many ways, and another adapter may have the resource.
        let read = self
            .peer
            .read_resource(ReadResourceRequestParams::new(&resource.uri))
            .await;
        let contents = read
            .map_err(|error| Error::not_found(translate(error)))?
            .contents;
        let text = contents.into_iter().find_map(|contents| match contents {
            ResourceContents::TextResourceContents {
                text, mime_type, ..
            } => Some((text, mime_type)),
            _ => None,
        });
        let (text, mime_type) =
            text.ok_or_else(|| Error::unsupported("the resource is not text"))?;
        Ok(resource.text(text).mime_type(mime_type.unwrap_or_default()))
    }
}

fn tool(tool: model::Tool) -> Tool {
    let read_only = tool.annotations.and_then(|hints| hints.read_only_hint);
    Tool::new(
        &*tool.name,
        tool.description
            .as_deref()
            .filter(|it| !it.is_empty())
            .unwrap_or(&tool.name),
    )
    .input_schema(Object::clone(&tool.input_schema))
    .read_only(read_only == Some(true))
}

fn translate(error: ServiceError) -> Error {
    match error {
        ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS => {
            Error::invalid(error.message)
        }
        ServiceError::McpError(error) => Error::failed(error.message),
        other => Error::unavailable(format!("the MCP server cannot be reached: {other}")),
    }
}

/// Passes on the cancellation of a call whose future is dropped.
struct CancelOnDrop<'a> {
    server: &'a Server,
    id: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current()) {
            self.server.abandoned.notify_one();
            let peer = self.server.peer.clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}
