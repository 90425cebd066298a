//! A token that is limited to some sources, on every edge.

use super::*;

fn inline(id: &str, url: &str) -> Value {
    let source = json!({"id": id, "protocol": "llmwiki-http", "url": url, "status": "ready"});
    json!({"query": QUESTION, "knowledgeSources": [source]})
}

#[tokio::test]
async fn no_answer_or_listing_shows_another_source() {
    let home = home();
    let mut server = home.serve(&[]).await;
    let (all, limited) = (
        token(&home, "all").await,
        token(&home, "ada --source deck").await,
    );
    let question = json!({"query": QUESTION});
    for (path, body) in [
        ("/message:send", question.clone()),
        ("/a2a", rpc("SendMessage", say(QUESTION))),
        ("/v1/chat/completions", chat("pontoon")),
        ("/sources?probe=1", Value::Null),
        ("/sources/absent/health", Value::Null),
        ("/console/api/status", Value::Null),
        ("/readyz", Value::Null),
        ("/metrics", Value::Null),
        ("/mcp", rpc("initialize", json!({}))),
        ("/mcp", rpc("tools/list", json!({}))),
        ("/mcp", rpc("resources/list", json!({}))),
        ("/mcp", tool("llmwiki_agent_run", question.clone())),
        ("/mcp", tool("llmwiki_list_sources", json!({}))),
        ("/mcp", tool("llmwiki_gateway_search_tools", json!({}))),
        ("/mcp", tool("search_wiki", question.clone())),
        ("/mcp", tool("read_page", json!({"name": "lantern"}))),
        ("/mcp", tool("wiki_info", json!({"wiki": "absent"}))),
        ("/mcp", tool("get_stats", json!({}))),
    ] {
        // First, so that whatever the host caches is of the wider view.
        server.token = all.clone();
        assert_has(&send(&server, path, &body).await.text, "strongroom");
        server.token = limited.clone();
        let text = send(&server, path, &body).await.text;
        assert_lacks(&text, "strongroom");
        assert_lacks(&text, SECRET);
    }
    let (_, events) = ask_in_console(&server).await;
    assert_has(&events, OPEN);
    assert_lacks(&events, SECRET);
    assert_has(
        &server.tool("search_wiki", question).await.to_string(),
        OPEN,
    );
    let health = server.get("/health").await.ok();
    assert_eq!(health["sourceRegistry"]["registeredSourceCount"], 1);
}

#[tokio::test]
async fn another_source_cannot_be_reached_by_name_path_or_address() {
    let home = home();
    let mut server = home.serve(&[]).await;
    let all = token(&home, "all").await;
    let limited = token(&home, "ada --source deck --scope ask,write,inline-sources").await;
    // Under the name of the source that it may use.
    let disguised = inline("deck", &format!("{}/sources/strongroom", server.url));
    let mut message = say(QUESTION);
    message["metadata"] = disguised.clone();
    let question = json!({"query": QUESTION});
    let page = |wiki: Value| tool("read_page", json!({"name": "lantern", "wiki": wiki}));
    for (path, body) in [
        ("/message:send", disguised.clone()),
        ("/a2a", rpc("SendMessage", message)),
        ("/sources/strongroom/search", question.clone()),
        ("/sources/strongroom/read/lantern", Value::Null),
        ("/sources/strongroom/message:send", say(QUESTION)),
        ("/sources/strongroom/mcp", tool("llmwiki_search", question)),
        ("/mcp", tool("llmwiki_agent_run", disguised.clone())),
        ("/mcp", tool("llmwiki_search", disguised)),
        (
            "/mcp",
            tool(
                "llmwiki_read",
                json!({"sourceId": "strongroom", "pageId": "lantern"}),
            ),
        ),
        (
            "/mcp",
            rpc(
                "resources/read",
                json!({"uri": "wiki://strongroom/lantern.md"}),
            ),
        ),
        ("/mcp", page(json!("strongroom"))),
        ("/mcp", page(json!(home.path("strongroom")))),
    ] {
        server.token = all.clone();
        assert_has(&send(&server, path, &body).await.text, SECRET);
        server.token = limited.clone();
        assert_lacks(&send(&server, path, &body).await.text, SECRET);
    }
    let add = |wiki: &str| json!({"title": "Oars", "type": "concept", "wiki": wiki});
    assert_eq!(
        server.tool("add_node", add("strongroom")).await["isError"],
        true
    );
    let added = server.tool("add_node", add("deck")).await;
    assert_eq!(added["isError"], false, "{added}");
}

#[tokio::test]
async fn inline_sources_need_their_scope_and_registered_ones_their_name() {
    let (elsewhere, home) = (home_with(""), home());
    let remote = elsewhere.serve(&[]).await;
    let [unlisted, registered] =
        ["deck", "strongroom"].map(|it| format!("{}/sources/{it}", remote.url));
    let mut server = home.serve(&[]).await;
    server.token = token(&home, "root --scope admin").await;
    let registry = json!({"sources": inline("afar", &registered)["knowledgeSources"]});
    server.put("/settings/sources.json", registry).await.ok();

    let own = format!("{}/sources/deck", server.url);
    for (words, statuses, listed) in [
        ("a", [200, 200, 403], &["deck", "strongroom", "afar"][..]),
        ("b --source afar", [403, 200, 403], &["afar"]),
        (
            "c --source deck --scope ask,inline-sources",
            [200, 403, 200],
            &["deck"],
        ),
    ] {
        server.token = token(&home, words).await;
        assert_eq!(
            each(&server.get("/sources").await.ok()["sources"], "id"),
            listed
        );
        for (url, status) in [&own, &registered, &unlisted].into_iter().zip(statuses) {
            let reply = server.post("/message:send", inline("mine", url)).await;
            reply.expect(status);
            assert_has(
                &reply.text,
                if status == 200 {
                    "hangs by"
                } else {
                    "inline-sources"
                },
            );
            let searched = server
                .post("/mcp", tool("llmwiki_search", inline("mine", url)))
                .await;
            assert_eq!(
                searched.text.contains("hangs by"),
                status == 200,
                "{}",
                searched.text
            );
        }
    }
}
