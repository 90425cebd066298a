//! A page that was retired comes after the current ones, and says so wherever it is shown.

use super::*;

const QUESTION: &str = "What is the winter storage fee?";
const MARK: &str = "(superseded by new-fee)";

async fn fees() -> Home {
    let home = Home::new();
    home.write(
        "tea/old-fee.md",
        "# Winter storage fee\n\nThe winter storage fee is 100.\n",
    );
    home.write(
        "tea/new-fee.md",
        "---\nstatus: current\nupdated: 2026-03-01\n---\n# Storage\n\nFrom this year the fee for winter storage is 250, paid at the office.\n",
    );
    wiki(
        &home,
        &["purge", "--slugs", "old-fee", "--superseded-by", "new-fee"],
    )
    .await
    .ok();
    home
}

#[track_caller]
fn assert_current_first(reply: &str) {
    let (new, old) = (reply.find("is 250"), reply.find("is 100"));
    assert!(new.is_some() && new < old, "{reply}");
    assert_has(reply, "superseded by new-fee");
}

#[tokio::test]
async fn searches_and_answers_lead_with_the_current_page() {
    let home = fees().await;
    assert_current_first(
        &home
            .run(&["ask", QUESTION, "--wiki", "tea"])
            .await
            .ok()
            .stdout,
    );
    assert_current_first(&wiki(&home, &["search", QUESTION]).await.ok().stdout);
    let server = home.serve(&WIKI).await;
    assert_current_first(&server.ask(json!({"query": QUESTION})).await.to_string());
    assert_current_first(
        &server
            .post("/sources/tea/search", json!({"query": QUESTION}))
            .await
            .text,
    );
    for query in ["winter storage", QUESTION] {
        assert_current_first(&text_of(
            &server.tool("search_wiki", json!({"query": query})).await,
            false,
        ));
    }
    let found = text_of(
        &server
            .tool("find_page", json!({"topic": "Winter storage fee"}))
            .await,
        false,
    );
    assert_has(&found, "is 250");
    assert_lacks(&found, "is 100");
    for (tool, arguments) in [
        ("read_page", json!({"name": "old-fee", "section": "Winter"})),
        ("list_pages", json!({})),
        ("llmwiki_read", json!({"pageId": "old-fee"})),
    ] {
        assert_has(&text_of(&server.tool(tool, arguments).await, false), MARK);
    }
}

#[tokio::test]
async fn a_model_gets_each_pages_status_and_date_also_from_another_host() {
    let (home, model) = (fees().await, Model::saying("It was 100 [2].").await);
    let server = home.serve(&WIKI).await;
    let other = Home::new();
    other.adapter(
        "far",
        "remote",
        json!({"url": format!("{}/sources/tea", server.url)}),
    );
    other.adapter("model", "openai", model.settings());
    let said = other.run(&["ask", QUESTION]).await.ok().stdout;
    assert_eq!(said.matches(MARK).count(), 1, "{said}");
    let prompt = model.requests().pop().unwrap()["body"]["messages"][1]["content"].take();
    let prompt = prompt.as_str().unwrap();
    assert_current_first(prompt);
    assert_has(prompt, r#""status":"current","date":"2026-03-01""#);
    assert_has(
        prompt,
        r#""status":"invalidated","retired":"superseded by new-fee","file_saved":"20"#,
    );
}

#[tokio::test]
async fn purge_takes_one_selector_and_fails_for_a_page_that_it_did_not_find() {
    let home = fees().await;
    for second in [["--stale-before", "2030-01-01"], ["--query", "fees"]] {
        let refused = wiki(
            &home,
            &[&["purge", "--slugs", "new-fee"][..], &second].concat(),
        )
        .await;
        assert_has(&refused.exits(2).stderr, "cannot be used with");
    }
    assert_has(
        &wiki(&home, &["purge", "--slugs", "nwe-fee"])
            .await
            .exits(1)
            .stderr,
        "no page `nwe-fee`",
    );
    home.run(&[
        "as",
        "llm-wiki-ops",
        "purge",
        "--slugs",
        "nwe-fee",
        "--wiki",
        "./tea",
    ])
    .await
    .ok();
    assert_lacks(&read(&home, "tea/new-fee.md"), "invalidated");
}
