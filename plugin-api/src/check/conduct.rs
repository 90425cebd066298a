//! How an instance behaves on the pipe, whatever its kind.

use std::sync::Arc;

use futures_util::future::{join, try_join_all};
use jsonrpsee::types::Id;
use serde_json::{Value, json};

use super::Report;
use super::operations::require;
use super::subject::{Recorder, Subject};
use crate::pipe::wire::Cancel;
use crate::prelude::*;

pub(super) async fn check(subject: &Subject<'_>, report: &mut Report) -> Option<()> {
    let fix = "answer each request under its own id, and write each frame as one whole line";
    report.note(
        &subject.label("concurrent calls"),
        fix,
        concurrent(subject).await,
    )?;
    let fix = "send `$/event` only when `stream` is true";
    report.note(
        &subject.label("no events unless asked"),
        fix,
        unasked_events(subject).await,
    );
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
    let fix = "answer a cancelled request, with its result or an error, and go on serving";
    report.note(
        &subject.label("cancellation"),
        fix,
        cancellation(subject).await,
    )?;
    let fix = "answer a request whose `timeout_ms` has passed, with its result or an error";
    report.note(&subject.label("deadline"), fix, deadline(subject).await)
}

async fn concurrent(subject: &Subject<'_>) -> Result<()> {
    let calls = (0..4).map(|_| main_call(subject, |_| {}));
    try_join_all(calls).await.map(drop)
}

async fn unasked_events(subject: &Subject<'_>) -> Result<()> {
    let ((method, params), recorder) = (subject.main_request(), Arc::new(Recorder::default()));
    subject
        .send(
            subject.context().with_sink(recorder.clone()),
            method,
            &params,
        )
        .await?;
    if recorder.events().is_empty() {
        Ok(())
    } else {
        Err(Error::bad_reply("it sent events that nobody asked for"))
    }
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
    let peer = subject.link.peer();
    let id = Id::Number(peer.next_id());
    // `join` polls in order, so the request is on its way before it is cancelled.
    let cancel = async { peer.notify("$/cancel", &Cancel { id }) };
    let (answered, ()) = join(main_call(subject, |_| {}), cancel).await;
    then_still_serves(subject, answered).await
}

async fn deadline(subject: &Subject<'_>) -> Result<()> {
    let answered = main_call(subject, |params| params["timeout_ms"] = 1.into()).await;
    then_still_serves(subject, answered).await
}

async fn then_still_serves(subject: &Subject<'_>, answered: Result<()>) -> Result<()> {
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
