//! Sources behind MCP.

use super::*;

#[tokio::test]
async fn mcp_payloads_are_found_in_every_wrapper() {
    for result in [
        context(),
        json!({ "structuredContent": context(), "isError": false }),
        json!({ "structuredContent": { "llmwiki_context": context() } }),
        json!({ "data": context() }),
        json!({ "content": [{ "text": "Found:" }, { "text": context().to_string() }] }),
    ] {
        let server = Server::always(json!({ "id": 1, "result": result })).await;
        let found = server
            .source("mcp")
            .await
            .search(&cx(), Query::new("fog"))
            .await
            .unwrap();
        assert_eq!(found.hits, fog());
        assert_eq!(server.lines(), ["POST /mcp"]);
        assert_eq!(
            server.seen()[0].body,
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
                "name": "llmwiki_context",
                "arguments": { "query": "fog", "limit": 8 },
                "_meta": {
                    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                    "io.modelcontextprotocol/clientInfo": { "name": "pontoon", "version": env!("CARGO_PKG_VERSION") },
                    "io.modelcontextprotocol/clientCapabilities": {},
                },
            } })
        );
    }
}

#[tokio::test]
async fn mcp_failures_are_not_quoted() {
    for reply in [
        json!({ "error": { "code": -32000, "message": "secret" } }),
        json!({ "result": { "isError": true, "content": [{ "text": "secret" }] } }),
    ] {
        let server = Server::always(reply).await;
        let error = server
            .source("mcp")
            .await
            .search(&cx(), Query::new("q"))
            .await
            .unwrap_err();
        assert_eq!((error.kind, server.seen().len()), (ErrorKind::Failed, 1));
        assert!(!error.to_string().contains("secret"));
    }
}

#[tokio::test]
async fn an_mcp_session_is_opened_on_demand_kept_and_renewed() {
    let current = Arc::new(Mutex::new("one"));
    let session = current.clone();
    let server = Server::start(move |seen| {
        let session = *session.lock().unwrap();
        let answer = |result: Value| {
            let progress = json!({ "method": "notifications/progress" });
            let reply = json!({ "jsonrpc": "2.0", "id": seen.body["id"], "result": result });
            let headers = [
                ("content-type", "text/event-stream"),
                ("mcp-session-id", session),
            ];
            (headers, format!("data: {progress}\n\ndata: {reply}\n\n")).into_response()
        };
        match (
            seen.body["method"].as_str(),
            seen.headers.get("mcp-session-id"),
        ) {
            (Some("initialize"), _) => answer(json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": { "name": "s", "version": "1" } })),
            (_, None) => StatusCode::BAD_REQUEST.into_response(),
            (_, Some(id)) if id != session => StatusCode::NOT_FOUND.into_response(),
            (Some("tools/call"), _) => answer(json!({ "content": [], "structuredContent": context() })),
            _ => StatusCode::ACCEPTED.into_response(),
        }
    })
    .await;
    let source = server.source("mcp").await;
    let requests_after = async |cx: Context| {
        assert_eq!(
            source.search(&cx, Query::new("q")).await.unwrap().hits,
            fog()
        );
        server.seen().len()
    };
    assert_eq!(requests_after(cx()).await, 4);
    assert_eq!(requests_after(cx()).await, 5);
    assert_eq!(
        server.seen()[4].headers["mcp-protocol-version"],
        "2025-06-18"
    );
    *current.lock().unwrap() = "two";
    assert_eq!(requests_after(cx()).await, 9);
    assert_eq!(
        requests_after(inline("mcp", &server.url, EgressPolicy::PrivateHttp)).await,
        14
    );
    assert_eq!(server.lines()[13], "DELETE /mcp");
}
