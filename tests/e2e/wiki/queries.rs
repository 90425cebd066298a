//! `query_pages`, and the same filters on searches and questions.

use super::*;

in_every_form!(a_query_filters_sorts_counts_and_pages);

async fn a_query_filters_sorts_counts_and_pages(form: Form) {
    let home = form.tea();
    for (name, fields) in [
        ("a", "year: 2022\nstatus: unread"),
        ("b", "year: '2022'\nstatus: read"),
        ("c", "year: 2021\nstatus: unread"),
        ("d", "year: 2022"),
    ] {
        home.write(
            &format!("tea/wiki/papers/{name}.md"),
            format!("---\n{fields}\n---\n- [ ] Read {name}\n"),
        );
    }
    let mut mcp = home.mcp(&WIKI).await;
    for (query, reply) in [
        (
            json!({"where": {"status": "unread", "year": 2022}}),
            "1 page in all.\npath | title | status | year\npapers/a.md | a | unread | 2022",
        ),
        (
            json!({"where": {"status": null}, "open_tasks": true, "fields": []}),
            "1 page in all.\npath | title\npapers/d.md | d\n  4: - [ ] Read d",
        ),
        (
            json!({"folder": "papers", "count_by": "year"}),
            "4 pages in all.\nyear | pages\n2022 | 3\n2021 | 1",
        ),
        (
            json!({"folder": "wiki/papers", "sort": "year,-title", "fields": [], "limit": 2, "offset": 1}),
            "4 pages in all.\npath | title\npapers/d.md | d\npapers/b.md | b\n[Rows 2-3 of 4. For more, call again with offset 3.]",
        ),
        (
            json!({"where": {"yaer": 2022}}),
            "No page matches.\nNo page has the field `yaer`. Near fields: year.",
        ),
    ] {
        assert_eq!(says(&mut mcp, "query_pages", query).await, reply);
    }
    assert_has(
        &refuses(
            &mut mcp,
            "query_pages",
            json!({"where": {"year": {"after": 1}}}),
        )
        .await,
        "use gt, gte",
    );
    let answer = says(
        &mut mcp,
        "llmwiki_agent_run",
        json!({"query": "steep minutes", "where": {"title": "Green tea"}}),
    )
    .await;
    assert!(
        answer.contains("2 minutes") && !answer.contains("3 minutes"),
        "{answer}"
    );
    for mode in ["literal", "ranked"] {
        let found = says(
            &mut mcp,
            "search_wiki",
            json!({"query": "Steep", "mode": mode, "tags": ["china"]}),
        )
        .await;
        assert!(
            found.contains("oolong.md") && !found.contains("green-tea.md"),
            "{found}"
        );
    }
}

#[tokio::test]
async fn the_commands_take_the_same_filters() {
    let home = tea();
    let query = [
        "query",
        "--where",
        "tags=leaf|ware",
        "--where",
        "title!=Teapot",
        "--where",
        "type=concept",
        "--sort",
        "-title",
        "--fields",
        "tags",
        "--json",
    ];
    let found = wiki(&home, &query).await.ok().json();
    assert_eq!(each(&found["pages"], "title"), ["Oolong", "Green tea"]);
    assert_eq!(
        found["pages"][0]["fields"],
        json!({"tags": ["leaf", "china"]})
    );
    assert_has(
        &wiki(&home, &["query", "--where", "year"])
            .await
            .exits(2)
            .stderr,
        "has no operator",
    );
    for command in [&["wiki", "search"][..], &["ask", "--evidence-only"]] {
        let found = home
            .run(&[command, &["steep minutes", "--tag", "china"], &WIKI].concat())
            .await
            .ok()
            .stdout;
        assert!(
            found.contains("oolong.md") && !found.contains("green-tea.md"),
            "{found}"
        );
    }
}

#[tokio::test]
async fn a_source_that_cannot_filter_is_not_taken_to_have_done_so() {
    let home = Home::new();
    let script = "from pontoon_plugin import Plugin\nPlugin(search=lambda _: [{'title': 'a', 'text': 'Steep it.'}]).run()\n";
    home.plugin(&home.write("plain.py", script));
    assert_has(&home.run(&["ask", "steep"]).await.ok().stdout, "Steep it.");
    let filtered = home.run(&["ask", "steep", "--folder", "x"]).await.exits(1);
    assert_has(&filtered.stderr, "cannot filter");
    assert_lacks(&filtered.stdout, "Steep it.");
}

#[tokio::test]
async fn the_model_of_a_filtered_question_sees_no_other_page() {
    let home = tea();
    let read = json!({"tool": [{"name": "read_page", "args": {"name": "green-tea"}}, {"name": "search_wiki", "args": {"query": "Steep"}}]});
    let model = Model::start(json!([read, {"text": "Three minutes."}])).await;
    home.adapter("mock", "openai", model.settings());
    let mut mcp = home.mcp(&WIKI).await;
    let none = says(
        &mut mcp,
        "ask",
        json!({"question": "How long?", "folder": "pots"}),
    )
    .await;
    assert!(
        none.starts_with("Not found.") && model.requests().is_empty(),
        "{none}"
    );
    says(
        &mut mcp,
        "ask",
        json!({"question": "How long?", "tags": ["china"]}),
    )
    .await;
    let seen = model.requests()[1].to_string();
    assert!(
        seen.contains("3 minutes") && !seen.contains("2 minutes"),
        "{seen}"
    );
}
