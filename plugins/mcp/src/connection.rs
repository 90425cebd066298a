//! One process of a server, or one session with it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_plugin_api::prelude::*;
use rmcp::model::{
    CancelledNotificationParam, ClientConfig, ClientNotification, ClientRequest,
    CustomNotification, CustomRequest, Implementation, ProtocolVersion, RequestId, ServerPeerInfo,
    ServerResult,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RequestHandle,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::convert;
use crate::inbox::{Inbox, Mailbox};
use crate::lists::Lists;
use crate::pool::Server;
use crate::settings::Address;
use crate::transport::stdio::{self, Process};
use crate::transport::{InOrder, Responder, http, untyped};
use crate::turns::Turns;

/// How long a process may leave a ping unanswered, after a call to it was given up.
const PING_TIMEOUT: Duration = Duration::from_secs(5);
const ACKNOWLEDGE_TIMEOUT: Duration = Duration::from_secs(2);

/// What a server is told of its client.
#[derive(Clone)]
pub(crate) struct Greeting {
    pub capabilities: Object,
    /// The revision without a handshake is tried first.
    pub prefers_stateless: bool,
}

pub(crate) struct Connection {
    server: Arc<Server>,
    peer: Peer<RoleClient>,
    process: Option<Arc<Process>>,
    pub info: Arc<ServerPeerInfo>,
    pub greeting: Greeting,
    pub inbox: Arc<Inbox>,
    pub turns: Turns,
    lists: tokio::sync::Mutex<Option<Arc<Lists>>>,
    /// What it has been told since the handshake.
    pub told: tokio::sync::Mutex<Told>,
    listening: Mutex<Option<RequestHandle<RoleClient>>>,
    closed: CancellationToken,
    _close: DropGuard,
}

#[derive(Default)]
pub(crate) struct Told {
    pub is_ready: bool,
    /// A position in the log levels.
    pub log_level: Option<usize>,
    pub roots_version: u64,
}

impl Greeting {
    /// Names the lists that a server gives to this greeting.
    pub fn variant(&self) -> String {
        json!([self.prefers_stateless, self.capabilities]).to_string()
    }
}

impl Connection {
    /// Tries the preferred revision, and then the other. Some servers exit at a method that they do
    /// not know, so each try has a process of its own.
    pub async fn open(server: Arc<Server>, inbox: Arc<Inbox>, greeting: Greeting) -> Result<Self> {
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let legacy_version = Some(ProtocolVersion::V_2025_11_25);
        let modes = match greeting.prefers_stateless {
            true => [
                ClientLifecycleMode::Auto {
                    preferred_versions,
                    legacy_version,
                },
                ClientLifecycleMode::Initialize,
            ],
            false => [
                ClientLifecycleMode::Initialize,
                ClientLifecycleMode::Discover { preferred_versions },
            ],
        };
        let [first, second] = modes.map(|mode| Self::connect(&server, &inbox, &greeting, mode));
        let tries = async {
            match Box::pin(first).await {
                Err(error)
                    if error.rpc.is_some()
                        || error.status == Some(400)
                        || greeting.prefers_stateless =>
                {
                    Box::pin(second).await.map_err(|_| error)
                }
                opened => opened,
            }
        };
        let limit = server.config.start_timeout;
        let opened = timeout(limit, tries).await.unwrap_or_else(|_| {
            let message = format!(
                "the MCP server did not start within {} s",
                limit.as_secs_f64()
            );
            Err(Error::new(ErrorKind::TimedOut, message)
                .hint("if it is only slow, raise its `start_timeout`"))
        });
        opened.map_err(|error| {
            match error.rpc {
                Some(_) => {
                    Error::unavailable(format!("the MCP server refused the handshake: {error}"))
                }
                None => error,
            }
            .not_started()
        })
    }

    async fn connect(
        server: &Arc<Server>,
        inbox: &Arc<Inbox>,
        greeting: &Greeting,
        mode: ClientLifecycleMode,
    ) -> Result<Self> {
        let capabilities = serde_json::from_value(greeting.capabilities.clone().into());
        let about = Implementation::new("pontoon", env!("CARGO_PKG_VERSION"));
        let mut info = ClientConfig::new(capabilities.unwrap_or_default(), about);
        info.protocol_version = ProtocolVersion::V_2025_11_25;
        let responder = Responder {
            inbox: inbox.clone(),
            info,
        };
        let (closed, close, process, served);
        match &server.config.address {
            Address::Command { program, cwd } => {
                let (pipes, started) = stdio::spawn(server, program, cwd).await?;
                (closed, process) = (started.stop.clone(), Some(started));
                close = closed.clone().drop_guard();
                served = responder
                    .serve_with_lifecycle(InOrder(pipes, inbox.clone()), mode)
                    .await;
            }
            Address::Url { url, headers } => {
                let transport = http::open(server, url, headers).await?;
                (closed, process) = (CancellationToken::new(), None);
                close = closed.clone().drop_guard();
                served = responder
                    .serve_with_lifecycle(InOrder(transport, inbox.clone()), mode)
                    .await;
            }
        }
        let mut service = match served {
            Ok(service) => service,
            Err(error) => return Err(explain_handshake(server, process.as_deref(), error).await),
        };
        let (peer, stop) = (service.peer().clone(), closed.clone());
        // Over HTTP, closing ends the session on the server.
        server.tasks.spawn(async move {
            stop.cancelled().await;
            let _ = service.close().await;
        });
        Ok(Self {
            info: peer
                .peer_info()
                .ok_or_else(|| Error::bad_reply("the MCP server did not introduce itself"))?,
            server: server.clone(),
            peer,
            process,
            greeting: greeting.clone(),
            inbox: inbox.clone(),
            turns: Turns::default(),
            lists: Default::default(),
            told: Default::default(),
            listening: Mutex::default(),
            closed,
            _close: close,
        })
    }

    pub fn is_stateless(&self) -> bool {
        !self.info.protocol_version.has_initialize()
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_cancelled() || self.peer.is_transport_closed()
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    /// Its lists, fetched again if it has said that they changed. They are cached while `is_fresh`:
    /// after a call, they may be one caller's alone.
    pub async fn lists(&self, is_fresh: bool) -> Result<Arc<Lists>> {
        let mut held = self.lists.lock().await;
        if self.inbox.are_lists_stale.swap(false, SeqCst) {
            *held = None;
        }
        if let Some(lists) = &*held {
            return Ok(lists.clone());
        }
        let lists = held
            .insert(Arc::new(
                Lists::fetch(self, self.server.config.start_timeout).await?,
            ))
            .clone();
        let is_first = self.inbox.has_listed.set(()).is_ok();
        let has_changed = is_fresh && self.server.cache.put(&self.greeting.variant(), &lists);
        if is_first && has_changed || self.inbox.are_lists_stale.load(SeqCst) {
            self.server.config.setup.host.tools_changed();
        }
        Ok(lists)
    }

    /// Its lists as they were last fetched, unless that is going on now.
    pub fn last_lists(&self) -> Option<Arc<Lists>> {
        self.lists.try_lock().ok()?.clone()
    }

    /// A request of the plugin's own.
    pub async fn request(&self, method: &str, params: Object) -> Result<Object> {
        self.request_for(None, method, params).await
    }

    /// A request for the call that has this mailbox. Dropping the future cancels it.
    pub async fn request_for(
        &self,
        mailbox: Option<&Mailbox>,
        method: &str,
        params: Object,
    ) -> Result<Object> {
        let sent = self.send(method, params).await?;
        if let Some(mailbox) = mailbox {
            *mailbox.sent.lock() = Some((sent.id.clone(), json!(sent.progress_token)));
        }
        let mut waiting = CancelOnDrop {
            connection: self,
            mailbox,
            id: Some(sent.id.clone()),
        };
        let response = sent.await_response().await;
        waiting.id = None;
        match response {
            Ok(ServerResult::CustomResult(result)) => Ok(result.0.into_field()),
            Ok(typed) => Ok(untyped(&typed)),
            Err(error) => Err(self.explain(error).await),
        }
    }

    async fn send(&self, method: &str, mut params: Object) -> Result<RequestHandle<RoleClient>> {
        let mut options = PeerRequestOptions::no_options();
        options.meta = params
            .shift_remove("_meta")
            .and_then(|it| serde_json::from_value(it).ok());
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params.into())));
        match self.peer.send_cancellable_request(request, options).await {
            Ok(sent) => Ok(sent),
            Err(error) => Err(self.explain(error).await.not_started()),
        }
    }

    pub async fn notify(&self, method: &str) {
        let notification =
            ClientNotification::CustomNotification(CustomNotification::new(method, None));
        let _ = self.peer.send_notification(notification).await;
    }

    /// In the revision without a handshake, all news comes by one standing request. This replaces
    /// it, with `again`, or if it has ended.
    pub async fn listen(&self, again: bool) {
        let is_open = |it: &RequestHandle<RoleClient>| it.rx.is_empty();
        if !self.is_stateless() || !again && self.listening.lock().as_ref().is_some_and(is_open) {
            return;
        }
        let (has, uris) = (
            json!(self.info.capabilities),
            self.inbox.subscriptions.uris(),
        );
        let changing = ["tools", "prompts", "resources"]
            .into_iter()
            .filter(|it| has[it]["listChanged"] == true);
        let mut wanted: Object = changing
            .map(|it| (format!("{it}ListChanged"), Value::Bool(true)))
            .collect();
        wanted.extend((!uris.is_empty()).then(|| ("resourceSubscriptions".into(), json!(uris))));
        let mut next = None;
        if !wanted.is_empty() {
            let acknowledged = self.inbox.acknowledged.notified();
            next = self
                .send(
                    "subscriptions/listen",
                    json!({"notifications": wanted}).into_field(),
                )
                .await
                .ok();
            if again {
                let _ = timeout(ACKNOWLEDGE_TIMEOUT, acknowledged).await;
            }
        }
        let old = std::mem::replace(&mut *self.listening.lock(), next);
        if let Some(old) = old.filter(is_open) {
            let _ = old.cancel(None).await;
        }
    }

    async fn explain(&self, error: ServiceError) -> Error {
        let error = match (error, &self.process) {
            (ServiceError::McpError(error), _) => convert::error(error),
            (_, Some(process)) => {
                let error = process.explain_end().await;
                self.close();
                error
            }
            (ServiceError::TransportSend(error), None) => {
                http::explain(self.server.config.name(), &error)
            }
            (_, None) => Error::unavailable("the connection to the MCP server broke"),
        };
        // Many servers refuse an unknown session with 400 and a JSON-RPC error, where 404 is meant.
        let names_session = error
            .rpc
            .as_ref()
            .is_some_and(|it| matches!(it.code, -32001 | -32000 | -32600))
            && ["session id", "session not found", "not initialized"]
                .iter()
                .any(|it| error.message.to_lowercase().contains(it));
        match self.process.is_none()
            && !self.is_stateless()
            && (names_session || http::is_session_lost(&error))
        {
            true => {
                self.close();
                Error::unavailable("the MCP server has ended the session").not_started()
            }
            false => error,
        }
    }
}

async fn explain_handshake(
    server: &Server,
    process: Option<&Process>,
    mut error: ClientInitializeError,
) -> Error {
    use ClientInitializeError::{
        ConnectionClosed, JsonRpcError, LegacyFallbackFailed, NoCompatibleProtocolVersion,
        TransportError,
    };
    if let LegacyFallbackFailed { fallback, .. } = error {
        error = *fallback;
    }
    match (error, process) {
        (JsonRpcError(error), _) => convert::error(error),
        (ConnectionClosed(_) | TransportError { .. }, Some(process)) => process.explain_end().await,
        (TransportError { error, .. }, None) => http::explain(server.config.name(), &error),
        (ConnectionClosed(_), None) => Error::unavailable("the connection to the MCP server broke"),
        (error @ NoCompatibleProtocolVersion { .. }, _) => Error::unavailable(error),
        _ => Error::bad_reply("the server's answer to the handshake is not MCP"),
    }
}

/// Passes on the cancellation of a request, and ends a process that turns out to hang.
struct CancelOnDrop<'a> {
    connection: &'a Connection,
    mailbox: Option<&'a Mailbox>,
    id: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let (peer, inbox) = (self.connection.peer.clone(), &self.connection.inbox);
        self.mailbox.inspect(|it| inbox.note_abandoned(it));
        // A list is given up sooner than a call, and the server may only be busy with one.
        let process = self
            .connection
            .process
            .clone()
            .filter(|_| self.mailbox.is_some());
        runtime.spawn(async move {
            let _ = peer
                .notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                .await;
            let ping = peer.send_request(ClientRequest::PingRequest(Default::default()));
            if let Some(process) = process
                && timeout(PING_TIMEOUT, ping).await.is_err()
            {
                process.fail("stopped answering");
            }
        });
    }
}
