//! Reading a reply. A whole one is treated as a stream of one chunk.

use pontoon_plugin_api::http::Response;
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::Value;

/// Goes by what the server sent, since some ignore `stream`.
pub async fn read(cx: &Context, response: Response) -> Result<Reply> {
    let mut draft = Draft::default();
    if !response.is_event_stream() {
        let whole: Chunk = response.json().await?;
        if whole.choices.is_none() && whole.error.is_none() {
            return Err(
                Error::bad_reply("the model server's reply is not a chat completion")
                    .hint("check `base_url`"),
            );
        }
        draft.add(cx, whole).await?;
        return draft.finish();
    }
    let mut events = response.events();
    loop {
        match events.next_data().await {
            Ok(Some(data)) if data.trim() == "[DONE]" => break,
            Ok(Some(data)) => {
                let chunk = serde_json::from_str(&data).map_err(|_| {
                    Error::bad_reply("the model server streamed something that is not a chunk")
                })?;
                draft.add(cx, chunk).await?;
            }
            // Not every server sends `[DONE]`, and only usage can follow a finish reason.
            Ok(None) | Err(_) if draft.finished => break,
            Ok(None) => return Err(Error::unavailable("the model server broke off its reply")),
            Err(error) => return Err(error),
        }
    }
    draft.finish()
}

#[derive(Default)]
struct Draft {
    reply: Reply,
    calls: Vec<DraftCall>,
    finished: bool,
}

#[derive(Default)]
struct DraftCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Draft {
    async fn add(&mut self, cx: &Context, chunk: Chunk) -> Result<()> {
        if chunk.error.is_some() {
            return Err(failed_midway());
        }
        if let Some(model) = chunk.model.filter(|model| !model.is_empty()) {
            self.reply.model = model;
        }
        if let Some(usage) = chunk.usage {
            self.reply.usage.input_tokens = usage.prompt_tokens.unwrap_or_default();
            self.reply.usage.output_tokens = usage.completion_tokens.unwrap_or_default();
            self.reply.usage.cost_usd = usage.cost.as_f64();
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else {
            return Ok(());
        };
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            if reason == "error" {
                return Err(failed_midway());
            }
            self.finished = true;
            self.reply.truncated = reason == "length";
        }
        let is_delta = choice.delta.is_some();
        let said = choice.delta.or(choice.message).unwrap_or_default();
        for call in said.tool_calls.into_iter().flatten() {
            self.add_call(call, is_delta);
        }
        let texts = [
            said.content.map(Content::into_text),
            choice.text,
            said.refusal,
        ];
        if let Some(text) = texts.into_iter().flatten().find(|text| !text.is_empty()) {
            self.reply.text.push_str(&text);
            cx.emit(Event::text(text)).await;
        }
        Ok(())
    }

    fn add_call(&mut self, piece: CallPiece, is_delta: bool) {
        let id = piece.id.unwrap_or_default();
        let function = piece.function.unwrap_or_default();
        // Some servers give every call the same index, or none, so a new id also starts a call.
        let continued = self.calls.iter().rposition(|call| {
            is_delta
                && (piece.index.is_none() || call.index == piece.index)
                && (id.is_empty() || call.id.is_empty() || call.id == id)
        });
        let at = continued.unwrap_or_else(|| {
            self.calls.push(DraftCall {
                index: piece.index,
                ..DraftCall::default()
            });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at];
        if call.id.is_empty() {
            call.id = id;
        }
        if call.name.is_empty() {
            call.name = function.name.unwrap_or_default();
        }
        match function.arguments {
            Value::Null => {}
            Value::String(text) => call.arguments.push_str(&text),
            whole => call.arguments = whole.to_string(),
        }
    }

    fn finish(self) -> Result<Reply> {
        let mut reply = self.reply;
        for (position, call) in self.calls.into_iter().enumerate() {
            let arguments = match call.arguments.trim() {
                "" | "null" if !reply.truncated => Ok(Object::new()),
                text => serde_json::from_str::<Object>(text),
            };
            match arguments {
                Ok(arguments) => {
                    let id = if call.id.is_empty() {
                        format!("call_{position}")
                    } else {
                        call.id
                    };
                    reply
                        .tool_calls
                        .push(ToolCall::new(call.name).id(id).arguments(arguments));
                }
                // Half a call must not run, and `truncated` says why it is missing.
                Err(_) if reply.truncated => {}
                Err(_) => {
                    return Err(Error::bad_reply(
                        "the model called a tool with arguments that are not a JSON object",
                    ));
                }
            }
        }
        Ok(reply)
    }
}

fn failed_midway() -> Error {
    Error::unavailable("the model server reported an error in its reply")
        .hint("its own log may say why")
}

#[derive(Deserialize)]
struct Chunk {
    model: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Said>,
    delta: Option<Said>,
    text: Option<String>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Said {
    content: Option<Content>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallPiece>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Content>),
    Part { text: Option<String> },
}

impl Content {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Parts(parts) => parts.into_iter().map(Self::into_text).collect(),
            Self::Part { text } => text.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
struct CallPiece {
    index: Option<u64>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    /// JSON in a string, though some servers send the object itself.
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    /// OpenRouter's price in dollars. Other gateways put an object here.
    #[serde(default)]
    cost: Value,
}
