//! `pontoon plugin import`, on each client's settings as that client saves them.

use super::*;

const PLUGINS: &str = ".config/pontoon/plugins";

/// Imports a file in which `DESK` and `PONTOON` stand for those programs, and returns the report.
async fn import(home: &Home, path: &str, text: &str) -> Value {
    let text = text.replace("\"DESK\"", &json!(home.path("peer/desk.mjs")).to_string());
    let text = text.replace("\"PONTOON\"", &json!(pontoon()).to_string());
    let file = home.write(path, &text);
    let report = home.run(&["plugin", "import", path, "--json"]).await.ok();
    assert_eq!(fs::read_to_string(file).unwrap(), text);
    assert_lacks(&report.stdout, "brass-key");
    report.json()
}

async fn call(home: &Home, tool: &str) -> String {
    home.run(&["call", tool]).await.ok().stdout.trim().into()
}

#[tokio::test]
async fn claude_desktop() {
    let home = home();
    let text = "\u{feff}{\"globalShortcut\": \"\", \"mcpServers\": {\r\n
        \"My desk/1\": {\"command\": \"node\", \"args\": [\"DESK\"], \"env\": {\"LABEL\": \"it's \\\"$5\\\"\", \"TOKEN\": \"brass-key\"}},
        \"off\": {\"command\": \"node\", \"args\": [\"DESK\"], \"disabled\": true},
        \"notes\": {\"command\": \"PONTOON\", \"args\": [\"--wiki\", \"~/notes\", \"mcp\"], \"env\": {\"A_KEY\": \"brass-key\"}},
        \"old\": {\"url\": \"http://127.0.0.1:9/sse\"}}}";
    let report = import(&home, "claude_desktop_config.json", text).await;
    assert_eq!(
        each(&report["servers"], "result"),
        ["imported", "disabled", "skipped", "skipped"]
    );
    let entry: Value = serde_json::from_str(report["entry"].as_str().unwrap()).unwrap();
    assert_eq!(
        entry["mcpServers"]["pontoon"]["args"],
        json!(["--wiki", "~/notes", "mcp"])
    );
    assert_has(
        each(&report["servers"], "detail")[2],
        "copy its `env` (A_KEY)",
    );
    assert_eq!(
        mode_of(&home.path(PLUGINS).join("My-desk-1/plugin.toml")),
        0o600
    );
    assert_eq!(call(&home, "label").await, "it's \"$5\"");

    let again = import(&home, "claude_desktop_config.json", text).await;
    assert_eq!(
        each(&again["servers"], "result")[..2],
        ["present", "present"]
    );
    let rotated = import(
        &home,
        "claude_desktop_config.json",
        &text.replace("brass", "steel"),
    )
    .await;
    assert_has(
        each(&rotated["servers"], "detail")[0],
        "pontoon plugin remove My-desk-1`",
    );
}

#[tokio::test]
async fn claude_code_with_variables_and_a_projects_own_servers() {
    let home = home().env("SHIP", "brass-key");
    let (_remote, url) = listen(&home, "desk", &[("KEY", "brass-key"), ("MORE", "remote")]).await;
    let local = json!({"type": "stdio", "command": "node", "args": ["DESK"], "env": {"LABEL": "${PORT_OF:-Wick}", "MORE": "local"}});
    let settings = json!({
        "numStartups": 4,
        "mcpServers": {"remote": {"type": "http", "url": url, "headers": {"X-Key": "${SHIP}"}}},
        "projects": {home.path("peer").to_str().unwrap(): {"mcpServers": {"local": local, "off": {"command": "x"}}, "disabledMcpServers": ["off"]}},
    });
    let report = import(&home, ".claude.json", &settings.to_string()).await;
    assert_eq!(
        each(&report["servers"], "result"),
        ["imported", "imported", "disabled"]
    );
    assert_lacks(
        &fs::read_to_string(home.path(PLUGINS).join("remote-server/plugin.toml")).unwrap(),
        "brass-key",
    );
    assert_eq!(
        [call(&home, "remote").await, call(&home, "local").await],
        ["desk", "Wick"]
    );
}

#[tokio::test]
async fn vs_code_with_comments_inputs_and_an_env_file() {
    let home = home();
    home.write("peer/.env", "MORE=extra\n");
    let text = r#"// Shared with the team.
    {
      "inputs": [{"type": "promptString", "id": "api-key", "password": true}],
      "servers": {
        /* The only one. */
        "desk": {"command": "node", "args": ["${workspaceFolder}/desk.mjs"], "envFile": "${workspaceFolder}/.env",
                 "env": {"LABEL": "${input:api-key}",},},
      },
    }"#;
    let report = import(&home, "peer/.vscode/mcp.json", text).await;
    let entry: Value = serde_json::from_str(report["entry"].as_str().unwrap()).unwrap();
    assert_eq!(
        entry["servers"]["pontoon"]["env"],
        json!({"MCP_INPUT_API_KEY": "${input:api-key}"})
    );
    assert_eq!(
        call(&home.env("MCP_INPUT_API_KEY", "typed"), "extra").await,
        "typed"
    );
}

#[tokio::test]
async fn cursor_with_a_whole_command_line() {
    let home = home().env("SHIP", "Ketch");
    let text = r#"{"mcpServers": {"desk": {"command": "node '${userHome}/peer/desk.mjs'", "env": {"LABEL": "${env:SHIP}"}}}}"#;
    import(&home, ".cursor/mcp.json", text).await;
    assert_eq!(call(&home, "label").await, "Ketch");
}

#[tokio::test]
async fn codex_with_its_lists_of_tools() {
    let home = home().env("LABEL", "Ketch");
    let text = r#"model = "gpt-5" # The usual one.
        [mcp_servers.desk]
        command = "node"
        args = ["DESK"]
        env_vars = ["LABEL"]
        startup_timeout_sec = 60
        disabled_tools = ["pid"]
        [mcp_servers.off]
        url = "http://127.0.0.1:9/mcp"
        enabled = false"#;
    let report = import(&home, ".codex/config.toml", text).await;
    assert_has(report["entry"].as_str().unwrap(), "env_vars = [\"LABEL\"]");
    assert_eq!(call(&home, "label").await, "Ketch");
    assert_has(&home.run(&["call", "pid"]).await.stderr, "there is no tool");
}

#[tokio::test]
async fn a_broken_file_is_named_and_nothing_is_written() {
    let home = Home::new();
    for text in [
        "{\"mcpServers\": {\"a\": {\"env\": {\"K\": \"brass-key\" ]",
        "k = \"brass-key",
        "{}",
        "",
    ] {
        home.write("mcp.json", text);
        let refusal = home
            .run(&["plugin", "import", "mcp.json"])
            .await
            .exits(2)
            .stderr;
        assert_has(&refusal, "mcp.json");
        assert_lacks(&refusal, "brass-key");
    }
    assert!(!home.path(PLUGINS).exists());
}

#[tokio::test]
async fn plugin_check_passes_a_server_with_a_slow_tool() {
    let home = home();
    let program = peer("mcp-servers", "node_modules/.bin/mcp-server-everything");
    manifest(
        &home,
        "everything",
        &json!({"protocol": "mcp", "command": program}),
    );
    let checked = home
        .run(&["plugin", "check", &format!("{PLUGINS}/everything")])
        .await
        .ok();
    assert_has(&checked.stdout, "trigger-long-running-operation");
}

#[tokio::test]
async fn a_projects_server_that_was_declined_stays_off() {
    let home = home();
    home.write(
        "ship/.claude/settings.local.json",
        r#"{"disabledMcpjsonServers": ["b"]}"#,
    );
    let report = import(
        &home,
        "ship/.mcp.json",
        r#"{"mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}}}"#,
    )
    .await;
    assert_eq!(each(&report["servers"], "result"), ["imported", "disabled"]);
}

#[tokio::test]
async fn a_relative_path_starts_from_the_imported_file() {
    let home = home();
    let text = r#"{"mcpServers": {"desk": {"command": "node", "args": ["./desk.mjs"]}}}"#;
    import(&home, "peer/servers.json", text).await;
    assert_eq!(call(&home, "label").await, "desk");
}
