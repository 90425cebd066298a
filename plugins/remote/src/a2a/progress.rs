//! What a remote task's replies and events have said so far.

use a2a::{Artifact, Part, StreamResponse, TaskState, TaskStatus};
use pontoon_plugin_api::prelude::*;

const LONGEST_REASON: usize = 300;

#[derive(Default)]
pub(super) struct Progress {
    task_id: String,
    context_id: String,
    state: Option<TaskState>,
    /// The text of the latest status message.
    said: String,
    /// Each artifact's id and text.
    artifacts: Vec<(String, String)>,
    /// The text that has been passed on.
    emitted: String,
}

impl Progress {
    pub fn task_id(&self) -> Option<&str> {
        Some(self.task_id.as_str()).filter(|id| !id.is_empty())
    }

    pub fn has_stopped(&self) -> bool {
        !matches!(
            self.state,
            None | Some(TaskState::Submitted | TaskState::Working)
        )
    }

    /// Takes a task, a message or an update, bare or in a JSON-RPC reply.
    pub async fn read(&mut self, json: &str, cx: &Context) -> Result<()> {
        let reply = super::reply::parse(json)?.map_err(|refusal| {
            let error = Error::failed(format!(
                "the remote agent refused: {}",
                brief(&refusal.message)
            ));
            // These codes refuse the request itself, so another agent may take the work.
            let made_no_task = self.task_id.is_empty() && (-32602..=-32600).contains(&refusal.code);
            if made_no_task {
                error.not_started()
            } else {
                error
            }
        })?;
        let (task_id, context_id) = match reply {
            StreamResponse::Task(task) => {
                self.take_status(task.status, cx).await;
                (task.artifacts.into_iter().flatten()).for_each(|it| self.take_artifact(it, false));
                (task.id, task.context_id)
            }
            StreamResponse::StatusUpdate(update) => {
                self.take_status(update.status, cx).await;
                (update.task_id, update.context_id)
            }
            StreamResponse::ArtifactUpdate(update) => {
                self.take_artifact(update.artifact, update.append == Some(true));
                (update.task_id, update.context_id)
            }
            StreamResponse::Message(message) => {
                (self.said, self.state) = (text_of(&message.parts), Some(TaskState::Completed));
                (
                    message.task_id.unwrap_or_default(),
                    message.context_id.unwrap_or_default(),
                )
            }
        };
        for (known, given) in [
            (&mut self.task_id, task_id),
            (&mut self.context_id, context_id),
        ] {
            if !given.is_empty() {
                *known = given;
            }
        }
        self.pass_on(&self.text(), cx).await;
        Ok(())
    }

    async fn take_status(&mut self, status: TaskStatus, cx: &Context) {
        self.state = Some(status.state);
        let said = status
            .message
            .map(|it| text_of(&it.parts))
            .unwrap_or_default();
        if !self.has_stopped() && !said.is_empty() && said != self.said {
            cx.emit(Event::progress(brief(&said))).await;
        }
        self.said = said;
    }

    fn take_artifact(&mut self, artifact: Artifact, appends: bool) {
        let (id, new) = (artifact.artifact_id, text_of(&artifact.parts));
        match self.artifacts.iter_mut().find(|(known, _)| *known == id) {
            Some((_, text)) if appends => *text += &new,
            Some((_, text)) => *text = new,
            None => self.artifacts.push((id, new)),
        }
    }

    pub async fn outcome(&mut self, cx: &Context) -> Result<Outcome> {
        let answer = Some(self.text())
            .filter(|text| !text.trim().is_empty())
            .unwrap_or_else(|| self.said.clone());
        let stopped = |kind, state: &str| {
            let message = format!("the remote task is {state}: {}", brief(&self.said));
            Error::new(kind, message.trim_end_matches([':', ' ']))
        };
        let warnings = match self.state.clone().unwrap_or_default() {
            TaskState::Completed | TaskState::InputRequired if answer.trim().is_empty() => {
                return Err(Error::failed("the remote agent ended without an answer"));
            }
            TaskState::Completed => Vec::new(),
            TaskState::InputRequired => {
                vec!["the remote agent wants more input; reply in this session".to_owned()]
            }
            TaskState::AuthRequired => {
                return Err(stopped(ErrorKind::Unauthorized, "auth-required"));
            }
            TaskState::Rejected => return Err(stopped(ErrorKind::Failed, "rejected").not_started()),
            TaskState::Canceled => return Err(stopped(ErrorKind::Failed, "canceled")),
            TaskState::Failed => return Err(stopped(ErrorKind::Failed, "failed")),
            _ => return Err(stopped(ErrorKind::Failed, "in an unknown state")),
        };
        self.pass_on(&answer, cx).await;
        Ok(Outcome::new(answer)
            .resume(&self.context_id)
            .warnings(warnings))
    }

    fn text(&self) -> String {
        let texts = self
            .artifacts
            .iter()
            .map(|(_, text)| text.as_str())
            .filter(|text| !text.is_empty());
        texts.collect::<Vec<_>>().join("\n\n")
    }

    /// Emits what is new. An artifact that is rewritten cannot be unsaid, so that waits for the outcome.
    async fn pass_on(&mut self, text: &str, cx: &Context) {
        if let Some(new) = text
            .strip_prefix(&self.emitted)
            .filter(|new| !new.is_empty())
        {
            cx.emit(Event::text(new)).await;
            self.emitted = text.into();
        }
    }
}

fn text_of(parts: &[Part]) -> String {
    parts.iter().filter_map(Part::as_text).collect()
}

fn brief(text: &str) -> String {
    text.chars().take(LONGEST_REASON).collect()
}
