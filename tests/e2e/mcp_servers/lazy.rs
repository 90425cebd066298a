//! A server runs only while it is of use.

use super::*;

#[tokio::test]
async fn a_server_starts_for_its_first_list_and_then_only_for_a_call() {
    let home = home();
    add_desk(&home, "one", json!({}));
    add_desk(&home, "two", json!({"prefix": "two"}));
    let starts = |name: &str| journal(&home, &format!("{name} started")).len();

    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    assert_eq!((starts("one"), starts("two")), (0, 0));
    let tools = client.tools().await;
    assert_eq!((starts("one"), starts("two")), (1, 1));
    all_end(&home, "one").await;
    all_end(&home, "two").await;
    client.leave().await;

    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    assert_has(
        client.greeting["instructions"].as_str().unwrap(),
        "Keep it tidy.",
    );
    assert_eq!(client.tools().await, tools);
    client.request("resources/list", json!({})).await;
    assert_eq!((starts("one"), starts("two")), (1, 1));
    assert_eq!(client.ask("two_label").await, "two");
    assert_eq!((starts("one"), starts("two")), (1, 2));
    client.leave().await;
    all_end(&home, "two").await;
}

#[tokio::test]
async fn a_command_starts_no_plugin_that_it_does_not_use() {
    let home = home();
    add_desk(&home, "one", json!({}));
    add_desk(&home, "two", json!({"prefix": "two"}));
    let script = include_str!("../../fixtures/moody.py");
    let noting = format!(
        "echo moody started >> {:?}; exec python3 moody.py",
        home.path("journal")
    );
    home.write(".config/pontoon/plugins/moody/moody.py", script);
    manifest(
        &home,
        "moody",
        &json!({"command": "sh", "args": ["-c", noting]}),
    );
    home.write("notes/tides.md", "# Tides\n\nHigh at noon.\n");
    let search = async || {
        let found = home
            .run(&["wiki", "search", "noon", "--wiki", "notes"])
            .await;
        assert_has(&found.ok().stdout, "Tides");
    };

    search().await;
    assert!(journal(&home, "one").is_empty());
    assert_has(&home.run(&["call", "two_label"]).await.ok().stdout, "two");
    home.write("journal", "");
    search().await;
    home.run(&["call", "two_label"]).await.ok();
    let started: Vec<_> = ["one", "two", "moody"]
        .map(|it| journal(&home, &format!("{it} started")).len())
        .into();
    assert_eq!(started, [0, 1, 0]);
}

#[tokio::test]
async fn the_cached_lists_are_refreshed_when_the_server_starts() {
    let home = home();
    let launch = format!(
        "MORE=$(cat {:?}) exec node {:?}",
        home.path("more"),
        home.path("peer/desk.mjs")
    );
    add_desk(
        &home,
        "desk",
        json!({"command": "sh", "args": ["-c", launch]}),
    );
    home.write("more", "older");
    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    assert!(client.has("older").await);
    client.leave().await;

    home.write("more", "newer");
    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    assert!(client.has("older").await);
    client.ask("label").await;
    client.hears("notifications/tools/list_changed").await;
    assert!(client.has("newer").await && !client.has("older").await);
}

#[tokio::test]
async fn an_idle_server_stops_and_starts_again() {
    let home = home();
    add_desk(
        &home,
        "desk",
        json!({"state": "none", "idle_timeout": "1s"}),
    );
    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    // A call that outlasts the idle time is use.
    let first = client.says("pid", json!({"ms": 2500})).await;
    ends(&first).await;
    assert_ne!(client.ask("pid").await, first);
}

#[tokio::test]
async fn a_server_that_cannot_start_hides_no_other_and_says_why() {
    let home = home();
    add_desk(&home, "desk", json!({}));
    manifest(
        &home,
        "broken",
        &json!({"protocol": "mcp", "command": "sh", "args": ["-c", "echo no licence >&2; exit 3"]}),
    );
    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    assert!(client.has("label").await);
    assert_has(
        &client.call("sail", json!({})).await.to_string(),
        "`broken` cannot list its tools",
    );
    assert_has(&home.run(&["doctor"]).await.exits(1).stdout, "no licence");
    let listed = home.run(&["call"]).await.ok().stderr;
    assert_eq!(
        listed.matches("cannot list its tools").count(),
        1,
        "{listed}"
    );
    let mistyped = home.run(&["call", "lable"]).await.stderr;
    assert_has(&mistyped, "did you mean `label`?");
}

#[tokio::test]
async fn a_list_that_is_never_answered_hides_no_tool() {
    let home = home();
    add_desk(
        &home,
        "desk",
        json!({"env": {"IGNORES": "resources/templates/list"}}),
    );
    add_desk(
        &home,
        "mute",
        json!({"env": {"IGNORES": "tools/list"}, "start_timeout": "5s"}),
    );
    assert_has(&home.run(&["call", "label"]).await.ok().stdout, "desk");
}

#[tokio::test]
async fn a_resource_that_a_call_made_is_listed_after_the_server_has_stopped() {
    let home = home();
    add_desk(
        &home,
        "desk",
        json!({"state": "files", "idle_timeout": "1s"}),
    );
    let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
    client.says("file", json!({"text": "chart"})).await;
    for _ in 0..2 {
        all_end(&home, "desk").await;
        assert_has(
            &client
                .request("resources/list", json!({}))
                .await
                .to_string(),
            "desk://chart",
        );
    }
    assert_eq!(journal(&home, "desk started").len(), 2);
}
