//! The tools, instructions and resources, as an MCP client sees them.

use super::*;

in_every_form!(
    the_plugin_has_this_form,
    twelve_read_only_tools_are_listed_in_under_10_kb,
    only_tools_that_can_work_and_are_chosen_are_listed,
    pages_are_read_by_any_name_and_in_parts,
    pages_are_found_and_searched,
    the_wiki_is_browsed,
    long_replies_are_paged_and_lose_nothing,
    pages_are_resources,
    several_wikis_share_the_tools,
);

const TWELVE: [&str; 12] = [
    "get_index",
    "find_page",
    "search_wiki",
    "read_page",
    "list_pages",
    "list_types",
    "list_tags",
    "get_log",
    "read_source",
    "validate_wiki",
    "get_overview",
    "ask",
];

async fn the_plugin_has_this_form(form: Form) {
    let listing = form
        .tea()
        .run(&["plugin", "list", "--json"])
        .await
        .ok()
        .json();
    let ready = listing["plugins"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["name"] == "wiki" && it["state"] == "ready");
    let expected = ["linked", "library", "subprocess"][form as usize];
    assert_eq!(each(&ready.cloned().collect(), "form"), [expected]);
}

async fn twelve_read_only_tools_are_listed_in_under_10_kb(form: Form) {
    let (home, model) = (form.tea(), Model::saying("Unused.").await);
    home.adapter("model", "openai", model.settings())
        .plugin(&repo("examples/plugins/reviser.py"));
    home.adapter(
        "wiki-tools",
        "wiki-tools",
        json!({"sets": ["read", "browse", "validate", "ask"]}),
    );
    let mut mcp = home.mcp(&WIKI).await;
    let tools = tool_list(&mut mcp).await;
    for name in TWELVE {
        let tool = tools
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .expect(name);
        assert_eq!(tool["annotations"]["readOnlyHint"], true, "{name}");
        assert_eq!(tool["inputSchema"]["type"], "object", "{name}");
    }
    assert!(each(&tools, "name").contains(&"ask_agent"), "{tools}");
    assert!(
        tools.to_string().len() < 10_000,
        "{} bytes",
        tools.to_string().len()
    );
    assert_has(
        mcp.greeting["instructions"].as_str().unwrap(),
        "Name each page after its subject.",
    );
}

async fn only_tools_that_can_work_and_are_chosen_are_listed(form: Form) {
    let home = form.tea();
    home.write("bare/note.md", "A note.\n");
    let listed = async |args: &[&str]| {
        let tools = tool_list(&mut home.mcp(args).await).await;
        TWELVE
            .into_iter()
            .filter(|name| each(&tools, "name").contains(name))
            .collect::<Vec<_>>()
    };
    assert!(listed(&[]).await.is_empty());
    assert_eq!(
        listed(&["--wiki", "bare"]).await,
        ["get_index", "search_wiki", "read_page", "validate_wiki"]
    );
    home.adapter("wiki-tools", "wiki-tools", json!({"sets": ["read"]}));
    assert_eq!(listed(&WIKI).await, TWELVE[..4]);
    assert_has(&wiki(&home, &["list", "tags"]).await.ok().stdout, "china");
}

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

async fn pages_are_resources(form: Form) {
    let home = form.tea();
    (0..600).for_each(|number| {
        drop(home.write(
            &format!("tea/wiki/lots/é {number}?.md"),
            format!("Lot {number}.\n"),
        ))
    });
    let mcp = &mut home.mcp(&WIKI).await;
    let (mut uris, mut params) = (std::collections::BTreeSet::new(), json!({}));
    loop {
        let list = mcp.request("resources/list", params).await["result"].take();
        assert!(
            each(&list["resources"], "uri")
                .into_iter()
                .all(|uri| uris.insert(uri.to_owned()))
        );
        let Some(cursor) = list["nextCursor"].as_str() else {
            break;
        };
        params = json!({"cursor": cursor});
    }
    assert_eq!(uris.len(), 608);
    for (path, text) in [
        ("concepts/oolong.md", OOLONG),
        ("index.md", TEA[1].1),
        ("lots/%C3%A9%207%3F.md", "Lot 7.\n"),
    ] {
        let uri = format!("wiki://tea/{path}");
        assert!(uris.contains(&uri), "{uri}");
        assert_eq!(
            mcp.request("resources/read", json!({"uri": uri})).await["result"]["contents"][0]["text"],
            text
        );
    }
}

async fn several_wikis_share_the_tools(form: Form) {
    let home = form.tea();
    home.write("coffee/espresso.md", "Never steep it.\n");
    let mcp = &mut home.mcp(&["--wiki", "tea", "--wiki", "coffee"]).await;
    let tools = tool_list(mcp).await;
    let search = tools
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "search_wiki")
        .unwrap();
    assert_eq!(
        search["inputSchema"]["properties"]["wiki"]["description"],
        "coffee or tea"
    );
    let both = says(mcp, "search_wiki", json!({"query": "steep"})).await;
    assert_has(&both, "=== wiki coffee ===\nespresso.md");
    assert_has(&both, "=== wiki tea ===\nconcepts/green-tea.md");
    assert_lacks(
        &says(mcp, "search_wiki", json!({"query": "steep", "wiki": "tea"})).await,
        "espresso",
    );
    assert_has(
        &says(mcp, "read_page", json!({"name": "teapot"})).await,
        "Clay",
    );
    assert_has(
        &refuses(mcp, "read_page", json!({"name": "olong"})).await,
        "[[oolong]]",
    );
    assert_has(
        &refuses(mcp, "get_index", json!({"wiki": "cocoa"})).await,
        "choose from coffee, tea",
    );

    fs::remove_dir_all(home.path("coffee")).unwrap();
    let is_reported = async || {
        says(mcp, "search_wiki", json!({"query": "steep"}))
            .await
            .contains("=== wiki coffee ===\nError: ")
    };
    eventually("the lost wiki to be reported", is_reported).await;
}

#[tokio::test]
async fn a_vault_may_keep_its_special_files_in_wiki() {
    let home = tea();
    home.write("tea/.obsidian/app.json", "{}");
    home.write("tea/wiki/loose.md", "Of no type.\n");
    for name in ["CLAUDE.md", "index.md", "log.md", "overview.md"] {
        fs::rename(
            home.path(&format!("tea/{name}")),
            home.path(&format!("tea/wiki/{name}")),
        )
        .unwrap();
    }
    let mcp = &mut home.mcp(&WIKI).await;
    assert_has(
        mcp.greeting["instructions"].as_str().unwrap(),
        TEA[0].1.trim(),
    );
    let more = says(mcp, "more_tools", json!({})).await;
    assert!(more.contains("get_log(") && more.contains("get_overview("));
    for (tool, expected) in [
        ("get_index", TEA[1].1),
        ("get_overview", TEA[2].1),
        (
            "list_types",
            "concept: 2\nentity: 2\noverview: 1\nrecipes: 1",
        ),
    ] {
        assert_eq!(says(mcp, tool, json!({})).await, expected.trim());
    }
    assert_has(&says(mcp, "get_log", json!({})).await, "Third.");
    let pages = says(mcp, "list_pages", json!({})).await;
    assert_lacks(&pages, "[[log]]");
    assert_lacks(&pages, "[[index]]");
    let found = async || {
        let info = wiki(&home, &["info", "--json"]).await.ok().json();
        json!([
            info["index"],
            info["log"],
            info["overview"],
            info["conventions"]
        ])
    };
    assert_eq!(found().await, json!([true, true, true, "wiki/CLAUDE.md"]));

    home.write(
        "tea/.obsidian/app.json",
        r#"{"userIgnoreFilters": ["wiki/overview.md"]}"#,
    );
    assert_eq!(found().await, json!([true, true, false, "wiki/CLAUDE.md"]));
    assert!(!lists(&mut home.mcp(&WIKI).await, "get_overview").await);
}

#[tokio::test]
async fn a_misspelt_type_or_tag_gets_the_near_ones() {
    let home = tea();
    let mcp = &mut home.mcp(&WIKI).await;
    let near_type = "No page has the type `recipse`. Near types: recipes.";
    let near_tag = "No page has the tag `chnia`. Near tags: china.";
    for (filter, expected) in [
        (json!({"page_type": "recipse"}), format!("No page matches.\n{near_type}")),
        (json!({"tags": ["leaf", "#Chnia"]}), format!("No page matches.\n{near_tag}")),
        (
            json!({"tags": ["ware", "chnia"], "match": "or"}),
            format!("Pages: 1\n[[teapot]] A vessel.\n{near_tag}"),
        ),
        (
            json!({"tags": ["zzz"]}),
            "No page matches.\nNo page has the tag `zzz`. Commonest tags: china, leaf, cloves, ware.".into(),
        ),
        (json!({"page_type": "entity", "tags": ["leaf"]}), "No page matches.".into()),
    ] {
        assert_eq!(says(mcp, "list_pages", filter).await, expected);
    }
    let tags = json!({"page_type": "recipse"});
    assert_has(&says(mcp, "list_tags", tags).await, near_type);
    let search = json!({"page_type": "recipse", "query": "steep"});
    assert_has(&says(mcp, "search_wiki", search).await, near_type);
    let find = json!({"page_type": "recipse", "topic": "zanzibar"});
    assert_has(&refuses(mcp, "find_page", find).await, near_type);
    assert_has(
        &wiki(&home, &["list", "--tag", "chnia"]).await.ok().stderr,
        near_tag,
    );
    assert_has(
        &wiki(&home, &["search", "steep", "--type", "recipse"])
            .await
            .ok()
            .stderr,
        near_type,
    );

    // Only a draft has this tag.
    let server = home.serve(&WIKI).await;
    assert_eq!(
        text_of(
            &server.tool("list_pages", json!({"tags": ["clove"]})).await,
            false
        ),
        "No page matches.\nNo page has the tag `clove`. Commonest tags: china, leaf, ware."
    );
}
