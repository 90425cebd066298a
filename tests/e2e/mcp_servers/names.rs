//! Names that stay, and globs that decide who has which tool.

use super::*;

#[tokio::test]
async fn a_newcomer_takes_the_prefix_in_a_running_host_and_after_a_restart() {
    let home = home();
    add_desk(&home, "zinc", json!({}));
    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    assert!(client.has("label").await);
    client.says("keep", json!({"text": "a chart"})).await;
    add_desk(&home, "alder", json!({}));
    eventually("the newcomer", async || client.has("alder_label").await).await;
    assert_eq!(client.ask("kept").await, "a chart");
    client.leave().await;

    fs::remove_dir_all(home.path(".cache")).unwrap();
    add_desk(&home, "birch", json!({"prefix": "b"}));
    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    for (tool, owner) in [
        ("b_label", "birch"),
        ("alder_label", "alder"),
        ("label", "zinc"),
    ] {
        assert_eq!(client.ask(tool).await, owner);
    }
    let read = client
        .request("resources/read", json!({"uri": "desk://label"}))
        .await;
    assert_eq!(read["result"]["contents"][0]["text"], "zinc");
}

#[tokio::test]
async fn an_adapters_globs_decide_what_is_listed_and_called() {
    let home = home();
    add_desk(&home, "desk", json!({"allow": ["k*", "label"]}));
    home.settings("[adapters.desk]\ndeny = ['keep']");
    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    let mut tools = client.tools().await;
    tools.retain(|it| !it.starts_with("llmwiki_"));
    assert_eq!(tools, ["label", "kept"]);
    for tool in ["keep", "pid", "desk_keep"] {
        assert!(has_failed(&client.call(tool, json!({})).await));
        assert!(home.run(&["call", tool]).await.code != Some(0));
    }
    assert!(has_failed(
        &client
            .request("resources/read", json!({"uri": "desk://drawer"}))
            .await
    ));
    assert!(journal(&home, "desk keep").is_empty() && journal(&home, "desk pid").is_empty());
}

#[tokio::test]
async fn a_tokens_globs_decide_what_is_listed_and_called() {
    let home = home();
    add_desk(&home, "one", json!({}));
    add_desk(&home, "two", json!({"prefix": "two"}));
    let narrow = token(&home, "ada --allow two/* --deny two_pid").await;
    assert_has(
        &home.run(&["token", "list"]).await.ok().stdout,
        "two/*,!two_pid",
    );
    let server = home.serve(&[]).await;
    for (mode, _) in MODES {
        let mut client = Client::start(
            &home,
            on_http(&server, json!({"token": narrow, "mode": mode})),
        )
        .await;
        let tools = client.tools().await;
        assert!(
            tools
                .iter()
                .all(|it| it.starts_with("two_") && it != "two_pid"),
            "{tools:?}"
        );
        assert_eq!(client.ask("two_label").await, "two");
        for tool in ["two_pid", "label", "llmwiki_list_sources"] {
            assert_has(
                &client.call(tool, json!({})).await.to_string(),
                "there is no tool",
            );
        }
    }
    assert!(journal(&home, "one label").is_empty() && journal(&home, "two pid").is_empty());
    assert_has(
        &home
            .run(&["token", "add", "bo", "--deny", "a[b"])
            .await
            .exits(1)
            .stderr,
        "a[b",
    );
}
