//! The loop: its limits, its retries, dry runs, and both kinds of runtime.

use super::*;

fn for_ever(tool: Value) -> Value {
    json!([{"tool": tool, "repeat": true}])
}

fn new_page() -> Value {
    call(
        "add_node",
        json!({"title": "Neaps", "type": "concept", "content": "Low [[tides]].", "sources": ["a"]}),
    )
}

#[tokio::test]
async fn each_limit_ends_a_run_with_its_report() {
    let desk = Desk::new();
    let ran = desk
        .exits(
            1,
            &["check", "all", "--max-iterations", "5"],
            json!([{"tool": get("moon"), "repeat": 5}, {"text": "Out of turns."}]),
        )
        .await;
    assert_eq!(
        (&ran.result["status"], &ran.result["iterations"]),
        (&json!("max_iterations"), &json!(5))
    );
    assert_eq!(ran.result["conclusion"], "Out of turns.");
    assert_has(&ran.messages("user")[1], "1 turns left");

    let ran = desk
        .exits(
            1,
            &["check", "all", "--max-tokens", "40"],
            for_ever(get("moon")),
        )
        .await;
    assert_eq!(
        (&ran.result["status"], ran.model.requests().len()),
        (&json!("max_tokens"), 3)
    );

    let ran = desk
        .exits(
            1,
            &["check", "all", "--timeout", "0.01"],
            json!([{"delay": 600}]),
        )
        .await;
    assert_eq!(ran.result["status"], "timeout");

    let model = Model::start(for_ever(get("moon"))).await;
    let args = [
        "as",
        "llm-wiki-ops",
        "check",
        "all",
        "--max-iterations",
        "1",
        "--json",
    ];
    let as_ops = Output::of(&mut desk.command(&model, &args))
        .await
        .ok()
        .json();
    assert_eq!(
        (&as_ops["status"], as_ops.get("error")),
        (&json!("max_iterations"), None)
    );
}

#[tokio::test]
async fn failed_graph_calls_are_failures() {
    let desk = Desk::new();
    let ran = desk.exits(1, &["research", "tides"], json!([{"tool": new_page()}, {"tool": call("add_edge", json!({"source": "moon", "target": "sun"})), "repeat": true}])).await;
    assert_eq!(
        each(&ran.result["runReport"]["operations"], "status"),
        ["ok", "error", "error", "error"]
    );
    assert_has(
        ran.result["error"].as_str().unwrap(),
        "there is no page `sun`",
    );
    assert_eq!(
        ran.changes(),
        ["created wiki/concepts/neaps.md", "modified wiki/index.md"]
    );
}

#[tokio::test]
async fn a_busy_model_is_tried_again_and_a_refusing_one_is_not() {
    let desk = Desk::new();
    let ran = desk
        .run(
            &["reason", "why?"],
            json!([{"status": 503}, {"text": "Because. ".repeat(60)}]),
        )
        .await;
    assert_eq!(
        (ran.model.requests().len(), &ran.result["conclusion"]),
        (2, &json!("Because. ".repeat(60).trim()))
    );
    let ran = desk
        .exits(
            1,
            &["reason", "why?"],
            json!([{"status": 401, "repeat": true}]),
        )
        .await;
    assert_eq!(ran.model.requests().len(), 1);

    let output = desk
        .home
        .run(&["wiki", "dream", "--wiki", "kb"])
        .await
        .exits(1);
    assert_has(&output.stderr, "no model is set up; set OPENAI_BASE_URL");
    assert!(!desk.has(super::dream::JOURNAL));
}

#[tokio::test]
async fn a_long_history_is_kept_within_a_small_context() {
    let desk = Desk::new();
    desk.home.write(
        "kb/wiki/concepts/long.md",
        page(
            "Long",
            "concept",
            "",
            &"A line of a long page.\n".repeat(2000),
        ),
    );
    desk.home
        .settings("[adapters.openai-key.settings]\ncontext_tokens = 8192");
    let ran = desk.run(&["check", "all"], json!([{"tool": [get("long"), get("tides")], "repeat": 20}, {"text": "Done.", "repeat": true}])).await;
    assert_eq!(ran.result["iterations"], 21);
    for request in ran.model.requests() {
        assert!(request["body"].to_string().len() < 8192 * 3, "{request}");
    }
    assert_has(
        &ran.messages("user")[0],
        "You had made these calls:\n- get_node long\n",
    );
}

#[tokio::test]
async fn a_dry_run_reads_its_own_writes_and_ends_with_a_diff() {
    let desk = Desk::new();
    let before = desk.files();
    let ran = desk
        .run(
            &["research", "tides", "--dry-run"],
            script(&[
                &[get("moon")],
                &[
                    new_page(),
                    call(
                        "rename_node",
                        json!({"old_slug": "moon", "new_slug": "luna"}),
                    ),
                ],
                &[
                    call("read_file", json!({"path": "wiki/concepts/neaps.md"})),
                    call("list_directory", json!({"path": "wiki/entities"})),
                    call("search_wiki", json!({"query": "Low [[tides"})),
                    call("read_file", json!({"path": "raw/almanac.txt"})),
                    call("add_edge", json!({"source": "neaps", "target": "luna"})),
                    get("moon"),
                ],
            ]),
        )
        .await;
    assert_eq!(desk.files(), before);
    let told = &ran.messages("tool")[1..];
    assert_has(&told[2], "|Low [[tides]].");
    assert!(
        told[3].starts_with("luna.md (") && told[3].lines().count() == 1,
        "{}",
        told[3]
    );
    assert_has(&told[4], "neaps");
    assert_has(&told[5], "High water");
    assert_eq!(ran.errors().len(), 1);
    let diff = ran.result["runReport"]["dryRunSummary"].as_str().unwrap();
    for part in [
        "--- /dev/null\n+++ b/wiki/concepts/neaps.md",
        "+- [[luna]]",
        "--- a/wiki/entities/moon.md\n+++ /dev/null",
    ] {
        assert_has(diff, part);
    }
    desk.home
        .run(&["wiki", "undo", "--wiki", "kb"])
        .await
        .exits(1);
}

#[tokio::test]
async fn an_interrupted_run_says_how_to_undo_it() {
    let desk = Desk::new();
    let (before, model) = (
        desk.files(),
        Model::start(json!([{"tool": new_page()}, {"delay": 600}])).await,
    );
    let mut running = Process::spawn(&mut desk.command(&model, &["wiki", "research", "tides"]));
    eventually("the second turn", async || {
        model.requests().len() == 2 && running.log().contains("add_node Neaps")
    })
    .await;
    assert_eq!(running.stop().await.code(), Some(1));
    let said = running.line().await.unwrap();
    let id = said
        .split(['`', ' '])
        .find(|word| word.starts_with("1-"))
        .unwrap_or_else(|| panic!("{said}"));
    desk.home
        .run(&["wiki", "undo", id, "--wiki", "kb"])
        .await
        .ok();
    assert_eq!(desk.files(), before);
}

#[tokio::test]
async fn it_works_on_the_anthropic_runtime_and_with_searxng() {
    let desk = Desk::new();
    let search = Upstream::start(|_| async { axum::Json(json!({"results": [{"title": "Neaps", "url": "https://tides.example", "content": "x".repeat(900)}]})) }).await;
    let model = Model::start(script(&[&[
        call("web_search", json!({"query": "neap & spring"})),
        new_page(),
    ]]))
    .await;
    desk.home.adapter("claude", "anthropic", model.settings());
    desk.home.adapter(
        "web",
        "web-search",
        json!({"provider": "searxng", "base_url": search.url}),
    );
    let output = desk
        .home
        .run(&[
            "wiki",
            "research",
            "tides",
            "--wiki",
            "research=kb",
            "--verbose",
        ])
        .await
        .ok();
    assert_has(
        &output.stdout,
        "research: completed (2 turns; 30 tokens in, 15 out)\n\nAll done.",
    );
    assert_has(&output.stderr, r#"web_search {"query":"neap & spring"}"#);
    assert!(desk.has("wiki/concepts/neaps.md"));
    assert_eq!(search.requests()[0].query, "q=neap+%26+spring&format=json");
    let requests = model.requests();
    let results = &requests[1]["body"]["messages"][2]["content"];
    assert_eq!(each(results, "type"), ["tool_result"; 2]);
    assert_eq!(
        results[0]["content"],
        format!("Neaps\nhttps://tides.example\n{}", "x".repeat(500))
    );
    assert_lacks(&requests[2]["body"].to_string(), "tool_use");
}
