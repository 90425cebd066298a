//! `/mcp`: rmcp's stateless service, made to accept the bridge's clients too. Those send no
//! handshake and none of MCP's headers, and read only JSON.

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use rmcp::model::Tool;
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use serde_json::{Value, json};

use super::handler::Handler;
use crate::http::openapi::{Routes, to};
use crate::http::{App, body};
use crate::shared::mcp::stateless;

type Service = StreamableHttpService<Handler, NeverSessionManager>;

/// Marks a request whose sender cannot read an event stream.
#[derive(Clone, Copy)]
pub(super) struct JsonOnly;

fn service_for(app: &App, mirrored: Option<Tool>) -> Service {
    let handler = Handler {
        app: app.clone(),
        owner: None,
        mirrored,
    };
    Service::new(move || Ok(handler.clone()), Arc::default(), stateless())
}

pub(crate) fn routes(app: App) -> Routes {
    let service = service_for(&app, None);
    // MCP clients take 405 to mean that there is no standing stream; 404 would be an error to them.
    let no_stream = || async { (StatusCode::METHOD_NOT_ALLOWED, [("allow", "POST")]) };
    let post = move |request| post(app.clone(), service.clone(), request);
    Routes::new("MCP")
        .post("/mcp", post, to("Speak MCP").takes("JsonRpc").may_stream())
        .unlisted("/mcp", axum::routing::get(no_stream).delete(no_stream))
}

async fn post(app: App, service: Service, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let read = body::read(body, &app.engine.settings().limits).await;
    let mut message = match read.and_then(|bytes| body::json(&bytes)) {
        Ok(message) => message,
        Err(refusal) => return refusal.into_response(),
    };
    let is_response = message.get("result").or(message.get("error")).is_some();
    if message["jsonrpc"] != "2.0" || !message["method"].is_string() && !is_response {
        let error = json!({"code": -32600, "message": "send one JSON-RPC 2.0 request"});
        return Json(json!({"jsonrpc": "2.0", "id": message["id"], "error": error}))
            .into_response();
    }
    if message["method"] == "initialize" {
        let params = &message["params"];
        let revision = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        if params["protocolVersion"].is_null() && revision >= Some("2026-07-28") {
            let error = json!({"code": -32601, "message": "this revision has no `initialize`; use `server/discover`"});
            let reply = json!({"jsonrpc": "2.0", "id": message["id"], "error": error});
            return (StatusCode::NOT_FOUND, Json(reply)).into_response();
        }
        complete_greeting(&mut message);
    }
    let service = match mirrored_tool(&app, &parts, &message).await {
        Some(tool) => service_for(&app, Some(tool)),
        None => service,
    };
    let accept = parts
        .headers
        .get(ACCEPT)
        .and_then(|accept| accept.to_str().ok());
    if !accept.is_some_and(|accept| accept.contains("text/event-stream")) {
        parts.extensions.insert(JsonOnly);
    }
    parts.headers.insert(
        ACCEPT,
        HeaderValue::from_static("application/json, text/event-stream"),
    );
    parts
        .headers
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    parts.headers.remove(CONTENT_LENGTH);
    let is_bare = !parts.headers.contains_key("mcp-protocol-version");

    let request = Request::from_parts(parts, Body::from(message.to_string()));
    let response = service.handle(request).await.map(Body::new);
    if is_bare && message["method"] == "tools/list" {
        with_server_info(&app, response).await
    } else {
        response
    }
}

/// The called tool, if its schema asks for `Mcp-Param-*` headers. rmcp checks them against the
/// arguments, but cannot wait for an adapter's list.
async fn mirrored_tool(app: &App, parts: &Parts, message: &Value) -> Option<Tool> {
    if message["method"] != "tools/call" || !parts.headers.contains_key("mcp-method") {
        return None;
    }
    let name = message["params"]["name"].as_str()?;
    if super::reserved_tools().iter().any(|own| own == name) {
        return None;
    }
    let cx = app.engine.context(parts.extensions.get()?);
    let toolbox = app.engine.toolbox(&cx).await;
    let tool = &toolbox.tools.iter().find(|it| it.tool.name == name)?.tool;
    let mut properties = tool.input_schema.get("properties")?.as_object()?.values();
    properties
        .any(|it| it.get("x-mcp-header").is_some())
        .then(|| Tool::new(tool.name.clone(), "", tool.object_schema()))
}

fn complete_greeting(message: &mut Value) {
    let mut params = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "unknown", "version": "0"},
    });
    for (key, value) in message["params"].as_object().into_iter().flatten() {
        match (&mut params[key], value) {
            (Value::Object(usual), Value::Object(given)) => usual.extend(given.clone()),
            (slot, _) => *slot = value.clone(),
        }
    }
    message["params"] = params;
}

/// A client that never shakes hands learns here where the settings page is.
async fn with_server_info(app: &App, response: Response) -> Response {
    let (mut parts, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let Some(mut reply) = serde_json::from_slice::<Value>(&bytes)
        .ok()
        .filter(|it| it["result"].is_object())
    else {
        return Response::from_parts(parts, bytes.into());
    };
    reply["result"]["serverInfo"] = json!({"name": "pontoon", "version": env!("CARGO_PKG_VERSION"), "settingsUrl": app.path("/settings")});
    parts.headers.remove(CONTENT_LENGTH);
    Response::from_parts(parts, reply.to_string().into())
}

/// A drain refuses some tools and not others, so it is left to each call.
pub(crate) fn drains_itself(path: &str) -> bool {
    path == "/mcp"
}
