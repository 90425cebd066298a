//! From the body of a chat completion to the engine's question or completion. Pure.

use pontoon_engine::ask::Question;
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::OpenAiError;
use super::{CITING, DIRECT, citations};
use crate::http::body;

type Parsed<T> = Result<T, OpenAiError>;

#[derive(JsonSchema)]
#[schemars(extend("examples" = [{"model": "pontoon", "messages": [{"role": "user", "content": "fog"}]}]))]
#[expect(
    dead_code,
    reason = "a body is read field by field, to name the one at fault"
)]
pub(super) struct Chat {
    #[schemars(extend("enum" = [CITING, DIRECT]))]
    model: String,
    messages: Vec<Object>,
    stream: Option<bool>,
}

pub(super) struct ChatRequest {
    pub job: ChatJob,
    pub stream: bool,
    /// Whether a stream ends with a chunk that holds the usage.
    pub include_usage: bool,
}

pub(super) enum ChatJob {
    Ask(Box<Question>),
    Generate(Completion),
}

impl ChatJob {
    pub fn model(&self) -> &'static str {
        match self {
            Self::Ask(_) => CITING,
            Self::Generate(_) => DIRECT,
        }
    }
}

impl ChatRequest {
    pub fn parse(body: &[u8]) -> Parsed<Self> {
        let body = body::json(body)?;
        let body = Field {
            value: &body,
            name: String::new(),
        };
        let job = match body.get("model").text()?.as_str() {
            CITING => ChatJob::Ask(question(messages(&body)?)?.into()),
            DIRECT => ChatJob::Generate(completion(&body)?),
            _ => return Err(OpenAiError::unknown_model()),
        };
        // To ignore these would give a reply of another form than the one that was asked for.
        body.get("n")
            .only(1, "is limited to 1; send a request for each choice")?;
        let format = body.get("response_format").get("type");
        format.only(
            "text",
            "can only be `text`; ask for the format in a message",
        )?;
        let flag = |field: Field| Parsed::Ok(field.optional("true or false")?.unwrap_or(false));
        Ok(Self {
            job,
            stream: flag(body.get("stream"))?,
            include_usage: flag(body.get("stream_options").get("include_usage"))?,
        })
    }
}

fn question(mut messages: Vec<Message>) -> Parsed<Question> {
    let instructions: Vec<_> = messages
        .extract_if(.., |it| it.role == Role::System)
        .map(|it| it.text)
        .collect();
    let last = messages
        .pop()
        .filter(|it| it.role == Role::User && !it.text.trim().is_empty());
    let last =
        last.ok_or_else(|| OpenAiError::field("messages", "must end with the user's question"))?;
    let turn = |message: Message| match message.role {
        Role::User => Some(message),
        Role::Assistant => Some(Message::new(
            Role::Assistant,
            citations::uncited(&message.text),
        )),
        _ => None,
    };
    // As context, since a client may not replace the host's own instructions.
    let context = (!instructions.is_empty()).then(|| {
        (
            "clientInstructions".to_owned(),
            instructions.join("\n\n").into(),
        )
    });
    Ok(Question {
        text: last.text,
        history: messages.into_iter().filter_map(turn).collect(),
        context: context.into_iter().collect(),
        ..Question::default()
    })
}

fn completion(body: &Field) -> Parsed<Completion> {
    let mut request = Completion::new(messages(body)?);
    let choice = body.get("tool_choice");
    if choice.value != "none" {
        choice.only(
            "auto",
            "can only be `auto` or `none`; ask for the tool in a message",
        )?;
        request.tools = body.get("tools").each(tool)?;
    }
    request.temperature = body.get("temperature").optional("a number")?;
    let limit = |key| body.get(key).optional("a whole number of tokens");
    request.max_tokens = limit("max_completion_tokens")?.or(limit("max_tokens")?);
    Ok(request)
}

fn messages(body: &Field) -> Parsed<Vec<Message>> {
    let field = body.get("messages");
    let messages = field.each(message)?;
    if messages.is_empty() {
        return Err(field.invalid("must hold at least one message"));
    }
    Ok(messages)
}

fn message(field: &Field) -> Parsed<Message> {
    let role = field.get("role");
    let role = match role.value.as_str() {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool") => Role::Tool,
        _ => return Err(role.invalid("must be system, developer, user, assistant or tool")),
    };
    let content = field.get("content");
    let text = match content.value {
        Value::Array(_) => content.each(part)?.join("\n"),
        _ => content
            .optional("text or a list of parts")?
            .unwrap_or_default(),
    };
    let mut message = Message::new(role, text);
    message.tool_calls = field.get("tool_calls").each(tool_call)?;
    if role == Role::Tool {
        message.tool_call_id = field.get("tool_call_id").text()?;
    }
    Ok(message)
}

fn part(field: &Field) -> Parsed<String> {
    match field.value["type"].as_str() {
        Some(kind @ ("text" | "refusal")) => field.get(kind).text(),
        _ => Err(field.invalid("is not a text part; leave out images, audio and files")),
    }
}

fn tool(field: &Field) -> Parsed<Tool> {
    field
        .get("type")
        .only("function", "can only be `function`")?;
    let function = field.get("function");
    let description: Option<String> = function.get("description").optional("text")?;
    let mut tool = Tool::new(
        function.get("name").text()?,
        description.unwrap_or_default(),
    );
    tool.input_schema = function
        .get("parameters")
        .optional("a JSON Schema")?
        .unwrap_or_default();
    Ok(tool)
}

fn tool_call(field: &Field) -> Parsed<ToolCall> {
    let function = field.get("function");
    let mut call = ToolCall::new(function.get("name").text()?);
    call.id = field.get("id").text()?;
    let arguments = function.get("arguments");
    let json: String = arguments
        .optional("a JSON object as text")?
        .unwrap_or_default();
    if !json.trim().is_empty() {
        call.arguments = serde_json::from_str(&json)
            .map_err(|_| arguments.invalid("must be a JSON object as text"))?;
    }
    Ok(call)
}

/// A part of the body that knows its name, for the `param` of a refusal. Null counts as absent.
struct Field<'a> {
    value: &'a Value,
    name: String,
}

impl Field<'_> {
    fn get(&self, key: &str) -> Self {
        let dot = if self.name.is_empty() { "" } else { "." };
        Self {
            value: &self.value[key],
            name: format!("{}{dot}{key}", self.name),
        }
    }

    fn invalid(&self, why: &str) -> OpenAiError {
        OpenAiError::field(&self.name, why)
    }

    fn optional<T: DeserializeOwned>(&self, expected: &str) -> Parsed<Option<T>> {
        serde::Deserialize::deserialize(self.value)
            .map_err(|_| self.invalid(&format!("must be {expected}")))
    }

    fn text(&self) -> Parsed<String> {
        self.optional("text")?
            .ok_or_else(|| self.invalid("is required"))
    }

    fn only(&self, allowed: impl Into<Value>, why: &str) -> Parsed<()> {
        let is_allowed = self.value.is_null() || *self.value == allowed.into();
        is_allowed.then_some(()).ok_or_else(|| self.invalid(why))
    }

    fn each<T>(&self, read: impl Fn(&Field) -> Parsed<T>) -> Parsed<Vec<T>> {
        let item = |(at, value)| {
            let name = format!("{}[{at}]", self.name);
            read(&Field { value, name })
        };
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items.iter().enumerate().map(item).collect(),
            _ => Err(self.invalid("must be a list")),
        }
    }
}
