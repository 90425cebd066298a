//! What a remote task's replies and events have said so far. Both versions are read alike.

use pontoon_plugin_api::prelude::*;
use serde_json::Value;

const LONGEST_REASON: usize = 300;

#[derive(Default)]
pub(super) struct Progress {
    task_id: String,
    context_id: String,
    /// As 0.3 spells it.
    state: String,
    /// The text of the latest status message.
    said: String,
    /// Each artifact's id and text.
    artifacts: Vec<(Value, String)>,
    /// The text that has been passed on.
    emitted: String,
}

impl Progress {
    pub fn task_id(&self) -> Option<&str> {
        Some(self.task_id.as_str()).filter(|id| !id.is_empty())
    }

    pub fn has_stopped(&self) -> bool {
        !matches!(self.state.as_str(), "" | "submitted" | "working")
    }

    /// Takes a task, a message or an update, bare or in a JSON-RPC reply.
    pub async fn read(&mut self, json: &str, cx: &Context) -> Result<()> {
        let reply: Value = serde_json::from_str(json)
            .map_err(|_| Error::bad_reply("the remote agent's reply is not JSON"))?;
        if reply["error"].is_object() {
            let error = Error::failed(format!(
                "the remote agent refused: {}",
                brief(reply["error"]["message"].as_str().unwrap_or_default())
            ));
            // These codes refuse the request itself, so another agent may take the work.
            let made_no_task = self.task_id.is_empty()
                && matches!(reply["error"]["code"].as_i64(), Some(-32602..=-32600));
            return Err(if made_no_task {
                error.not_started()
            } else {
                error
            });
        }
        let result = reply.get("result").unwrap_or(&reply);
        let item = ["task", "statusUpdate", "artifactUpdate", "message"]
            .iter()
            .find_map(|key| result.get(key));
        let item = item
            .filter(|_| result.get("status").is_none())
            .unwrap_or(result);
        let own_id = item.get("status").and(item["id"].as_str());
        self.task_id = item["taskId"]
            .as_str()
            .or(own_id)
            .unwrap_or(&self.task_id)
            .into();
        self.context_id = item["contextId"]
            .as_str()
            .unwrap_or(&self.context_id)
            .into();

        if item["parts"].is_array() {
            (self.said, self.state) = (text_of(item), "completed".into());
        }
        if let Some(state) = item["status"]["state"].as_str() {
            self.state = state
                .to_lowercase()
                .trim_start_matches("task_state_")
                .replace('_', "-");
            let said = text_of(&item["status"]["message"]);
            if !self.has_stopped() && !said.is_empty() && said != self.said {
                cx.emit(Event::progress(brief(&said))).await;
            }
            self.said = said;
        }
        for artifact in item["artifacts"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(item.get("artifact"))
        {
            match self
                .artifacts
                .iter_mut()
                .find(|(id, _)| *id == artifact["artifactId"])
            {
                Some((_, text)) if item["append"] == true => *text += &text_of(artifact),
                Some((_, text)) => *text = text_of(artifact),
                None => self
                    .artifacts
                    .push((artifact["artifactId"].clone(), text_of(artifact))),
            }
        }
        self.pass_on(&self.text(), cx).await;
        Ok(())
    }

    pub async fn outcome(&mut self, cx: &Context) -> Result<Outcome> {
        let answer = Some(self.text())
            .filter(|text| !text.trim().is_empty())
            .unwrap_or_else(|| self.said.clone());
        let warnings = match self.state.as_str() {
            "completed" | "input-required" if answer.trim().is_empty() => {
                return Err(Error::failed("the remote agent ended without an answer"));
            }
            "completed" => Vec::new(),
            "input-required" => {
                vec!["the remote agent wants more input; reply in this session".to_owned()]
            }
            state => {
                let kind = if state == "auth-required" {
                    ErrorKind::Unauthorized
                } else {
                    ErrorKind::Failed
                };
                let error = Error::new(
                    kind,
                    format!("the remote task is {state}: {}", brief(&self.said))
                        .trim_end_matches([':', ' ']),
                );
                return Err(if state == "rejected" {
                    error.not_started()
                } else {
                    error
                });
            }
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

fn text_of(holder: &Value) -> String {
    holder["parts"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|part| part["text"].as_str())
        .collect()
}

fn brief(text: &str) -> String {
    text.chars().take(LONGEST_REASON).collect()
}
