//! Agents on another server, over A2A.

use super::*;

const TOKEN: &str = "worker-test-token";

async fn worker(script: &str) -> (Home, Server, Home) {
    let far = Home::new();
    agent(&far, "worker", "", script);
    far.settings(&format!("[server]\ntoken = \"{TOKEN}\"\nagents = true"));
    far.write("work/README", "");
    far.settings(&format!(
        "[agents]\nallowed_roots = [{:?}]",
        far.path("work")
    ));
    let server = far.serve(&[]).await;
    let near = Home::new();
    near.adapter(
        "far",
        "a2a",
        json!({"url": format!("{}/a2a/worker/", server.url), "token": TOKEN}),
    );
    (far, server, near)
}

#[tokio::test]
async fn another_pontoons_agent_answers_and_keeps_the_session() {
    let (_far, _server, near) = worker("cat").await;
    let first = run(&near, &["the first word", "--agent", "far"]).await;
    assert_eq!(
        (text(&first["agent"]), text(&first["answer"])),
        ("far", "the first word")
    );
    let second = run(
        &near,
        &[
            "--session",
            text(&first["session_id"]),
            "the second",
            "--agent",
            "far",
        ],
    )
    .await;
    assert_has(text(&second["answer"]), "<user>\nthe first word");
}

#[tokio::test]
async fn cancelling_a_run_ends_the_remote_task() {
    let (far, _server, near) = worker(&format!("echo $$ > \"$HOME/pid\"; {HELD}")).await;
    let mut mcp = near.mcp(&[]).await;
    let run = start(&mut mcp, json!({"prompt": "wait", "agent": "far"})).await;
    has_begun(&mut mcp, &run).await;
    let pid = read(&far, "pid").trim().parse().unwrap();
    data(&mut mcp, "cancel_run", json!({"run_id": run["run_id"]})).await;
    eventually("the worker's end", async || !is_alive(pid)).await;
}

#[tokio::test]
async fn an_older_agent_without_streaming_is_polled() {
    let old = Upstream::start(async |request: Request| {
        let task = |state: &str, artifacts: Value| {
            json!({"jsonrpc": "2.0", "id": 1, "result": {"kind": "task", "id": "t", "contextId": "c", "status": {"state": state}, "artifacts": artifacts}})
        };
        axum::Json(match request.body["method"].as_str() {
            None => json!({"url": "/rpc", "protocolVersion": "0.3.0", "capabilities": {}}),
            Some("message/send") => task("working", json!([])),
            _ => task("completed", json!([{"artifactId": "a", "parts": [{"kind": "text", "text": "Done."}]}])),
        })
    })
    .await;
    let home = Home::new();
    home.adapter("old", "a2a", json!({"url": old.url}));
    assert_eq!(
        run(&home, &["go", "--agent", "old"]).await["answer"],
        "Done."
    );
    assert_eq!(old.requests().last().unwrap().body["method"], "tasks/get");
}
