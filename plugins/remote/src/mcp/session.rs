//! rmcp's client, on Pontoon's HTTP client, which holds each request to the limits and the policy.

use std::collections::HashMap;
use std::sync::Arc;

use http::{HeaderName, HeaderValue};
use pontoon_plugin_api::http::Headers;
use pontoon_plugin_api::prelude::*;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientConfig, ClientJsonRpcMessage, ClientRequest,
    Implementation, ProtocolVersion,
};
use rmcp::service::RunningService;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse,
};
use rmcp::{RoleClient, ServiceError, ServiceExt};

use tokio::sync::Mutex;

use super::{Failure, accept, endpoint, read_reply};
use crate::lenient::parse;
use crate::target::Target;

type Session = RunningService<RoleClient, ClientConfig>;
type HttpError = StreamableHttpError<Error>;
type MoreHeaders = HashMap<HeaderName, HeaderValue>;

/// Where a configured source keeps its session between calls.
pub type SessionSlot = Mutex<Option<Session>>;

pub(super) fn client_info() -> Implementation {
    Implementation::new("pontoon", env!("CARGO_PKG_VERSION"))
}

pub(super) async fn is_open(slot: Option<&SessionSlot>) -> bool {
    match slot {
        Some(slot) => slot.lock().await.is_some(),
        None => false,
    }
}

/// The call's result as JSON; none if the server will not open a session.
pub(super) async fn call(
    target: &Target,
    slot: Option<&SessionSlot>,
    params: CallToolRequestParams,
) -> Option<Result<String, Failure>> {
    let own = SessionSlot::default();
    let peer = {
        let mut kept = slot.unwrap_or(&own).lock().await;
        if kept.as_ref().is_none_or(|it| it.is_transport_closed()) {
            *kept = open(target).await;
        }
        kept.as_ref()?.peer().clone()
    };
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    let result = peer.send_request(request).await.map_err(failure);
    if let Some(session) = own.into_inner() {
        let _ = session.cancel().await;
    }
    Some(result.and_then(|it| Ok(serde_json::to_string(&it).map_err(Error::failed)?)))
}

async fn open(target: &Target) -> Option<Session> {
    let config = StreamableHttpClientTransportConfig::with_uri(endpoint(target).as_str());
    let transport = StreamableHttpClientTransport::with_client(target.clone(), config);
    let client = ClientConfig::new(Default::default(), client_info());
    let client = client.with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    client.serve(transport).await.ok()
}

fn failure(error: ServiceError) -> Failure {
    let cause = match error {
        ServiceError::McpError(error) => return Failure::Rpc(Some(error.code.0)),
        ServiceError::TransportSend(sending) => sending.error.downcast::<HttpError>().ok(),
        _ => None,
    };
    Failure::Other(match cause.map(|it| *it) {
        Some(HttpError::Client(error)) => error,
        _ => Error::unavailable("the session with the source broke off"),
    })
}

impl StreamableHttpClient for Target {
    type Error = Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        more: MoreHeaders,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let exchange = async {
            let request = self.post(endpoint(self), &message);
            let response = request
                .headers(&headers(session.as_deref(), &more)?)
                .send()
                .await?;
            if !matches!(message, ClientJsonRpcMessage::Request(_)) {
                return Ok(StreamableHttpPostResponse::Accepted);
            }
            let id = response.header("mcp-session-id").map(str::to_owned);
            Ok(StreamableHttpPostResponse::Json(
                parse(&read_reply(response).await?)?,
                id,
            ))
        };
        exchange.await.map_err(|error: Error| match error.status {
            Some(400 | 404) if session.is_some() => HttpError::SessionExpired,
            _ => HttpError::Client(error),
        })
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        more: MoreHeaders,
    ) -> Result<(), HttpError> {
        let headers = headers(Some(&session), &more).map_err(HttpError::Client)?;
        // Servers need not support this; they then expire the session themselves.
        let _ = self.delete(endpoint(self)).headers(&headers).send().await;
        Ok(())
    }

    /// A source has nothing to say between calls.
    async fn get_stream(
        &self,
        _: Arc<str>,
        _: Option<Arc<str>>,
        _: Option<String>,
        _: Option<String>,
        _: MoreHeaders,
    ) -> Result<BoxedSseResponse, HttpError> {
        Err(HttpError::ServerDoesNotSupportSse)
    }
}

fn headers(session: Option<&str>, more: &MoreHeaders) -> Result<Headers> {
    let mut headers = accept()?;
    for (name, value) in more {
        headers.set(name.as_str(), value.to_str().unwrap_or_default())?;
    }
    if let Some(id) = session {
        headers.set("mcp-session-id", id)?;
    }
    Ok(headers)
}
