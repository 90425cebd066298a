//! Calling a source's tool over MCP's HTTP transport.
//!
//! The source protocol sends a call on its own, which llmwiki-serve and stateless servers accept.
//! Only a server that refuses it gets a session, from rmcp's client.

mod session;

use std::collections::BTreeMap;

use pontoon_plugin_api::http::{Headers, Response, Url};
use pontoon_plugin_api::prelude::*;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, ProtocolVersion,
    RequestId, RequestMetaObject,
};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub use self::session::SessionSlot;
use crate::lenient::{field, lenient_structs, parse};
use crate::target::Target;

pub const SEARCH_TOOL: &str = "llmwiki_context";
const STATELESS_VERSION: ProtocolVersion = ProtocolVersion::V_2026_07_28;

/// Returns the tool's payload, as JSON text.
pub async fn call(target: &Target, slot: &SessionSlot, call: ToolCall) -> Result<String> {
    let tool = call.name.as_str();
    let params = CallToolRequestParams::new(tool.to_owned()).with_arguments(call.arguments);
    // Nothing is kept about a source given in a request.
    let slot = target.credentials.as_ref().map(|_| slot);
    // Boxed, so that the common call does not carry the handshake's state.
    let in_session = || Box::pin(session::call(target, slot, params.clone()));
    let mut outcome = None;
    if session::is_open(slot).await {
        outcome = in_session().await;
    }
    let outcome = match outcome {
        Some(outcome) => outcome,
        None => match call_alone(target, params.clone()).await {
            Err(refusal) if refusal.wants_session() => in_session().await.unwrap_or(Err(refusal)),
            outcome => outcome,
        },
    };
    payload(
        &outcome.map_err(|failure| failure.explain(target, tool))?,
        tool,
    )
}

async fn call_alone(target: &Target, mut params: CallToolRequestParams) -> Result<String, Failure> {
    let mut headers = accept()?;
    headers.set("mcp-protocol-version", STATELESS_VERSION.as_str())?;
    headers.set("mcp-method", "tools/call")?;
    headers.set("mcp-name", &params.name)?;
    // What a stateless request says in place of a handshake.
    let (client, capabilities) = (session::client_info(), Default::default());
    let meta = RequestMetaObject::with_client_context(STATELESS_VERSION, client, capabilities);
    params.meta = Some(meta);
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    let body = ClientJsonRpcMessage::request(request, RequestId::Number(1));
    let response = target
        .post(endpoint(target), &body)
        .headers(&headers)
        .send();
    let reply = read_reply(response.await?).await?;
    Ok(parse::<Envelope>(&reply)?.result()?.to_owned())
}

/// The JSON of the reply to a request, from a JSON or SSE response.
async fn read_reply(response: Response) -> Result<String> {
    if !response.is_event_stream() {
        return response.text().await;
    }
    let mut events = response.events();
    while let Some(data) = events.next_data().await? {
        // Notifications and the server's own requests may come first.
        if parse::<Envelope>(&data).is_ok_and(|it| it.method.is_empty()) {
            return Ok(data);
        }
    }
    Err(Error::unavailable(
        "the source's event stream ended without a result",
    ))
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

fn endpoint(target: &Target) -> Url {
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
    fn wants_session(&self) -> bool {
        match self {
            // Not initialised, an unsupported version, or a request that is invalid without them.
            Self::Rpc(code) => matches!(code, Some(-32002 | -32022 | -32600)),
            Self::Other(error) => matches!(error.status, Some(400 | 422)),
        }
    }

    fn explain(self, target: &Target, tool: &str) -> Error {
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope<'a> {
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
}
