//! An assistant's everyday work: the tools that it is shown, the map, and small edits.

use super::*;

const PAGE: &str = "tea/wiki/concepts/oolong.md";

async fn writer(home: &Home) -> Mcp {
    home.mcp(&["--wiki", "tea", "--write"]).await
}

#[tokio::test]
async fn the_list_is_short_and_every_documented_tool_can_be_found() {
    let home = tea();
    let mut mcp = writer(&home).await;
    let listed = tool_list(&mut mcp).await;
    let names = each(&listed, "name");
    assert_eq!(
        names,
        [
            "llmwiki_agent_run",
            "get_index",
            "search_wiki",
            "read_page",
            "query_pages",
            "validate_wiki",
            "edit_page",
            "move_page",
            "merge_pages",
            "delete_node",
            "undo_change",
            "more_tools"
        ]
    );
    let more = says(&mut mcp, "more_tools", json!({})).await;
    let manual = ["wiki-tools", "wiki-editing"]
        .map(|it| fs::read_to_string(repo(&format!("docs/reference/{it}.md"))).unwrap())
        .concat();
    let words = manual
        .lines()
        .filter(|it| it.starts_with("| `"))
        .flat_map(|it| it.split(['`', '(']));
    let verbs = [
        "get_",
        "list_",
        "read_",
        "find_",
        "add_",
        "update_",
        "rename_",
        "move_",
        "remove_",
        "rebuild_",
        "export_",
        "scan_",
        "usage_stats",
    ];
    let documented = Vec::from_iter(words.filter(|it| {
        verbs.iter().any(|verb| it.starts_with(verb))
            && !it.contains(' ')
            && *it != "list_max_described"
    }));
    assert!(documented.len() > 20, "{documented:?}");
    for tool in documented {
        assert!(
            names.contains(&tool) || more.contains(&format!("- {tool}(")),
            "{tool} is not in {more}"
        );
    }
    let log = says(
        &mut mcp,
        "more_tools",
        json!({"name": "get_log", "arguments": {"limit": 1}}),
    )
    .await;
    assert_has(&log, "Third.");
    assert_has(
        &refuses(&mut mcp, "more_tools", json!({"name": "rebuild_index"})).await,
        "only reads",
    );
    assert_has(
        &refuses(&mut mcp, "more_tools", json!({"name": "wiki_read_file"})).await,
        "no tool",
    );
}

#[tokio::test]
async fn more_tools_is_no_way_around_a_limit() {
    let home = tea();
    home.settings("[adapters.wiki-tools]\ndeny = [\"get_log\"]");
    let mut mcp = home.mcp(&WIKI).await;
    let more = says(&mut mcp, "more_tools", json!({})).await;
    for tool in ["get_log", "list_changes", "add_node"] {
        assert_lacks(&more, tool);
        assert_has(
            &refuses(&mut mcp, "more_tools", json!({"name": tool})).await,
            "no tool",
        );
    }
}

#[tokio::test]
async fn a_large_wiki_starts_with_a_map() {
    let home = tea();
    for number in 0..400 {
        let text = format!(
            "---\nstatus: {}\ntags: [t{number}, all]\nfield{number}: 1\n---\nSee [[teapot]].\n",
            ["new", "read"][number % 2]
        );
        home.write(
            &format!(
                "tea/wiki/folder {}/A page with a long name {number}.md",
                number % 90
            ),
            text,
        );
    }
    let mut mcp = home.mcp(&WIKI).await;
    let map = says(&mut mcp, "get_index", json!({})).await;
    assert!(map.len() < 3 * 1500, "{map}");
    for part in [
        "405 pages",
        "Folders: folder 0/ (5)",
        "Tags: all (400)",
        "status (new | read)",
        "Most linked to: [[teapot]]",
        "Changed lately: [[",
    ] {
        assert_has(&map, part);
    }
    assert_has(
        &says(&mut mcp, "get_index", json!({"full": true})).await,
        "- [[lu-yu]]",
    );
}

#[tokio::test]
async fn a_small_edit_needs_no_read_and_costs_few_words() {
    let home = tea();
    let mut mcp = writer(&home).await;
    let edit = json!({"page": "oolong", "section": "Storage", "append": "- [ ] Buy a tin", "set": {"status": "done"}});
    let mut dry = edit.clone();
    dry["dry_run"] = true.into();
    assert_has(
        gives(&mut mcp, "edit_page", dry).await["diff"]
            .as_str()
            .unwrap(),
        "+- [ ] Buy a tin",
    );
    assert_eq!(read(&home, PAGE), OOLONG);
    let reply = says(&mut mcp, "edit_page", edit).await;
    assert!(reply.len() < 400, "{reply}");
    assert_eq!(
        read(&home, PAGE),
        OOLONG.replace("txt]\n", "txt]\nstatus: done\n") + "\n- [ ] Buy a tin\n"
    );
    says(
        &mut mcp,
        "edit_page",
        json!({"page": "oolong", "set": {"brewer": "Lu"}}),
    )
    .await;
    assert_eq!(
        gives(&mut mcp, "get_node", json!({"slug": "oolong"})).await["fields"]["brewer"],
        "Lu"
    );
}

#[tokio::test]
async fn a_small_edit_replaces_only_what_its_caller_has_seen() {
    let home = tea();
    let mut mcp = writer(&home).await;
    let outside =
        |old: &str, new: &str| drop(home.write(PAGE, read(&home, PAGE).replace(old, new)));
    let content = |section: Value| json!({"page": "oolong", "section": section, "content": "New."});
    let storage = json!({"name": "oolong", "section": "Storage"});
    assert_has(
        &refuses(&mut mcp, "edit_page", content(json!("Storage"))).await,
        "have not read",
    );
    says(&mut mcp, "read_page", storage.clone()).await;
    for unread in [json!("Brewing"), Value::Null] {
        assert_has(
            &refuses(&mut mcp, "edit_page", content(unread)).await,
            "have not read",
        );
    }

    outside("dry", "dry and dark");
    assert_has(
        &refuses(&mut mcp, "edit_page", content(json!("Storage"))).await,
        "has changed since you read it",
    );
    assert_has(&says(&mut mcp, "read_page", storage).await, "dark");
    outside("3 minutes", "4 minutes");
    outside("tags: [leaf, china]", "tags: [leaf, taiwan]");
    says(
        &mut mcp,
        "edit_page",
        json!({"page": "oolong", "section": "Storage", "append": "Mine."}),
    )
    .await;
    says(&mut mcp, "edit_page", content(json!("Storage"))).await;
    assert!(
        read(&home, PAGE).contains("4 minutes")
            && read(&home, PAGE).ends_with("## Storage\n\nNew.\n")
    );

    let tags = json!({"page": "oolong", "set": {"tags": ["leaf"]}});
    assert_has(
        &refuses(&mut mcp, "edit_page", tags.clone()).await,
        "read its lines 1-8 again",
    );
    says(
        &mut mcp,
        "read_page",
        json!({"name": "oolong", "lines": "1-8"}),
    )
    .await;
    says(&mut mcp, "edit_page", tags).await;
}

#[tokio::test]
async fn the_commands_edit_move_and_merge() {
    let home = tea();
    let hash = wiki(&home, &["read", "oolong", "--json"]).await.ok().json()["hash"].take();
    let edit = [
        "edit",
        "oolong",
        "--if-hash",
        hash.as_str().unwrap(),
        "--section",
        "Storage",
        "--content",
        "- Dry.",
        "--set",
        "grams=50",
        "--set",
        "batch=1.10",
        "--unset",
        "sources",
    ];
    wiki(&home, &edit).await.ok();
    assert_has(
        &wiki(&home, &edit).await.exits(1).stderr,
        "EXTERNAL_MODIFICATION",
    );
    wiki(
        &home,
        &["edit", "oolong", "--replace", "- Dry", "- [x] Dry"],
    )
    .await
    .ok();
    assert_eq!(
        read(&home, PAGE),
        OOLONG
            .replace("sources: [raw/harvest.txt]", "grams: 50\nbatch: \"1.10\"")
            .replace("Keep it dry", "- [x] Dry")
    );
    wiki(&home, &["merge", "green-tea", "oolong"]).await.ok();
    wiki(&home, &["move", "entities", "things"]).await.ok();
    assert_has(&read(&home, "tea/wiki/things/lu-yu.md"), "[[oolong]]");
    for _ in 0..4 {
        wiki(&home, &["undo"]).await.ok();
    }
    assert!(
        TEA.iter()
            .all(|(path, text)| read(&home, &format!("tea/{path}")) == *text)
    );
}

#[tokio::test]
async fn the_style_can_be_set_and_codes_muted() {
    let home = tea();
    let style = json!({"folders": {"person": "people"}, "required": ["type"]});
    home.adapter(
        "tea",
        "wiki",
        json!({"path": home.path("tea"), "style": style}),
    );
    let made = home
        .run(&[
            "wiki", "add-node", "--title", "Sen", "--type", "person", "--json",
        ])
        .await
        .ok()
        .json();
    assert_eq!(made["path"], "wiki/people/sen.md");
    assert_has(
        &home.run(&["wiki", "validate"]).await.ok().stdout,
        "has no type [missing-field]",
    );
    assert_lacks(
        &home
            .run(&["wiki", "validate", "--mute", "missing-field"])
            .await
            .ok()
            .stdout,
        "missing-field",
    );
    assert_has(
        &home
            .run(&["wiki", "validate", "--mute", "missing"])
            .await
            .exits(2)
            .stderr,
        "the codes are",
    );
}

#[tokio::test]
async fn a_field_that_a_query_gave_counts_as_read() {
    let home = tea();
    let mut mcp = writer(&home).await;
    says(&mut mcp, "query_pages", json!({"where": {"tags": "china"}})).await;
    home.write(
        PAGE,
        OOLONG
            .replace("china]", "china, mine]")
            .replace("title: Oolong", "title: Wulong"),
    );
    let set = |fields: Value| json!({"page": "oolong", "set": fields});
    assert_has(
        &refuses(
            &mut mcp,
            "edit_page",
            set(json!({"tags": ["leaf", "china", "new"]})),
        )
        .await,
        "`tags` of",
    );
    says(&mut mcp, "edit_page", set(json!({"title": "Oolong"}))).await;
    assert_has(
        &says(&mut mcp, "query_pages", json!({"where": {"tags": "china"}})).await,
        "mine",
    );
    says(&mut mcp, "edit_page", set(json!({"tags": ["mine", "new"]}))).await;
}
