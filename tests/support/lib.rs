//! What the end-to-end tests share: a throwaway home, the running host, and its peers.
//!
//! Every child process ends when its handle is dropped, and shows its log if the test failed.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod address;
mod home;
mod mcp;
mod model;
mod nginx;
mod paths;
mod postgres;
mod process;
mod server;
mod upstream;

use std::time::Duration;

pub use address::own_address;
pub use home::{Home, Output, token};
pub use mcp::Mcp;
pub use model::Model;
pub use nginx::Nginx;
pub use paths::{
    built, library, newer_source, peer, pontoon, program, repo, search_path, system_program, target,
};
pub use postgres::Postgres;
pub use process::Process;
pub use serde_json::{Value, json};
pub use server::{Reply, Server, client, client_builder};
pub use upstream::{Request, Upstream};

/// How long any wait may last. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Awaits `future`, and fails the test if it takes longer than [`PATIENCE`].
pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(PATIENCE, future).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Polls until `check` is true.
pub async fn eventually(what: &str, mut check: impl AsyncFnMut() -> bool) {
    within(what, async {
        while !check().await {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    })
    .await;
}

/// The text under `key` in each item of an array.
#[track_caller]
pub fn each<'a>(array: &'a Value, key: &str) -> Vec<&'a str> {
    let items = array
        .as_array()
        .unwrap_or_else(|| panic!("not an array: {array}"));
    let text = |item: &'a Value| {
        item[key]
            .as_str()
            .unwrap_or_else(|| panic!("no `{key}` in {item}"))
    };
    items.iter().map(text).collect()
}

/// Asserts that `text` contains `part`, and shows both if not.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that `text` does not contain `part`, and shows both if it does.
#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
