//! Runs a program that speaks the Agent Client Protocol: one process and one prompt for each run.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use pontoon_plugin_api::prelude::*;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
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
        let greeting = acp::InitializeRequest::new(ProtocolVersion::V1);
        let agent: acp::InitializeResponse = self.request("initialize", greeting).await?;
        let (session, opened): (_, Value) = if attempt.session.is_empty() {
            let new = acp::NewSessionRequest::new(&task.workspace);
            let made: Value = self.request("session/new", new).await?;
            let id = made["sessionId"].as_str().ok_or_else(|| {
                Error::bad_reply("its reply to `session/new` is not ACP: it has no `sessionId`")
            })?;
            (acp::SessionId::new(id), made)
        } else {
            let load = acp::LoadSessionRequest::new(attempt.session.to_owned(), &task.workspace);
            let loaded = self.request("session/load", &load).await?;
            (load.session_id, loaded)
        };
        if agent.agent_capabilities.load_session {
            self.transcript.session = session.to_string();
        }
        if !task.model.is_empty() {
            let mut options = items(&opened["configOptions"]).iter();
            let option = options.find(|it| it["category"] == "model");
            let option = option.map_or("model", |it| text(&it["id"]));
            self.choose_model(&session, option, &task.model).await?;
        }

        self.is_live = true;
        let prompt = acp::PromptRequest::new(session, vec![attempt.prompt.to_string().into()]);
        let result: acp::PromptResponse = self.request("session/prompt", prompt).await?;
        if let Some(usage) = result.usage {
            let tokens = Usage::new().input_tokens(usage.input_tokens);
            self.transcript.usage += tokens.output_tokens(usage.output_tokens);
        }
        attempt.report(self.transcript).await;
        match result.stop_reason {
            acp::StopReason::EndTurn => Ok(()),
            reason => Err(Error::failed(format!(
                "it stopped early: {}",
                text(&json!(reason))
            ))),
        }
    }

    /// Some agents have only the method that came before config options.
    async fn choose_model(
        &mut self,
        session: &acp::SessionId,
        option: &str,
        model: &str,
    ) -> Result<()> {
        let value = acp::SessionConfigValueId::new(model);
        let option =
            acp::SetSessionConfigOptionRequest::new(session.clone(), option.to_owned(), value);
        let mut chosen: Result<IgnoredAny> =
            self.request("session/set_config_option", option).await;
        if chosen.is_err() {
            let older = json!({"sessionId": session, "modelId": model});
            chosen = self.request("session/set_model", older).await;
        }
        chosen.map(drop).map_err(|error| {
            let message = format!("it cannot use the model `{model}`: {}", error.message);
            Error::unsupported(message).not_started()
        })
    }

    async fn request<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T> {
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
                (None, None) => {
                    return serde_json::from_value(message["result"].take()).map_err(|error| {
                        Error::bad_reply(format!("its reply to `{method}` is not ACP: {error}"))
                    });
                }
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
                let result = acp::RequestPermissionResponse::new(self.permit(params));
                self.send(json!({"id": id, "result": result}));
            }
            _ if id.is_null() => {}
            _ => self.send(json!({"id": id, "error": acp::Error::method_not_found()})),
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

    /// The call is judged as it was written, since the typed form drops a location that is malformed.
    fn permit(&mut self, params: &Value) -> acp::RequestPermissionOutcome {
        let call = self.calls.merge(&params["toolCall"]);
        let needed = call.needs(Path::new(&self.attempt.task.workspace));
        let is_allowed = self.attempt.task.access >= needed;
        if is_allowed {
            self.transcript.has_used_tools = true;
        } else {
            self.transcript
                .refused(call.title.as_deref().unwrap_or("a tool"));
        }
        let wanted = match is_allowed {
            true => acp::PermissionOptionKind::AllowOnce,
            false => acp::PermissionOptionKind::RejectOnce,
        };
        let mut options = items(&params["options"]).iter();
        match options.find(|option| option["kind"] == json!(wanted)) {
            Some(option) => acp::RequestPermissionOutcome::Selected(
                acp::SelectedPermissionOutcome::new(text(&option["optionId"]).to_owned()),
            ),
            None => acp::RequestPermissionOutcome::Cancelled,
        }
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.running.send(format!("{message}\n"));
    }
}
