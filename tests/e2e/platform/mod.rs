//! The plugin platform: the live folder, supervision, trust and the commands.

mod commands;
mod faults;
mod live;
mod mcp;
mod reinstall;
mod trust;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Pid, test_kill_process};
use support::*;

const FOLDER: &str = ".config/pontoon/plugins";

/// `tests/fixtures/moody.py` at a version.
fn script(version: &str) -> String {
    include_str!("../../fixtures/moody.py").replace("\"000\"", &format!("\"{version}\""))
}

/// `tests/fixtures/echo` at a version of three characters.
fn echo_library(version: &str) -> Vec<u8> {
    const STAMP: &[u8] = b"echo-version:";
    static BUILT: LazyLock<(Vec<u8>, usize)> = LazyLock::new(|| {
        let bytes = fs::read(library("echo_fixture")).unwrap();
        let at = bytes.windows(STAMP.len()).position(|it| it == STAMP);
        (bytes, at.unwrap() + STAMP.len())
    });
    let (mut bytes, at) = BUILT.clone();
    bytes[at..at + 3].copy_from_slice(version.as_bytes());
    bytes
}

fn echo_file() -> String {
    format!("{DLL_PREFIX}echo{DLL_SUFFIX}")
}

/// Writes a file in the plugins folder, in place if it is there already.
fn put(home: &Home, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    home.write(&format!("{FOLDER}/{name}"), content)
}

/// Puts a whole file into the plugins folder in one step.
pub(crate) fn swap(home: &Home, name: &str, content: impl AsRef<[u8]>) {
    let staged = put(home, ".staged", content);
    fs::rename(&staged, staged.with_file_name(name)).unwrap();
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

fn named(listing: &Value, name: &str) -> Value {
    let mut plugins = listing["plugins"].as_array().unwrap().iter();
    plugins
        .find(|it| it["name"] == name)
        .cloned()
        .unwrap_or_default()
}

/// A plugin's entry in `GET /plugins`, or null.
pub(crate) async fn status(server: &Server, name: &str) -> Value {
    named(&server.get("/plugins").await.ok(), name)
}

/// Waits for a plugin's entry to pass a test, and returns it.
pub(crate) async fn until(server: &Server, name: &str, test: impl Fn(&Value) -> bool) -> Value {
    let mut seen = Value::Null;
    eventually(&format!("a change in `{name}`"), async || {
        seen = status(server, name).await;
        test(&seen)
    })
    .await;
    seen
}

pub(crate) async fn serves(server: &Server, name: &str, version: &str) -> Value {
    until(server, name, |it| {
        it["state"] == "ready" && it["version"] == version
    })
    .await
}

async fn restarted(server: &Server, name: &str, times: u32) -> Value {
    until(server, name, |it| {
        it["state"] == "ready" && it["restarts"] == times
    })
    .await
}

/// A plugin's entry in `pontoon plugin list`.
pub(crate) async fn listed(home: &Home, name: &str) -> Value {
    named(
        &home.run(&["plugin", "list", "--json"]).await.ok().json(),
        name,
    )
}

#[track_caller]
fn last_error(status: &Value) -> &str {
    status["last_error"]
        .as_str()
        .unwrap_or_else(|| panic!("no error in {status}"))
}

#[track_caller]
fn text(result: Value, is_error: bool) -> String {
    assert_eq!(result["isError"], is_error, "{result}");
    result["content"][0]["text"].as_str().unwrap().into()
}

/// The text of a tool call that must succeed.
async fn says(server: &Server, tool: &str) -> String {
    text(server.tool(tool, json!({})).await, false)
}

/// Has the script called `name` do something, and returns the call's result.
async fn act(server: &Server, name: &str, what: &str) -> Value {
    server
        .tool(&format!("{name}_act"), json!({ "act": what }))
        .await
}

/// Proves that the host has looked at the folder since the last change, by adding a plugin to it.
async fn let_the_host_look(home: &Home, server: &Server) {
    for version in ["001", "002"] {
        swap(home, "marker.py", script(version));
        serves(server, "marker", version).await;
    }
}

/// Waits until a process has ended. One that nobody has reaped yet counts.
async fn ends(pid: &str) {
    let (id, stat) = (
        Pid::from_raw(pid.parse().unwrap()).unwrap(),
        format!("/proc/{pid}/stat"),
    );
    eventually(&format!("process {pid} to end"), async || {
        test_kill_process(id).is_err()
            || fs::read_to_string(&stat).is_ok_and(|stat| stat.contains(") Z "))
    })
    .await;
}
