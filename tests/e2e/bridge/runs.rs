use std::sync::Arc;

use axum::Json;
use reqwest::Method;
use support::{Home, Model, Reply, Upstream, assert_has, assert_lacks, each, eventually, json};
use tokio::sync::Semaphore;

use super::{SEND, SOURCES, assert_refused, harbour};

#[tokio::test]
async fn a_local_wiki_is_listed_and_taken_back_inline_under_any_policy() {
    let home = harbour().env("LLMWIKI_AGENT_BRIDGE_SOURCE_POLICY", "allowlist");
    let server = home.serve(&["--wiki", "harbour"]).await;
    let listed = server.tool("llmwiki_list_sources", json!({})).await;
    let mut source = listed["structuredContent"]["llmwiki_sources"]["sources"][0].clone();
    assert_eq!(source["url"], format!("{}/sources/harbour", server.url));
    assert_eq!(source["protocol"], "llmwiki-http");

    source["id"] = "bridge:a:harbour".into();
    let result = server
        .ask(json!({"query": "fog", "knowledgeSources": [source]}))
        .await;
    let citation = &result["citations"][0];
    assert_eq!(citation["connectionId"], "bridge:a:harbour");
    assert_has(
        citation["passages"][0]["text"].as_str().unwrap(),
        "stays moored",
    );
    assert!(citation["passages"][0]["startLine"].is_u64());

    for arguments in [
        json!({"source_id": "harbour", "page_id": "fog.md"}),
        json!({"pageId": "harbour:fog"}),
    ] {
        let read = server.tool("llmwiki_read", arguments).await;
        assert_has(
            read["structuredContent"]["llmwiki_read"]["page"]["text"]
                .as_str()
                .unwrap(),
            "stays moored",
        );
    }
    let missing = server
        .tool("llmwiki_read", json!({"pageId": "nowhere"}))
        .await;
    assert_eq!(missing["isError"], true);
    assert_eq!(
        missing["structuredContent"]["llmwiki_source_error"]["tool"],
        "llmwiki_read"
    );
}

#[tokio::test]
async fn a_request_cannot_name_a_local_folder() {
    let home = harbour();
    let server = home.serve(&[]).await;
    let folder = home.path("harbour").display().to_string();
    let source = |protocol, url: &str| json!({"protocol": protocol, "url": url, "status": "ready"});
    let sources = [
        source("wiki", &folder),
        source("llmwiki-http", &format!("file://{folder}")),
    ];
    let result = server
        .ask(json!({"query": "fog", "knowledgeSources": sources}))
        .await;
    assert_eq!(result["citations"], json!([]));
    assert_eq!(each(&result["diagnostics"], "subject"), ["source-2"]);
    assert_refused(
        &server.put(SOURCES, json!([sources[1]])).await,
        400,
        "bad_request",
    );
}

#[tokio::test]
async fn the_runtime_step_tells_the_route_and_the_usage() {
    let (broken, sound) = (
        Model::start(json!([{"status": 500}])).await,
        Model::saying("Wait.").await,
    );
    let home = harbour();
    home.adapter("a", "openai", broken.settings())
        .adapter("b", "openai", sound.settings());
    let server = home.serve(&["--wiki", "harbour"]).await;
    let request = server
        .request(Method::POST, SEND)
        .json(&json!({"query": "fog"}));
    let task = Reply::to(
        request
            .header("x-request-id", "r:1")
            .header("x-trace-id", "not plain"),
    )
    .await
    .ok();
    assert_eq!(task["requestId"], "r:1");
    assert_ne!(task["traceId"], "not plain");
    let steps = &task["artifacts"][0]["parts"][0]["data"]["steps"];
    assert_eq!(
        each(steps, "id"),
        [
            "bridge-plan",
            "tool-harbour",
            "bridge-evidence",
            "runtime-chat-completions",
            "bridge-final-answer"
        ]
    );
    assert_eq!(steps[3]["route"]["chosen"], "b");
    assert_eq!(each(&steps[3]["route"]["passedOver"], "name"), ["a"]);
    assert_eq!(steps[3]["usage"]["outputTokens"], 5);
}

#[tokio::test]
async fn the_source_list_says_why_each_is_unavailable() {
    let upstream =
        Upstream::start(|_| async { axum::http::StatusCode::INTERNAL_SERVER_ERROR }).await;
    let unlisted = Upstream::hanging().await;
    let home = Home::new()
        .env("LLMWIKI_AGENT_BRIDGE_SOURCE_POLICY", "allowlist")
        .env("LLMWIKI_AGENT_BRIDGE_ALLOWED_SOURCE_ORIGINS", &upstream.url);
    let server = home.serve(&[]).await;
    let url = format!("{}/?key=hush", upstream.url);
    let sources = json!([
        {"url": url, "selected": false},
        {"url": url, "status": "error"},
        {"url": url, "protocol": "gopher"},
        {"url": unlisted.url},
        {"url": url},
    ]);
    server.put(SOURCES, sources).await.ok();
    assert_eq!(server.get("/sources").await.ok()["readyCount"], 1);
    let reply = server.get("/sources?probe=1").await;
    assert_lacks(&reply.text, "hush");
    let health = reply.ok()["sources"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["health"].clone())
        .collect();
    assert_eq!(
        each(&health, "reason"),
        [
            "not_selected",
            "status_not_ready",
            "unsupported_protocol",
            "source_policy_blocked",
            "probe_failed"
        ]
    );
    assert!(unlisted.requests().is_empty());
}

#[tokio::test]
async fn a_signal_lets_requests_in_progress_finish() {
    let gate = Arc::new(Semaphore::new(0));
    let waits = gate.clone();
    let upstream = Upstream::start(move |_| {
        let waits = waits.clone();
        async move {
            drop(waits.acquire().await);
            Json(json!({"evidence": [{"page_id": "fog", "snippet": "Stay moored."}]}))
        }
    })
    .await;
    let home = Home::new();
    let mut server = home.serve(&[]).await;
    server
        .put(SOURCES, json!([{"id": "slow", "url": upstream.url}]))
        .await
        .ok();
    let asking = tokio::spawn(Reply::to(
        server
            .request(Method::POST, SEND)
            .json(&json!({"query": "fog"})),
    ));
    eventually("the source to be asked", async || {
        !upstream.requests().is_empty()
    })
    .await;

    let readiness = server.request(Method::GET, "/readyz");
    let release = async {
        eventually("the host to drain", async || {
            Reply::to(readiness.try_clone().unwrap()).await.status == 503
        })
        .await;
        gate.add_permits(1);
    };
    let (status, ()) = tokio::join!(server.process.stop(), release);
    assert_eq!(status.code(), Some(0));
    assert_has(&asking.await.unwrap().text, "slow:fog");
}

#[tokio::test]
async fn health_contacts_the_runtimes_only_when_asked() {
    let sound = Upstream::start(|_| async { Json(json!({"data": [{"id": "m"}]})) }).await;
    let broken = Upstream::start(|_| async { axum::http::StatusCode::BAD_GATEWAY }).await;
    let home = Home::new();
    for (name, model) in [("a", &broken), ("b", &sound)] {
        home.adapter(name, "openai", json!({"base_url": model.url, "model": "m"}));
    }
    let server = home.serve(&[]).await;
    // It has asked each server about its model.
    let at_start = sound.requests().len();
    let health = server.get("/health").await.ok();
    assert_eq!(
        health["runtimeConnection"]["reachability"]["checked"],
        false
    );
    assert_eq!(sound.requests().len(), at_start);

    let reply = server.get("/health?probe=1").await;
    assert_lacks(&reply.text, &broken.url);
    let reachability = &reply.ok()["runtimeConnection"]["reachability"];
    assert_eq!(reachability["ok"], true);
    assert_eq!(reachability["runtimes"][0]["ok"], false);
    assert_eq!(
        reachability["runtimes"][1],
        json!({"name": "b", "ok": true})
    );
}
