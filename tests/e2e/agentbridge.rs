//! `pontoon as agentbridge`. Each agent's program is a script that answers with its command line.

use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::process::Signal;
use support::*;

use crate::operations::{logged, probe, signal};

const SERVER: [&str; 5] = ["as", "agentbridge", "server", "--config", "bridge.yaml"];

/// Prints the closing events of the program that it is named after.
const PROGRAM: &str = r#"#!/bin/sh
cat > /dev/null
said=$(printf %s "$* GREETING=$GREETING" | tr -d '"\\\\')
case $0 in
*agy) echo "{\"event\":\"result\",\"result\":{\"status\":\"SUCCESS\",\"response\":\"$said\"}}" ;;
*claude) echo "{\"type\":\"result\",\"subtype\":\"success\",\"result\":\"$said\"}" ;;
*) echo "{\"type\":\"item.completed\",\"item\":{\"type\":\"agent_message\",\"text\":\"$said\"}}"
   echo '{"type":"turn.completed"}' ;;
esac
"#;

/// Every documented key.
const WHOLE: &str = r#"# ${ONLY_IN_A_COMMENT}
server: {name: agentbridge}
runtime:
  max_concurrent: ${LANES}
  agent_timeout: 1h30m
storage:
  path: ./state/agentbridge.db
session: {history_messages: 20, history_chars: 32768}
security:
  workspace_only: true
  allow_shell: false
  allowed_roots: [${HOME}/work]
adapters:
  antigravity:
    enabled: true
    binary: bin/agy
    model: ""
    agent: reviewer
    mode: plan
    sandbox: true
    dangerously_skip_permissions: false
    print_timeout: 5m
    environment: {}
  claude:
    enabled: true
    binary: bin/claude
    model: 4.10
    permission_mode: plan
    dangerously_skip_permissions: false
    max_budget_usd: 2.5
    environment:
      GREETING: ${GREETING}
  codex:
    enabled: true
    binary: bin/codex
    model:
    sandbox_mode: read-only
    approval_policy: untrusted
    full_auto: false
    environment:
routing:
  default_strategy: auto
  weights: {agy: 10, claude: 90, codex: 80}
operations:
  enabled: true
  listen: 127.0.0.1:0
  health_path: /live
  readiness_path: /readyz
  metrics_path: /metrics
"#;

fn home(yaml: impl AsRef<[u8]>) -> Home {
    let home = Home::new().env("LANES", "4").env("GREETING", "a: b #c");
    home.write("bridge.yaml", yaml);
    home.write("work/file", "");
    let source = home.write("bin/source", PROGRAM);
    std::fs::set_permissions(&source, std::fs::Permissions::from_mode(0o700)).unwrap();
    for name in ["agy", "claude", "codex"] {
        // A file that this process wrote may still be open in a child that another test forked.
        let copy = std::process::Command::new("cp")
            .arg(&source)
            .arg(source.with_file_name(name))
            .status();
        assert!(copy.unwrap().success());
    }
    home
}

async fn ask(mcp: &mut Mcp, mut order: Value) -> String {
    order["prompt"] = "hello".into();
    mcp.tool("ask_agent", order).await["content"][0]["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn the_documented_file_runs_unchanged_and_its_database_is_left_alone() {
    let home = home(WHOLE);
    let theirs = home.write("state/agentbridge.db", "AgentBridge's own tables");
    let mut mcp = Mcp::connect(home.spawn(&SERVER)).await;

    let claude = ask(&mut mcp, json!({})).await;
    for part in [
        "--max-budget-usd 2.5",
        "--model 4.10",
        "--tools Read,Grep,Glob ",
        "GREETING=a: b #c",
    ] {
        assert_has(&claude, part);
    }
    assert_has(
        &ask(&mut mcp, json!({"strategy": "manual"})).await,
        "--agent reviewer",
    );
    let codex = ask(&mut mcp, json!({"agent": "codex"})).await;
    assert_has(&codex, "--sandbox read-only");
    assert_has(&codex, "approval_policy=never");
    assert_lacks(&codex, "approval_policy=untrusted");
    assert_has(
        &ask(&mut mcp, json!({"workspace": home.path("bin")})).await,
        "allowed_roots",
    );

    assert_eq!(probe(&mcp.process, "/live").await.text, "ok");
    assert_eq!(probe(&mcp.process, "/readyz").await.ok()["status"], "ready");
    assert_eq!(
        std::fs::read_to_string(theirs).unwrap(),
        "AgentBridge's own tables"
    );
    assert!(home.path("state/agentbridge.pontoon.db").exists());
    assert_lacks(&mcp.process.log(), "warning");

    home.write(
        "bridge.yaml",
        WHOLE
            .replace("codex: 80", "codex: 95")
            .replace("/live", "/alive"),
    );
    signal(&mcp.process, Signal::HUP);
    logged(&mcp.process, "the settings are reloaded").await;
    assert_has(&mcp.process.log(), "`operations` needs a restart");
    assert_has(&ask(&mut mcp, json!({})).await, "--sandbox read-only");

    home.write("bridge.yaml", "routing: [");
    signal(&mcp.process, Signal::HUP);
    assert_has(
        &logged(&mcp.process, "the old settings stay in force").await,
        "bridge.yaml",
    );
    assert_has(&ask(&mut mcp, json!({})).await, "--sandbox read-only");
}

#[tokio::test]
async fn the_file_may_be_saved_in_any_usual_way() {
    let windows = format!("\u{feff}{}", WHOLE.replace('\n', "\r\n"));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), wide] {
        let home = home(bytes);
        let mut mcp = Mcp::connect(home.spawn(&SERVER)).await;
        assert_has(
            &ask(&mut mcp, json!({})).await,
            "--max-budget-usd 2.5 --model 4.10",
        );
    }
}

#[tokio::test]
async fn outdated_permissions_become_todays() {
    let home = home(
        "security: {allow_shell: true}
adapters:
  antigravity: {binary: bin/agy, mode: accept-edits}
  claude: {binary: bin/claude, dangerously_skip_permissions: true}
  codex: {binary: bin/codex, full_auto: true, approval_policy: never}",
    );
    let mut mcp = Mcp::connect(home.spawn(&SERVER)).await;
    for (agent, present, absent) in [
        ("agy", "--mode accept-edits", "--dangerously"),
        ("claude", "--allowedTools Bash", "--dangerously"),
        ("codex", "--sandbox workspace-write", "--full-auto"),
    ] {
        let line = ask(&mut mcp, json!({"agent": agent})).await;
        assert_has(&line, present);
        assert_lacks(&line, absent);
    }
}

#[tokio::test]
async fn a_link_of_that_name_starts_it_with_no_file() {
    let mut home = home("");
    for name in ["agy", "claude", "codex"] {
        let program = home.path(&format!("bin/{name}"));
        home = home.env(
            &format!(
                "PONTOON_ADAPTERS__{}__SETTINGS__BINARY",
                name.to_uppercase()
            ),
            program,
        );
    }
    symlink(pontoon(), home.path("bin/agentbridge")).unwrap();
    let mut command = home.command(home.path("bin/agentbridge"));
    let mut mcp = Mcp::connect(Process::spawn(
        command.arg("server").current_dir(home.path("work")),
    ))
    .await;
    let agents = mcp.tool("list_agents", json!({})).await["structuredContent"]["agents"].take();
    assert_eq!(each(&agents, "name"), ["agy", "claude", "codex"]);
    assert_eq!(agents[1]["configured_weight"], 90);
    assert_has(&ask(&mut mcp, json!({})).await, "--mode plan");
    assert_has(
        &ask(&mut mcp, json!({"agent": "claude"})).await,
        "agent: claude",
    );
    assert_has(
        &ask(&mut mcp, json!({"workspace": home.path("")})).await,
        "allowed_roots",
    );
    assert!(
        home.path("work/.agentbridge/agentbridge.pontoon.db")
            .exists()
    );
    assert!(!home.path("work/.agentbridge/agentbridge.db").exists());
}

#[tokio::test]
async fn what_agentbridge_refuses_is_refused_with_the_cause() {
    const SHELL: &str = "needs `security.allow_shell: true`";
    let home = Home::new();
    for (yaml, message) in [
        ("runtime: {max_concurent: 1}", "max_concurent"),
        (
            "adapters: {claude: {environment: {KEY: hush-hush}, oops: 1}}",
            "oops",
        ),
        ("\nruntime: {agent_timeout: soon}", "a length of time"),
        ("\nsecurity: {allow_shell: maybe}", "line 2"),
        (
            "runtime: {max_concurrent: 0}",
            "`runtime.max_concurrent` must be above 0",
        ),
        (
            "routing: {default_strategy: weigted}",
            "did you mean `weighted`",
        ),
        (
            "security: {allowed_roots: ['${UNSET}/']}",
            "UNSET, which is not set",
        ),
        ("adapters: {antigravity: {mode: accept-edits}}", SHELL),
        (
            "adapters: {antigravity: {dangerously_skip_permissions: true}}",
            SHELL,
        ),
        (
            "adapters: {claude: {dangerously_skip_permissions: true}}",
            SHELL,
        ),
        (
            "adapters: {claude: {permission_mode: bypassPermissions}}",
            SHELL,
        ),
        ("adapters: {codex: {sandbox_mode: workspace-write}}", SHELL),
        ("adapters: {codex: {approval_policy: never}}", SHELL),
        ("adapters: {codex: {full_auto: true}}", SHELL),
        (
            "security: {allow_shell: true}\nadapters: {antigravity: {dangerously_skip_permissions: true, sandbox: false}}",
            "needs `sandbox: true`",
        ),
    ] {
        home.write("bridge.yaml", yaml);
        let said = home.run(&SERVER).await.exits(2).stderr;
        assert_has(&said, message);
        assert_has(&said, "bridge.yaml");
        assert_lacks(&said, "hush-hush");
    }
    home.write("bridge.yaml", "# Only a comment.\n");
    home.run(&SERVER).await.ok();
    assert_has(
        &home.run(&["as", "agentbrige"]).await.exits(2).stderr,
        "agentbridge",
    );
}
