use super::*;

#[tokio::test]
async fn the_answering_passage_leads_and_each_has_its_own_lines() {
    let shown = ask(&harbour(), "Where are fog tickets refunded?", &[])
        .await
        .stdout;
    let expected =
        "[1] Fog  fog.md:9-11\n    ## Refunds\n\n    Tickets are refunded at the kiosk.\n";
    assert!(shown.starts_with(expected), "{shown}");

    let shown = ask(&harbour(), "skipper kiosk tickets", &[]).await.stdout;
    assert!(shown.starts_with(expected), "{shown}");
    assert_has(&shown, "\n  fog.md:5-7\n    ## Stopping\n");
}

#[tokio::test]
async fn the_matching_words_are_marked() {
    let home = harbour().env("CLICOLOR_FORCE", "1");
    let marked = "\u{1b}[33m\u{1b}[1mrefunded\u{1b}[0m at the kiosk";
    assert_has(&ask(&home, "refund", &[]).await.stdout, marked);
    let search = home.run(&["wiki", "search", "refund", "--wiki", "w"]).await;
    assert_has(&search.ok().stdout, marked);

    let result = ask(&harbour(), "ticket refund", &["--json"]).await.json();
    assert_eq!(
        result["citations"][0]["matches"],
        json!(["Refunds", "Tickets", "refunded"])
    );
    let server = home.serve(&["--wiki", "w"]).await;
    let found = server.tool("search_wiki", json!({"query": "kiosks"})).await;
    assert_has(&found.to_string(), "fog.md:9-11 (matches: kiosk)");
}

#[tokio::test]
async fn a_row_comes_with_its_header_for_people_and_for_models() {
    let home = harbour();
    let rows: String = (0..90)
        .map(|at| format!("| Stop{at} | {at} | 1{at} |\n"))
        .collect();
    home.write(
        "w/fares.md",
        format!("# Fares\n\n| Stop | Child | Adult |\n|---|---|---|\n{rows}"),
    );
    let shown = ask(&home, "Stop80", &[]).await.stdout;
    assert_eq!(
        shown.lines().nth(1),
        Some("    | Stop | Child | Adult |"),
        "{shown}"
    );
    assert_has(&shown, "| Stop80 | 80 | 180 |");
    let result = ask(&home, "Stop80", &["--json"]).await.json();
    assert_has(
        text(&result),
        "\n\n> | Stop | Child | Adult |\n> |---|---|---|\n> | Stop",
    );

    let model = Model::saying("180 [1].").await;
    home.adapter("model", "openai", model.settings());
    ask(&home, "Stop80", &[]).await;
    assert_has(
        &model.requests()[0].to_string(),
        r#"[\"| Stop | Child | Adult |"#,
    );
}

#[tokio::test]
async fn a_model_s_anchor_resolves_to_the_passage_that_it_cites() {
    let (home, question) = (harbour(), "skipper kiosk tickets");
    let model = Model::saying("The skipper moors it [1].").await;
    home.adapter("model", "openai", model.settings());
    assert!(
        ask(&home, question, &[])
            .await
            .stdout
            .ends_with("[1] Fog  fog.md:5-7\n")
    );

    let (home, model) = (
        harbour(),
        Model::saying("It is moored [1]. Go to the kiosk [1].").await,
    );
    home.adapter("model", "openai", model.settings());
    assert!(
        ask(&home, question, &[])
            .await
            .stdout
            .ends_with("fog.md:5-7,9-11\n")
    );
    let result = ask(&home, question, &["--json"]).await.json();
    assert_eq!(result["citations"][0]["anchors"], json!([1, 0]));
}
