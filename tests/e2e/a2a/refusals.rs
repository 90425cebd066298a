//! What is refused, and by which code.

use super::*;

#[tokio::test]
async fn each_mistake_has_its_code() {
    let home = home();
    let server = serve(&home).await;
    let done = post(&server, "/message:send", say(QUESTION)).await.ok()["task"]["id"].take();
    let with = |key: &str, value: Value| {
        let mut body = say(QUESTION);
        body["message"][key] = value;
        body
    };
    for (method, params, code) in [
        ("GetTask", json!({"id": "missing"}), -32001),
        ("SendMessage", with("taskId", json!("missing")), -32001),
        ("tasks/cancel", json!({"id": done}), -32002),
        (
            "tasks/pushNotificationConfig/get",
            json!({"id": done}),
            -32003,
        ),
        ("SubscribeToTask", json!({"id": done}), -32004),
        ("SendMessage", with("taskId", done.clone()), -32004),
        (
            "SendMessage",
            with("parts", json!([{"raw": "AA=="}])),
            -32005,
        ),
        (
            "message/send",
            with(
                "parts",
                json!([{"kind": "file", "file": {"bytes": "AA=="}}]),
            ),
            -32005,
        ),
        ("Dance", json!({}), -32601),
        ("SendMessage", say(" "), -32602),
        ("message/send", json!({"message": 1}), -32602),
        (
            "SendMessage",
            with("contextId", json!("x".repeat(201))),
            -32602,
        ),
        ("ListTasks", json!({"pageSize": 101}), -32602),
        ("ListTasks", json!({"pageToken": "x"}), -32602),
        ("GetTask", json!({"id": done, "historyLength": -1}), -32602),
    ] {
        let reply = rpc(&server, "/a2a", method, params).await.ok();
        assert_eq!(
            (&reply["error"]["code"], &reply["id"]),
            (&json!(code), &json!(7)),
            "{method}: {reply}"
        );
    }
    assert_eq!(
        server.post("/a2a", json!([])).await.ok()["error"]["code"],
        -32600
    );
    let garbled = Reply::to(server.request(Method::POST, "/a2a").body("{")).await;
    assert_eq!(garbled.ok()["error"]["code"], -32700);

    let task = format!("/tasks/{}", done.as_str().unwrap());
    for (reply, status, reason) in [
        (get(&server, "/tasks/missing").await, 404, "TASK_NOT_FOUND"),
        (
            post(&server, &format!("{task}:cancel"), json!({})).await,
            400,
            "TASK_NOT_CANCELABLE",
        ),
        (
            get(&server, &format!("{task}/pushNotificationConfigs")).await,
            400,
            "PUSH_NOTIFICATION_NOT_SUPPORTED",
        ),
        (server.get(&task).await, 400, "VERSION_NOT_SUPPORTED"),
        (
            server
                .post("/message:send?A2A-Version=2.0", say(QUESTION))
                .await,
            400,
            "VERSION_NOT_SUPPORTED",
        ),
        (
            get(&server, "/a2a/nobody/tasks").await,
            404,
            "INVALID_REQUEST",
        ),
    ] {
        assert_eq!(
            reply.expect(status)["error"]["details"][0]["reason"],
            reason
        );
    }
}

#[tokio::test]
async fn an_agent_keeps_to_what_the_operator_grants() {
    let home = home();
    let server = serve(&home).await;
    for wish in [json!({"access": "shell"}), json!({"workspace": "/"})] {
        let mut body = say("hello");
        body["metadata"] = wish;
        post(&server, &format!("{AGENT}/message:send"), body)
            .await
            .expect(403);
    }
}

#[tokio::test]
async fn without_the_right_to_run_agents_their_work_is_hidden() {
    let home = home();
    let mut server = serve(&home).await;
    let sent = post(
        &server,
        &format!("{AGENT}/message:send"),
        say("private words"),
    )
    .await
    .ok();
    server.process.stop().await;

    let model = Model::saying("Yes.").await;
    home.adapter("model", "openai", model.settings());
    let home = home.env("PONTOON_SERVER__AGENTS", "false");
    let server = serve(&home).await;
    let task = format!("/tasks/{}", sent["task"]["id"].as_str().unwrap());
    for path in [
        "/a2a/",
        "/a2a/nobody/.well-known/agent-card.json",
        &format!("{AGENT}{task}"),
    ] {
        get(&server, path).await.expect(403);
    }
    get(&server, &task).await.expect(404);
    assert_eq!(get(&server, "/tasks").await.ok()["totalSize"], 0);
    let mut body = say(QUESTION);
    body["message"]["contextId"] = sent["task"]["contextId"].clone();
    post(&server, "/message:send", body).await.ok();
    assert_lacks(&model.requests()[0]["body"].to_string(), "private words");
}
