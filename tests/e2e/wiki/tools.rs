//! Which tools, instructions and resources an MCP client is offered.

use super::*;

in_every_form!(
    the_plugin_has_this_form,
    twelve_read_only_tools_are_listed_in_under_10_kb,
    only_tools_that_can_work_and_are_chosen_are_listed,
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
