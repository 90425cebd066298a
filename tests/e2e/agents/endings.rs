//! However a run ends, nothing that it started is left.

use super::*;

/// Starts a tool in a session of its own whose parent is gone, and then waits.
const DAEMON: &str = r#"python3 -c '
import os, time
if os.fork() == 0:
    os.setsid()
    open("tool.new", "w").write(str(os.getpid()))
    os.rename("tool.new", "tool")
    time.sleep(200)
' > /dev/null 2>&1; until [ -e tool ]; do sleep 0.05; done; sleep 200"#;

fn home_with(keys: &str) -> Home {
    let home = Home::new();
    agent(&home, "busy", keys, DAEMON);
    home
}

async fn tool_of(home: &Home) -> i32 {
    eventually("the tool to start", async || home.path("tool").exists()).await;
    let pid = read(home, "tool").parse().unwrap();
    assert!(is_alive(pid));
    pid
}

async fn ends(pid: i32) {
    eventually("the tool to end", async || !is_alive(pid)).await;
}

async fn last_status(home: &Home) -> Value {
    let list = home.run(&["session", "list", "--json"]).await.ok().json();
    let id = text(&list["sessions"][0]["id"]);
    home.run(&["session", "show", id, "--json"])
        .await
        .ok()
        .json()["runs"][0]["status"]
        .take()
}

#[tokio::test]
async fn on_a_cancel_from_another_process() {
    let home = home_with("");
    let (mut owner, mut other) = (home.mcp(&[]).await, home.mcp(&[]).await);
    let run = start(&mut owner, json!({"prompt": "hi"})).await;
    let tool = tool_of(&home).await;
    other
        .tool("cancel_run", json!({"run_id": run["run_id"]}))
        .await;
    assert_eq!(finish(&mut other, &run).await["status"], "cancelled");
    ends(tool).await;
}

#[tokio::test]
async fn when_the_client_cancels_its_call() {
    let home = home_with("");
    let mut mcp = home.mcp(&[]).await;
    let params = json!({"name": "ask_agent", "arguments": {"prompt": "hi", "wait_seconds": 200}});
    mcp.process
        .send(json!({"jsonrpc": "2.0", "id": "call", "method": "tools/call", "params": params}))
        .await;
    let tool = tool_of(&home).await;
    mcp.notify("notifications/cancelled", json!({"requestId": "call"}))
        .await;
    ends(tool).await;
    eventually("the record", async || {
        last_status(&home).await == "cancelled"
    })
    .await;
}

#[tokio::test]
async fn on_ctrl_c() {
    let home = home_with("");
    let mut running = home.spawn(&["run", "hi"]);
    let tool = tool_of(&home).await;
    signal(&running, Signal::INT);
    assert!(!running.wait().await.success());
    ends(tool).await;
    assert_eq!(last_status(&home).await, "cancelled");
}

#[tokio::test]
async fn when_the_terminal_closes() {
    let home = home_with("");
    let script = "import os, pty, sys
pid, terminal = pty.fork()
if pid == 0: os.execv(sys.argv[1], [sys.argv[1], 'run', 'hi'])
sys.stdin.read(); os.close(terminal); os.waitpid(pid, 0)";
    let mut terminal = Process::spawn(home.command("python3").args(["-c", script]).arg(pontoon()));
    let tool = tool_of(&home).await;
    terminal.wait().await;
    ends(tool).await;
    assert_eq!(last_status(&home).await, "cancelled");
}

#[tokio::test]
async fn when_a_server_is_stopped() {
    let home = home_with("");
    home.settings("[server]\ntoken = 'dummy-token-of-some-length'\nagents = true");
    let mut server = home.serve(&[]).await;
    server.token = Some("dummy-token-of-some-length".into());
    server
        .tool("ask_agent", json!({"prompt": "hi", "wait_seconds": 0}))
        .await;
    let tool = tool_of(&home).await;
    // The first signal lets the run go on, and the second ends it.
    signal(&server.process, Signal::INT);
    eventually("the drain", async || {
        server.get("/readyz").await.status == 503
    })
    .await;
    assert!(is_alive(tool));
    server.process.stop().await;
    ends(tool).await;
    assert_eq!(last_status(&home).await, "interrupted");
}

#[tokio::test]
async fn when_the_client_leaves() {
    let home = home_with("");
    let mut mcp = home.mcp(&[]).await;
    start(&mut mcp, json!({"prompt": "hi"})).await;
    let tool = tool_of(&home).await;
    assert!(mcp.process.wait().await.success());
    ends(tool).await;
    assert_eq!(last_status(&home).await, "interrupted");
}

#[tokio::test]
async fn on_the_operator_s_timeout_which_a_request_cannot_raise() {
    // The limit grows until it is long enough for this machine to start the tool.
    for seconds in [1, 4, 16, 64] {
        let home = home_with(&format!("timeout = {seconds}"));
        assert_eq!(
            run(&home, &["hi", "--timeout", "1h"]).await["error"]["kind"],
            "timed_out"
        );
        if let Ok(tool) = read(&home, "tool").parse() {
            return ends(tool).await;
        }
    }
    panic!("the tool never started");
}
