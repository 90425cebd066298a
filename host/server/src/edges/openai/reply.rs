//! A reply in OpenAI's shapes, whole or in chunks.

use pontoon_engine::ask::Citation;
use pontoon_engine::new_id;
use pontoon_plugin_api::{Reply, ToolCall};
use serde_json::{Value, json};

use super::citations::{CitationRewriter, warning};
use super::request::ChatJob;

pub(super) struct ChatResult {
    pub reply: Reply,
    /// The adapter that wrote it, if any did.
    pub runtime: Option<String>,
    pub citations: Vec<Citation>,
    pub warnings: Vec<String>,
}

impl ChatResult {
    fn finish_reason(&self) -> &'static str {
        if self.reply.truncated {
            "length"
        } else if self.reply.tool_calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        }
    }

    /// Adds who answered, which `model` does not say when the router has chosen.
    fn signed(&self, mut object: Value) -> Value {
        object["answered_by"] = json!(
            self.runtime
                .as_ref()
                .map(|it| json!({"runtime": it, "model": self.reply.model}))
        );
        object
    }

    fn usage(&self) -> Value {
        let (read, written) = (
            self.reply.usage.input_tokens,
            self.reply.usage.output_tokens,
        );
        let mut usage = json!({"prompt_tokens": read, "completion_tokens": written, "total_tokens": read.saturating_add(written)});
        if let Some(cached) = self.reply.usage.cached_tokens {
            usage["prompt_tokens_details"] = json!({"cached_tokens": cached});
        }
        usage
    }
}

/// The reply's text as the client gets it.
pub(super) struct ReplyText {
    /// What the engine has given so far.
    received: String,
    /// Set for an answer from the sources.
    rewriter: Option<CitationRewriter>,
}

impl ReplyText {
    pub fn new(job: &ChatJob) -> Self {
        Self {
            received: String::new(),
            rewriter: matches!(job, ChatJob::Ask(_)).then(CitationRewriter::default),
        }
    }

    pub fn push(&mut self, piece: &str) -> String {
        let start = self.received.len();
        self.received += piece;
        match &mut self.rewriter {
            Some(rewriter) => rewriter.rewrite(&self.received, start),
            None => piece.into(),
        }
    }

    /// What was not streamed, then the list of sources and any warnings.
    pub fn finish(&mut self, outcome: &ChatResult) -> String {
        let unstreamed = outcome.reply.text.strip_prefix(&self.received);
        let mut rest = self.push(unstreamed.unwrap_or_default());
        rest.extend(
            self.rewriter
                .as_ref()
                .map(|it| it.list(&self.received, &outcome.citations)),
        );
        rest.extend(outcome.warnings.iter().map(|it| warning(it)));
        rest
    }
}

/// What every object of one reply repeats.
pub(super) struct Envelope {
    id: String,
    created: i64,
    model: String,
}

impl Envelope {
    pub fn new(trace_id: &str, model: &str) -> Self {
        Self {
            id: format!("chatcmpl-{trace_id}"),
            created: jiff::Timestamp::now().as_second(),
            model: model.into(),
        }
    }

    pub fn whole(&self, text: String, outcome: &ChatResult) -> Value {
        let calls = &outcome.reply.tool_calls;
        let content = Some(text).filter(|it| !it.is_empty() || calls.is_empty());
        let mut message = json!({"role": "assistant", "content": content, "refusal": null});
        if !calls.is_empty() {
            message["tool_calls"] = calls.iter().map(tool_call).collect();
        }
        let reason = outcome.finish_reason();
        let choice =
            json!({"index": 0, "message": message, "logprobs": null, "finish_reason": reason});
        outcome.signed(self.around("chat.completion", &[choice], outcome.usage()))
    }

    pub fn delta(&self, delta: Value) -> Value {
        self.chunk(delta, None)
    }

    /// The chunks that follow the text. `streamed` has the arguments that have gone out for each call.
    pub fn ending(
        &self,
        outcome: &ChatResult,
        streamed: &[String],
        include_usage: bool,
    ) -> Vec<Value> {
        let rest = |(index, call): (usize, &ToolCall)| match streamed.get(index) {
            // A model may stream no arguments at all, which a client cannot parse.
            Some(sent) if sent.trim().is_empty() => {
                Some(self.call_piece(index, "", "", &json!(call.arguments).to_string()))
            }
            Some(_) => None,
            None => Some(self.call_piece(
                index,
                &call.id,
                &call.name,
                &json!(call.arguments).to_string(),
            )),
        };
        let calls = outcome.reply.tool_calls.iter().enumerate();
        let mut chunks: Vec<_> = calls.filter_map(rest).collect();
        chunks.push(outcome.signed(self.chunk(json!({}), Some(outcome.finish_reason()))));
        chunks.extend(include_usage.then(|| self.around(CHUNK, &[], outcome.usage())));
        chunks
    }

    /// Only a call's first piece has its name.
    pub fn call_piece(&self, index: usize, id: &str, name: &str, arguments: &str) -> Value {
        let piece = match name {
            "" => json!({"index": index, "function": {"arguments": arguments}}),
            _ => {
                json!({"index": index, "id": call_id(id), "type": "function", "function": {"name": name, "arguments": arguments}})
            }
        };
        self.delta(json!({"tool_calls": [piece]}))
    }

    fn chunk(&self, delta: Value, reason: Option<&str>) -> Value {
        let choice = json!({"index": 0, "delta": delta, "logprobs": null, "finish_reason": reason});
        self.around(CHUNK, &[choice], Value::Null)
    }

    fn around(&self, object: &str, choices: &[Value], usage: Value) -> Value {
        json!({
            "id": self.id,
            "object": object,
            "created": self.created,
            "model": self.model,
            "choices": choices,
            "usage": usage,
        })
    }
}

const CHUNK: &str = "chat.completion.chunk";

/// The client needs one to answer with, and not every runtime gives it.
fn call_id(given: &str) -> String {
    match given {
        "" => format!("call_{}", new_id()),
        id => id.to_owned(),
    }
}

fn tool_call(call: &ToolCall) -> Value {
    let arguments = json!(call.arguments).to_string();
    json!({"id": call_id(&call.id), "type": "function", "function": {"name": call.name, "arguments": arguments}})
}
