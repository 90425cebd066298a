use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::routing::post;
use support::*;

use super::with_slow_agent;

/// Keeps the traces that are sent to it.
pub struct Collector {
    pub endpoint: String,
    received: Arc<Mutex<Vec<u8>>>,
}

impl Collector {
    pub async fn start() -> Self {
        let received = Arc::<Mutex<Vec<u8>>>::default();
        let sink = received.clone();
        let keep = post(async move |body: Bytes| sink.lock().unwrap().extend(body));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, axum::Router::new().route("/v1/traces", keep)).into_future(),
        );
        Self { endpoint, received }
    }

    /// Protobuf keeps text as it is.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.received.lock().unwrap()).into_owned()
    }
}

/// Runs an agent through MCP, and returns what a collector had received when the host ended.
async fn collect(disabled: &str) -> String {
    let collector = Collector::start().await;
    let home = with_slow_agent()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.endpoint)
        .env("OTEL_SDK_DISABLED", disabled);
    home.write("go", "");
    let mut mcp = home.mcp(&[]).await;
    let result = mcp
        .tool(
            "ask_agent",
            json!({"prompt": "a private prompt", "wait_seconds": 100}),
        )
        .await;
    assert_eq!(result["structuredContent"]["status"], "completed");
    assert!(mcp.process.wait().await.success());
    collector.text()
}

#[tokio::test]
async fn spans_reach_the_collector_without_the_prompt_or_the_answer() {
    let spans = collect("false").await;
    for part in [
        "service.name",
        "pontoon",
        "ask_agent",
        "run_id",
        "adapter",
        "slow",
    ] {
        assert_has(&spans, part);
    }
    assert_lacks(&spans, "private");
    assert_lacks(&spans, "finished");
    assert_eq!(collect("true").await, "");
}
