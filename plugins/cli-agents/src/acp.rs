//! Runs a program that speaks the Agent Client Protocol: one process and one prompt for each run.

use std::path::Path;
use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::agent::Attempt;
use crate::permission::ToolCalls;
use crate::process::{Invocation, Running};
use crate::transcript::{Transcript, failure, items, text};

/// Some agents never end when their input does.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) async fn run(attempt: Attempt<'_>, transcript: &mut Transcript) -> Result<()> {
    let invocation = Invocation {
        args: attempt.program.settings.args.clone(),
        ..Invocation::default()
    };
    let running = Running::start(attempt.program, attempt.task, invocation)?;
    let mut client = Client {
        running,
        attempt: &attempt,
        transcript,
        next_id: 0,
        is_live: false,
        calls: ToolCalls::default(),
    };
    let ended = client.converse().await;
    client
        .running
        .finish(if ended.is_ok() { GRACE } else { Duration::ZERO })
        .await;
    ended
}

struct Client<'a> {
    running: Running,
    attempt: &'a Attempt<'a>,
    transcript: &'a mut Transcript,
    next_id: u64,
    /// Updates before the prompt only replay the session.
    is_live: bool,
    calls: ToolCalls,
}

impl Client<'_> {
    async fn converse(&mut self) -> Result<()> {
        let (attempt, task) = (self.attempt, self.attempt.task);
        let agent = self
            .request(
                "initialize",
                json!({"protocolVersion": 1, "clientCapabilities": {}}),
            )
            .await?;
        let mut place = json!({"cwd": task.workspace, "mcpServers": []});
        let session = if attempt.session.is_empty() {
            text(&self.request("session/new", place).await?["sessionId"]).to_owned()
        } else {
            place["sessionId"] = attempt.session.into();
            self.request("session/load", place).await?;
            attempt.session.to_owned()
        };
        if agent["agentCapabilities"]["loadSession"] == true {
            self.transcript.session = session.clone();
        }
        if !task.model.is_empty() {
            self.choose_model(&session, &task.model).await?;
        }

        self.is_live = true;
        let prompt =
            json!({"sessionId": session, "prompt": [{"type": "text", "text": attempt.prompt}]});
        let result = self.request("session/prompt", prompt).await?;
        self.transcript.tokens(
            &result["usage"]["inputTokens"],
            &result["usage"]["outputTokens"],
        );
        match text(&result["stopReason"]) {
            "end_turn" => Ok(()),
            reason => Err(Error::failed(format!("it stopped early: {reason}"))),
        }
    }

    /// Agents are moving from one method to the other.
    async fn choose_model(&mut self, session: &str, model: &str) -> Result<()> {
        let option = json!({"sessionId": session, "configId": "model", "value": model});
        if self
            .request("session/set_config_option", option)
            .await
            .is_err()
        {
            let chosen = self
                .request(
                    "session/set_model",
                    json!({"sessionId": session, "modelId": model}),
                )
                .await;
            chosen.map_err(|error| {
                Error::unsupported(format!(
                    "it cannot use the model `{model}`: {}",
                    error.message
                ))
                .not_started()
            })?;
        }
        Ok(())
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.next_id += 1;
        self.send(json!({"id": self.next_id, "method": method, "params": params}));
        while let Some(line) = self.running.line().await? {
            let Ok(mut message @ Value::Object(_)) = serde_json::from_str::<Value>(&line) else {
                continue;
            };
            match (
                message["method"].as_str(),
                message.get("error").filter(|error| !error.is_null()),
            ) {
                (Some(method), _) => self.serve(method, &message),
                (None, _) if message["id"] != self.next_id => {}
                (None, Some(error)) => {
                    let said = format!(
                        "{} {}",
                        text(&error["message"]),
                        text(&error["data"]["details"])
                    );
                    return Err(failure(said.trim(), error["code"].as_u64()));
                }
                (None, None) => return Ok(message["result"].take()),
            }
            if self.transcript.answer.len() > self.attempt.program.reply_limit {
                return Err(self.running.too_much());
            }
            self.attempt.report(self.transcript).await;
        }
        self.running.finish(GRACE).await;
        Err(failure(
            &format!("it ended during `{method}`{}", self.running.last_words()),
            None,
        ))
    }

    fn serve(&mut self, method: &str, message: &Value) {
        let (id, params) = (&message["id"], &message["params"]);
        match method {
            "session/update" if self.is_live => self.update(&params["update"]),
            "session/request_permission" => {
                let outcome = self.permit(params);
                self.send(json!({"id": id, "result": {"outcome": outcome}}));
            }
            _ if id.is_null() => {}
            _ => self.send(json!({"id": id, "error": {"code": -32601, "message": "this client does not offer that"}})),
        }
    }

    fn update(&mut self, update: &Value) {
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.transcript.text(text(&update["content"]["text"])),
            "tool_call" => {
                self.calls.announce(update);
                self.transcript
                    .tool(text(&update["title"]), &update["rawInput"]);
            }
            "tool_call_update" => drop(self.calls.merge(update)),
            _ => {}
        }
    }

    fn permit(&mut self, params: &Value) -> Value {
        let call = self.calls.merge(&params["toolCall"]);
        let needed = call.needs(Path::new(&self.attempt.task.workspace));
        let is_allowed = self.attempt.task.access >= needed;
        if is_allowed {
            self.transcript.has_used_tools = true;
        } else {
            self.transcript
                .refused(call.title.as_deref().unwrap_or("a tool"));
        }
        let wanted = if is_allowed {
            "allow_once"
        } else {
            "reject_once"
        };
        match items(&params["options"])
            .iter()
            .find(|option| option["kind"] == wanted)
        {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        }
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.running.send(format!("{message}\n"));
    }
}
