//! A reply in OpenAI's shapes, whole or in chunks.

use pontoon_engine::ask::Citation;
use pontoon_engine::new_id;
use pontoon_plugin_api::{Reply, ToolCall};
use serde_json::{Value, json};

use super::citations::{Plain, warning};
use super::request::Work;

pub(super) struct Outcome {
    pub reply: Reply,
    pub citations: Vec<Citation>,
    pub warnings: Vec<String>,
}

impl Outcome {
    fn finish_reason(&self) -> &'static str {
        if self.reply.truncated {
            "length"
        } else if self.reply.tool_calls.is_empty() {
            "stop"
        } else {
            "tool_calls"
        }
    }

    fn usage(&self) -> Value {
        let (read, written) = (
            self.reply.usage.input_tokens,
            self.reply.usage.output_tokens,
        );
        json!({"prompt_tokens": read, "completion_tokens": written, "total_tokens": read.saturating_add(written)})
    }
}

/// The reply's text as the client gets it.
pub(super) struct Text {
    /// What the engine has given so far.
    heard: String,
    /// Set for an answer from the sources.
    plain: Option<Plain>,
}

impl Text {
    pub fn new(work: &Work) -> Self {
        Self {
            heard: String::new(),
            plain: matches!(work, Work::Ask(_)).then(Plain::default),
        }
    }

    pub fn push(&mut self, piece: &str) -> String {
        let start = self.heard.len();
        self.heard += piece;
        match &mut self.plain {
            Some(plain) => plain.rewrite(&self.heard, start),
            None => piece.into(),
        }
    }

    /// What was not streamed, then the list of sources and any warnings.
    pub fn finish(&mut self, outcome: &Outcome) -> String {
        let unheard = outcome.reply.text.strip_prefix(&self.heard);
        let mut rest = self.push(unheard.unwrap_or_default());
        rest.extend(
            self.plain
                .as_ref()
                .map(|it| it.list(&self.heard, &outcome.citations)),
        );
        rest.extend(outcome.warnings.iter().map(|it| warning(it)));
        rest
    }
}

/// What every object of one reply repeats.
pub(super) struct Envelope {
    id: String,
    created: i64,
    model: &'static str,
}

impl Envelope {
    pub fn new(trace_id: &str, model: &'static str) -> Self {
        Self {
            id: format!("chatcmpl-{trace_id}"),
            created: jiff::Timestamp::now().as_second(),
            model,
        }
    }

    pub fn whole(&self, text: String, outcome: &Outcome) -> Value {
        let calls = &outcome.reply.tool_calls;
        let content = Some(text).filter(|it| !it.is_empty() || calls.is_empty());
        let mut message = json!({"role": "assistant", "content": content, "refusal": null});
        if !calls.is_empty() {
            message["tool_calls"] = calls.iter().map(tool_call).collect();
        }
        let reason = outcome.finish_reason();
        let choice =
            json!({"index": 0, "message": message, "logprobs": null, "finish_reason": reason});
        self.around("chat.completion", &[choice], outcome.usage())
    }

    pub fn delta(&self, delta: Value) -> Value {
        self.chunk(delta, None)
    }

    /// The chunks that follow the text.
    pub fn ending(&self, outcome: &Outcome, include_usage: bool) -> Vec<Value> {
        let call = |(index, call): (usize, _)| {
            let mut call = tool_call(call);
            call["index"] = index.into();
            self.delta(json!({"tool_calls": [call]}))
        };
        let mut chunks: Vec<_> = outcome
            .reply
            .tool_calls
            .iter()
            .enumerate()
            .map(call)
            .collect();
        chunks.push(self.chunk(json!({}), Some(outcome.finish_reason())));
        chunks.extend(include_usage.then(|| self.around(CHUNK, &[], outcome.usage())));
        chunks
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

fn tool_call(call: &ToolCall) -> Value {
    // The client needs one to answer with, and not every runtime gives it.
    let id = match call.id.as_str() {
        "" => format!("call_{}", new_id()),
        id => id.to_owned(),
    };
    let arguments = json!(call.arguments).to_string();
    json!({"id": id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
}
