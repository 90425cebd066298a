//! A2A 1.0 and 0.3, over JSON-RPC and HTTP+JSON. See `docs/reference/a2a.md`.
//!
//! Each operation is written once, in the types of 1.0. `rpc` and `rest` are the two bindings, and
//! `legacy` translates to and from 0.3.

mod call;
mod card;
mod failure;
mod legacy;
mod rest;
mod rpc;
mod send;
mod stream;
mod task;

use std::collections::HashMap;

use ::a2a::{A2AError, error_code};
use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{FromRequestParts, Query, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use futures_util::FutureExt;
use pontoon_engine::agents::agents_are_off;
use pontoon_plugin_api::{Context, Error};

use self::failure::A2aFailure;
use crate::http::clients::ClientCall;
use crate::http::openapi::{Routes, to};
use crate::http::{ApiError, App, Next};
use crate::shared::a2a::A2aMessage;
use crate::shared::mcp::jsonrpc::RpcRequest;

const CARD: &str = "/.well-known/agent-card.json";
/// Where the bridge takes JSON-RPC, and under which each agent lives.
const ROOT: &str = "/a2a";
/// The bridge's own route, which A2A shares.
const SEND: &str = "/message:send";

pub(crate) fn routes() -> Routes {
    let agent = "/a2a/{agent}";
    let call = || {
        to("Call A2A by JSON-RPC")
            .takes::<RpcRequest>()
            .may_stream()
    };
    let routes = Routes::new("A2A")
        .get(CARD, card::root, to("Read the bridge's A2A card"))
        .get(ROOT, card::list, to("List the agents and their addresses"))
        .post(ROOT, rpc::handle, call())
        .post(&format!("{agent}/"), rpc::handle, call())
        .get(
            &format!("{agent}{CARD}"),
            card::show,
            to("Read an agent's card"),
        )
        .unlisted(&format!("{ROOT}/"), get(card::list).post(rpc::handle))
        .unlisted(&format!("{ROOT}{CARD}"), get(card::show))
        .unlisted(&format!("{agent}/"), get(card::show))
        .unlisted(agent, post(rpc::handle).get(card::show));
    ["", agent].into_iter().fold(routes, rest_routes)
}

/// Adds the HTTP+JSON binding under `base`. The document has its 1.0 form.
fn rest_routes(mut routes: Routes, base: &str) -> Routes {
    for version in ["", "/v1"] {
        for path in [SEND, "/message:stream", "/tasks", "/tasks/{*task}"] {
            let path = format!("{base}{version}{path}");
            if path != SEND {
                routes = routes.unlisted(&path, any(rest::handle));
            }
        }
    }
    let events = "text/event-stream";
    let stream = to("Start a task and follow it").gives_text(events);
    let follow = to("Follow a running task").gives_text(events);
    let list = to("List tasks")
        .query("contextId", "string")
        .query("pageSize", "integer")
        .query("pageToken", "string");
    for (method, path, operation) in [
        ("post", SEND, to("Start a task").takes::<A2aMessage>()),
        ("post", "/message:stream", stream.takes::<A2aMessage>()),
        ("get", "/tasks", list),
        ("get", "/tasks/{task}", to("Read a task")),
        ("post", "/tasks/{task}:cancel", to("Cancel a task")),
        ("get", "/tasks/{task}:subscribe", follow),
    ] {
        let path = format!("{base}{path}");
        if path != SEND {
            routes = routes.describe(method, &path, operation.header("A2A-Version", "1.0"));
        }
    }
    routes
        .unlisted(&format!("{base}/extendedAgentCard"), get(rest::handle))
        .unlisted(&format!("{base}/v1/card"), get(rest::handle))
}

/// Whether A2A decides for itself what a drain refuses at `path`. Polls and cancels come by POST too.
pub(crate) fn drains_itself(path: &str) -> bool {
    let path = path.strip_prefix("/v1").unwrap_or(path);
    path == ROOT || path.starts_with("/a2a/") || path.starts_with("/tasks/")
}

/// Takes the requests to `/message:send` that are A2A's, and leaves the plain ones to the bridge.
pub(crate) async fn divert(app: &App, request: Request, next: impl Next) -> Response {
    if request.method() != Method::POST || request.uri().path() != SEND {
        return next(request).await;
    }
    let (mut parts, body) = request.into_parts();
    // The guards have read the body, within the operator's limit.
    let body = match axum::body::to_bytes(body, usize::MAX).await {
        Ok(body) => body,
        Err(error) => return ApiError::bad_request(error).into_response(),
    };
    let is_rpc = rpc::is_call(&body);
    if !is_rpc && matches!(Version::asked(&parts), Ok(Version::Legacy)) {
        return next(Request::from_parts(parts, body.into())).await;
    }
    match A2aEndpoint::from_request_parts(&mut parts, app).await {
        // Boxed, or every request would carry the state of these two.
        Ok(endpoint) if is_rpc => rpc::handle(endpoint, parts, body).boxed().await,
        Ok(endpoint) => rest::handle(endpoint, parts, body).boxed().await,
        Err(error) => error.into_response(),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Current,
    /// 0.3, which is also what a request means by naming none.
    Legacy,
}

impl Version {
    fn name(self) -> &'static str {
        match self {
            Self::Current => "1.0",
            Self::Legacy => "0.3",
        }
    }

    fn asked(parts: &Parts) -> Result<Self, A2aFailure> {
        let header = parts.headers.get(::a2a::SVC_PARAM_VERSION);
        let asked = header
            .map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned())
            .or_else(|| query(parts).remove(::a2a::SVC_PARAM_VERSION))
            .unwrap_or_default();
        // A patch number changes nothing on the wire.
        match asked.trim().split('.').take(2).collect::<Vec<_>>()[..] {
            ["1", "0"] => Ok(Self::Current),
            [""] | ["0", "3"] => Ok(Self::Legacy),
            _ => Err(wrong_version(
                "this `A2A-Version` is not spoken here; send 1.0 or 0.3",
            )),
        }
    }
}

fn wrong_version(message: &str) -> A2aFailure {
    A2AError::new(error_code::VERSION_NOT_SUPPORTED, message).into()
}

fn query(parts: &Parts) -> HashMap<String, String> {
    Query::try_from_uri(&parts.uri)
        .map(|Query(pairs)| pairs)
        .unwrap_or_default()
}

/// The agent that a request is for, and its caller's context.
#[derive(Clone)]
struct A2aEndpoint {
    app: App,
    cx: Context,
    /// Unset for the bridge.
    agent: Option<String>,
}

impl A2aEndpoint {
    /// Refuses an agent that the caller may not run, before it says whether there is one.
    fn check(&self) -> Result<(), A2aFailure> {
        let Some(name) = &self.agent else {
            return Ok(());
        };
        if !self.cx.rights.agents {
            return Err(agents_are_off().into());
        }
        let agents = self.app.engine.catalog().agents_for(&self.cx.rights);
        if agents.iter().any(|it| it.name == *name) {
            return Ok(());
        }
        Err(Error::not_found(format!("there is no agent `{name}`"))
            .hint("/a2a/ lists them")
            .into())
    }
}

impl FromRequestParts<App> for A2aEndpoint {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let ClientCall(app, cx) = ClientCall::from_request_parts(parts, app).await?;
        let agent = path_value(parts, "agent").await?;
        Ok(Self { app, cx, agent })
    }
}

async fn path_value(parts: &mut Parts, name: &str) -> Result<Option<String>, ApiError> {
    let values = match RawPathParams::from_request_parts(parts, &()).await {
        // A diverted request has met no route.
        Err(RawPathParamsRejection::MissingPathParams(_)) => return Ok(None),
        values => values.map_err(ApiError::bad_request)?,
    };
    Ok(values
        .iter()
        .find(|(key, _)| *key == name)
        .map(|(_, value)| value.to_owned()))
}

/// Where this client reaches the host, which may listen on many addresses.
fn origin(app: &App, headers: &HeaderMap) -> String {
    let host = headers
        .get(axum::http::header::HOST)
        .filter(|_| app.settings().public_url.is_none());
    host.and_then(|host| url::Url::parse(&format!("http://{}", host.to_str().ok()?)).ok())
        .map_or_else(|| app.url(), |url| url.origin().ascii_serialization())
}
