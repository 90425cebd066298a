//! `/mcp`: plain JSON-RPC without a handshake, whose `result` is the payload itself.

use axum::Json;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::served::Served;
use super::tools;
use crate::http::body;

/// A JSON-RPC error's code and message.
type Fault = (i32, String);

pub(super) async fn post(served: Served, body: Bytes) -> Response {
    let message = match body::json(&body) {
        Ok(message) => message,
        Err(error) => return failure(&Value::Null, (-32700, error.to_string())).into_response(),
    };
    let method = message["method"].as_str();
    if method.is_some_and(|it| it.starts_with("notifications/")) {
        return StatusCode::ACCEPTED.into_response();
    }
    match answer(served, method, &message["params"]).await {
        Ok(result) => {
            let mut reply = json!({"jsonrpc": "2.0", "id": message["id"]});
            reply["result"] = result;
            Json(reply).into_response()
        }
        Err(fault) => failure(&message["id"], fault).into_response(),
    }
}

pub(super) fn failure(id: &Value, (code, message): Fault) -> Json<Value> {
    Json(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))
}

async fn answer(served: Served, method: Option<&str>, params: &Value) -> Result<Value, Fault> {
    match method {
        Some("tools/list") => {
            let tools = tools::offered(&served)
                .map(|it| json!({"name": it.name, "description": it.description}));
            Ok(json!({"tools": tools.collect::<Value>()}))
        }
        Some("tools/call") => {
            let tool = tools::find(&served, params["name"].as_str().unwrap_or_default());
            let tool = tool.map_err(|error| (-32602, error.to_string()))?;
            let arguments = match &params["arguments"] {
                Value::Object(arguments) => arguments.clone(),
                Value::Null => Default::default(),
                _ => return Err((-32602, "`arguments` must be an object".into())),
            };
            tool.call(served, arguments).await.map_err(|refusal| {
                let is_callers = matches!(refusal.status().as_u16(), 400 | 422);
                (
                    if is_callers { -32602 } else { -32000 },
                    refusal.to_string(),
                )
            })
        }
        Some(_) => {
            let stream = format!("{}/mcp/stream", served.path());
            Err((
                -32601,
                format!(
                    "only tools/list and tools/call are served here; MCP clients connect to {stream}"
                ),
            ))
        }
        None => Err((-32600, "send one JSON-RPC 2.0 request".into())),
    }
}
