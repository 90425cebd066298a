//! From a message to a stored run.

use ::a2a::{A2AError, Message, PartContent, SendMessageConfiguration, error_code};
use pontoon_engine::agents::AgentRequest;
use pontoon_engine::runs::{Job, Run, SessionChoice};
use pontoon_plugin_api::{Context, Error, Object};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{Outcome, no_push, parse, wants_history};
use super::{Desk, Failure, Version};
use crate::bridge;
use crate::questions::{self, QUESTION};

#[derive(Deserialize)]
struct Request {
    /// The bridge also takes a bare `query`.
    message: Option<Message>,
    configuration: Option<SendMessageConfiguration>,
    metadata: Option<Object>,
    #[serde(flatten)]
    rest: Object,
}

/// What an agent reads from the metadata. The rest is for others.
#[derive(Deserialize)]
struct Wishes {
    workspace: Option<String>,
    access: Option<String>,
    model: Option<String>,
    options: Option<Object>,
}

/// A message, taken apart.
#[derive(Default)]
struct Said {
    text: String,
    fields: Object,
    session: SessionChoice,
}

impl Desk {
    pub(super) async fn send(
        &self,
        params: Value,
        version: Version,
        streams: bool,
    ) -> Result<Outcome, Failure> {
        let request: Request = parse(params)?;
        let configuration = request.configuration.as_ref();
        if configuration.is_some_and(|it| it.task_push_notification_config.is_some()) {
            return Err(no_push());
        }
        let history = wants_history(configuration.and_then(|it| it.history_length))?;
        let waits = configuration.and_then(|it| it.return_immediately) != Some(true);
        let said = self.read(request).await?;
        // A drain waits for the reply to go out.
        let admitted = self.app.admit_work()?;
        let run = match &self.agent {
            Some(name) => self.start_agent(name, said).await?,
            None => self.start_question(said).await?,
        };
        if streams {
            return Ok(Outcome::Stream(self.updates(
                run,
                version,
                &[],
                history,
                Some(admitted),
            )));
        }
        if !waits {
            return Ok(Outcome::Sent(super::task::of(&run, "", history)));
        }
        let ending = self.app.engine.follow(&self.cx, &run.id, 0);
        let ended = self
            .app
            .stopping
            .run_until_cancelled(ending)
            .await
            .transpose()?;
        Ok(Outcome::Sent(
            self.snapshot(ended.unwrap_or(run), history).await?,
        ))
    }

    async fn read(&self, request: Request) -> Result<Said, Failure> {
        let mut said = Said {
            fields: request.rest,
            ..Said::default()
        };
        said.fields.extend(request.metadata.unwrap_or_default());
        let Some(message) = request.message else {
            return Ok(said);
        };
        if let Some(id) = message.task_id.filter(|it| !it.is_empty()) {
            self.find(&id).await?;
            let cure =
                "a task takes one message; to follow it up, send its `contextId` without `taskId`";
            return Err(A2AError::unsupported_operation(cure).into());
        }
        if let Some(id) = message.context_id.filter(|it| !it.is_empty()) {
            said.session = SessionChoice::Named(id);
        }
        said.fields.extend(message.metadata.unwrap_or_default());
        let mut texts = Vec::new();
        for part in message.parts {
            match part.content {
                PartContent::Text(text) => texts.push(text),
                PartContent::Data(Value::Object(fields)) if self.agent.is_none() => {
                    said.fields.extend(fields)
                }
                // To leave it out would be to answer another question.
                _ => {
                    let cure =
                        "the message has a part that cannot be read here; send its content as text";
                    return Err(A2AError::new(error_code::CONTENT_TYPE_NOT_SUPPORTED, cure).into());
                }
            }
        }
        said.text = texts.join("\n");
        Ok(said)
    }

    async fn start_agent(&self, name: &str, said: Said) -> Result<Run, Failure> {
        let wishes: Wishes = parse(said.fields.into())?;
        let order = AgentRequest {
            prompt: said.text,
            agent: Some(name.into()),
            session: said.session,
            workspace: wishes.workspace.map(Into::into),
            access: wishes.access.map(|name| name.parse()).transpose()?,
            model: wishes.model.unwrap_or_default(),
            options: wishes.options.unwrap_or_default(),
            ..AgentRequest::default()
        };
        Ok(self.app.engine.start_agent(&self.cx, order).await?)
    }

    async fn start_question(&self, mut said: Said) -> Result<Run, Error> {
        if !said.text.trim().is_empty() {
            let message = json!({"role": "user", "parts": [{"text": said.text}]});
            said.fields.insert("message".into(), message);
        }
        let question = bridge::question(&self.app, &self.cx.rights, &said.fields)?;
        self.app.engine.check_question(&self.cx.rights, &question)?;
        let job = Job {
            kind: QUESTION,
            target: String::new(),
            prompt: question.text.clone(),
            session: said.session,
        };
        let engine = self.app.engine.clone();
        let work = async move |cx: Context, earlier: Vec<Run>| {
            let mode = question.mode;
            let answer = questions::ask(&engine, &cx, question, earlier).await;
            questions::to_result(&cx, mode, answer)
        };
        self.app.engine.start_job(&self.cx, job, work).await
    }
}
