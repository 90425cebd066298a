//! The body of a chat completion request.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::outgoing::{
    Outgoing, arguments_of, image_url, json_schema, object, text_of, unless_empty, with_images,
};
use crate::quirks::Quirk;

/// Ollama's name for a field.
pub const ALIASES: &[(&str, &str)] = &[("thinking", "reasoning_effort")];
/// What Google says to send for a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
/// Kimi takes an empty text for a missing one.
const NO_REASONING: &str = " ";
const AFTER_RESULTS: &str = "I have the results.";

pub fn body(sent: &Outgoing<'_>) -> Object {
    let request = sent.request;
    let named = |quirk, usual, other| if sent.has(quirk) { other } else { usual };
    let wants_usage = sent.stream && !sent.has(Quirk::NoStreamOptions);
    // llama.cpp ignores the choice of one tool, so it is offered no other.
    let chosen = request.tool_choice.as_ref().map(|it| &it.name);
    let only = chosen.filter(|name| sent.facts.is_llama_cpp && !name.is_empty());
    let tools = request
        .tools
        .iter()
        .filter(|it| only.is_none_or(|name| it.name == *name));
    let choice = |choice: &ToolChoice| match &*choice.name {
        "" => "required".into(),
        _ if only.is_some() => "required".into(),
        name => json!({ "type": "function", "function": { "name": name } }),
    };
    let format = |format| match json_schema(format) {
        Some(schema) => json!({ "type": "json_schema", "json_schema": schema }),
        None => json!({ "type": "json_object" }),
    };
    object([
        ("model", sent.model.into()),
        ("messages", turns(sent).into()),
        ("temperature", sent.temperature().into()),
        ("stream", sent.stream.into()),
        (
            "stream_options",
            wants_usage.then(|| json!({ "include_usage": true })).into(),
        ),
        (
            named(
                Quirk::MaxCompletionTokens,
                "max_tokens",
                "max_completion_tokens",
            ),
            sent.max_tokens().into(),
        ),
        ("tools", unless_empty(Vec::from_iter(tools.map(tool)))),
        (
            "tool_choice",
            request.tool_choice.as_ref().map(choice).into(),
        ),
        ("parallel_tool_calls", request.parallel_tool_calls.into()),
        (
            "response_format",
            request.response_format.as_deref().map(format).into(),
        ),
        ("stop", unless_empty(request.stop.clone())),
        (
            named(Quirk::RandomSeed, "seed", "random_seed"),
            request.seed.into(),
        ),
        ("top_p", request.top_p.into()),
        ("presence_penalty", request.presence_penalty.into()),
        ("frequency_penalty", request.frequency_penalty.into()),
        ("reasoning_effort", unless_empty(&*request.reasoning_effort)),
    ])
}

fn turns(sent: &Outgoing<'_>) -> Vec<Value> {
    let (mut turns, mut previous) = (Vec::new(), Role::System);
    for message in &sent.request.messages {
        if (previous, message.role) == (Role::Tool, Role::User) && sent.has(Quirk::NoUserAfterTool)
        {
            turns.push(turn(sent, &Message::new(Role::Assistant, AFTER_RESULTS)));
        }
        turns.push(turn(sent, message));
        previous = message.role;
    }
    turns
}

fn turn(sent: &Outgoing<'_>, message: &Message) -> Value {
    let content = match with_images(message) {
        Some(parts) => parts.iter().map(part).collect(),
        None => Value::from(&*message.text),
    };
    let calls = message.tool_calls.iter().enumerate();
    let calls = calls.map(|(at, it)| call(sent, it, at == 0));
    let mut turn = object([
        ("role", json!(message.role)),
        ("content", content),
        ("tool_calls", unless_empty(Vec::from_iter(calls))),
        (
            "tool_call_id",
            unless_empty(call_id(sent, &message.tool_call_id)),
        ),
    ]);
    // The state of a reply from the Responses API means nothing here.
    let state = sent
        .state(message.state.as_deref())
        .and_then(|it| it.get("chat")?.as_object());
    turn.extend(state.cloned().unwrap_or_default());
    if message.role == Role::Assistant && sent.has(Quirk::ReasoningInEveryTurn) {
        turn.entry("reasoning_content")
            .or_insert(NO_REASONING.into());
    }
    turn.into()
}

fn part(part: &ContentPart) -> Value {
    if part.kind != PartKind::Image {
        return json!({ "type": "text", "text": text_of(part) });
    }
    let detail = part.extra.get("detail").cloned();
    let image = object([("url", image_url(part).into()), ("detail", detail.into())]);
    json!({ "type": "image_url", "image_url": image })
}

/// Of calls that were made together, Gemini signs only the first.
fn call(sent: &Outgoing<'_>, call: &ToolCall, is_first: bool) -> Value {
    let function = json!({ "name": call.name, "arguments": arguments_of(call) });
    let mut fields = object([
        ("id", call_id(sent, &call.id).into()),
        ("type", "function".into()),
        ("function", function),
    ]);
    let signed = sent
        .state(call.state.as_deref())
        .and_then(|it| it.get("extra_content"));
    fields.extend(signed.map(|it| ("extra_content".to_owned(), it.clone())));
    if is_first && sent.has(Quirk::SignedCalls) {
        let unsigned = json!({ "google": { "thought_signature": NO_SIGNATURE } });
        fields.entry("extra_content").or_insert(unsigned);
    }
    fields.into()
}

fn call_id(sent: &Outgoing<'_>, id: &str) -> String {
    let is_short = id.len() == 9 && id.bytes().all(|it| it.is_ascii_alphanumeric());
    if id.is_empty() || is_short || !sent.has(Quirk::ShortCallIds) {
        return id.into();
    }
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(id);
    format!("{:09x}", hash >> 28)
}

pub fn tool(tool: &Tool) -> Value {
    let function = object([
        ("name", tool.name.as_str().into()),
        ("description", tool.description.as_str().into()),
        ("parameters", tool.object_schema().into()),
        ("strict", unless_empty(tool.strict)),
    ]);
    json!({ "type": "function", "function": function })
}
