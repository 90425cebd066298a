//! Reading a reply, whole or streamed.

use pontoon_plugin_api::http::{Complaint, Response};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::thinking::Prefix;

/// Goes by what the server sent, since some gateways ignore `stream`.
pub async fn read(cx: &Context, prefix: &Prefix, response: Response) -> Result<Reply> {
    let mut draft = Draft::default();
    if !response.is_event_stream() {
        let whole: Whole = response.json().await?;
        if whole.content.is_none() {
            return Err(
                Error::bad_reply("the model server's reply is not a message")
                    .hint("check `base_url`"),
            );
        }
        // The host checks a whole reply before it passes the text on.
        draft.add_message(&cx.quiet(), whole).await;
        return draft.finish(prefix);
    }
    let mut events = response.events();
    while let Some(event) = events.next_json().await? {
        match event {
            Streamed::MessageStart { message } => draft.add_message(cx, message).await,
            Streamed::ContentBlockStart {
                index,
                content_block,
            } => draft.add_block(cx, index, content_block).await,
            Streamed::ContentBlockDelta { index, delta } => draft.add_delta(cx, index, delta).await,
            Streamed::MessageDelta { delta, usage } => draft.note(delta.stop_reason, usage),
            Streamed::MessageStop => return draft.finish(prefix),
            Streamed::Error { error } => {
                return Err(Complaint::midway(&error).explain(&Completion::default(), &[]));
            }
            Streamed::Other => cx.emit(Event::Heartbeat).await,
        }
    }
    Err(Error::unavailable("the model server broke off its reply"))
}

#[derive(Default)]
struct Draft {
    reply: Reply,
    counts: Counts,
    stop_reason: String,
    blocks: Vec<DraftBlock>,
}

struct DraftBlock {
    index: usize,
    /// As the server would have sent it whole, since thinking must go back unchanged.
    fields: Object,
    /// The JSON of a tool's input, if it is streamed.
    input: String,
}

impl DraftBlock {
    fn text(&self, key: &str) -> &str {
        self.fields
            .get(key)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    fn is_call(&self) -> bool {
        self.text("type") == "tool_use"
    }

    fn append(&mut self, key: &str, piece: &str) {
        match self.fields.entry(key).or_insert(Value::Null) {
            Value::String(text) => text.push_str(piece),
            other => *other = piece.into(),
        }
    }
}

impl Draft {
    async fn add_message(&mut self, cx: &Context, message: Whole) {
        self.reply.model = message.model.unwrap_or_default();
        self.note(message.stop_reason, message.usage);
        for (index, block) in message.content.into_iter().flatten().enumerate() {
            self.add_block(cx, index, block).await;
        }
    }

    async fn add_block(&mut self, cx: &Context, index: usize, fields: Object) {
        let block = DraftBlock {
            index,
            fields,
            input: String::new(),
        };
        if block.is_call() {
            let at = self.blocks.iter().filter(|it| it.is_call()).count();
            cx.emit(Event::tool_call(
                at,
                block.text("id"),
                block.text("name"),
                "",
            ))
            .await;
        } else if block.text("type") == "text" {
            self.add_text(cx, block.text("text")).await;
        }
        self.blocks.push(block);
    }

    async fn add_delta(&mut self, cx: &Context, index: usize, delta: Delta) {
        let Some(at) = self.blocks.iter().rposition(|it| it.index == index) else {
            // Not every gateway opens a block of text.
            if let Delta::Text { text } = delta {
                self.add_text(cx, &text).await;
            }
            return;
        };
        let (before, from) = self.blocks.split_at_mut(at);
        let block = &mut from[0];
        match delta {
            Delta::Text { text } => {
                block.append("text", &text);
                return self.add_text(cx, &text).await;
            }
            Delta::Input { partial_json } if block.is_call() => {
                block.input.push_str(&partial_json);
                let at = before.iter().filter(|it| it.is_call()).count();
                return cx.emit(Event::tool_call(at, "", "", &partial_json)).await;
            }
            Delta::Thinking { thinking } => block.append("thinking", &thinking),
            Delta::Signature { signature } => block.append("signature", &signature),
            Delta::Input { .. } | Delta::Other => {}
        }
        cx.emit(Event::Heartbeat).await;
    }

    async fn add_text(&mut self, cx: &Context, text: &str) {
        if !text.is_empty() {
            self.reply.text.push_str(text);
            cx.emit(Event::text(text)).await;
        }
    }

    /// Counts are running totals, and each event may leave some out.
    fn note(&mut self, stop_reason: Option<String>, counts: Option<Counts>) {
        if let Some(reason) = stop_reason {
            self.stop_reason = reason;
        }
        let (new, old) = (counts.unwrap_or_default(), self.counts);
        self.counts = Counts {
            input: new.input.max(old.input),
            cache_written: new.cache_written.max(old.cache_written),
            cache_read: new.cache_read.max(old.cache_read),
            output: new.output.max(old.output),
        };
    }

    fn finish(self, prefix: &Prefix) -> Result<Reply> {
        let Self {
            mut reply,
            counts,
            stop_reason,
            mut blocks,
        } = self;
        let inputs = [counts.input, counts.cache_written, counts.cache_read];
        reply.usage.input_tokens = inputs.into_iter().flatten().fold(0, u64::saturating_add);
        reply.usage.cached_tokens = counts.cache_read.filter(|it| *it > 0);
        reply.usage.output_tokens = counts.output.unwrap_or_default();
        match &*stop_reason {
            "refusal" => return Ok(reply.finish_reason(FinishReason::Refusal)),
            "max_tokens" | "model_context_window_exceeded" | "pause_turn" => {
                reply.truncated = true;
                // Half a call must not run, and `truncated` says why it is missing.
                blocks.pop_if(|last| last.is_call());
            }
            "schema_enforcement_failed" => {
                return Err(Error::bad_reply(
                    "the model's reply does not fit the schema",
                ));
            }
            _ => {}
        }
        for block in blocks.iter_mut().filter(|it| it.is_call()) {
            if !block.input.trim().is_empty() {
                let input: Object = serde_json::from_str(&block.input).map_err(|_| {
                    Error::bad_reply(
                        "the model called a tool with arguments that are not a JSON object",
                    )
                })?;
                block.fields.insert("input".into(), input.into());
            }
            let input = block.fields.get("input").cloned().unwrap_or_default();
            reply.tool_calls.push(
                ToolCall::new(block.text("name"))
                    .id(block.text("id"))
                    .arguments(input),
            );
        }
        // The API writes blank text blocks, but does not take them back.
        blocks.retain(|it| it.text("type") != "text" || !it.text("text").trim().is_empty());
        reply.state = prefix.state(
            &reply,
            blocks.into_iter().map(|it| it.fields.into()).collect(),
        );
        Ok(reply)
    }
}

#[derive(Deserialize)]
struct Whole {
    model: Option<String>,
    content: Option<Vec<Object>>,
    stop_reason: Option<String>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Streamed {
    MessageStart {
        message: Whole,
    },
    ContentBlockStart {
        index: usize,
        content_block: Object,
    },
    ContentBlockDelta {
        index: usize,
        delta: Delta,
    },
    MessageDelta {
        delta: Stop,
        usage: Option<Counts>,
    },
    MessageStop,
    Error {
        error: Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Stop {
    stop_reason: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Counts {
    #[serde(rename = "input_tokens")]
    input: Option<u64>,
    #[serde(rename = "cache_creation_input_tokens")]
    cache_written: Option<u64>,
    #[serde(rename = "cache_read_input_tokens")]
    cache_read: Option<u64>,
    #[serde(rename = "output_tokens")]
    output: Option<u64>,
}
