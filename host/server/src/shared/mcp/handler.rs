//! Answers each of rmcp's methods from an endpoint.

use std::sync::Arc;

use pontoon_plugin_api::{
    Context, Error, ErrorKind, Object, PromptCall, SuggestionQuery, ToolCall, ToolOutput,
};
use rmcp::model::*;
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracing::Instrument;

use super::convert::{self, protocol_error};
use super::line::Line;
use super::news::News;
use super::server::{Origin, Request};
use super::{McpClient, McpEndpoint, McpServer};

type McpResult<T> = Result<T, ErrorData>;

/// Lists differ by caller, and change whenever a plugin or a page does.
const NOT_CACHED: (Option<u64>, Option<CacheScope>) = (Some(0), Some(CacheScope::Private));

#[allow(
    deprecated,
    reason = "logging and `resources/subscribe` are part of the revisions that most clients speak"
)]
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
        self.client.state().info.capabilities = convert::capabilities(json!(greeting.capabilities));
        result.instructions = self.instructions(&request).await;
        Ok(result)
    }

    async fn discover(&self, request: Request) -> McpResult<DiscoverResult> {
        let versions = self.supported_protocol_versions().into_owned();
        let mut result = DiscoverResult::from_server_info(versions, self.get_info());
        result.instructions = self.instructions(&request).await;
        result.cache_scope = CacheScope::Private;
        Ok(result)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        request: Request,
    ) -> McpResult<ListToolsResult> {
        let offered = self.endpoint.tools(&self.context(&request)).await;
        let listed = offered
            .into_iter()
            .filter(|tool| !tool.unlisted)
            .map(convert::tool);
        let mut result =
            ListToolsResult::with_all_items(convert::items(listed, &["name", "inputSchema"]));
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: Request,
    ) -> McpResult<CallToolResponse> {
        self.serve_call(call, self.origin(&request)).await
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        request: Request,
    ) -> McpResult<ListResourcesResult> {
        self.client.state().has_listed_resources = true;
        let (cx, cursor) = (self.context(&request), page.and_then(|page| page.cursor));
        let list = self
            .endpoint
            .resources(&cx, cursor.as_deref())
            .await
            .map_err(protocol_error)?;
        let listed = list
            .resources
            .into_iter()
            .map(|it| convert::resource(it, "uri"));
        let mut result =
            ListResourcesResult::with_all_items(convert::items(listed, &["uri", "name"]));
        result.next_cursor = Some(list.next_cursor).filter(|it| !it.is_empty());
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        request: Request,
    ) -> McpResult<ListResourceTemplatesResult> {
        self.client.state().has_listed_resources = true;
        let templates = self
            .endpoint
            .resource_templates(&self.context(&request))
            .await;
        let listed = templates
            .map_err(protocol_error)?
            .into_iter()
            .map(|it| convert::resource(it, "uriTemplate"));
        let mut result = ListResourceTemplatesResult::with_all_items(convert::items(
            listed,
            &["uriTemplate", "name"],
        ));
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn read_resource(
        &self,
        wanted: ReadResourceRequestParams,
        request: Request,
    ) -> McpResult<ReadResourceResponse> {
        let uri = wanted.uri.clone();
        let work = async move |endpoint: Arc<dyn McpEndpoint>, cx: Context, extra: Object| {
            let resource = pontoon_plugin_api::Resource::new(&uri).extra(extra);
            Ok(convert::resource_contents(
                &uri,
                endpoint.read_resource(&cx, resource).await?,
            ))
        };
        let round = (wanted.input_responses, wanted.request_state);
        let read = self
            .exchange(
                self.origin(&request),
                &format!("resource {}", wanted.uri),
                round,
                work,
            )
            .await;
        let read = read.map_err(|error| resource_error(error, &wanted.uri))?;
        response(read, |it: &mut ReadResourceResult| {
            (it.ttl_ms, it.cache_scope) = NOT_CACHED
        })
    }

    async fn subscribe(&self, wanted: SubscribeRequestParams, request: Request) -> McpResult<()> {
        self.require::<SubscribeRequestMethod>(|it| it.resources?.subscribe)?;
        let (uri, client) = (wanted.uri.clone(), self.client.clone());
        let work =
            async move |_, cx: Context, _| client.subscribe(&cx, &uri).await.map(|()| Value::Null);
        let subscribed = self
            .exchange(self.origin(&request), "", (None, None), work)
            .await;
        subscribed
            .map(drop)
            .map_err(|error| resource_error(error, &wanted.uri))
    }

    async fn unsubscribe(
        &self,
        wanted: UnsubscribeRequestParams,
        request: Request,
    ) -> McpResult<()> {
        self.require::<UnsubscribeRequestMethod>(|it| it.resources?.subscribe)?;
        self.client
            .unsubscribe(&self.context(&request), &wanted.uri)
            .await;
        Ok(())
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        request: Request,
    ) -> McpResult<ListPromptsResult> {
        self.client.state().has_listed_prompts = true;
        let prompts = self.endpoint.prompts(&self.context(&request)).await;
        let mut result = ListPromptsResult::with_all_items(convert::items(
            prompts.into_iter().map(convert::prompt),
            &["name"],
        ));
        (result.ttl_ms, result.cache_scope) = NOT_CACHED;
        Ok(result)
    }

    async fn get_prompt(
        &self,
        wanted: GetPromptRequestParams,
        request: Request,
    ) -> McpResult<GetPromptResponse> {
        let call = PromptCall::new(&wanted.name).arguments(wanted.arguments.unwrap_or_default());
        let work = async move |endpoint: Arc<dyn McpEndpoint>, cx: Context, extra: Object| {
            endpoint
                .get_prompt(&cx, call.extra(extra))
                .await
                .map(convert::prompt_output)
        };
        let round = (wanted.input_responses, wanted.request_state);
        let result = self
            .exchange(
                self.origin(&request),
                &format!("prompt {}", wanted.name),
                round,
                work,
            )
            .await;
        response::<GetPromptResult, _>(result.map_err(protocol_error)?, |_| {})
    }

    async fn complete(
        &self,
        wanted: CompleteRequestParams,
        request: Request,
    ) -> McpResult<CompleteResult> {
        let (reference, filled) = (
            json!(wanted.r#ref),
            json!(wanted.context)["arguments"].take(),
        );
        let query = SuggestionQuery::new()
            .prompt(reference["name"].as_str().unwrap_or_default())
            .template(reference["uri"].as_str().unwrap_or_default())
            .argument(wanted.argument.name)
            .value(wanted.argument.value)
            .filled(filled);
        let suggestions = self.endpoint.suggest(&self.context(&request), query).await;
        typed(convert::suggestions(suggestions.map_err(protocol_error)?))
    }

    async fn set_level(&self, wanted: SetLevelRequestParams, _: Request) -> McpResult<()> {
        self.require::<SetLevelRequestMethod>(|it| Some(it.logging.is_some()))?;
        self.client.state().info.log_level =
            json!(wanted.level).as_str().unwrap_or_default().into();
        Ok(())
    }

    /// Clients of the revisions with a handshake hear the news without asking.
    async fn on_initialized(&self, client: NotificationContext<RoleServer>) {
        if self.line.is_none() {
            tokio::spawn(
                self.ended
                    .clone()
                    .run_until_cancelled_owned(self.tell_news(Line::Peer(client.peer))),
            );
        }
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        let has_changes = self.get_info().capabilities.tools?.list_changed?;
        has_changes.then(|| requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> McpResult<()> {
        // Each listener is a client of its own, since its subscriptions end with it. On a pipe, it
        // must have the client's id to reach the same session of a server.
        let info = self
            .context(subscription.request_context())
            .client
            .clone()
            .unwrap_or_default();
        let client = match info.lasting {
            true => self.client.clone(),
            false => McpClient::new(&self.app.engine, info.clone(), None),
        };
        let id = client.state().info.id.clone();
        let cx = self.context_for(info.id(id));
        let mut news = News::new(&self.app.engine, cx.clone(), client.clone(), true);
        let uris = subscription
            .accepted()
            .resource_subscriptions
            .clone()
            .unwrap_or_default();
        let telling = async {
            for uri in &uris {
                if let Err(error) = client.subscribe(&cx, uri).await {
                    tracing::debug!("a subscription was refused: {error}");
                }
            }
            while !subscription.request_context().peer.is_transport_closed() {
                for message in news.next().await {
                    // The sink refuses what the client did not ask for.
                    if let Ok(notification) = serde_json::from_value(json!(message)) {
                        let _ = subscription.sink().send(notification).await;
                    }
                }
            }
        };
        tokio::select! {
            () = subscription.cancelled() => {}
            () = self.app.stopping.cancelled() => {}
            () = telling => {}
        }
        for uri in uris.iter().filter(|_| Arc::ptr_eq(&client, &self.client)) {
            client.unsubscribe(&cx, uri).await;
        }
        Ok(())
    }
}

impl McpServer {
    pub(super) async fn serve_call(
        &self,
        call: CallToolRequestParams,
        origin: Origin<'_>,
    ) -> McpResult<CallToolResponse> {
        let span = tracing::info_span!("tool", tool = &*call.name);
        let (own, client) = (
            ToolCall::new(&*call.name).arguments(call.arguments.unwrap_or_default()),
            self.client.clone(),
        );
        // Since 2025-11-25 bad arguments are a result, so that a model can read why and try again.
        let is_recent =
            (origin.cx.client.as_ref()).is_some_and(|it| it.revision.as_str() >= "2025-11-25");
        let work = |endpoint: Arc<dyn McpEndpoint>, cx: Context, extra: Object| {
            async move {
                Ok(convert::tool_output(
                    match endpoint.call_tool(&cx, own.extra(extra), &client).await {
                        Err(error)
                            if is_recent
                                && error.kind == ErrorKind::InvalidRequest
                                && error.rpc.is_none() =>
                        {
                            ToolOutput::new(error.to_string()).is_error(true)
                        }
                        output => output?,
                    },
                ))
            }
            .instrument(span)
        };
        let round = (call.input_responses, call.request_state);
        let result = self
            .exchange(origin, &format!("tool {}", call.name), round, work)
            .await;
        response::<CallToolResult, _>(result.map_err(protocol_error)?, |_| {})
    }

    fn require<M: ConstString>(
        &self,
        has: impl FnOnce(ServerCapabilities) -> Option<bool>,
    ) -> McpResult<()> {
        match has(self.get_info().capabilities) {
            Some(true) => Ok(()),
            _ => Err(ErrorData::method_not_found::<M>()),
        }
    }
}

/// A result of type `T`, or a request for input.
fn response<T: DeserializeOwned, R: From<T> + From<InputRequiredResult>>(
    result: Value,
    finish: impl FnOnce(&mut T),
) -> McpResult<R> {
    if result["resultType"] == "input_required" {
        return typed::<InputRequiredResult>(result).map(R::from);
    }
    let mut result = typed(result)?;
    finish(&mut result);
    Ok(result.into())
}

fn typed<T: DeserializeOwned>(result: Value) -> McpResult<T> {
    serde_json::from_value(result).map_err(|error| {
        ErrorData::internal_error(
            format!("the adapter's result is not valid MCP: {error}"),
            None,
        )
    })
}

fn resource_error(error: Error, uri: &str) -> ErrorData {
    match error.kind {
        ErrorKind::NotFound if error.rpc.is_none() => {
            ErrorData::resource_not_found(error.to_string(), Some(json!({"uri": uri})))
        }
        _ => protocol_error(error),
    }
}
