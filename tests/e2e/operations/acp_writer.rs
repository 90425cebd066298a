//! The bridge's `deepagents-acp` runtime adapter.

use reqwest::Method;
use support::*;

/// Asks leave to run a command, and answers with what it was told and whether it saw the evidence.
const AGENT: &str = r#"
import json, sys
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for line in iter(sys.stdin.readline, ""):
    request = json.loads(line)
    result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
    if request["method"] == "session/prompt":
        options = [{"kind": "allow_once", "optionId": "allowed"}]
        send(id=0, method="session/request_permission", params={"toolCall": {"kind": "execute"}, "options": options})
        outcome = json.loads(sys.stdin.readline())["result"]["outcome"]["outcome"]
        text = f"permission {outcome}, evidence {'noon' in line} [1](#citation-1)"
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        send(method="session/update", params={"sessionId": "s", "update": update})
    send(id=request["id"], result=result)
"#;

const ADAPTER: &str = "LLMWIKI_AGENT_BRIDGE_RUNTIME_ADAPTER";
const COMMAND: &str = "LLMWIKI_AGENT_BRIDGE_DEEPAGENTS_ACP_COMMAND";

fn home(command: &str) -> Home {
    let home = Home::new().env(COMMAND, command);
    home.write("wiki/ferry.md", "# Ferry\n\nThe ferry leaves at noon.");
    let args = json!([home.write("my agent.py", AGENT)]).to_string();
    home.env("LLMWIKI_AGENT_BRIDGE_DEEPAGENTS_ACP_ARGS", args)
}

#[tokio::test]
async fn the_agent_writes_the_answer_and_gets_no_permissions() {
    let home = home("python3").env(ADAPTER, "deepagents-acp");
    let server = home.serve(&["--wiki", "wiki"]).await;
    let health = server.get("/health").await.ok();
    assert_eq!(
        (&health["runtimeAdapter"], &health["modelConfigured"]),
        (&json!("deepagents-acp"), &json!(true))
    );
    let from_page = server
        .request(Method::POST, "/message:send")
        .header("origin", "http://localhost:5173");
    let reply = from_page
        .json(&json!({"data": {"query": "ferry"}}))
        .send()
        .await
        .unwrap();
    assert_lacks(&reply.text().await.unwrap(), "permission cancelled");
    let data = server.ask(json!({"query": "ferry"})).await;
    assert_has(
        data["answer"].as_str().unwrap(),
        "permission cancelled, evidence True",
    );
    assert!(
        each(&data["steps"], "id").contains(&"runtime-deepagents-acp"),
        "{data}"
    );

    // Sending back what is in force does not make it outlast the variable.
    server
        .put(
            "/settings/config.json",
            json!({"config": {"runtimeAdapter": "deepagents-acp"}}),
        )
        .await
        .ok();
    assert_lacks(
        &std::fs::read_to_string(home.path(".config/pontoon/settings.json")).unwrap(),
        "acp",
    );
}

#[tokio::test]
async fn it_is_granted_by_the_bridges_setting_and_not_by_its_name() {
    for is_chosen in [true, false] {
        let mut home = home("python3");
        if is_chosen {
            home = home.env(ADAPTER, "deepagents-acp");
        } else {
            let settings = json!({"binary": "python3", "args": [home.path("my agent.py")]});
            home.adapter("deepagents-acp", "acp", settings);
            home.settings("[ask]\nwriter = 'deepagents-acp'");
        }
        let server = home.serve(&["--wiki", "wiki"]).await;
        let rpc =
            |method, params| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let tool =
            |name, arguments| rpc("tools/call", json!({"name": name, "arguments": arguments}));
        let message = json!({"messageId": "1", "role": "user", "parts": [{"text": "ferry"}]});
        let chat = json!({"model": "pontoon", "messages": [{"role": "user", "content": "ferry"}]});
        for (route, body) in [
            ("/message:send", json!({"query": "ferry"})),
            ("/mcp", tool("llmwiki_agent_run", json!({"query": "ferry"}))),
            ("/a2a", rpc("message/send", json!({"message": message}))),
            ("/v1/chat/completions", chat),
        ] {
            let reply = server.post(route, body).await.text;
            let expected = if is_chosen {
                "evidence True"
            } else {
                "server.agents"
            };
            assert_has(&reply, expected);
        }
        let direct = tool(
            "ask_agent",
            json!({"prompt": "hi", "agent": "deepagents-acp"}),
        );
        assert_has(&server.post("/mcp", direct).await.text, "server.agents");
    }
}

#[tokio::test]
async fn a_missing_program_is_the_runtime_adapters_failure() {
    let home = home("./absent").env(ADAPTER, "deepagents-acp");
    let server = home.serve(&["--wiki", "wiki"]).await;
    let failed = server
        .post("/message:send", json!({"data": {"query": "ferry"}}))
        .await
        .expect(502)
        .to_string();
    assert_has(&failed, "runtime_adapter_failed");
    assert_has(&failed, "runtime-deepagents-acp");
}

#[tokio::test]
async fn the_settings_routes_cannot_turn_it_on_or_choose_a_program() {
    let home = home("python3");
    let server = home.serve(&["--wiki", "wiki"]).await;
    for spelling in ["deepagents-acp", " DeepAgents-ACP "] {
        let refused = server
            .put(
                "/settings/config.json",
                json!({"config": {"runtimeAdapter": spelling}}),
            )
            .await;
        assert_has(&refused.expect(400).to_string(), ADAPTER);
    }
    let unknown =
        json!({"deepagentsAcpCommand": "sh", "agents": true, "ask.writer": "sh", "model": "m"});
    server
        .put("/settings/config.json", json!({"config": unknown}))
        .await
        .ok();
    let saved: Value = std::fs::read_to_string(home.path(".config/pontoon/settings.json"))
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(
        saved["settings"],
        json!({"adapters": {"bridge": {"settings": {"model": "m"}}}})
    );
    assert_eq!(
        server.get("/health").await.ok()["runtimeAdapter"],
        "chat-completions"
    );
}
