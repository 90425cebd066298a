//! The plugin API's messages as MCP's JSON. What is in `extra` goes back where it came from.

use pontoon_plugin_api::prelude::*;
use rmcp::ErrorData;
use rmcp::model::{ContentBlock, ErrorCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const TASKS: &str = "io.modelcontextprotocol/tasks";

/// An object under construction.
struct Fields(Object);

impl Fields {
    fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.insert(key.into(), value.into());
        self
    }

    /// Leaves out what is empty or unset.
    fn set_some(self, key: &str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => self,
            Value::String(text) if text.is_empty() => self,
            Value::Array(items) if items.is_empty() => self,
            value => self.set(key, value),
        }
    }

    fn done(self) -> Value {
        self.0.into()
    }
}

/// What a client declared, without tasks, which Pontoon does not pass on.
pub fn capabilities(declared: Value) -> Object {
    let mut declared: Object = declared.into_field();
    declared.retain(|key, it| {
        it.is_object()
            && [
                "elicitation",
                "sampling",
                "roots",
                "extensions",
                "experimental",
            ]
            .contains(&key.as_str())
    });
    if let Some(Value::Object(extensions)) = declared.get_mut("extensions") {
        extensions.shift_remove(TASKS);
    }
    declared.sort_keys();
    declared
}

/// Reads each item as rmcp's type. One that does not fit loses the fields at fault, and hides no other.
pub fn items<T: DeserializeOwned>(
    listed: impl IntoIterator<Item = Value>,
    essential: &[&str],
) -> Vec<T> {
    let read = |item: Value| {
        T::deserialize(&item).ok().or_else(|| {
            let (mut kept, rest): (Object, Object) = IntoField::<Object>::into_field(item)
                .into_iter()
                .partition(|(key, _)| essential.contains(&key.as_str()));
            for (key, value) in rest {
                kept.insert(key.clone(), value);
                if T::deserialize(&kept).is_err() {
                    kept.shift_remove(&key);
                }
            }
            T::deserialize(&kept).ok()
        })
    };
    listed.into_iter().filter_map(read).collect()
}

pub fn tool(mut tool: Tool) -> Value {
    let mut schema = std::mem::take(&mut tool.input_schema);
    // Clients refuse a whole list in which one schema is of another type.
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert(json!({}));
    let mut hints: Object = tool
        .extra
        .shift_remove("annotations")
        .unwrap_or_default()
        .into_field();
    hints.retain(|key, value| !key.ends_with("Hint") || value.is_boolean());
    hints.insert("readOnlyHint".into(), tool.read_only.into());
    if tool.idempotent {
        hints.insert("idempotentHint".into(), true.into());
    }
    Fields(tool.extra)
        .set("name", tool.name)
        .set_some("title", tool.title)
        .set("description", tool.description)
        .set("inputSchema", schema)
        .set_some(
            "outputSchema",
            Some(tool.output_schema).filter(|it| !it.is_empty()),
        )
        .set("annotations", hints)
        .done()
}

pub fn prompt(prompt: Prompt) -> Value {
    let argument = |it: PromptArgument| {
        let fields = Fields(it.extra)
            .set("name", it.name)
            .set_some("description", it.description);
        fields.set_some("required", it.required).done()
    };
    Fields(prompt.extra)
        .set("name", prompt.name)
        .set_some("description", prompt.description)
        .set_some(
            "arguments",
            Vec::from_iter(prompt.arguments.into_iter().map(argument)),
        )
        .done()
}

/// `key` is `uri`, or `uriTemplate` for a template.
pub fn resource(resource: Resource, key: &str) -> Value {
    Fields(resource.extra)
        .set(key, resource.uri)
        .set("name", resource.name)
        .set_some("description", resource.description)
        .set_some("mimeType", resource.mime_type)
        .done()
}

pub fn tool_output(output: ToolOutput) -> Value {
    let parts = match (output.parts, output.text) {
        (parts, text) if parts.is_empty() && !text.is_empty() => {
            vec![ContentPart::default().text(text)]
        }
        (parts, _) => parts,
    };
    Fields(output.extra)
        .set("content", Vec::from_iter(parts.into_iter().map(block)))
        .set_some("structuredContent", output.data)
        .set("isError", output.is_error)
        .done()
}

pub fn prompt_output(output: PromptOutput) -> Value {
    let message = |it: PromptMessage| {
        let role = if it.role == Role::Assistant {
            "assistant"
        } else {
            "user"
        };
        Fields(Object::new())
            .set("role", role)
            .set("content", block(it.content))
            .done()
    };
    Fields(output.extra)
        .set_some("description", output.description)
        .set(
            "messages",
            Vec::from_iter(output.messages.into_iter().map(message)),
        )
        .done()
}

pub fn resource_contents(uri: &str, resource: Resource) -> Value {
    let mut parts = resource.parts;
    if parts.is_empty() {
        let mime_type = Some(resource.mime_type).filter(|it| !it.is_empty());
        parts.push(
            ContentPart::default()
                .text(resource.text)
                .mime_type(mime_type.unwrap_or_else(|| "text/plain".into())),
        );
    }
    let file = |mut part: ContentPart| {
        if part.uri.is_empty() {
            part.uri = uri.into();
        }
        contents(std::mem::take(&mut part.extra), part)
    };
    Fields(resource.extra)
        .set("contents", Vec::from_iter(parts.into_iter().map(file)))
        .done()
}

pub fn suggestions(suggestions: Suggestions) -> Value {
    let completion = Fields(Object::new()).set("values", suggestions.values);
    let completion = completion
        .set_some("total", suggestions.total)
        .set_some("hasMore", suggestions.has_more);
    json!({"completion": completion.done()})
}

fn block(mut part: ContentPart) -> Value {
    let mut extra = std::mem::take(&mut part.extra);
    let has_extra = !extra.is_empty();
    let block = match part.kind {
        PartKind::Image | PartKind::Audio if !part.data.is_empty() || part.uri.is_empty() => {
            let kind = if part.kind == PartKind::Image {
                "image"
            } else {
                "audio"
            };
            Fields(extra)
                .set("type", kind)
                .set("data", part.data)
                .set("mimeType", part.mime_type)
        }
        PartKind::Link | PartKind::Image | PartKind::Audio => {
            let link = Fields(extra)
                .set("type", "resource_link")
                .set("uri", part.uri);
            link.set("name", part.name)
                .set_some("mimeType", part.mime_type)
        }
        PartKind::File => {
            let inner = extra
                .shift_remove("resource")
                .unwrap_or_default()
                .into_field();
            if part.uri.is_empty() {
                part.uri = format!(
                    "attachment:{}",
                    url::form_urlencoded::byte_serialize(part.name.as_bytes()).collect::<String>()
                );
            }
            Fields(extra)
                .set("type", "resource")
                .set("resource", contents(inner, part))
        }
        _ => Fields(extra).set("type", "text").set("text", part.text),
    };
    // Annotations that rmcp cannot read must not cost the content.
    let mut block = block.0;
    if has_extra && ContentBlock::deserialize(&block).is_err() {
        block.retain(|key, _| {
            [
                "type", "text", "data", "mimeType", "uri", "name", "resource",
            ]
            .contains(&key.as_str())
        });
    }
    block.into()
}

fn contents(extra: Object, part: ContentPart) -> Value {
    let is_binary = !part.data.is_empty() || extra.contains_key("blob");
    let fields = Fields(extra)
        .set("uri", part.uri)
        .set_some("mimeType", part.mime_type);
    match is_binary {
        true => fields.set("blob", part.data).done(),
        false => fields.set("text", part.text).done(),
    }
}

pub fn protocol_error(mut error: Error) -> ErrorData {
    match (error.rpc.take(), error.kind) {
        (Some(rpc), _) => ErrorData::new(ErrorCode(rpc.code), error.to_string(), rpc.data),
        (None, ErrorKind::InvalidRequest | ErrorKind::NotFound | ErrorKind::Denied) => {
            ErrorData::invalid_params(error.to_string(), None)
        }
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}
