//! Requests that wait for a client's input.
//!
//! In the revision without a handshake, a server cannot ask a client anything. It replies that it
//! needs input, and the client repeats its request with the answer. An adapter that asks in the
//! middle of its work is kept waiting here until then.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use pontoon_engine::new_id;
use pontoon_plugin_api::pipe::lock;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::exchange::{Exchange, Question};

/// Tells Pontoon's own `requestState` from a server's, which is passed on.
const PREFIX: &str = "pontoon:";
const INPUT: &str = "input";
const MOST_PARKED: usize = 1024;
/// The adapter's own timeout usually ends the work sooner.
const LONGEST_WAIT: Duration = Duration::from_secs(1800);

#[derive(Clone, Default)]
pub(crate) struct ParkedCalls(Arc<Mutex<HashMap<String, Parked>>>);

struct Parked {
    /// The caller and what it asked for. Only the same may resume it.
    subject: String,
    exchange: Exchange,
    question: Question,
    _expiry: AbortOnDropHandle<()>,
}

pub(super) enum Resumption {
    /// The request is new, or continues a server's own exchange.
    None,
    Answered(Exchange),
    /// The answer is missing, so this reply asks again.
    Unanswered(Value),
}

impl ParkedCalls {
    /// Returns the reply that asks for the input.
    pub(super) fn park(
        &self,
        subject: String,
        mut exchange: Exchange,
        question: Question,
    ) -> Result<Value> {
        let mut all = lock(&self.0);
        if all.len() >= MOST_PARKED {
            // Those whose work has given up on the answer.
            all.retain(|_, it| !it.question.1.is_closed());
        }
        if all.len() >= MOST_PARKED {
            let message = format!("{MOST_PARKED} requests already wait for input");
            return Err(Error::new(ErrorKind::RateLimited, message).hint("try again later"));
        }
        // It must go on being polled, or its deadline would never end it.
        let running = AbortOnDropHandle::new(tokio::spawn(std::mem::replace(
            &mut exchange.work,
            std::future::pending().boxed(),
        )));
        exchange.work = running.map(|ended| ended.map_err(Error::failed)?).boxed();
        let (state, parked) = (format!("{PREFIX}{}", new_id()), Arc::downgrade(&self.0));
        let (reply, key) = (input_required(&state, &question.0), state.clone());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(LONGEST_WAIT).await;
            parked.upgrade().inspect(|it| drop(lock(it).remove(&key)));
        });
        all.insert(
            state,
            Parked {
                subject,
                exchange,
                question,
                _expiry: AbortOnDropHandle::new(expiry),
            },
        );
        Ok(reply)
    }

    /// `extra` holds the request's `requestState` and `inputResponses`.
    pub(super) fn resume(&self, subject: &str, extra: &Object) -> Result<Resumption> {
        let state = extra.get("requestState").and_then(Value::as_str);
        let Some(state) = state.filter(|it| it.starts_with(PREFIX)) else {
            return Ok(Resumption::None);
        };
        let mut all = lock(&self.0);
        let parked = all
            .get(state)
            .filter(|it| it.subject == subject)
            .ok_or_else(|| {
                Error::invalid(
                    "this `requestState` has expired, or is another request's or another replica's",
                )
                .hint("make the request again without it")
            })?;
        let Some(Value::Object(answer)) = extra.get("inputResponses").map(|it| &it[INPUT]) else {
            return Ok(Resumption::Unanswered(input_required(
                state,
                &parked.question.0,
            )));
        };
        Ok(all.remove(state).map_or(Resumption::None, |parked| {
            let _ = parked.question.1.send(Ok(answer.clone()));
            Resumption::Answered(parked.exchange)
        }))
    }
}

fn input_required(state: &str, request: &ClientMessage) -> Value {
    json!({"resultType": "input_required", "inputRequests": {INPUT: request}, "requestState": state})
}
