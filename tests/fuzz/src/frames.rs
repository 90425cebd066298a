//! The pipe between the host and a plugin.

use std::sync::{Arc, LazyLock};

use pontoon_plugin_api::pipe::Link;
use pontoon_plugin_api::prelude::*;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

/// Gives a host these lines while it waits for four replies. All that it sends must be frames, and
/// closing the pipe must end every wait.
pub fn lines(text: &str) {
    RUNTIME.block_on(async {
        let outlet = |frame: String| {
            assert!(!frame.contains('\n'));
            let frame: Value = serde_json::from_str(&frame).unwrap();
            assert_eq!(frame["jsonrpc"], "2.0");
        };
        let link = Link::new(outlet, |_| {});
        let (peer, (sink, mut events)) = (link.peer(), mpsc::channel::<Event>(4));
        let cx = Context::new(Call::new()).with_sink(Arc::new(sink));
        tokio::spawn(async move { while events.recv().await.is_some() {} });
        let plugin = async {
            for line in text.lines() {
                tokio::task::yield_now().await;
                peer.receive(line);
            }
            tokio::task::yield_now().await;
            peer.close("the input has ended");
        };
        let _ = tokio::join!(
            biased;
            link.handshake(2048),
            peer.request::<Found>("source/search", &(), Some(&cx)),
            peer.request::<Reply>("runtime/complete", &(), Some(&cx)),
            peer.request::<ToolOutput>("tools/call", &(), Some(&cx)),
            plugin,
        );
    });
}
