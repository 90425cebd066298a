//! The body of a request to the Responses API.

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::outgoing::{
    Outgoing, arguments_of, image_url, json_schema, object, text_of, unless_empty, with_images,
};

/// The API's names for fields, and those of chat completions.
pub const ALIASES: &[(&str, &str)] = &[
    ("effort", "reasoning_effort"),
    ("format", "response_format"),
];
const LACKING: [&str; 4] = ["stop", "seed", "presence_penalty", "frequency_penalty"];
/// The API refuses a lower limit.
const LEAST_MAX_TOKENS: u32 = 16;

pub fn body(sent: &Outgoing<'_>) -> Result<Object> {
    let request = sent.request;
    if let Some(name) = request.parameters().find(|it| LACKING.contains(it)) {
        let message =
            format!("this model is reached through the Responses API, which has no `{name}`");
        return Err(Error::unsupported(message).hint("leave it out").param(name));
    }
    let choice = |choice: &ToolChoice| match &*choice.name {
        "" => "required".into(),
        name => json!({ "type": "function", "name": name }),
    };
    let text = |format| {
        let schema = json_schema(format);
        let kind = if schema.is_some() {
            "json_schema"
        } else {
            "json_object"
        };
        let mut format = object([("type", kind.into())]);
        format.extend(schema.unwrap_or_default());
        json!({ "format": format })
    };
    let mut extra = sent.settings.extra.clone();
    // The operator wrote `extra` for chat completions, unless the API was chosen by hand.
    let effort = extra
        .shift_remove("reasoning_effort")
        .unwrap_or(unless_empty(&*request.reasoning_effort));
    for name in ["max_tokens", "max_completion_tokens"] {
        let limit = extra.shift_remove(name);
        extra.extend(limit.map(|it| ("max_output_tokens".to_owned(), it)));
    }
    let items = request.messages.iter().flat_map(|it| items(sent, it));
    let mut body = object([
        ("model", sent.model.into()),
        ("input", items.collect()),
        ("store", false.into()),
        ("include", json!(["reasoning.encrypted_content"])),
        ("stream", sent.stream.into()),
        ("temperature", sent.temperature().into()),
        ("top_p", request.top_p.into()),
        (
            "max_output_tokens",
            sent.max_tokens().map(|it| it.max(LEAST_MAX_TOKENS)).into(),
        ),
        (
            "tools",
            unless_empty(Vec::from_iter(request.tools.iter().map(tool))),
        ),
        (
            "tool_choice",
            request.tool_choice.as_ref().map(choice).into(),
        ),
        ("parallel_tool_calls", request.parallel_tool_calls.into()),
        ("text", request.response_format.as_deref().map(text).into()),
        (
            "reasoning",
            (!effort.is_null())
                .then(|| json!({ "effort": effort }))
                .into(),
        ),
    ]);
    if !sent.takes_state() {
        body.shift_remove("include");
    }
    body.extend(extra);
    Ok(body)
}

fn items(sent: &Outgoing<'_>, message: &Message) -> Vec<Value> {
    if message.role == Role::Tool {
        return vec![
            json!({ "type": "function_call_output", "call_id": message.tool_call_id, "output": message.text }),
        ];
    }
    let state = |key| sent.state(message.state.as_deref())?.get(key);
    let reasoning = state("reasoning").and_then(Value::as_array);
    let mut items = reasoning.cloned().unwrap_or_default();
    if !message.text.is_empty() || message.tool_calls.is_empty() {
        let content = match with_images(message) {
            Some(parts) => parts.iter().map(part).collect(),
            None => Value::from(&*message.text),
        };
        let mut item = object([
            ("role", json!(message.role)),
            ("content", content),
            ("phase", state("phase").cloned().into()),
        ]);
        // Reasoning is refused without the item that followed it, which is known by its id.
        if let Some(id) = state("id") {
            let content =
                json!([{ "type": "output_text", "text": message.text, "annotations": [] }]);
            item.extend(object([
                ("type", "message".into()),
                ("id", id.clone()),
                ("status", "completed".into()),
                ("content", content),
            ]));
        }
        items.push(item.into());
    }
    items.extend(message.tool_calls.iter().map(|call| {
        let id = sent
            .state(call.state.as_deref())
            .and_then(|it| it.get("id"));
        Value::from(object([
            ("type", "function_call".into()),
            ("id", id.cloned().into()),
            ("call_id", call.id.as_str().into()),
            ("name", call.name.as_str().into()),
            ("arguments", arguments_of(call).into()),
        ]))
    }));
    items
}

fn part(part: &ContentPart) -> Value {
    if part.kind != PartKind::Image {
        return json!({ "type": "input_text", "text": text_of(part) });
    }
    let detail = part.extra.get("detail").cloned().unwrap_or("auto".into());
    json!({ "type": "input_image", "image_url": image_url(part), "detail": detail })
}

/// `strict` is always given, since this API would otherwise make every argument a required one.
fn tool(tool: &Tool) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.object_schema(),
        "strict": tool.strict,
    })
}
