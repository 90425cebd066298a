//! What the routes promise beyond their shapes.

use support::*;

use super::{FOG, at, call, home};

#[tokio::test]
async fn a_hit_gives_its_lines_and_its_page_is_read_by_any_spelling() {
    let (home, question) = (
        home(),
        json!({"query": "quarter hour?", "snippet_chars": 60}),
    );
    let server = home.serve(&[]).await;
    let hit = server.post(&at("search"), question).await.ok()["results"][0].take();
    let passage = &hit["passages"][0];
    let file = std::fs::read_to_string(home.path("wiki/concepts/fog.md")).unwrap();
    let line = |key: &str| passage[key].as_u64().unwrap() as usize;
    let lines: Vec<_> = file
        .lines()
        .take(line("end_line"))
        .skip(line("start_line") - 1)
        .collect();
    assert_has(&lines.join("\n"), passage["text"].as_str().unwrap());
    assert_eq!(passage["heading"], "Sailing again");
    let snippet = hit["snippet"].as_str().unwrap();
    assert_has(snippet, "quarter hour");
    assert!(
        snippet.chars().count() <= 60 && !snippet.contains('\n'),
        "{snippet}"
    );
    assert_has(hit["content_hash"].as_str().unwrap(), ":");
    assert_has(hit["modified"].as_str().unwrap(), "T");

    for id in ["concepts/fog", "concepts%2Ffog", "concepts/fog.md"] {
        let page = server.get(&at(&format!("read/{id}"))).await.ok();
        assert_eq!(page["text"].as_str().unwrap().trim(), FOG);
    }
    let found = server
        .post(&at("search"), json!({"query": "停航"}))
        .await
        .ok();
    assert_eq!(each(&found["results"], "page_id"), ["concepts/雾 天"]);
    assert_eq!(
        server.get(&at("read/concepts/雾 天")).await.ok()["title"],
        "雾天"
    );
    home.write("outside.md", "# Outside\n");
    server.get(&at("read/..%2Foutside.md")).await.expect(404);
    let unknown = server.get("/sources/nope/manifest").await.expect(404);
    assert_has(unknown["detail"].as_str().unwrap(), "`nope`");
}

#[tokio::test]
async fn a_long_page_is_read_in_parts_and_says_what_is_left() {
    let home = home();
    let filler = "Ropes are coiled.\n".repeat(30);
    home.write(
        "wiki/long.md",
        format!("# Long\n\n## Deck\n\n{filler}```\n# code\n```\n\n## 锚\n\n抛锚前检查水深。\n"),
    );
    let server = home.serve(&[]).await;
    let focused = server.get(&at("read/long?query=如何检查水深")).await.ok();
    assert_eq!(
        focused["text"].as_str().unwrap().trim(),
        "## 锚\n\n抛锚前检查水深。"
    );
    assert_eq!(focused["outline"].as_array().unwrap().len(), 3);
    for route in [
        "read/long?max_chars=200&fields=text",
        "read/long?sections=deck&max_chars=200",
    ] {
        let cut = server.get(&at(route)).await.ok();
        let text = cut["text"].as_str().unwrap();
        assert!(text.len() <= 200 && text.ends_with("coiled.\n"), "{text}");
        assert_eq!(cut["truncated"], true);
        assert_has(cut["remaining_sections"][0].as_str().unwrap(), "1.1 Deck");
    }
}

#[tokio::test]
async fn the_signature_follows_the_content() {
    let home = home();
    let server = home.serve(&[]).await;
    let manifest = server.get(&at("manifest")).await.ok();
    let signature = manifest["projection"]["signature"].as_str().unwrap();
    let hex = signature.strip_prefix("sha256:").unwrap();
    assert_eq!(hex.len(), 64);
    assert_eq!(
        manifest["bundle_id"],
        format!("boat-book:sha256:{}", &hex[..12])
    );
    assert_lacks(&manifest.to_string(), home.path("").to_str().unwrap());
    home.write(
        "wiki/concepts/tolls.md",
        "# Tolls\n\nA cart now pays four coins.\n",
    );
    eventually("a new signature", async || {
        server.get(&at("manifest")).await.ok()["projection"]["signature"] != signature
    })
    .await;
}

/// Which of the ways to ask show the draft.
async fn shown(server: &Server, include: bool) -> Vec<bool> {
    let mut replies = Vec::new();
    for route in [
        "read/concepts/night?",
        "graph?",
        "graph/neighborhood?seed=fog&",
        "source-refs?",
        "source-bundle?",
    ] {
        replies.push(
            server
                .get(&at(&format!("{route}include_drafts={include}")))
                .await,
        );
    }
    let asked = json!({"query": "hang", "page_id": "concepts/night", "include_drafts": include});
    for route in ["search", "query"] {
        replies.push(server.post(&at(route), asked.clone()).await);
    }
    for tool in ["llmwiki_context", "llmwiki_read", "llmwiki_graph"] {
        replies.push(server.post(&at("mcp"), call(tool, asked.clone())).await);
    }
    replies
        .iter()
        .map(|reply| reply.ok().to_string().to_lowercase().contains("lantern"))
        .collect()
}

#[tokio::test]
async fn only_the_operator_can_show_drafts() {
    let home = home();
    assert_eq!(shown(&home.serve(&[]).await, true).await, [false; 10]);
    home.settings("[server]\ndrafts = true");
    let server = home.serve(&[]).await;
    assert_eq!(shown(&server, true).await, [true; 10]);
    assert_eq!(shown(&server, false).await, [false; 10]);
}

#[tokio::test]
async fn the_token_guards_a_source_and_the_card_follows_the_public_url() {
    let home = home();
    home.settings("[server]\ntoken = 'dummy-token'");
    let (_host, origin) = Process::listen("serving;", |port| {
        let mut command = home.command(pontoon());
        command.env(
            "PONTOON_SERVER__PUBLIC_URL",
            format!("http://127.0.0.1:{port}/kb/"),
        );
        command.args(["serve", "--port", port]);
        command
    })
    .await;
    let request = || client().get(format!("{origin}{}", at(".well-known/agent-card.json")));
    assert_eq!(Reply::to(request()).await.status, 401);
    let card = Reply::to(request().bearer_auth("dummy-token")).await.ok();
    assert_eq!(card["url"], format!("/kb{}", at("message:send")));
}

#[tokio::test]
async fn a_source_that_can_only_search_offers_only_that() {
    let home = Home::new();
    home.plugin(&library("glossary"));
    let server = home.serve(&[]).await;
    let at = |route: &str| format!("/sources/glossary/{route}");
    let manifest = server.get(&at("manifest")).await.ok();
    assert_eq!(manifest["title"], "glossary");
    let listed = [
        "llmwiki_context",
        "llmwiki_search",
        "llmwiki_source_bundle",
        "mcp-jsonrpc",
        "mcp-streamable-http",
        "a2a-message",
    ];
    assert_eq!(manifest["capabilities"], json!(listed));
    let tools = server
        .post(&at("mcp"), json!({"id": 1, "method": "tools/list"}))
        .await
        .ok();
    assert_eq!(each(&tools["result"]["tools"], "name"), listed[..3]);

    // The chat client's test of a source needs these two to succeed.
    assert_eq!(
        server.get(&at("graph?limit=500")).await.ok(),
        json!({"nodes": [], "edges": []})
    );
    assert_eq!(
        server.post(&at("query"), json!({"query": ""})).await.ok()["answerable"],
        false
    );

    let asked = json!({"query": "fog, skiff, sheave", "limit": 1, "exclude_page_ids": ["fog"]});
    let context = server.post(&at("query"), asked).await.ok();
    assert_eq!(each(&context["evidence"], "page_id"), ["sheave"]);
    assert_has(
        context["evidence"][0]["snippet"].as_str().unwrap(),
        "grooved wheel",
    );
    assert_eq!(context.get("retrieval_guidance"), None);
    let refused = server.get(&at("read/fog")).await.expect(400);
    assert_has(
        refused["detail"].as_str().unwrap(),
        "cannot read whole pages",
    );
}
