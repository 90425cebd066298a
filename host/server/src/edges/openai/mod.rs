//! The sources and the runtimes as models of OpenAI's API. See `docs/reference/openai.md`.

mod citations;
mod embeddings;
mod error;
mod field;
mod messages;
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
        .post(
            "/v1/embeddings",
            embeddings::embed,
            to("Turn texts into vectors").takes::<embeddings::Texts>(),
        )
}

/// The runtimes that a client may name. One that serves only callbacks is not among them.
fn runtimes(app: &App) -> Vec<String> {
    let runtimes = app.engine.catalog().of_kind(Kind::Runtime);
    runtimes.iter().map(|it| it.name.clone()).collect()
}

/// The models that can answer now. Those that only embed are left out, since a chat client would
/// offer them.
fn offered(app: &App, rights: &Rights) -> Vec<String> {
    if rights.no_questions {
        return Vec::new();
    }
    let mut runtimes = runtimes(app);
    let own = [CITING]
        .into_iter()
        .chain((!runtimes.is_empty()).then_some(DIRECT));
    runtimes.retain(|name| ![CITING, DIRECT].contains(&name.as_str()));
    own.map(String::from).chain(runtimes).collect()
}

fn described(id: &String) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "pontoon"})
}

async fn models(ClientCall(app, cx): ClientCall) -> Json<Value> {
    let data: Vec<_> = offered(&app, &cx.rights).iter().map(described).collect();
    Json(json!({"object": "list", "data": data}))
}

async fn model(
    ClientCall(app, cx): ClientCall,
    Path(id): Path<String>,
) -> Result<Json<Value>, OpenAiError> {
    let offered = offered(&app, &cx.rights);
    if !offered.contains(&id) {
        return Err(OpenAiError::unknown_model(
            &id,
            offered.iter().map(String::as_str),
        ));
    }
    Ok(Json(described(&id)))
}

async fn complete(ClientCall(app, cx): ClientCall, body: Bytes) -> Result<Response, OpenAiError> {
    require_questions(&cx.rights)?;
    let request = ChatRequest::parse(&body, &runtimes(&app))?;
    let cx = cx.with_call(|call| call.actor = "openai".into());
    let envelope = Envelope::new(&cx.trace_id, &request.model);
    if request.stream {
        return stream::respond(app, cx, request, envelope).await;
    }
    let _cancel_on_drop = CancelOnDrop(cx.clone());
    let mut text = ReplyText::new(&request.job);
    let outcome = run(&app, &cx, request.job).await?;
    let whole = envelope.whole(text.finish(&outcome), &outcome);
    Ok(Json(whole).into_response())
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
        ChatJob::Generate(named, request) => {
            let route = RouteRequest {
                named,
                ..RouteRequest::default()
            };
            let routed = app.engine.generate(cx, &route, *request).await;
            Ok(ChatResult {
                reply: routed.result?,
                runtime: routed.route.chosen,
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
    let runtime = answer
        .writing
        .as_ref()
        .and_then(|it| it.route.chosen.clone());
    let written = answer.writing.map(|writing| writing.result).transpose()?;
    let mut reply = written.unwrap_or_default();
    reply.text = answer.text;
    reply.tool_calls.clear();
    Ok(ChatResult {
        reply,
        runtime,
        citations: answer.citations,
        warnings,
    })
}
