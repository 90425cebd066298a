//! How `pontoon mcp` and `pontoon serve` start and end.

use support::*;

use crate::ferry::{self, QUESTION, assert_answered};

#[tokio::test]
async fn mcp_keeps_warnings_off_its_pipe_and_ends_with_its_input() {
    let home = Home::new();
    home.write("plugins/noisy.py", "print('not a frame')");
    let mut mcp = home
        .mcp(&["--wiki", ferry::wiki(), "--plugins", "plugins"])
        .await;
    let called = mcp
        .tool(
            "llmwiki_agent_run",
            json!({ "query": QUESTION, "full": true }),
        )
        .await;
    assert_answered(&called["structuredContent"]["llmwiki_agent_result"]);
    assert!(mcp.process.wait().await.success());
    assert_has(&mcp.process.log(), "noisy.py");
}

#[tokio::test]
async fn serve_ends_cleanly_when_asked_to() {
    let home = Home::new();
    let mut server = home.serve(&["--wiki", ferry::wiki()]).await;
    assert_answered(&server.ask(json!({ "query": QUESTION })).await);
    assert!(server.process.stop().await.success());
}

#[tokio::test]
async fn serve_names_a_port_that_is_taken() {
    let taken = Upstream::hanging().await;
    let (_, port) = taken.url.rsplit_once(':').unwrap();
    let output = Home::new().run(&["serve", "--port", port]).await.exits(2);
    assert_has(&output.stderr, port);
    assert_has(&output.stderr, "--port");
}
