//! JSON-RPC, for what is answered before rmcp sees it, or without it.

use axum::Json;
use axum::response::{IntoResponse, Response};
use rmcp::ErrorData;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::http::{ApiError, body};

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "JsonRpc", extend("required" = ["jsonrpc", "method"]))]
#[schemars(extend("examples" = [{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}]))]
pub(crate) struct RpcRequest {
    #[schemars(extend("const" = "2.0"))]
    pub jsonrpc: String,
    pub id: Value,
    pub method: Option<String>,
    #[schemars(extend("type" = "object"))]
    pub params: Value,
    /// It is a client's reply to the server, and so has no method.
    #[serde(skip)]
    pub is_response: bool,
}

impl RpcRequest {
    /// Any JSON will do: what is missing or of the wrong type stays empty.
    pub fn parse(body: &[u8]) -> Result<Self, ApiError> {
        let Value::Object(mut fields) = body::json(body)? else {
            return Ok(Self::default());
        };
        let is_response = fields.contains_key("result") || fields.contains_key("error");
        let mut take = |key| fields.swap_remove(key).unwrap_or_default();
        Ok(Self {
            jsonrpc: take("jsonrpc").as_str().unwrap_or_default().into(),
            id: take("id"),
            method: take("method").as_str().map(String::from),
            params: take("params"),
            is_response,
        })
    }

    pub fn calls(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// From the revision of 2026 on, each request names its own.
    pub fn revision(&self) -> Option<&Value> {
        self.params["_meta"].get("io.modelcontextprotocol/protocolVersion")
    }

    pub fn reply(&self, result: Result<Value, ErrorData>) -> Response {
        let mut reply = json!({"jsonrpc": "2.0", "id": self.id});
        match result {
            Ok(result) => reply["result"] = result,
            Err(error) => reply["error"] = json!(error),
        }
        Json(reply).into_response()
    }
}

pub(crate) fn malformed() -> ErrorData {
    ErrorData::invalid_request("send one JSON-RPC 2.0 request", None)
}
