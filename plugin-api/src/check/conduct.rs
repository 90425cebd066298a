//! How an instance behaves on the pipe, whatever its kind.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use jsonrpsee::types::Id;
use serde_json::{Value, json};

use super::Report;
use super::operations::require;
use super::subject::Subject;
use crate::pipe::wire::Cancel;
use crate::prelude::*;

/// A call that is over sooner than this has nothing to gain from being cancelled.
pub(super) const CANCEL_GRACE: Duration = Duration::from_millis(250);
/// Before the work has begun, and in the middle of it.
pub(super) const CANCEL_DELAYS: [Duration; 2] = [Duration::ZERO, Duration::from_millis(50)];
/// A busy machine can make any one reply late.
const CANCEL_TRIES: usize = 3;
pub(super) const CANCEL_FIX: &str = "keep reading while you work, with whatever blocks on another thread, and answer `$/cancel` at once with the error `cancelled`";

pub(super) async fn check(subject: &Subject<'_>, report: &mut Report) -> Option<()> {
    let fix = "answer each request under its own id, and write each frame as one whole line";
    report.note(
        &subject.label("concurrent calls"),
        fix,
        concurrent(subject).await,
    )?;
    let fix = "ignore fields and notifications that you do not know, since newer hosts add them";
    report.note(
        &subject.label("unknown fields"),
        fix,
        unknown_fields(subject).await,
    );
    let fix = "answer a method that you do not know with error -32601";
    report.note(
        &subject.label("unknown method"),
        fix,
        unknown_method(subject).await,
    )?;
    report.note(
        &subject.label("cancellation"),
        CANCEL_FIX,
        cancellation(subject).await,
    )?;
    let fix = "answer a request whose `timeout_ms` has passed, with its result or an error";
    report.note(&subject.label("deadline"), fix, deadline(subject).await)
}

async fn concurrent(subject: &Subject<'_>) -> Result<()> {
    let calls = (0..4).map(|_| main_call(subject, |_| {}));
    try_join_all(calls).await.map(drop)
}

/// In any call so far, or between them. `before` is the count from before the instance was opened.
pub(super) fn no_unasked_events(subject: &Subject<'_>, before: u64, report: &mut Report) {
    let fix = "send `$/event` only when `stream` is true, with that request's id, and before its response";
    let is_quiet = subject.link.peer().unasked_events() == before;
    let result = require(is_quiet, "it sent events that nobody asked for", fix);
    report.note(&subject.label("no events unless asked"), fix, result);
}

async fn unknown_fields(subject: &Subject<'_>) -> Result<()> {
    let novelty = json!({"from": ["a", "later", "release"]});
    subject.link.peer().notify("novelty/happened", &novelty);
    let add_novelty = |params: &mut Value| {
        params["novelty"] = novelty.clone();
        params["context"]["novelty"] = novelty.clone();
        params["input"]["novelty"] = novelty.clone();
    };
    main_call(subject, add_novelty).await
}

async fn unknown_method(subject: &Subject<'_>) -> Result<()> {
    match subject
        .send(subject.context(), "novelty/try", &subject.main_request().1)
        .await
    {
        Err(error) if error.kind == ErrorKind::Unsupported => Ok(()),
        Err(error) => Err(error),
        Ok(_) => require(
            false,
            "a method that does not exist succeeded",
            "answer it with error -32601",
        ),
    }
}

async fn cancellation(subject: &Subject<'_>) -> Result<()> {
    let (method, params) = subject.main_request();
    heeds_cancellation(subject, method, &params, &CANCEL_DELAYS).await?;
    main_call(subject, |_| {}).await
}

/// Cancels the call after each of `delays`.
pub(super) async fn heeds_cancellation(
    subject: &Subject<'_>,
    method: &str,
    params: &Value,
    delays: &[Duration],
) -> Result<()> {
    for delay in delays {
        let mut tries = 1;
        while works_on(subject, method, params, *delay).await? {
            require(
                tries < CANCEL_TRIES,
                "it ignores cancellation, and works on to the result",
                CANCEL_FIX,
            )?;
            tries += 1;
        }
    }
    Ok(())
}

/// A result may cross the cancellation on the pipe, but one that comes late was worked for.
async fn works_on(
    subject: &Subject<'_>,
    method: &str,
    params: &Value,
    delay: Duration,
) -> Result<bool> {
    let peer = subject.link.peer();
    let (id, start) = (Id::Number(peer.next_id()), Instant::now());
    let cancel = async {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        peer.notify("$/cancel", &Cancel { id });
        std::future::pending().await
    };
    // In this order, the request is on its way before it is cancelled.
    let answered = tokio::select! {
        biased;
        answered = subject.send(subject.context(), method, params) => answered,
        never = cancel => never,
    };
    match answered {
        Ok(_) => Ok(start.elapsed() > delay + CANCEL_GRACE),
        Err(error) => survived(subject, error).map(|()| false),
    }
}

async fn deadline(subject: &Subject<'_>) -> Result<()> {
    let answered = main_call(subject, |params| params["timeout_ms"] = 1.into()).await;
    answered.or_else(|error| survived(subject, error))?;
    main_call(subject, |_| {}).await
}

/// Makes the instance's main call, with altered parameters.
async fn main_call(subject: &Subject<'_>, alter: impl FnOnce(&mut Value)) -> Result<()> {
    let (method, mut params) = subject.main_request();
    alter(&mut params);
    let answered = subject.send(subject.context(), method, &params).await;
    answered.map(drop)
}

/// Accepts an error that the plugin sent, but not one that stands for its silence or its death.
pub(super) fn survived(subject: &Subject<'_>, mut error: Error) -> Result<()> {
    if subject.link.peer().is_closed() || error.message.starts_with(super::subject::HANGS) {
        error.hint = None;
        return Err(error);
    }
    Ok(())
}
