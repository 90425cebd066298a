//! The source tools and the gateway.

use support::{Server, Value, assert_has, each, json};

use super::harbour;

const WIKIS: &[&str] = &["--wiki", "harbour", "--wiki", "yard"];

async fn data(server: &Server, tool: &str, arguments: Value) -> Value {
    let result = server.tool(tool, arguments).await;
    assert_eq!(result["isError"], false, "{result}");
    result["structuredContent"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap()
        .clone()
}

fn bridges_own(list: &Value) -> Vec<&str> {
    each(&list["result"]["tools"], "name")
        .into_iter()
        .filter_map(|name| name.strip_prefix("llmwiki_"))
        .collect()
}

#[tokio::test]
async fn each_source_tool_works_on_the_source_that_is_named() {
    let home = harbour();
    home.write(
        "yard/hull.md",
        "---\nsource_refs: [PLAN-7]\n---\n# Hull\n\nPaint it. #upkeep\n",
    );
    let server = home.serve(WIKIS).await;
    let found = data(
        &server,
        "llmwiki_search",
        json!({"query": "fog", "source_id": "harbour"}),
    )
    .await;
    assert_eq!(each(&found["results"], "id"), ["harbour:fog"]);

    let context = data(
        &server,
        "llmwiki_context",
        json!({"query": "paint", "sourceId": "yard"}),
    )
    .await;
    assert_eq!(each(&context["citations"], "id"), ["yard:hull"]);
    assert_eq!(
        context["retrievalGuidance"]["pageCards"][0]["pageId"],
        "hull"
    );
    let result = server
        .ask(json!({"query": "paint", "retrievalGuidance": context["retrievalGuidance"]}))
        .await;
    assert_eq!(result["citations"][0]["id"], "yard:hull");

    let graph = data(&server, "llmwiki_graph", json!({"sourceId": "yard"})).await;
    assert!(each(&graph["graph"]["nodes"], "id").contains(&"yard:tag:upkeep"));
    let near = data(
        &server,
        "llmwiki_graph_neighbors",
        json!({"nodeIds": ["yard:hull", "harbour:page:fog"]}),
    )
    .await;
    assert_eq!(each(&near["sources"], "id"), ["yard", "harbour"]);
    let nodes = each(&near["graph"]["nodes"], "id");
    assert!(nodes.contains(&"yard:tag:upkeep") && nodes.contains(&"harbour:page:fog"));
    let bundle = data(
        &server,
        "llmwiki_source_bundle",
        json!({"sourceId": "yard"}),
    )
    .await;
    assert_eq!(
        each(&bundle["sourceBundle"]["sourceRefs"], "label"),
        ["PLAN-7"]
    );

    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "llmwiki_graph"}});
    assert_eq!(
        server.post("/mcp", call).await.ok()["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn the_gateway_finds_describes_and_calls_a_tool() {
    let home = harbour().env("LLMWIKI_AGENT_BRIDGE_MCP_TOOL_EXPOSURE", "gateway");
    home.write("yard/hull.md", "# Hull\n\nPaint it.\n");
    let server = home.serve(WIKIS).await;
    let list = server
        .post(
            "/mcp",
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
        )
        .await
        .ok();
    assert_eq!(
        bridges_own(&list),
        [
            "gateway_search_tools",
            "gateway_get_tool_details",
            "gateway_call_tool"
        ]
    );
    let found = data(
        &server,
        "llmwiki_gateway_search_tools",
        json!({"query": "yard read", "limit": 1}),
    )
    .await;
    let name = "yard/llmwiki_read";
    assert_eq!(each(&found["tools"], "name"), [name]);
    let details = data(
        &server,
        "llmwiki_gateway_get_tool_details",
        json!({"name": name}),
    )
    .await;
    assert_eq!(
        details["tool"]["inputSchema"]["required"],
        json!(["pageId"])
    );
    let called = data(
        &server,
        "llmwiki_gateway_call_tool",
        json!({"name": name, "arguments": {"pageId": "hull"}}),
    )
    .await;
    assert_has(
        called["result"]["page"]["text"].as_str().unwrap(),
        "Paint it.",
    );
}

#[tokio::test]
async fn stdio_lists_one_beside_the_wiki_tools_and_the_rest_can_still_be_called() {
    let home = harbour();
    let mut mcp = home.mcp(&WIKIS[..2]).await;
    assert_eq!(
        bridges_own(&mcp.request("tools/list", json!({})).await),
        ["agent_run"]
    );
    let found = mcp.tool("llmwiki_search", json!({"query": "fog"})).await;
    assert_has(found["content"][0]["text"].as_str().unwrap(), "harbour:fog");

    home.settings("server.mcp_tool_exposure = 'both'");
    let mut mcp = home.mcp(&WIKIS[..2]).await;
    assert_eq!(
        bridges_own(&mcp.request("tools/list", json!({})).await).len(),
        11
    );
}
