//! From a message to a stored run.

use ::a2a::{A2AError, Message, PartContent, SendMessageConfiguration, StreamResponse, error_code};
use pontoon_engine::agents::AgentRequest;
use pontoon_engine::runs::{Run, SessionChoice};
use pontoon_plugin_api::{Error, Object};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{OperationResult, no_push, parse, wants_history};
use super::legacy::Dialect;
use super::{A2aEndpoint, A2aFailure};
use crate::shared::llmwiki::request;
use crate::shared::questions::{self, OnFailure};

#[derive(Deserialize)]
pub(super) struct SendRequest {
    /// The bridge also takes a bare `query`.
    message: Option<Message>,
    configuration: Option<SendMessageConfiguration>,
    metadata: Option<Object>,
    #[serde(flatten)]
    rest: Object,
}

/// What an agent reads from the metadata. The rest is for others.
#[derive(Deserialize)]
struct AgentOptions {
    workspace: Option<String>,
    access: Option<String>,
    model: Option<String>,
    options: Option<Object>,
}

/// A message's text, options and session.
#[derive(Default)]
struct ParsedMessage {
    text: String,
    fields: Object,
    session: SessionChoice,
}

impl A2aEndpoint {
    pub(super) async fn send(
        &self,
        request: SendRequest,
        dialect: Dialect,
        streams: bool,
    ) -> Result<OperationResult, A2aFailure> {
        let configuration = request.configuration.as_ref();
        if configuration.is_some_and(|it| it.task_push_notification_config.is_some()) {
            return Err(no_push());
        }
        let history = wants_history(configuration.and_then(|it| it.history_length))?;
        let waits = configuration.and_then(|it| it.return_immediately) != Some(true);
        let parsed = self.read(request).await?;
        // A drain waits for the reply to go out.
        let admitted = self.app.admit_work()?;
        let run = match &self.agent {
            Some(name) => self.start_agent(name, parsed).await?,
            None => self.start_question(parsed).await?,
        };
        if streams {
            return Ok(self.updates(run, dialect, &[], history, Some(admitted)));
        }
        let task = if waits {
            let ending = self.app.engine.follow(&self.cx, &run.id, 0);
            let ended = self.app.stopping.run_until_cancelled(ending).await;
            self.snapshot(ended.unwrap_or(Ok(run))?, history).await?
        } else {
            super::task::of(&run, "", history)
        };
        let reply = dialect.update(StreamResponse::Task(task));
        Ok(OperationResult::Json(reply))
    }

    async fn read(&self, request: SendRequest) -> Result<ParsedMessage, A2aFailure> {
        let mut parsed = ParsedMessage {
            fields: request.rest,
            ..ParsedMessage::default()
        };
        parsed.fields.extend(request.metadata.unwrap_or_default());
        let Some(message) = request.message else {
            return Ok(parsed);
        };
        if let Some(id) = message.task_id.filter(|it| !it.is_empty()) {
            self.find(&id).await?;
            let hint =
                "a task takes one message; to follow it up, send its `contextId` without `taskId`";
            return Err(A2AError::unsupported_operation(hint).into());
        }
        if let Some(id) = message.context_id.filter(|it| !it.is_empty()) {
            parsed.session = SessionChoice::Named(id);
        }
        parsed.fields.extend(message.metadata.unwrap_or_default());
        let mut texts = Vec::new();
        for part in message.parts {
            match part.content {
                PartContent::Text(text) => texts.push(text),
                PartContent::Data(Value::Object(fields)) if self.agent.is_none() => {
                    parsed.fields.extend(fields)
                }
                // To leave it out would be to answer another question.
                _ => {
                    let hint =
                        "the message has a part that cannot be read here; send its content as text";
                    return Err(A2AError::new(error_code::CONTENT_TYPE_NOT_SUPPORTED, hint).into());
                }
            }
        }
        parsed.text = texts.join("\n");
        Ok(parsed)
    }

    async fn start_agent(&self, name: &str, parsed: ParsedMessage) -> Result<Run, A2aFailure> {
        let options: AgentOptions = parse(parsed.fields.into())?;
        let request = AgentRequest {
            prompt: parsed.text,
            agent: Some(name.into()),
            session: parsed.session,
            workspace: options.workspace.map(Into::into),
            access: options.access.map(|name| name.parse()).transpose()?,
            model: options.model.unwrap_or_default(),
            options: options.options.unwrap_or_default(),
            ..AgentRequest::default()
        };
        Ok(self.app.engine.start_agent(&self.cx, request).await?)
    }

    async fn start_question(&self, mut parsed: ParsedMessage) -> Result<Run, Error> {
        if !parsed.text.trim().is_empty() {
            let message = json!({"role": "user", "parts": [{"text": parsed.text}]});
            parsed.fields.insert("message".into(), message);
        }
        let question = request::read(&self.app, &self.cx.rights, &parsed.fields);
        let question = question.map_err(Error::invalid)?;
        let on_failure = OnFailure::Complete;
        questions::start(&self.app, &self.cx, question, parsed.session, on_failure).await
    }
}
