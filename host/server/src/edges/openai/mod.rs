//! The sources and the runtimes as two models of OpenAI's chat API. See `docs/openai.md`.

mod citations;
mod error;
mod reply;
mod request;
mod stream;

use axum::Json;
use axum::body::Bytes;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use pontoon_engine::Kind;
use pontoon_engine::access::require_questions;
use pontoon_engine::ask::{Basis, Question};
use pontoon_engine::router::RouteRequest;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use self::error::OpenAiError;
use self::reply::{ChatResult, Envelope, ReplyText};
use self::request::{Chat, ChatJob, ChatRequest};
use crate::http::App;
use crate::http::clients::ClientCall;
use crate::http::openapi::{Routes, to};
use crate::shared::questions;

/// Answers from the sources.
const CITING: &str = "pontoon";
/// Passes the conversation to a runtime.
const DIRECT: &str = "pontoon-direct";

pub(crate) fn routes() -> Routes {
    Routes::new("OpenAI")
        .get("/v1/models", models, to("List the models"))
        .get("/v1/models/{id}", model, to("Read one model"))
        .post(
            "/v1/chat/completions",
            complete,
            to("Complete a chat").takes::<Chat>().may_stream(),
        )
}

/// The models that can answer now.
fn offered(app: &App, rights: &Rights) -> impl Iterator<Item = Value> {
    let has_runtime = !app.engine.catalog().of_kind(Kind::Runtime).is_empty();
    let ids = [CITING].into_iter().chain(has_runtime.then_some(DIRECT));
    let ids = ids.filter(|_| !rights.no_questions);
    ids.map(|id| json!({"id": id, "object": "model", "created": 0, "owned_by": "pontoon"}))
}

async fn models(ClientCall(app, cx): ClientCall) -> Json<Value> {
    Json(json!({"object": "list", "data": offered(&app, &cx.rights).collect::<Vec<_>>()}))
}

async fn model(
    ClientCall(app, cx): ClientCall,
    Path(id): Path<String>,
) -> Result<Json<Value>, OpenAiError> {
    let found = offered(&app, &cx.rights).find(|model| model["id"] == id);
    found.map(Json).ok_or_else(OpenAiError::unknown_model)
}

async fn complete(ClientCall(app, cx): ClientCall, body: Bytes) -> Result<Response, OpenAiError> {
    require_questions(&cx.rights)?;
    let request = ChatRequest::parse(&body)?;
    let cx = cx.with_call(|call| call.actor = "openai".into());
    let envelope = Envelope::new(&cx.trace_id, request.job.model());
    if request.stream {
        return stream::respond(app, cx, request, envelope).await;
    }
    let _cancel_on_drop = CancelOnDrop(cx.clone());
    let mut text = ReplyText::new(&request.job);
    let outcome = run(&app, &cx, request.job).await?;
    Ok(Json(envelope.whole(text.finish(&outcome), &outcome)).into_response())
}

/// Stops the work of a client that has left.
struct CancelOnDrop(Context);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

async fn run(app: &App, cx: &Context, job: ChatJob) -> Result<ChatResult> {
    match job {
        ChatJob::Ask(question) => ask(app, cx, *question).await,
        ChatJob::Generate(request) => {
            let routed = app
                .engine
                .generate(cx, &RouteRequest::default(), request)
                .await;
            Ok(ChatResult {
                reply: routed.result?,
                citations: Vec::new(),
                warnings: Vec::new(),
            })
        }
    }
}

async fn ask(app: &App, cx: &Context, question: Question) -> Result<ChatResult> {
    let answer = questions::ask(app, cx, question).await?;
    if answer.basis == Basis::AllSourcesFailed {
        let causes = answer.searches.iter().filter_map(|search| {
            let error = search.result.as_ref().err()?;
            Some(format!("{}: {}", search.source.name, error.message))
        });
        let causes = causes.collect::<Vec<_>>().join("; ");
        return Err(Error::unavailable(format!(
            "no source could be searched ({causes})"
        )));
    }
    let warnings = answer.warnings();
    let written = answer.writing.map(|writing| writing.result).transpose()?;
    let mut reply = written.unwrap_or_default();
    reply.text = answer.text;
    reply.tool_calls.clear();
    Ok(ChatResult {
        reply,
        citations: answer.citations,
        warnings,
    })
}
