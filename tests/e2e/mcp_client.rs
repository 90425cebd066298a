//! The official MCP client for TypeScript, with and without the `initialize` handshake.

use support::*;

use crate::ferry::{self, QUESTION, assert_answered};

/// Runs `tests/peers/mcp-client/ask.mjs` in both eras of the protocol.
async fn gets_a_cited_answer(home: &Home, mut plan: Value) {
    let script = include_str!("../peers/mcp-client/ask.mjs");
    plan["query"] = QUESTION.into();
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        plan["mode"] = mode.into();
        // Imports in evaluated code resolve from the working folder.
        let mut node = home.command("node");
        node.current_dir(peer("mcp-client", "node_modules"));
        node.args(["--input-type=module", "--eval", script, &plan.to_string()]);
        let seen = Output::of(&mut node).await.ok().json();

        assert_eq!(seen["version"], version);
        let advice: String = seen["instructions"]
            .as_str()
            .unwrap()
            .chars()
            .take(2000)
            .collect();
        assert_has(&advice, "start with `llmwiki_agent_run`");
        assert_has(&advice, "Withy Reach Handbook");
        assert!(each(&seen["tools"], "name").contains(&"llmwiki_agent_run"));
        let (data, text) = (
            &seen["result"]["structuredContent"],
            &seen["result"]["content"][0]["text"],
        );
        match plan["url"] {
            Value::Null => assert_eq!(*data, json!({"llmwiki_agent_result": {"answer": text}})),
            _ => assert_answered(&data["llmwiki_agent_result"]),
        }
        assert_has(
            seen["result"]["content"][0]["text"].as_str().unwrap(),
            ferry::FACT,
        );
    }
}

#[tokio::test]
async fn gets_a_cited_answer_over_stdio() {
    let plan = json!({"command": pontoon(), "args": ["mcp", "--wiki", ferry::wiki()]});
    gets_a_cited_answer(&Home::new(), plan).await;
}

#[tokio::test]
async fn gets_a_cited_answer_over_http_with_a_token() {
    let home = Home::new();
    home.settings("[server]\ntoken = 'dummy-token'");
    let server = home.serve(&["--wiki", ferry::wiki()]).await;
    let plan = json!({"url": format!("{}/mcp", server.url), "token": "dummy-token"});
    gets_a_cited_answer(&home, plan).await;
}
