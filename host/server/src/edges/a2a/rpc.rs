//! The JSON-RPC binding. A method's name tells which version it belongs to.

use ::a2a::{A2AError, JsonRpcId, JsonRpcRequest, JsonRpcResponse, methods};
use axum::Json;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::call::{Operation, OperationResult};
use super::legacy::Dialect;
use super::{A2aEndpoint, A2aFailure, Version, stream};
use crate::http::body;

fn operation_of(method: &str) -> Option<(Operation, Dialect)> {
    use Dialect::{Current, LegacyRpc};
    Some(match method {
        methods::SEND_MESSAGE => (Operation::Send, Current),
        methods::SEND_STREAMING_MESSAGE => (Operation::Stream, Current),
        methods::GET_TASK => (Operation::Get, Current),
        methods::LIST_TASKS => (Operation::List, Current),
        methods::CANCEL_TASK => (Operation::Cancel, Current),
        methods::SUBSCRIBE_TO_TASK => (Operation::Subscribe, Current),
        methods::CREATE_PUSH_CONFIG
        | methods::GET_PUSH_CONFIG
        | methods::LIST_PUSH_CONFIGS
        | methods::DELETE_PUSH_CONFIG => (Operation::Push, Current),
        methods::GET_EXTENDED_AGENT_CARD => (Operation::ExtendedCard, Current),
        "message/send" => (Operation::Send, LegacyRpc),
        "message/stream" => (Operation::Stream, LegacyRpc),
        "tasks/get" => (Operation::Get, LegacyRpc),
        "tasks/cancel" => (Operation::Cancel, LegacyRpc),
        // llm-wiki-ops takes both names.
        "tasks/resubscribe" | "tasks/subscribe" => (Operation::Subscribe, LegacyRpc),
        "agent/getAuthenticatedExtendedCard" => (Operation::ExtendedCard, LegacyRpc),
        _ if method.starts_with("tasks/pushNotificationConfig/") => (Operation::Push, LegacyRpc),
        _ => return None,
    })
}

pub(super) fn is_call(body: &[u8]) -> bool {
    // The first test spares the bridge's plain requests a second parse.
    body.windows(7).any(|it| it == b"jsonrpc")
        && body::json(body)
            .is_ok_and(|it| it.get("jsonrpc").is_some() && it.get("method").is_some())
}

pub(super) async fn handle(endpoint: A2aEndpoint, parts: Parts, body: Bytes) -> Response {
    let call = body::json(&body).map_err(|error| A2AError::parse_error(error.to_string()));
    let id = call.as_ref().map_or(Value::Null, |it| it["id"].clone());
    let id = serde_json::from_value(id).unwrap_or(JsonRpcId::Null);
    let answered = async { answer(&endpoint, &parts, call?).await };
    answered.await.unwrap_or_else(|failure| {
        // JSON-RPC has no code for "busy", and proxies and clients back off by the status.
        let busy = Some(failure.status).filter(|it| *it == StatusCode::TOO_MANY_REQUESTS);
        let body = Json(reply(id, Err(failure)));
        (busy.unwrap_or(StatusCode::OK), body).into_response()
    })
}

async fn answer(
    endpoint: &A2aEndpoint,
    parts: &Parts,
    call: Value,
) -> Result<Response, A2aFailure> {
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
    Version::asked(parts)?;
    let (operation, dialect) =
        operation_of(&method).ok_or_else(|| A2AError::method_not_found(&method))?;
    let params = params.unwrap_or_else(|| Value::Object(Default::default()));
    Ok(match endpoint.call(operation, dialect, params).await? {
        OperationResult::Json(result) => Json(reply(id, Ok(result))).into_response(),
        OperationResult::Stream(updates) => {
            stream::respond(updates, move |update| reply(id.clone(), update))
        }
    })
}

fn reply(id: JsonRpcId, result: Result<Value, A2aFailure>) -> Value {
    json!(match result {
        Ok(result) => JsonRpcResponse::success(id, result),
        Err(failure) => JsonRpcResponse::error(id, failure.error.into()),
    })
}
