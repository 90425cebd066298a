//! What is found, on each edge, and whose text goes where.

use super::*;

#[tokio::test]
async fn a_page_is_found_without_its_words_on_every_edge() {
    let home = harbour();
    let _embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    assert!(paths(&server, QUESTION, "lexical").await.is_empty());
    assert_eq!(paths(&server, QUESTION, "hybrid").await, [FOG]);
    let nearest = search(&server, QUESTION, "vector").await.ok();
    assert_eq!(
        [
            &nearest["results"][0]["path"],
            &nearest["results"][0]["route"]
        ],
        [FOG, "vector"]
    );

    // An embedder is no model, so the answer is the passage: the nearest one, not the opening.
    let result = server.ask(json!({"query": QUESTION})).await;
    assert_has(result["answer"].as_str().unwrap(), "Nothing crosses");
    assert_eq!(result["citations"][0]["passages"][0]["startLine"], 5);
    let retrieval = json!({"schemaVersion": "llmwiki.retrieval.v1", "searchMode": "hybrid", "fallback": "none"});
    let result = server
        .ask(json!({"query": QUESTION, "retrieval": retrieval}))
        .await;
    assert_eq!(result["citations"][0]["path"], FOG);
    assert_has(
        &server
            .tool("search_wiki", json!({"query": QUESTION}))
            .await
            .to_string(),
        "fog.md:5-7",
    );
    assert_has(&home.run(&["ask", QUESTION]).await.ok().stdout, FOG);
    assert_has(
        &home.run(&["wiki", "search", QUESTION]).await.ok().stdout,
        FOG,
    );
    assert_has(
        &home
            .run(&["wiki", "search", "--keywords", QUESTION])
            .await
            .ok()
            .stderr,
        "Nothing matches",
    );
}

#[tokio::test]
async fn words_and_meaning_both_count_and_nonsense_finds_nothing() {
    let home = harbour();
    let _embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    assert_eq!(
        paths(&server, "skipper haze", "hybrid").await,
        [FOG, "birds.md"]
    );
    assert_eq!(
        paths(&server, "skipper fowl", "hybrid").await,
        ["birds.md", FOG]
    );
    assert!(paths(&server, "quantum lasagne", "hybrid").await.is_empty());
}

#[tokio::test]
async fn drafts_and_exclusions_stay_out() {
    let home = harbour();
    home.write("w/secret.md", "---\ndraft: true\n---\nFog, mist, haze.\n");
    for page in 0..5 {
        home.write(
            &format!("w/cao{page}.md"),
            "---\ndraft: true\n---\n渡船不开，请走桥。\n",
        );
    }
    let _embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    for mode in ["vector", "hybrid"] {
        assert_lacks(&search(&server, QUESTION, mode).await.text, "secret");
        let query = json!({"query": QUESTION, "mode": mode, "exclude_page_ids": ["fog"]});
        assert_lacks(
            &server
                .post("/sources/w/search", query)
                .await
                .ok()
                .to_string(),
            FOG,
        );
    }
}

#[tokio::test]
async fn a_wiki_goes_to_a_remote_embedder_only_when_its_settings_say_so() {
    let home = private_harbour();
    home.adapter("w", "wiki", json!({"path": home.path("w")}));
    home.write("open/tides.md", "# Tides\n\nAt noon.\n");
    home.adapter(
        "open",
        "wiki",
        json!({"path": home.path("open"), "embedders": "any"}),
    );
    let embedder = Embedder::of(&home).await;
    let server = home.serve(&[]).await;
    eventually("the other wiki", async || {
        server
            .process
            .log()
            .contains("wiki open: search by meaning is ready")
    })
    .await;

    assert_has(
        &search(&server, QUESTION, "hybrid").await.text,
        "may not go to a remote embedder",
    );
    assert_has(
        &home.run(&["wiki", "embed"]).await.exits(1).stderr,
        r#"embedders = "any""#,
    );
    assert_eq!(
        server
            .post("/sources/w/search", json!({"query": "fog"}))
            .await
            .ok()["results"][0]["path"],
        FOG
    );
    assert!(!is_advertised(&server).await);
    let sent = embedder.take().concat();
    assert_has(&sent, "At noon");
    assert!(!sent.contains("skipper") && !sent.contains("fog") && !sent.contains(QUESTION));
}

#[tokio::test]
async fn prefixes_and_the_key_are_sent() {
    let (home, embedder) = (harbour(), Embedder::start().await);
    let mut settings = embedder.settings("e5");
    settings["api_key"] = json!("dummy-key");
    home.adapter("vectors", "openai", settings);
    assert_has(
        &home.run(&["wiki", "search", QUESTION]).await.ok().stdout,
        FOG,
    );
    let sent = embedder.take();
    assert!(
        sent.contains(&"passage: # Fares\n\nA ticket costs two coins.".into()),
        "{sent:?}"
    );
    assert!(
        sent.contains(&"passage: Stoppages\n## Weather\n\nNothing crosses in fog or mist.".into()),
        "{sent:?}"
    );
    let last = embedder.upstream.requests().pop().unwrap();
    assert_eq!(
        last.body,
        json!({"model": "e5", "input": ["query: haze", format!("query: {PROBE}")], "encoding_format": "float"})
    );
    assert_eq!(
        [
            last.path.as_str(),
            last.headers["authorization"].to_str().unwrap()
        ],
        ["/embeddings", "Bearer dummy-key"]
    );
}

fn in_chinese(home: &Home, pages: usize) {
    home.write("w/wu.md", "# 停航\n\n大雾，渡船不开。\n");
    for page in 1..pages {
        home.write(
            &format!("w/piao{page}.md"),
            format!("# 票务 {page}\n\n船票，在渡船上买。\n"),
        );
    }
}

#[tokio::test]
async fn a_wiki_in_a_script_that_the_model_cannot_read_keeps_its_keyword_ranking() {
    let home = harbour();
    in_chinese(&home, 5);
    let embedder = Embedder::of(&home).await;
    let server = home.serve(&[]).await;
    for query in ["渡船", "大雾 fog", "skipper"] {
        let hybrid = falls_back(&server, query, "choose a multilingual one").await;
        assert_eq!(
            hybrid["results"],
            search(&server, query, "lexical").await.ok()["results"]
        );
    }
    assert_lacks(&embedder.take().concat(), "渡船");

    let home = harbour();
    in_chinese(&home, 5);
    let embedder = Embedder::of(&home).await;
    embedder.set(|it| it.reads_chinese = true);
    assert_eq!(paths(&ready(&home).await, "霾", "hybrid").await, ["wu.md"]);
}

#[tokio::test]
async fn a_few_unread_pages_are_still_found_by_their_words() {
    let home = harbour();
    in_chinese(&home, 1);
    let _embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    let found = falls_back(&server, "渡船", "the question's language").await;
    assert_eq!(each(&found["results"], "path"), ["wu.md"]);
    assert_eq!(paths(&server, "wu", "hybrid").await[0], "wu.md");
    assert_eq!(paths(&server, QUESTION, "hybrid").await, [FOG]);
}

#[tokio::test]
async fn a_wiki_behind_the_pipe_embeds_through_the_host() {
    let home = harbour();
    home.plugin(&library("wiki_fixture"));
    home.settings("[plugins.wiki_fixture]\nisolate = true");
    let _embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    assert_has(&server.get("/plugins").await.text, r#""subprocess""#);
    assert_eq!(paths(&server, QUESTION, "hybrid").await, [FOG]);
}

#[tokio::test]
async fn a_search_that_finds_lines_asks_no_embedder() {
    let home = harbour();
    let embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    embedder.take();
    assert_has(
        &server
            .tool("search_wiki", json!({"query": "heron"}))
            .await
            .to_string(),
        "1 matching line",
    );
    assert_eq!(embedder.take(), [""; 0]);
}

#[tokio::test]
async fn a_prefix_in_the_settings_replaces_the_usual_one() {
    let (home, embedder) = (harbour(), Embedder::start().await);
    let mut settings = embedder.settings("nomic-embed-text:latest");
    settings["passage_prefix"] = json!("");
    home.adapter("vectors", "openai", settings);
    home.run(&["wiki", "search", QUESTION]).await.ok();
    let sent = embedder.take();
    for text in ["search_query: haze", "# Fares\n\nA ticket costs two coins."] {
        assert!(sent.contains(&text.into()), "{sent:?}");
    }
}

#[tokio::test]
async fn pages_in_a_language_that_the_model_fails_go_by_keywords() {
    let home = harbour();
    home.write(
        "w/nebel.md",
        "# Nebel\n\nDie Fähre legt bei Nebel nicht ab, und das ist gut.\n",
    );
    let embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    let sent = embedder.take().concat();
    assert_has(&sent, "A ticket costs");
    assert_lacks(&sent, "Fähre");
    assert_eq!(paths(&server, "Fähren", "hybrid").await[0], "nebel.md");
    falls_back(
        &server,
        "Wann legt die Fähre nicht ab?",
        "the question's language",
    )
    .await;
}

#[tokio::test]
async fn a_page_that_answers_in_other_words_is_not_declined() {
    let home = harbour();
    let _embedder = Embedder::of(&home).await;
    assert_has(
        &home.run(&["ask", QUESTION]).await.ok().stdout,
        "Nothing crosses in fog",
    );
}

#[tokio::test]
async fn a_documents_page_is_found_without_its_words() {
    let home = harbour();
    let _embedder = Embedder::of(&home).await;
    fs::remove_file(home.path("w/fog.md")).unwrap();
    let pages = ["The skipper decides.", "Nothing crosses in fog or mist."];
    home.write("w/rules.pdf", crate::documents::pdf(&pages));
    let printed = home
        .run(&["ask", "--documents", QUESTION])
        .await
        .ok()
        .stdout;
    assert_has(&printed, "rules.pdf, page 2");

    let server = home.serve(&["--documents"]).await;
    home.write("w/later.txt", "Mist and fog.");
    eventually("the new file's vectors", async || {
        is_advertised(&server).await
            && paths(&server, QUESTION, "hybrid")
                .await
                .contains(&"later.txt".into())
    })
    .await;
}
