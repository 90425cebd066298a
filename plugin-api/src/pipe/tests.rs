use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Link;
use crate::prelude::*;

#[tokio::test]
async fn a_sender_that_outruns_its_reader_loses_only_that_call() {
    let (outlet, mut sent) = mpsc::unbounded_channel();
    let link = Link::new(move |frame| drop(outlet.send(frame)), |_| {});
    let peer = link.peer();
    peer.set_frame_limit(1000);
    let (sink, _events) = mpsc::channel::<Event>(100);
    let cx = Context::new(Call::new()).with_sink(Arc::new(sink));
    let ask = || peer.request::<Value>("runtime/complete", &(), Some(&cx));
    let flood = async {
        let event = json!({"method": "$/event", "params": {"id": 1, "event": Event::text("row")}});
        for _ in 0..100 {
            peer.receive(&event.to_string());
        }
        peer.receive(r#"{"id": 1, "result": "late"}"#);
        peer.receive(r#"{"id": 2, "result": "calm"}"#);
    };
    let ((flooded, other), ()) = join(join(ask(), ask()), flood).await;
    assert!(flooded.is_err_and(|error| error.message.contains("floods events")));
    assert_eq!(other.ok(), Some(json!("calm")));
    assert!(std::iter::from_fn(|| sent.try_recv().ok()).any(|frame| frame.contains("$/cancel")));
}

#[tokio::test]
async fn only_a_request_on_an_open_pipe_counts_as_abandoned() {
    let link = Link::new(drop, |_| {});
    let peer = link.peer();
    assert!(peer.ping().now_or_never().is_none());
    assert!(peer.abandoned().now_or_never().is_some());

    peer.close("it died");
    peer.ping().await;
    assert!(peer.abandoned().now_or_never().is_none());
}
