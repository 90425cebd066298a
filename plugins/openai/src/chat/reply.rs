//! Reading a reply. A whole one is treated as a stream of one chunk.

use pontoon_plugin_api::http::{Complaint, Response};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::draft::{Draft, broke_off, garbled_call};

/// Goes by what the server sent, since some ignore `stream`.
pub async fn read(cx: &Context, request: &Completion, response: Response) -> Result<Reply> {
    let mut reader = Reader {
        request,
        draft: Draft::new(cx, response.is_event_stream()),
        state: Object::new(),
        finished: false,
    };
    if !response.is_event_stream() {
        let whole: Chunk = response.json().await?;
        if whole.choices.is_none() && whole.error.is_none() {
            return Err(
                Error::bad_reply("the model server's reply is not a chat completion")
                    .hint("check `base_url`"),
            );
        }
        reader.add(whole).await?;
        return reader.finish();
    }
    let mut events = response.events();
    loop {
        match events.next_data().await {
            Ok(Some(data)) if data.trim() == "[DONE]" => break,
            Ok(Some(data)) => {
                let chunk = serde_json::from_str(&data).map_err(|_| {
                    Error::bad_reply("the model server streamed something that is not a chunk")
                })?;
                let before = reader.draft.reply.text.len();
                reader.add(chunk).await?;
                if reader.draft.reply.text.len() == before {
                    cx.emit(Event::Heartbeat).await;
                }
            }
            // Not every server sends `[DONE]`, and only usage can follow a finish reason.
            Ok(None) | Err(_) if reader.finished => break,
            Ok(None) => return Err(broke_off()),
            Err(error) => return Err(error),
        }
    }
    reader.finish()
}

struct Reader<'a> {
    request: &'a Completion,
    draft: Draft,
    /// The fields of the message that the provider wants back.
    state: Object,
    finished: bool,
}

impl Reader<'_> {
    async fn add(&mut self, chunk: Chunk) -> Result<()> {
        if let Some(error) = &chunk.error {
            return Err(Complaint::midway(error).explain(self.request, &[]));
        }
        let reply = &mut self.draft.reply;
        if let Some(model) = chunk.model.filter(|model| !model.is_empty()) {
            reply.model = model;
        }
        if let Some(counts) = chunk.usage {
            reply.usage = counts.into();
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else {
            return Ok(());
        };
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            self.end(&reason.to_lowercase())?;
        }
        let is_delta = choice.delta.is_some();
        let mut said = choice.delta.or(choice.message).unwrap_or_default();
        self.add_state(&mut said);
        self.draft.refusal.extend(said.refusal);
        let texts = [said.content.map(Content::into_text), choice.text];
        if let Some(text) = texts.into_iter().flatten().find(|text| !text.is_empty()) {
            self.draft.add_text(text).await;
        }
        for call in said.tool_calls.into_iter().flatten() {
            self.add_call(call, is_delta).await;
        }
        Ok(())
    }

    /// Gemini adds a cause after a colon.
    fn end(&mut self, reason: &str) -> Result<()> {
        let reply = &mut self.draft.reply;
        match reason.split(':').next().unwrap_or_default() {
            "length" | "model_length" | "max_tokens" => reply.truncated = true,
            "content_filter" | "safety" | "recitation" | "sensitive" => {
                reply.finish_reason = Some(FinishReason::Filtered);
            }
            "refusal" => reply.finish_reason = Some(FinishReason::Refusal),
            "function_call_filter" | "malformed_function_call" => return Err(garbled_call()),
            "error" | "abort" | "insufficient_system_resource" => {
                return Err(Complaint::midway(&reason.into()).into_error());
            }
            _ => {}
        }
        self.finished = true;
        Ok(())
    }

    fn add_state(&mut self, said: &mut Said) {
        for (key, piece) in [
            ("reasoning_content", said.reasoning_content.take()),
            ("reasoning", said.reasoning.take()),
            ("reasoning_details", said.reasoning_details.take()),
            ("extra_content", said.extra_content.take()),
        ] {
            if !piece.is_null() && piece != "" {
                append(self.state.entry(key).or_insert(Value::Null), piece);
            }
        }
    }

    async fn add_call(&mut self, piece: CallPiece, is_delta: bool) {
        let id = piece.id.unwrap_or_default();
        let function = piece.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let arguments = match function.arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            whole => whole.to_string(),
        };
        // Some servers give every call the same index, or none. Then a new id starts a call, and so
        // do a name and arguments after a whole one.
        let is_whole = |text: &str| serde_json::from_str::<Object>(text).is_ok();
        let continued = self.draft.calls.iter().rposition(|it| {
            is_delta
                && (piece.index.is_none() || it.index == piece.index)
                && (id.is_empty() || it.call.id.is_empty() || it.call.id == id)
        });
        let continued = continued.filter(|&at| {
            name.is_empty() || arguments.is_empty() || !is_whole(&self.draft.calls[at].arguments)
        });
        let at = continued.unwrap_or_else(|| self.draft.start_call(piece.index));
        let call = &mut self.draft.calls[at].call;
        if call.id.is_empty() {
            call.id = id;
        }
        if call.name.is_empty() {
            call.name = name;
        }
        if let Some(signed) = piece.extra_content {
            call.state = ProviderState::new(json!({ "extra_content": signed })).into_field();
        }
        self.draft.add_arguments(at, &arguments).await;
    }

    fn finish(mut self) -> Result<Reply> {
        if !self.state.is_empty() {
            self.draft.reply.state = ProviderState::new(json!({ "chat": self.state })).into_field();
        }
        self.draft.finish()
    }
}

/// Puts a streamed field together again. OpenRouter streams each item of a list in pieces.
fn append(whole: &mut Value, piece: Value) {
    match (whole, piece) {
        (Value::String(text), Value::String(more)) => *text += &more,
        (Value::Array(items), Value::Array(pieces)) => {
            for piece in pieces {
                let continues = |last: &&mut Value| {
                    ["type", "index"].iter().all(|key| last[key] == piece[key])
                        && piece["data"].is_null()
                };
                match (items.last_mut().filter(continues), piece) {
                    (Some(Value::Object(last)), Value::Object(fields)) => {
                        for (key, value) in fields.into_iter().filter(|(_, it)| !it.is_null()) {
                            let is_text = key == "text" || key == "summary";
                            match last.entry(key).or_insert(Value::Null) {
                                text if is_text => append(text, value),
                                other => *other = value,
                            }
                        }
                    }
                    (_, piece) => items.push(piece),
                }
            }
        }
        (whole, piece) => *whole = piece,
    }
}

#[derive(Deserialize)]
struct Chunk {
    model: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Said>,
    delta: Option<Said>,
    text: Option<String>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Said {
    content: Option<Content>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallPiece>>,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_details: Value,
    extra_content: Value,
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
    /// Holds Gemini's signature.
    extra_content: Option<Value>,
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
    total_tokens: Option<u64>,
    #[serde(default)]
    prompt_tokens_details: Value,
    /// OpenRouter's price in dollars. Other gateways put an object here.
    #[serde(default)]
    cost: Value,
}

impl From<Counts> for Usage {
    fn from(counts: Counts) -> Self {
        let read = counts.prompt_tokens.unwrap_or_default();
        // Gemini and xAI count reasoning only in the total.
        let rest = counts.total_tokens.map(|total| total.saturating_sub(read));
        let cached = counts.prompt_tokens_details["cached_tokens"]
            .as_u64()
            .filter(|it| *it > 0);
        // Some gateways leave the cached ones out of the count.
        let uncounted = cached.filter(|cached| *cached > read).unwrap_or_default();
        Self::new()
            .input_tokens(read.saturating_add(uncounted))
            .cached_tokens(cached)
            .output_tokens(counts.completion_tokens.max(rest).unwrap_or_default())
            .cost_usd(counts.cost.as_f64())
    }
}
