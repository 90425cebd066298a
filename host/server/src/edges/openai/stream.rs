//! A reply as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use pontoon_plugin_api::Sink;
use pontoon_plugin_api::prelude::*;
use serde_json::json;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tracing::Instrument;

use super::refusal::Refusal;
use super::reply::{Envelope, Outcome, Text};
use super::request::Request;
use super::{CancelOnDrop, run};
use crate::http::App;

/// How long the headers wait for the first text, so that an early failure gets its own status.
/// Past it the stream starts, and its comments keep proxies from hanging up.
const PATIENCE: Duration = Duration::from_secs(15);

enum Step {
    Text(String),
    End(Result<Outcome>),
}

/// Unbounded, so that a client that stops reading cannot hold a runtime's place. The queue is
/// never longer than the reply, which is kept whole anyway.
struct Queue(UnboundedSender<Step>);

#[async_trait]
impl Sink for Queue {
    async fn emit(&self, event: Event) {
        if let Event::Text { text, .. } = event {
            _ = self.0.send(Step::Text(text));
        }
    }
}

pub(super) async fn respond(
    app: App,
    cx: Context,
    request: Request,
    envelope: Envelope,
) -> Result<Response, Refusal> {
    let Request {
        work,
        include_usage,
        ..
    } = request;
    let (sender, mut receiver) = unbounded_channel();
    let (leaving, mut text) = (CancelOnDrop(cx.clone()), Text::new(&work));
    // A drain must wait for the body too, which outlives this call.
    let held = (leaving, app.requests.token());
    let working = async move {
        let cx = cx.with_sink(Arc::new(Queue(sender.clone())));
        _ = sender.send(Step::End(run(&app, &cx, work).await));
    };
    tokio::spawn(working.in_current_span());

    let first = match tokio::time::timeout(PATIENCE, receiver.recv()).await {
        Ok(Some(Step::End(Err(error)))) => return Err(error.into()),
        first => first.ok().flatten(),
    };
    let opening = envelope
        .delta(json!({"role": "assistant", "content": ""}))
        .to_string();
    let mut has_ended = false;
    let mut first = first.into_iter();
    let steps = stream::poll_fn(move |task| {
        let _held = &held;
        if has_ended {
            return None.into();
        }
        let step = first
            .next()
            .map_or_else(|| receiver.poll_recv(task), |it| Some(it).into());
        step.map(|step| {
            let step = step.unwrap_or_else(|| Step::End(Err(Error::failed("the reply broke off"))));
            has_ended = matches!(step, Step::End(_));
            Some(step)
        })
    });
    let data = steps.flat_map(move |step| {
        let content = |it: String| (!it.is_empty()).then(|| envelope.delta(json!({"content": it})));
        let lines: Vec<_> = match step {
            Step::Text(piece) => content(text.push(&piece))
                .iter()
                .map(ToString::to_string)
                .collect(),
            Step::End(Err(error)) => vec![Refusal::from(error).body().to_string()],
            Step::End(Ok(outcome)) => content(text.finish(&outcome))
                .into_iter()
                .chain(envelope.ending(&outcome, include_usage))
                .map(|chunk| chunk.to_string())
                .chain(["[DONE]".into()])
                .collect(),
        };
        stream::iter(lines)
    });
    let events = stream::iter([opening])
        .chain(data)
        .map(|line| Ok::<_, Infallible>(sse::Event::default().data(line)));
    Ok(Sse::new(events)
        .keep_alive(KeepAlive::default())
        .into_response())
}
