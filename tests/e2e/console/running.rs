//! Failing models, the settings, and the rest of the host.

use super::*;
use crate::agents::changes::{project, work_detached};

#[tokio::test]
async fn a_failing_model_is_told_first_and_old_runs_are_found() {
    let Some(chromium) = chromium() else { return };
    let lines = Vec::from_iter((1..3000).map(|it| format!("Line {it}.\n\n")));
    let model = Model::start(json!([
        {"status": 400, "message": "not today"},
        {"text": ["The ", "ferry ", "stops ", "when"], "cut": 3},
        {"text": "The ferry stops when", "finish": "length"},
        {"text": "It says \"the moon is made of cheese\" [1]."},
        {"delay": 3000},
        {"text": lines, "chunk_delay": 0.05},
    ]))
    .await;
    let home = Home::new();
    home.adapter("local", "openai", model.settings());
    home.settings("[routing]\ntimeout = '1h'");
    let server = home.serve(&["--wiki", ferry::wiki()]).await;
    for query in ["The oldest, 100% sure", "Not 100 sure"]
        .into_iter()
        .chain(["fares"; 105])
    {
        let question = json!({"query": query, "evidenceOnly": true});
        let run = server.post("/console/api/runs", question).await.ok();
        server
            .get(&format!(
                "/console/api/runs/{}/events",
                run["run_id"].as_str().unwrap()
            ))
            .await;
    }
    let plan = json!({"chromium": chromium, "url": server.url});
    drive(&home, include_str!("asking.mjs"), plan).await;
}

#[tokio::test]
async fn the_settings_say_what_is_so() {
    let Some(chromium) = chromium() else { return };
    let script =
        json!([{"text": "OK", "repeat": 3}, {"status": 400}, {"text": "OK", "repeat": true}]);
    let models = json!([{"id": "mock"}, {"id": "other"}]).to_string();
    let model = Model::with(script, &["--key", Model::KEY, "--models", &models]).await;
    let elsewhere = Model::saying("OK").await;
    let home = Home::new();
    home.settings(
        "[server]\ntoken = 'dummy-token'\n[sources]\ntimeout = '7s'\n[routing]\ntimeout = '90s'",
    );
    let admin = token(&home, "keeper --scope admin").await;
    let server = home
        .serve(&["--wiki", &format!("ferry={}", ferry::wiki())])
        .await;
    let plan = json!({
        "chromium": chromium,
        "url": server.url,
        "model": model.url,
        "elsewhere": elsewhere.url,
        "admin": admin,
        "pontoon": pontoon(),
    });
    drive(&home, include_str!("settings.mjs"), plan).await;
    assert_lacks(
        &json!(elsewhere.all_requests()).to_string().to_lowercase(),
        "authorization",
    );
}

#[tokio::test]
async fn a_request_chooses_no_program_and_gets_no_key_of_the_operators() {
    let (own, other) = (Model::saying("OK").await, Model::saying("OK").await);
    let home = Home::new();
    home.adapter("model-2", "openai", own.settings());
    let server = home.serve(&[]).await;
    let save = async |name: &str, values: Value| {
        let revision = server.get("/console/api/settings").await.ok()["saved"]["revision"].take();
        let edit = json!({"revision": revision, "runtime": name, "values": values});
        server.put("/console/api/settings", edit).await
    };
    for name in ["model-2", "claude", "tavily-key", "model-3.settings"] {
        save(name, json!({"baseUrl": other.url})).await.expect(400);
    }
    let values =
        json!({"baseUrl": other.url, "model": "mock", "type": "command", "ioLogPath": "/tmp/x"});
    save("model-3", values).await.ok();
    let status = server.get("/console/api/status").await.ok();
    let adapters = status["adapters"].as_array().unwrap();
    assert!(
        adapters
            .iter()
            .any(|it| it["name"] == "model-3" && it["type"] == "openai")
    );
    save("model-3", json!({"apiKey": "ключ"})).await.expect(400);
    let stale = json!({"revision": "old", "name": "model-3", "apiKey": "for-another-address"});
    server.post("/console/api/trial", stale).await.expect(409);
    let values = json!({"baseUrl": other.url, "apiKey": {"env": "HOME"}});
    save("model-4", values).await.expect(400);

    let revision = server.get("/console/api/settings").await.ok()["saved"]["revision"].take();
    let trial = json!({"revision": revision, "name": "model-2", "baseUrl": other.url});
    assert!(server.post("/console/api/trial", trial).await.ok()["error"].is_null());
    assert_lacks(
        &json!(other.all_requests()).to_string().to_lowercase(),
        "authorization",
    );
}

#[tokio::test]
async fn the_operator_sees_plugins_and_the_agents_of_a_terminal() {
    let Some(chromium) = chromium() else { return };
    let home = project().await;
    home.settings("[server]\ntoken = 'dummy-token'\nagents = true");
    let script = |tool: &str| {
        format!(
            "from pontoon_plugin import Plugin\nplugin = Plugin()\n\
             @plugin.tool(effect='read_only')\ndef {tool}() -> str:\n    'Answers.'\n    return 'pong'\nplugin.run()\n"
        )
    };
    let open = home.write(".config/pontoon/plugins/open.py", script("ping"));
    let shut = "# pontoon-permissions: { net = [\"example.org\"] }\n".to_owned() + &script("pang");
    home.write(".config/pontoon/plugins/shut.py", shut);
    home.run(&[
        "run",
        "--workspace",
        "work",
        "--isolate",
        "echo 6 >> poem.txt",
    ])
    .await
    .ok();
    let held = r#"echo half > half; while [ -d "$HOME" ]; do sleep 0.1; done"#;
    let running = work_detached(&home, &[held]).await;
    eventually("its work", async || home.path("work/half").exists()).await;

    let helper = token(&home, "helper --scope agents").await;
    let mut server = home.serve(&[]).await;
    server.token = helper;
    assert_eq!(
        server.get("/console/api/runs").await.ok()["runs"],
        json!([])
    );
    let cancel = format!(
        "/console/api/runs/{}/cancel",
        running["run_id"].as_str().unwrap()
    );
    server.post(&cancel, json!({})).await.expect(404);
    let plan = json!({"chromium": chromium, "url": server.url, "folder": open.parent()});
    drive(&home, include_str!("host.mjs"), plan).await;
}

#[tokio::test]
async fn a_session_with_an_agents_run_is_closed_once_agents_are_off() {
    let home = project().await;
    home.settings("[server]\ntoken = 'dummy-token'\nagents = true");
    let mut server = home.serve(&["--wiki", ferry::wiki()]).await;
    server.token = Some("dummy-token".into());
    let ran = server.tool("ask_agent", json!({"prompt": "true"})).await;
    let session = ran["structuredContent"]["session_id"].as_str().unwrap();
    let question = json!({"query": ferry::QUESTION, "session": session});
    // The agent's run is then not the latest.
    let run = server
        .post("/console/api/runs", question.clone())
        .await
        .ok();
    let id = run["run_id"].as_str().unwrap();
    server.get(&format!("/console/api/runs/{id}/events")).await;
    drop(server);

    let home = home.env("PONTOON_SERVER__AGENTS", "false");
    let mut server = home.serve(&["--wiki", ferry::wiki()]).await;
    server.token = Some("dummy-token".into());
    server.post("/console/api/runs", question).await.expect(403);
    let shown = format!("/console/api/sessions/{session}");
    server.get(&shown).await.expect(403);
}
