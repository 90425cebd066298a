//! Questions as stored runs: start one, follow it, stop it, and list them.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::Path;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use pontoon_engine::access::require_questions;
use pontoon_engine::ask::{Mode, Question};
use pontoon_engine::runs::{Run, RunFilter, SessionChoice};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::http::clients::ClientCall;
use crate::http::{ApiError, App};
use crate::shared::questions::{self, OnSourceFailure};

const LISTED: u32 = 100;
const EVENT_QUEUE: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct AskRequest {
    query: String,
    session: Option<String>,
    #[serde(default)]
    evidence_only: bool,
}

pub(super) async fn ask(
    ClientCall(app, cx): ClientCall,
    body: Bytes,
) -> Result<Json<Run>, ApiError> {
    let request: AskRequest = super::parse(&body)?;
    let text = request.query.trim().to_owned();
    if text.is_empty() {
        return Err(ApiError::bad_request("the question is empty"));
    }
    require_questions(&cx.rights)?;
    if let Some(id) = &request.session {
        visible_session(&app, &cx, id).await?;
    }
    let session = request
        .session
        .map_or(SessionChoice::New, SessionChoice::Continue);
    let mode = if request.evidence_only {
        Mode::EvidenceOnly
    } else {
        Mode::Hybrid
    };
    let question = Question {
        text,
        mode,
        graph: true,
        ..Question::default()
    };
    let run = questions::start(&app, &cx, question, session, OnSourceFailure::Fail);
    Ok(Json(run.await?))
}

/// Every event of a run from its start, then `end` with the run or `failure` with an error.
pub(super) async fn events(
    ClientCall(app, cx): ClientCall,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    visible_run(&app, &cx, &id).await?;
    let (sink, mut queue) = mpsc::channel::<Event>(EVENT_QUEUE);
    let following = tokio::spawn(async move {
        let cx = cx.with_sink(Arc::new(sink.clone()));
        tokio::select! {
            biased;
            run = app.engine.follow(&cx, &id, 0) => run,
            () = sink.closed() => Err(Error::unavailable("the page has gone")),
            () = app.stopping.cancelled() => Err(Error::unavailable("Pontoon is shutting down")),
        }
    });
    let events = stream::poll_fn(move |cx| queue.poll_recv(cx))
        .map(|it| sse::Event::default().json_data(it));
    let end = stream::once(async {
        sse::Event::default().json_data(match following.await.map_err(Error::failed).flatten() {
            Ok(run) => json!({"type": "end", "run": run}),
            Err(error) => json!({"type": "failure", "message": error.to_string()}),
        })
    });
    Ok(Sse::new(events.chain(end)).keep_alive(KeepAlive::default()))
}

pub(super) async fn cancel(
    ClientCall(app, cx): ClientCall,
    Path(id): Path<String>,
) -> Result<Json<Run>, ApiError> {
    visible_run(&app, &cx, &id).await?;
    Ok(Json(app.engine.cancel_run(&cx, &id).await?))
}

pub(super) async fn list(ClientCall(app, cx): ClientCall) -> Result<Json<Value>, ApiError> {
    let filter = RunFilter {
        limit: LISTED,
        ..RunFilter::default()
    };
    let (mut runs, _) = app.engine.runs(&cx, &filter).await?;
    runs.retain(|run| may_see(&cx, run));
    for run in &mut runs {
        run.result.answer.clear();
        run.result.data.clear();
    }
    Ok(Json(json!({"runs": runs})))
}

pub(super) async fn session(
    ClientCall(app, cx): ClientCall,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let runs = visible_session(&app, &cx, &id).await?;
    Ok(Json(json!({"runs": runs})))
}

/// An agent's run may quote any file, so it is only for those who could have started it.
fn may_see(cx: &Context, run: &Run) -> bool {
    run.kind != "agent" || cx.rights.agents
}

async fn visible_run(app: &App, cx: &Context, id: &str) -> Result<(), ApiError> {
    let run = app.engine.run(cx, id).await?;
    may_see(cx, &run).then_some(()).ok_or_else(agents_are_off)
}

async fn visible_session(app: &App, cx: &Context, id: &str) -> Result<Vec<Run>, ApiError> {
    let runs = app.engine.session(cx, id, LISTED).await?;
    runs.iter()
        .all(|run| may_see(cx, run))
        .then_some(runs)
        .ok_or_else(agents_are_off)
}

fn agents_are_off() -> ApiError {
    ApiError::forbidden(
        "agents' runs are shown only with `server.agents` and a token that may run them",
    )
}
