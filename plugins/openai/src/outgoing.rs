//! A request on its way out: what both APIs take from it in the same way.

use std::num::NonZeroU32;

use pontoon_plugin_api::prelude::*;
use serde_json::Value;

use crate::models::Facts;
use crate::quirks::Quirk;
use crate::{Api, Settings};

/// What is asked for when a prompt seems to fill the context. The guess at its length is a high one.
const LEAST_ROOM: u32 = 256;

pub struct Outgoing<'a> {
    pub settings: &'a Settings,
    pub request: &'a Completion,
    pub model: &'a str,
    pub facts: Facts,
    pub stream: bool,
    pub quirks: Vec<Quirk>,
}

impl Outgoing<'_> {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    pub fn is_for_responses(&self) -> bool {
        self.settings.api == Api::Responses
            || self.has(Quirk::Responses)
            || self.has(Quirk::ResponsesForTools) && !self.request.tools.is_empty()
    }

    pub fn max_tokens(&self) -> Option<u32> {
        // vLLM refuses a limit that the prompt leaves no room for.
        let context = self
            .facts
            .context_tokens
            .or(self.settings.context_tokens.map(NonZeroU32::get));
        let within = |own: NonZeroU32| {
            let sent = self
                .request
                .estimate_tokens()
                .try_into()
                .unwrap_or(u32::MAX);
            let room = context
                .unwrap_or(u32::MAX)
                .saturating_sub(sent)
                .saturating_sub(LEAST_ROOM);
            own.get().min(room.max(LEAST_ROOM))
        };
        let own = self.settings.max_tokens.map(within);
        self.request.max_tokens.into_iter().chain(own).min()
    }

    pub fn temperature(&self) -> Option<f64> {
        self.request
            .temperature
            .filter(|_| !self.has(Quirk::NoTemperature))
    }

    pub fn takes_state(&self) -> bool {
        !self.has(Quirk::NoState) && !self.has(Quirk::NeverState)
    }

    /// What the provider attached to a message or a call, unless it no longer accepts that.
    pub fn state<'a>(&self, state: Option<&'a ProviderState>) -> Option<&'a Object> {
        Some(&state.filter(|_| self.takes_state())?.data)
    }
}

/// An object of those fields that have a value.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Object {
    let given = fields.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| (key.to_owned(), value)).collect()
}

/// Null for an empty text or list, or for false, which [`object`] then leaves out.
pub fn unless_empty(value: impl Into<Value>) -> Value {
    match value.into() {
        Value::String(text) if text.is_empty() => Value::Null,
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Bool(false) => Value::Null,
        value => value,
    }
}

/// The parts of a user's message, if there is an image among them.
pub fn with_images(message: &Message) -> Option<&[ContentPart]> {
    let has_image = message.parts.iter().any(|it| it.kind == PartKind::Image);
    (has_image && message.role == Role::User).then_some(&message.parts)
}

/// An image's own address, or a `data:` URL that holds it.
pub fn image_url(part: &ContentPart) -> String {
    match part.data.is_empty() {
        true => part.uri.clone(),
        false => format!("data:{};base64,{}", part.mime_type, part.data),
    }
}

pub fn text_of(part: &ContentPart) -> String {
    ContentPart::to_text(std::slice::from_ref(part))
}

pub fn arguments_of(call: &ToolCall) -> String {
    serde_json::to_string(&call.arguments).unwrap_or_default()
}

/// A schema as both APIs describe one. None if any JSON will do.
pub fn json_schema(format: &ResponseFormat) -> Option<Object> {
    let name = Some(&*format.name).filter(|it| !it.is_empty());
    Some(object([
        ("name", name.unwrap_or("reply").into()),
        ("description", unless_empty(&*format.description)),
        ("schema", format.schema.clone()?.into()),
        ("strict", unless_empty(format.strict)),
    ]))
}
