//! An endpoint as one client has it: who asks, and the way back while a request is served.

use std::sync::Arc;

use pontoon_engine::Caller;
use pontoon_plugin_api::{ClientInfo, Context, Error, ErrorKind, IntoField, Object};
use rmcp::RoleServer;
use rmcp::model::{ErrorCode, InputResponses, RequestMetaObject, Tool};
use rmcp::service::RequestContext;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::exchange::{Exchange, Step};
use super::line::Line;
use super::news::News;
use super::parked::Resumption;
use super::progress::Progress;
use super::{McpClient, McpEndpoint, ParkedCalls, convert};
use crate::http::App;

pub(super) type Request = RequestContext<RoleServer>;

/// What an exchange needs of the request that it serves.
pub(super) struct Origin<'a> {
    pub cx: Context,
    pub meta: &'a RequestMetaObject,
    pub line: Line,
    pub cancelled: &'a CancellationToken,
}

/// Keys of `_meta` that start so describe one hop of the protocol.
const RESERVED_META: &str = "io.modelcontextprotocol/";

/// An endpoint, served to one client.
#[derive(Clone)]
pub(crate) struct McpServer {
    pub(super) app: App,
    caller: Caller,
    pub(super) endpoint: Arc<dyn McpEndpoint>,
    pub client: Arc<McpClient>,
    pub parked: ParkedCalls,
    /// None on a pipe, where each request brings its own.
    pub(super) line: Option<Line>,
    /// Cancelled when a client on a pipe has left.
    pub(super) ended: CancellationToken,
    /// The tool that this request calls, if it wants arguments repeated in headers.
    pub mirrored: Option<Tool>,
}

impl McpServer {
    pub fn new(app: App, caller: Caller, endpoint: impl McpEndpoint + 'static) -> Self {
        Self {
            client: McpClient::new(&app.engine, ClientInfo::default(), None),
            ended: app.stopping.child_token(),
            app,
            caller,
            endpoint: Arc::new(endpoint),
            parked: ParkedCalls::default(),
            line: None,
            mirrored: None,
        }
    }

    pub(super) fn context_for(&self, client: ClientInfo) -> Context {
        let cx = self.app.engine.context(&self.caller);
        cx.with_call(|call| call.client = Some(client))
    }

    pub(super) fn context(&self, request: &Request) -> Context {
        let mut info = self.client.state().info.clone();
        info.revision = request
            .protocol_version()
            .map(|it| it.to_string())
            .unwrap_or_default();
        if info.is_stateless() {
            info.capabilities = convert::capabilities(json!(request.client_capabilities()));
            let level = request.meta.get(&format!("{RESERVED_META}logLevel"));
            info.log_level = level.and_then(Value::as_str).unwrap_or_default().into();
        }
        self.context_for(info)
    }

    pub(super) fn origin<'a>(&self, request: &'a Request) -> Origin<'a> {
        let on_pipe = || Line::Peer(request.peer.clone());
        Origin {
            cx: self.context(request),
            meta: &request.meta,
            line: self.line.clone().unwrap_or_else(on_pipe),
            cancelled: &request.ct,
        }
    }

    /// A handshake starts no server to learn its instructions.
    pub(super) async fn instructions(&self, request: &Request) -> Option<String> {
        let cx = self
            .context(request)
            .with_call(|call| call.cached_only = true);
        Some(self.endpoint.instructions(&cx).await).filter(|it| !it.is_empty())
    }

    /// Serves a request during which an adapter may talk to the client. `subject` is what it names,
    /// and `round` what it brings from the round before. `work` is given its further fields.
    pub(super) async fn exchange<F>(
        &self,
        origin: Origin<'_>,
        subject: &str,
        round: (Option<InputResponses>, Option<String>),
        work: impl FnOnce(Arc<dyn McpEndpoint>, Context, Object) -> F,
    ) -> pontoon_plugin_api::Result<Value>
    where
        F: Future<Output = pontoon_plugin_api::Result<Value>> + Send + 'static,
    {
        let (cx, extra) = (origin.cx, further_fields(origin.meta, round));
        let client = cx.client.clone().unwrap_or_default();
        if client.lasting {
            self.client
                .state()
                .last_call
                .get_or_insert_with(|| pontoon_plugin_api::Call::clone(&cx));
        }
        let line = origin.line;
        let token = origin
            .meta
            .get_progress_token()
            .filter(|_| !matches!(line, Line::Closed));
        let subject = format!("{} {subject}", self.caller.name);
        let mut exchange = match self
            .parked
            .resume(&subject, &extra)
            .map_err(|it| it.rpc(ErrorCode::INVALID_PARAMS.0, None))?
        {
            Resumption::None => Exchange::new(cx, token.is_some(), |cx| {
                work(self.endpoint.clone(), cx, extra)
            }),
            Resumption::Answered(exchange) => exchange,
            Resumption::Unanswered(again) => return Ok(again),
        };
        let progress = token.map(|token| Progress {
            token: json!(token),
            last: None,
        });
        let advancing = exchange.advance(&line, &client, progress);
        match origin.cancelled.run_until_cancelled(advancing).await {
            Some(Step::Done(result)) => result,
            Some(Step::NeedsInput(question)) => self.parked.park(subject, exchange, question),
            None => Err(Error::new(ErrorKind::Cancelled, "the call was cancelled")),
        }
    }

    /// Ends when the client has gone.
    pub(super) fn tell_news(&self, line: Line) -> impl Future<Output = ()> + use<> {
        let cx = self.context_for(self.client.state().info.clone());
        let mut news = News::new(&self.app.engine, cx, self.client.clone(), false);
        async move {
            loop {
                for message in news.next().await {
                    if !line.notify(message).await {
                        return;
                    }
                }
            }
        }
    }
}

/// What of a request is for the adapter, besides its name and arguments.
fn further_fields(
    meta: &RequestMetaObject,
    (answers, state): (Option<InputResponses>, Option<String>),
) -> Object {
    let mut meta: Object = json!(meta).into_field();
    meta.retain(|key, _| key != "progressToken" && !key.starts_with(RESERVED_META));
    let fields = [
        (
            "_meta",
            Some(meta).filter(|it| !it.is_empty()).map(Value::from),
        ),
        ("inputResponses", answers.map(|it| json!(it))),
        ("requestState", state.map(Value::from)),
    ];
    fields
        .into_iter()
        .filter_map(|(key, value)| Some((key.into(), value?)))
        .collect()
}
