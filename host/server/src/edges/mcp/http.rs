//! `/mcp`, which also accepts the bridge's clients. Those send no handshake and none of MCP's
//! headers, and read only JSON.

use axum::body::{Bytes, to_bytes};
use axum::extract::{Extension, State};
use axum::http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use pontoon_engine::Caller;
use pontoon_plugin_api::ClientInfo;
use rmcp::model::{ErrorCode, ErrorData, Tool};
use serde_json::{Value, json};

use crate::http::openapi::{Routes, to};
use crate::http::{ApiError, App};
use crate::shared::mcp::jsonrpc::{RpcRequest, malformed};
use crate::shared::mcp::{ParkedCalls, SESSION_HEADER, Sessions, accepts, no_stream};

/// What outlasts a request.
#[derive(Clone, Default)]
struct Clients {
    sessions: Sessions,
    parked: ParkedCalls,
}

pub(crate) fn routes() -> Routes {
    let clients = Clients::default();
    let (for_get, for_delete) = (clients.sessions.clone(), clients.sessions.clone());
    let post = move |app, caller, parts, body| post(clients, app, caller, parts, body);
    let listen = move |app, caller, parts| listen(for_get, app, caller, parts);
    let end = async move |Extension(caller): Extension<Caller>, parts: Parts| match for_delete
        .end(&caller, &parts.headers)
    {
        true => StatusCode::OK.into_response(),
        false => no_stream().await.into_response(),
    };
    Routes::new("MCP")
        .post(
            "/mcp",
            post,
            to("Speak MCP").takes::<RpcRequest>().may_stream(),
        )
        .unlisted("/mcp", get(listen).delete(end))
}

async fn listen(
    sessions: Sessions,
    State(app): State<App>,
    Extension(mut caller): Extension<Caller>,
    parts: Parts,
) -> Response {
    if sessions.has_ended(&caller, &parts.headers) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let Some(client) = sessions.client(&app.engine, &caller, &parts.headers) else {
        return no_stream().await.into_response();
    };
    caller.actor = "mcp".into();
    let mut server = super::endpoint::server(app, caller);
    server.client = client;
    server.serve_news()
}

async fn post(
    clients: Clients,
    State(app): State<App>,
    Extension(mut caller): Extension<Caller>,
    mut parts: Parts,
    mut body: Bytes,
) -> Result<Response, ApiError> {
    let mut request = RpcRequest::parse(&body)?;
    if request.jsonrpc != "2.0" || request.method.is_none() && !request.is_response {
        return Ok(request.reply(Err(malformed())));
    }
    if request.calls("initialize") {
        let revision = request.revision().and_then(Value::as_str);
        if request.params["protocolVersion"].is_null() && revision >= Some("2026-07-28") {
            let hint = "this revision has no `initialize`; use `server/discover`";
            let reply = request.reply(Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, hint, None)));
            return Ok((StatusCode::NOT_FOUND, reply).into_response());
        }
        request.params = with_defaults(&request.params);
        body = serde_json::to_vec(&request)
            .map_err(ApiError::internal)?
            .into();
    } else if clients.sessions.has_ended(&caller, &parts.headers) {
        let error =
            ErrorData::invalid_request("that session has ended; send `initialize` again", None);
        return Ok((StatusCode::NOT_FOUND, request.reply(Err(error))).into_response());
    }
    caller.actor = "mcp".into();
    let mut server = super::endpoint::server(app.clone(), caller.clone());
    server.parked = clients.parked;
    let can_stream = accepts(&parts, "text/event-stream");
    if let Some(client) = clients
        .sessions
        .client(&app.engine, &caller, &parts.headers)
        .filter(|_| !request.calls("initialize"))
    {
        match &request.method {
            None => client.take_answer(&crate::http::body::json(&body)?),
            Some(method) => client.take_notification(method, &request.params),
        }
        server.client = client;
    }
    if request.calls("tools/call") && parts.headers.contains_key("mcp-method") {
        server.mirrored = Box::pin(mirrored_tool(&app, &caller, &request)).await;
    }
    for (name, value) in [
        (ACCEPT, "application/json, text/event-stream"),
        (CONTENT_TYPE, "application/json"),
    ] {
        parts.headers.insert(name, HeaderValue::from_static(value));
    }
    let is_bare = !parts.headers.contains_key("mcp-protocol-version");
    let mut response = server.serve_http(parts, body, &request, can_stream).await;
    if request.calls("initialize") && can_stream && response.status().is_success() {
        let id = HeaderValue::try_from(Sessions::new_id(&request.params["capabilities"]));
        response
            .headers_mut()
            .insert(SESSION_HEADER, id.map_err(ApiError::internal)?);
    }
    if is_bare && request.calls("tools/list") {
        return Ok(with_server_info(&app, response).await);
    }
    Ok(response)
}

/// The called tool, if its schema asks for `Mcp-Param-*` headers. rmcp checks them against the
/// arguments, but cannot wait for an adapter's list.
async fn mirrored_tool(app: &App, caller: &Caller, request: &RpcRequest) -> Option<Tool> {
    let name = request.params["name"].as_str()?;
    if super::reserved_tools().iter().any(|own| own == name) {
        return None;
    }
    let cx = app.engine.context(caller);
    let client = ClientInfo::default().revision(request.revision()?.as_str()?);
    let cx = cx.with_call(|call| call.client = Some(client));
    let tool = &app.engine.find_tool(&cx, name).await.ok()?.tool;
    let mut properties = tool.input_schema.get("properties")?.as_object()?.values();
    properties
        .any(|it| it.get("x-mcp-header").is_some())
        .then(|| Tool::new(tool.name.clone(), "", tool.object_schema()))
}

/// The parameters of `initialize`, with those that the client left out.
fn with_defaults(given: &Value) -> Value {
    let mut params = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "unknown", "version": "0"},
    });
    for (key, value) in given.as_object().into_iter().flatten() {
        match (&mut params[key], value) {
            (Value::Object(default), Value::Object(given)) => default.extend(given.clone()),
            (slot, _) => *slot = value.clone(),
        }
    }
    params
}

/// A client that sends no `initialize` learns here where the settings page is.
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
