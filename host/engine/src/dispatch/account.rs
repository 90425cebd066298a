//! Gathers what one attempt used, for the usage ledger. No prompt or argument goes into it.

use std::any::Any;
use std::sync::Mutex;
use std::time::Instant;

use pontoon_plugin_api::prelude::*;

use super::listen::Listener;
use super::{Purpose, Request, Target};
use crate::callbacks::Callbacks;
use crate::usage::Record;
use crate::{Engine, Instance, Kind, lock};

/// It is recorded when dropped: as cancelled, unless it was closed.
pub(super) struct Account<'a> {
    engine: &'a Engine,
    request: Request<'a>,
    instance: &'a Instance,
    listener: Option<&'a Listener>,
    callbacks: &'a Callbacks,
    started: Instant,
    spent: Mutex<Spent>,
}

#[derive(Default)]
struct Spent {
    usage: Usage,
    is_estimated: bool,
    model: String,
    /// A guess at the tokens of a prompt that has gone out, until its reply comes.
    unanswered: Option<usize>,
    /// The output itself tells of a failure.
    has_failed: bool,
    /// None until it is closed.
    result: Option<Result<(), ErrorKind>>,
}

impl<'a> Account<'a> {
    pub fn open(
        engine: &'a Engine,
        request: Request<'a>,
        instance: &'a Instance,
        listener: Option<&'a Listener>,
        callbacks: &'a Callbacks,
    ) -> Self {
        Self {
            engine,
            request,
            instance,
            listener,
            callbacks,
            started: Instant::now(),
            spent: Mutex::default(),
        }
    }

    pub fn note_prompt(&self, model: &str, tokens: usize) {
        let spent = &mut *lock(&self.spent);
        (spent.model, spent.unanswered) = (model.into(), Some(tokens));
    }

    /// Takes the usage from what an adapter gave.
    pub fn note(&self, output: &dyn Any) {
        let spent = &mut *lock(&self.spent);
        if let Some(reply) = output.downcast_ref::<Reply>() {
            let sent = spent.unanswered.take().unwrap_or_default();
            spent.usage += reply.usage;
            // A budget must hold with a server that does not count, too.
            if reply.usage.input_tokens == 0 && reply.usage.output_tokens == 0 {
                let said =
                    Message::new(Role::Assistant, &reply.text).tool_calls(reply.tool_calls.clone());
                spent.estimate(sent, Completion::new(vec![said]).estimate_tokens());
            }
            if spent.model.is_empty() {
                spent.model.clone_from(&reply.model);
            }
        } else if let Some(embedded) = output.downcast_ref::<Embedded>() {
            spent.usage += embedded.usage;
        } else if let Some(outcome) = output.downcast_ref::<Outcome>() {
            spent.has_failed = outcome.error.is_some();
            // Otherwise the same tokens would count for the agent and for its model.
            if !self.callbacks.has_asked_a_model() {
                spent.usage += outcome.usage;
            }
        } else if let Some(output) = output.downcast_ref::<ToolOutput>() {
            spent.has_failed = output.is_error;
        }
    }

    pub fn close(self, error: Option<&Error>) {
        lock(&self.spent).result = Some(error.map_or(Ok(()), |it| Err(it.kind)));
    }
}

impl Spent {
    fn estimate(&mut self, read: usize, written: usize) {
        self.usage += Usage::new()
            .input_tokens(read as u64)
            .output_tokens(written as u64);
        self.is_estimated = true;
    }
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        let (target, instance) = (self.request.target, self.instance);
        let mut spent = std::mem::take(&mut *lock(&self.spent));
        let name = match (target, target.kind()) {
            _ if self.request.purpose != Purpose::Work => return,
            (Target::Tool(offered), _) => offered.tool.name.clone(),
            (_, Kind::Source | Kind::Tools) => return,
            (_, Kind::Embedder) => instance
                .embedder()
                .map(|it| it.model.clone())
                .unwrap_or_default(),
            (_, Kind::Runtime) if spent.model.is_empty() => instance.model_info().model.clone(),
            (_, Kind::Runtime | Kind::Agent) => std::mem::take(&mut spent.model),
        };
        let failure = match spent.result {
            Some(result) => result
                .err()
                .or(spent.has_failed.then_some(ErrorKind::Failed)),
            None => Some(ErrorKind::Cancelled),
        };
        // A provider bills a reply that was broken off, though it never sends the count.
        let written = self.listener.map_or(0, Listener::tokens);
        let was_left = matches!(failure, Some(ErrorKind::Cancelled | ErrorKind::TimedOut));
        if let Some(sent) = spent.unanswered.filter(|_| was_left || written > 0) {
            spent.estimate(sent, written);
        }
        let mut usage = spent.usage;
        usage.cost_usd = usage
            .cost_usd
            .or(instance.options.price.map(|it| it.of(usage)));
        self.engine.record(Record {
            caller: &self.request.cx.caller,
            kind: target.kind(),
            adapter: &instance.name,
            name: &name,
            failure,
            took: self.started.elapsed(),
            usage,
            is_estimated: spent.is_estimated,
        });
    }
}
