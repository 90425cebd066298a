//! What the settings page saves on one host holds on all.

use futures_util::future::join_all;
use support::*;

use super::SUITE;
use crate::store::*;

const CONFIG: &str = "/settings/config.json";

async fn runtime(host: &Host) -> Value {
    host.server.get("/settings.json").await.ok()["runtime"].take()
}

#[tokio::test]
async fn saves_on_any_host_reach_all_and_none_is_lost() {
    let Some(mut site) = Site::postgres(SUITE).await else {
        return;
    };
    let (mut one, mut other) = site.two_hosts().await;
    let keys = [
        ("runtimeId", "id"),
        ("runtimeName", "name"),
        ("runtime", "runtime"),
        ("agentRuntime", "agentRuntime"),
    ];
    let saves = keys.iter().zip([&one, &other].into_iter().cycle());
    join_all(
        saves.map(async |((key, _), host)| {
            host.server.put(CONFIG, json!({*key: "ferry"})).await.ok()
        }),
    )
    .await;
    let source = json!({"id": "pier", "protocol": "llmwiki-http", "url": format!("http://{}", own_address())});
    one.server
        .put("/settings/sources.json", json!([source]))
        .await
        .ok();
    one.server
        .put(CONFIG, json!({"bridgeBearerToken": "dummy-rotated"}))
        .await
        .ok();

    eventually("the old token to be refused", async || {
        other.server.get("/settings.json").await.status == 401
    })
    .await;
    let mut newcomer = site.host().await;
    for host in [&mut one, &mut other, &mut newcomer] {
        host.server.token = Some("dummy-rotated".into());
        let shown = runtime(host).await;
        assert!(
            keys.iter().all(|(_, field)| shown[field] == "ferry"),
            "{shown}"
        );
        let listed = host.server.get("/settings/sources.json").await.ok();
        assert_eq!(each(&listed["sources"], "id"), ["pier"]);
        assert!(!host.home.path(".config/pontoon/settings.json").exists());
    }
    let config = other.home.run(&["config"]).await.ok().stdout;
    assert_has(
        &config,
        r#"server.runtime_name = "ferry"  # the settings saved in the store"#,
    );

    site.postgres.as_mut().unwrap().kill().await;
    let refused = one
        .server
        .put(CONFIG, json!({"runtimeName": "barge"}))
        .await;
    assert_has(&refused.expect(503).to_string(), "not confirmed");
    assert_eq!(runtime(&one).await["name"], "ferry");
    let without = one.home.run(&["config"]).await.ok();
    assert_has(
        &without.stderr,
        "going on without the settings saved in the store",
    );
    // This also frees the shared memory of the one that was killed.
    site.postgres.as_mut().unwrap().restart(&[]).await;
    one.server
        .put(CONFIG, json!({"runtimeName": "barge"}))
        .await
        .ok();
    eventually("the next save", async || {
        runtime(&other).await["name"] == "barge"
    })
    .await;
}

#[tokio::test]
async fn a_saved_file_is_not_dropped_in_silence_and_variables_stay_on_top() {
    let Some(site) = Site::postgres(SUITE).await else {
        return;
    };
    let home = site.home().env("PONTOON_SERVER__RUNTIME_NAME", "pinned");
    let saved = json!({"config": {"runtimeId": "from-the-file"}});
    home.write(".config/pontoon/settings.json", saved.to_string());
    let refused = home.run(&["serve", "--port", "0"]).await.exits(2);
    assert_has(&refused.stderr, "pontoon store export");

    let mut export = home.command(pontoon());
    export
        .env("PONTOON_STORE__URL", "")
        .args(["store", "export", "all.jsonl"]);
    Output::of(&mut export).await.ok();
    home.run(&["store", "import", "all.jsonl"]).await.ok();
    let host = Host::start(home, &[]).await;
    let saved = host
        .server
        .put(CONFIG, json!({"runtimeName": "ferry"}))
        .await
        .ok();
    assert_eq!(saved["applied"], json!([]));
    let warning = "PONTOON_SERVER__RUNTIME_NAME overrides the saved `runtimeName`";
    assert_eq!(saved["warnings"], json!([warning]));
    let shown = runtime(&host).await;
    assert_eq!([&shown["id"], &shown["name"]], ["from-the-file", "pinned"]);
}
