//! Reading a reply, whole or streamed.

use pontoon_plugin_api::http::Response;
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;

/// Goes by what the server sent, since some gateways ignore `stream`.
pub async fn read(cx: &Context, response: Response) -> Result<Reply> {
    let mut draft = Draft::default();
    if !response.is_event_stream() {
        let whole: Whole = response.json().await?;
        if whole.content.is_none() {
            return Err(
                Error::bad_reply("the model server's reply is not a message")
                    .hint("check `base_url`"),
            );
        }
        draft.add_message(cx, whole).await;
        return draft.finish();
    }
    let mut events = response.events();
    while let Some(data) = events.next_data().await? {
        let event = serde_json::from_str(&data).map_err(|_| {
            Error::bad_reply("the model server streamed something that is not an event")
        })?;
        match event {
            Streamed::MessageStart { message } => draft.add_message(cx, message).await,
            Streamed::ContentBlockStart {
                index,
                content_block,
            } => {
                draft.add_block(cx, index, content_block).await;
            }
            Streamed::ContentBlockDelta { index, delta } => draft.add_delta(cx, index, delta).await,
            Streamed::MessageDelta { delta, usage } => draft.note(delta.stop_reason, usage),
            Streamed::MessageStop => return draft.finish(),
            Streamed::Error { error } => return Err(error.into()),
            Streamed::Other => {}
        }
    }
    Err(Error::unavailable("the model server broke off its reply"))
}

#[derive(Default)]
struct Draft {
    reply: Reply,
    counts: Counts,
    calls: Vec<DraftCall>,
    last_block: usize,
}

struct DraftCall {
    block: usize,
    call: ToolCall,
    streamed_input: String,
}

impl Draft {
    async fn add_message(&mut self, cx: &Context, message: Whole) {
        self.reply.model = message.model.unwrap_or_default();
        self.note(message.stop_reason, message.usage);
        for (index, block) in message.content.into_iter().flatten().enumerate() {
            self.add_block(cx, index, block).await;
        }
    }

    async fn add_block(&mut self, cx: &Context, index: usize, block: Block) {
        self.last_block = index;
        match block {
            Block::Text { text } => self.add_text(cx, text).await,
            Block::ToolUse { id, name, input } => {
                let call = ToolCall::new(name)
                    .id(id)
                    .arguments(input.unwrap_or_default());
                self.calls.push(DraftCall {
                    block: index,
                    call,
                    streamed_input: String::new(),
                });
            }
            Block::Other => {}
        }
    }

    async fn add_delta(&mut self, cx: &Context, index: usize, delta: Delta) {
        match delta {
            Delta::Text { text } => self.add_text(cx, text).await,
            Delta::Input { partial_json } => {
                if let Some(call) = self.calls.iter_mut().rfind(|call| call.block == index) {
                    call.streamed_input.push_str(&partial_json);
                }
            }
            Delta::Other => {}
        }
    }

    async fn add_text(&mut self, cx: &Context, text: String) {
        if !text.is_empty() {
            self.reply.text.push_str(&text);
            cx.emit(Event::text(text)).await;
        }
    }

    /// Counts are running totals, and each event may leave some out.
    fn note(&mut self, stop_reason: Option<String>, counts: Option<Counts>) {
        self.reply.truncated |= matches!(
            stop_reason.as_deref(),
            Some("max_tokens" | "model_context_window_exceeded")
        );
        let (new, old) = (counts.unwrap_or_default(), self.counts);
        self.counts = Counts {
            input: new.input.max(old.input),
            cache_written: new.cache_written.max(old.cache_written),
            cache_read: new.cache_read.max(old.cache_read),
            output: new.output.max(old.output),
        };
    }

    fn finish(self) -> Result<Reply> {
        let Self {
            mut reply,
            counts,
            calls,
            last_block,
        } = self;
        let inputs = [counts.input, counts.cache_written, counts.cache_read];
        reply.usage.input_tokens = inputs.into_iter().flatten().fold(0, u64::saturating_add);
        reply.usage.output_tokens = counts.output.unwrap_or_default();
        for DraftCall {
            block,
            mut call,
            streamed_input,
        } in calls
        {
            // Half a call must not run, and `truncated` says why it is missing.
            if reply.truncated && block == last_block {
                continue;
            }
            if !streamed_input.trim().is_empty() {
                call.arguments = serde_json::from_str(&streamed_input).map_err(|_| {
                    Error::bad_reply(
                        "the model called a tool with arguments that are not a JSON object",
                    )
                })?;
            }
            reply.tool_calls.push(call);
        }
        Ok(reply)
    }
}

#[derive(Deserialize)]
struct Whole {
    model: Option<String>,
    content: Option<Vec<Block>>,
    stop_reason: Option<String>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Option<Object>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Streamed {
    MessageStart {
        message: Whole,
    },
    ContentBlockStart {
        index: usize,
        content_block: Block,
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
        error: Fault,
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

#[derive(Deserialize)]
struct Fault {
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault.kind.as_deref() {
            Some("rate_limit_error") => Self::new(
                ErrorKind::RateLimited,
                "the model server's rate limit was reached",
            ),
            Some("overloaded_error") => Self::unavailable("the model server is overloaded"),
            _ => Self::unavailable("the model server reported an error in its reply"),
        }
    }
}
