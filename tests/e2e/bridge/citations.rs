//! What the host does to a model's answer.

use support::{Model, assert_has, assert_lacks, each, json};

use super::{SEND, assert_refused, harbour};

const WIKI: &[&str] = &["--wiki", "harbour"];

#[tokio::test]
async fn a_streamed_answer_is_repaired_and_checked_like_a_whole_one() {
    let pieces = [
        "It \"stays moored\" in fog [",
        "1] and 【1",
        "】 [7](#cit",
        "ation-7). `a[",
        "1]` ",
        "“The ferry stays moored” [1]. Tides reach [1,",
        " 9]. “It sails at noon” [1]",
    ];
    let model = Model::start(json!([{"text": pieces, "repeat": true}])).await;
    let home = harbour();
    home.adapter("m", "openai", model.settings());
    let result = home.serve(WIKI).await.ask(json!({"query": "fog"})).await;
    let expected = "It \"stays moored\" in fog [1] and [1]. `a[1]` “The ferry stays moored” [1]. Tides reach [1, 9]. “It sails at noon” [1]";
    assert_eq!(
        result["answer"],
        expected.replace(" [1]", " [1](#citation-1)")
    );
    assert_eq!(
        result["citationChecks"],
        json!({"removed": [7], "repaired": 4, "doubtful": ["[1, 9]"], "quotations": [
            {"text": "The ferry stays moored", "citation": 1, "found": true},
            {"text": "It sails at noon", "citation": 1, "found": false},
        ]})
    );
    assert_eq!(result["citations"][0]["shown"], true);
    assert_eq!(
        each(&result["diagnostics"], "severity"),
        ["warning", "warning", "warning"]
    );

    let printed = home.run(&["ask", "fog", "--wiki", "harbour"]).await.ok();
    assert_eq!(model.requests().last().unwrap()["body"]["stream"], true);
    assert_eq!(printed.stdout.lines().next(), Some(expected));
    assert_has(&printed.stderr, "removed: [7]");
    assert_has(&printed.stderr, "kept and not checked: [1, 9]");
    assert_has(&printed.stderr, "“It sails at noon” is not in");
}

#[tokio::test]
async fn a_follow_up_is_searched_with_its_conversation() {
    let home = harbour();
    home.write("harbour/oil.md", "# Oil\n\nChange the oil weekly.\n");
    let server = home.serve(WIKI).await;
    let messages = json!([{"role": "user", "content": "What happens in fog?"}, {"role": "assistant", "content": "It waits."}]);
    assert_eq!(
        server.ask(json!({"query": "Why?"})).await["citations"],
        json!([])
    );
    for (query, first) in [("Why?", "harbour:fog"), ("Oil?", "harbour:oil")] {
        let result = server
            .ask(json!({"query": query, "messages": messages}))
            .await;
        assert_eq!(result["citations"][0]["id"], first);
    }
}

#[tokio::test]
async fn a_question_that_nothing_matches_reaches_no_model() {
    let (home, model) = (harbour(), Model::saying("Invented.").await);
    home.adapter("m", "openai", model.settings());
    let result = home
        .serve(WIKI)
        .await
        .ask(json!({"query": "What is the capital of Peru?"}))
        .await;
    assert_has(result["answer"].as_str().unwrap(), "Not found");
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn hybrid_gives_the_evidence_when_every_model_fails() {
    let (home, model) = (
        harbour(),
        Model::start(json!([{"status": 500, "repeat": true}])).await,
    );
    home.adapter("a", "openai", model.settings())
        .adapter("b", "openai", model.settings());
    let server = home.serve(WIKI).await;
    let result = server.ask(json!({"query": "fog", "mode": "hybrid"})).await;
    let answer = result["answer"].as_str().unwrap();
    assert_has(answer, "[1](#citation-1)");
    assert_has(answer, "stays moored");
    assert_eq!(each(&result["diagnostics"], "scope"), ["runtime"]);
    assert_eq!(result["citations"][0]["shown"], false);
    assert_refused(
        &server.post(SEND, json!({"query": "fog"})).await,
        502,
        "chat_completions_failed",
    );
}

#[tokio::test]
async fn the_model_is_told_of_the_conversation() {
    let (home, model) = (harbour(), Model::saying("Wait [1].").await);
    home.adapter("m", "openai", model.settings());
    let conversation = json!({"title": "Trip", "apiKey": "hush", "a": {"b": {"c": {"d": "deep"}}}});
    let message = json!({"role": "user", "contextId": "t1", "parts": [{"text": "fog"}], "metadata": {"llmwiki": {"sessionId": "s1"}}});
    let request = json!({"message": message, "turnId": "n1", "runtimeContext": {"conversation": conversation}});
    home.serve(WIKI).await.ask(request).await;
    let sent = model.requests().pop().unwrap();
    let asked = sent["body"]["messages"][1]["content"].as_str().unwrap();
    assert_has(
        asked,
        r#"{"threadId":"t1","sessionId":"s1","turnId":"n1","conversation":{"title":"Trip","a":{"b":{}}}}"#,
    );
    assert_lacks(asked, "hush");
}
