//! Translates between rmcp's types and an endpoint's.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pontoon_engine::Caller;
use pontoon_plugin_api::{Context, Error, ErrorKind, ToolCall, ToolOutput};
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{Peer, RoleServer, ServerHandler};
use tracing::Instrument;

use super::McpEndpoint;
use super::progress::Progress;
use crate::http::App;

type Request = RequestContext<RoleServer>;
type McpResult<T> = Result<T, ErrorData>;

/// Lists differ by caller, and change whenever a plugin or a page does.
const NOT_CACHED: (Option<u64>, Option<CacheScope>) = (Some(0), Some(CacheScope::Private));

/// An endpoint, served to one caller.
#[derive(Clone)]
pub(crate) struct McpServer {
    pub(super) app: App,
    pub(super) is_stdio: bool,
    caller: Caller,
    endpoint: Arc<dyn McpEndpoint>,
    /// The client cannot read an event stream, so it is sent no notifications.
    pub is_json_only: bool,
    /// The tool that this request calls, if it wants arguments repeated in headers.
    pub mirrored: Option<Tool>,
}

impl McpServer {
    pub fn new(app: App, caller: Caller, endpoint: impl McpEndpoint + 'static) -> Self {
        Self {
            app,
            is_stdio: false,
            caller,
            endpoint: Arc::new(endpoint),
            is_json_only: false,
            mirrored: None,
        }
    }

    fn context(&self) -> Context {
        self.app.engine.context(&self.caller)
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        self.endpoint.info()
    }

    fn get_tool(&self, _: &str) -> Option<Tool> {
        self.mirrored.clone()
    }

    async fn initialize(
        &self,
        greeting: InitializeRequestParams,
        request: Request,
    ) -> McpResult<InitializeResult> {
        request.peer.set_peer_info(greeting.clone());
        let mut result = self.negotiate_initialize(&greeting)?;
        result.instructions = non_empty(self.endpoint.instructions(&self.context()).await);
        Ok(result)
    }

    async fn discover(&self, _: Request) -> McpResult<DiscoverResult> {
        let versions = self.supported_protocol_versions().into_owned();
        let mut result = DiscoverResult::from_server_info(versions, self.get_info());
        result.instructions = non_empty(self.endpoint.instructions(&self.context()).await);
        result.cache_scope = CacheScope::Private;
        Ok(result)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> McpResult<ListToolsResult> {
        let offered = self.endpoint.tools(&self.context()).await;
        let listed = offered
            .into_iter()
            .filter(|tool| !tool.unlisted)
            .map(|tool| {
                let (schema, hints) = (
                    tool.object_schema(),
                    ToolAnnotations::new().read_only(tool.read_only),
                );
                Tool::new(tool.name, tool.description, schema).with_annotations(hints)
            });
        let mut result = ListToolsResult::with_all_items(listed.collect());
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: Request,
    ) -> McpResult<CallToolResponse> {
        let span = tracing::info_span!("tool", tool = &*call.name);
        let mut cx = self.context();
        if let Some(token) = request
            .meta
            .get_progress_token()
            .filter(|_| !self.is_json_only)
        {
            cx = cx.with_sink(Arc::new(Progress {
                peer: request.peer.clone(),
                token,
                sent: 0.into(),
            }));
        }
        let call = ToolCall::new(&*call.name).arguments(call.arguments.unwrap_or_default());
        let client = McpClient(self.is_stdio.then_some(&request.peer));
        let calling = self.endpoint.call_tool(&cx, call, client);
        let Some(output) = request
            .ct
            .run_until_cancelled(calling.instrument(span))
            .await
        else {
            cx.cancel();
            return Err(ErrorData::internal_error("the call was cancelled", None));
        };
        // Since 2025-11-25 bad arguments are a result, so that a model can read why and try again.
        let is_recent = request
            .protocol_version()
            .is_some_and(|it| it.as_str() >= "2025-11-25");
        let output = match output {
            Err(error) if is_recent && error.kind == ErrorKind::InvalidRequest => {
                ToolOutput::new(error.to_string()).is_error(true)
            }
            output => output.map_err(protocol_error)?,
        };
        Ok(tool_result(output).into())
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        _: Request,
    ) -> McpResult<ListResourcesResult> {
        let (cx, cursor) = (self.context(), page.and_then(|page| page.cursor));
        let list = self.endpoint.resources(&cx, cursor.as_deref()).await;
        let list = list.map_err(protocol_error)?;
        let listed = list.resources.into_iter().map(|own| {
            let mut resource = Resource::new(own.uri, own.name);
            (resource.description, resource.mime_type) =
                (non_empty(own.description), non_empty(own.mime_type));
            resource
        });
        let mut result = ListResourcesResult::with_all_items(listed.collect());
        result.next_cursor = non_empty(list.next_cursor);
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> McpResult<ListResourceTemplatesResult> {
        let templates = self.endpoint.resource_templates(&self.context()).await;
        let listed = (templates.map_err(protocol_error)?.into_iter())
            .map(|it| ResourceTemplate::new(it.uri, it.name).with_mime_type(it.mime_type));
        let mut result = ListResourceTemplatesResult::with_all_items(listed.collect());
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn read_resource(
        &self,
        wanted: ReadResourceRequestParams,
        _: Request,
    ) -> McpResult<ReadResourceResponse> {
        let read = self
            .endpoint
            .read_resource(&self.context(), &wanted.uri)
            .await;
        let resource = read.map_err(|error| match error.kind {
            ErrorKind::NotFound => ErrorData::resource_not_found(
                error.to_string(),
                Some(serde_json::json!({"uri": wanted.uri})),
            ),
            _ => protocol_error(error),
        })?;
        let mime_type = non_empty(resource.mime_type).unwrap_or_else(|| "text/plain".into());
        let mut result = ReadResourceResult::new(vec![
            ResourceContents::text(resource.text, wanted.uri).with_mime_type(mime_type),
        ]);
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> McpResult<ListPromptsResult> {
        let prompts = self.endpoint.prompts();
        let prompts =
            prompts.ok_or_else(ErrorData::method_not_found::<ListPromptsRequestMethod>)?;
        let mut result = ListPromptsResult::with_all_items(prompts);
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn get_prompt(
        &self,
        wanted: GetPromptRequestParams,
        _: Request,
    ) -> McpResult<GetPromptResponse> {
        let text = self
            .endpoint
            .prompt(&wanted.name, &wanted.arguments.unwrap_or_default());
        let text = text.ok_or_else(ErrorData::method_not_found::<GetPromptRequestMethod>)?;
        let message = PromptMessage::new_text(Role::User, text.map_err(protocol_error)?);
        Ok(GetPromptResult::new(vec![message]).into())
    }

    /// Clients of the revisions with a handshake hear of changes without asking.
    async fn on_initialized(&self, client: NotificationContext<RoleServer>) {
        if self.is_stdio {
            let mut changes = self.app.engine.changes();
            tokio::spawn(async move {
                while changes.changed().await.is_ok()
                    && client.peer.notify_tool_list_changed().await.is_ok()
                {}
            });
        }
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::default();
        accepted.tools_list_changed = requested.tools_list_changed;
        let has_changes = self.get_info().capabilities.tools?.list_changed?;
        has_changes.then_some(accepted)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> McpResult<()> {
        let mut changes = self.app.engine.changes();
        let is_wanted = subscription.accepted().tools_list_changed == Some(true);
        loop {
            tokio::select! {
                () = subscription.cancelled() => return Ok(()),
                () = self.app.stopping.cancelled() => return Ok(()),
                Ok(()) = changes.changed(), if is_wanted => {
                    if subscription.sink().notify_tool_list_changed().await.is_err() {
                        return Ok(());
                    }
                }
            }
        }
    }
}

/// The client that made a call, where it can be asked something in return.
pub(crate) struct McpClient<'a>(Option<&'a Peer<RoleServer>>);

impl McpClient<'_> {
    /// The folders that it says it has open. Later revisions drop roots, but today's editors have
    /// no other way to say it.
    #[allow(deprecated)]
    pub async fn roots(&self) -> Option<Vec<PathBuf>> {
        let peer = self.0?;
        peer.peer_info()?.capabilities.roots.as_ref()?;
        let listed = tokio::time::timeout(Duration::from_secs(3), peer.list_roots());
        let roots = listed.await.ok()?.ok()?.roots;
        let folders = roots
            .iter()
            .filter_map(|root| url::Url::parse(&root.uri).ok()?.to_file_path().ok());
        Some(Vec::from_iter(folders)).filter(|it| !it.is_empty())
    }
}

fn tool_result(output: ToolOutput) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(output.text)]);
    result.structured_content = output.data.map(Into::into);
    result.is_error = Some(output.is_error);
    result
}

fn protocol_error(error: Error) -> ErrorData {
    match error.kind {
        ErrorKind::InvalidRequest | ErrorKind::NotFound | ErrorKind::Denied => {
            ErrorData::invalid_params(error.to_string(), None)
        }
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}

fn non_empty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}
