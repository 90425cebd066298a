//! Reaches a server by streamable HTTP, with the operator's login if there is one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use pontoon_plugin_api::http::{Headers, Url};
use pontoon_plugin_api::prelude::*;
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::common::client_side_sse::{BoxedSseResponse, SseRetryPolicy};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};

use crate::oauth::Tokens;
use crate::pool::Server;

const WHO: &str = "the MCP server";
/// The host has its own limits on concurrent calls.
const MOST_REQUESTS: usize = 1024;

type HttpError = StreamableHttpError<reqwest::Error>;
type HeaderSet = HashMap<HeaderName, HeaderValue>;

pub(crate) async fn open(
    server: &Server,
    url: &Url,
    headers: &Headers,
) -> Result<StreamableHttpClientTransport<Authorized>> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    config.custom_headers = headers
        .as_map()
        .iter()
        // An optional variable that is not set leaves its header empty.
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    config.max_concurrent_requests = MOST_REQUESTS;
    config.max_sse_event_size = server.config.reply_limit();
    config.max_json_response_size = server.config.reply_limit();
    config.retry_config = Arc::new(Briefly);
    // A new session needs its subscriptions and its log level again, which the pool sees to.
    config.reinit_on_expired_session = false;
    let client = Authorized {
        http: server.http.pool_for(url).await?,
        tokens: (!headers.as_map().contains_key(AUTHORIZATION))
            .then(|| Tokens::new(&server.config, url)),
        stream_limit: server.config.reply_limit(),
    };
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// A broken stream is resumed a few times. After that, a replica should have the call.
#[derive(Debug)]
struct Briefly;

impl SseRetryPolicy for Briefly {
    fn retry(&self, tries: usize) -> Option<Duration> {
        (tries < 3).then(|| Duration::from_millis(100 << tries))
    }
}

/// Adds the stored access token to each request, and renews it once if it is refused.
#[derive(Clone)]
pub(crate) struct Authorized {
    http: reqwest::Client,
    tokens: Option<Tokens>,
    stream_limit: usize,
}

impl Authorized {
    async fn send<T, F>(&self, send: impl Fn(Option<String>) -> F) -> Result<T, HttpError>
    where
        F: Future<Output = Result<T, HttpError>>,
    {
        let Some(tokens) = &self.tokens else {
            return send(None).await;
        };
        let token = tokens.current().await?;
        match (send(token.clone()).await, token) {
            (Err(error), Some(refused)) if is_refusal(&error) => match tokens.renew(refused).await?
            {
                Some(token) => send(Some(token)).await,
                None => Err(error),
            },
            (sent, _) => sent,
        }
    }
}

impl StreamableHttpClient for Authorized {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: HeaderSet,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        self.post_message_with_response_limits(
            uri,
            message,
            session,
            token,
            headers,
            Default::default(),
        )
        .await
    }

    async fn post_message_with_response_limits(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: HeaderSet,
        limits: StreamableHttpResponseLimits,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let http = &self.http;
        self.send(|token| {
            http.post_message_with_response_limits(
                uri.clone(),
                message.clone(),
                session.clone(),
                token,
                headers.clone(),
                limits,
            )
        })
        .await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: HeaderSet,
    ) -> Result<(), HttpError> {
        self.send(|token| {
            self.http
                .delete_session(uri.clone(), session.clone(), token, headers.clone())
        })
        .await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: HeaderSet,
    ) -> Result<BoxedSseResponse, HttpError> {
        let (http, limit) = (&self.http, self.stream_limit);
        self.send(|token| {
            http.get_stream_with_max_sse_event_size(
                uri.clone(),
                session.clone(),
                last_event.clone(),
                token,
                headers.clone(),
                limit,
            )
        })
        .await
    }
}

fn is_refusal(error: &HttpError) -> bool {
    status_of(error) == Some(401)
}

fn status_of(error: &HttpError) -> Option<u16> {
    match error {
        HttpError::AuthRequired(_) => Some(401),
        HttpError::InsufficientScope(_) => Some(403),
        HttpError::SessionExpired => Some(404),
        HttpError::HttpStatus(it) => Some(it.status),
        // rmcp gives the other statuses only as text.
        HttpError::UnexpectedServerResponse(text) => {
            text.strip_prefix("HTTP ")?.get(..3)?.parse().ok()
        }
        _ => None,
    }
}

/// Whether the server refused the request because it no longer knows the session.
pub(crate) fn is_session_lost(error: &Error) -> bool {
    error.not_started && matches!(error.status, Some(400 | 404))
}

/// Says what went wrong without the URL, which may hold a key, or the server's own words.
pub(crate) fn explain(name: &str, error: &DynamicTransportError) -> Error {
    let login = format!("run `pontoon plugin login {name}`, or give a key in `headers`");
    let error = error.error.downcast_ref::<HttpError>();
    if let Some(status) = error.and_then(status_of) {
        let refusal = Error::from_status(WHO, status);
        let refusal = match status {
            401 | 403 => refusal.hint(&login),
            300..=399 => refusal.hint("set `url` to the address that it redirects to; a final `/` is often the difference"),
            404 | 405 => refusal.hint("check `url`; the server must speak streamable HTTP, and not only the older HTTP with SSE"),
            // Without the status, the host counts it against the whole server, and not one tool.
            502 | 503 => Error::unavailable(format!("{WHO} answered HTTP {status}")),
            _ => refusal,
        };
        let refusal = match error.and_then(retry_after) {
            Some(pause) => refusal.retry_after(pause),
            None => refusal,
        };
        let may_have_run = status == 408 || status >= 500;
        return if may_have_run {
            refusal
        } else {
            refusal.not_started()
        };
    }
    match error {
        Some(HttpError::Auth(it)) => crate::oauth::explain(it).hint(&login).not_started(),
        Some(HttpError::Client(it)) if it.is_connect() => {
            Error::unavailable(format!("{WHO} cannot be reached"))
                .hint("start it, or correct `url`")
                .not_started()
        }
        Some(HttpError::ResponseBodyTooLarge { .. }) => Error::failed(format!(
            "{WHO} sent a reply over the limit (`limits.reply_bytes`)"
        )),
        Some(
            HttpError::UnexpectedContentType(_)
            | HttpError::UnexpectedServerResponse(_)
            | HttpError::Deserialize(_),
        ) => Error::bad_reply(format!("{WHO} did not answer in MCP")).hint("check `url`"),
        Some(HttpError::ReservedHeaderConflict(header)) => {
            Error::invalid(format!("the header `{header}` is the protocol's own"))
                .hint("remove it from `headers`")
        }
        _ => Error::unavailable(format!("the connection to {WHO} broke")),
    }
}

fn retry_after(error: &HttpError) -> Option<Duration> {
    let HttpError::HttpStatus(it) = error else {
        return None;
    };
    Some(Duration::from_secs(
        it.retry_after.as_deref()?.trim().parse().ok()?,
    ))
}
