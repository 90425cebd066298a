//! Each scope opens its own routes and no others.

use super::*;

#[tokio::test]
async fn each_scope_is_needed_for_its_routes() {
    let (home, model) = (home(), Model::saying("Aloft.").await);
    home.adapter("model", "openai", model.settings());
    let mut server = home.serve(&[]).await;
    let question = json!({"query": QUESTION});
    let routes = [
        ("ask", "/message:send", question.clone()),
        ("ask", "/message:send?A2A-Version=1.0", say(QUESTION)),
        ("ask", "/v1/chat/completions", chat("pontoon")),
        ("ask", "/v1/chat/completions", chat("pontoon-direct")),
        ("ask", "/sources/deck/search", question.clone()),
        ("ask", "/console/api/runs", question.clone()),
        ("agents", "/a2a/", Value::Null),
        (
            "agents",
            "/a2a/deckhand/message:send?A2A-Version=1.0",
            say("hi"),
        ),
        ("ask", "/metrics", Value::Null),
        ("admin", "/plugins", Value::Null),
        ("admin", "/settings.json", Value::Null),
        ("admin", "/settings/sources.json", Value::Null),
        ("admin", "/console/api/probe", json!({})),
    ];
    for scope in ["ask", "agents", "admin"] {
        server.token = token(&home, &format!("{scope} --scope {scope}")).await;
        let status = |needed: &str| if needed == scope { 200 } else { 403 };
        for (needed, path, body) in &routes {
            let reply = send(&server, path, body).await;
            assert_eq!(
                reply.status,
                status(needed),
                "{scope} {path}: {}",
                reply.text
            );
        }
        server
            .put("/settings/config.json", json!({"auditLog": false}))
            .await
            .expect(status("admin"));
        server
            .put("/settings/sources.json", json!([]))
            .await
            .expect(status("admin"));
        let tools = server.post("/mcp", rpc("tools/list", json!({}))).await.ok();
        let tools = each(&tools["result"]["tools"], "name");
        for (needed, name) in [
            ("ask", "llmwiki_agent_run"),
            ("ask", "search_wiki"),
            ("agents", "ask_agent"),
            ("write", "edit_page"),
        ] {
            assert_eq!(tools.contains(&name), needed == scope, "{scope} {name}");
        }
        for call in [
            tool("search_wiki", question.clone()),
            tool("llmwiki_agent_run", question.clone()),
            rpc("resources/read", json!({"uri": "wiki://deck/lantern.md"})),
        ] {
            let text = server.post("/mcp", call).await.text;
            assert_eq!(text.contains(OPEN), scope == "ask", "{scope}: {text}");
        }
        let added = server
            .tool(
                "add_node",
                json!({"title": "Oars", "type": "concept", "wiki": "deck"}),
            )
            .await;
        assert_has(&added.to_string(), "the scope");
    }
}

#[tokio::test]
async fn a_scope_gives_no_more_than_the_host_allows() {
    let home = home()
        .env("PONTOON_SERVER__WRITE", "false")
        .env("PONTOON_SERVER__AGENTS", "false");
    let mut server = home.serve(&[]).await;
    server.token = token(&home, "ada --scope ask,agents,write").await;
    server.get("/a2a/").await.expect(403);
    let added = server
        .tool(
            "add_node",
            json!({"title": "Oars", "type": "concept", "wiki": "deck"}),
        )
        .await;
    assert_has(&added.to_string(), "--write");
}
