//! Probes, metrics, signals and traces.

mod acp_writer;
mod probes;
mod signals;
pub mod traces;

use rustix::process::{Pid, Signal, kill_process};
use support::*;

pub fn signal(process: &Process, signal: Signal) {
    kill_process(Pid::from_raw(process.id().cast_signed()).unwrap(), signal).unwrap();
}

/// Waits for `text` in the log, and returns the rest of its line.
pub async fn logged(process: &Process, text: &str) -> String {
    eventually(text, async || process.log().contains(text)).await;
    let log = process.log();
    log.split_once(text)
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap()
        .to_owned()
}

/// A request to the operations port.
pub async fn probe(process: &Process, path: &str) -> Reply {
    let origin = logged(process, "health and metrics are at ").await;
    Reply::to(client().get(format!("{origin}{path}"))).await
}

/// A home with the agent `slow`, which makes the file `started`, and answers once there is a file `go`.
fn with_slow_agent() -> Home {
    let home = Home::new();
    let script =
        "touch started; while [ -e started ] && [ ! -e go ]; do sleep 0.05; done; echo finished";
    home.adapter(
        "slow",
        "command",
        json!({"binary": "sh", "args": ["-c", script], "read_only_args": ["read-only"], "sandbox": false}),
    );
    home
}
