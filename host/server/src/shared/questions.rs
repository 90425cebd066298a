//! A question as a stored run, for the edges that keep them: A2A and the console.

use pontoon_engine::Engine;
use pontoon_engine::agents::history;
use pontoon_engine::ask::{Answer, Mode, Question};
use pontoon_engine::runs::{Run, RunResult};
use pontoon_plugin_api::{Context, Error, ErrorKind, Result};
use serde_json::Value;

use super::llmwiki::result::{failure, result_json};

/// The kind of such a run.
pub(crate) const QUESTION: &str = "ask";

/// Asks, with the session's earlier runs as history unless the question brings its own.
pub(crate) async fn ask(
    engine: &Engine,
    cx: &Context,
    mut question: Question,
    mut earlier: Vec<Run>,
) -> Result<Answer> {
    // Naming an agent's session must not reveal it to a caller who may not run agents.
    earlier.retain(|run| run.kind == QUESTION || cx.rights.agents);
    if question.history.is_empty() {
        question.history = history(&earlier, &engine.settings().sessions);
    }
    match cx.guard(engine.ask(cx, question)).await {
        // A stopped model must not look like a failed one, for which the evidence would stand in.
        Ok(_) if cx.is_cancelled() => {
            Err(Error::new(ErrorKind::Cancelled, "the question was stopped"))
        }
        answer => answer,
    }
}

pub(crate) fn to_result(cx: &Context, mode: Mode, answer: Result<Answer>) -> RunResult {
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
