//! A bare MCP client on stdio, for tests that look at the frames themselves.

use serde_json::{Value, json};

use crate::Process;

/// A session with `pontoon mcp`.
pub struct Mcp {
    pub process: Process,
    /// The result of `initialize`.
    pub greeting: Value,
    /// What the server sent besides replies, in order.
    pub notifications: Vec<Value>,
    last_id: u64,
}

impl Mcp {
    /// Shakes hands with a server.
    pub async fn connect(process: Process) -> Self {
        let mut mcp = Self {
            process,
            greeting: Value::Null,
            notifications: Vec::new(),
            last_id: 0,
        };
        let client = json!({"name": "pontoon-tests", "version": "0"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        mcp.greeting = result_of(mcp.request("initialize", hello).await);
        mcp.notify("notifications/initialized", json!({})).await;
        mcp
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.process
            .send(json!({"jsonrpc": "2.0", "method": method, "params": params}))
            .await;
    }

    /// Sends a request, and returns the whole reply: `result` or `error`.
    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        self.process
            .send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .await;
        loop {
            let line = self
                .process
                .line()
                .await
                .expect("the server ended without a reply");
            let frame: Value =
                serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            if frame["id"] == id && frame.get("method").is_none() {
                return frame;
            }
            self.notifications.push(frame);
        }
    }

    /// Calls a tool, and returns the call's result.
    pub async fn tool(&mut self, name: &str, arguments: Value) -> Value {
        result_of(
            self.request("tools/call", json!({"name": name, "arguments": arguments}))
                .await,
        )
    }
}

#[track_caller]
pub(crate) fn result_of(mut reply: Value) -> Value {
    assert!(reply.get("result").is_some(), "the request failed: {reply}");
    reply["result"].take()
}
