//! From the body of a run to the engine's question.

use axum::http::StatusCode;
use pontoon_engine::ask::{Mode, Question};
use pontoon_plugin_api::prelude::*;
use serde_json::Value;

use super::options::{self, refusal};
use crate::http::{ApiError, App};
use crate::shared::a2a::ClientMessage;
use crate::shared::fields::{field, text};
use crate::shared::sources::address::usual;
use crate::shared::sources::listing::{self, resolve};

const MODES: [Mode; 3] = [Mode::EvidenceOnly, Mode::Delegated, Mode::Hybrid];
const ROLES: [&str; 4] = ["user", "agent", "ROLE_USER", "ROLE_AGENT"];
const LONGEST_HISTORY: u64 = 12;

pub(crate) fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::EvidenceOnly => "evidence-only",
        Mode::Delegated => "delegated-runtime",
        Mode::Hybrid => "hybrid",
    }
}

/// As [`read`], for an edge whose errors have no codes.
pub(crate) fn question(app: &App, rights: &Rights, body: &Object) -> Result<Question> {
    read(app, rights, body).map_err(Error::invalid)
}

/// The question with its options.
pub(crate) fn read(app: &App, rights: &Rights, body: &Object) -> Result<Question, ApiError> {
    let data = body.get("data").and_then(Value::as_object).unwrap_or(body);
    let get = |key: &str| field(data, &[key]).or_else(|| field(body, &[key]));
    let mut question = plain(app, rights, body).map_err(ApiError::bad_request)?;
    question.context = options::conversation(data, body);
    question.retrieval = get("retrieval")
        .map(options::retrieval)
        .transpose()
        .map_err(refusal("invalid_retrieval_intent"))?
        .map(Box::new);
    get("retrievalGuidance")
        .map(options::check_guidance)
        .transpose()
        .map_err(refusal("invalid_retrieval_guidance"))?;
    question.expansion = get("graphContext")
        .map_or(Ok(None), options::expansion)
        .map_err(refusal("invalid_graph_context"))?
        .map(Box::new);
    let graphless = question
        .sources
        .iter()
        .flatten()
        .find(|(source, _)| listing::is_a2a(source));
    if let Some((source, _)) =
        graphless.filter(|_| question.expansion.as_ref().is_some_and(|it| it.required))
    {
        let error = Error::invalid(format!(
            "the A2A source `{}` has no graph to widen",
            source.id
        ));
        return Err(refusal("graph_context_unsupported")(
            error.hint("set `graphContext.fallback` to omit"),
        ));
    }
    Ok(question)
}

/// The bridge's code for a question that the engine could not ask.
pub(crate) fn unasked(error: Error) -> ApiError {
    match error.kind {
        ErrorKind::Unsupported => refusal("retrieval_mode_unsupported")(error),
        ErrorKind::Denied => ApiError::forbidden(error),
        ErrorKind::RateLimited => ApiError::new(StatusCode::TOO_MANY_REQUESTS, "overloaded", error),
        ErrorKind::Unavailable => {
            ApiError::new(StatusCode::BAD_GATEWAY, "graph_context_failed", error)
        }
        _ => ApiError::bad_request(error),
    }
}

/// Reads a run's fields from `data`, else from the top level. Unknown ones are ignored.
fn plain(app: &App, rights: &Rights, body: &Object) -> Result<Question> {
    let data = body.get("data").and_then(Value::as_object).unwrap_or(body);
    let get = |keys: &[&str]| field(data, keys).or_else(|| field(body, keys));
    let said = get(&["message"])
        .and_then(ClientMessage::read)
        .map(|it| message_text(&it))
        .transpose()?;
    let query = text(data, &["query"])
        .or_else(|| text(body, &["query"]))
        .map(str::to_owned);
    let text = query.or(said).filter(|it| !it.is_empty()).ok_or_else(|| {
        Error::invalid("there is no question").hint("send `query`, or a `message` with a text part")
    })?;
    let inline = get(&["knowledgeSources", "knowledge_sources"])
        .map(listing::inline)
        .transpose()?;
    let usable = |source| Some((resolve(app, source).ok()?, Query::default()));
    let history_length = get(&["configuration"]).and_then(|it| it["historyLength"].as_u64());
    Ok(Question {
        text,
        history: get(&["messages"]).map(history).unwrap_or_default(),
        history_length: history_length.map(|length| length.min(LONGEST_HISTORY) as usize),
        mode: get(&["orchestrationMode", "mode"])
            .map(mode)
            .transpose()?
            .unwrap_or_default(),
        sources: Some(match &inline {
            Some(list) => list.iter().filter_map(usable).collect(),
            None => usual(app, rights)
                .map(|source| (source, Query::default()))
                .collect(),
        }),
        graph: true,
        ..Question::default()
    })
}

fn mode(name: &Value) -> Result<Mode> {
    MODES
        .into_iter()
        .find(|mode| name.as_str().map(str::trim) == Some(mode_name(*mode)))
        .ok_or_else(|| {
            Error::invalid("the orchestration mode is unknown")
                .hint(format!("choose from {}", MODES.map(mode_name).join(", ")))
        })
}

fn message_text(message: &ClientMessage) -> Result<String> {
    if !message.role.is_some_and(|role| ROLES.contains(&role)) {
        return Err(Error::invalid("`message.role` is missing or unknown")
            .hint(format!("choose from {}", ROLES.join(", "))));
    }
    Ok(message.texts().join("\n"))
}

/// The turns of the user and the assistant. A client cannot add system messages.
fn history(messages: &Value) -> Vec<Message> {
    let turn = |message: &Value| {
        let role = match message["role"].as_str()? {
            "user" => Role::User,
            "assistant" => Role::Assistant,
            _ => return None,
        };
        Some(Message::new(
            role,
            text(message.as_object()?, &["content"])?,
        ))
    };
    messages
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(turn)
        .collect()
}
