//! The protocol as a contract: its reference, its first transcript, and the pipe's properties.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod check;
mod pipe;
mod reference;
mod sample;
mod transcript;
mod typed;

use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_plugin_api::Plugin;
use pontoon_plugin_api::pipe::library::{self, abi::BoxPort};
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Only a failing test waits this long.
async fn within<T>(future: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(Duration::from_secs(120), future).await;
    outcome.expect("the pipe is wedged")
}

/// The SDK's end of a pipe, whose other end is the test.
struct Sdk {
    port: BoxPort,
    frames: UnboundedReceiver<String>,
}

impl Sdk {
    fn serve(plugin: fn() -> Plugin) -> Self {
        let (sender, frames) = unbounded_channel();
        let host = library::port(move |frame| drop(sender.send(frame.to_owned())));
        let port = library::open(plugin, host).unwrap();
        Self { port, frames }
    }

    fn send(&self, line: impl ToString) {
        let line = line.to_string();
        assert!(self.port.send(line.as_str().into()), "a panic on {line}");
    }

    async fn next(&mut self) -> Value {
        serde_json::from_str(&within(self.frames.recv()).await.unwrap()).unwrap()
    }
}
