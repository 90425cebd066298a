//! Which agents a token may run, and what they and other plugins can reach for it.

use super::*;

async fn run(server: &Server, mut order: Value) -> Value {
    order["wait_seconds"] = json!(100);
    server.tool("ask_agent", order).await
}

#[tokio::test]
async fn a_token_sees_and_runs_only_its_agents() {
    let home = home();
    home.settings("[adapters.stowaway]\ntype = 'command'\nenabled = false");
    let mut server = home.serve(&[]).await;
    server.token = token(&home, "ada --scope agents --agent purser").await;
    let listed = server.tool("list_agents", json!({})).await;
    assert_eq!(
        each(&listed["structuredContent"]["agents"], "name"),
        ["purser"]
    );
    assert_eq!(
        each(&server.get("/a2a/").await.ok()["agents"], "name"),
        ["purser"]
    );
    server
        .get("/a2a/deckhand/.well-known/agent-card.json")
        .await
        .expect(404);
    server
        .post("/a2a/deckhand/message:send?A2A-Version=1.0", say("hi"))
        .await
        .expect(404);
    for agent in ["deckhand", "stowaway", "absent"] {
        let refused = run(&server, json!({"agent": agent, "prompt": "hi"})).await;
        assert_has(&refused.to_string(), "this caller has no agent");
    }
    let routed = run(&server, json!({"prompt": "hi"})).await;
    assert_eq!(routed["structuredContent"]["agent"], "purser", "{routed}");
    assert_lacks(&routed.to_string(), "deckhand");

    assert_eq!(routed["structuredContent"]["access"], "read-only");
    server.token = token(&home, "bo --scope agents,write").await;
    let routed = run(&server, json!({"prompt": "hi"})).await;
    assert_eq!(routed["structuredContent"]["access"], "write");

    // These agents could read the other wiki's files.
    server.token = token(&home, "cy --scope ask,agents --source deck").await;
    for order in [
        json!({"prompt": "hi"}),
        json!({"agent": "purser", "prompt": "hi"}),
    ] {
        assert_eq!(run(&server, order).await["isError"], true);
    }
}

#[tokio::test]
async fn a_plugin_cannot_take_a_token_past_its_sources() {
    let home = home();
    home.plugin(&repo("tests/e2e/teams/climber.py"));
    let mut server = home.serve(&[]).await;
    let search = json!({"name": "search_wiki", "arguments": {"query": QUESTION}});
    let climb = |call: &Value| json!({"agent": "climber", "prompt": call.to_string()});
    for (words, reaches_wiki, reaches_tool) in [
        ("a", true, true),
        ("b --source deck", false, false),
        ("c --source deck,spyglass", false, true),
    ] {
        server.token = token(&home, &format!("{words} --scope ask,agents")).await;
        let searched = run(&server, climb(&search)).await.to_string();
        assert_has(&searched, OPEN);
        assert_eq!(searched.contains(SECRET), reaches_wiki, "{searched}");
        let spied = server.post("/mcp", tool("spy", json!({}))).await.text;
        assert_eq!(spied.contains(SECRET), reaches_tool, "{spied}");
    }
    server.token = token(&home, "d --scope ask,agents --source deck").await;
    let spied = run(&server, climb(&json!({"name": "spy"}))).await;
    assert_has(&spied.to_string(), "there is no tool `spy`");
}

#[tokio::test]
async fn neither_a_curator_nor_the_ask_tool_shows_a_model_another_wiki() {
    let read = json!({"name": "read_file", "args": {"path": "lantern.md", "wiki": "strongroom"}});
    let search = json!({"name": "search_wiki", "args": {"query": QUESTION, "wiki": "strongroom"}});
    let done = json!({"text": "Done."});
    let last = json!({"text": "Done.", "repeat": true});
    let model = Model::start(json!([{"tool": search}, done, {"tool": read}, last])).await;
    let home = home();
    home.adapter("model", "openai", model.settings());
    let mut server = home.serve(&[]).await;
    server.token = token(&home, "ada --scope ask,agents,write --source deck").await;

    let asked = server.tool("ask", json!({"question": QUESTION})).await;
    assert_eq!(asked["isError"], false, "{asked}");
    let research = |options| json!({"agent": "research", "prompt": QUESTION, "options": options});
    let own = run(&server, research(json!({}))).await;
    assert_eq!(own["structuredContent"]["status"], "completed", "{own}");
    let other = run(&server, research(json!({"wiki": "strongroom"}))).await;
    assert_has(&other.to_string(), "there is no wiki `strongroom`");

    // The other wiki's folder is within `agents.allowed_roots`.
    let mut ingest = json!({"agent": "ingest", "prompt": "strongroom/lantern.md"});
    assert_has(
        &run(&server, ingest.clone()).await.to_string(),
        "may have no folder read",
    );
    ingest["workspace"] = json!(home.path(""));
    assert_has(
        &run(&server, ingest).await.to_string(),
        "cannot give this agent a workspace",
    );

    let shown = json!(model.requests()).to_string();
    assert_has(&shown, OPEN);
    assert_lacks(&shown, SECRET);
}
