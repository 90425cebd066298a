//! What a web page may do, by its origin.

use super::*;

#[tokio::test]
async fn a_page_on_another_loopback_port_may_only_ask_and_read() {
    let home = home_with("token = 'sesame-street'\nallowed_origins = ['http://localhost:5173']");
    home.plugin(&repo("tests/e2e/teams/rigger.py"));
    let mut server = home.serve(&[]).await;
    server.token = Some("sesame-street".into());
    for (origin, is_trusted) in [
        ("http://localhost:3000", false),
        ("https://127.0.0.1:3000", false),
        ("http://[::1]:5173", false),
        ("http://app.localhost:5173", false),
        ("http://localhost:5173", true),
        (&server.url, true),
    ] {
        home.write("deck/spare.md", "# Spare\n");
        let post = async |path: &str, body: Value| {
            let request = server.request(Method::POST, path).header("origin", origin);
            Reply::to(request.json(&body)).await.text
        };
        assert_has(
            &post("/message:send", json!({"query": QUESTION})).await,
            OPEN,
        );
        assert_has(&post("/mcp", tool("peek", json!({}))).await, "it ran");

        post(
            "/mcp",
            tool("delete_node", json!({"slug": "spare", "wiki": "deck"})),
        )
        .await;
        assert_eq!(home.path("deck/spare.md").exists(), !is_trusted, "{origin}");
        let order = json!({"prompt": "hi", "agent": "deckhand"});
        for (path, body, sign) in [
            ("/mcp", tool("unmarked", json!({})), "it ran"),
            ("/mcp", tool("relay", json!({"name": "unmarked"})), "it ran"),
            ("/mcp", tool("ask_agent", order), "begun"),
            ("/a2a/deckhand/", rpc("SendMessage", say("hi")), "begun"),
        ] {
            let reply = post(path, body).await;
            assert_eq!(reply.contains(sign), is_trusted, "{origin}: {reply}");
        }
    }
}
