//! From the body of a run to the engine's question.

use axum::http::StatusCode;
use pontoon_engine::ask::{Mode, Question};
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::options::{self, GraphContext, RetrievalIntent, refusal};
use crate::http::{ApiError, App};
use crate::shared::a2a::ClientMessage;
use crate::shared::fields::{field, text};
use crate::shared::sources::address::default_sources;
use crate::shared::sources::descriptor::Descriptor;
use crate::shared::sources::listing::{self, resolve};

const ROLES: [&str; 4] = ["user", "agent", "ROLE_USER", "ROLE_AGENT"];
const LONGEST_HISTORY: u64 = 12;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Mode", rename_all = "kebab-case")]
#[schemars(rename = "OrchestrationMode")]
pub(crate) enum OrchestrationMode {
    EvidenceOnly,
    #[serde(rename = "delegated-runtime")]
    Delegated,
    Hybrid,
}

/// `query`, or an A2A `message`. The fields may also be under `data`. Unknown ones are ignored
#[derive(JsonSchema)]
#[schemars(rename = "Question", rename_all = "camelCase")]
#[schemars(extend("examples" = [{"query": "When does the ferry stop for fog?"}]))]
pub(crate) struct RunRequest<'a> {
    query: Option<&'a str>,
    message: Option<ClientMessage<'a>>,
    /// evidence-only returns passages and asks no model
    #[schemars(with = "Option<OrchestrationMode>")]
    mode: Option<&'a Value>,
    #[schemars(with = "Option<Vec<Descriptor>>")]
    knowledge_sources: Option<&'a Value>,
    #[schemars(with = "Option<Vec<Turn>>")]
    messages: Vec<Turn<'a>>,
    #[schemars(skip)]
    history_length: Option<u64>,
    #[schemars(with = "Option<RetrievalIntent>")]
    retrieval: Option<&'a Value>,
    retrieval_guidance: Option<&'a Value>,
    #[schemars(with = "Option<GraphContext>")]
    graph_context: Option<&'a Value>,
    #[schemars(skip)]
    conversation: Object,
}

#[derive(JsonSchema)]
struct Turn<'a> {
    role: &'a str,
    content: &'a str,
}

/// The question with its options.
pub(crate) fn read(app: &App, rights: &Rights, body: &Object) -> Result<Question, ApiError> {
    let request = RunRequest::new(body);
    let mut question = request
        .question(app, rights)
        .map_err(ApiError::bad_request)?;
    question.context = request.conversation;
    if let Some(intent) = request.retrieval {
        let retrieval = options::retrieval(intent).map_err(refusal("invalid_retrieval_intent"))?;
        question.retrieval = Some(retrieval.into());
    }
    if let Some(guidance) = request.retrieval_guidance {
        options::check_guidance(guidance).map_err(refusal("invalid_retrieval_guidance"))?;
    }
    if let Some(context) = request.graph_context {
        let expansion = options::expansion(context).map_err(refusal("invalid_graph_context"))?;
        question.expansion = expansion.map(Box::new);
    }
    let mut sources = question.sources.iter().flatten();
    if question.expansion.as_ref().is_some_and(|it| it.required)
        && let Some((source, _)) = sources.find(|(source, _)| listing::is_a2a(source))
    {
        let message = format!("the A2A source `{}` has no graph to widen", source.id);
        let error = Error::invalid(message).hint("set `graphContext.fallback` to omit");
        return Err(refusal("graph_context_unsupported")(error));
    }
    Ok(question)
}

/// The bridge's code for a question that the engine could not ask.
pub(crate) fn ask_error(error: Error) -> ApiError {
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

impl<'a> RunRequest<'a> {
    fn new(body: &'a Object) -> Self {
        let data = body.get("data").and_then(Value::as_object).unwrap_or(body);
        let get = |keys: &[&str]| field(data, keys).or_else(|| field(body, keys));
        let turn = |message: &'a Value| {
            let content = text(message.as_object()?, &["content"])?;
            let role = message["role"].as_str()?;
            Some(Turn { role, content })
        };
        let messages = get(&["messages"]).and_then(Value::as_array);
        Self {
            query: text(data, &["query"]).or_else(|| text(body, &["query"])),
            message: get(&["message"]).and_then(ClientMessage::read),
            mode: get(&["orchestrationMode", "mode"]),
            knowledge_sources: get(&["knowledgeSources", "knowledge_sources"]),
            messages: messages.into_iter().flatten().filter_map(turn).collect(),
            history_length: get(&["configuration"]).and_then(|it| it["historyLength"].as_u64()),
            retrieval: get(&["retrieval"]),
            retrieval_guidance: get(&["retrievalGuidance"]),
            graph_context: get(&["graphContext"]),
            conversation: options::conversation(data, body),
        }
    }

    /// Without the options, whose errors have codes of their own.
    fn question(&self, app: &App, rights: &Rights) -> Result<Question> {
        let in_message = self.message.as_ref().map(message_text).transpose()?;
        let text = self.query.map(str::to_owned).or(in_message);
        let text = text.filter(|it| !it.is_empty()).ok_or_else(|| {
            Error::invalid("there is no question")
                .hint("send `query`, or a `message` with a text part")
        })?;
        let sources: Vec<_> = match self.knowledge_sources.map(listing::inline).transpose()? {
            Some(list) => list.iter().filter_map(|it| resolve(app, it).ok()).collect(),
            None => default_sources(app, rights).collect(),
        };
        let sources = sources.into_iter().map(|it| (it, Query::default()));
        // A client cannot add system messages.
        let history = self.messages.iter().filter_map(|turn| match turn.role {
            "user" => Some(Message::new(Role::User, turn.content)),
            "assistant" => Some(Message::new(Role::Assistant, turn.content)),
            _ => None,
        });
        Ok(Question {
            text,
            history: history.collect(),
            history_length: self
                .history_length
                .map(|it| it.min(LONGEST_HISTORY) as usize),
            mode: self.mode.map(mode).transpose()?.unwrap_or_default(),
            sources: Some(sources.collect()),
            graph: true,
            ..Question::default()
        })
    }
}

fn mode(name: &Value) -> Result<Mode> {
    OrchestrationMode::deserialize(Value::from(name.as_str().map(str::trim))).map_err(|_| {
        Error::invalid("the orchestration mode is unknown")
            .hint("choose from evidence-only, delegated-runtime, hybrid")
    })
}

fn message_text(message: &ClientMessage) -> Result<String> {
    if !message.role.is_some_and(|role| ROLES.contains(&role)) {
        return Err(Error::invalid("`message.role` is missing or unknown")
            .hint(format!("choose from {}", ROLES.join(", "))));
    }
    Ok(message.texts().join("\n"))
}
