//! The ledger, a token's limits, and the strategies that go by price and speed.

use super::*;

fn counts(line: &Value) -> [&Value; 4] {
    ["calls", "failures", "input_tokens", "output_tokens"].map(|key| &line[key])
}

#[tokio::test]
async fn each_call_is_counted_once_under_its_caller_and_no_words_are_kept() {
    let turns =
        json!([{"status": 401}, {"text": "In fog [[fog]].", "usage": [100, 10], "repeat": true}]);
    let (home, model) = (Home::new(), Model::start(turns).await);
    add(
        &home,
        "m",
        "openai",
        &model,
        "price = { input = 2, output = 10.0 }",
        json!({}),
    );
    home.settings("[server]\naudit_log = true");
    let ada = token(&home, "ada").await;
    let mut server = serve(&home).await;
    server.token = ada;
    server.post(CHAT, saying("zebra")).await.expect(502);
    server.post(CHAT, saying("zebra")).await.ok();
    server.tool("ask", json!({"question": "zebra"})).await;
    assert_has(
        &server.process.line().await.unwrap(),
        r#""caller":"token:ada:"#,
    );
    assert_has(
        &server.get("/metrics").await.text,
        r#"pontoon_tokens_total{agent="m",direction="input"} 200"#,
    );
    assert!(server.process.stop().await.success());
    let curated = home
        .run(&[
            "wiki",
            "reason",
            "zebra",
            "--wiki",
            &super::context::long_wiki(&home),
            "--json",
        ])
        .await;
    let turns = model.requests().len() - 3;
    assert_eq!(curated.json()["usage"]["inputTokens"], 100 * turns);

    let callers = usage_by(&home, "caller").await["usage"].take();
    assert!(
        callers[1]["name"]
            .as_str()
            .unwrap()
            .starts_with("token:ada:"),
        "{callers}"
    );
    assert_eq!(counts(&callers[1]), [4, 1, 200, 20]);
    assert_eq!(callers[1]["cost_usd"], 0.0006);
    assert_eq!(callers[0]["name"], "owner");
    assert_eq!(callers[0]["input_tokens"], 100 * turns);
    assert!(each(&usage_by(&home, "tool").await["usage"], "name").contains(&"ask"));
    assert_eq!(
        each(&usage_by(&home, "model").await["usage"], "name"),
        ["mock"]
    );
    assert!(each(&usage_by(&home, "outcome").await["usage"], "name").contains(&"unauthorized"));
    assert_eq!(
        usage_by(&home, "day").await["total"]["input_tokens"],
        200 + 100 * turns
    );
    assert_has(
        &home.run(&["usage", "--since", "1d"]).await.ok().stdout,
        "$0.0006",
    );
    assert_has(
        &home
            .run(&["usage", "--since", "2999-01-01"])
            .await
            .ok()
            .stderr,
        "No calls",
    );

    let export = home.path("export").display().to_string();
    home.run(&["store", "export", &export]).await.ok();
    let rows = std::fs::read_to_string(&export).unwrap();
    assert!(
        rows.lines()
            .filter(|it| it.contains(r#""table":"usage""#))
            .all(|it| !it.contains("zebra"))
    );
    let other = Home::new();
    for _ in 0..2 {
        other.run(&["store", "import", &export]).await.ok();
    }
    assert_eq!(usage_by(&other, "caller").await["usage"], callers);
}

#[tokio::test]
async fn a_reply_without_a_count_is_estimated_so_that_a_budget_holds() {
    let broken = json!({"text": ["word ".repeat(60), "more"], "cut": 2});
    let model = Model::start(json!([broken, {"text": "Hi", "usage": [0, 0]}])).await;
    let home = home_with(&model);
    let ada = token(&home, "ada --budget 100/day").await;
    let mut server = serve(&home).await;
    server.token = ada;
    assert_has(
        &server.post(CHAT, asking("m", true)).await.text,
        "broke off",
    );
    let refusal = server.post(CHAT, direct()).await;
    assert_eq!(refusal.expect(429)["error"]["code"], "budget_exceeded");
    assert!(
        refusal
            .header("retry-after")
            .unwrap()
            .parse::<u32>()
            .unwrap()
            <= 86_400
    );
    server.get("/v1/models").await.ok();
    server.process.stop().await;
    ask(&home).await.ok();
    assert_eq!(
        usage_by(&home, "adapter").await["total"]["estimated_calls"],
        2
    );
}

#[tokio::test]
async fn a_spent_budget_stops_a_loop_that_is_under_way() {
    let reading = json!({"tool": {"name": "get_index"}, "usage": [200, 0], "repeat": true});
    let (home, model) = (Home::new(), Model::start(json!([reading])).await);
    add(
        &home,
        "m",
        "openai",
        &model,
        "price = { input = 1000, output = 0 }",
        json!({}),
    );
    let ada = token(&home, "ada --budget 0.3usd/month").await;
    let mut server = serve(&home).await;
    server.token = ada;
    assert_has(
        &server
            .tool("ask", json!({"question": QUESTION}))
            .await
            .to_string(),
        "budget of 0.3 USD/month",
    );
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn a_token_expires() {
    let home = Home::new();
    assert_has(
        &home
            .run(&["token", "add", "old", "--expires", "2020-01-01"])
            .await
            .exits(1)
            .stderr,
        "expired already",
    );
    let (lasting, brief) = (
        token(&home, "lasting --expires 30d").await,
        token(&home, "brief --expires 3s").await,
    );
    let mut server = serve(&home).await;
    server.token = brief;
    eventually("the expiry", async || {
        server.get("/v1/models").await.text.contains("has expired")
    })
    .await;
    server.token = lasting;
    server.get("/v1/models").await.ok();
    assert_has(&home.run(&["token", "list"]).await.ok().stdout, "expired");
}

#[tokio::test]
async fn a_host_that_cannot_store_usage_still_answers() {
    let model = Model::saying("In fog [1].").await;
    let home = home_with(&model);
    home.write("file", "");
    home.settings(&format!(
        "[store]\npath = {:?}",
        home.path("file/pontoon.db")
    ));
    let told = ask(&home).await.ok();
    assert_has(&told.stdout, "In fog");
    assert_has(&told.stderr, "usage cannot be recorded");
}

#[tokio::test]
async fn old_hours_are_removed_but_not_those_of_a_budget() {
    let model = Model::saying("In fog [1].").await;
    let home = home_with(&model);
    home.settings("[usage]\nkeep = '2d'");
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let row = |(caller, days): (&str, i64)| {
        let values = json!({
            "hour": now - days * 86_400_000, "process": "p", "caller": caller, "kind": "runtime", "adapter": "m",
            "name": "mock", "outcome": "ok", "calls": 1, "elapsed_ms": 1, "input_tokens": 1, "output_tokens": 1,
            "estimated_calls": 0, "unpriced_calls": 0, "cost_nanos": 0,
        });
        format!("{}\n", json!({"row": {"table": "usage", "values": values}}))
    };
    let rows = [("new", 1), ("old", 3), ("token:new", 20), ("token:old", 40)]
        .map(row)
        .concat();
    let (head, end) = (
        json!({"pontoon_store": {"format": 1}}),
        json!({"end": {"rows": 4}}),
    );
    home.write("export", format!("{head}\n{rows}{end}\n"));
    home.run(&["store", "import", "export"]).await.ok();
    ask(&home).await.ok();
    assert_eq!(
        each(&usage_by(&home, "caller").await["usage"], "name"),
        ["new", "owner", "token:new"]
    );
}

#[tokio::test]
async fn cheapest_and_fastest_choose_and_say_why() {
    let slow = Model::start(json!([{"text": "Slow.", "delay": 1, "repeat": true}])).await;
    let (home, quick) = (Home::new(), Model::saying("Quick.").await);
    add(
        &home,
        "cheap",
        "openai",
        &slow,
        "weight = 200\nprice = { input = 1, output = 5 }",
        json!({}),
    );
    add(
        &home,
        "quick",
        "openai",
        &quick,
        "price = { input = 3, output = 15 }",
        json!({}),
    );
    home.settings("[routing]\nstrategy = 'fastest'");
    let route = home
        .run(&["route", "--runtime", "--strategy", "cheapest", "--json"])
        .await
        .ok()
        .json()["route"]
        .take();
    assert_eq!(
        route["reason"],
        "it has a price of $2 for a million tokens, the lowest of those able"
    );
    assert_eq!(
        route["passed_over"][0]["reason"],
        "in reserve, with a price of $6 for a million tokens"
    );
    let server = serve(&home).await;
    for expected in ["cheap", "quick", "quick"] {
        assert_eq!(
            server.post(CHAT, direct()).await.ok()["answered_by"]["runtime"],
            expected
        );
    }
    assert_has(
        &server.ask(json!({"query": QUESTION})).await["steps"].to_string(),
        "ms, the least of those able",
    );
}

#[tokio::test]
async fn calls_that_wait_are_held_to_the_budget_and_follow_ups_are_not() {
    let model =
        Model::start(json!([{"text": "Hi", "usage": [100, 10], "delay": 0.3, "repeat": true}]))
            .await;
    let home = Home::new();
    add(
        &home,
        "m",
        "openai",
        &model,
        "max_concurrent = 1",
        json!({}),
    );
    let ada = token(&home, "ada --budget 100/day").await;
    let mut server = serve(&home).await;
    server.token = ada;
    let replies = futures_util::future::join_all([0; 6].map(|_| server.post(CHAT, direct()))).await;
    assert_eq!(replies.iter().filter(|it| it.status == 429).count(), 5);
    let asked = server
        .tool("llmwiki_agent_run", json!({"query": QUESTION}))
        .await;
    assert_has(&asked.to_string(), "spent its budget");
    assert_eq!(
        server.tool("llmwiki_list_sources", json!({})).await["isError"],
        false
    );
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn a_call_that_a_stop_cuts_short_is_recorded() {
    let model = Model::start(json!([{"text": "Late.", "delay": 50}])).await;
    let home = home_with(&model);
    home.settings("[server]\ndrain = '100ms'");
    let mut server = serve(&home).await;
    tokio::spawn(
        server
            .request(reqwest::Method::POST, CHAT)
            .json(&direct())
            .send(),
    );
    eventually("the call", async || model.requests().len() == 1).await;
    server.process.stop().await;
    let outcomes = usage_by(&home, "outcome").await["usage"].take();
    assert_eq!(each(&outcomes, "name"), ["cancelled"]);
    assert_eq!(outcomes[0]["estimated_calls"], 1);
}
