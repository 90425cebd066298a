//! The body of a chat completion request.

use std::num::NonZeroU32;

use pontoon_plugin_api::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Settings;

#[derive(Serialize)]
pub struct Body<'a> {
    pub model: &'a str,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool_call_id: &'a str,
}

impl<'a> Body<'a> {
    pub fn new(settings: &'a Settings, request: &'a Completion, stream: bool) -> Self {
        let limits = [request.max_tokens, settings.max_tokens.map(NonZeroU32::get)];
        Self {
            model: if request.model.is_empty() {
                &settings.model
            } else {
                &request.model
            },
            messages: request.messages.iter().map(turn).collect(),
            temperature: request.temperature,
            stream,
            stream_options: stream.then_some(StreamOptions {
                include_usage: true,
            }),
            max_tokens: limits.into_iter().flatten().min(),
            max_completion_tokens: None,
            tools: request.tools.iter().map(tool).collect(),
        }
    }

    pub fn has_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub fn with_extra(&self, extra: &Object) -> Object {
        let mut body: Object = json!(self).into_field();
        body.extend(extra.clone());
        body
    }

    /// Drops or renames the optional field that a refusal names, and says whether there was one.
    /// Each field gives way once, so retries end.
    pub fn give_way(&mut self, complaint: &str) -> bool {
        let unsupported = complaint.contains("unsupported") || complaint.contains("not support");
        if complaint.contains("stream_options") && self.stream_options.take().is_some() {
            return true;
        }
        // OpenAI's reasoning models refuse both of these, while other servers know only the old name.
        if unsupported && complaint.contains("max_completion_tokens") && self.max_tokens.is_some() {
            self.max_completion_tokens = self.max_tokens.take();
            return true;
        }
        unsupported && complaint.contains("temperature") && self.temperature.take().is_some()
    }
}

fn turn(message: &Message) -> Turn<'_> {
    let call = |call: &ToolCall| {
        let arguments = Value::from(call.arguments.clone()).to_string();
        let function = json!({ "name": call.name, "arguments": arguments });
        json!({ "id": call.id, "type": "function", "function": function })
    };
    Turn {
        role: message.role,
        content: &message.text,
        tool_calls: message.tool_calls.iter().map(call).collect(),
        tool_call_id: &message.tool_call_id,
    }
}

fn tool(tool: &Tool) -> Value {
    let function = json!({ "name": tool.name, "description": tool.description, "parameters": tool.object_schema() });
    json!({ "type": "function", "function": function })
}
