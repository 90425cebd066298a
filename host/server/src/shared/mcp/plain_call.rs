//! Answers the commonest request over HTTP without rmcp, which starts a service and three tasks
//! for each. Whatever is unusual in any way is left to rmcp.

use axum::Json;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ProtocolVersion, RequestId, ServerJsonRpcMessage,
    ServerResult,
};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::McpServer;
use super::jsonrpc::RpcRequest;
use super::line::Line;
use super::server::Origin;

/// A well-formed `tools/call`, in a revision that has a handshake.
pub(super) struct PlainCall {
    id: RequestId,
    revision: &'static str,
    params: CallToolRequestParams,
}

impl PlainCall {
    pub fn of(headers: &HeaderMap, request: &RpcRequest) -> Option<Self> {
        let is_stateless = request.revision().is_some() || headers.contains_key("mcp-method");
        if request.jsonrpc != "2.0" || !request.calls("tools/call") || is_stateless {
            return None;
        }
        let mut named = headers.get_all("mcp-protocol-version").iter();
        let revision = match (named.next(), named.next()) {
            // The specification has a server assume this one.
            (None, _) => "2025-03-26",
            (Some(named), None) => ProtocolVersion::known_up_to(&ProtocolVersion::V_2025_11_25)
                .iter()
                .map(ProtocolVersion::as_str)
                .find(|known| named == known)?,
            _ => return None,
        };
        Some(Self {
            id: RequestId::deserialize(&request.id).ok()?,
            revision,
            params: CallToolRequestParams::deserialize(&request.params).ok()?,
        })
    }

    pub async fn answer(mut self, server: McpServer, line: Line) -> Response {
        let client = server.client.state().info.clone();
        let origin = Origin {
            cx: server.context_for(client.revision(self.revision)),
            meta: &self.params.meta.take().unwrap_or_default(),
            line,
            // Over HTTP, a call is cancelled by dropping it.
            cancelled: &CancellationToken::new(),
        };
        let outcome = server.serve_call(self.params, origin).await;
        Json(match outcome.and_then(for_handshake_revisions) {
            Ok(result) => ServerJsonRpcMessage::response(result, self.id),
            Err(error) => ServerJsonRpcMessage::error(error, Some(self.id)),
        })
        .into_response()
    }
}

fn for_handshake_revisions(response: CallToolResponse) -> Result<ServerResult, ErrorData> {
    let CallToolResponse::Complete(result) = response else {
        let message = "this tool asks for input in a way that needs MCP 2026-07-28 or later";
        return Err(ErrorData::invalid_request(message, None));
    };
    let mut result = ServerResult::CallToolResult(result);
    result.strip_result_type_for_legacy_peer();
    result.strip_non_object_output_for_legacy_peer();
    Ok(result)
}
