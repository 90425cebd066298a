//! The real size of a context: asked for, noticed, and fitted to.

use super::*;

fn characters(request: &Value) -> usize {
    request["body"]["messages"].to_string().len()
}

/// Eight pages that all answer the question, of 3,000 tokens together.
pub fn long_wiki(home: &Home) -> String {
    for page in 0..8 {
        let body = format!("The ferry stops for fog at pier {page}, as it has to. ").repeat(24);
        home.write(
            &format!("kb/fog{page}.md"),
            format!("# Fog {page}\n\n{body}\n"),
        );
    }
    home.path("kb").display().to_string()
}

#[tokio::test]
async fn the_server_is_asked_once_and_comes_before_a_larger_setting() {
    let turns = json!([{"text": "In fog [1].", "repeat": true}]);
    let model = Model::with(
        turns,
        &["--models", r#"[{"id": "mock", "max_model_len": 1500}]"#],
    )
    .await;
    let home = Home::new();
    add(
        &home,
        "m",
        "openai",
        &model,
        "",
        json!({"context_tokens": 32_768}),
    );
    let server = home.serve(&["--wiki", &long_wiki(&home)]).await;
    futures_util::future::join_all([0; 5].map(|_| server.ask(json!({"query": QUESTION})))).await;
    assert_eq!(
        each(&json!(model.all_requests()), "method"),
        ["GET", "POST", "POST", "POST", "POST", "POST"]
    );
    assert!(model.requests().iter().all(|it| characters(it) < 1500 * 3));
}

#[tokio::test]
async fn a_silent_cut_is_noticed_and_only_pontoons_own_prompt_is_refitted() {
    let model = Model::with(
        json!([{"text": "In fog [1].", "repeat": true}]),
        &["--context", "1200"],
    )
    .await;
    let home = home_with(&model);
    let wiki = long_wiki(&home);
    let server = home.serve(&["--wiki", &wiki]).await;
    for _ in 0..2 {
        assert_has(
            server.ask(json!({"query": QUESTION})).await["answer"]
                .as_str()
                .unwrap(),
            "In fog",
        );
    }
    let is_whole: Vec<_> = model
        .requests()
        .iter()
        .map(|it| characters(it) < 1200 * 4)
        .collect();
    assert_eq!(is_whole, [false, true, true]);

    let long = "The ferry leaves at noon. ".repeat(500);
    assert_eq!(
        server.post(CHAT, saying(&long)).await.expect(400)["error"]["code"],
        "context_length_exceeded"
    );
    assert_eq!(model.requests()[3]["body"]["messages"][0]["content"], long);
    assert_eq!(model.requests().len(), 4);

    let streamed = home.run(&["ask", QUESTION, "--wiki", &wiki]).await.exits(1);
    assert_has(&streamed.stderr, "set `context_tokens = 1200`");
}

#[tokio::test]
async fn a_refusal_without_a_size_shrinks_the_prompt_until_it_fits() {
    let refusal = json!({"status": 400, "message": "Your input exceeds the context window of this model.", "repeat": 2});
    let model = Model::start(json!([refusal, {"text": "In fog [1]."}])).await;
    let home = home_with(&model);
    home.run(&["ask", QUESTION, "--wiki", &long_wiki(&home)])
        .await
        .ok();
    let sizes: Vec<_> = model.requests().iter().map(characters).collect();
    assert!(
        sizes.len() == 3 && sizes.is_sorted_by(|a, b| a > b),
        "{sizes:?}"
    );
}

#[tokio::test]
async fn a_tool_loop_shrinks_to_a_context_that_turns_out_smaller() {
    let reading = json!({"tool": {"name": "read_page", "args": {"name": "fog"}}, "repeat": 3});
    let model = Model::with(
        json!([reading, {"text": "At the pier [[fog]].", "repeat": true}]),
        &["--context", "4096"],
    )
    .await;
    let home = Home::new();
    add(
        &home,
        "m",
        "openai",
        &model,
        "",
        json!({"context_tokens": 32_768}),
    );
    home.write(
        "kb/fog.md",
        format!(
            "# Fog\n\n{}",
            "The ferry stops for fog at the pier.\n".repeat(400)
        ),
    );
    let told = home
        .run(&["call", "ask", r#"{"question": "Where?"}"#, "--wiki", "kb"])
        .await
        .ok();
    assert_has(&told.stdout, "At the pier");
    let is_whole: Vec<_> = model
        .requests()
        .iter()
        .map(|it| characters(it) < 4096 * 4)
        .collect();
    assert_eq!(is_whole, [true, false, false, true]);
    // The loss was small, so the third request was the same again, to show the ceiling.
    assert_eq!(model.requests()[2]["body"]["max_tokens"], 1);
}

#[tokio::test]
async fn a_count_that_is_round_by_chance_is_no_cut() {
    let model = Model::start(
        json!([{"text": "Whole.", "usage": [1024, 1]}, {"text": "W", "usage": [1048, 1]}]),
    )
    .await;
    let home = home_with(&model);
    let reply = serve(&home)
        .await
        .post(CHAT, saying(&"The ferry leaves at noon. ".repeat(170)))
        .await
        .ok();
    assert_eq!(reply["choices"][0]["message"]["content"], "Whole.");
    assert_eq!(model.requests().len(), 2);
}
