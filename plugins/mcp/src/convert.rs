//! MCP's JSON as the plugin API's messages. Whatever has no field of its own stays in `extra`.

use pontoon_plugin_api::prelude::*;
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::Value;

/// The fields of a result that belong to one hop of the protocol.
const HOP_FIELDS: [&str; 2] = ["ttlMs", "cacheScope"];
const HOP_META: [&str; 2] = [
    "io.modelcontextprotocol/serverInfo",
    "io.modelcontextprotocol/subscriptionId",
];

/// An object from which the known fields are taken, one by one.
struct Fields(Object);

impl Fields {
    fn of(value: Value) -> Self {
        Self(value.into_field())
    }

    fn of_result(mut result: Object) -> Self {
        result.retain(|key, value| {
            !(HOP_FIELDS.contains(&key.as_str()) || key == "resultType" && value == "complete")
        });
        forget_hop(&mut result);
        Self(result)
    }

    fn take(&mut self, key: &str) -> Value {
        self.0.shift_remove(key).unwrap_or_default()
    }

    /// Empty text stays behind, since a message cannot tell it from none.
    fn text(&mut self, key: &str) -> String {
        if self.0.get(key).is_some_and(|it| it == "") {
            return String::new();
        }
        match self.take(key) {
            Value::String(text) => text,
            _ => String::new(),
        }
    }

    fn list(&mut self, key: &str) -> impl Iterator<Item = Value> + use<> {
        match self.take(key) {
            Value::Array(items) => items.into_iter(),
            _ => Vec::new().into_iter(),
        }
    }
}

/// Takes out of `_meta` what describes the hop from the server.
pub fn forget_hop(fields: &mut Object) {
    if let Some(Value::Object(meta)) = fields.get_mut("_meta") {
        meta.retain(|key, _| !HOP_META.contains(&key.as_str()));
        if meta.is_empty() {
            fields.shift_remove("_meta");
        }
    }
}

/// None if it has no name, and so cannot be called.
pub fn tool(listed: &Value) -> Option<Tool> {
    let mut fields = Fields::of(listed.clone());
    let name = Some(fields.text("name")).filter(|it| !it.is_empty())?;
    // Tasks end at this plugin, which waits for their results.
    fields.take("execution");
    let hint = |key: &str| listed["annotations"][key] == true;
    let description = Some(fields.text("description")).filter(|it| !it.is_empty());
    let tool = Tool::new(&name, description.as_ref().unwrap_or(&name))
        .title(fields.text("title"))
        .input_schema(fields.take("inputSchema"))
        .output_schema(fields.take("outputSchema"))
        .read_only(hint("readOnlyHint"))
        .idempotent(hint("idempotentHint"));
    Some(tool.extra(fields.0))
}

pub fn prompt(listed: &Value) -> Option<Prompt> {
    let mut fields = Fields::of(listed.clone());
    let name = Some(fields.text("name")).filter(|it| !it.is_empty())?;
    let argument = |listed| {
        let mut fields = Fields::of(listed);
        PromptArgument::new(fields.text("name"))
            .description(fields.text("description"))
            .required(fields.take("required").as_bool())
            .extra(fields.0)
    };
    let has_arguments = listed["arguments"].get(0).is_some();
    let arguments = has_arguments.then(|| fields.list("arguments").map(argument));
    let prompt = Prompt::new(name)
        .description(fields.text("description"))
        .arguments(Vec::from_iter(arguments.into_iter().flatten()));
    Some(prompt.extra(fields.0))
}

/// `key` is `uri`, or `uriTemplate` for a template.
pub fn resource(listed: &Value, key: &str) -> Option<Resource> {
    let mut fields = Fields::of(listed.clone());
    let uri = Some(fields.text(key)).filter(|it| !it.is_empty())?;
    let resource = Resource::new(uri)
        .name(fields.text("name"))
        .description(fields.text("description"))
        .mime_type(fields.text("mimeType"));
    Some(resource.extra(fields.0))
}

pub fn resource_list(page: &Object) -> ResourceList {
    let listed = page.get("resources").and_then(Value::as_array);
    let resources = listed
        .into_iter()
        .flatten()
        .filter_map(|it| resource(it, "uri"));
    let next = page.get("nextCursor").and_then(Value::as_str);
    ResourceList::new(Vec::from_iter(resources)).next_cursor(next.unwrap_or_default())
}

pub fn tool_output(result: Object) -> ToolOutput {
    let mut fields = Fields::of_result(result);
    let mut output = ToolOutput::default()
        .parts(Vec::from_iter(fields.list("content").map(part)))
        .is_error(fields.take("isError") == true);
    if let Some(data) = fields.0.get("structuredContent").filter(|it| !it.is_null()) {
        // Many clients, and every model that an adapter drives, read only the text.
        if output.parts.is_empty() {
            output.text = data.to_string();
        }
        if data.is_object() {
            output.data = Some(fields.take("structuredContent").into_field());
        }
    }
    output.extra(fields.0)
}

pub fn prompt_output(result: Object) -> PromptOutput {
    let mut fields = Fields::of_result(result);
    let message = |message| {
        let mut fields = Fields::of(message);
        let role = match fields.text("role").as_str() {
            "assistant" => Role::Assistant,
            _ => Role::User,
        };
        PromptMessage::new(role, part(fields.take("content")))
    };
    PromptOutput::new(Vec::from_iter(fields.list("messages").map(message)))
        .description(fields.text("description"))
        .extra(fields.0)
}

pub fn resource_contents(uri: String, result: Object) -> Resource {
    let mut fields = Fields::of_result(result);
    let parts = Vec::from_iter(fields.list("contents").map(file));
    Resource::new(uri).parts(parts).extra(fields.0)
}

pub fn suggestions(result: Object) -> Suggestions {
    let mut fields = Fields::of(Fields(result).take("completion"));
    let values = fields
        .list("values")
        .filter_map(|it| it.as_str().map(String::from));
    Suggestions::new(Vec::from_iter(values))
        .total(fields.take("total").as_u64())
        .has_more(fields.take("hasMore").as_bool())
}

fn part(block: Value) -> ContentPart {
    let kind = match block["type"].as_str() {
        Some("text") => PartKind::Text,
        Some("image") => PartKind::Image,
        Some("audio") => PartKind::Audio,
        Some("resource") => PartKind::File,
        Some("resource_link") => PartKind::Link,
        _ => return ContentPart::new(PartKind::Unknown).text(block.to_string()),
    };
    let mut fields = Fields::of(block);
    fields.take("type");
    if kind == PartKind::File {
        let mut part = file(fields.take("resource"));
        let inner = std::mem::replace(&mut part.extra, fields.0);
        part.extra.insert("resource".into(), inner.into());
        return part;
    }
    ContentPart::new(kind)
        .text(fields.text("text"))
        .data(fields.text("data"))
        .mime_type(fields.text("mimeType"))
        .uri(fields.text("uri"))
        .name(fields.text("name"))
        .extra(fields.0)
}

fn file(contents: Value) -> ContentPart {
    let mut fields = Fields::of(contents);
    ContentPart::new(PartKind::File)
        .uri(fields.text("uri"))
        .mime_type(fields.text("mimeType"))
        .text(fields.text("text"))
        .data(fields.text("blob"))
        .extra(fields.0)
}

/// The server's own refusal, which an MCP client gets as it is.
pub fn error(error: ErrorData) -> Error {
    let kind = match error.code {
        ErrorCode::INVALID_PARAMS => ErrorKind::InvalidRequest,
        ErrorCode::RESOURCE_NOT_FOUND => ErrorKind::NotFound,
        ErrorCode::METHOD_NOT_FOUND => ErrorKind::Unsupported,
        _ => ErrorKind::Failed,
    };
    Error::new(kind, error.message).rpc(error.code.0, error.data)
}

/// A client's failure to answer, for the server that asked.
pub fn refusal(error: Error) -> ErrorData {
    let (code, data) = match (error.rpc, error.kind) {
        (Some(rpc), _) => (ErrorCode(rpc.code), rpc.data),
        (None, ErrorKind::Unsupported) => (ErrorCode::METHOD_NOT_FOUND, None),
        (None, _) => (ErrorCode::INTERNAL_ERROR, None),
    };
    ErrorData::new(code, error.message, data)
}
