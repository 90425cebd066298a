//! Programs with streams and sessions of their own, played by scripts that replay a stream.

use super::*;

/// Keeps its last arguments and prompt in files, and has lost its sessions once `lost` exists.
const CLAUDE: &str = r#"echo "$*" > "$HOME/args"; cat > "$HOME/prompt"
case "$*" in *--resume*) [ -e "$HOME/lost" ] && { echo 'No conversation found' >&2; exit 1; };; esac
cat <<'END'
{"type":"system","subtype":"init","session_id":"native-1"}
{"type":"from_a_later_version"}
{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Read","input":{"file_path":"fog.md"}}]}}
{"type":"result","subtype":"success","result":"Stay moored.","total_cost_usd":0.25,"usage":{"input_tokens":12,"output_tokens":3}}
END"#;

async fn with_claude() -> Home {
    let home = Home::new();
    home.adapter(
        "claude",
        "claude",
        json!({"binary": install(&home, "bin/replay", CLAUDE).await}),
    );
    home
}

#[tokio::test]
async fn a_run_reports_progress_usage_and_cost() {
    let home = with_claude().await;
    let mut mcp = home.mcp(&[]).await;
    let call = json!({"name": "ask_agent", "arguments": {"prompt": "hi"}, "_meta": {"progressToken": "p"}});
    let run = &mcp.request("tools/call", call).await["result"]["structuredContent"];
    assert_eq!(run["answer"], "Stay moored.");
    assert_eq!(
        run["usage"],
        json!({"input_tokens": 12, "output_tokens": 3, "cost_usd": 0.25})
    );
    let progress = mcp
        .notifications
        .iter()
        .filter(|it| it["method"] == "notifications/progress");
    let steps: Vec<_> = progress.map(|it| text(&it["params"]["message"])).collect();
    assert_eq!(steps, ["Starting claude", "Read fog.md"]);

    let shown = home.run(&["run", "hi"]).await.ok().stderr;
    assert_has(&shown, "Read fog.md");
    assert_has(&shown, "12 tokens in, 3 out · $0.2500");
}

#[tokio::test]
async fn the_same_agent_resumes_and_another_is_told_the_history() {
    let home = with_claude().await;
    agent(&home, "other", "weight = 1", "cat");
    let first = run(&home, &["one"]).await;
    let go_on = async |prompt, agent| {
        run(
            &home,
            &[
                prompt,
                "--agent",
                agent,
                "--session",
                text(&first["session_id"]),
            ],
        )
        .await
    };
    go_on("two", "claude").await;
    assert_has(&read(&home, "args"), "--resume native-1");
    assert_eq!(read(&home, "prompt").trim(), "two");

    let told = go_on("three", "other").await;
    assert_has(
        text(&told["answer"]),
        "<user>\none\n</user>\n<assistant>\nStay moored.",
    );

    // Its own record lacks what the other has said.
    go_on("four", "claude").await;
    assert_lacks(&read(&home, "args"), "--resume");
    assert_has(&read(&home, "prompt"), "<user>\nthree");

    home.write("lost", "");
    assert_has(
        text(&go_on("five", "claude").await["warnings"][0]),
        "could not resume",
    );
    assert_has(&read(&home, "prompt"), "<user>\nfour");
}

#[tokio::test]
async fn a_wrapper_is_told_the_workspace_and_the_access() {
    let home = Home::new();
    let wrapper = [
        "/bin/sh",
        "-c",
        r#"echo "$0 $1"; shift; exec "$@""#,
        "{access}",
        "{workspace}",
    ];
    agent_with(&home, "boxed", "", "cat", json!({"wrapper": wrapper}));
    agent_with(
        &home,
        "unboxed",
        "weight = 0",
        "touch ran",
        json!({"wrapper": [home.path("absent")]}),
    );
    assert_eq!(
        run(&home, &["hi"]).await["answer"],
        format!("read-only {}\nhi", real(&home, ""))
    );
    assert_has(
        &home.run(&["run", "hi", "--agent", "unboxed"]).await.stderr,
        "`absent` is not installed",
    );
    assert!(!home.path("ran").exists());
}

#[tokio::test]
async fn an_installed_agent_is_found_under_a_bare_path_once_it_is_needed() {
    // Discovery also looks outside HOME. So every other agent is disabled, and nothing is run.
    let outside = [
        "/opt/homebrew/bin",
        "/usr/local/bin",
        "/home/linuxbrew/.linuxbrew/bin",
    ];
    if outside
        .iter()
        .any(|folder| PathBuf::from(folder).join("agy").exists())
    {
        return eprintln!("skipped: this machine has a real agy");
    }
    let home = Home::new();
    let bare = home.path("empty");
    let home = home.env("PATH", bare);
    for name in ["claude", "codex", "gemini", "opencode"] {
        home.settings(&format!("[adapters.{name}]\nenabled = false"));
    }
    let mut command = home.command(pontoon());
    let mut mcp = Mcp::connect(Process::spawn(
        command.arg("mcp").env_remove("PONTOON_AGENTS__DISCOVER"),
    ))
    .await;
    let enabled = async |mcp: &mut Mcp| {
        let list = mcp.tool("list_agents", json!({})).await;
        let agents = list["structuredContent"]["agents"]
            .as_array()
            .unwrap()
            .iter();
        agents
            .filter(|it| it["enabled"] == true)
            .map(|it| text(&it["name"]).to_owned())
            .collect::<Vec<_>>()
    };
    assert!(enabled(&mut mcp).await.is_empty());
    install(
        &home,
        ".nvm/versions/node/v22.1.0/bin/agy",
        r#": > "$HOME/ran""#,
    )
    .await;
    eventually("agy to be found", async || {
        enabled(&mut mcp).await == ["agy"]
    })
    .await;
    assert!(!home.path("ran").exists());
    assert!(enabled(&mut home.mcp(&[]).await).await.is_empty());
}

/// Announces the first call in its prompt, asks leave for the second, and answers with the verdict.
const ASKER: &str = r#"
import json, sys
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def update(**fields): send(method="session/update", params={"sessionId": "s", "update": fields})
for line in iter(sys.stdin.readline, ""):
    request = json.loads(line)
    if request["method"] == "session/prompt":
        announced, asked = json.loads(request["params"]["prompt"][0]["text"])
        update(sessionUpdate="tool_call", toolCallId="1", title="Work", **announced)
        options = [{"kind": kind, "optionId": kind} for kind in ["allow_once", "reject_once"]]
        params = {"toolCall": {"toolCallId": "1", **asked}, "options": options}
        send(id=0, method="session/request_permission", params=params)
        verdict = json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"]
        update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": verdict})
    send(id=request["id"], result={"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"})
"#;

#[tokio::test]
async fn an_acp_request_is_judged_together_with_the_call_that_was_announced() {
    let home = Home::new();
    home.settings("agents.access = 'write'");
    home.adapter(
        "asker",
        "acp",
        json!({"binary": "python3", "args": ["-c", ASKER]}),
    );
    let at = |kind, path| json!({"kind": kind, "locations": [{"path": path}]});
    let diff = |path| json!({"kind": "edit", "content": [{"type": "diff", "path": path}]});
    for (access, announced, asked, verdict) in [
        ("read-only", at("read", "a.md"), json!({}), "allow_once"),
        ("read-only", at("edit", "a.md"), json!({}), "reject_once"),
        (
            "write",
            at("edit", "../a.md"),
            json!({"kind": "edit"}),
            "reject_once",
        ),
        ("write", json!({}), diff("a.md"), "allow_once"),
        ("write", at("edit", "a.md"), diff("../a.md"), "reject_once"),
    ] {
        let calls = json!([announced, asked]).to_string();
        let run = run(&home, &[&calls, "--agent", "asker", "--access", access]).await;
        assert_eq!(run["answer"], verdict, "{access} {calls}: {run}");
    }
}

/// Answers with the option that was set. Its options' ids say nothing of what they are.
const CHOOSER: &str = r#"
import json, sys
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
options = [{"id": "model", "category": "mode"}, {"id": "engine", "category": "model"}]
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "session/set_config_option":
        chosen = "{configId}={value}".format(**request["params"])
    if request["method"] == "session/prompt":
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": chosen}}
        send(method="session/update", params={"sessionId": "s", "update": update})
    send(id=request["id"], result={"protocolVersion": 1, "sessionId": "s", "configOptions": options, "stopReason": "end_turn"})
"#;

#[tokio::test]
async fn an_acp_agents_model_option_is_found_by_its_category() {
    let home = Home::new();
    home.adapter(
        "chooser",
        "acp",
        json!({"binary": "python3", "args": ["-c", CHOOSER]}),
    );
    let run = run(&home, &["Hello", "--agent", "chooser", "--model", "large"]).await;
    assert_eq!(run["answer"], "engine=large", "{run}");
}
