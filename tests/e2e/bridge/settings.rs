use std::os::unix::fs::PermissionsExt;

use axum::Json;
use support::{Home, Server, Upstream, Value, assert_has, assert_lacks, json};

use super::{CONFIG, SOURCES, assert_refused, harbour};

const FILE: &str = ".config/pontoon/settings.json";

async fn model() -> Upstream {
    Upstream::start(|_| async { Json(json!({"choices": [{"message": {"content": "Wait."}}]})) })
        .await
}

/// Asks a question, and returns the key that came to `model` with it.
async fn key_sent(server: &Server, model: &Upstream) -> Option<String> {
    let before = model.posts().len();
    server.ask(json!({"query": "fog"})).await;
    let header = model.posts()[before].headers.get("authorization").cloned();
    header.map(|it| it.to_str().unwrap().replace("Bearer ", ""))
}

#[tokio::test]
async fn a_new_base_url_gets_no_earlier_key_even_after_a_restart() {
    let (first, second) = (model().await, model().await);
    let in_toml = Home::new();
    in_toml.adapter(
        "bridge",
        "openai",
        json!({"base_url": first.url, "model": "m", "api_key": "first-key"}),
    );
    let in_file = Home::new();
    in_file.write(
        FILE,
        json!({"config": {"baseUrl": first.url, "apiKey": "first-key"}}).to_string(),
    );
    let in_variable = |name| {
        let home = Home::new().env(name, "first-key");
        home.write(FILE, json!({"config": {"baseUrl": first.url}}).to_string());
        home
    };
    let variables = [
        "LLMWIKI_AGENT_BRIDGE_API_KEY",
        "PONTOON_ADAPTERS__BRIDGE__SETTINGS__API_KEY",
    ];
    for home in [in_toml, in_file]
        .into_iter()
        .chain(variables.map(in_variable))
    {
        let server = home.serve(&[]).await;
        server
            .put(CONFIG, json!({"baseUrl": format!("{}/", first.url)}))
            .await
            .ok();
        assert_eq!(
            key_sent(&server, &first).await.as_deref(),
            Some("first-key")
        );
        server
            .put(CONFIG, json!({"baseUrl": second.url}))
            .await
            .ok();
        assert_eq!(key_sent(&server, &second).await, None);

        let server = home.serve(&[]).await;
        assert_eq!(key_sent(&server, &second).await, None);
        server
            .put(CONFIG, json!({"apiKey": "second-key"}))
            .await
            .ok();
        assert_eq!(
            key_sent(&server, &second).await.as_deref(),
            Some("second-key")
        );
        assert_eq!(
            key_sent(&home.serve(&[]).await, &second).await.as_deref(),
            Some("second-key")
        );
    }
}

#[tokio::test]
async fn the_operators_headers_never_follow_a_new_base_url() {
    let (first, second) = (model().await, model().await);
    let home = Home::new();
    home.adapter(
        "bridge",
        "openai",
        json!({"base_url": first.url, "model": "m", "headers": {"x-key": "hush"}}),
    );
    let server = home.serve(&[]).await;
    assert_refused(
        &server.put(CONFIG, json!({"baseUrl": second.url})).await,
        400,
        "invalid_bridge_settings",
    );
    assert_eq!(server.ask(json!({"query": "fog"})).await["answer"], "Wait.");
    assert!(second.requests().is_empty());
}

#[tokio::test]
async fn the_bridges_file_keeps_its_format_and_pontoons_own_is_migrated() {
    let config = json!({"theirs": [2], "apiKey": "hush-hush", "runtimeProfile": "deepagents"});
    let theirs = Home::new().env("LLMWIKI_AGENT_BRIDGE_CONFIG_PATH", FILE);
    assert_eq!(
        after_a_save(theirs).await,
        json!({"version": 1, "mine": 1, "config": config})
    );

    let own = after_a_save(Home::new()).await;
    assert_eq!(own["version"], 2);
    assert_eq!(
        own["unknown"],
        json!({"mine": 1, "config": {"theirs": [2]}})
    );
    let adapters = json!({"bridge": {"settings": {"api_key": "hush-hush"}}});
    assert_eq!(
        own["settings"],
        json!({"server": {"profile": "deepagents"}, "adapters": adapters})
    );
}

#[tokio::test]
async fn several_runtimes_and_wikis_can_be_saved_and_outlast_the_bridges_saves() {
    let (home, first, second) = (harbour(), model().await, model().await);
    home.write("tides/neap.md", "# Neap\n\nFog is common at neap tide.");
    let runtime =
        |url: &str| json!({"type": "openai", "settings": {"base_url": url, "model": "m"}});
    let wiki = |name: &str| json!({"type": "wiki", "settings": {"path": home.path(name)}});
    let adapters = json!({"a": runtime(&first.url), "b": runtime(&second.url), "harbour": wiki("harbour"), "tides": wiki("tides")});
    home.write(
        FILE,
        json!({"version": 2, "settings": {"adapters": adapters}}).to_string(),
    );
    let server = home.serve(&[]).await;
    server
        .put(CONFIG, json!({"runtimeName": "barge"}))
        .await
        .ok();
    for (name, model) in [("a", &first), ("b", &second)] {
        home.run(&["ask", "fog", "--runtime", name]).await.ok();
        let prompt = model.posts()[0].body.to_string();
        assert_has(&prompt, "neap.md");
        assert_has(&prompt, "fog.md");
    }
    home.write(FILE, r#"{"version": 3}"#);
    assert_has(
        &home.run(&["config"]).await.exits(2).stderr,
        "a newer Pontoon",
    );
}

/// What a file in the bridge's format holds once a client has saved. Only its owner can read it.
async fn after_a_save(home: Home) -> Value {
    let home = home.env("LLMWIKI_AGENT_BRIDGE_RUNTIME_PROFILE", "generic");
    let path = home.write(
        FILE,
        "\u{feff}{\"mine\": 1,\r\n\"config\": {\"theirs\": [2], \"runtimeId\": \"old\"}}",
    );
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o644)).unwrap();
    let server = home.serve(&[]).await;
    assert_eq!(server.get("/health").await.ok()["runtimeId"], "old");

    let reply = server
        .put(
            CONFIG,
            json!({"config": {"runtimeProfile": "deepagents", "apiKey": "hush-hush"}}),
        )
        .await;
    assert_lacks(&reply.text, "hush-hush");
    assert_has(
        &reply.ok()["warnings"].to_string(),
        "LLMWIKI_AGENT_BRIDGE_RUNTIME_PROFILE",
    );
    assert_eq!(
        server.get("/health").await.ok()["runtimeId"],
        "llmwiki-agent-bridge-deepagents"
    );
    assert_eq!(
        std::fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o600
    );
    serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap()
}

#[tokio::test]
async fn a_refused_change_changes_nothing() {
    let home = harbour();
    let server = home.serve(&["--wiki", "harbour"]).await;
    let before = server.get("/settings.json").await.ok();
    for mut patch in [
        json!({"apiKey": {"file": "harbour/fog.md"}}),
        json!({"bridgeBearerToken": {"env": "HOME"}}),
        json!({"baseUrl": "file:///harbour"}),
        json!({"allowedOrigins": ["*"]}),
        json!({"requestTimeoutMs": 0}),
        json!({"port": 65536}),
        json!({"host": "0.0.0.0"}),
    ] {
        patch["runtimeProfile"] = "generic".into();
        assert_refused(
            &server.put(CONFIG, patch).await,
            400,
            "invalid_bridge_settings",
        );
    }
    let clash = json!([{"id": "harbour", "url": server.url}]);
    assert_refused(
        &server.put(SOURCES, clash).await,
        409,
        "duplicate_source_id",
    );
    assert!(!home.path(FILE).exists());

    let path = home.write(FILE, "{ half edited");
    assert_refused(
        &server
            .put(CONFIG, json!({"runtimeProfile": "generic"}))
            .await,
        500,
        "settings_persist_failed",
    );
    assert_eq!(std::fs::read_to_string(path).unwrap(), "{ half edited");
    assert_eq!(server.get("/settings.json").await.ok(), before);
}

#[tokio::test]
async fn other_commands_use_what_was_saved() {
    let (home, model) = (harbour(), model().await);
    let server = home.serve(&[]).await;
    assert_eq!(server.get("/health").await.ok()["modelConfigured"], false);
    server.put(CONFIG, json!({"baseUrl": model.url})).await.ok();
    let result = home
        .run(&["ask", "fog", "--wiki", "harbour", "--json"])
        .await
        .ok()
        .json();
    assert_has(result["answer"].as_str().unwrap(), "Wait.");
    assert_eq!(model.posts()[0].body["model"], "hermes-agent");
}

#[tokio::test]
async fn the_operators_key_returns_with_the_operators_address() {
    let (first, second) = (model().await, model().await);
    let home = Home::new();
    home.adapter(
        "bridge",
        "openai",
        json!({"base_url": first.url, "model": "m", "api_key": "first-key"}),
    );
    let server = home.serve(&[]).await;
    for url in [&second.url, &first.url] {
        server.put(CONFIG, json!({"baseUrl": url})).await.ok();
    }
    assert_eq!(key_sent(&server, &first).await, None);
    assert_eq!(
        key_sent(&home.serve(&[]).await, &first).await.as_deref(),
        Some("first-key")
    );
}
