//! What every A2A route has in common: how a card is served, and the plain form of the llmwiki
//! programs, in which one message gets one finished reply and nothing is stored.

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::Object;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::fields::text;
use super::llmwiki::text::sha256;

/// A card differs by caller and follows the settings, so a client must ask again before each use.
const CARD_CACHING: &str = "private, max-age=0, must-revalidate";

/// The card, or 304 to a client that already has it.
pub(crate) fn card_response(request: &HeaderMap, card: &Value) -> Response {
    let body = card.to_string();
    let tag = format!("\"{:.32}\"", sha256(&body));
    let is_known = (request.get_all(IF_NONE_MATCH).iter())
        .flat_map(|it| it.to_str().unwrap_or_default().split(','))
        // A proxy that compresses a reply marks its tag as weak.
        .map(|it| it.trim().trim_start_matches("W/"))
        .any(|it| it == tag || it == "*");
    let caching = [(CACHE_CONTROL, CARD_CACHING), (ETAG, tag.as_str())];
    if is_known {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    (caching, [(CONTENT_TYPE, "application/json")], body).into_response()
}

/// A client's message, of either version.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClientMessage<'a> {
    pub message_id: Option<&'a str>,
    pub context_id: Option<&'a str>,
    pub role: Option<&'a str>,
    pub metadata: Option<&'a Object>,
    parts: Vec<&'a Object>,
}

impl<'a> ClientMessage<'a> {
    /// A field of the wrong type counts as absent.
    pub fn read(message: &'a Value) -> Option<Self> {
        let message = message.as_object()?;
        let parts = message.get("parts").and_then(Value::as_array);
        Some(Self {
            message_id: text(message, &["messageId"]),
            context_id: text(message, &["contextId"]),
            role: text(message, &["role"]),
            metadata: message.get("metadata").and_then(Value::as_object),
            parts: parts
                .into_iter()
                .flatten()
                .filter_map(Value::as_object)
                .collect(),
        })
    }

    pub fn texts(&self) -> Vec<&'a str> {
        self.parts
            .iter()
            .filter_map(|part| text(part, &["text"]))
            .collect()
    }
}

/// The body of `message:send`
#[derive(JsonSchema)]
#[schemars(extend("examples" = [{"message": {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "fog"}]}}]))]
#[expect(dead_code, reason = "the A2A library's types have no schemas")]
pub(crate) struct A2aMessage<'a> {
    message: ClientMessage<'a>,
    configuration: Option<Object>,
}

/// A finished reply: text for people, and one artifact for programs.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct PlainReply<'a, Status, Data> {
    status: Status,
    message: AgentMessage<'a>,
    artifacts: [Artifact<Data>; 1],
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct AgentMessage<'a> {
    role: &'static str,
    parts: [TextPart<'a>; 1],
}

#[derive(Serialize, JsonSchema)]
struct TextPart<'a> {
    kind: &'static str,
    text: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Artifact<Data> {
    name: &'static str,
    parts: [DataPart<Data>; 1],
}

#[derive(Serialize, JsonSchema)]
struct DataPart<Data> {
    kind: &'static str,
    data: Data,
}

impl<'a> AgentMessage<'a> {
    pub fn new(text: &'a str) -> Self {
        let parts = [TextPart { kind: "text", text }];
        Self {
            role: "agent",
            parts,
        }
    }
}

impl<'a, Status, Data> PlainReply<'a, Status, Data> {
    /// `name` is the artifact's.
    pub fn new(status: Status, text: &'a str, name: &'static str, data: Data) -> Self {
        let parts = [DataPart { kind: "data", data }];
        Self {
            status,
            message: AgentMessage::new(text),
            artifacts: [Artifact { name, parts }],
        }
    }
}
