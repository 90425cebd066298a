//! A reply as its pieces arrive, from either API.

use std::hash::{BuildHasher, RandomState};

use pontoon_plugin_api::prelude::*;

pub struct Draft {
    /// It has no listener for a reply that came whole, which the host checks before it passes it on.
    cx: Context,
    pub reply: Reply,
    pub calls: Vec<DraftCall>,
    pub refusal: String,
}

#[derive(Default)]
pub struct DraftCall {
    /// The server's number for it.
    pub index: Option<u64>,
    pub call: ToolCall,
    pub arguments: String,
    is_announced: bool,
}

impl Draft {
    pub fn new(cx: &Context, is_stream: bool) -> Self {
        Self {
            cx: if is_stream { cx.clone() } else { cx.quiet() },
            reply: Reply::default(),
            calls: Vec::new(),
            refusal: String::new(),
        }
    }

    pub async fn add_text(&mut self, text: String) {
        if !text.is_empty() {
            self.reply.text.push_str(&text);
            self.cx.emit(Event::text(text)).await;
        }
    }

    /// Returns its position.
    pub fn start_call(&mut self, index: Option<u64>) -> usize {
        self.calls.push(DraftCall {
            index,
            ..DraftCall::default()
        });
        self.calls.len() - 1
    }

    /// A call is passed on from the piece that names its tool.
    pub async fn add_arguments(&mut self, at: usize, piece: &str) {
        let DraftCall {
            call,
            arguments,
            is_announced,
            ..
        } = &mut self.calls[at];
        arguments.push_str(piece);
        if *is_announced {
            if !piece.is_empty() {
                self.cx.emit(Event::tool_call(at, "", "", piece)).await;
            }
        } else if !call.name.is_empty() {
            if call.id.is_empty() {
                call.id = format!("call_{:016x}", RandomState::new().hash_one(at));
            }
            *is_announced = true;
            self.cx
                .emit(Event::tool_call(at, &call.id, &call.name, arguments))
                .await;
        }
    }

    pub fn finish(self) -> Result<Reply> {
        let mut reply = self.reply;
        if !self.refusal.is_empty() {
            return Ok(reply
                .text(self.refusal)
                .finish_reason(FinishReason::Refusal));
        }
        let is_unfinished = reply.truncated || reply.finish_reason.is_some();
        for DraftCall {
            call, arguments, ..
        } in self.calls
        {
            let arguments = match arguments.trim() {
                "" | "null" if !is_unfinished => Ok(Object::new()),
                text => serde_json::from_str::<Object>(text),
            };
            match arguments {
                Ok(arguments) => reply.tool_calls.push(call.arguments(arguments)),
                // Half a call must not run, and the reply says why it is missing.
                Err(_) if is_unfinished => {}
                Err(_) => return Err(garbled_call()),
            }
        }
        Ok(reply)
    }
}

pub fn garbled_call() -> Error {
    Error::bad_reply("the model called a tool with arguments that are not a JSON object")
}

pub fn broke_off() -> Error {
    Error::unavailable("the model server broke off its reply")
}
