//! MCP on both sides: clients hear of changed tools, and an MCP server is a plugin.

use reqwest::Method;

use super::*;

const CHANGED: &str = "notifications/tools/list_changed";

async fn tool_names(mcp: &mut Mcp) -> String {
    let reply = mcp.request("tools/list", json!({})).await;
    each(&reply["result"]["tools"], "name").join(" ")
}

/// Lists the tools after each notification, as a client does, until `tool` has come or gone.
async fn hears(mcp: &mut Mcp, tool: &str, is_there: bool) {
    loop {
        let heard = std::mem::take(&mut mcp.notifications);
        if !heard.iter().any(|it| it["method"] == CHANGED) {
            assert_has(&mcp.process.line().await.unwrap(), CHANGED);
        }
        if tool_names(mcp).await.contains(tool) == is_there {
            return;
        }
    }
}

#[tokio::test]
async fn a_client_on_stdio_hears_of_a_plugin_s_coming_and_going() {
    let home = Home::new();
    let mut mcp = home.mcp(&[]).await;
    assert_eq!(mcp.greeting["capabilities"]["tools"]["listChanged"], true);
    assert_lacks(&tool_names(&mut mcp).await, "moody_act");
    let file = put(&home, "moody.py", script("001"));
    hears(&mut mcp, "moody_act", true).await;
    fs::remove_file(file).unwrap();
    hears(&mut mcp, "moody_act", false).await;
}

#[tokio::test]
async fn a_client_that_listens_over_http_hears_of_a_new_plugin() {
    let home = Home::new();
    let server = home.serve(&[]).await;
    let params = json!({
        "notifications": {"toolsListChanged": true},
        "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "pontoon-tests", "version": "0"},
            "io.modelcontextprotocol/clientCapabilities": {},
        },
    });
    let request = server
        .request(Method::POST, "/mcp")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "subscriptions/listen")
        .json(
            &json!({"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params}),
        );
    let mut stream = request.send().await.unwrap();
    let mut read_to = async |wanted: &str| {
        let mut heard = String::new();
        while !heard.contains(wanted) {
            let chunk = stream.chunk().await.unwrap();
            heard +=
                &String::from_utf8_lossy(&chunk.unwrap_or_else(|| panic!("it ended: {heard}")));
        }
        heard
    };
    assert_lacks(&read_to("acknowledged").await, CHANGED);
    swap(&home, "moody.py", script("001"));
    read_to(CHANGED).await;
    assert_eq!(says(&server, "moody_version").await, "001");
}

/// With `Mcp-Method`, rmcp serves the call. Without, the host answers by itself.
#[tokio::test]
async fn a_tool_call_over_http_is_answered_alike_by_both_paths() {
    let home = Home::new();
    put(&home, "moody.py", script("001"));
    let server = home.serve(&[]).await;
    let calls = [
        json!({"name": "moody_version"}),
        json!({"name": "moody_version", "arguments": {}, "_meta": {"progressToken": 1}}),
        json!({"name": "moody_version", "arguments": []}),
        json!({"name": "llmwiki_search", "arguments": {"query": 1}}),
        json!({"name": "no_such_tool"}),
        json!({}),
    ];
    for revision in ["", "2024-11-05", "2025-06-18", "2025-11-25", "1999"] {
        for (params, id) in calls.iter().zip([json!(1), json!("a")].iter().cycle()) {
            let reply = async |by_rmcp: bool| {
                let call =
                    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
                let mut request = server.request(Method::POST, "/mcp").json(&call);
                if by_rmcp {
                    request = request.header("mcp-method", "tools/call");
                }
                if !revision.is_empty() {
                    request = request.header("mcp-protocol-version", revision);
                }
                let response = request.send().await.unwrap();
                (response.status(), response.text().await.unwrap())
            };
            assert_eq!(reply(false).await, reply(true).await, "{revision} {params}");
        }
    }
    assert_eq!(says(&server, "moody_version").await, "001");
}

/// These need the official SDK, so `tests/run` skips them by this name where it has no Node.js.
mod mcp_client {
    use super::*;

    /// The folder's name has a dot, which a plugin's may not.
    fn tides(home: &Home) -> PathBuf {
        put(
            home,
            "tides.v4/server.mjs",
            include_str!("../../fixtures/tides.mjs"),
        );
        let manifest =
            "protocol = 'mcp'\ncommand = 'node'\nargs = ['server.mjs']\nenv.HOUR = 'noon'";
        let file = put(home, "tides.v4/plugin.toml", manifest);
        let modules = file.with_file_name("node_modules");
        std::os::unix::fs::symlink(peer("mcp-client", "node_modules"), modules).unwrap();
        file.with_file_name("")
    }

    #[tokio::test]
    async fn an_mcp_server_is_a_tools_plugin_unchanged() {
        let home = Home::new();
        let folder = tides(&home);
        let checked = home
            .run(&["plugin", "check", folder.to_str().unwrap()])
            .await
            .ok();
        assert_has(&checked.stdout, "ok    tides-v4: resources");

        let mut mcp = home.mcp(&[]).await;
        let told = mcp.tool("high_tide", json!({"port": "Wick"})).await;
        assert_eq!(text(told, false), "High tide at Wick is at noon.");
        assert_has(&text(mcp.tool("high_tide", json!({})).await, true), "port");
        let read = mcp
            .request("resources/read", json!({"uri": "tides://table"}))
            .await;
        assert_eq!(read["result"]["contents"][0]["text"], "Springs on Monday.");
        text(mcp.tool("learn", json!({})).await, false);
        hears(&mut mcp, "low_tide", true).await;
    }

    #[tokio::test]
    async fn over_http_a_servers_tool_is_for_writers_until_it_is_marked_read_only() {
        let home = Home::new();
        tides(&home);
        let server = home.serve(&[]).await;
        text(
            server.tool("high_tide", json!({"port": "Wick"})).await,
            false,
        );
        assert_has(
            &text(server.tool("learn", json!({})).await, true),
            "--write",
        );
        home.settings("[adapters.tides-v4]\nread_only_tools = ['learn']");
        assert_eq!(says(&home.serve(&[]).await, "learn").await, "Learnt.");
    }

    #[tokio::test]
    async fn an_mcp_server_that_exits_or_hangs_is_restarted() {
        let home = Home::new();
        tides(&home);
        home.settings("[adapters.tides-v4]\ntimeout = '5s'");
        let server = home.serve(&["--write"]).await;
        for (tool, logged) in [
            ("sink", "the tide gauge sank"),
            ("freeze", "stopped answering"),
        ] {
            text(server.tool(tool, json!({})).await, true);
            eventually(logged, async || server.process.log().contains(logged)).await;
        }
        text(
            server.tool("high_tide", json!({"port": "Wick"})).await,
            false,
        );
    }
}
