use axum::Json;

use super::*;

const QUESTION: &str = "Where are ferry tickets refunded?";

fn two_wikis() -> Home {
    let home = harbour();
    home.write("a/code.md", "# Tracker\n\nFile tickets for bugs.\n");
    home.write("a/tea.md", "# Tea\n\nGreen.\n");
    home
}

#[tokio::test]
async fn the_strongest_wiki_leads_and_is_named() {
    let (home, wikis) = (two_wikis(), ["--wiki", "a", "--wiki", "w"]);
    let server = home.serve(&wikis).await;
    let result = server.ask(json!({"query": QUESTION})).await;
    assert_eq!(each(&result["citations"], "id"), ["w:fog", "a:code"]);
    assert!(text(&result).starts_with("**Fog** (w) [1](#citation-1)"));
    assert_lacks(text(&result), "Tracker");
    let step = |id: &str| {
        let mut steps = result["steps"].as_array().unwrap().iter();
        steps.find(|it| it["id"] == id).unwrap()["citationIds"].clone()
    };
    assert_eq!(
        (step("tool-a"), step("tool-w")),
        (json!(["a:code"]), json!(["w:fog"]))
    );

    for (tool, arguments) in [
        ("search_wiki", json!({"query": QUESTION})),
        ("find_page", json!({"topic": "tickets refunded"})),
    ] {
        let found = server.tool(tool, arguments).await;
        let said = found["content"][0]["text"].as_str().unwrap();
        assert!(said.starts_with("=== wiki w ==="), "{said}");
        assert_lacks(said, "Not found");
    }
}

#[tokio::test]
async fn a_word_is_unknown_only_if_no_wiki_has_it() {
    let output = ask(
        &two_wikis(),
        "bugs zeppelin heron quasar trombone",
        &["--wiki", "a"],
    )
    .await;
    assert_has(
        &output.stdout,
        "No page has “zeppelin”, “quasar” or “trombone”.",
    );
}

#[tokio::test]
async fn a_source_that_states_no_strength_keeps_its_place_and_is_estimated() {
    let remote = Upstream::start(async |_| {
        Json(json!({"evidence": [
            {"page_id": "x", "title": "Lunch", "snippet": "Soup tickets."},
            {"page_id": "y", "title": "Parking", "snippet": "Behind the shed."},
        ]}))
    })
    .await;
    let home = two_wikis();
    home.adapter("0", "remote", json!({"url": remote.url}));
    let sources = [
        "--wiki", "a", "--source", "0", "--source", "a", "--source", "w", "--json",
    ];
    let result = ask(&home, QUESTION, &sources).await.json();
    assert_eq!(
        each(&result["citations"], "id"),
        ["0:x", "0:y", "w:fog", "a:code"]
    );
    assert!(text(&result).starts_with("**Fog** (w) [3](#citation-3)"));

    let result = ask(&home, QUESTION, &["--source", "0", "--json"])
        .await
        .json();
    assert!(text(&result).starts_with("Not found"));
    assert_has(
        text(&result),
        "Nothing that was found has “ferry” or “refunded”.",
    );
}

#[tokio::test]
async fn another_pontoon_s_strengths_come_through() {
    let (far, question) = (harbour(), "Are tickets refunded by the heron?");
    let server = far.serve(&["--wiki", "w"]).await;
    let home = Home::new();
    home.adapter(
        "far",
        "remote",
        json!({"url": format!("{}/sources/w", server.url)}),
    );
    let near = home.run(&["ask", question, "--json"]).await.ok().json();
    let own = server.ask(json!({"query": question})).await;
    assert_eq!(
        near["citations"][0]["strength"],
        own["citations"][0]["strength"]
    );
    assert!(own["citations"][0]["strength"].as_f64().unwrap() < 1.0);
}
