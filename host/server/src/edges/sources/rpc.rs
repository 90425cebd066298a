//! `/mcp`: plain JSON-RPC without a handshake, whose `result` is the payload itself.

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::request::base_path;
use super::tools;
use crate::shared::mcp::jsonrpc::{
    INVALID_PARAMS, METHOD_NOT_FOUND, PARSE_ERROR, RpcError, RpcRequest, SERVER_ERROR,
};
use crate::shared::sources::client::SourceClient;

pub(super) async fn post(client: SourceClient, body: Bytes) -> Response {
    let request = match RpcRequest::parse(&body) {
        Ok(request) => request,
        Err(error) => return RpcRequest::default().reply(Err(RpcError::new(PARSE_ERROR, error))),
    };
    match request.method.as_deref() {
        Some(method) if method.starts_with("notifications/") => {
            StatusCode::ACCEPTED.into_response()
        }
        method => request.reply(answer(client, method, &request.params).await),
    }
}

async fn answer(
    client: SourceClient,
    method: Option<&str>,
    params: &Value,
) -> Result<Value, RpcError> {
    match method {
        Some("tools/list") => {
            let tools = tools::offered(&client)
                .map(tools::define)
                .map(|it| json!({"name": it.name, "description": it.description}));
            Ok(json!({"tools": tools.collect::<Value>()}))
        }
        Some("tools/call") => {
            let tool = tools::find(&client, params["name"].as_str().unwrap_or_default());
            let tool = tool.map_err(|error| RpcError::new(INVALID_PARAMS, error))?;
            let arguments = match &params["arguments"] {
                Value::Object(arguments) => arguments.clone(),
                Value::Null => Default::default(),
                _ => {
                    return Err(RpcError::new(
                        INVALID_PARAMS,
                        "`arguments` must be an object",
                    ));
                }
            };
            let result = tools::call(tool, client, arguments).await;
            result.map_err(|error| match error.status().as_u16() {
                400 | 422 => RpcError::new(INVALID_PARAMS, error),
                _ => RpcError::new(SERVER_ERROR, error),
            })
        }
        Some(_) => {
            let stream = format!("{}/mcp/stream", base_path(&client));
            let hint = format!(
                "only tools/list and tools/call are served here; MCP clients connect to {stream}"
            );
            Err(RpcError::new(METHOD_NOT_FOUND, hint))
        }
        None => Err(RpcError::malformed()),
    }
}
