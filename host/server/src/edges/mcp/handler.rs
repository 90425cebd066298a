//! Translates between rmcp's types and the engine's.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use pontoon_engine::Caller;
use pontoon_plugin_api::{Context, ErrorKind, ToolCall, ToolOutput};
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use tracing::Instrument;

use super::http::JsonOnly;
use super::progress::Progress;
use super::{resources, tools};
use crate::http::App;
use crate::shared::mcp::{NOT_CACHED, protocol_error};

type Request = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

#[derive(Clone)]
pub(super) struct Handler {
    pub app: App,
    /// The caller on stdio. Over HTTP the guards name one for each request.
    pub owner: Option<Caller>,
    /// The tool that this request calls, if it wants arguments repeated in headers.
    pub mirrored: Option<Tool>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources();
        let about = Implementation::new("pontoon", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(capabilities.build()).with_server_info(about)
    }

    fn get_tool(&self, _: &str) -> Option<Tool> {
        self.mirrored.clone()
    }

    async fn initialize(
        &self,
        greeting: InitializeRequestParams,
        request: Request,
    ) -> Answer<InitializeResult> {
        request.peer.set_peer_info(greeting.clone());
        let mut result = self.negotiate_initialize(&greeting)?;
        result.instructions = self.instructions(&request).await?;
        Ok(result)
    }

    async fn discover(&self, request: Request) -> Answer<DiscoverResult> {
        let versions = self.supported_protocol_versions().into_owned();
        let mut result = DiscoverResult::from_server_info(versions, self.get_info());
        result.instructions = self.instructions(&request).await?;
        result.cache_scope = CacheScope::Private;
        Ok(result)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Answer<ListToolsResult> {
        let offered = tools::list_tools(&self.app, &self.context(&request)?).await;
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
    ) -> Answer<CallToolResponse> {
        let _admitted = tools::admit(&self.app, &call.name).map_err(protocol_error)?;
        let span = tracing::info_span!("tool", tool = &*call.name);
        let mut cx = self.context(&request)?;
        // A notification would turn the reply into a stream, which such a client cannot read.
        let is_json_only =
            http_parts(&request).is_some_and(|parts| parts.extensions.get::<JsonOnly>().is_some());
        if let Some(token) = request.meta.get_progress_token().filter(|_| !is_json_only) {
            cx = cx.with_sink(Arc::new(Progress {
                peer: request.peer.clone(),
                token,
                sent: 0.into(),
            }));
        }
        let call = ToolCall::new(&*call.name).arguments(call.arguments.unwrap_or_default());
        let roots = if call.name == "ask_agent" {
            self.roots(&request).await
        } else {
            Vec::new()
        };
        let calling = tools::call_tool_within(&self.app, &cx, call, roots);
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
        request: Request,
    ) -> Answer<ListResourcesResult> {
        let (cx, cursor) = (self.context(&request)?, page.and_then(|page| page.cursor));
        let list = resources::list(&self.app.engine, &cx, cursor.as_deref())
            .await
            .map_err(protocol_error)?;
        let listed = list.resources.into_iter().map(|own| {
            let mut resource = Resource::new(own.uri, own.name);
            (resource.description, resource.mime_type) =
                (given(own.description), given(own.mime_type));
            resource
        });
        let mut result = ListResourcesResult::with_all_items(listed.collect());
        result.next_cursor = given(list.next_cursor);
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn read_resource(
        &self,
        wanted: ReadResourceRequestParams,
        request: Request,
    ) -> Answer<ReadResourceResponse> {
        let read = resources::read(&self.app.engine, &self.context(&request)?, &wanted.uri).await;
        let resource = read.map_err(|error| match error.kind {
            ErrorKind::NotFound => ErrorData::resource_not_found(
                error.to_string(),
                Some(serde_json::json!({"uri": wanted.uri})),
            ),
            _ => protocol_error(error),
        })?;
        let mime_type = given(resource.mime_type).unwrap_or_else(|| "text/plain".into());
        let mut result = ReadResourceResult::new(vec![
            ResourceContents::text(resource.text, wanted.uri).with_mime_type(mime_type),
        ]);
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result.into())
    }

    /// Clients of the revisions with a handshake hear of changes without asking.
    async fn on_initialized(&self, client: NotificationContext<RoleServer>) {
        if self.owner.is_some() {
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
        Some(accepted)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Answer<()> {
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

impl Handler {
    fn context(&self, request: &Request) -> Answer<Context> {
        let caller = self
            .owner
            .as_ref()
            .or_else(|| http_parts(request)?.extensions.get());
        let caller =
            caller.ok_or_else(|| ErrorData::internal_error("the request has no caller", None))?;
        let cx = self.app.engine.context(caller);
        Ok(if self.owner.is_some() {
            cx
        } else {
            cx.with_call(|call| call.actor = "mcp".into())
        })
    }

    /// The folders that a client on stdio says it has open; failing that, the one we were started in.
    // Later revisions drop roots, but today's editors have no other way to say it.
    #[allow(deprecated)]
    async fn roots(&self, request: &Request) -> Vec<PathBuf> {
        let has_roots = request
            .peer
            .peer_info()
            .is_some_and(|client| client.capabilities.roots.is_some());
        let mut roots = Vec::new();
        if has_roots
            && self.owner.is_some()
            && let Ok(Ok(listed)) =
                tokio::time::timeout(Duration::from_secs(3), request.peer.list_roots()).await
        {
            roots.extend(
                listed
                    .roots
                    .iter()
                    .filter_map(|root| url::Url::parse(&root.uri).ok()?.to_file_path().ok()),
            );
        }
        if roots.is_empty() {
            roots.extend(std::env::current_dir());
        }
        roots
    }

    async fn instructions(&self, request: &Request) -> Answer<Option<String>> {
        let toolbox = self.app.engine.toolbox(&self.context(request)?).await;
        Ok(given(toolbox.instructions.clone()))
    }
}

fn http_parts(request: &Request) -> Option<&Parts> {
    request.extensions.get()
}

fn tool_result(output: ToolOutput) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(output.text)]);
    result.structured_content = output.data.map(Into::into);
    result.is_error = Some(output.is_error);
    result
}

fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}
