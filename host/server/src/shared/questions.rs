//! A client's question, answered at once or kept as a run.

use pontoon_engine::agents::history;
use pontoon_engine::ask::{Answer, Basis, Mode, Question};
use pontoon_engine::runs::{Job, Run, RunResult, SessionChoice};
use pontoon_plugin_api::{Context, Error, ErrorKind, Query, Result};
use serde_json::Value;

use super::llmwiki::result::{failure, result_json};
use super::sources::address::default_sources;
use super::writer::with_acp_writer;
use crate::http::App;

/// The kind of a question's run.
pub(crate) const QUESTION: &str = "ask";

/// What becomes of a run when every source fails, or when passages stand in for a failed model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnFailure {
    /// Its answer says so.
    Complete,
    Fail,
}

/// Every edge asks here. A question that names no sources goes to all that its caller is shown.
pub(crate) async fn ask(app: &App, cx: &Context, mut question: Question) -> Result<Answer> {
    question.sources.get_or_insert_with(|| {
        let sources = default_sources(app, &cx.rights);
        sources.map(|source| (source, Query::default())).collect()
    });
    app.engine.ask(&with_acp_writer(app, cx), question).await
}

/// Stores the question as a run, and answers it in the background.
pub(crate) async fn start(
    app: &App,
    cx: &Context,
    question: Question,
    session: SessionChoice,
    on_failure: OnFailure,
) -> Result<Run> {
    app.engine.check_question(&cx.rights, &question)?;
    let job = Job {
        kind: QUESTION,
        target: String::new(),
        prompt: question.text.clone(),
        session,
    };
    let own = app.clone();
    let work = async move |cx: Context, earlier: Vec<Run>| {
        let mode = question.mode;
        let answer = ask_in_session(&own, &cx, question, earlier).await;
        let shortfall = answer.as_ref().ok().and_then(|it| match &it.writing {
            _ if it.basis == Basis::AllSourcesFailed => {
                Some(Error::unavailable("every source failed"))
            }
            writing => writing.as_ref()?.result.as_ref().err().cloned(),
        });
        let mut result = to_result(&cx, mode, answer);
        if on_failure == OnFailure::Fail {
            result.error = result.error.or(shortfall);
        }
        result
    };
    app.engine.start_job(cx, job, work).await
}

/// Asks, with the session's earlier runs as history unless the question brings its own.
async fn ask_in_session(
    app: &App,
    cx: &Context,
    mut question: Question,
    mut earlier: Vec<Run>,
) -> Result<Answer> {
    // Naming an agent's session must not reveal it to a caller who may not run agents.
    earlier.retain(|run| run.kind == QUESTION || cx.rights.agents);
    if question.history.is_empty() {
        question.history = history(&earlier, &app.engine.settings().sessions);
    }
    let stopped = || Error::new(ErrorKind::Cancelled, "the question was stopped");
    match ask(app, cx, question).await {
        Ok(mut answer) if cx.is_cancelled() => {
            // What the model had written cites these pages, so they are kept.
            let writing = answer.writing.as_mut().ok_or_else(stopped)?;
            (writing.result, answer.basis) = (Err(stopped()), Basis::ModelFailed);
            Ok(answer)
        }
        Err(_) if cx.is_cancelled() => Err(stopped()),
        answer => answer,
    }
}

fn to_result(cx: &Context, mode: Mode, answer: Result<Answer>) -> RunResult {
    let mut result = RunResult::default();
    let answer = match answer {
        Ok(answer) => answer,
        Err(error) => {
            result.error = Some(error);
            return result;
        }
    };
    result.error = failure(&answer).cloned();
    result.warnings = answer.warnings();
    result.private = answer.is_private();
    if let Value::Object(data) = result_json(&answer, mode, &cx.run_id, &cx.trace_id) {
        result.data = data;
    }
    if let Some(writing) = answer.writing {
        if let Ok(reply) = writing.result {
            result.agent = writing.route.chosen.clone().unwrap_or_default();
            result.usage = reply.usage;
        }
        result.route = writing.route;
    }
    result.answer = answer.text;
    result
}
