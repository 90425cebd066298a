//! A reply in OpenAI's shapes, whole or in chunks.

use pontoon_engine::ask::Citation;
use pontoon_engine::new_id;
use pontoon_plugin_api::{Reply, ToolCall};
use serde_json::{Value, json};

use super::citations::{CitationRewriter, warning};
use super::request::ChatJob;

pub(super) struct ChatResult {
    pub reply: Reply,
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

    fn usage(&self) -> Value {
        let (read, written) = (
            self.reply.usage.input_tokens,
            self.reply.usage.output_tokens,
        );
        json!({"prompt_tokens": read, "completion_tokens": written, "total_tokens": read.saturating_add(written)})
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
        self.around("chat.completion", &[choice], outcome.usage())
    }

    pub fn delta(&self, delta: Value) -> Value {
        self.chunk(delta, None)
    }

    /// The chunks that follow the text.
    pub fn ending(&self, outcome: &ChatResult, include_usage: bool) -> Vec<Value> {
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
