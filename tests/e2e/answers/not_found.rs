use super::*;

const MONGOLIA: &str = "What is the capital of Mongolia?";

#[tokio::test]
async fn weak_evidence_is_no_answer() {
    assert_eq!(
        ask(&harbour(), MONGOLIA, &[]).await.stdout,
        "Not found: nothing in the sources matches this question well. No page has the word “Mongolia”.\n\n\
         The nearest pages:\n[1] Cars  cars.md:1-3\n"
    );
    let result = ask(&harbour(), MONGOLIA, &["--json"]).await.json();
    assert!(text(&result).ends_with("The nearest pages:\n\n- Cars [1](#citation-1)"));
    assert_eq!(each(&result["citations"], "path"), ["cars.md"]);
}

#[tokio::test]
async fn a_draft_s_words_are_unknown_to_whoever_may_not_see_it() {
    let home = harbour();
    home.write("w/plan.md", "---\ndraft: true\n---\nWe sail to Mongolia.\n");
    let server = home.serve(&["--wiki", "w"]).await;
    let result = server.ask(json!({"query": MONGOLIA})).await;
    assert_has(text(&result), "No page has the word “Mongolia”.");
}

#[tokio::test]
async fn a_model_is_still_asked_and_told() {
    let (home, model) = (harbour(), Model::saying("The pages do not say.").await);
    home.adapter("model", "openai", model.settings());
    let result = ask(&home, MONGOLIA, &["--json"]).await.json();
    assert!(text(&result).starts_with("The pages do not say."));
    assert_eq!(each(&result["diagnostics"], "phase"), ["evidence"]);
    assert_has(&model.requests()[0].to_string(), "The evidence is weak");
    assert_has(
        &ask(&home, MONGOLIA, &[]).await.stderr,
        "the evidence is weak",
    );

    let result = ask(&home, "Where does the heron stand?", &["--json"])
        .await
        .json();
    assert_eq!(result["diagnostics"], json!([]));
    assert_lacks(&model.requests()[2].to_string(), "The evidence is weak");
}

#[tokio::test]
async fn the_tools_say_so_too() {
    let home = harbour();
    home.write("w/of.md", "# Order of sailing\n\nBy turns.\n");
    let server = home.serve(&["--wiki", "w"]).await;
    for (tool, key) in [("search_wiki", "query"), ("find_page", "topic")] {
        let said = async |words: &str| {
            let result = server.tool(tool, json!({key: words})).await;
            result["content"][0]["text"].as_str().unwrap().to_owned()
        };
        let weak = said("capital of Mongolia").await;
        assert!(weak.starts_with("Not found"), "{weak}");
        assert_has(&weak, "“Mongolia”. The nearest page:");
        assert_has(&weak, "cars.md");
        assert_lacks(&said("the herons").await, "Not found");
    }
}

#[tokio::test]
async fn only_a_follow_up_without_a_subject_gets_the_earlier_pages() {
    let home = harbour();
    let server = home.serve(&["--wiki", "w"]).await;
    let after_fog = async |question: &str| {
        let messages = json!([
            {"role": "user", "content": "Who moors the ferry in fog?"},
            {"role": "assistant", "content": "The skipper."},
            {"role": "user", "content": question},
        ]);
        let result = server
            .ask(json!({"query": question, "messages": messages}))
            .await;
        text(&result).to_owned()
    };
    assert_has(&after_fog("Why?").await, "the skipper moors");
    for (question, start) in [
        ("Who won the football match?", "Not found"),
        (MONGOLIA, "Not found"),
        ("Where is the heron?", "**Birds**"),
    ] {
        let said = after_fog(question).await;
        assert!(said.starts_with(start), "{said}");
        assert_lacks(&said, "Fog");
    }
}

#[tokio::test]
async fn a_one_word_follow_up_is_read_in_the_conversation_s_language() {
    let home = Home::new();
    home.write(
        "w/nebel.md",
        "# Nebel\n\nDie Fähre legt bei Nebel nicht ab.\n",
    );
    let server = home.serve(&["--wiki", "w"]).await;
    let messages = json!([{"role": "user", "content": "Wann legt die Fähre nicht ab?"}]);
    let result = server
        .ask(json!({"query": "Warum?", "messages": messages}))
        .await;
    assert_has(text(&result), "> Die Fähre legt");
}

#[tokio::test]
async fn the_words_of_a_secret_are_not_named() {
    let home = harbour();
    let model = Model::saying("Unwanted.").await;
    let mut settings = model.settings();
    settings["api_key"] = json!("correct horse staple");
    home.adapter("model", "openai", settings);
    let output = ask(
        &home,
        "Is correct horse staple a zebra?",
        &["--evidence-only"],
    )
    .await;
    assert!(
        output.stdout.ends_with("No page has the word “zebra”.\n"),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_retired_page_that_answers_is_not_declined() {
    let (home, question) = (Home::new(), "winter ticket surcharge");
    for at in 0..4 {
        home.write(&format!("w/p{at}.md"), "A ticket.\n");
    }
    home.write(
        "w/old.md",
        "---\nstatus: deprecated\n---\nThe winter ticket surcharge is two coins.\n",
    );
    for command in [&["ask"][..], &["wiki", "search"]] {
        let output = home
            .run(&[command, &[question, "--wiki", "w"]].concat())
            .await
            .ok();
        assert_has(&output.stdout, "two coins");
        assert_lacks(&output.stdout, "Not found");
    }
}

#[tokio::test]
async fn a_wiki_search_does_not_log_a_secret_word_by_word() {
    let home = Home::new().env("KEY", "zebra quokka Wombat");
    home.write(
        "wiki/fog.md",
        "# Fog\n\nThe ferry waits for the fog horn.\n",
    );
    home.settings(
        "server = { io_log = 'file', io_log_path = 'io.jsonl', token = { env = 'KEY' } }",
    );
    let mut server = home.serve(&["--wiki", "wiki"]).await;
    server.token = Some("zebra quokka Wombat".into());
    let query = json!({"query": "horn zebra quokka Wombat walrus"});
    assert_has(
        &server.tool("search_wiki", query).await.to_string(),
        "“quokka”",
    );
    let read =
        || std::fs::read_to_string(home.path(".config/pontoon/io.jsonl")).unwrap_or_default();
    eventually("the I/O log", async || read().ends_with('\n')).await;
    assert_has(&read(), "“walrus”");
    for word in ["zebra", "quokka", "wombat"] {
        assert_lacks(&read().to_lowercase(), word);
    }
}
