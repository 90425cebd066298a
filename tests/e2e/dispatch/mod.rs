//! What the host does to every call, whichever edge it comes by and whichever adapter it reaches.

mod content;
mod layers;
mod search;

use support::*;

const KEY: &str = "sesame-street-0123";

/// A host with the fixture's `relay`.
fn home() -> Home {
    let home = Home::new();
    home.plugin(&repo("tests/fixtures/every_kind.py"));
    add(&home, "relay", "relay", "");
    home
}

/// Adds an adapter of the fixture's. `options` are further keys of its table.
fn add(home: &Home, name: &str, kind: &str, options: &str) {
    let folder = home.path("");
    let settings = format!("{{ kind = '{kind}', folder = {folder:?}, key = '{KEY}' }}");
    home.settings(&format!(
        "[adapters.{name}]\ntype = 'every_kind'\nsettings = {settings}\n{options}"
    ));
}

/// Sets an adapter's response from now on. Null is none at all.
fn steer(home: &Home, name: &str, response: Value) {
    home.write(&format!("{name}.reply"), response.to_string());
}

fn failure(kind: &str) -> Value {
    let message = format!("the key {KEY} is worn");
    json!({"error": {"code": -32000, "message": message, "data": {"kind": kind}}})
}

/// The parameters of the work that has reached an adapter.
fn calls(home: &Home, name: &str) -> Vec<Value> {
    let log = std::fs::read_to_string(home.path(&format!("{name}.calls"))).unwrap_or_default();
    let whole = log.split_inclusive('\n').filter(|it| it.ends_with('\n'));
    whole.map(|it| serde_json::from_str(it).unwrap()).collect()
}

/// Has an adapter make a callback, and returns the tool result that reports it.
async fn call_back(server: &Server, method: &str, input: Value) -> Value {
    server
        .tool("relay", json!({"method": method, "input": input}))
        .await
}

/// The result of a callback that must succeed.
async fn called_back(server: &Server, method: &str, input: Value) -> Value {
    let mut result = call_back(server, method, input).await;
    assert_eq!(result["isError"], false, "{result}");
    result["structuredContent"].take()
}
