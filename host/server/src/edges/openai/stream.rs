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

use super::error::OpenAiError;
use super::reply::{ChatResult, Envelope, ReplyText};
use super::request::ChatRequest;
use super::{CancelOnDrop, run};
use crate::http::App;

/// How long the headers wait for the first text, so that an early failure gets its own status.
/// Past it the stream starts, and its comments keep proxies from hanging up.
const FIRST_TEXT_TIMEOUT: Duration = Duration::from_secs(15);

enum StreamItem {
    Event(Event),
    End(Result<ChatResult>),
}

/// Unbounded, so that a client that stops reading cannot hold a runtime's permit. The queue is
/// never longer than the reply, which is kept whole anyway.
struct Queue(UnboundedSender<StreamItem>);

#[async_trait]
impl Sink for Queue {
    async fn emit(&self, event: Event) {
        if matches!(event, Event::Text { .. } | Event::ToolCall { .. }) {
            _ = self.0.send(StreamItem::Event(event));
        }
    }
}

pub(super) async fn respond(
    app: App,
    cx: Context,
    request: ChatRequest,
    envelope: Envelope,
) -> Result<Response, OpenAiError> {
    let ChatRequest {
        job, include_usage, ..
    } = request;
    let (sender, mut receiver) = unbounded_channel();
    let (cancel_on_drop, mut text) = (CancelOnDrop(cx.clone()), ReplyText::new(&job));
    // A drain must wait for the body too, which outlives this call.
    let held = (cancel_on_drop, app.requests.token());
    let working = async move {
        let cx = cx.with_sink(Arc::new(Queue(sender.clone())));
        _ = sender.send(StreamItem::End(run(&app, &cx, job).await));
    };
    tokio::spawn(working.in_current_span());

    let first = match tokio::time::timeout(FIRST_TEXT_TIMEOUT, receiver.recv()).await {
        Ok(Some(StreamItem::End(Err(error)))) => return Err(error.into()),
        first => first.ok().flatten(),
    };
    let opening = envelope
        .delta(json!({"role": "assistant", "content": ""}))
        .to_string();
    let mut has_ended = false;
    let mut first = first.into_iter();
    let items = stream::poll_fn(move |task| {
        let _held = &held;
        if has_ended {
            return None.into();
        }
        let item = first
            .next()
            .map_or_else(|| receiver.poll_recv(task), |it| Some(it).into());
        item.map(|item| {
            let item =
                item.unwrap_or_else(|| StreamItem::End(Err(Error::failed("the reply broke off"))));
            has_ended = matches!(item, StreamItem::End(_));
            Some(item)
        })
    });
    let mut calls: Vec<String> = Vec::new();
    let data = items.flat_map(move |item| {
        let content = |it: String| (!it.is_empty()).then(|| envelope.delta(json!({"content": it})));
        let lines: Vec<_> = match item {
            StreamItem::Event(Event::Text { text: piece, .. }) => content(text.push(&piece))
                .iter()
                .map(ToString::to_string)
                .collect(),
            StreamItem::Event(Event::ToolCall {
                index,
                id,
                name,
                arguments,
                ..
            }) => {
                let index = (index as usize).min(calls.len());
                if index == calls.len() {
                    calls.push(String::new());
                }
                calls[index] += &arguments;
                vec![
                    envelope
                        .call_piece(index, &id, &name, &arguments)
                        .to_string(),
                ]
            }
            StreamItem::Event(_) => Vec::new(),
            StreamItem::End(Err(error)) => vec![OpenAiError::from(error).body().to_string()],
            StreamItem::End(Ok(outcome)) => content(text.finish(&outcome))
                .into_iter()
                .chain(envelope.ending(&outcome, &calls, include_usage))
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
