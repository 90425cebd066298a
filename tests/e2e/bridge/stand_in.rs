//! `pontoon as llmwiki-agent-bridge`, the older variables, and the logs.

use std::os::unix::fs::PermissionsExt;

use support::{
    Home, Model, Server, Upstream, Value, assert_has, assert_lacks, each, eventually, json,
};

use super::{CONFIG, harbour};

const AS: [&str; 2] = ["as", "llmwiki-agent-bridge"];
const FILE: &str = ".config/llmwiki-agent-bridge/settings.json";

#[tokio::test]
async fn it_serves_with_the_bridges_file_and_older_variables() {
    let model = Model::saying("Hello.").await;
    let home = Home::new()
        .env("PORT", "0")
        .env("HERMES_BASE_URL", &model.url)
        .env("HERMES_MODEL", "older")
        .env("HERMES_A2A_BRIDGE_RUNTIME_ID", "older")
        .env("LLMWIKI_AGENT_BRIDGE_RUNTIME_ID", "newer");
    home.write(
        FILE,
        json!({"config": {"runtimeProfile": "generic"}}).to_string(),
    );
    let server = Server::ready(home.spawn(&AS)).await;
    assert!(!server.url.ends_with(":8788"));
    let health = server.get("/health").await.ok();
    assert_eq!(
        [&health["runtimeProfile"], &health["runtimeId"]],
        ["generic", "newer"]
    );
    assert_eq!(server.ask(json!({"query": "Hi"})).await["answer"], "Hello.");
    assert_eq!(model.requests()[0]["body"]["model"], "older");
    assert!(!home.path(".runtime-logs").exists());
    server
        .put(CONFIG, json!({"runtimeName": "Saved"}))
        .await
        .ok();
    assert_has(&std::fs::read_to_string(home.path(FILE)).unwrap(), "Saved");
}

#[tokio::test]
async fn its_commands_read_the_file() {
    let upstream = Upstream::start(|_| async { axum::http::StatusCode::BAD_GATEWAY }).await;
    let home = Home::new();
    home.write(
        "other.json",
        json!({"sources": [{"id": "far", "url": upstream.url}]}).to_string(),
    );
    let run = async |args: &[&str]| {
        home.run(&[&AS, args, &["--config", "other.json"]].concat())
            .await
    };
    assert_has(&run(&["ls"]).await.ok().stdout, "1 of 1 ready");
    let status = run(&["status", "--json"]).await.ok().json();
    assert_eq!(each(&status["sources"], "id"), ["far"]);
    let runtime = &status["bridge"]["runtimeConnection"];
    assert_eq!(
        (&runtime["baseUrlConfigured"], &runtime["baseUrlSource"]),
        (&json!(true), &json!("default"))
    );
    assert!(upstream.requests().is_empty());
    assert_has(
        &run(&["sources", "--probe"]).await.ok().stdout,
        "probe_failed",
    );
    assert_has(&run(&["-v"]).await.ok().stdout, "llmwiki-agent-bridge");
    home.write("other.json", "{");
    assert_has(&run(&["sources"]).await.exits(1).stderr, "other.json");
}

#[tokio::test]
async fn the_logs_hold_no_secret() {
    const TOKEN: &str = "the-hosts-own-word";
    let home = harbour()
        .env("LLMWIKI_AGENT_BRIDGE_AUDIT_LOG", "1")
        .env("LLMWIKI_AGENT_BRIDGE_IO_LOG", "file")
        .env("LLMWIKI_AGENT_BRIDGE_IO_LOG_PATH", "logs/io.jsonl")
        .env("LLMWIKI_AGENT_BRIDGE_BEARER_TOKEN", TOKEN);
    let mut server = home.serve(&["--wiki", "harbour"]).await;
    let audit = async |server: &mut Server| {
        serde_json::from_str::<Value>(&server.process.line().await.unwrap()).unwrap()
    };
    server.get("/health?key=hush").await.expect(401);
    let line = audit(&mut server).await;
    assert_eq!(
        (&line["route"], &line["statusCode"]),
        (&json!("/health"), &json!(401))
    );

    server.token = Some(TOKEN.into());
    let query = format!("fog {TOKEN} https://me:hush@example.org/a?key=hush");
    server
        .ask(json!({"query": query, "password": "hush"}))
        .await;
    let line = audit(&mut server).await;
    assert_eq!([&line["sourceCount"], &line["citationCount"]], [1, 1]);
    assert_lacks(&line.to_string(), "fog");

    let saved = server
        .put(CONFIG, json!({"apiKey": "hush", "ioLogPath": "elsewhere"}))
        .await
        .ok();
    assert_eq!(saved["applied"], json!(["apiKey"]));
    assert_eq!(saved["settings"]["observability"]["ioLogMode"], "file");
    let path = home.path("logs/io.jsonl");
    let read = || std::fs::read_to_string(&path).unwrap_or_default();
    eventually("the I/O log", async || read().ends_with('\n')).await;
    assert_has(
        &read(),
        "fog [hidden] https://[hidden]@example.org/a?[hidden]",
    );
    assert_has(&read(), "stays moored");
    assert_lacks(&read(), "hush");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
