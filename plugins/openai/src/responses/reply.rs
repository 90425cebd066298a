//! Reading a reply of the Responses API, whole or streamed.

use pontoon_plugin_api::http::{Complaint, Response};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::ALIASES;
use crate::draft::{Draft, broke_off};
use crate::outgoing::{object, unless_empty};

pub async fn read(cx: &Context, request: &Completion, response: Response) -> Result<Reply> {
    let mut reader = Reader {
        request,
        draft: Draft::new(cx, response.is_event_stream()),
        reasoning: Vec::new(),
        phase: Value::Null,
        message_id: None,
        text_item: None,
        has_items: false,
    };
    if !response.is_event_stream() {
        return reader.finish(response.json().await?).await;
    }
    let mut events = response.events();
    while let Some(event) = events.next_json().await? {
        match event {
            Streamed::Text {
                output_index,
                delta,
            } => reader.add_text(output_index, delta).await,
            Streamed::Arguments {
                output_index,
                delta,
            } => {
                let at = reader.call_at(output_index);
                reader.draft.add_arguments(at, &delta).await;
            }
            Streamed::Added {
                output_index,
                item: call @ Item::FunctionCall { .. },
            }
            | Streamed::Done {
                output_index,
                item: call,
            } => reader.add(output_index, call).await,
            Streamed::End { response } => return reader.finish(*response).await,
            Streamed::Error(error) => return Err(reader.failure(&error.into())),
            _ => cx.emit(Event::Heartbeat).await,
        }
    }
    Err(broke_off())
}

struct Reader<'a> {
    request: &'a Completion,
    draft: Draft,
    reasoning: Vec<Value>,
    /// Whether the text is a remark or the final answer. Without it, a model may stop early.
    phase: Value,
    message_id: Option<String>,
    /// The item that the latest text belongs to.
    text_item: Option<u64>,
    has_items: bool,
}

impl Reader<'_> {
    async fn add_text(&mut self, index: u64, text: String) {
        if self
            .text_item
            .replace(index)
            .is_some_and(|last| last != index)
        {
            self.draft.add_text("\n\n".into()).await;
        }
        self.draft.add_text(text).await;
    }

    fn call_at(&mut self, index: u64) -> usize {
        let known = self
            .draft
            .calls
            .iter()
            .position(|it| it.index == Some(index));
        known.unwrap_or_else(|| self.draft.start_call(Some(index)))
    }

    /// Takes whatever of an item has not come in pieces.
    async fn add(&mut self, index: u64, item: Item) {
        self.has_items = true;
        match item {
            Item::Reasoning(mut fields) => {
                // Without its content, the server would look for it in what it has stored.
                if fields
                    .get("encrypted_content")
                    .is_some_and(Value::is_string)
                {
                    fields.shift_remove("status");
                    fields.insert("type".into(), "reasoning".into());
                    self.reasoning.push(fields.into());
                }
            }
            Item::Message { id, content, phase } => {
                self.message_id = self.message_id.take().or(id);
                self.phase = phase;
                let was_streamed = self.text_item == Some(index);
                for part in content {
                    self.draft.refusal.extend(part.refusal);
                    if let Some(text) = part.text.filter(|_| !was_streamed) {
                        self.add_text(index, text).await;
                    }
                }
            }
            Item::FunctionCall {
                id,
                call_id,
                name,
                arguments,
            } => {
                let at = self.call_at(index);
                let known = &mut self.draft.calls[at];
                (known.call.id, known.call.name) = (call_id, name);
                if !self.reasoning.is_empty() {
                    known.call.state =
                        id.map(|id| ProviderState::new(object([("id", id.into())])).into());
                }
                let rest = arguments.strip_prefix(&known.arguments);
                self.draft.add_arguments(at, rest.unwrap_or_default()).await;
            }
            Item::Other => {}
        }
    }

    async fn finish(mut self, whole: Whole) -> Result<Reply> {
        if !whole.error.is_null() || whole.status == "failed" {
            return Err(self.failure(&whole.error));
        }
        if !self.has_items {
            let items = whole.output.ok_or_else(|| {
                Error::bad_reply("the model server's reply is not a response")
                    .hint("check `base_url` and `api`")
            })?;
            for (index, item) in (0..).zip(items) {
                self.add(index, item).await;
            }
        }
        let reply = &mut self.draft.reply;
        match whole.incomplete_details["reason"].as_str() {
            Some("content_filter") => reply.finish_reason = Some(FinishReason::Filtered),
            reason => reply.truncated = reason.is_some() || whole.status == "incomplete",
        }
        let count = |field| whole.usage.pointer(field).and_then(Value::as_u64);
        reply.usage = Usage::new()
            .input_tokens(count("/input_tokens").unwrap_or_default())
            .cached_tokens(count("/input_tokens_details/cached_tokens").filter(|it| *it > 0))
            .output_tokens(count("/output_tokens").unwrap_or_default());
        reply.model = whole.model.unwrap_or_default();
        let id = self.message_id.filter(|_| !self.reasoning.is_empty());
        let state = object([
            ("id", id.into()),
            ("reasoning", unless_empty(self.reasoning)),
            ("phase", self.phase),
        ]);
        reply.state = (!state.is_empty()).then(|| ProviderState::new(state).into());
        self.draft.finish()
    }

    fn failure(&self, error: &Value) -> Error {
        Complaint::midway(error).explain(self.request, ALIASES)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Whole {
    model: Option<String>,
    status: Value,
    output: Option<Vec<Item>>,
    incomplete_details: Value,
    usage: Value,
    error: Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    Reasoning(Object),
    Message {
        id: Option<String>,
        #[serde(default)]
        content: Vec<Part>,
        #[serde(default)]
        phase: Value,
    },
    FunctionCall {
        id: Option<String>,
        call_id: String,
        name: String,
        #[serde(default)]
        arguments: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    refusal: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Streamed {
    #[serde(rename = "response.output_text.delta")]
    Text {
        #[serde(default)]
        output_index: u64,
        delta: String,
    },
    #[serde(rename = "response.function_call_arguments.delta")]
    Arguments {
        #[serde(default)]
        output_index: u64,
        delta: String,
    },
    #[serde(rename = "response.output_item.added")]
    Added {
        #[serde(default)]
        output_index: u64,
        item: Item,
    },
    #[serde(rename = "response.output_item.done")]
    Done {
        #[serde(default)]
        output_index: u64,
        item: Item,
    },
    #[serde(
        rename = "response.completed",
        alias = "response.incomplete",
        alias = "response.failed"
    )]
    End { response: Box<Whole> },
    #[serde(rename = "error")]
    Error(Object),
    #[serde(other)]
    Other,
}
