//! The server over standard input and output, and over streamable HTTP.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{ACCEPT, CONTENT_LENGTH};
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{FutureExt, StreamExt, stream};
use pontoon_plugin_api::{ClientInfo, Error, Result};
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService, Transport};
use rmcp::{RoleServer, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::jsonrpc::RpcRequest;
use super::line::Line;
use super::plain_call::PlainCall;
use super::{McpClient, McpServer};

/// Messages that wait for a slow client.
const BACKLOG: usize = 16;

impl McpServer {
    /// Serves one client on this machine, until it leaves or the app stops. With `is_sole`, the
    /// host has no other.
    pub async fn serve_pipes<R, W>(
        mut self,
        pipes: (R, W),
        workspace: PathBuf,
        is_sole: bool,
    ) -> Result<()>
    where
        R: AsyncRead + Send + Unpin + 'static,
        W: AsyncWrite + Send + Unpin + 'static,
    {
        let info = ClientInfo::default().lasting(true).sole(is_sole);
        self.client = McpClient::new(&self.app.engine, info, Some(workspace));
        let ended = self.ended.clone();
        let _ended = ended.clone().drop_guard();
        let pipes = AsyncRwTransport::new_server(pipes.0, pipes.1);
        let pipes = InOrder(pipes, self.client.clone());
        match self.serve_with_ct(pipes, ended).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::failed),
            // A client may disconnect before it has sent anything.
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
                Ok(())
            }
            Err(error) => Err(Error::invalid(format!(
                "the MCP client's greeting failed: {error}"
            ))),
        }
    }

    /// Answers a request, which `body` holds: as JSON, unless the client is told or asked something first.
    pub async fn serve_http(
        mut self,
        parts: Parts,
        body: Bytes,
        request: &RpcRequest,
        can_stream: bool,
    ) -> Response {
        let (sender, mut messages) = mpsc::channel(BACKLOG);
        let line = match can_stream {
            true => Line::Stream(sender, self.client.clone()),
            false => Line::Closed,
        };
        let open = OpenRequest::new(&self.client, &request.id);
        let replying = match PlainCall::of(&parts.headers, request) {
            Some(call) => call.answer(self, line).boxed(),
            None => {
                self.line = Some(line);
                self.reply(parts, body).boxed()
            }
        };
        let mut replying = open.unless_cancelled(replying).boxed();
        let first = tokio::select! {
            biased;
            Some(first) = messages.recv() => first,
            reply = &mut replying => match messages.try_recv() {
                Ok(first) => {
                    replying = std::future::ready(reply).boxed();
                    first
                }
                Err(_) => return reply.unwrap_or_else(|| StatusCode::ACCEPTED.into_response()),
            },
        };
        let reply = replying.then(async |reply| {
            let bytes = to_bytes(reply?.into_body(), usize::MAX).await.ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        });
        event_stream(Some(first), messages, reply)
    }

    /// rmcp keeps no sessions here, so that any replica can answer the next request.
    async fn reply(self, mut parts: Parts, body: Bytes) -> Response {
        // `Host`, origin and size are the guards' business.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(usize::MAX)
            .disable_allowed_hosts();
        let sessions = Arc::<NeverSessionManager>::default();
        let service = StreamableHttpService::new(move || Ok(self.clone()), sessions, config);
        // The body may have changed, if only by losing a byte order mark.
        parts.headers.remove(CONTENT_LENGTH);
        let request = Request::from_parts(parts, Body::from(body));
        service.handle(request).await.map(Body::new)
    }

    /// A session's standing stream. It replaces an earlier one, so that nothing is told twice.
    pub fn serve_news(self) -> Response {
        let ((sender, messages), ended) = (mpsc::channel(BACKLOG), self.ended.clone());
        std::mem::replace(&mut self.client.state().stream, ended.clone()).cancel();
        let telling = self.tell_news(Line::Stream(sender, self.client.clone()));
        event_stream(
            None,
            messages,
            ended.run_until_cancelled_owned(telling).map(|_| None),
        )
    }
}

/// Notes a change of roots as it arrives. rmcp would give it a task of its own, which the next
/// call could overtake, and then run with the old roots.
struct InOrder<T>(T, Arc<McpClient>);

impl<T: Transport<RoleServer>> Transport<RoleServer> for InOrder<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(item)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.0.receive().await?;
        if let JsonRpcMessage::Notification(it) = &message
            && let ClientNotification::RootsListChangedNotification(_) = it.notification
        {
            self.1.state().info.roots_version += 1;
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}

/// `first`, then the messages that come while `last` runs, and then what that gives.
fn event_stream(
    first: Option<Value>,
    messages: mpsc::Receiver<Value>,
    last: impl Future<Output = Option<String>> + Send + 'static,
) -> Response {
    // A comment gets the headers past a proxy that waits for a body.
    let first = first.map_or(Event::default().comment(""), |it| {
        Event::default().data(it.to_string())
    });
    let last = AbortOnDropHandle::new(tokio::spawn(last));
    let rest = stream::unfold((messages, Some(last)), async |(mut messages, last)| {
        let mut last = last?;
        tokio::select! {
            biased;
            Some(message) = messages.recv() => Some((message.to_string(), (messages, Some(last)))),
            text = &mut last => {
                let text = text.ok().flatten();
                match messages.try_recv() {
                    Ok(message) => {
                        let again = AbortOnDropHandle::new(tokio::spawn(std::future::ready(text)));
                        Some((message.to_string(), (messages, Some(again))))
                    }
                    Err(_) => Some((text?, (messages, None))),
                }
            }
        }
    });
    let events = stream::iter([first]).chain(rest.map(|text| Event::default().data(text)));
    Sse::new(events.map(Ok::<_, Infallible>))
        .keep_alive(KeepAlive::default())
        .into_response()
}

/// Lets a session cancel one of its requests by id.
struct OpenRequest {
    client: Arc<McpClient>,
    id: String,
    cancelled: CancellationToken,
}

impl OpenRequest {
    fn new(client: &Arc<McpClient>, id: &Value) -> Self {
        let (id, cancelled) = (id.to_string(), CancellationToken::new());
        client
            .state()
            .requests
            .insert(id.clone(), cancelled.clone());
        Self {
            client: client.clone(),
            id,
            cancelled,
        }
    }

    async fn unless_cancelled<T>(self, work: impl Future<Output = T>) -> Option<T> {
        self.cancelled.run_until_cancelled(work).await
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.client.state().requests.remove(&self.id);
    }
}

pub(crate) fn accepts(request: &Parts, media_type: &str) -> bool {
    let accept = request.headers.get(ACCEPT).and_then(|it| it.to_str().ok());
    accept.is_some_and(|it| it.contains(media_type))
}

/// MCP clients take 405 to mean that there is no standing stream; 404 would be an error to them.
pub(crate) async fn no_stream() -> impl IntoResponse {
    (StatusCode::METHOD_NOT_ALLOWED, [("allow", "POST")])
}
