//! The loop in which a model calls the wiki's tools, for `ask` and for the curators.
//!
//! It keeps the conversation within the model's context, shares out the room for results, and
//! reports failed calls to the model. A [`Driver`] decides everything else.

mod history;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;

pub use self::history::History;
use self::history::Turn;
use crate::text::{one_line, shortened};

const MOST_CALLS_IN_A_TURN: usize = 32;
/// How often a loop's budget shrinks because the model's context has turned out smaller.
pub const MOST_REFITS: usize = 3;
const LEAST_RESULT_BYTES: usize = 600;

/// The caller's part in a [`ToolLoop`].
#[async_trait]
pub trait Driver: Send {
    /// What the loop ends with, when the driver stops it.
    type Stop: Send;

    /// Asks the model. `turns_left` does not count this turn.
    async fn complete(
        &mut self,
        request: Completion,
        turns_left: usize,
    ) -> Result<ControlFlow<Self::Stop, Reply>>;

    /// Carries out a call, with a result of about `bytes` at most. The model is told of an error.
    async fn call(&mut self, call: ToolCall, bytes: usize) -> Result<String>;

    /// Ends a turn whose calls have been made. It may give the model a note for the next.
    async fn review(
        &mut self,
        _reply: &Reply,
        _results: &[Result<String>],
        _turns_left: usize,
    ) -> Result<ControlFlow<Self::Stop, Option<String>>> {
        Ok(ControlFlow::Continue(None))
    }

    /// Hears of every call, including those that the loop refused.
    fn called(&mut self, _call: &ToolCall, _error: Option<&Error>, _took: Duration) {}

    /// Hears that the model no longer has the whole of the turns up to this one, counted from 0.
    fn history_cut(&mut self, _turn: usize) {}
}

pub struct ToolLoop {
    /// Its listener gets a line for each call.
    pub cx: Context,
    pub tools: Vec<Tool>,
    pub budget: TokenBudget,
    /// The most calls to the model.
    pub turns: usize,
}

pub enum LoopEnd<T> {
    Stopped(T),
    OutOfTurns,
    /// The instructions, the task and the tools alone are over the budget.
    DoesNotFit,
}

/// How long a request may be.
#[derive(Clone, Copy)]
pub struct TokenBudget {
    pub tokens: usize,
}

impl TokenBudget {
    /// For another try, after a request of about `sent` tokens was too long.
    pub fn after(too_long: &Error, sent: usize) -> Self {
        let told = too_long.context_tokens.map(|size| size as usize * 3 / 4);
        Self {
            tokens: told.filter(|told| *told < sent).unwrap_or(sent * 3 / 4),
        }
    }

    pub fn result_bytes(self) -> usize {
        (self.tokens * 2 / 3).clamp(1000, 16_000)
    }

    /// For all the results of one turn.
    fn turn_bytes(self) -> usize {
        self.tokens * 3 / 2
    }
}

impl ToolLoop {
    /// The budget, less what the tools' definitions take.
    pub fn history_tokens(&self) -> usize {
        self.budget.tokens.saturating_sub(json_tokens(&self.tools))
    }

    pub async fn run<D: Driver>(
        &self,
        history: &mut History,
        driver: &mut D,
    ) -> Result<LoopEnd<D::Stop>> {
        let (mut budget, mut refits) = (self.budget, 0..MOST_REFITS);
        let for_tools = json_tokens(&self.tools);
        for (number, turns_left) in (0..self.turns).rev().enumerate() {
            let reply = loop {
                if !history.fit(budget.tokens.saturating_sub(for_tools)) {
                    return Ok(LoopEnd::DoesNotFit);
                }
                if let Some(turn) = history.cut_up_to.take() {
                    driver.history_cut(turn);
                }
                let request = Completion::new(history.messages()).tools(self.tools.clone());
                match driver.complete(request, turns_left).await {
                    Ok(ControlFlow::Continue(reply)) => break reply,
                    Ok(ControlFlow::Break(stop)) => return Ok(LoopEnd::Stopped(stop)),
                    Err(error)
                        if error.kind == ErrorKind::ContextLength && refits.next().is_some() =>
                    {
                        budget = TokenBudget::after(&error, history.tokens() + for_tools);
                    }
                    Err(error) => return Err(error),
                }
            };
            let results = self.call_tools(&reply.tool_calls, budget, driver).await?;
            match driver.review(&reply, &results, turns_left).await? {
                ControlFlow::Continue(note) => {
                    let error_bytes = budget.result_bytes();
                    history.push(Turn::new(number, reply, results, note, error_bytes));
                }
                ControlFlow::Break(stop) => return Ok(LoopEnd::Stopped(stop)),
            }
        }
        Ok(LoopEnd::OutOfTurns)
    }

    /// It fails only if the work has been cancelled.
    async fn call_tools(
        &self,
        calls: &[ToolCall],
        budget: TokenBudget,
        driver: &mut impl Driver,
    ) -> Result<Vec<Result<String>>> {
        let (mut results, mut left) = (Vec::new(), budget.turn_bytes());
        for (at, mut call) in calls.iter().cloned().enumerate() {
            // llm-wiki-ops's spelling, which a model may have met in a wiki's conventions.
            call.name = call.name.trim_start_matches("wiki.").into();
            let event = Event::tool(shortened(&call.name, 60), call_summary(&call));
            self.cx.emit(event).await;
            let started = Instant::now();
            let result = if at < MOST_CALLS_IN_A_TURN {
                // A tool that cuts its own result says how to get the rest, which `fit` cannot.
                let bytes = budget.result_bytes().min(left.max(LEAST_RESULT_BYTES));
                driver.call(call.clone(), bytes).await
            } else {
                Err(Error::invalid(format!(
                    "make at most {MOST_CALLS_IN_A_TURN} calls in one turn"
                )))
            };
            driver.called(&call, result.as_ref().err(), started.elapsed());
            match &result {
                Ok(text) => left = left.saturating_sub(text.len()),
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error.clone()),
                Err(error) => {
                    let line = format!("  {}", shortened(&error.to_string(), 300));
                    self.cx.emit(Event::progress(line)).await;
                }
            }
            results.push(result);
        }
        Ok(results)
    }
}

/// About how many tokens something takes in a request.
pub fn json_tokens(value: &impl serde::Serialize) -> usize {
    estimate_tokens(&serde_json::to_string(value).unwrap_or_default())
}

/// The text arguments that a call has among these, in this order.
pub fn given<'a>(call: &'a ToolCall, keys: &[&str]) -> impl Iterator<Item = &'a str> {
    keys.iter()
        .filter_map(|key| call.arguments.get(*key)?.as_str())
}

/// What a call is about, in a few words.
pub fn call_summary(call: &ToolCall) -> String {
    let keys = [
        "page", "title", "slug", "old_slug", "new_slug", "source", "relation", "target", "path",
        "query", "center", "tag", "name", "topic",
    ];
    shortened(&one_line(&given(call, &keys).join(" ")), 120)
}
