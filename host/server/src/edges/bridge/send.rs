//! `POST /message:send`: a question in, a finished task out.

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use pontoon_engine::new_id;
use pontoon_plugin_api::Context;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::clients::ClientCall;
use crate::http::{ApiError, App, body};
use crate::shared::a2a::{AgentMessage, PlainReply};
use crate::shared::llmwiki::diagnostics::Diagnostic;
use crate::shared::llmwiki::request;
use crate::shared::llmwiki::result::{self, Ids, RunResult};
use crate::shared::llmwiki::steps::Step;
use crate::shared::questions;
use crate::shared::writer::ACP_ADAPTER;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Answered")]
pub(super) struct Task<'a> {
    id: &'a str,
    #[serde(flatten)]
    ids: Ids<'a>,
    #[serde(flatten)]
    reply: PlainReply<'a, Status<'a>, &'a RunResult<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Status<'a> {
    state: &'static str,
    message: AgentMessage<'a>,
}

/// What a failed run tells besides its error.
#[derive(Serialize)]
struct Trace<'a> {
    #[serde(flatten)]
    ids: Ids<'a>,
    steps: &'a [Step<'a>],
    diagnostics: &'a [Diagnostic<'a>],
}

pub(super) async fn send(
    ClientCall(app, mut cx): ClientCall,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if let Some(trace_id) = given_id(&headers, "x-trace-id") {
        cx = cx.with_call(|call| call.trace_id = trace_id);
    }
    let request_id = given_id(&headers, "x-request-id").unwrap_or_else(new_id);
    let ids = Ids {
        request_id: &request_id,
        trace_id: &cx.trace_id,
    };
    run(&app, &cx, &body, ids)
        .await
        .unwrap_or_else(|error| error.with(ids))
}

async fn run(app: &App, cx: &Context, body: &[u8], ids: Ids<'_>) -> Result<Response, ApiError> {
    let body = body::json(body)?;
    let body = body
        .as_object()
        .ok_or_else(|| ApiError::bad_request("the body must be a JSON object"))?;
    let question = request::read(app, &cx.rights, body)?;
    let mode = question.mode;
    let answer = questions::ask(app, cx, question)
        .await
        .map_err(request::ask_error)?;
    let data = RunResult::new(&answer, mode, ids);
    if let Some(error) = result::failure(&answer) {
        let trace = Trace {
            ids,
            steps: &data.steps,
            diagnostics: &data.diagnostics,
        };
        let code = match answer.writing.as_ref().and_then(|it| it.named.as_deref()) {
            Some(ACP_ADAPTER) => "runtime_adapter_failed",
            _ => "chat_completions_failed",
        };
        if pontoon_engine::router::is_overload(error) {
            return Ok(request::ask_error(error.clone()).with(trace));
        }
        return Ok(ApiError::new(StatusCode::BAD_GATEWAY, code, error).with(trace));
    }
    let status = Status {
        state: "completed",
        message: AgentMessage::new(&answer.text),
    };
    let task = Task {
        id: ids.request_id,
        ids,
        reply: PlainReply::new(status, &answer.text, result::NAME, &data),
    };
    Ok(Json(task).into_response())
}

/// An id from the client, if it is safe to repeat in logs and headers.
fn given_id(headers: &HeaderMap, name: &str) -> Option<String> {
    let id = headers.get(name)?.to_str().ok()?;
    let is_plain = id
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte));
    (is_plain && (1..=128).contains(&id.len())).then(|| id.to_owned())
}
