//! From the body of a chat completion to the engine's question or completion. Pure.

use pontoon_engine::ask::Question;
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde_json::Value;

use super::error::OpenAiError;
use super::field::{Field, Parsed};
use super::messages::messages;
use super::{CITING, DIRECT, citations};
use crate::http::body;

/// To ignore one of these would give another reply than the one that was asked for.
const NOT_CARRIED: [&str; 9] = [
    "logprobs",
    "top_logprobs",
    "logit_bias",
    "modalities",
    "audio",
    "web_search_options",
    "functions",
    "function_call",
    "verbosity",
];

#[derive(JsonSchema)]
#[schemars(extend("examples" = [{"model": "pontoon", "messages": [{"role": "user", "content": "fog"}]}]))]
#[expect(
    dead_code,
    reason = "a body is read field by field, to name the one at fault"
)]
pub(super) struct Chat {
    /// `pontoon`, `pontoon-direct`, or a runtime's name.
    model: String,
    messages: Vec<Object>,
    stream: Option<bool>,
}

pub(super) struct ChatRequest {
    pub model: String,
    pub job: ChatJob,
    pub stream: bool,
    /// Whether a stream ends with a chunk that holds the usage.
    pub include_usage: bool,
}

pub(super) enum ChatJob {
    Ask(Box<Question>),
    /// For the runtime of this name, or for any.
    Generate(Option<String>, Box<Completion>),
}

impl ChatRequest {
    pub fn parse(body: &[u8], runtimes: &[String]) -> Parsed<Self> {
        let body = body::json(body)?;
        let body = Field::root(&body);
        let model = body.get("model").text()?;
        let job = match model.as_str() {
            CITING => ChatJob::Ask(question(&body)?.into()),
            DIRECT => ChatJob::Generate(None, completion(&body)?.into()),
            _ if runtimes.contains(&model) => {
                ChatJob::Generate(Some(model.clone()), completion(&body)?.into())
            }
            _ => {
                let runtimes = runtimes.iter().map(String::as_str);
                return Err(OpenAiError::unknown_model(
                    &model,
                    [CITING, DIRECT].into_iter().chain(runtimes),
                ));
            }
        };
        body.get("n")
            .only(1, "is limited to 1; send a request for each choice")?;
        let mut given = NOT_CARRIED.iter().map(|key| body.get(key));
        if let Some(field) = given.find(|it| !asks_nothing(it.value)) {
            return Err(field.invalid("is not supported; leave it out"));
        }
        Ok(Self {
            model,
            job,
            stream: body.get("stream").flag()?,
            include_usage: body.get("stream_options").get("include_usage").flag()?,
        })
    }
}

/// Whether a value is one that clients send by default.
fn asks_nothing(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty() || *items == ["text"],
        Value::Object(fields) => fields.is_empty(),
        _ => value == 0 || value == "medium",
    }
}

fn question(body: &Field) -> Parsed<Question> {
    let not_here = format!("is not for the model `{CITING}`; use `{DIRECT}`");
    body.get("response_format")
        .get("type")
        .only("text", &not_here)?;
    let choice = body.get("tool_choice");
    if choice.value != "none" {
        choice.only("auto", &not_here)?;
    }
    let mut messages = messages(body, true)?;
    if messages.last().is_some_and(|it| !it.parts.is_empty()) {
        let why = format!("ends with an image, which {not_here}");
        return Err(OpenAiError::field("messages", why));
    }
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
        parameters: sampling(body)?.into(),
        ..Question::default()
    })
}

/// What both kinds of model pass on. A value that changes nothing is left out, since many clients
/// always send it, and not every runtime takes the field.
fn sampling(body: &Field) -> Parsed<Completion> {
    let penalty = |key| Parsed::Ok(body.get(key).number(-2.0..=2.0)?.filter(|it| *it != 0.0));
    Ok(Completion::default()
        .stop(body.get("stop").texts()?)
        .seed(body.get("seed").optional::<i64>("a whole number")?)
        .top_p(body.get("top_p").number(0.0..=1.0)?.filter(|it| *it != 1.0))
        .presence_penalty(penalty("presence_penalty")?)
        .frequency_penalty(penalty("frequency_penalty")?)
        .reasoning_effort(body.get("reasoning_effort").text_or_empty()?))
}

fn completion(body: &Field) -> Parsed<Completion> {
    let mut request = sampling(body)?.messages(messages(body, false)?);
    let choice = body.get("tool_choice");
    // Every runtime can do without tools.
    if choice.value != "none" {
        request.tools = body.get("tools").each(tool)?;
        request.tool_choice = tool_choice(&choice, &request.tools)?;
    }
    let in_parallel: Option<bool> = body.get("parallel_tool_calls").optional("true or false")?;
    request.parallel_tool_calls = in_parallel.filter(|it| !it && !request.tools.is_empty());
    request.response_format = response_format(&body.get("response_format"))?.map(Box::new);
    request.temperature = body.get("temperature").number(0.0..=2.0)?;
    let limit = |key| body.get(key).optional("a whole number of tokens");
    request.max_tokens = limit("max_completion_tokens")?.or(limit("max_tokens")?);
    Ok(request)
}

fn tool_choice(field: &Field, tools: &[Tool]) -> Parsed<Option<ToolChoice>> {
    let name = match field.value.as_str() {
        _ if field.value.is_null() => return Ok(None),
        Some("auto") => return Ok(None),
        Some("required") => String::new(),
        None if field.value["type"] == "function" => field.get("function").get("name").text()?,
        _ => return Err(field.invalid("must be `auto`, `none`, `required` or a function")),
    };
    if !tools
        .iter()
        .any(|tool| name.is_empty() || tool.name == name)
    {
        return Err(field.invalid("asks for a tool that is not in `tools`"));
    }
    Ok(Some(ToolChoice::new().name(name)))
}

fn response_format(field: &Field) -> Parsed<Option<ResponseFormat>> {
    let (kind, described) = (field.get("type"), field.get("json_schema"));
    match kind.value.as_str() {
        _ if field.value.is_null() => Ok(None),
        Some("text") => Ok(None),
        Some("json_object") => Ok(Some(ResponseFormat::new())),
        Some("json_schema") => {
            let schema = described.get("schema");
            let given: Option<Object> = schema.optional("a JSON Schema")?;
            let format = ResponseFormat::new()
                .schema(given.ok_or_else(|| schema.invalid("is required"))?)
                .name(described.get("name").text_or_empty()?)
                .description(described.get("description").text_or_empty()?)
                .strict(described.get("strict").flag()?);
            Ok(Some(format))
        }
        _ => Err(kind.invalid("must be `text`, `json_object` or `json_schema`")),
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
    tool.strict = function.get("strict").flag()?;
    Ok(tool)
}
