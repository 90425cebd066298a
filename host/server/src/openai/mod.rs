//! The sources and the runtimes as two models of OpenAI's chat API. See `docs/openai.md`.

mod citations;
mod refusal;
mod reply;
mod request;
mod stream;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Extension, Path, State};
use axum::response::{IntoResponse, Response};
use pontoon_engine::access::require_questions;
use pontoon_engine::ask::{Basis, Question};
use pontoon_engine::router::RouteRequest;
use pontoon_engine::{Caller, Kind};
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use self::refusal::Refusal;
use self::reply::{Envelope, Outcome, Text};
use self::request::{Request, Work};
use crate::App;
use crate::openapi::{Routes, to};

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
            to("Complete a chat").takes("Chat").may_stream(),
        )
}

/// The models that can answer now.
fn offered(app: &App, caller: &Caller) -> impl Iterator<Item = Value> {
    let has_runtime = !app.engine.catalog().of_kind(Kind::Runtime).is_empty();
    let ids = [CITING].into_iter().chain(has_runtime.then_some(DIRECT));
    let ids = ids.filter(|_| !caller.rights.no_questions);
    ids.map(|id| json!({"id": id, "object": "model", "created": 0, "owned_by": "pontoon"}))
}

async fn models(State(app): State<App>, Extension(caller): Extension<Caller>) -> Json<Value> {
    Json(json!({"object": "list", "data": offered(&app, &caller).collect::<Vec<_>>()}))
}

async fn model(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<Json<Value>, Refusal> {
    let found = offered(&app, &caller).find(|model| model["id"] == id);
    found.map(Json).ok_or_else(Refusal::unknown_model)
}

async fn complete(
    State(app): State<App>,
    Extension(caller): Extension<Caller>,
    body: Bytes,
) -> Result<Response, Refusal> {
    require_questions(&caller.rights)?;
    let request = Request::parse(&body)?;
    let cx = app.engine.context(&caller);
    let cx = cx.with_call(|call| call.actor = "openai".into());
    let envelope = Envelope::new(&cx.trace_id, request.work.model());
    if request.stream {
        return stream::respond(app, cx, request, envelope).await;
    }
    let _leaving = CancelOnDrop(cx.clone());
    let mut text = Text::new(&request.work);
    let outcome = run(&app, &cx, request.work).await?;
    Ok(Json(envelope.whole(text.finish(&outcome), &outcome)).into_response())
}

/// Stops the work of a client that has left.
struct CancelOnDrop(Context);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

async fn run(app: &App, cx: &Context, work: Work) -> Result<Outcome> {
    match work {
        Work::Ask(question) => ask(app, cx, *question).await,
        Work::Generate(request) => {
            let routed = app
                .engine
                .generate(cx, &RouteRequest::default(), request)
                .await;
            Ok(Outcome {
                reply: routed.result?,
                citations: Vec::new(),
                warnings: Vec::new(),
            })
        }
    }
}

async fn ask(app: &App, cx: &Context, mut question: Question) -> Result<Outcome> {
    let sources = crate::sources::usual(app, &cx.rights).map(|source| (source, Query::default()));
    question.sources = Some(sources.collect());
    let answer = app.engine.ask(cx, question).await?;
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
    Ok(Outcome {
        reply,
        citations: answer.citations,
        warnings,
    })
}
