use reqwest::Method;
use support::{Home, Reply, assert_has, json};

use super::{CONFIG, SEND, SOURCES, assert_refused};

#[tokio::test]
async fn a_foreign_host_is_refused_unless_listed_or_a_token_is_required() {
    let home = Home::new();
    home.settings("server.allowed_hosts = ['wiki.example']");
    let mut server = home.serve(&[]).await;
    let named = |server: &support::Server, host| {
        server.request(Method::GET, "/health").header("host", host)
    };
    assert_refused(
        &Reply::to(named(&server, "other.example")).await,
        403,
        "host_not_allowed",
    );
    let rebound = named(&server, "other.example").header("origin", "http://other.example");
    assert_refused(&Reply::to(rebound).await, 403, "origin_not_allowed");
    Reply::to(named(&server, "wiki.example:80").header("origin", "http://wiki.example:80"))
        .await
        .ok();

    server
        .put(CONFIG, json!({"bridgeBearerToken": "harbour-token"}))
        .await
        .ok();
    assert_refused(&server.get("/health").await, 401, "bridge_unauthorized");
    Reply::to(named(&server, "other.example").header("authorization", "bEARER harbour-token"))
        .await
        .ok();
    server.token = Some("harbour-token".into());
    server
        .put(CONFIG, json!({"bridgeBearerToken": ""}))
        .await
        .ok();
    server.token = None;
    server.get("/health").await.ok();
}

#[tokio::test]
async fn only_the_hosts_own_page_changes_settings() {
    let home = Home::new().env(
        "LLMWIKI_AGENT_BRIDGE_ALLOWED_ORIGINS",
        "https://chat.example/",
    );
    let server = home.serve(&[]).await;
    for (path, body) in [(CONFIG, "{}"), (SOURCES, "[]")] {
        let from = |origin: &str| {
            Reply::to(
                server
                    .request(Method::PUT, path)
                    .header("origin", origin)
                    .body(body),
            )
        };
        for origin in ["http://localhost:5173", "https://chat.example"] {
            let reply = from(origin).await;
            assert_refused(&reply, 403, "origin_not_allowed");
            assert_eq!(reply.header("access-control-allow-origin"), Some(origin));
        }
        from(&server.url).await.ok();
    }
}

#[tokio::test]
async fn bodies_are_held_to_the_limits_on_every_route() {
    let home = Home::new();
    home.settings("limits = { request_bytes = 1000, json_depth = 5 }");
    let server = home.serve(&[]).await;
    for (method, path) in [
        (Method::POST, SEND),
        (Method::POST, "/mcp"),
        (Method::PUT, CONFIG),
    ] {
        let send = |body: String| Reply::to(server.request(method.clone(), path).body(body));
        let large = assert_refused(&send(" ".repeat(1001)).await, 413, "body_too_large");
        assert_has(&large.to_string(), "limits.request_bytes");
        let deep = assert_refused(&send("[[[[[[]]]]]]".into()).await, 400, "invalid_json");
        assert_has(&deep.to_string(), "limits.json_depth");
    }
    let at_the_limit = format!("\u{feff}{:997}", r#"{"query": "[[[[[[", "x": [[[[]]]]}"#);
    Reply::to(server.request(Method::POST, SEND).body(at_the_limit))
        .await
        .ok();
}

#[tokio::test]
async fn a_wrong_method_is_not_found() {
    let home = Home::new();
    let server = home.serve(&[]).await;
    for path in [SEND, CONFIG] {
        assert_refused(&server.get(path).await, 404, "not_found");
    }
}

#[tokio::test]
async fn bad_bridge_settings_exit_with_1_and_name_the_cause() {
    let serve = async |home: Home| home.run(&["serve", "--port", "0"]).await.exits(1).stderr;
    let stderr = serve(Home::new().env("LLMWIKI_AGENT_BRIDGE_SOURCE_POLICY", "alowlist")).await;
    assert_has(&stderr, "LLMWIKI_AGENT_BRIDGE_SOURCE_POLICY");
    assert_has(&stderr, "did you mean `allowlist`?");
    let home = Home::new();
    home.write(".config/pontoon/settings.json", "{");
    assert_has(&serve(home).await, "settings.json");
}

#[tokio::test]
async fn a_preflight_allows_the_headers_that_an_sdk_adds() {
    let home = super::harbour();
    let server = home.serve(&[]).await;
    let request = server
        .request(reqwest::Method::OPTIONS, "/v1/chat/completions")
        .header("origin", &server.url)
        .header("access-control-request-headers", "x-stainless-os");
    let reply = support::Reply::to(request).await;
    support::assert_has(
        reply.header("access-control-allow-headers").unwrap(),
        "x-stainless-os",
    );
}
