//! The JSON-RPC binding. A method's name tells which version it belongs to.

use ::a2a::{A2AError, JsonRpcId, JsonRpcRequest, JsonRpcResponse, methods};
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::call::{Operation, Outcome};
use super::legacy::Spelling;
use super::{Failure, Incoming, Version, stream};
use crate::http::body;

/// Each operation's name in 1.0 and in 0.3.
const METHODS: [(Operation, &str, Option<&str>); 11] = [
    (Operation::Send, methods::SEND_MESSAGE, Some("message/send")),
    (
        Operation::Stream,
        methods::SEND_STREAMING_MESSAGE,
        Some("message/stream"),
    ),
    (Operation::Get, methods::GET_TASK, Some("tasks/get")),
    (Operation::List, methods::LIST_TASKS, None),
    (
        Operation::Cancel,
        methods::CANCEL_TASK,
        Some("tasks/cancel"),
    ),
    (
        Operation::Subscribe,
        methods::SUBSCRIBE_TO_TASK,
        Some("tasks/resubscribe"),
    ),
    (
        Operation::Push,
        methods::CREATE_PUSH_CONFIG,
        Some("tasks/pushNotificationConfig/set"),
    ),
    (
        Operation::Push,
        methods::GET_PUSH_CONFIG,
        Some("tasks/pushNotificationConfig/get"),
    ),
    (
        Operation::Push,
        methods::LIST_PUSH_CONFIGS,
        Some("tasks/pushNotificationConfig/list"),
    ),
    (
        Operation::Push,
        methods::DELETE_PUSH_CONFIG,
        Some("tasks/pushNotificationConfig/delete"),
    ),
    (
        Operation::ExtendedCard,
        methods::GET_EXTENDED_AGENT_CARD,
        Some("agent/getAuthenticatedExtendedCard"),
    ),
];

pub(super) fn is_call(body: &[u8]) -> bool {
    // The first test spares the bridge's plain requests a second parse.
    body.windows(7).any(|it| it == b"jsonrpc")
        && body::json(body)
            .is_ok_and(|it| it.get("jsonrpc").is_some() && it.get("method").is_some())
}

pub(super) async fn handle(incoming: Incoming) -> Response {
    let call = match body::json(&incoming.body) {
        Ok(call) => call,
        Err(error) => {
            let failure = A2AError::parse_error(error.to_string()).into();
            return Json(reply(JsonRpcId::Null, Err(failure))).into_response();
        }
    };
    let id = serde_json::from_value(call["id"].clone()).unwrap_or(JsonRpcId::Null);
    answer(&incoming, call).await.unwrap_or_else(|failure| {
        // JSON-RPC has no code for "busy", and proxies and clients back off by the status.
        let busy = Some(failure.status).filter(|it| *it == StatusCode::TOO_MANY_REQUESTS);
        (
            busy.unwrap_or(StatusCode::OK),
            Json(reply(id, Err(failure))),
        )
            .into_response()
    })
}

async fn answer(incoming: &Incoming, call: Value) -> Result<Response, Failure> {
    let call = serde_json::from_value::<JsonRpcRequest>(call)
        .ok()
        .filter(|it| it.jsonrpc == "2.0");
    let JsonRpcRequest {
        id, method, params, ..
    } = call.ok_or_else(|| {
        A2AError::invalid_request(
            "send one JSON-RPC 2.0 request, with `jsonrpc`, `id` and `method`",
        )
    })?;
    Version::asked(&incoming.parts)?;
    // llm-wiki-ops takes both names.
    let method = if method == "tasks/subscribe" {
        "tasks/resubscribe".into()
    } else {
        method
    };
    let known = METHODS
        .iter()
        .find(|(_, current, legacy)| *current == method || *legacy == Some(&method));
    let (operation, current, _) = known.ok_or_else(|| A2AError::method_not_found(&method))?;
    let version = if *current == method {
        Version::Current
    } else {
        Version::Legacy
    };
    let mut params = params.unwrap_or_else(|| json!({}));
    if version == Version::Legacy {
        Spelling::Rpc.upgrade(&mut params);
    }
    let result = match (
        incoming.desk.call(*operation, version, params).await?,
        version,
    ) {
        (Outcome::Sent(task), Version::Current) => json!({"task": task}),
        (Outcome::Task(task), Version::Current) => json!(task),
        (Outcome::Sent(task) | Outcome::Task(task), Version::Legacy) => {
            Spelling::Rpc.task(json!(task))
        }
        (Outcome::Page(page), _) => json!(page),
        (Outcome::Stream(updates), _) => {
            let spell = move |update| match version {
                Version::Current => json!(update),
                Version::Legacy => Spelling::Rpc.update(json!(update)),
            };
            return Ok(stream::respond(updates, move |update| {
                reply(id.clone(), update.map(spell))
            }));
        }
    };
    Ok(Json(reply(id, Ok(result))).into_response())
}

fn reply(id: JsonRpcId, result: Result<Value, Failure>) -> Value {
    json!(match result {
        Ok(result) => JsonRpcResponse::success(id, result),
        Err(failure) => JsonRpcResponse::error(id, failure.error.into()),
    })
}
