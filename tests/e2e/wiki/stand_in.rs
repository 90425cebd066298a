//! `pontoon as llm-wiki-mcp`.

use reqwest::Method;

use super::*;

fn line<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [&["as", "llm-wiki-mcp"], args].concat()
}

#[tokio::test]
async fn its_variables_set_up_the_tools() {
    let variables = [
        ("ROOT", "tea"),
        ("RAW_DIR", "papers"),
        ("OVERVIEW_FILE", "about.md"),
        ("SCHEMA_FILES", "absent.md, RULES.md"),
        ("LIST_MAX_DESCRIBED", "2"),
        ("LOG_MAX_ENTRIES", "1"),
        ("DESCRIPTION_MAX", "25"),
        ("PORT", ""),
    ];
    let home = variables.iter().fold(tea(), |home, (name, value)| {
        home.env(&format!("LLM_WIKI_{name}"), value)
    });
    for (path, text) in [
        ("tea/papers/a.txt", "A paper."),
        ("tea/about.md", "About tea."),
        ("tea/RULES.md", "Be brief."),
        ("coffee/mug.md", "Clay."),
    ] {
        home.write(path, text);
    }
    home.adapter("coffee", "wiki", json!({"path": home.path("coffee")}));
    let mcp = &mut Mcp::connect(home.spawn(&line(&[]))).await;
    assert_has(mcp.greeting["instructions"].as_str().unwrap(), "Be brief.");
    for (tool, arguments, expected) in [
        ("read_source", json!({"path": "a.txt"}), "A paper."),
        ("get_overview", json!({}), "About tea."),
        ("list_pages", json!({}), "too many to describe"),
        ("get_log", json!({}), "The latest 1 of 3"),
        ("validate_wiki", json!({}), "over the limit of 25"),
        ("search_wiki", json!({"query": "clay"}), "1 matching line"),
    ] {
        let said = says(mcp, tool, arguments).await;
        assert_has(&said, expected);
        assert_lacks(&said, "coffee");
    }

    let raw = home.path("tea/raw");
    let mcp = &mut Mcp::connect(home.spawn(&line(&["--raw-dir", raw.to_str().unwrap()]))).await;
    assert_eq!(
        says(mcp, "read_source", json!({"path": "."})).await,
        "harvest.txt"
    );
    assert_has(
        &home
            .run(&line(&["--wiki", "coffee", "--info"]))
            .await
            .ok()
            .stdout,
        "pages        1\n",
    );
}

#[tokio::test]
async fn it_lists_only_the_reading_sets_unless_the_settings_choose() {
    let home = tea().env("LLM_WIKI_ROOT", "tea");
    let listed = async || {
        let tools = tool_list(&mut Mcp::connect(home.spawn(&line(&[]))).await).await;
        let mut names = each(&tools, "name");
        names.retain(|name| !name.starts_with("llmwiki_"));
        names.sort_unstable();
        names.join(" ")
    };
    assert_eq!(
        listed().await,
        "find_page get_index get_log get_overview list_pages list_tags list_types read_page read_source search_wiki validate_wiki"
    );
    home.adapter("wiki-tools", "wiki-tools", json!({"sets": ["validate"]}));
    assert_eq!(listed().await, "validate_wiki");
}

#[tokio::test]
async fn it_validates_and_names_mistakes() {
    let home = tea().env("LLM_WIKI_ROOT", "tea");
    assert_eq!(
        home.run(&line(&["--validate", "--level", "error"]))
            .await
            .ok()
            .stdout,
        ""
    );
    assert_has(
        &home
            .run(&line(&["--validate", "--strict"]))
            .await
            .exits(1)
            .stdout,
        "warning: ",
    );
    assert_has(
        &home
            .run(&line(&["--http", "--port", "0"]))
            .await
            .exits(2)
            .stderr,
        "LLM_WIKI_TOKEN",
    );
    assert_has(
        &home
            .run(&line(&["--raw-dir", "../raw"]))
            .await
            .exits(2)
            .stderr,
        "outside the wiki",
    );
    for (name, value) in [
        ("LLM_WIKI_LOG_MAX_ENTRIES", "ten"),
        ("LLM_WIKI_ROOT", "absent"),
    ] {
        assert_has(
            &tea()
                .env(name, value)
                .run(&line(&["--info"]))
                .await
                .exits(2)
                .stderr,
            name,
        );
    }
}

#[tokio::test]
async fn over_http_it_serves_mcp_alone_to_the_token_and_the_allowed_hosts() {
    let home = tea()
        .env("LLM_WIKI_TOKEN", "1234567890")
        .env("LLM_WIKI_PORT", "0")
        .env("LLM_WIKI_HOST", "127.0.0.1");
    let start = async |home: &Home| {
        let mut server = Server::ready(home.spawn(&line(&["--http", "--wiki", "tea"]))).await;
        server.token = Some("1234567890".into());
        server
    };
    let status = async |server: &Server, host: &str| {
        let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
        server
            .request(Method::POST, "/mcp")
            .header("host", host)
            .json(&list)
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };
    let mut server = start(&home).await;
    assert_has(
        &text_of(
            &server.tool("read_page", json!({"name": "teapot"})).await,
            false,
        ),
        "Clay",
    );
    text_of(
        &server.tool("read_page", json!({"name": "zanzibar"})).await,
        true,
    );
    assert_eq!(status(&server, "any.example").await, 200);
    assert_eq!(server.get("/settings.json").await.status, 404);
    server.token = None;
    assert_eq!(status(&server, "localhost").await, 401);
    assert!(server.process.stop().await.success());

    let server = start(&home.env(
        "LLM_WIKI_ALLOWED_HOSTS",
        "wiki.example, b.example:81,c.example:*",
    ))
    .await;
    for (host, expected) in [
        ("Wiki.example:443", 200),
        ("b.example:81", 200),
        ("c.example:9", 200),
        ("b.example:82", 403),
        ("any.example", 403),
    ] {
        assert_eq!(status(&server, host).await, expected, "{host}");
    }
}
