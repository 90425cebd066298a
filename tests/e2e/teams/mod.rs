//! Named tokens and their limits, and the host behind a reverse proxy.

mod agents;
mod callers;
mod pages;
mod proxy;
mod replicas;
mod scopes;
mod sources;
mod tokens;
mod tools;

use reqwest::Method;
use support::*;

/// Both wikis answer this.
const QUESTION: &str = "lantern";
/// Only the wiki `deck` says this.
const OPEN: &str = "mizzen";
/// Only the wiki `strongroom` says this.
const SECRET: &str = "doubloons";

/// Says that it has begun. Told to hold, it then waits for the file `go`.
const DECKHAND: &str = r#"prompt=$(cat); echo begun
    while [ "$prompt" = hold ] && [ ! -e "$HOME/go" ] && [ -d "$HOME" ]; do sleep 0.05; done
    echo "$prompt""#;

/// Two wikis and two agents, on a host that allows all that a token can. `server` adds keys.
fn home_with(server: &str) -> Home {
    let home = Home::new();
    home.settings(&format!("[server]\nwrite = true\nagents = true\n{server}"));
    let root = home.path("");
    home.settings(&format!(
        "[agents]\nallowed_roots = [{root:?}]\naccess = 'write'"
    ));
    for (wiki, word) in [("deck", OPEN), ("strongroom", SECRET)] {
        let page = format!("# Lantern\n\nThe lantern hangs by the {word}.\n");
        home.write(&format!("{wiki}/lantern.md"), page);
        home.write(&format!("{wiki}/CLAUDE.md"), format!("Mind the {word}.\n"));
        home.adapter(wiki, "wiki", json!({"path": home.path(wiki)}));
    }
    for name in ["deckhand", "purser"] {
        home.adapter(
            name,
            "command",
            json!({"binary": "/bin/sh", "args": ["-c", DECKHAND], "read_only_args": ["read-only"], "sandbox": false}),
        );
    }
    home
}

fn home() -> Home {
    home_with("require_token = true")
}

fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn tool(name: &str, arguments: Value) -> Value {
    rpc("tools/call", json!({"name": name, "arguments": arguments}))
}

fn say(text: &str) -> Value {
    json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}})
}

fn chat(model: &str) -> Value {
    json!({"model": model, "messages": [{"role": "user", "content": QUESTION}]})
}

/// A GET, or with a body a POST.
async fn send(server: &Server, path: &str, body: &Value) -> Reply {
    match body {
        Value::Null => server.get(path).await,
        body => server.post(path, body.clone()).await,
    }
}

/// Starts a question in the console, and returns its run and all of its events.
async fn ask_in_console(server: &Server) -> (Value, String) {
    let run = server
        .post("/console/api/runs", json!({"query": QUESTION}))
        .await
        .ok();
    let events = format!(
        "/console/api/runs/{}/events",
        run["run_id"].as_str().unwrap()
    );
    (run, server.get(&events).await.text)
}

/// Reads a stream until it has shown `part`, and leaves it open.
async fn stream_until(request: reqwest::RequestBuilder, part: &str) -> reqwest::Response {
    let (mut stream, mut seen) = (request.send().await.unwrap(), String::new());
    assert_eq!(stream.headers()["content-type"], "text/event-stream");
    while !seen.contains(part) {
        let piece = stream.chunk().await.unwrap();
        seen += &String::from_utf8_lossy(&piece.unwrap_or_else(|| panic!("no {part:?} in {seen}")));
    }
    stream
}

/// A stream of the agent's, which stays open until the test makes the file `go`.
async fn hold(server: &Server) -> reqwest::Response {
    let request = server.request(Method::POST, "/a2a/deckhand/");
    stream_until(
        request.json(&rpc("SendStreamingMessage", say("hold"))),
        "begun",
    )
    .await
}
