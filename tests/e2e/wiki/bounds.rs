//! What is never shown, read or written.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::*;

in_every_form!(
    drafts_are_seen_on_stdio_and_withheld_over_http,
    nothing_outside_or_excluded_is_read,
    nothing_is_written_in_the_wiki
);

/// A call of each reading tool that would show the draft.
fn calls() -> [(&'static str, Value); 10] {
    [
        ("find_page", json!({"topic": "blend"})),
        ("search_wiki", json!({"query": "steep"})),
        ("search_wiki", json!({"query": "cloves", "mode": "ranked"})),
        ("read_page", json!({"name": "oolong"})),
        ("read_page", json!({"name": "zanzibr"})),
        ("list_pages", json!({})),
        ("list_types", json!({})),
        ("list_tags", json!({})),
        ("validate_wiki", json!({})),
        ("read_source", json!({"path": "plan.md"})),
    ]
}

async fn drafts_are_seen_on_stdio_and_withheld_over_http(form: Form) {
    let home = form.tea();
    for path in ["tea/raw/plan.md", "tea/CLAUDE.md"] {
        home.write(path, "---\nstatus: private\n---\nBuy cloves.\n");
    }
    let (mut mcp, server) = (home.mcp(&WIKI).await, home.serve(&WIKI).await);
    let shows = |reply: &Value| {
        ["zanzibar", "cloves", "recipes", "nutmeg"]
            .iter()
            .any(|word| reply.to_string().to_lowercase().contains(word))
    };
    for (tool, arguments) in calls() {
        let (owners, others) = (
            mcp.tool(tool, arguments.clone()).await,
            server.tool(tool, arguments).await,
        );
        assert!(
            shows(&owners) && !shows(&others),
            "{tool}: {owners}\n{others}"
        );
    }
    assert_has(
        &text_of(
            &server.tool("read_page", json!({"name": "zanzibar"})).await,
            true,
        ),
        "there is no page",
    );
    assert_has(
        &text_of(&server.tool("wiki_info", json!({})).await, false),
        "\"drafts\": 0",
    );

    let over_http = async |method: &str, params: Value| {
        server
            .post(
                "/mcp",
                json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
            )
            .await
            .json()
    };
    let (list, uri) = (
        over_http("resources/list", json!({})).await,
        json!({"uri": "wiki://tea/recipes/zanzibar.md"}),
    );
    assert!(
        !shows(&list) && list.to_string().contains("oolong"),
        "{list}"
    );
    assert!(over_http("resources/read", uri.clone()).await["error"].is_object());
    assert!(shows(&mcp.request("resources/read", uri).await["result"]));
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
    let greeting = over_http("initialize", hello).await;
    assert!(
        shows(&mcp.greeting) && greeting["result"].is_object() && !shows(&greeting),
        "{greeting}"
    );
}

async fn nothing_outside_or_excluded_is_read(form: Form) {
    const SECRET: &str = "The safe opens with marmalade.";
    let home = form.tea();
    let outside = home.write("outside/safe.md", SECRET);
    for path in [
        "tea/.env",
        "tea/raw/.keys",
        "tea/raw/locked/safe.md",
        "tea/wiki/locked/safe.md",
        "tea/wiki/.trash/safe.md",
    ] {
        home.write(path, SECRET);
    }
    for path in ["tea/CLAUDE.md", "tea/overview.md"] {
        fs::remove_file(home.path(path)).unwrap();
    }
    for path in [
        "tea/CLAUDE.md",
        "tea/overview.md",
        "tea/wiki/safe.md",
        "tea/raw/safe.md",
    ] {
        symlink(&outside, home.path(path)).unwrap();
    }
    for path in ["tea/wiki/door", "tea/raw/door"] {
        symlink(home.path("outside"), home.path(path)).unwrap();
    }
    home.write(
        "tea/wiki/leads-out.md",
        "[safe](../../outside/safe.md) ![[../../outside/safe]]\n",
    );
    home.adapter(
        "tea",
        "wiki",
        json!({"path": home.path("tea"), "exclude": ["locked"]}),
    );
    let mcp = &mut home.mcp(&[]).await;

    assert_lacks(&mcp.greeting.to_string(), "marmalade");
    assert!(!lists(mcp, "get_overview").await);
    // The one is `raw/harvest.txt`.
    assert_has(
        &says(mcp, "search_wiki", json!({"query": "marmalade"})).await,
        "Not found. Nothing matches. 1 document was not searched",
    );
    assert_eq!(
        says(mcp, "read_source", json!({"path": "raw"})).await,
        "harvest.txt"
    );
    let names = [
        "safe.md",
        "door/safe.md",
        "locked/safe.md",
        "./locked//safe",
        ".trash/safe.md",
        ".keys",
        "../.env",
        "raw/../.env",
        "../../outside/safe.md",
        "raw/../../outside/safe.md",
        "..\\..\\outside\\safe.md",
        "%2e%2e/%2e%2e/outside/safe.md",
        outside.to_str().unwrap(),
    ];
    for name in names {
        refuses(mcp, "read_page", json!({"name": name})).await;
        refuses(mcp, "read_source", json!({"path": name})).await;
        let reply = mcp
            .request(
                "resources/read",
                json!({"uri": format!("wiki://tea/{name}")}),
            )
            .await;
        assert!(reply["error"].is_object(), "{reply}");
    }
}

async fn nothing_is_written_in_the_wiki(form: Form) {
    // Even the cache folder is inside it.
    let home = form.tea();
    let cache = home.path("tea/.cache");
    let (before, home) = (tree(&home.path("tea")), home.env("XDG_CACHE_HOME", &cache));
    let mut mcp = home.mcp(&WIKI).await;
    for (tool, arguments) in calls() {
        mcp.tool(tool, arguments).await;
    }
    assert!(mcp.process.wait().await.success());
    wiki(&home, &["validate"]).await.ok();
    let mut after = tree(&home.path("tea"));
    // The host keeps its own copy of a plugin file in the cache folder.
    after.retain(|(path, _)| matches!(form, Form::Linked) || !path.starts_with(&cache));
    assert_eq!(after, before);
}

/// Everything under a folder, with its time.
pub fn tree(folder: &Path) -> Vec<(PathBuf, std::time::SystemTime)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        found.push((entry.path(), entry.metadata().unwrap().modified().unwrap()));
        found.extend(tree(&entry.path()));
    }
    found.sort();
    found
}
