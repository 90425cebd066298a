//! The messages of a chat completion. Pure.

use pontoon_plugin_api::http::Url;
use pontoon_plugin_api::prelude::*;

use super::field::{Field, Parsed};

/// With `only_text`, any other part of an earlier message is left as its type in brackets.
pub(super) fn messages(body: &Field, only_text: bool) -> Parsed<Vec<Message>> {
    let field = body.get("messages");
    let last = field.value.as_array().and_then(|all| all.last());
    let is_last = |it: &Field| last.is_some_and(|last| std::ptr::eq(last, it.value));
    let messages = field.each(|it| message(it, only_text && !is_last(it)))?;
    if messages.is_empty() {
        return Err(field.invalid("must hold at least one message"));
    }
    Ok(messages)
}

fn message(field: &Field, only_text: bool) -> Parsed<Message> {
    let role = field.get("role");
    let role = match role.value.as_str() {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool") => Role::Tool,
        _ => return Err(role.invalid("must be system, developer, user, assistant or tool")),
    };
    let content = field.get("content");
    let mut message = Message::new(role, "");
    if content.value.is_array() {
        let parts = content.each(|it| part(it, role, only_text))?;
        message.text = ContentPart::to_text(&parts);
        if parts.iter().any(|it| it.kind == PartKind::Image) {
            message.parts = parts;
        }
    } else {
        message.text = content
            .optional("text or a list of parts")?
            .unwrap_or_default();
    }
    message.tool_calls = field.get("tool_calls").each(tool_call)?;
    if role == Role::Tool {
        message.tool_call_id = field.get("tool_call_id").text()?;
    }
    Ok(message)
}

fn part(field: &Field, role: Role, only_text: bool) -> Parsed<ContentPart> {
    let text = |key| Ok(ContentPart::new(PartKind::Text).text(field.get(key).text()?));
    match field.value["type"].as_str() {
        Some("text") => text("text"),
        Some("refusal") => text("refusal"),
        Some(other) if only_text => Ok(ContentPart::new(PartKind::Text).text(format!("[{other}]"))),
        Some("image_url") if role == Role::User => image(&field.get("image_url")),
        Some("image_url") => {
            Err(field.invalid("is an image, which only a user's message can hold"))
        }
        _ => Err(field.invalid("is neither text nor an image; leave out audio and files")),
    }
}

fn image(field: &Field) -> Parsed<ContentPart> {
    let mut image = ContentPart::new(PartKind::Image);
    if let Some(detail) = field.get("detail").optional::<String>("text")? {
        image.extra.insert("detail".into(), detail.into());
    }
    let url = field.get("url");
    let address = url.text()?;
    let inline = address
        .strip_prefix("data:")
        .and_then(|it| it.split_once(";base64,"));
    // The model's server would fetch it, from inside the operator's network.
    let is_public = |address: &str| {
        let url = Url::parse(address).ok().filter(|it| it.scheme() == "https");
        let is_named = url
            .as_ref()
            .and_then(Url::domain)
            .is_some_and(|it| !it.trim_end_matches('.').ends_with("localhost"));
        is_named
            && Egress::new(EgressPolicy::PublicHttps)
                .check(address)
                .is_ok()
    };
    match inline {
        Some((mime_type, data)) if mime_type.starts_with("image/") => {
            Ok(image.mime_type(mime_type).data(data))
        }
        None if is_public(&address) => Ok(image.uri(address)),
        _ => Err(url.invalid("must be a `data:image/...;base64,` URL, or a public https address")),
    }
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
