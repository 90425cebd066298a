//! Agents, played by shell scripts: choice, runs, sessions and policy.

mod callbacks;
pub mod changes;
mod choice;
mod endings;
mod policy;
mod programs;
mod remote;
mod runs;
mod sessions;

use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use support::*;

/// Says that it has begun, and ends once the test has made the file `go`.
const HELD: &str = r#"echo begun; echo >> "$HOME/begun"
    until [ -e "$HOME/go" ] || [ ! -d "$HOME" ]; do sleep 0.05; done; cat"#;

/// Adds an agent that is a script, with its prompt on standard input. `keys` are the adapter's.
fn agent(home: &Home, name: &str, keys: &str, script: &str) {
    agent_with(home, name, keys, script, json!({}));
}

fn agent_with(home: &Home, name: &str, keys: &str, script: &str, mut settings: Value) {
    // The scripts tell their tests of their progress in files.
    settings["sandbox"] = json!(false);
    settings["binary"] = json!("/bin/sh");
    settings["args"] = json!(["-c", script, name]);
    let settings = toml::to_string(&json!({"adapters": {name: {"settings": settings}}})).unwrap();
    home.settings(&format!(
        "[adapters.{name}]\ntype = \"command\"\nenforces_read_only = true\n{keys}\n{settings}"
    ));
}

/// Writes a script that can be run. A child does it, so that this process never holds it open.
async fn install(home: &Home, path: &str, script: &str) -> PathBuf {
    let source = home.write(&format!("{path}.source"), format!("#!/bin/sh\n{script}\n"));
    let mut command = home.command("/usr/bin/install");
    Output::of(command.args(["-m", "755"]).arg(source).arg(home.path(path)))
        .await
        .ok();
    home.path(path)
}

/// `pontoon run --json`, whether the run succeeds or not.
async fn run(home: &Home, args: &[&str]) -> Value {
    let output = home.run(&[&["run", "--json"], args].concat()).await;
    let run = output.json();
    output.exits(i32::from(run["status"] != "completed"));
    run
}

/// What `pontoon run` says when it will not start a run.
async fn refusal(home: &Home, args: &[&str]) -> String {
    home.run(&[&["run"], args].concat()).await.exits(2).stderr
}

async fn data(mcp: &mut Mcp, tool: &str, arguments: Value) -> Value {
    let mut result = mcp.tool(tool, arguments).await;
    assert!(
        result["structuredContent"]["status"].is_string(),
        "{result}"
    );
    result["structuredContent"].take()
}

/// Starts a run without waiting for it.
async fn start(mcp: &mut Mcp, mut arguments: Value) -> Value {
    arguments["wait_seconds"] = json!(0);
    data(mcp, "ask_agent", arguments).await
}

async fn peek(mcp: &mut Mcp, run: &Value) -> Value {
    data(
        mcp,
        "get_run",
        json!({"run_id": run["run_id"], "wait_seconds": 0}),
    )
    .await
}

async fn finish(mcp: &mut Mcp, run: &Value) -> Value {
    data(
        mcp,
        "get_run",
        json!({"run_id": run["run_id"], "wait_seconds": 100}),
    )
    .await
}

async fn has_begun(mcp: &mut Mcp, run: &Value) {
    eventually("the first output", async || {
        peek(mcp, run).await["answer"] == "begun\n"
    })
    .await;
}

#[track_caller]
fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not text: {value}"))
}

/// The text of a tool's result, which must be an error.
#[track_caller]
fn complaint(result: &Value) -> &str {
    assert_eq!(result["isError"], true, "{result}");
    text(&result["content"][0]["text"])
}

fn read(home: &Home, file: &str) -> String {
    std::fs::read_to_string(home.path(file)).unwrap_or_default()
}

fn real(home: &Home, path: &str) -> String {
    home.path(path)
        .canonicalize()
        .unwrap()
        .display()
        .to_string()
}

fn signal(process: &Process, signal: Signal) {
    kill_process(Pid::from_raw(process.id().cast_signed()).unwrap(), signal).unwrap();
}

fn is_alive(pid: i32) -> bool {
    // In a container, nobody may be there to collect the dead.
    let state = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    !state.contains(") Z ") && test_kill_process(Pid::from_raw(pid).unwrap()).is_ok()
}
