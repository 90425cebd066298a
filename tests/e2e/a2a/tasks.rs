//! Cards, tasks and sessions, by raw requests.

use super::*;

#[tokio::test]
async fn cards_name_the_address_that_the_client_used() {
    let home = home();
    let server = serve(&home).await;
    let listing = server
        .request(Method::GET, "/a2a/")
        .header("host", "pier.test:81");
    let listed = Reply::to(listing).await.ok();
    assert_eq!(
        each(&listed["agents"], "url"),
        ["http://pier.test:81/a2a/deckhand/"]
    );

    let card = server.get("/.well-known/agent-card.json").await.ok();
    assert_eq!(card["url"], "/message:send");
    assert_eq!(card["metadata"]["settingsUrl"], "/settings");
    for base in ["/a2a", AGENT] {
        let card = server
            .get(&format!("{base}/.well-known/agent-card.json"))
            .await
            .ok();
        assert_eq!(
            card["url"].as_str().unwrap().trim_end_matches('/'),
            format!("{}{base}", server.url)
        );
        assert_eq!(card["securitySchemes"]["bearer"]["type"], "http");
    }
}

#[tokio::test]
async fn a_plain_message_is_not_stored() {
    let home = home();
    let server = serve(&home).await;
    let plain = server.post("/message:send", say(QUESTION)).await.ok();
    assert_eq!(plain["status"]["state"], "completed");
    assert_eq!(get(&server, "/tasks").await.ok()["totalSize"], 0);

    let sent = post(
        &server,
        "/message:send",
        json!({"data": {"query": QUESTION}}),
    )
    .await;
    assert_eq!(sent.header("content-type"), Some("application/a2a+json"));
    ferry::assert_answered(&sent.ok()["task"]["artifacts"][0]["parts"][0]["data"]);
    assert_eq!(get(&server, "/tasks").await.ok()["totalSize"], 1);
}

#[tokio::test]
async fn version_0_3_has_its_own_spelling() {
    let home = home();
    let server = serve(&home).await;
    let parts = json!([{"kind": "text", "text": QUESTION}, {"kind": "data", "data": {"mode": "evidence-only"}}]);
    let params =
        json!({"message": {"kind": "message", "messageId": "m", "role": "user", "parts": parts}});
    let task = &rpc(&server, "/message:send", "message/send", params.clone())
        .await
        .ok()["result"];
    assert_eq!(
        (&task["kind"], &task["status"]["state"]),
        (&json!("task"), &json!("completed"))
    );
    assert_eq!(task["status"]["message"]["role"], "agent");
    let part = &task["artifacts"][0]["parts"][0];
    assert_eq!(part["kind"], "data");
    assert_eq!(part["data"]["orchestrationMode"], "evidence-only");

    let streamed = frames(&rpc(&server, "/a2a", "message/stream", params).await.text);
    let finals: Vec<_> = streamed
        .iter()
        .filter(|it| it["result"]["final"] == true)
        .collect();
    assert_eq!(finals, [streamed.last().unwrap()]);
    assert!(streamed.iter().all(|it| it["id"] == 7));

    let path = format!("/v1/tasks/{}", task["id"].as_str().unwrap());
    let got = server.get(&path).await.ok();
    assert_eq!(got["history"][0]["content"], json!([{"text": QUESTION}]));
    assert_eq!(
        got["artifacts"][0]["parts"][0]["data"]["data"],
        part["data"]
    );
}

#[tokio::test]
async fn a_context_is_a_conversation_and_lists_in_pages() {
    let home = home();
    let model = Model::start(
        json!([{"text": "At the white post."}, {"text": "Yes."}, {"status": 400, "repeat": true}]),
    )
    .await;
    home.adapter("model", "openai", model.settings());
    let server = serve(&home).await;
    let mut ids = Vec::new();
    for (text, context) in [
        (QUESTION, "a"),
        ("Does fog stop it at night?", "a"),
        (QUESTION, "b"),
    ] {
        let mut body = say(text);
        body["message"]["contextId"] = context.into();
        ids.push(post(&server, "/message:send", body).await.ok()["task"]["id"].take());
    }
    let requests = model.requests();
    assert_has(&requests[1]["body"].to_string(), "At the white post.");
    assert_lacks(&requests[2]["body"].to_string(), "At the white post.");

    let first = get(&server, "/tasks?contextId=a&pageSize=1").await.ok();
    assert_eq!(
        (&first["tasks"][0]["id"], &first["totalSize"]),
        (&ids[1], &json!(2))
    );
    assert!(first["tasks"][0].get("artifacts").is_none());
    let token = first["nextPageToken"].as_str().unwrap();
    let second = get(
        &server,
        &format!("/tasks?contextId=a&pageSize=1&includeArtifacts=true&pageToken={token}"),
    )
    .await
    .ok();
    assert_has(answer(&second["tasks"][0]), "At the white post.");
    assert_eq!(second["nextPageToken"], "");
    let failed = get(&server, "/tasks?status=TASK_STATE_FAILED").await.ok();
    assert_eq!(each(&failed["tasks"], "id"), [ids[2].as_str().unwrap()]);
}

#[tokio::test]
async fn text_is_streamed_before_the_end_and_mcp_polls_the_same_run() {
    let home = home();
    let server = serve(&home).await;
    let path = format!("{AGENT}/message:stream");
    let mut stream = request(&server, Method::POST, &path)
        .json(&say("hold"))
        .send()
        .await
        .unwrap();
    let mut text = String::new();
    while !text.contains("begun") {
        text += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    home.write("go", "");
    let updates = frames(&(text + &stream.text().await.unwrap()));
    let (said, state) = replay(&updates);
    assert_eq!(
        (said.trim(), state),
        ("begun\nhold", "TASK_STATE_COMPLETED")
    );

    let run = server
        .tool("get_run", json!({"run_id": updates[0]["task"]["id"]}))
        .await;
    assert_eq!(run["structuredContent"]["answer"], said);
}
