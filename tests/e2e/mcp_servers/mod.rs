//! Real MCP servers behind Pontoon, as the official client sees them.

mod differential;
mod import;
mod lazy;
mod names;
mod remote;
mod shared;
mod state;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use support::*;

const SCRIPTS: [&str; 5] = ["desk", "drive", "guarded", "reference", "serve"];
/// The official client's ways to connect, with the revision that each comes to.
const MODES: [(&str, &str); 2] = [("legacy", "2025-11-25"), ("auto", "2026-07-28")];

/// A home with the scripts of `tests/peers/mcp-servers` in `peer`, beside their packages.
pub(crate) fn home() -> Home {
    let home = Home::new();
    for name in SCRIPTS {
        let script = fs::read(repo(&format!("tests/peers/mcp-servers/{name}.mjs")));
        home.write(&format!("peer/{name}.mjs"), script.unwrap());
    }
    let modules = peer("mcp-servers", "node_modules");
    std::os::unix::fs::symlink(modules, home.path("peer/node_modules")).unwrap();
    home
}

/// Runs one of those scripts on HTTP, and returns it with its endpoint.
pub(crate) async fn listen(home: &Home, script: &str, env: &[(&str, &str)]) -> (Process, String) {
    let (process, origin) = Process::listen("listening", |port| {
        let mut node = home.command("node");
        node.arg(format!("peer/{script}.mjs")).env("PORT", port);
        node.env("JOURNAL", home.path("journal"))
            .envs(env.iter().copied());
        node
    })
    .await;
    (process, origin + "/mcp")
}

/// Writes the manifest of a plugin folder.
pub(crate) fn manifest(home: &Home, name: &str, keys: &Value) {
    let path = format!(".config/pontoon/plugins/{name}/plugin.toml");
    home.write(&path, toml::to_string(keys).unwrap());
}

/// Adds `desk.mjs` as a plugin folder, with its name as its label. `more` adds to the manifest.
pub(crate) fn add_desk(home: &Home, name: &str, more: Value) {
    let mut keys =
        json!({"protocol": "mcp", "command": "node", "args": [home.path("peer/desk.mjs")]});
    keys.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    keys["env"]["LABEL"] = name.into();
    keys["env"]["JOURNAL"] = json!(home.path("journal"));
    manifest(home, name, &keys);
}

/// What the desks have noted after these words.
fn journal(home: &Home, start: &str) -> Vec<String> {
    let text = fs::read_to_string(home.path("journal")).unwrap_or_default();
    let rests = text.lines().filter_map(|line| line.strip_prefix(start));
    rests.map(|it| it.trim().to_owned()).collect()
}

fn pid(text: &str) -> Pid {
    Pid::from_raw(text.trim().parse().unwrap()).unwrap()
}

async fn ends(process: &str) {
    eventually("a server's end", async || {
        test_kill_process(pid(process)).is_err()
    })
    .await;
}

/// Waits until no process that the desk of this name has had is left.
async fn all_end(home: &Home, name: &str) {
    for process in journal(home, &format!("{name} started")) {
        ends(&process).await;
    }
}

fn mode_of(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

/// A plan for a client that starts `pontoon mcp`.
fn on_stdio(args: &[&str], mut plan: Value) -> Value {
    plan["command"] = json!(pontoon());
    plan["args"] = json!([&["mcp"], args].concat());
    plan
}

fn on_http(server: &Server, mut plan: Value) -> Value {
    plan["url"] = format!("{}/mcp", server.url).into();
    plan
}

/// The official client. `drive.mjs` describes its plan.
struct Client {
    process: Process,
    greeting: Value,
    /// What it has been told and asked, in order.
    heard: Vec<Value>,
}

impl Client {
    async fn start(home: &Home, plan: Value) -> Self {
        let mut node = home.command("node");
        let mut process = Process::spawn(node.arg("peer/drive.mjs").arg(plan.to_string()));
        let line = process.line().await.expect("the client could not connect");
        Self {
            process,
            greeting: serde_json::from_str(&line).unwrap(),
            heard: Vec::new(),
        }
    }

    async fn send(&mut self, method: &str, params: Value) {
        self.process
            .send(json!({"method": method, "params": params}))
            .await;
    }

    /// The `result` or the `error`, under that key.
    async fn receive(&mut self) -> Value {
        let line = self.process.line().await.expect("the client has ended");
        let mut outcome: Value = serde_json::from_str(&line).unwrap();
        let heard = outcome.as_object_mut().unwrap().remove("heard").unwrap();
        self.heard.extend(heard.as_array().unwrap().iter().cloned());
        outcome
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.receive().await
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
            .await
    }

    /// The text of a call that must succeed.
    async fn says(&mut self, tool: &str, arguments: Value) -> String {
        said(&self.call(tool, arguments).await)
    }

    async fn ask(&mut self, tool: &str) -> String {
        self.says(tool, json!({})).await
    }

    async fn tools(&mut self) -> Vec<String> {
        let listed = self.request("tools/list", json!({})).await;
        each(&listed["result"]["tools"], "name")
            .into_iter()
            .map(String::from)
            .collect()
    }

    async fn has(&mut self, tool: &str) -> bool {
        self.tools().await.iter().any(|it| it == tool)
    }

    /// The parameters of each message of this method so far.
    async fn heard(&mut self, method: &str) -> Vec<Value> {
        self.request("hear", json!({})).await;
        let matching = self.heard.iter().filter(|it| it["method"] == method);
        matching.map(|it| it["params"].clone()).collect()
    }

    async fn hears(&mut self, method: &str) {
        eventually(method, async || !self.heard(method).await.is_empty()).await;
    }

    async fn leave(mut self) {
        assert!(self.process.wait().await.success());
    }
}

#[track_caller]
fn said(outcome: &Value) -> String {
    let result = &outcome["result"];
    let text = result["content"][0]["text"]
        .as_str()
        .filter(|_| result["isError"] != true);
    text.unwrap_or_else(|| panic!("the call failed: {outcome}"))
        .into()
}

fn has_failed(outcome: &Value) -> bool {
    outcome["result"]["isError"] == true || outcome["error"].is_object()
}
