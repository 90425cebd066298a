//! Gathers what one attempt used, for the usage ledger. No prompt or argument goes into it.

use std::any::Any;
use std::sync::Mutex;
use std::time::Instant;

use pontoon_plugin_api::prelude::*;
use tokio_util::task::task_tracker::TaskTrackerToken;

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
    /// The ledger stays open for it.
    _open: Option<TaskTrackerToken>,
}

#[derive(Default)]
struct Spent {
    usage: Usage,
    is_estimated: bool,
    /// Set if the request named a model: what its server called it. A caller's own words are not kept.
    other_model: Option<String>,
    /// A guess at the tokens of a prompt that has gone out, until its reply comes.
    unanswered: Option<usize>,
    /// The output itself tells of a failure.
    failure: Option<ErrorKind>,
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
            _open: is_recorded(request).then(|| engine.0.ledger.calls.token()),
        }
    }

    /// Ends a call when the host stops, so that it is recorded before the ledger closes.
    pub async fn until_closing<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        if !is_recorded(self.request) {
            return call.await;
        }
        let ended = self.engine.0.ledger.closing.run_until_cancelled(call).await;
        ended.unwrap_or_else(|| Err(Error::new(ErrorKind::Cancelled, "the host has stopped")))
    }

    pub fn note_input(&self, input: &dyn Any) {
        let spent = &mut *lock(&self.spent);
        spent.unanswered = if let Some(request) = input.downcast_ref::<Completion>() {
            spent.other_model = (!request.model.is_empty()).then(|| "(another model)".into());
            Some(request.estimate_tokens())
        } else if let Some(request) = input.downcast_ref::<Embed>() {
            Some(request.texts.iter().map(|text| estimate_tokens(text)).sum())
        } else {
            input
                .downcast_ref::<Task>()
                .map(|task| estimate_tokens(&task.prompt))
        };
    }

    /// Takes the usage from what an adapter gave.
    pub fn note(&self, output: &dyn Any) {
        let spent = &mut *lock(&self.spent);
        if let Some(reply) = output.downcast_ref::<Reply>() {
            let arguments = reply
                .tool_calls
                .iter()
                .map(|it| serde_json::to_string(&it.arguments).unwrap_or_default());
            let in_calls: usize = arguments.map(|it| estimate_tokens(&it)).sum();
            spent.add(reply.usage, estimate_tokens(&reply.text) + in_calls);
            if let Some(model) = &mut spent.other_model {
                model.clone_from(&reply.model);
            }
        } else if let Some(embedded) = output.downcast_ref::<Embedded>() {
            spent.add(embedded.usage, 0);
        } else if let Some(outcome) = output.downcast_ref::<Outcome>() {
            spent.failure = outcome.error.as_ref().map(|it| it.kind);
            spent.add(outcome.usage, estimate_tokens(&outcome.answer));
        } else if let Some(output) = output.downcast_ref::<ToolOutput>() {
            spent.failure = output.is_error.then_some(ErrorKind::Failed);
        }
    }

    /// A provider bills a reply that was broken off, though it never sends the count. It does not
    /// bill a request that it refused.
    pub fn note_failure(&self) {
        let (written, spent) = (
            self.listener.map_or(0, Listener::tokens),
            &mut *lock(&self.spent),
        );
        if written > 0 && spent.unanswered.is_some() {
            spent.add(Usage::new(), written);
        }
        spent.unanswered = None;
    }

    pub fn close(self, error: Option<&Error>) {
        lock(&self.spent).result = Some(error.map_or(Ok(()), |it| Err(it.kind)));
    }
}

impl Spent {
    /// A budget must hold with a server that does not count, so a guess stands in for a missing count.
    fn add(&mut self, reported: Usage, written: usize) {
        let or_guess = |count, guess: usize| if count == 0 { guess as u64 } else { count };
        let read = self.unanswered.take().unwrap_or_default();
        let usage = reported
            .input_tokens(or_guess(reported.input_tokens, read))
            .output_tokens(or_guess(reported.output_tokens, written));
        self.is_estimated |= usage != reported;
        self.usage += usage;
    }
}

fn is_recorded(request: Request<'_>) -> bool {
    let is_other = matches!(request.target.kind(), Kind::Source | Kind::Tools);
    request.purpose == Purpose::Work && (!is_other || matches!(request.target, Target::Tool(_)))
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        if !is_recorded(self.request) {
            return;
        }
        let (target, instance) = (self.request.target, self.instance);
        let mut spent = std::mem::take(&mut *lock(&self.spent));
        let name = match (target, target.kind()) {
            (Target::Tool(offered), _) => offered.tool.name.clone(),
            (_, Kind::Embedder) => instance
                .embedder()
                .map(|it| it.model.clone())
                .unwrap_or_default(),
            (_, Kind::Runtime) => spent
                .other_model
                .take()
                .unwrap_or_else(|| instance.model_info().model.clone()),
            _ => String::new(),
        };
        let failure = spent
            .result
            .map_or(Some(ErrorKind::Cancelled), |it| it.err().or(spent.failure));
        let written = self.listener.map_or(0, Listener::tokens);
        let was_left = matches!(failure, Some(ErrorKind::Cancelled | ErrorKind::TimedOut));
        let reported = self.listener.map(Listener::usage).unwrap_or_default();
        if spent.unanswered.is_some() && (was_left || written > 0 || reported != Usage::new()) {
            spent.add(reported, written);
        }
        // Otherwise the same tokens would count for the agent and for the model that it asked.
        let is_delegated = target.kind() == Kind::Agent && self.callbacks.has_asked_a_model();
        if is_delegated
            || target.kind() == Kind::Agent && instance.is_tools_only() && spent.is_estimated
        {
            spent = Spent::default();
        }
        let mut usage = spent.usage;
        let price = instance.options.price.map(|it| it.of(usage));
        let is_free =
            instance.embedder().is_some_and(|it| it.local) && target.kind() == Kind::Embedder;
        usage.cost_usd = usage.cost_usd.or(price).or(is_free.then_some(0.0));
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
