//! Who shares a server, and who hears what it says.

use super::*;

/// A host with a desk, and a client that can be asked for each of the tokens `ada` and `bo`.
async fn team(home: &Home, mode: &str) -> (Server, [Client; 2]) {
    let tokens = [
        token(home, "ada --scope ask,write").await,
        token(home, "bo --scope ask,write").await,
    ];
    let server = home.serve(&["--write"]).await;
    let start = |name, token| {
        Client::start(
            home,
            on_http(
                &server,
                json!({"name": name, "token": token, "asks": true, "mode": mode}),
            ),
        )
    };
    let clients = [
        start("ada", &tokens[0]).await,
        start("bo", &tokens[1]).await,
    ];
    (server, clients)
}

#[tokio::test]
async fn each_token_has_a_process_or_session_of_its_own() {
    for (mode, is_remote) in [("legacy", false), ("auto", false), ("legacy", true)] {
        let home = home();
        let (_remote, url) = listen(&home, "desk", &[]).await;
        match is_remote {
            true => manifest(&home, "desk", &json!({"url": url})),
            false => add_desk(&home, "desk", json!({})),
        }
        let (_server, [mut ada, mut bo]) = team(&home, mode).await;
        ada.says("keep", json!({"text": "a diary"})).await;
        assert_eq!(bo.ask("kept").await, "empty");
        assert_lacks(
            &bo.request("resources/read", json!({"uri": "desk://drawer"}))
                .await
                .to_string(),
            "diary",
        );
        assert_eq!(ada.ask("kept").await, "a diary");
    }
}

#[tokio::test]
async fn sessions_are_bounded_and_none_is_taken_from_its_owner() {
    let home = home();
    add_desk(&home, "desk", json!({"max_sessions": 1}));
    let (_server, [mut ada, mut bo]) = team(&home, "legacy").await;
    ada.says("keep", json!({"text": "a diary"})).await;
    assert_has(
        &bo.call("kept", json!({})).await.to_string(),
        "max_sessions",
    );
    assert_eq!(ada.ask("kept").await, "a diary");
}

#[tokio::test]
async fn a_shared_server_asks_and_tells_only_the_client_whose_call_it_is() {
    for (state, mode) in [("none", "legacy"), ("files", "legacy"), ("none", "auto")] {
        let home = home();
        add_desk(&home, "desk", json!({"state": state}));
        let (_server, [mut ada, mut bo]) = team(&home, mode).await;
        assert_eq!(ada.ask("pid").await, bo.ask("pid").await);
        for round in 0..6 {
            let (first, second) = (json!({"ms": 60 - round * 10}), json!({"ms": round * 10}));
            let names = tokio::join!(ada.says("who", first), bo.says("who", second));
            assert_eq!(names, ("ada".into(), "bo".into()));
        }
        assert_eq!(bo.heard("elicitation/create").await.len(), 6);
    }
}

#[tokio::test]
async fn a_shared_servers_log_reaches_no_other_token() {
    const LOG: &str = "notifications/message";
    let home = home();
    add_desk(&home, "desk", json!({"state": "none"}));
    let (_server, [mut ada, mut bo]) = team(&home, "legacy").await;
    ada.says("mutter", json!({"text": "hers"})).await;
    assert_eq!(each(&ada.heard(LOG).await.into(), "data"), ["hers"]);
    ada.says("murmur", json!({"text": "hers, later"})).await;
    eventually("the late line", async || {
        bo.says("label", json!({"ms": 600})).await;
        !journal(&home, "murmured").is_empty()
    })
    .await;
    assert_eq!(bo.heard(LOG).await, [Value::Null; 0]);
}

#[tokio::test]
async fn a_wait_for_a_turn_is_not_the_servers_silence() {
    let home = home();
    let program = peer("mcp-servers", "node_modules/.bin/mcp-server-everything");
    manifest(
        &home,
        "everything",
        &json!({"protocol": "mcp", "command": program, "state": "none"}),
    );
    home.settings("[routing]\ntimeout = '3s'");
    let (_server, [mut ada, mut bo]) = team(&home, "legacy").await;
    eventually("the server", async || {
        !has_failed(&ada.call("get-env", json!({})).await)
    })
    .await;
    let later = async {
        bo.tools().await;
        bo.says("echo", json!({"message": "Ahoy"})).await
    };
    let long = ada.says(
        "trigger-long-running-operation",
        json!({"duration": 5, "steps": 25}),
    );
    assert_has(&tokio::join!(long, later).1, "Ahoy");
}

#[tokio::test]
async fn a_server_with_files_has_one_process_through_a_reload() {
    let home = home();
    add_desk(&home, "desk", json!({"state": "files"}));
    let server = home.serve(&[]).await;
    let pid_after =
        async |ms: u64| said(&json!({"result": server.tool("pid", json!({"ms": ms})).await}));
    let reload = async {
        eventually("the call", async || !journal(&home, "desk pid").is_empty()).await;
        add_desk(&home, "desk", json!({"state": "files", "deny": ["kept"]}));
        eventually("the reload", async || {
            server.process.log().matches("is loaded").count() == 2
        })
        .await;
        let old = journal(&home, "desk started").remove(0);
        eventually("a new process", async || pid_after(0).await != old).await;
        assert!(test_kill_process(pid(&old)).is_err());
    };
    tokio::join!(pid_after(4000), reload);
}

#[tokio::test]
async fn only_a_subscriber_hears_that_a_resource_has_changed() {
    const UPDATED: &str = "notifications/resources/updated";
    for (mode, is_remote) in [
        ("legacy", false),
        ("auto", false),
        ("legacy", true),
        ("auto", true),
    ] {
        let home = home();
        let (_remote, url) = listen(&home, "desk", &[]).await;
        match is_remote {
            true => manifest(&home, "desk", &json!({"url": url, "state": "none"})),
            false => add_desk(&home, "desk", json!({"state": "none"})),
        }
        let (_server, [mut ada, mut bo]) = team(&home, mode).await;
        let subscribed = match mode {
            "legacy" => {
                ada.request("resources/subscribe", json!({"uri": "desk://drawer"}))
                    .await
            }
            _ => {
                ada.request(
                    "listen",
                    json!({"resourceSubscriptions": ["desk://drawer"]}),
                )
                .await
            }
        };
        assert!(!has_failed(&subscribed), "{subscribed}");
        eventually("an update", async || {
            bo.ask("touch").await;
            !ada.heard(UPDATED).await.is_empty()
        })
        .await;
        assert!(bo.heard(UPDATED).await.is_empty());
        for update in ada.heard(UPDATED).await {
            assert_eq!(update["uri"], "desk://drawer");
            // The desk's own listeners get no `_meta`.
            assert!(
                update["_meta"]["by"] == "desk" || mode == "auto" && is_remote,
                "{update}"
            );
        }
    }
}

#[tokio::test]
async fn roots_over_http_reach_no_folder_that_the_operator_did_not_name() {
    let home = home();
    let (inside, outside) = (
        home.write("open/sub/log.txt", "Fog."),
        home.write("closed/key.txt", "Kept."),
    );
    let program = peer("mcp-servers", "node_modules/.bin/mcp-server-filesystem");
    manifest(
        &home,
        "files",
        &json!({"protocol": "mcp", "command": program, "args": [home.path("open")]}),
    );
    let server = home.serve(&[]).await;
    for (mode, _) in MODES {
        let plan = json!({"mode": mode, "roots": [home.path("closed"), home.path("open/sub")]});
        let mut client = Client::start(&home, on_http(&server, plan)).await;
        assert_eq!(
            client.says("read_text_file", json!({"path": inside})).await,
            "Fog."
        );
        assert!(has_failed(
            &client
                .call("read_text_file", json!({"path": outside}))
                .await
        ));
    }
}

#[tokio::test]
async fn the_timeout_counts_neither_progress_nor_a_persons_thinking() {
    let home = home();
    add_desk(&home, "desk", json!({}));
    let program = peer("mcp-servers", "node_modules/.bin/mcp-server-everything");
    manifest(
        &home,
        "everything",
        &json!({"protocol": "mcp", "command": program}),
    );
    home.settings("[routing]\ntimeout = '3s'");
    let plan = json!({"name": "Ada", "asks": true, "ponders": 4000});
    let mut client = Client::start(&home, on_stdio(&[], plan)).await;
    // On a busy machine, a start may itself take that long.
    eventually("both servers", async || {
        !has_failed(&client.call("label", json!({})).await)
            && !has_failed(&client.call("get-env", json!({})).await)
    })
    .await;
    assert_eq!(client.ask("who").await, "Ada");
    client
        .says(
            "trigger-long-running-operation",
            json!({"duration": 4, "steps": 20}),
        )
        .await;
    assert_has(
        &client
            .call("label", json!({"ms": 100_000}))
            .await
            .to_string(),
        "timed out",
    );
}

#[tokio::test]
async fn clients_without_a_token_share_a_session_until_it_is_disused() {
    let home = home();
    add_desk(&home, "desk", json!({"idle_timeout": "5s"}));
    let server = home.serve(&["--write"]).await;
    let start = |mode| Client::start(&home, on_http(&server, json!({"mode": mode})));
    let (mut one, mut other) = (start("legacy").await, start("auto").await);
    one.says("keep", json!({"text": "a chart"})).await;
    assert_eq!(other.ask("kept").await, "a chart");
    all_end(&home, "desk").await;
    assert_eq!(one.ask("kept").await, "empty");
}
