//! A stored run as a task.

use std::collections::HashMap;

use ::a2a::{Artifact, Message, Part, Role, Task, TaskState, TaskStatus};
use pontoon_engine::runs::{Run, RunState};
use pontoon_engine::secrets::redact;
use serde_json::{Value, json};

use crate::shared::llmwiki::result;
use crate::shared::llmwiki::steps::Usage;
use crate::shared::questions::QUESTION;

/// The kind of an agent's run.
pub(super) const AGENT: &str = "agent";

const ANSWER: &str = "answer";
const REPORT: &str = "report";
const MARKDOWN: &str = "text/markdown";

/// `so_far` is the text of a run that has not ended.
pub(super) fn of(run: &Run, so_far: &str, history: bool) -> Task {
    let (result, has_ended) = (&run.result, run.state.has_ended());
    let text = if has_ended { &result.answer } else { so_far };
    let mut artifacts = Vec::from_iter((!text.is_empty()).then(|| answer(text)));
    artifacts.extend(data(run));
    if run.kind == QUESTION {
        // The bridge's clients read only the first artifact.
        artifacts.reverse();
    }
    let prompt = || vec![message(run, "prompt", Role::User, Part::text(&run.prompt))];
    Task {
        id: run.id.clone(),
        context_id: run.session_id.clone(),
        status: status(run),
        artifacts: Some(artifacts),
        history: history.then(prompt),
        metadata: metadata(run),
    }
}

/// Only a run that has ended has any.
pub(super) fn metadata(run: &Run) -> Option<HashMap<String, Value>> {
    let result = &run.result;
    run.state.has_ended().then(|| {
        let mut metadata = HashMap::from([
            ("usage".into(), json!(Usage::from(result.usage))),
            ("warnings".into(), result.warnings.clone().into()),
            ("elapsedMs".into(), result.elapsed_ms.into()),
        ]);
        metadata.extend(
            result
                .error
                .as_ref()
                .map(|it| ("errorKind".into(), json!(it.kind))),
        );
        metadata
    })
}

pub(super) fn status(run: &Run) -> TaskStatus {
    let part = match &run.result.error {
        Some(error) => Some(Part::text(redact(&error.to_string()))),
        // Clients of the bridge look for the answer here.
        None if run.state == RunState::Completed && run.kind == QUESTION => {
            Some(Part::text(&run.result.answer).with_media_type(MARKDOWN))
        }
        None => None,
    };
    let state = match run.state {
        RunState::Queued => TaskState::Submitted,
        RunState::Running => TaskState::Working,
        RunState::Completed => TaskState::Completed,
        RunState::Failed | RunState::Interrupted => TaskState::Failed,
        RunState::Cancelled => TaskState::Canceled,
    };
    let time = jiff::Timestamp::from_millisecond(run.updated_ms).unwrap_or_default();
    status_at(
        time,
        state,
        part.map(|part| message(run, "end", Role::Agent, part)),
    )
}

pub(super) fn status_at(
    time: jiff::Timestamp,
    state: TaskState,
    message: Option<Message>,
) -> TaskStatus {
    TaskStatus {
        state,
        message,
        timestamp: format!("{time:.3}").parse().ok(),
    }
}

/// The filters that together find the tasks in a state.
pub(super) fn run_states(state: &TaskState) -> &'static [Option<RunState>] {
    match state {
        TaskState::Unspecified => &[None],
        TaskState::Submitted => &[Some(RunState::Queued)],
        TaskState::Working => &[Some(RunState::Running)],
        TaskState::Completed => &[Some(RunState::Completed)],
        TaskState::Failed => &[Some(RunState::Failed), Some(RunState::Interrupted)],
        TaskState::Canceled => &[Some(RunState::Cancelled)],
        _ => &[],
    }
}

/// `label` makes its id, which is then the same in every reply.
pub(super) fn message(run: &Run, label: &str, role: Role, part: Part) -> Message {
    Message {
        message_id: format!("{}-{label}", run.id),
        context_id: Some(run.session_id.clone()),
        task_id: Some(run.id.clone()),
        ..Message::new(role, vec![part])
    }
}

pub(super) fn answer(text: &str) -> Artifact {
    artifact(ANSWER, Part::text(text).with_media_type(MARKDOWN))
}

/// A question's citations, graph and steps, or an agent's structured result.
pub(super) fn data(run: &Run) -> Option<Artifact> {
    let name = if run.kind == QUESTION {
        result::NAME
    } else {
        REPORT
    };
    let data = Some(&run.result.data).filter(|it| !it.is_empty())?;
    let part = Part::data(data.clone().into());
    Some(artifact(name, part.with_media_type("application/json")))
}

fn artifact(name: &str, part: Part) -> Artifact {
    Artifact {
        artifact_id: name.into(),
        name: Some(name.into()),
        description: None,
        parts: vec![part],
        metadata: None,
        extensions: None,
    }
}
