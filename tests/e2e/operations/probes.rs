use support::*;

use super::{logged, probe, with_slow_agent};

#[tokio::test]
async fn only_liveness_needs_no_token_on_either_port() {
    let home = Home::new();
    home.settings("server.token = 'sesame-street'\n[operations]\nlisten = '127.0.0.1:0'\nhealth_path = '/:live'\nreadiness_path = '/ready'");
    let mut server = home.serve(&[]).await;
    let alive = server.get("/healthz").await;
    assert_eq!((alive.status, alive.text.as_str()), (200, "ok"));
    for path in ["/readyz", "/metrics", "/healthz/more"] {
        server.get(path).await.expect(401);
    }
    for path in ["/ready", "/metrics", "/healthz"] {
        probe(&server.process, path).await.expect(401);
    }
    assert_eq!(probe(&server.process, "/:live").await.text, "ok");
    server.token = Some("sesame-street".into());
    let found = server.get("/readyz").await.ok();
    assert_eq!(
        (&found["status"], &found["storage"]),
        (&json!("ready"), &json!("ok"))
    );
    server.url = logged(&server.process, "health and metrics are at ").await;
    assert_eq!(server.get("/ready").await.ok(), found);
    server.get("/settings.json").await.expect(404);
}

#[tokio::test]
async fn readiness_needs_one_healthy_adapter_of_each_kind_and_the_store() {
    let home = Home::new();
    let program = home.path("agent");
    home.adapter("absent", "command", json!({"binary": home.path("absent")}))
        .adapter("late", "command", json!({"binary": program}))
        .settings("[adapters.off]\ntype = 'command'\nenabled = false");
    let server = home.serve(&[]).await;
    assert_eq!(
        server.get("/readyz").await.expect(503)["status"],
        "not_ready"
    );

    std::os::unix::fs::symlink("/bin/sh", program).unwrap();
    eventually("readiness", async || {
        server.get("/readyz").await.status == 200
    })
    .await;
    let found = server.get("/readyz").await.ok();
    for (name, enabled, healthy) in [
        ("absent", true, false),
        ("late", true, true),
        ("off", false, false),
    ] {
        let expected = json!({"name": name, "enabled": enabled, "healthy": healthy});
        assert!(
            found["adapters"].as_array().unwrap().contains(&expected),
            "{found}"
        );
    }

    let home = with_slow_agent();
    let file = home.write(
        "damaged.db",
        "not a database, but long enough to have a header",
    );
    home.settings(&format!("[store]\npath = {}", json!(file)));
    assert_eq!(
        home.serve(&[]).await.get("/readyz").await.expect(503)["storage"],
        "error"
    );
}

#[tokio::test]
async fn readiness_and_doctor_fail_on_a_store_that_cannot_be_used() {
    let fails = async |home: &Home| {
        let report = home.run(&["doctor"]).await.exits(1).stdout;
        assert_has(&report, "PROBLEM  store");
        let found = home.serve(&[]).await.get("/readyz").await.expect(503);
        assert_eq!(found["storage"], "error");
    };
    for (path, file) in [("db", "db"), ("file/db", "file"), ("db", "db/inner")] {
        let home = Home::new().env("PONTOON_STORE__PATH", path);
        home.write(&format!(".config/pontoon/{file}"), "damaged ".repeat(1000));
        fails(&home).await;
        fails(&home.env("PONTOON_SERVER__REQUIRE_TOKEN", "false")).await;
    }

    let home = Home::new();
    let file = home.path(".local/share/pontoon/pontoon.db");
    let server = home.serve(&[]).await;
    server.get("/readyz").await.ok();
    home.run(&["doctor"]).await.ok();
    assert!(!file.exists());
    home.run(&["token", "list"]).await.ok();
    server.get("/readyz").await.ok();
    std::fs::remove_file(&file).unwrap();
    assert_eq!(server.get("/readyz").await.expect(503)["storage"], "error");

    // Its header and its list of tables are whole.
    let home = Home::new();
    home.run(&["token", "list"]).await.ok();
    let file = home.path(".local/share/pontoon/pontoon.db");
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[3 * 4096..].fill(0xff);
    std::fs::write(&file, bytes).unwrap();
    fails(&home).await;
}

#[tokio::test]
async fn metrics_beside_stdio_count_runs_and_repeat_nothing_from_them() {
    let home = with_slow_agent();
    home.settings("[operations]\nlisten = '127.0.0.1:0'");
    let mut mcp = home.mcp(&[]).await;
    let order = json!({"prompt": "a private prompt", "task_type": "research", "wait_seconds": 0});
    let run = mcp.tool("ask_agent", order).await["structuredContent"].take();
    eventually("the agent", async || home.path("started").exists()).await;
    assert_has(
        &probe(&mcp.process, "/metrics").await.text,
        "pontoon_active_requests{agent=\"slow\"} 1\n",
    );

    home.write("go", "");
    mcp.tool(
        "get_run",
        json!({"run_id": run["run_id"], "wait_seconds": 100}),
    )
    .await;
    let page = probe(&mcp.process, "/metrics").await.text;
    for line in [
        r#"pontoon_requests_total{agent="slow",task_type="research",status="ok"} 1"#,
        r#"pontoon_request_duration_seconds_count{agent="slow",task_type="research"} 1"#,
        r#"pontoon_stream_events_total{agent="slow",event_type="progress"} "#,
        r#"pontoon_active_requests{agent="slow"} 0"#,
        r#"pontoon_adapter_healthy{agent="slow"} 1"#,
        "pontoon_sessions 1",
    ] {
        assert_has(&page, line);
    }
    assert_lacks(&page, "private");
    assert_lacks(&page, run["session_id"].as_str().unwrap());

    // A second window finds the port taken, and serves all the same.
    let taken = logged(&mcp.process, "health and metrics are at http://").await;
    let second = Home::new().env("PONTOON_OPERATIONS__LISTEN", taken);
    logged(
        &second.mcp(&[]).await.process,
        "serving without health and metrics",
    )
    .await;
}

#[tokio::test]
async fn sources_that_clients_name_share_one_label() {
    let upstream = Upstream::start(async |_| axum::http::StatusCode::BAD_GATEWAY).await;
    let home = Home::new();
    let server = home.serve(&[]).await;
    let source = json!({"id": "private-name", "name": "x", "protocol": "llmwiki-http", "status": "ready", "url": upstream.url});
    server
        .ask(json!({"query": "ferry", "knowledgeSources": [source]}))
        .await;
    let page = server.get("/metrics").await.text;
    assert_has(
        &page,
        r#"{agent="(by address)",task_type="source",status="error"} 1"#,
    );
    assert_lacks(&page, "private-name");
}

#[tokio::test]
async fn operations_settings_that_cannot_work_are_refused() {
    for (line, message) in [
        ("listen = '9090'", "a host and a port"),
        (
            "metrics_path = 'metrics'",
            "`operations.metrics_path` must be a path",
        ),
        (
            "metrics_path = '/healthz'",
            "must differ from `operations.health_path`",
        ),
        ("lisen = ''", "did you mean `listen`"),
    ] {
        let home = Home::new();
        home.settings(&format!("[operations]\n{line}"));
        assert_has(&home.run(&["mcp"]).await.exits(2).stderr, message);
    }
}

#[tokio::test]
async fn readiness_answers_while_another_program_locks_the_store() {
    let home = Home::new();
    home.run(&["token", "list"]).await.ok();
    let server = home.serve(&[]).await;
    let lock = "import sqlite3, time
store = sqlite3.connect('.local/share/pontoon/pontoon.db')
store.execute('BEGIN IMMEDIATE')
open('locked', 'w').close()
time.sleep(600)";
    let _locker = Process::spawn(home.command("python3").args(["-c", lock]));
    eventually("the lock", async || home.path("locked").exists()).await;
    assert_eq!(server.get("/readyz").await.expect(503)["storage"], "error");
}

#[tokio::test]
async fn the_port_refuses_connections_until_the_host_has_started() {
    let home = Home::new();
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let (started, gate) = (home.path("started"), home.path("gate"));
    let script = format!(
        "import os, time\nopen({started:?}, 'w')\nwhile not os.path.exists({gate:?}): time.sleep(0.02)"
    );
    home.write(".config/pontoon/plugins/slow.py", script);
    home.settings("limits.start_timeout = '2m'");
    let process = home.spawn(&["serve", "--port", &port.port().to_string()]);
    eventually("the plugin to start", async || started.exists()).await;
    assert!(std::net::TcpStream::connect(port).is_err());

    home.write("gate", "");
    assert_eq!(
        Server::ready(process).await.get("/healthz").await.text,
        "ok"
    );
}
