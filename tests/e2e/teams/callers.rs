//! Sessions and tasks belong to the token that started them.

use super::*;

#[tokio::test]
async fn no_caller_sees_or_continues_anothers_work() {
    let (home, model) = (
        home_with("token = 'dummy-token'"),
        Model::saying("Aloft.").await,
    );
    home.adapter("model", "openai", model.settings());
    let mut server = home.serve(&[]).await;
    let ada = token(&home, "ada --scope ask,agents").await;
    server.token = ada.clone();
    let (question, _) = ask_in_console(&server).await;
    let order = json!({"agent": "deckhand", "prompt": "hold", "wait_seconds": 0});
    let task = server.tool("ask_agent", order).await["structuredContent"].take();
    let text = |run: &Value, key: &str| run[key].as_str().unwrap().to_owned();
    let (run, session) = (text(&question, "run_id"), text(&question, "session_id"));
    let follow_up = || {
        let mut message = say("Which lantern?");
        message["message"]["contextId"] = json!(session);
        rpc("SendMessage", message)
    };
    let remembers = || {
        json!(model.requests().last())
            .to_string()
            .contains("Aloft.")
    };
    let looks = [
        (format!("/console/api/runs/{run}/events"), Value::Null),
        (format!("/console/api/sessions/{session}"), Value::Null),
        (format!("/console/api/runs/{run}/cancel"), json!({})),
        (
            "/console/api/runs".into(),
            json!({"query": QUESTION, "session": session}),
        ),
        (format!("/v1/tasks/{run}"), Value::Null),
        (
            format!("/a2a/deckhand/v1/tasks/{}", text(&task, "run_id")),
            Value::Null,
        ),
    ];

    let assert_apart = async |server: &Server| {
        assert_eq!(
            server.get("/console/api/runs").await.ok()["runs"],
            json!([])
        );
        for desk in ["/a2a", "/a2a/deckhand/"] {
            let listed = server.post(desk, rpc("ListTasks", json!({}))).await;
            assert_eq!(listed.ok()["result"]["totalSize"], 0);
        }
        for (path, body) in &looks {
            send(server, path, body).await.expect(404);
        }
        for (name, arguments) in [
            ("get_run", json!({"run_id": task["run_id"]})),
            ("cancel_run", json!({"run_id": task["run_id"]})),
            (
                "ask_agent",
                json!({"prompt": "hi", "session_id": task["session_id"]}),
            ),
        ] {
            assert_has(
                &server.tool(name, arguments).await.to_string(),
                "there is no",
            );
        }
        // An A2A client names its own contexts, so the same name starts another.
        assert_has(&server.post("/a2a", follow_up()).await.text, "Aloft.");
        assert!(!remembers());
    };
    for other in [
        token(&home, "bo --scope ask,agents,admin").await,
        Some("dummy-token".into()),
    ] {
        server.token = other;
        assert_apart(&server).await;
    }

    server.token = ada;
    for (path, body) in &looks {
        assert_eq!(send(&server, path, body).await.status, 200, "{path}");
    }
    // It takes its turn after the question just asked, so no call to the model is left pending.
    server.post("/a2a", follow_up()).await.ok();
    assert!(remembers());
    home.write("go", "");
    let ended = server
        .tool(
            "get_run",
            json!({"run_id": task["run_id"], "wait_seconds": 100}),
        )
        .await;
    assert_eq!(ended["structuredContent"]["status"], "completed");

    home.run(&["token", "revoke", "ada"]).await.ok();
    server.token = token(&home, "ada --scope ask,agents").await;
    assert_apart(&server).await;
}
