//! Real clients: another Pontoon, the official MCP client, and this host's own bridge.

use support::*;

use super::{AT, NAME, at, home};

#[tokio::test]
async fn another_host_cites_lines_over_each_protocol_and_does_not_serve_them_again() {
    let home = home();
    let server = home.serve(&[]).await;
    let other = Home::new();
    let ways = [
        ("http", "llmwiki-http", ""),
        ("plain", "mcp", ""),
        ("stream", "mcp", "/mcp/stream"),
        ("agent", "a2a", ""),
    ];
    for (name, protocol, route) in ways {
        other.adapter(
            name,
            "remote",
            json!({"url": format!("{}{AT}{route}", server.url), "protocol": protocol}),
        );
    }
    let other = other.serve(&[]).await;
    let result = other
        .ask(json!({"query": "cart", "mode": "evidence-only"}))
        .await;
    assert_eq!(result["diagnostics"], json!([]));
    let mut cited = each(&result["citations"], "connectionId");
    cited.sort_unstable();
    assert_eq!(cited, ["agent", "http", "plain", "stream"]);
    for citation in result["citations"].as_array().unwrap() {
        assert_eq!(citation["path"], "concepts/tolls.md");
        assert_eq!(citation["passages"][0]["endLine"], 3, "{citation}");
    }
    assert_eq!(other.get("/sources?probe=1").await.ok()["readyCount"], 4);
    other.get("/sources/http/manifest").await.expect(404);
}

#[tokio::test]
async fn the_official_mcp_client_uses_tools_resources_and_the_prompt() {
    let home = home();
    let server = home.serve(&[]).await;
    let url = format!("{}{}", server.url, at("mcp/stream"));
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let mut node = home.command("node");
        node.current_dir(peer("mcp-client", "node_modules"));
        node.args([
            "--input-type=module",
            "--eval",
            include_str!("client.mjs"),
            &url,
            mode,
        ]);
        let seen = Output::of(&mut node).await.ok().json();

        assert_eq!(seen["version"], version);
        assert_eq!(each(&seen["tools"], "name").len(), 7);
        let payload = &seen["found"]["structuredContent"];
        assert_eq!(each(&payload["results"], "page_id"), ["concepts/tolls"]);
        // JavaScript writes the number 1.0 as 1.
        let text = seen["found"]["content"][0]["text"].as_str().unwrap();
        assert_eq!(text.replace(":1.0}", ":1}"), payload.to_string());
        assert_eq!(seen["refused"]["isError"], true);
        let pages = each(&seen["pages"], "text");
        assert_eq!(pages.len(), 4);
        assert_has(&pages.concat(), "大雾时渡轮停航");
        assert_has(seen["draft"].as_str().unwrap(), "not approved");
        assert_eq!(
            seen["resourceTemplates"][0]["uriTemplate"],
            "llmwiki://boat-book/pages/{page_id}"
        );
        assert_has(&seen["prompt"].to_string(), "What does a cart pay?");
    }
}

#[tokio::test]
async fn this_hosts_own_url_means_its_source_under_any_policy() {
    let home = home();
    // With a token, a call over HTTP would be refused even where the policy let it through.
    home.settings("[server]\ntoken = 'dummy-token'\n[sources]\npolicy = 'public-https'");
    let mut server = home.serve(&[]).await;
    server.token = Some("dummy-token".into());
    let by_name = server.url.replace("127.0.0.1", "localhost");
    let source = |protocol: &str, url: String| json!([{"id": "own", "protocol": protocol, "url": url, "status": "ready"}]);
    let spellings = [
        source("llmwiki-http", format!("{}{AT}", server.url)),
        source("a2a", format!("{by_name}/sources/{NAME}/")),
        source("mcp", format!("{}{}/mcp", server.url, AT.to_lowercase())),
    ];
    for sources in &spellings {
        let result = server
            .ask(json!({"query": "cart", "mode": "evidence-only", "knowledgeSources": sources}))
            .await;
        assert_eq!(
            each(&result["citations"], "connectionId"),
            ["own"],
            "{sources}"
        );
    }
    server
        .put("/settings/sources.json", json!({"sources": spellings[0]}))
        .await
        .ok();
    let result = server
        .ask(json!({"query": "cart", "mode": "evidence-only"}))
        .await;
    assert_eq!(result["diagnostics"], json!([]));
    assert!(
        each(&result["citations"], "connectionId").contains(&"own"),
        "{result}"
    );
}
