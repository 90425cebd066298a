use rustix::process::Signal;
use support::*;

use super::{logged, probe, signal, with_slow_agent};

const DRAINING: &str = "stopping once the work in progress has ended";
const SETTINGS: &str = ".config/pontoon/pontoon.toml";

async fn started(home: &Home) {
    eventually("the agent", async || home.path("started").exists()).await;
}

async fn stored(home: &Home, run: &Value) -> Value {
    let poll = json!({"run_id": run["run_id"]});
    home.mcp(&[]).await.tool("get_run", poll).await["structuredContent"].take()
}

#[tokio::test]
async fn serve_refuses_new_work_while_a_call_in_progress_finishes() {
    let home = with_slow_agent();
    home.settings("[server]\ntoken = 'sesame-street'\nagents = true\n[agents]\nreply_within = 0");
    let mut server = home.serve(&[]).await;
    server.token = Some("sesame-street".into());
    let stop = async {
        started(&home).await;
        signal(&server.process, Signal::TERM);
        logged(&server.process, DRAINING).await;
        assert_eq!(
            server.get("/readyz").await.expect(503)["status"],
            "draining"
        );
        assert_eq!(server.get("/healthz").await.status, 200);
        let refused = server
            .post("/message:send", json!({"data": {"query": "more"}}))
            .await;
        assert_has(&refused.expect(503).to_string(), "shutting_down");
        home.write("go", "");
    };
    let (result, ()) = tokio::join!(server.tool("ask_agent", json!({"prompt": "work"})), stop);
    assert_eq!(result["structuredContent"]["answer"], "finished");
    assert_eq!(server.process.wait().await.code(), Some(0));
}

#[tokio::test]
async fn mcp_delivers_the_answer_that_it_owes_and_then_ends() {
    let home = with_slow_agent();
    home.settings("[agents]\nreply_within = 0\n[operations]\nlisten = '127.0.0.1:0'");
    let mut mcp = home.mcp(&[]).await;
    let ask = json!({"name": "ask_agent", "arguments": {"prompt": "work"}});
    mcp.process
        .send(json!({"jsonrpc": "2.0", "id": "owed", "method": "tools/call", "params": ask}))
        .await;
    started(&home).await;
    signal(&mcp.process, Signal::INT);
    logged(&mcp.process, DRAINING).await;
    assert_eq!(
        probe(&mcp.process, "/readyz").await.expect(503)["status"],
        "draining"
    );
    assert_has(
        &mcp.request("tools/call", ask).await["error"].to_string(),
        "shutting down",
    );

    home.write("go", "");
    let mut rest = String::new();
    // Its input stays open, so the output ends only if it stops by itself.
    while let Some(line) = mcp.process.line().await {
        rest += &line;
    }
    assert_has(&rest, r#""id":"owed""#);
    assert_has(&rest, "finished");
    assert_eq!(mcp.process.wait().await.code(), Some(0));
}

#[tokio::test]
async fn a_stored_run_may_finish_unless_a_second_signal_comes() {
    for (is_hurried, status) in [(false, "completed"), (true, "interrupted")] {
        let home = with_slow_agent();
        let mut mcp = home.mcp(&[]).await;
        let run = mcp
            .tool("ask_agent", json!({"prompt": "work", "wait_seconds": 0}))
            .await["structuredContent"]
            .take();
        started(&home).await;
        signal(&mcp.process, Signal::TERM);
        logged(&mcp.process, DRAINING).await;
        let polled = mcp
            .tool(
                "get_run",
                json!({"run_id": run["run_id"], "wait_seconds": 0}),
            )
            .await;
        assert_eq!(polled["structuredContent"]["status"], "running");
        if is_hurried {
            signal(&mcp.process, Signal::TERM);
        } else {
            home.write("go", "");
        }
        assert_eq!(mcp.process.wait().await.code(), Some(0));
        assert_eq!(stored(&home, &run).await["status"], status);
    }
}

#[tokio::test]
async fn a_reload_takes_a_good_file_and_keeps_saved_settings_and_variables() {
    let home = Home::new().env("LLMWIKI_AGENT_BRIDGE_RUNTIME_NAME", "from a variable");
    let server = home.serve(&[]).await;
    server
        .put(
            "/settings/config.json",
            json!({"config": {"runtimeId": "saved"}}),
        )
        .await
        .ok();
    let identity = async || {
        let runtime = &server.get("/settings.json").await.ok()["runtime"];
        json!([
            runtime["id"],
            runtime["name"],
            runtime["providerOrganization"]
        ])
    };
    let expected = json!(["saved", "from a variable", "Acme"]);

    let good = "[server]\nhost = 'localhost'\nruntime_id = 'x'\nruntime_name = 'x'\nprovider_organization = 'Acme'";
    home.write(SETTINGS, good);
    signal(&server.process, Signal::HUP);
    logged(&server.process, "the settings are reloaded").await;
    assert_has(
        &server.process.log(),
        "the change to `server.host` needs a restart",
    );
    assert_eq!(identity().await, expected);

    home.write(
        SETTINGS,
        "[server]\nprovider_organization = 'Other'\nprot = 1",
    );
    signal(&server.process, Signal::HUP);
    assert_has(
        &logged(&server.process, "the old settings stay in force").await,
        "did you mean `port`",
    );
    assert_eq!(identity().await, expected);

    // A later save builds on the last good file.
    server
        .put(
            "/settings/config.json",
            json!({"config": {"runtime": "any"}}),
        )
        .await
        .ok();
    assert_eq!(identity().await, expected);
}
