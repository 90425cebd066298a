//! Stored runs: start a question, and follow, stop and list questions and agents' runs.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Extension, Path, Query};
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use pontoon_engine::access::{OPERATOR, require_questions};
use pontoon_engine::ask::{Mode, Question};
use pontoon_engine::runs::{AGENT, Run, RunFilter, SessionChoice};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::http::clients::{Client, ClientCall};
use crate::http::{ApiError, App};
use crate::shared::questions::{self, OnFailure};

const LISTED: u32 = 50;
const LONGEST_SESSION: u32 = 1000;
const EVENT_QUEUE: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct AskRequest {
    query: String,
    session: Option<String>,
    #[serde(default)]
    evidence_only: bool,
}

#[derive(Deserialize)]
pub(super) struct Listing {
    /// Words of the prompt.
    text: Option<String>,
    /// The `next` of the page before.
    before: Option<i64>,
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
        visible_session(&app, &cx, id, 1).await?;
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
    let run = questions::start(&app, &cx, question, session, OnFailure::Fail);
    Ok(Json(run.await?))
}

/// Every event of a run from its start, then `end` with the run or `failure` with an error.
pub(super) async fn events(
    ClientCall(app, cx): ClientCall,
    Extension(client): Extension<Client>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let cx = holder(&app, cx, &client, &id).await?;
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
    Extension(client): Extension<Client>,
    Path(id): Path<String>,
) -> Result<Json<Run>, ApiError> {
    let cx = holder(&app, cx, &client, &id).await?;
    Ok(Json(app.engine.cancel_run(&cx, &id).await?))
}

pub(super) async fn list(
    ClientCall(app, cx): ClientCall,
    Extension(client): Extension<Client>,
    Query(Listing { text, before }): Query<Listing>,
) -> Result<Json<Value>, ApiError> {
    let mut filter = RunFilter {
        text: text.filter(|it| !it.is_empty()),
        before,
        limit: LISTED + 1,
        ..RunFilter::default()
    };
    let (mut found, _) = app.engine.runs(&cx, &filter).await?;
    let terminal = terminals(&app, &cx, &client);
    if let Some(cx) = &terminal {
        filter.kind = Some(AGENT.into());
        found.extend(app.engine.runs(cx, &filter).await?.0);
    }
    found.sort_by_key(|run| std::cmp::Reverse(run.position));
    let has_more = found.len() > LISTED as usize;
    found.truncate(LISTED as usize);
    let (next, mut runs) = (
        found.last().filter(|_| has_more).map(|it| it.position),
        Vec::new(),
    );
    for mut run in found.into_iter().filter(|run| may_see(&cx, run)) {
        if run.kind == AGENT {
            run = app.engine.with_progress(run).await?;
        }
        let result = &mut run.result;
        (result.answer, result.data, result.tools) = Default::default();
        if let Some(changes) = &mut result.changes {
            (changes.diff, changes.files) = Default::default();
        }
        runs.push(run);
    }
    Ok(Json(
        json!({"runs": runs, "next": next, "hasTerminals": terminal.is_some()}),
    ))
}

pub(super) async fn session(
    ClientCall(app, cx): ClientCall,
    Extension(client): Extension<Client>,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    if let Some(cx) = terminals(&app, &cx, &client)
        && app.engine.session(&cx, &id, 1).await.is_ok()
    {
        let mut runs = visible_session(&app, &cx, &id, LONGEST_SESSION).await?;
        runs.retain(|run| run.kind == AGENT);
        if !runs.is_empty() {
            return Ok(Json(json!({"runs": runs})));
        }
    }
    let runs = visible_session(&app, &cx, &id, LONGEST_SESSION).await?;
    Ok(Json(json!({"runs": runs})))
}

/// For the operator, the context of the runs that were begun in a terminal.
fn terminals(app: &App, cx: &Context, client: &Client) -> Option<Context> {
    let is_operator = client.administers() && cx.rights.agents && app.demands_token();
    is_operator.then(|| cx.clone().with_call(|call| call.caller = OPERATOR.into()))
}

/// The context in which the client may follow and stop a run.
async fn holder(app: &App, cx: Context, client: &Client, id: &str) -> Result<Context, ApiError> {
    if let Some(cx) = terminals(app, &cx, client)
        && app
            .engine
            .run(&cx, id)
            .await
            .is_ok_and(|run| run.kind == AGENT)
    {
        return Ok(cx);
    }
    let run = app.engine.run(&cx, id).await?;
    may_see(&cx, &run).then_some(cx).ok_or_else(agents_are_off)
}

/// An agent's run may quote any file, so it is only for those who could have started it.
fn may_see(cx: &Context, run: &Run) -> bool {
    run.kind != AGENT || cx.rights.agents
}

/// A session's latest runs, if the client may see all that it has.
async fn visible_session(
    app: &App,
    cx: &Context,
    id: &str,
    limit: u32,
) -> Result<Vec<Run>, ApiError> {
    let runs = app.engine.session(cx, id, limit).await;
    let runs = runs.map_err(|error| match error.kind {
        ErrorKind::NotFound => {
            ApiError::not_found("this conversation has expired, or is someone else’s")
        }
        _ => error.into(),
    })?;
    if cx.rights.agents {
        return Ok(runs);
    }
    let of_agents = RunFilter {
        session: Some(id.into()),
        kind: Some(AGENT.into()),
        limit: 1,
        ..RunFilter::default()
    };
    let (of_agents, _) = app.engine.runs(cx, &of_agents).await?;
    of_agents
        .is_empty()
        .then_some(runs)
        .ok_or_else(agents_are_off)
}

fn agents_are_off() -> ApiError {
    ApiError::forbidden(
        "agents' runs are shown only with `server.agents` and a token that may run them",
    )
}
