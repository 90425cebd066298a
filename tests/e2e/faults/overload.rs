//! A host with no room says so, and says when to come back.

use super::*;

#[tokio::test]
async fn each_edge_refuses_when_the_queue_is_full_and_serves_again_when_it_is_not() {
    let (home, model) = (
        tides(),
        Model::start(json!([{"delay": 600}, {"text": "Noon.", "repeat": true}])).await,
    );
    home.adapter("model", "openai", model.settings());
    home.settings(
        "[routing]\nmax_concurrent = 1\n[limits]\nwaiting_runs = 0\n[agents]\nmax_concurrent = 1",
    );
    let server = serve_under(&home, &[MEMORY_CAP]).await;
    let said = json!({"role": "user", "messageId": "m", "parts": [{"kind": "text", "text": "When is high tide?"}]});
    let task = json!({"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": said, "configuration": {"blocking": false}}});
    let id = server.post("/a2a", task.clone()).await.ok()["result"]["id"].take();
    eventually("the model to be asked", async || {
        model.requests().len() == 1
    })
    .await;

    let chat = json!({"model": "pontoon", "messages": [{"role": "user", "content": "When is high tide?"}]});
    for (path, body) in [
        ("/message:send", question()),
        ("/v1/chat/completions", chat),
        ("/sources/w/search", json!({"query": "tide"})),
        ("/a2a", task),
    ] {
        let reply = server.post(path, body).await;
        assert_eq!(
            (reply.status, reply.header("retry-after")),
            (429, Some("1")),
            "{path}: {}",
            reply.text
        );
        assert_has(&reply.text, "limits.waiting_runs");
    }
    server
        .post(
            "/a2a",
            json!({"jsonrpc": "2.0", "id": 1, "method": "tasks/cancel", "params": {"id": id}}),
        )
        .await
        .ok();
    eventually("room", async || {
        server.post("/message:send", question()).await.status == 200
    })
    .await;
}

#[tokio::test]
async fn a_connection_past_the_limit_is_refused() {
    refuses_past(3, "connections = 3", "-n 1024").await;
}

#[tokio::test]
async fn descriptors_are_kept_back_for_refusing() {
    refuses_past(64, "", "-n 256").await;
}

async fn refuses_past(count: usize, setting: &str, limit: &str) {
    let home = tides();
    home.settings(&format!("[limits]\nstall = '10m'\n{setting}"));
    let server = serve_under(&home, &[MEMORY_CAP, limit]).await;
    let mut held = Vec::new();
    for _ in 0..count {
        held.push(send(&server, "").await);
    }
    let probe = || server.request(reqwest::Method::GET, "/healthz").send();
    // A refusal waits only a moment for its request, which a busy machine may miss.
    let mut refused = None;
    eventually("a refusal", async || {
        refused = probe().await.ok();
        refused.is_some()
    })
    .await;
    let refused = refused.unwrap();
    assert!(refused.status() == 503 && refused.headers()["retry-after"] == "1");
    assert_has(&refused.text().await.unwrap(), "limits.connections");
    drop(held);
    eventually("room", async || {
        probe().await.is_ok_and(|it| it.status() == 200)
    })
    .await;
}
