//! Replies that are not answers, further tries, and health.

use super::*;

#[tokio::test]
async fn what_is_not_an_answer_fails_over_or_fails_with_its_reason() {
    for (kind, turn, status, code) in [
        (
            "openai",
            json!({"text": "In", "finish": "content_filter"}),
            400,
            "content_filter",
        ),
        ("anthropic", json!({"finish": "refusal"}), 400, "refusal"),
        (
            "openai",
            json!({"text": "<think>Hm.</think>"}),
            502,
            "runtime_failed",
        ),
        (
            "openai",
            json!({"text": "<think>Hm", "finish": "length"}),
            502,
            "runtime_failed",
        ),
    ] {
        let bad = Model::start(json!([with(turn, "repeat", json!(true))])).await;
        let (home, good) = (Home::new(), Model::saying("Sound.").await);
        add(&home, "bad", kind, &bad, "weight = 200", json!({}));
        add(&home, "good", "openai", &good, "", json!({}));
        let server = serve(&home).await;
        assert_eq!(
            server.post(CHAT, direct()).await.ok()["answered_by"]["runtime"],
            "good"
        );
        assert_eq!(
            server.post(CHAT, asking("bad", false)).await.expect(status)["error"]["code"],
            code
        );
    }
}

#[tokio::test]
async fn a_cut_answer_is_marked_on_every_edge() {
    const MARK: &str = "length limit cut";
    let model =
        Model::start(json!([{"text": "It stops [1] when", "finish": "length", "repeat": true}]))
            .await;
    let home = home_with(&model);
    assert_has(&ask(&home).await.ok().stderr, MARK);
    let server = serve(&home).await;
    assert_has(
        &server.ask(json!({"query": QUESTION})).await["diagnostics"].to_string(),
        MARK,
    );
    let message =
        json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": QUESTION}]}});
    assert_has(
        &server
            .post("/message:send?A2A-Version=1.0", message)
            .await
            .text,
        MARK,
    );
    for (tool, arguments) in [
        ("llmwiki_agent_run", json!({"query": QUESTION})),
        ("ask", json!({"question": QUESTION})),
    ] {
        assert_has(&server.tool(tool, arguments).await.to_string(), MARK);
    }
    for name in ["pontoon", "pontoon-direct"] {
        assert_eq!(
            server.post(CHAT, asking(name, false)).await.ok()["choices"][0]["finish_reason"],
            "length"
        );
    }
}

#[tokio::test]
async fn streamed_reasoning_is_not_the_answer() {
    let model =
        Model::start(json!([{"text": ["<th", "ink>Hm [7].</th", "ink>\n\n", "In fog [1]."]}]))
            .await;
    let told = ask(&home_with(&model)).await.ok();
    assert!(told.stdout.starts_with("In fog [1]"), "{}", told.stdout);
    assert_eq!(told.stderr, "");
}

#[tokio::test]
async fn a_passing_fault_is_tried_again_and_a_spent_quota_is_not() {
    let quota = json!({"status": 429, "message": "You exceeded your current quota"});
    let model =
        Model::start(json!([{"status": 429}, {"status": 529}, {"text": "Here."}, quota])).await;
    let home = home_with(&model);
    let server = serve(&home).await;
    server.post(CHAT, direct()).await.ok();
    let spent = server.post(CHAT, direct()).await;
    assert_eq!(spent.expect(429)["error"]["code"], "insufficient_quota");
    assert_eq!(spent.header("x-should-retry"), Some("false"));
    assert_eq!(model.requests().len(), 4);
}

#[tokio::test]
async fn a_callers_mistakes_do_not_count_against_health() {
    let too_long = json!({"status": 400, "message": "This model's maximum context length is 300 tokens.", "repeat": 4});
    let per_minute =
        json!({"status": 429, "message": "Request too large for m on tokens per min", "repeat": 3});
    let echo = json!({"status": 422, "message": "Extra inputs, 'input': 'my credit balance'", "repeat": 3});
    let model =
        Model::start(json!([too_long, per_minute, echo, {"text": "In fog [1].", "repeat": true}]))
            .await;
    let home = home_with(&model);
    let server = serve(&home).await;
    for code in [&["context_length_exceeded"; 7][..], &["unsupported"; 3]].concat() {
        assert_eq!(
            server.post(CHAT, direct()).await.expect(400)["error"]["code"],
            code
        );
        server.get("/readyz").await.ok();
    }
    eventually("the trial that clears the model", async || {
        model.requests().len() == 11
    })
    .await;
    // Nor is a size believed that the caller may have put there.
    server.post(CHAT, asking("pontoon", false)).await.ok();
}

#[tokio::test]
async fn a_model_that_refuses_the_hosts_own_trial_too_is_at_fault() {
    for turn in [json!({"status": 400}), json!({"finish": "length"})] {
        let model = Model::start(json!([with(turn, "repeat", json!(true))])).await;
        let home = home_with(&model);
        home.run(&["doctor"]).await.exits(1);
        let server = serve(&home).await;
        for _ in 0..3 {
            assert_ne!(server.post(CHAT, direct()).await.status, 200);
        }
        eventually("the verdict", async || {
            server.get("/readyz").await.status == 503
        })
        .await;
    }
}

#[tokio::test]
async fn a_standby_that_is_down_makes_nothing_worse() {
    let too_long = json!({"status": 400, "message": "prompt is too long"});
    let model = Model::start(json!([{"status": 503}, {"text": "Here."}, too_long])).await;
    let (home, mut down) = (home_with(&model), Model::saying("").await);
    down.process.stop().await;
    add(&home, "standby", "openai", &down, "weight = 0", json!({}));
    let server = serve(&home).await;
    server.post(CHAT, direct()).await.ok();
    assert_eq!(
        server.post(CHAT, direct()).await.expect(400)["error"]["code"],
        "context_length_exceeded"
    );
}

#[tokio::test]
async fn a_model_that_fails_every_call_is_unready_until_one_succeeds() {
    let model =
        Model::start(json!([{"status": 403, "repeat": 5}, {"text": "OK", "repeat": true}])).await;
    let home = home_with(&model);
    home.settings("[routing]\ncooldown = '10ms'");
    let server = serve(&home).await;
    for _ in 0..3 {
        server.post(CHAT, direct()).await.expect(502);
    }
    eventually("a trial that succeeds", async || {
        server.get("/readyz").await.status == 200
    })
    .await;
    assert_eq!(model.requests().len(), 6);
}

#[tokio::test]
async fn only_the_operator_gets_the_servers_words_and_nobody_its_key() {
    let message = format!(
        "Region sealed for {}\u{1b}[2J at https://x.example/?sig=abc",
        Model::KEY
    );
    let model = Model::start(json!([{"status": 403, "message": message, "repeat": true}])).await;
    let home = home_with(&model);
    let server = serve(&home).await;
    let run = json!({"name": "ask", "arguments": {"question": QUESTION}});
    for (path, body) in [
        (CHAT, direct()),
        ("/message:send", json!({"data": {"query": QUESTION}})),
        (
            "/message:send",
            json!({"data": {"query": QUESTION, "orchestrationMode": "hybrid"}}),
        ),
        (
            "/mcp",
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": run}),
        ),
    ] {
        let reply = server.post(path, body).await.text;
        assert_has(&reply, "403");
        assert_lacks(&reply, "Region");
    }
    let doctor = home.run(&["doctor"]).await.exits(1).stdout;
    for told in [
        server.process.log(),
        ask(&home).await.exits(1).stderr,
        doctor,
    ] {
        assert_has(
            &told,
            "Region sealed for [hidden] [2J at https://x.example/?[hidden]",
        );
        assert_eq!(told.matches("Region").count(), 1, "{told}");
    }
}

#[tokio::test]
async fn a_blank_answer_is_called_so_and_its_evidence_is_listed() {
    let model = Model::saying(" \n\n").await;
    let ask = [
        "ask",
        crate::ferry::QUESTION,
        "--wiki",
        crate::ferry::wiki(),
        "--json",
    ];
    let result = home_with(&model).run(&ask).await.ok().json();
    let answer = result["answer"].as_str().unwrap();
    assert_has(
        answer,
        "The model gave an empty answer.\n\nEvidence used: [1]",
    );
}
