//! Calling a tool over MCP's HTTP transport.
//!
//! A call is first sent on its own, which llmwiki-serve and stateless servers accept. Only a server
//! that refuses it gets the `initialize` handshake.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use pontoon_plugin_api::http::{Headers, Response, Url};
use pontoon_plugin_api::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::lenient::{field, first, lenient_structs, parse};
use crate::target::Target;

pub const SEARCH_TOOL: &str = "llmwiki_context";
const STATELESS_VERSION: &str = "2026-07-28";
const SESSION_VERSION: &str = "2025-11-25";

/// What a stateless request says in place of a handshake.
static META: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
        "io.modelcontextprotocol/clientInfo": client_info(),
        "io.modelcontextprotocol/clientCapabilities": {},
    })
});

/// Where a configured source keeps its session between calls.
pub type SessionSlot = Mutex<Option<Arc<Session>>>;

pub struct Session {
    headers: Headers,
    has_id: bool,
}

/// Returns the tool's payload, as JSON text.
pub async fn call(
    target: &Target<'_>,
    tool: &str,
    arguments: &(impl Serialize + Sync),
) -> Result<String> {
    let call = ToolRequest {
        target,
        tool,
        arguments,
    };
    let slot = target.configured.map(|configured| &configured.session);
    let held = match slot {
        Some(slot) => slot.lock().await.clone(),
        None => None,
    };
    let refusal = match call.send(held.as_deref()).await {
        Err(failure) if failure.wants_session(held.is_some()) => failure,
        outcome => return outcome.map_err(|failure| failure.explain(target, tool)),
    };
    // Boxed, so that the common call does not carry the handshake's state.
    match Box::pin(call.send_in_new_session(slot, held)).await {
        Some(outcome) => outcome.map_err(|failure| failure.explain(target, tool)),
        None => Err(refusal.explain(target, tool)),
    }
}

struct ToolRequest<'a, A> {
    target: &'a Target<'a>,
    tool: &'a str,
    arguments: &'a A,
}

impl<A: Serialize + Sync> ToolRequest<'_, A> {
    async fn send(&self, session: Option<&Session>) -> Result<String, Failure> {
        let mut headers = match session {
            Some(session) => session.headers.clone(),
            None => headers(STATELESS_VERSION)?,
        };
        headers.set("mcp-method", "tools/call")?;
        headers.set("mcp-name", self.tool)?;
        let meta = session.is_none().then(|| &*META);
        let params = CallParams {
            name: self.tool,
            arguments: self.arguments,
            meta,
        };
        let (id, response) = request(self.target, &headers, "tools/call", &params).await?;
        read_result(response, id, |result| payload(result, self.tool)).await
    }

    /// `None` if the server will not open a session either.
    async fn send_in_new_session(
        &self,
        slot: Option<&SessionSlot>,
        refused: Option<Arc<Session>>,
    ) -> Option<Result<String, Failure>> {
        let target = self.target;
        let Some(slot) = slot else {
            // Nothing is kept about a source given in a request, so its session ends here.
            let session = open_session(target).await.ok()?;
            let outcome = self.send(Some(&session)).await;
            if session.has_id {
                // Servers need not support this; they then expire the session themselves.
                let _ = target
                    .delete(endpoint(target))
                    .headers(&session.headers)
                    .send()
                    .await;
            }
            return Some(outcome);
        };
        let session = {
            let mut slot = slot.lock().await;
            // Another call may have renewed it while this one waited.
            if slot.as_ref().map(Arc::as_ptr) == refused.as_ref().map(Arc::as_ptr) {
                *slot = open_session(target).await.ok().map(Arc::new);
            }
            slot.clone()?
        };
        Some(self.send(Some(&session)).await)
    }
}

async fn open_session(target: &Target<'_>) -> Result<Session, Failure> {
    let params = json!({ "protocolVersion": SESSION_VERSION, "capabilities": {}, "clientInfo": client_info() });
    // No version is agreed yet, so none is named in a header.
    let (id, response) = request(target, &accept()?, "initialize", &params).await?;
    let session_id = response.header("mcp-session-id").map(str::to_owned);
    let agreed: Initialized = read_result(response, id, |result| parse(result)).await?;
    let mut headers = headers(&first([agreed.version, SESSION_VERSION.into()]))?;
    if let Some(session_id) = &session_id {
        headers.set("mcp-session-id", session_id)?;
    }
    let notice = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    target
        .post(endpoint(target), &notice)
        .headers(&headers)
        .send()
        .await?;
    Ok(Session {
        headers,
        has_id: session_id.is_some(),
    })
}

async fn request(
    target: &Target<'_>,
    headers: &Headers,
    method: &str,
    params: &(impl Serialize + Sync),
) -> Result<(u64, Response)> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let body = Request {
        jsonrpc: "2.0",
        id,
        method,
        params,
    };
    Ok((
        id,
        target
            .post(endpoint(target), &body)
            .headers(headers)
            .send()
            .await?,
    ))
}

/// Finds the result of request `id` in a JSON or SSE response, and hands its JSON to `read`.
async fn read_result<T>(
    response: Response,
    id: u64,
    read: impl FnOnce(&str) -> Result<T>,
) -> Result<T, Failure> {
    if !response.is_event_stream() {
        let body = response.text().await?;
        return Ok(read(parse::<Envelope>(&body)?.result()?)?);
    }
    let (mut events, id) = (response.events(), id.to_string());
    while let Some(data) = events.next_data().await? {
        // Notifications and the server's own requests may come first.
        if let Ok(message) = parse::<Envelope>(&data)
            && message.method.is_empty()
            && (message.id == id || message.id.is_empty())
        {
            return Ok(read(message.result()?)?);
        }
    }
    Err(Error::unavailable("the source's event stream ended without a result").into())
}

/// Unwraps a tool's result, which servers wrap in many ways or not at all.
fn payload(result: &str, tool: &str) -> Result<String> {
    let is_object = |json: &&str| json.starts_with('{');
    let wrapper: ToolResult = parse(result)?;
    if wrapper.is_error == true {
        return Err(Error::failed(format!("the source's tool `{tool}` failed"))
            .hint("its own log may say why"));
    }
    if let Some(structured) = wrapper.structured.map(RawValue::get).filter(is_object) {
        let members: BTreeMap<String, &RawValue> = parse(structured)?;
        let named = members
            .get(tool)
            .map(|member| member.get())
            .filter(is_object);
        return Ok(named.unwrap_or(structured).to_owned());
    }
    if let Some(data) = wrapper.data.map(RawValue::get).filter(is_object) {
        return Ok(data.to_owned());
    }
    let blocks: Vec<Block> = wrapper
        .content
        .and_then(|it| field(it).ok())
        .unwrap_or_default();
    let mut texts = blocks.into_iter().map(|block| block.text);
    Ok(texts
        .find(|text| parse::<serde::de::IgnoredAny>(text).is_ok())
        .unwrap_or_else(|| result.to_owned()))
}

fn endpoint(target: &Target<'_>) -> Url {
    let path = target.url.path().trim_end_matches('/');
    if path.ends_with("/mcp") || path.ends_with("/mcp/stream") {
        target.url.clone()
    } else {
        target.route(&["mcp"])
    }
}

fn accept() -> Result<Headers> {
    let mut headers = Headers::new();
    headers.set("accept", "application/json, text/event-stream")?;
    Ok(headers)
}

fn headers(version: &str) -> Result<Headers> {
    let mut headers = accept()?;
    headers.set("mcp-protocol-version", version)?;
    Ok(headers)
}

fn client_info() -> Value {
    json!({ "name": "pontoon", "version": env!("CARGO_PKG_VERSION") })
}

enum Failure {
    /// A JSON-RPC error, of which only the code is safe to show.
    Rpc(Option<i32>),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Failure {
    fn wants_session(&self, in_session: bool) -> bool {
        match self {
            // Not initialised, an unsupported version, or a request that is invalid without them.
            Self::Rpc(code) => !in_session && matches!(code, Some(-32002 | -32022 | -32600)),
            // 404 is how a server says that a session has expired.
            Self::Other(error) => {
                matches!(error.status, Some(400 | 422)) || (in_session && error.status == Some(404))
            }
        }
    }

    fn explain(self, target: &Target<'_>, tool: &str) -> Error {
        match self {
            Self::Rpc(Some(-32601 | -32602)) if tool != SEARCH_TOOL => Error::unsupported(format!(
                "the source has no tool `{tool}` that takes this call"
            )),
            Self::Rpc(code) => {
                let code = code.map(|code| format!(" {code}")).unwrap_or_default();
                Error::failed(format!(
                    "the source answered `{tool}` with JSON-RPC error{code}"
                ))
                .hint("its own log may say why")
            }
            Self::Other(error) => target.advise(error),
        }
    }
}

#[derive(Serialize)]
struct Request<'a, P> {
    jsonrpc: &'static str,
    id: u64,
    method: &'a str,
    params: &'a P,
}

#[derive(Serialize)]
struct CallParams<'a, A> {
    name: &'a str,
    arguments: &'a A,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<&'a Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope<'a> {
    #[serde(deserialize_with = "field")]
    id: String,
    #[serde(deserialize_with = "field")]
    method: String,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

impl<'a> Envelope<'a> {
    fn result(self) -> Result<&'a str, Failure> {
        match (self.error, self.result) {
            (Some(error), _) => {
                let error = parse::<RpcError>(error.get()).unwrap_or_default();
                Err(Failure::Rpc(error.code.parse().ok()))
            }
            (None, Some(result)) => Ok(result.get()),
            (None, None) => Err(
                Error::bad_reply("the source's reply is not a JSON-RPC result")
                    .hint("check its URL and protocol")
                    .into(),
            ),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolResult<'a> {
    #[serde(rename = "isError")]
    is_error: Value,
    #[serde(borrow, rename = "structuredContent")]
    structured: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
    content: Option<&'a RawValue>,
}

lenient_structs! {
    struct Block {
        text: String,
    }

    struct RpcError {
        code: String,
    }

    struct Initialized {
        #[serde(rename = "protocolVersion")]
        version: String,
    }
}
