//! `/mcp`: plain JSON-RPC without a handshake, whose `result` is the payload itself.

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value, json};

use super::request::base_path;
use super::tools;
use crate::shared::mcp::jsonrpc::{RpcRequest, malformed};
use crate::shared::sources::client::SourceClient;

const SERVER_ERROR: ErrorCode = ErrorCode(-32000);

pub(super) async fn post(client: SourceClient, body: Bytes) -> Response {
    let request = match RpcRequest::parse(&body) {
        Ok(request) => request,
        Err(error) => {
            let error = ErrorData::parse_error(error.to_string(), None);
            return RpcRequest::default().reply(Err(error));
        }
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
) -> Result<Value, ErrorData> {
    match method {
        Some("tools/list") => {
            let tools = tools::offered(&client)
                .map(tools::define)
                .map(|it| json!({"name": it.name, "description": it.description}));
            Ok(json!({"tools": tools.collect::<Value>()}))
        }
        Some("tools/call") => {
            let invalid = |message: String| ErrorData::invalid_params(message, None);
            let tool = tools::find(&client, params["name"].as_str().unwrap_or_default());
            let tool = tool.map_err(|error| invalid(error.to_string()))?;
            let arguments = match &params["arguments"] {
                Value::Object(arguments) => arguments.clone(),
                Value::Null => Default::default(),
                _ => return Err(invalid("`arguments` must be an object".into())),
            };
            let result = tools::call(tool, client, arguments).await;
            result.map_err(|error| match error.status().as_u16() {
                400 | 422 => invalid(error.to_string()),
                _ => ErrorData::new(SERVER_ERROR, error.to_string(), None),
            })
        }
        Some(_) => {
            let stream = format!("{}/mcp/stream", base_path(&client));
            let hint = format!(
                "only tools/list and tools/call are served here; MCP clients connect to {stream}"
            );
            Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, hint, None))
        }
        None => Err(malformed()),
    }
}
