//! A tool honours its arguments or refuses them, and its reply is whole or says how to get the rest.

use std::collections::BTreeSet;

use super::*;

const PAGES: usize = 620;

#[tokio::test]
async fn every_wiki_tool_refuses_an_argument_that_it_does_not_know() {
    let home = tea();
    list_all_tools(&home);
    let mcp = &mut home.mcp(&["--wiki", "tea", "--write"]).await;
    let tools = tool_list(mcp).await;
    let (bridge, own): (Vec<_>, Vec<_>) =
        (each(&tools, "name").into_iter()).partition(|it| it.starts_with("llmwiki_"));
    assert!(own.contains(&"rebuild_index") && bridge.contains(&"llmwiki_agent_run"));
    for tool in own {
        // The host itself would refuse a call without the required ones.
        let listed = tools
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == tool);
        let required = listed.unwrap()["inputSchema"]["required"].as_array();
        let mut arguments = json!({"colour": "red"});
        for name in required.into_iter().flatten() {
            arguments[name.as_str().unwrap()] = "oolong".into();
        }
        assert_has(
            &refuses(mcp, tool, arguments).await,
            "has no argument `colour`",
        );
    }
    says(
        mcp,
        "llmwiki_read",
        json!({"pageId": "oolong", "colour": "red"}),
    )
    .await;
    says(mcp, "list_pages", json!({"colour": null})).await;
    for (tool, arguments) in [
        ("delete_node", json!({"slug": "oolong", "preview": true})),
        ("get_node", json!({"slug": "oolong", "k": 2})),
        ("export_graph", json!({"format": "dot"})),
        (
            "search_wiki",
            json!({"query": "Tea", "mode": "ranked", "case_sensitive": true}),
        ),
        (
            "search_wiki",
            json!({"query": "T.a", "mode": "literal", "regex": true}),
        ),
    ] {
        refuses(mcp, tool, arguments).await;
    }
    assert_eq!(read(&home, "tea/wiki/concepts/oolong.md"), OOLONG);
}

#[tokio::test]
async fn a_choice_among_namesakes_is_said() {
    let home = tea();
    home.write(
        "tea/wiki/shops/teapot.md",
        "# A shop\n\n## Hours\n\nNine.\n\n## Hours\n\nTen.\n",
    );
    let mcp = &mut home.mcp(&WIKI).await;
    let said = says(mcp, "read_page", json!({"name": "teapot"})).await;
    for part in ["ambiguous", "shops/teapot.md", "entities/teapot.md"] {
        assert_has(&said, part);
    }
    let said = says(
        mcp,
        "read_page",
        json!({"name": "shops/teapot.md", "section": "Hours"}),
    )
    .await;
    assert_lacks(&said, "ambiguous");
    assert_has(&said, "give its `lines`: 7-9.");
    assert_has(
        &wiki(&home, &["read", "teapot"]).await.ok().stderr,
        "ambiguous",
    );
}

#[tokio::test]
async fn the_list_and_the_graph_agree_on_types() {
    let home = tea();
    home.write("tea/wiki/loose.md", "No folder.");
    let mcp = &mut home.mcp(&WIKI).await;
    let typed = |pages: &Value| {
        let pairs = each(pages, "path").into_iter().zip(each(pages, "type"));
        BTreeSet::from_iter(
            pairs.map(|(path, kind)| format!("{} {kind}", path.trim_start_matches("wiki/"))),
        )
    };
    for kind in [None, Some("concepts"), Some("entity"), Some("recipe")] {
        let listed = gives(
            mcp,
            "list_pages",
            json!({"page_type": kind, "format": "json"}),
        )
        .await;
        let mut listed = typed(&listed["wikis"][0]["result"]["pages"]);
        let drawn = typed(&gives(mcp, "read_graph", json!({"type": kind})).await["nodes"]);
        // A file beside the folder of pages is no node.
        listed.retain(|it| !it.starts_with("../"));
        assert!(!drawn.is_empty());
        assert_eq!(listed, drawn, "{kind:?}");
    }
}

#[tokio::test]
async fn long_results_come_in_pages_that_add_up_to_the_whole() {
    let home = Home::new();
    home.write("tea/hub.md", "# Hub\n");
    for number in 0..PAGES {
        let text = format!(
            "---\nupdated: 2001-01-01\nsources: [s{}]\n---\n[[hub]]\n",
            number / 3
        );
        home.write(&format!("tea/p{number}.md"), text);
    }
    home.settings("[adapters.wiki-tools.settings]\nreply_chars = 20000");
    let mcp = &mut home.mcp(&["--wiki", "tea", "--write"]).await;
    for (tool, mut arguments, list, key) in [
        ("scan_freshness", json!({}), "due", "slug"),
        (
            "get_edges",
            json!({"slug": "hub", "offset": 0}),
            "inbound",
            "source",
        ),
        (
            "get_edges",
            json!({"slug": "hub", "k": 2, "offset": 0}),
            "edges",
            "source",
        ),
        ("read_graph", json!({"offset": 0}), "edges", "source"),
    ] {
        let mut all = Vec::new();
        loop {
            let text = says(mcp, tool, arguments.clone()).await;
            assert!(text.len() <= 20_000, "{tool}: {}", text.len());
            let page: Value = serde_json::from_str(&text).unwrap();
            all.extend(each(&page[list], key).into_iter().map(str::to_owned));
            arguments["offset"] = page["nextOffset"].clone();
            if arguments["offset"].is_null() {
                break;
            }
        }
        assert_eq!(
            (all.len(), BTreeSet::from_iter(&all).len()),
            (PAGES, PAGES),
            "{tool}"
        );
    }
    assert_has(
        &refuses(mcp, "get_edges", json!({"slug": "hub", "limit": 500})).await,
        "`offset`",
    );
    let last = wiki(
        &home,
        &[
            "get-edges",
            "hub",
            "--limit",
            "500",
            "--offset",
            "500",
            "--json",
        ],
    );
    assert_eq!(
        each(&last.await.json()["inbound"], "source").len(),
        PAGES - 500
    );

    let rename = |dry: bool| json!({"old_slug": "hub", "new_slug": "centre", "dry_run": dry});
    for (tool, arguments) in [("metrics", json!({})), ("rename_node", rename(true))] {
        let text = says(mcp, tool, arguments).await;
        assert!(text.len() <= 20_000, "{tool}: {}", text.len());
        assert!(
            serde_json::from_str::<Value>(&text).unwrap()["cut"].is_object(),
            "{tool}"
        );
    }
}

#[tokio::test]
async fn a_log_says_what_it_could_not_date() {
    let home = tea();
    home.write(
        "tea/log.md",
        "## Spring\n\nPlanted.\n\n## 2026-04-21\n\nPicked.\n",
    );
    let said = says(
        &mut home.mcp(&WIKI).await,
        "get_log",
        json!({"since": "2026"}),
    )
    .await;
    assert_has(&said, "Picked.");
    assert_has(&said, "without a date that can be read: 1.");
}
