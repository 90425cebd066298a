//! The body of a Messages request.

use std::num::NonZeroU32;

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::Settings;
use crate::thinking::Prefix;

/// The API insists on a limit, and thinking counts toward it.
const USUAL_MAX_TOKENS: u32 = 32_000;
/// The least that is asked for when the prompt nearly fills the context.
const LEAST_MAX_TOKENS: u32 = 1024;
/// The API refuses a request with more.
const MAX_CACHE_MARKS: usize = 4;

/// The API's names for fields, and those of a [`Completion`].
pub const ALIASES: &[(&str, &str)] = &[
    ("stop_sequences", "stop"),
    ("effort", "reasoning_effort"),
    ("thinking", "reasoning_effort"),
    ("format", "response_format"),
];

/// What the model takes, as its server has told or shown by a refusal.
#[derive(Clone, Copy)]
pub struct Limits {
    pub context_tokens: u32,
    pub max_tokens: Option<u32>,
    pub takes_temperature: bool,
    pub takes_thinking: bool,
}

/// Also returns what a reply to it will follow.
pub fn body(
    settings: &Settings,
    model: &str,
    limits: Limits,
    request: &Completion,
    stream: bool,
) -> Result<(Object, Prefix)> {
    let tools: Vec<_> = request.tools.iter().map(tool).collect();
    let mut prefix = Prefix::default();
    prefix.add(&tools);
    let (system, turns) = conversation(&request.messages, &mut prefix, limits.takes_thinking);
    let turns = turns
        .into_iter()
        .map(|(role, blocks)| json!({ "role": role, "content": blocks }));
    // Callers may think in OpenAI's range, which goes up to 2.
    let temperature = request.temperature.filter(|_| limits.takes_temperature);
    let is_thinking_off = request.reasoning_effort == "none";
    let fields = [
        ("model", model.into()),
        ("max_tokens", max_tokens(settings, limits, request).into()),
        ("stream", stream.into()),
        ("system", (!system.is_empty()).then_some(system).into()),
        ("messages", turns.collect()),
        (
            "temperature",
            temperature.map(|it| it.clamp(0.0, 1.0)).into(),
        ),
        ("top_p", request.top_p.into()),
        (
            "stop_sequences",
            (!request.stop.is_empty())
                .then(|| request.stop.clone())
                .into(),
        ),
        ("tools", (!tools.is_empty()).then_some(tools).into()),
        ("tool_choice", tool_choice(request).into()),
        (
            "thinking",
            is_thinking_off
                .then(|| json!({ "type": "disabled" }))
                .into(),
        ),
        ("output_config", output_config(request)?),
    ];
    let given = fields
        .into_iter()
        .filter(|(_, value): &(_, Value)| !value.is_null());
    let mut body: Object = given.map(|(key, value)| (key.into(), value)).collect();
    body.extend(settings.extra.clone());
    Ok((body, prefix))
}

fn max_tokens(settings: &Settings, limits: Limits, request: &Completion) -> u32 {
    let sent = request.estimate_tokens().try_into().unwrap_or(u32::MAX);
    let room = limits
        .context_tokens
        .saturating_sub(sent)
        .max(LEAST_MAX_TOKENS);
    let asked = [request.max_tokens, settings.max_tokens.map(NonZeroU32::get)];
    let asked = asked
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(USUAL_MAX_TOKENS.min(room));
    // The API wants the limit to be above a fixed budget for thinking.
    let budget = settings
        .extra
        .get("thinking")
        .and_then(|it| it["budget_tokens"].as_u64());
    let budget = budget
        .and_then(|it| u32::try_from(it).ok())
        .filter(|it| *it >= asked);
    asked
        .saturating_add(budget.unwrap_or(0))
        .min(limits.max_tokens.unwrap_or(u32::MAX))
}

fn tool_choice(request: &Completion) -> Option<Value> {
    let is_serial = request.parallel_tool_calls == Some(false);
    let mut choice = match request.tool_choice.as_ref().map(|it| &*it.name) {
        Some("") => json!({ "type": "any" }),
        Some(name) => json!({ "type": "tool", "name": name }),
        None if is_serial => json!({ "type": "auto" }),
        None => return None,
    };
    if is_serial {
        choice["disable_parallel_tool_use"] = true.into();
    }
    Some(choice)
}

fn output_config(request: &Completion) -> Result<Value> {
    let mut config = Value::Null;
    match &*request.reasoning_effort {
        "" | "none" => {}
        "minimal" => config["effort"] = "low".into(),
        effort => config["effort"] = effort.into(),
    }
    if let Some(format) = &request.response_format {
        let schema = format.schema.as_ref().ok_or_else(|| {
            Error::unsupported("Anthropic's API has no `response_format` without a schema")
                .hint("use the type `json_schema`")
                .param("response_format")
        })?;
        config["format"] = json!({ "type": "json_schema", "schema": schema });
    }
    Ok(config)
}

/// Splits off the system blocks, and joins neighbours of one role: the results of parallel tool
/// calls must come back in a single turn.
fn conversation(
    messages: &[Message],
    prefix: &mut Prefix,
    takes_thinking: bool,
) -> (Vec<Value>, Vec<(Role, Vec<Value>)>) {
    // They all go first, wherever they stand.
    for message in messages.iter().filter(|it| it.role == Role::System) {
        prefix.add(&blocks(message));
    }
    let mut system = Vec::new();
    let mut turns: Vec<(Role, Vec<Value>)> = Vec::new();
    // The last marks cover the most.
    let marks = messages.iter().filter(|message| message.cache).count();
    let mut surplus_marks = marks.saturating_sub(MAX_CACHE_MARKS);
    for message in messages {
        let original = prefix.original(message).filter(|_| takes_thinking);
        let mut blocks = original.unwrap_or_else(|| blocks(message));
        if message.role != Role::System {
            prefix.add(&blocks);
        }
        if message.cache && surplus_marks > 0 {
            surplus_marks -= 1;
        } else if message.cache
            && let Some(last) = blocks.last_mut()
        {
            last["cache_control"] = json!({ "type": "ephemeral" });
        }
        let role = if message.role == Role::Assistant {
            Role::Assistant
        } else {
            Role::User
        };
        match turns.last_mut() {
            _ if message.role == Role::System => system.append(&mut blocks),
            Some((last_role, last)) if *last_role == role => last.append(&mut blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    (system, turns)
}

fn blocks(message: &Message) -> Vec<Value> {
    let has_image = message.parts.iter().any(|it| it.kind == PartKind::Image);
    let content: Vec<_> = match message.role {
        Role::User | Role::Tool if has_image => message.parts.iter().filter_map(part).collect(),
        _ => text(&message.text).into_iter().collect(),
    };
    if message.role == Role::Tool {
        let content = if has_image {
            content.into()
        } else {
            Value::from(&*message.text)
        };
        let id = call_id(&message.tool_call_id);
        return vec![json!({ "type": "tool_result", "tool_use_id": id, "content": content })];
    }
    let calls = message.tool_calls.iter().map(|call| {
        json!({ "type": "tool_use", "id": call_id(&call.id), "name": call.name, "input": call.arguments })
    });
    content.into_iter().chain(calls).collect()
}

/// The API refuses a blank text block.
fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn part(part: &ContentPart) -> Option<Value> {
    let source = match part.kind {
        PartKind::Image if part.data.is_empty() => json!({ "type": "url", "url": part.uri }),
        PartKind::Image => {
            json!({ "type": "base64", "media_type": part.mime_type, "data": part.data })
        }
        _ => return text(&ContentPart::to_text(std::slice::from_ref(part))),
    };
    Some(json!({ "type": "image", "source": source }))
}

/// Another model may have made an id with characters that this API refuses.
fn call_id(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn tool(tool: &Tool) -> Value {
    let mut described = json!({ "name": tool.name, "description": tool.description, "input_schema": tool.object_schema() });
    if tool.strict {
        described["strict"] = true.into();
    }
    described
}
