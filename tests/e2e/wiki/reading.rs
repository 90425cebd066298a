//! Reading, finding and browsing pages, as an MCP client.

use super::*;

in_every_form!(
    pages_are_read_by_any_name_and_in_parts,
    pages_are_found_and_searched,
    the_wiki_is_browsed,
    long_replies_are_paged_and_lose_nothing,
);

async fn pages_are_read_by_any_name_and_in_parts(form: Form) {
    let home = form.tea();
    home.write(
        "tea/wiki/C# tea.md",
        "---\ntitle: Sharp\n---\nOpening.\n\n## Tea\n\nClosing.\n",
    );
    let mcp = &mut home.mcp(&WIKI).await;
    let whole = format!(
        "[[oolong]] concepts/oolong.md\n\n{OOLONG}\nBacklinks: [[index]], [[green-tea]], [[zanzibar]]"
    );
    let names = [
        "oolong",
        "Oolong",
        "concepts/oolong.md",
        "wiki/concepts/oolong.md",
        "[[oolong|a cup]]",
        "[[oolong\\|a cup]]",
        "![[oolong]]",
        "[[oolong#^age]]",
    ];
    for name in names {
        assert_eq!(
            says(mcp, "read_page", json!({"name": name})).await,
            whole,
            "{name}"
        );
    }
    assert_has(
        &says(mcp, "read_page", json!({"name": "[[C# tea]]"})).await,
        "Opening.",
    );

    for part in [
        json!({"name": "oolong", "section": "brewing"}),
        json!({"name": "[[oolong#Brewing]]"}),
        json!({"name": "oolong", "lines": "12-19"}),
    ] {
        let expected = ":12-19\n\n## Brewing\n\nSteep for 3 minutes in a [[teapot]].\n\n### Water\n\nJust off the boil.\n\nBacklinks";
        assert_has(&says(mcp, "read_page", part).await, expected);
    }
    for (wrong, cure) in [
        (json!({"name": "olong"}), "near names: [[oolong]]"),
        (
            json!({"name": "oolong", "section": "History"}),
            "Brewing; Water; Storage",
        ),
        (
            json!({"name": "oolong", "lines": "90-99"}),
            "it has lines 1-22",
        ),
        (
            json!({"name": "oolong", "lines": "0-2"}),
            "it has lines 1-22",
        ),
        (json!({}), "name"),
    ] {
        assert_has(&refuses(mcp, "read_page", wrong).await, cure);
    }
}

async fn pages_are_found_and_searched(form: Form) {
    let home = form.tea();
    let mcp = &mut home.mcp(&WIKI).await;
    let person = says(mcp, "find_page", json!({"topic": "lu yu"})).await;
    assert!(
        person.starts_with("[[lu-yu]]") && person.ends_with("Runners-up: [[green-tea]]"),
        "{person}"
    );
    assert!(
        says(mcp, "find_page", json!({"topic": "teapots"}))
            .await
            .starts_with("[[teapot]]")
    );
    assert_has(
        &says(mcp, "find_page", json!({"topic": "clay"})).await,
        "text fits best.\n[[teapot]]",
    );
    assert_has(
        &refuses(mcp, "find_page", json!({"topic": "ooolng"})).await,
        "[[oolong]]",
    );

    for (arguments, expected) in [
        (
            json!({"query": "CLAY"}),
            "entities/teapot.md\n  6: Clay holds heat.\n1 matching line.",
        ),
        (
            json!({"query": "CLAY", "case_sensitive": true}),
            "No line matches.",
        ),
        (
            json!({"query": "for . minutes", "mode": "literal"}),
            "No line matches.",
        ),
        (
            json!({"query": r"^steep for \d", "mode": "regex"}),
            "2 matching lines.",
        ),
        (
            json!({"query": "steep", "limit": 1}),
            "[Cut to 1 of 3 lines.",
        ),
        (
            json!({"query": "steep", "page_type": "recipe"}),
            "1 matching line.",
        ),
        (
            json!({"query": "Which (clay) holds \"heat?"}),
            "By rank:\n\n## Teapot\nentities/teapot.md:6-6",
        ),
        (json!({"query": "Wuyishan"}), "Nothing matches."),
    ] {
        assert_has(&says(mcp, "search_wiki", arguments).await, expected);
    }
    assert_has(
        &refuses(mcp, "search_wiki", json!({"query": "(", "mode": "regex"})).await,
        "unclosed group",
    );
}

async fn the_wiki_is_browsed(form: Form) {
    let home = form.tea();
    let mcp = &mut home.mcp(&WIKI).await;
    let latest = "## [2026-03-15] lint\n\nThird.";
    for (tool, arguments, expected) in [
        ("get_index", json!({}), TEA[1].1),
        ("get_overview", json!({}), TEA[2].1),
        (
            "list_types",
            json!({}),
            "concept: 2\nentity: 2\noverview: 1\nrecipes: 1",
        ),
        (
            "list_tags",
            json!({"page_type": "concept"}),
            "leaf: 2\nchina: 1",
        ),
        (
            "list_pages",
            json!({"page_type": "entity"}),
            "Pages: 2\n[[lu-yu]] A writer.\n[[teapot]] A vessel.",
        ),
        (
            "list_pages",
            json!({"tags": ["leaf", "#China"]}),
            "Pages: 1\n[[oolong]] A partly oxidised tea.",
        ),
        (
            "list_pages",
            json!({"tags": ["ware", "cloves"], "match": "or"}),
            "Pages: 2\n[[teapot]] A vessel.\n[[zanzibar]] Zanzibar blend",
        ),
        ("get_log", json!({"since": "2026-03-15"}), latest),
        (
            "get_log",
            json!({"limit": 1}),
            &format!("{latest}\n\n[The latest 1 of 3 entries. Raise `limit` for more.]"),
        ),
        (
            "read_source",
            json!({"path": "raw/harvest.txt"}),
            "Picked at Wuyishan.",
        ),
        (
            "read_source",
            json!({"path": "harvest.txt"}),
            "Picked at Wuyishan.",
        ),
        ("read_source", json!({"path": "raw"}), "harvest.txt"),
    ] {
        assert_eq!(
            says(mcp, tool, arguments).await.trim(),
            expected.trim(),
            "{tool}"
        );
    }
    assert_has(
        &refuses(mcp, "get_log", json!({"since": "last week"})).await,
        "YYYY-MM-DD",
    );
    home.write(
        "tea/raw/scan.png",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01",
    );
    assert_has(
        &refuses(mcp, "read_source", json!({"path": "scan.png"})).await,
        "not text",
    );
    let report = says(mcp, "validate_wiki", json!({"path": "recipes"})).await;
    assert_has(
        &report,
        "recipes/zanzibar.md:6: note: `nutmeg` is a missing page",
    );
    assert_lacks(&report, "entities/");
}

async fn long_replies_are_paged_and_lose_nothing(form: Form) {
    let home = form.tea();
    let body: String = (0..400)
        .map(|line| format!("第{line}行 {}\n", "茶".repeat(line % 50)))
        .collect();
    home.write("tea/wiki/long.md", &body);
    home.adapter("wiki-tools", "wiki-tools", json!({"reply_chars": 2000}));
    let mcp = &mut home.mcp(&WIKI).await;
    let (mut read, mut offset) = (String::new(), 0);
    loop {
        let reply = says(mcp, "read_page", json!({"name": "long", "offset": offset})).await;
        let Some((part, notice)) = reply.split_once("\n[Cut at character ") else {
            read += &reply;
            break;
        };
        assert!(part.chars().count() <= 2000);
        read += part;
        offset = notice
            .rsplit(' ')
            .next()
            .unwrap()
            .trim_end_matches(".]")
            .parse()
            .unwrap();
    }
    assert!(offset > 8000);
    assert_eq!(read, format!("[[long]] long.md\n\n{body}\nBacklinks: none"));
    assert_has(
        &refuses(mcp, "read_page", json!({"name": "long", "offset": 999_999})).await,
        "past the reply's end",
    );
}
