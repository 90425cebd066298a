use axum::Json;
use support::{Home, Upstream, Value, each, json};

use super::{CONFIG, SOURCES};

#[tokio::test]
async fn a_remote_page_is_passed_on_unchanged() {
    let page = json!({"text": "Stay moored.", "tags": "fog", "summary": null, "own": {"a": 1}});
    let reply = page.clone();
    let upstream = Upstream::start(move |_| std::future::ready(Json(reply.clone()))).await;
    let home = Home::new();
    let server = home.serve(&[]).await;
    server
        .put(SOURCES, json!([{"url": upstream.url}]))
        .await
        .ok();
    let read = server
        .tool("llmwiki_read", json!({"pageId": "fog.md"}))
        .await;
    assert_eq!(read["structuredContent"]["llmwiki_read"]["page"], page);
}

#[tokio::test]
async fn the_registry_keeps_what_serves_a_source() {
    let (home, upstream) = (Home::new(), Upstream::hanging().await);
    let server = home.serve(&[]).await;
    let source = json!({"url": upstream.url, "adapter": "obsidian", "implementation": "mine"});
    let saved = server.put(SOURCES, json!([source])).await.ok();
    let server = home.serve(&[]).await;
    let listed = server.tool("llmwiki_list_sources", json!({})).await;
    for list in [
        &saved,
        &server.get(SOURCES).await.ok(),
        &server.get("/sources").await.ok(),
        &listed["structuredContent"]["llmwiki_sources"],
    ] {
        assert_eq!(each(&list["sources"], "adapter"), ["obsidian"]);
        assert_eq!(each(&list["sources"], "implementation"), ["mine"]);
    }
}

#[tokio::test]
async fn public_https_allows_only_loopback_and_listed_origins_nearby() {
    let upstream =
        Upstream::start(|_| async { Json(json!({"evidence": [{"page_id": "fog"}]})) }).await;
    // The same server, by an address that is neither loopback nor public.
    let nearby = upstream.url.replace("127.0.0.1", "0.0.0.0");
    let card = json!({"url": format!("{nearby}/message:send")});
    let agent = Upstream::start(move |_| std::future::ready(Json(card.clone()))).await;
    let home = Home::new().env("LLMWIKI_AGENT_BRIDGE_SOURCE_POLICY", "public-https");
    let server = home.serve(&[]).await;
    let ask = async |protocol: &str, url: &str| -> Value {
        let source = json!({"id": "s", "protocol": protocol, "url": url, "status": "ready"});
        server
            .ask(json!({"query": "fog", "knowledgeSources": [source]}))
            .await
    };

    for (protocol, url) in [
        ("llmwiki-http", &nearby),
        ("llmwiki-http", &nearby.replace("http:", "https:")),
        ("mcp", &nearby),
        ("a2a", &agent.url),
    ] {
        let result = ask(protocol, url).await;
        let seen = each(&result["diagnostics"][0]["observations"], "name");
        assert!(seen.contains(&"policy"), "{protocol} {url}: {result}");
    }
    assert!(upstream.requests().is_empty());

    server
        .put(CONFIG, json!({"allowedSourceOrigins": [nearby]}))
        .await
        .ok();
    for url in [&upstream.url, &nearby] {
        assert_eq!(
            each(&ask("llmwiki-http", url).await["citations"], "id"),
            ["s:fog"]
        );
    }
}
