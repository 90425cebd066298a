//! Drives a runtime plugin against `mock-model` or a fixed reply. Included with `#[path]`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

pub const KEY: &str = "dummy-key";

pub struct MockModel {
    pub url: String,
    child: Child,
    log: tempfile::NamedTempFile,
}

impl MockModel {
    pub fn start(script: Value) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut child = Command::new("python3")
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../../tests/peers/mock-model"
            ))
            .args([
                &script.to_string(),
                "--key",
                KEY,
                "--models",
                r#"[{"id": "m"}]"#,
                "--log",
            ])
            .arg(log.path())
            .stdout(Stdio::piped())
            .spawn()
            .expect("these tests need python3");
        let mut port = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut port)
            .unwrap();
        Self {
            url: format!("http://127.0.0.1:{}", port.trim().parse::<u16>().unwrap()),
            child,
            log,
        }
    }

    pub fn requests(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.log.path()).unwrap();
        log.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The URL of a server that always sends `body`: as JSON if it is an object, and as one event
/// for each item if it is an array.
pub async fn fixed_reply(body: Value) -> String {
    let (media_type, body) = match body {
        Value::Array(events) => (
            "text/event-stream",
            events
                .iter()
                .map(|event| format!("data: {event}\n\n"))
                .collect(),
        ),
        whole => ("application/json", whole.to_string()),
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let handler = move |_request: String| async move { ([("content-type", media_type)], body) };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
    url
}

/// Opens the plugin's runtime on `url`, with `more` settings.
pub async fn open(plugin: Plugin, url: &str, more: Value) -> Result<Arc<dyn Runtime>> {
    let mut settings: Object =
        json!({ "base_url": url, "model": "m", "api_key": KEY }).into_field();
    settings.extend(IntoField::<Object>::into_field(more));
    Ok(plugin
        .open(&plugin.manifest().name, settings, Setup::default())
        .await?
        .runtime
        .unwrap())
}

pub fn quiet() -> Context {
    Context::new(Call::new())
}

pub fn question() -> Completion {
    Completion::new(vec![Message::new(Role::User, "Hi")])
}

/// The outcome of a streamed completion, and the pieces of text that came before it.
pub async fn stream(runtime: &dyn Runtime, request: Completion) -> (Result<Reply>, Vec<String>) {
    let (sender, mut events) = tokio::sync::mpsc::channel::<Event>(64);
    let outcome = runtime
        .complete(&quiet().with_sink(Arc::new(sender)), request)
        .await;
    let mut pieces = Vec::new();
    while let Ok(event) = events.try_recv() {
        if let Event::Text { text, .. } = event {
            pieces.push(text);
        }
    }
    (outcome, pieces)
}
