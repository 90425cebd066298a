//! What a draft says reaches no caller who may not see it, and what a private page says no model.

use super::*;

const SECRET: &str = "zqsecret";
const MARKS: [&str; 4] = [
    "---\nstatus: confidential\n",
    "---\nStatus: Private\n",
    "---\nstatus: [active, embargoed]\n",
    "---\nvisibility: internal\n",
];
/// Names that a caller could try. Each is near a private page's, or is shared with one.
const WORDS: [&str; 14] = [
    "oolong",
    "teapot",
    "green-tea",
    "pot",
    "plan",
    "Plan",
    "index",
    "wiki/concepts/oolong.md",
    "steep",
    "leaf",
    "concept",
    "entities",
    "raw",
    ".",
];
const UNLISTED: [&str; 4] = ["list_changes", "export_graph", "wiki_info", "embed_wiki"];

struct Random(u64);

impl Random {
    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        self.0 = (self.0.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
        &items[(self.0 >> 33) as usize % items.len()]
    }

    /// Arguments that fit a tool's schema.
    fn arguments(&mut self, schema: &Value) -> Value {
        let mut arguments = json!({});
        for (key, kind) in schema["properties"].as_object().into_iter().flatten() {
            let required = schema["required"].as_array();
            if !required.is_some_and(|it| it.contains(&json!(key))) && *self.pick(&[0, 1, 2]) > 0 {
                continue;
            }
            arguments[key] = match (kind["enum"].as_array(), kind["type"].as_str()) {
                (Some(choices), _) => self.pick(choices).clone(),
                (_, Some("integer")) => json!(self.pick(&[0, 2, 50])),
                (_, Some("boolean")) => json!(self.pick(&[true, false])),
                (_, Some("array")) => json!([self.pick(&WORDS)]),
                (_, Some("object")) => {
                    json!({*self.pick(&["title", "tags", "sources", "old"]): self.pick(&WORDS)})
                }
                _ => json!(self.pick(&WORDS)),
            };
        }
        arguments
    }
}

/// The tea wiki with secrets in names, titles, fields and bodies, and in the history and usage log.
async fn with_secrets(random: &mut Random) -> Home {
    let home = tea();
    for path in [
        "wiki/concepts/plan-zqsecret.md",
        "wiki/zqsecret/teapot.md",
        "wiki/concepts/early.md",
        "wiki/concepts/gone-zqsecret.md",
        "raw/zqsecret.md",
    ] {
        let fields = format!(
            "title: Plan {SECRET}\naliases: [pot]\ntags: [leaf, {SECRET}]\nsources: [{SECRET}]\nupdated: 2001-01-01\n"
        );
        let body = format!("Steep [[oolong]] and [[green-tea]] as {SECRET}, with [[no-{SECRET}]].");
        let mark = random.pick(&MARKS);
        home.write(
            &format!("tea/{path}"),
            format!("{mark}{fields}---\n{body}\n"),
        );
    }
    let cards = ["concepts/oolong.md", "concepts/plan-zqsecret.md"];
    let cards =
        cards.map(|file| json!({"id": file.len().to_string(), "type": "file", "file": file}));
    home.write("tea/wiki/board.canvas", json!({"nodes": cards}).to_string());
    home.write("tea/beside-zqsecret.md", "[[oolong]] [[green-tea]]");
    for command in [
        &[
            "update-node",
            "plan-zqsecret",
            "--tags",
            "leaf,zqsecret-too",
        ][..],
        &["rename-node", "early", "late-zqsecret"],
        &["delete-node", "gone-zqsecret"],
        &["rebuild-index"],
        &["purge", "--slugs", "late-zqsecret"],
        &["rename-node", "green-tea", "sencha"],
        &["rename-node", "sencha", "green-tea"],
    ] {
        wiki(&home, command).await.ok();
    }
    home
}

#[track_caller]
fn assert_secret_kept(what: impl std::fmt::Display, reply: impl std::fmt::Display) {
    let reply = reply.to_string();
    assert!(
        !reply.to_lowercase().contains(SECRET),
        "{what} gave {reply}"
    );
}

#[tokio::test]
async fn no_tool_or_route_shows_or_harms_a_draft() {
    for seed in 1..=3 {
        let random = &mut Random(seed);
        let home = with_secrets(random).await;
        list_all_tools(&home);
        let server = home.serve(&["--wiki", "tea", "--write"]).await;
        let rpc = async |method: &str, params: Value| {
            let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
            let reply = server.post("/mcp", request).await;
            assert_secret_kept(format!("{method} {params}"), &reply.text);
            reply.json()["result"].take()
        };
        let mut tools = rpc("tools/list", json!({})).await["tools"].take();
        let tools = tools.as_array_mut().unwrap();
        tools.extend(UNLISTED.map(|name| json!({"name": name})));
        let routes = server.get("/openapi.json").await.ok()["paths"].take();
        let routes = routes.as_object().unwrap();
        assert!(tools.len() > 30 && routes.len() > 30);

        for (route, methods) in routes.iter().filter(|it| !it.0.contains("drain")) {
            let word = random.pick(&WORDS[..6]);
            let fill = |part: &str| match part {
                _ if !part.starts_with('{') => part.to_owned(),
                _ if part.contains("source") || part.contains("name") => "tea".into(),
                _ => word.to_string(),
            };
            let path = Vec::from_iter(route.split('/').map(fill)).join("/");
            if methods.get("get").is_some() {
                let path = format!("{path}?seed={word}&include_drafts=true");
                assert_secret_kept(&path, server.get(&path).await.text);
            }
            if methods.get("post").is_some() {
                let body = json!({"query": "steep plan", "include_drafts": true, "data": {"query": "steep"}});
                assert_secret_kept(&path, server.post(&path, body).await.text);
            }
        }
        assert_has(&server.get("/sources/tea/graph").await.text, "oolong");
        for resource in rpc("resources/list", json!({})).await["resources"]
            .as_array()
            .unwrap()
        {
            rpc("resources/read", json!({"uri": resource["uri"]})).await;
        }
        for (tool, arguments) in [
            (
                "rename_node",
                json!({"old_slug": "oolong", "new_slug": "wulong", "dry_run": true}),
            ),
            (
                "rename_node",
                json!({"old_slug": "oolong", "new_slug": "wulong"}),
            ),
            ("undo_change", json!({"dry_run": true})),
            ("undo_change", json!({})),
        ] {
            let done = rpc("tools/call", json!({"name": tool, "arguments": arguments})).await;
            assert_has(&text_of(&done, false), "board.canvas");
            let is_renamed = read(&home, "tea/wiki/board.canvas").contains("wulong.md");
            assert_eq!(
                is_renamed,
                (tool == "rename_node") != (arguments["dry_run"] == true)
            );
        }
        for (tool, arguments) in [
            (
                "query_pages",
                json!({"fields": ["aliases", "sources", "path"], "where": {"title": {"exists": true}}}),
            ),
            ("query_pages", json!({"count_by": "tags"})),
            (
                "query_pages",
                json!({"where": {"tags": "zq", "title": "Plan"}, "folder": "zq"}),
            ),
            (
                "move_page",
                json!({"from": "concepts", "to": "ideas", "dry_run": true}),
            ),
            (
                "move_page",
                json!({"from": "entities", "to": "things", "dry_run": true}),
            ),
            (
                "merge_pages",
                json!({"from": "oolong", "into": "lu-yu", "dry_run": true}),
            ),
            (
                "edit_page",
                json!({"page": "oolong", "set": {"title": "pot"}, "dry_run": true}),
            ),
        ] {
            rpc("tools/call", json!({"name": tool, "arguments": arguments})).await;
        }
        let mut successes = 0;
        for _ in 0..6 {
            for tool in tools.iter() {
                let mut arguments = random.arguments(&tool["inputSchema"]);
                if *random.pick(&[true, false]) {
                    arguments["format"] = "json".into();
                }
                let call = json!({"name": tool["name"], "arguments": arguments});
                successes += usize::from(rpc("tools/call", call).await["isError"] == false);
            }
        }
        assert!(successes > tools.len() * 2, "only {successes} calls worked");
        for page in [
            "concepts/plan-zqsecret",
            "concepts/late-zqsecret",
            "zqsecret/teapot",
        ] {
            assert_has(&read(&home, &format!("tea/wiki/{page}.md")), "as zqsecret");
        }
    }
}

#[tokio::test]
async fn a_draft_cannot_be_named_but_its_links_are_mended() {
    let home = tea();
    let server = home.serve(&["--wiki", "tea", "--write"]).await;
    let draft = "tea/wiki/recipes/zanzibar.md";
    let before = read(&home, draft);
    for (tool, arguments) in [
        ("delete_node", json!({"slug": "zanzibar"})),
        (
            "update_node",
            json!({"slug": "wiki/recipes/zanzibar.md", "content": "x"}),
        ),
        (
            "rename_node",
            json!({"old_slug": "zanzibar", "new_slug": "z"}),
        ),
        (
            "rename_node",
            json!({"old_slug": "teapot", "new_slug": "zanzibar"}),
        ),
        (
            "add_edge",
            json!({"source": "zanzibar", "target": "teapot"}),
        ),
    ] {
        assert_lacks(
            &server.tool(tool, arguments).await.to_string(),
            "recipes/\"",
        );
        assert_eq!(read(&home, draft), before, "{tool}");
    }
    let renamed = server.tool(
        "rename_node",
        json!({"old_slug": "oolong", "new_slug": "wulong"}),
    );
    assert_lacks(&text_of(&renamed.await, false), "zanzibar");
    assert_has(&read(&home, draft), "[[wulong]]");
    assert_lacks(
        &text_of(&server.tool("undo_change", json!({})).await, false),
        "zanzibar",
    );
    assert_eq!(read(&home, draft), before);

    git(&home, &["init"]).await.ok();
    assert!(home.path("tea/.llm-wiki-ops/usage").exists());
    let untracked = git(&home, &["status", "--porcelain", "-uall"])
        .await
        .ok()
        .stdout;
    assert_lacks(&untracked, ".llm-wiki-ops");
}

#[tokio::test]
async fn no_prompt_has_a_private_page_and_the_owner_is_told() {
    let home = with_secrets(&mut Random(1)).await;
    let calls = |calls: &[(&str, Value)]| {
        let calls = calls
            .iter()
            .map(|(name, args)| json!({"name": name, "args": args}));
        json!({"tool": Vec::from_iter(calls)})
    };
    let search = ("search_wiki", json!({"query": "steep"}));
    let done = json!({"text": "Done."});
    let of_ask = calls(&[
        search.clone(),
        ("list_pages", json!({})),
        ("read_page", json!({"name": "oolong"})),
        ("find_page", json!({"topic": "plan"})),
        ("read_source", json!({"path": "raw"})),
    ]);
    let of_curator = calls(&[
        search,
        ("read_graph", json!({})),
        ("get_stats", json!({})),
        ("get_node", json!({"slug": "teapot"})),
        ("list_directory", json!({"path": "wiki/concepts"})),
    ]);
    let model =
        Model::start(json!([done, of_ask, done, of_curator, {"text": "Done.", "repeat": true}]))
            .await;
    home.adapter("model", "openai", model.settings());

    let asked = home.run(&["ask", "steep", "--wiki", "tea"]).await.ok();
    assert_has(&asked.stderr, "3 private pages that match were left out");
    let answer = says(
        &mut home.mcp(&WIKI).await,
        "ask",
        json!({"question": "steep"}),
    )
    .await;
    assert_has(&answer, "left out of what the model could read: 3.");
    assert_has(
        &wiki(&home, &["reason", "steep"]).await.ok().stderr,
        "3 private pages left out",
    );
    wiki(&home, &["dream"]).await.ok();
    home.write(
        "memo.html",
        "<h1>Memo</h1><p>Status: Confidential</p><p>zqsecret</p>",
    );
    for document in ["tea/raw/zqsecret.md", "memo.html"] {
        let refused = wiki(&home, &["ingest", document]).await.exits(1);
        assert_has(&refused.stderr, "marked as private");
    }
    let prompts = json!(model.requests()).to_string();
    assert_secret_kept("a prompt", &prompts);
    // An ordinary draft is the owner's to ask about.
    assert_has(&prompts, "with cloves");

    let evidence = home.run(&["ask", "plan", "--evidence-only", "--wiki", "tea"]);
    assert_has(&evidence.await.ok().stdout, SECRET);
    home.adapter(
        "tea",
        "wiki",
        json!({"path": home.path("tea"), "private_to_models": true}),
    );
    assert_lacks(&home.run(&["ask", "plan"]).await.ok().stderr, "left out");
    assert_has(&json!(model.requests()).to_string(), SECRET);
}

#[tokio::test]
async fn a_private_page_reaches_no_model_through_another_host_or_a_session() {
    let home = with_secrets(&mut Random(2)).await;
    let model = Model::saying("Done.").await;
    home.adapter(
        "tea",
        "wiki",
        json!({"path": home.path("tea"), "drafts": true}),
    );
    home.adapter("model", "openai", model.settings());
    let server = home.serve(&[]).await;

    let other = Home::new();
    other.adapter(
        "far",
        "remote",
        json!({"url": format!("{}/sources/tea", server.url)}),
    );
    other.adapter("model", "openai", model.settings());
    assert_has(&other.run(&["ask", "steep"]).await.ok().stderr, "left out");

    for (query, mode) in [("plan", "evidence-only"), ("steep", "delegated-runtime")] {
        let parts = json!([{"data": {"query": query, "orchestrationMode": mode}}]);
        let message =
            json!({"messageId": query, "contextId": "one", "role": "ROLE_USER", "parts": parts});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}});
        let sent = server
            .request(reqwest::Method::POST, "/a2a")
            .header("A2A-Version", "1.0");
        let reply = Reply::to(sent.json(&request)).await.text;
        assert_eq!(reply.contains(SECRET), mode == "evidence-only", "{reply}");
    }
    assert_eq!(
        model
            .requests()
            .iter()
            .filter(|it| it["method"] == "POST")
            .count(),
        2
    );
    assert_secret_kept("a prompt", json!(model.requests()));
}
