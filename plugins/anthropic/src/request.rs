//! The body of a Messages request.

use std::num::NonZeroU32;

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::Settings;

/// The API insists on a limit.
const DEFAULT_MAX_TOKENS: u32 = 4096;
/// The API refuses a request with more.
const MAX_CACHE_MARKS: usize = 4;

pub fn body(settings: &Settings, model: &str, request: &Completion, stream: bool) -> Object {
    let limits = [request.max_tokens, settings.max_tokens.map(NonZeroU32::get)];
    let max_tokens = limits
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(DEFAULT_MAX_TOKENS);
    let (system, turns) = conversation(&request.messages);
    let mut body: Object =
        json!({ "model": model, "max_tokens": max_tokens, "stream": stream }).into_field();
    if !system.is_empty() {
        body.insert("system".into(), system.into());
    }
    let turns = turns
        .into_iter()
        .map(|(role, blocks)| json!({ "role": role, "content": blocks }));
    body.insert("messages".into(), turns.collect());
    if let Some(temperature) = request.temperature {
        // Callers may think in OpenAI's range, which goes up to 2.
        body.insert("temperature".into(), temperature.clamp(0.0, 1.0).into());
    }
    if !request.tools.is_empty() {
        body.insert("tools".into(), request.tools.iter().map(tool).collect());
    }
    body.extend(settings.extra.clone());
    body
}

/// Splits off the system blocks, and joins neighbours of one role: the results of parallel tool
/// calls must come back in a single turn.
fn conversation(messages: &[Message]) -> (Vec<Value>, Vec<(Role, Vec<Value>)>) {
    let mut system = Vec::new();
    let mut turns: Vec<(Role, Vec<Value>)> = Vec::new();
    // The last marks cover the most.
    let marks = messages.iter().filter(|message| message.cache).count();
    let mut surplus_marks = marks.saturating_sub(MAX_CACHE_MARKS);
    for message in messages {
        let mut blocks = blocks(message);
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
    let Message {
        text, tool_call_id, ..
    } = message;
    if message.role == Role::Tool {
        return vec![
            json!({ "type": "tool_result", "tool_use_id": tool_call_id, "content": text }),
        ];
    }
    // The API refuses a blank text block.
    let text = (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }));
    let calls = message.tool_calls.iter().map(|call| {
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments })
    });
    text.into_iter().chain(calls).collect()
}

fn tool(tool: &Tool) -> Value {
    let Tool {
        name, description, ..
    } = tool;
    json!({ "name": name, "description": description, "input_schema": tool.object_schema() })
}
