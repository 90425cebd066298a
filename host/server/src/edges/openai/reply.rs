//! A reply in OpenAI's shapes, whole or in chunks.

use pontoon_engine::ask::Citation;
use pontoon_engine::new_id;
use pontoon_plugin_api::{Reply, ToolCall};
use serde::Serialize;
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

    /// Who answered, which `model` does not say when the router has chosen.
    fn signature(&self) -> Option<Signature<'_>> {
        Some(Signature {
            runtime: self.runtime.as_ref()?,
            model: &self.reply.model,
        })
    }

    fn usage(&self) -> Usage {
        let usage = &self.reply.usage;
        Usage {
            prompt_tokens: usage.input_tokens,
            completion_tokens: usage.output_tokens,
            total_tokens: usage.input_tokens.saturating_add(usage.output_tokens),
            prompt_tokens_details: usage.cached_tokens.map(|it| json!({"cached_tokens": it})),
        }
    }
}

#[derive(Serialize)]
struct Signature<'a> {
    runtime: &'a str,
    model: &'a str,
}

#[derive(Serialize)]
struct Usage {
    prompt_tokens: u64,
    completion_tokens: u64,
    total_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt_tokens_details: Option<Value>,
}

#[derive(Serialize)]
struct ChatCompletion<'a> {
    id: &'a str,
    object: &'a str,
    created: i64,
    model: &'a str,
    choices: [Choice; 1],
    usage: Usage,
    answered_by: Option<Signature<'a>>,
}

#[derive(Serialize)]
struct Choice {
    index: u8,
    message: Message,
    logprobs: (),
    finish_reason: &'static str,
}

#[derive(Serialize)]
struct Message {
    role: &'static str,
    content: Option<String>,
    refusal: (),
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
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

    pub fn whole<'a>(&'a self, text: String, outcome: &'a ChatResult) -> impl Serialize + 'a {
        let calls = &outcome.reply.tool_calls;
        let message = Message {
            role: "assistant",
            content: Some(text).filter(|it| !it.is_empty() || calls.is_empty()),
            refusal: (),
            tool_calls: calls.iter().map(tool_call).collect(),
        };
        ChatCompletion {
            id: &self.id,
            object: "chat.completion",
            created: self.created,
            model: &self.model,
            choices: [Choice {
                index: 0,
                message,
                logprobs: (),
                finish_reason: outcome.finish_reason(),
            }],
            usage: outcome.usage(),
            answered_by: outcome.signature(),
        }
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
        let mut last = self.chunk(json!({}), Some(outcome.finish_reason()));
        last["answered_by"] = json!(outcome.signature());
        chunks.push(last);
        chunks.extend(include_usage.then(|| self.around(&[], Some(outcome.usage()))));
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
        self.around(&[choice], None)
    }

    fn around(&self, choices: &[Value], usage: Option<Usage>) -> Value {
        json!({
            "id": self.id,
            "object": "chat.completion.chunk",
            "created": self.created,
            "model": self.model,
            "choices": choices,
            "usage": usage,
        })
    }
}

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
