//! Each limit on size, met by something far larger than the host may allocate.

use std::convert::Infallible;

use axum::body::{Body, Bytes};

use super::*;

#[tokio::test]
async fn requests_are_refused() {
    let home = tides();
    let server = serve_under(&home, &[MEMORY_CAP]).await;
    let head = "POST /message:send HTTP/1.1\r\nhost: localhost\r\n";
    let mut endless = send(&server, format!("{head}transfer-encoding: chunked\r\n\r\n")).await;
    let chunk = format!("10000\r\n{}\r\n", " ".repeat(0x10000));
    within("the host to hang up", async {
        while endless.write_all(chunk.as_bytes()).await.is_ok() {}
    })
    .await;

    let mut vast = send(
        &server,
        format!("{head}content-length: 99999999999\r\n\r\n"),
    )
    .await;
    let mut reply = String::new();
    within(
        "a refusal",
        tokio::io::AsyncReadExt::read_to_string(&mut vast, &mut reply),
    )
    .await
    .unwrap();
    assert_has(&reply, "limits.request_bytes");

    let deep = Reply::to(
        server
            .request(reqwest::Method::POST, "/message:send")
            .body("[".repeat(1 << 20)),
    )
    .await;
    assert_has(&deep.expect(400).to_string(), "limits.json_depth");

    let upstream = Upstream::hanging().await;
    let source = |id| json!({"id": format!("s{id}"), "protocol": "llmwiki-http", "status": "ready", "url": upstream.url});
    let many = json!({"data": {"query": "tides", "knowledgeSources": (0..65).map(source).collect::<Value>()}});
    assert_has(
        &server
            .post("/message:send", many)
            .await
            .expect(400)
            .to_string(),
        "limits.sources_per_question",
    );
    assert!(upstream.requests().is_empty());
    assert_has(
        &server.post("/message:send", question()).await.text,
        "at noon",
    );
}

#[tokio::test]
async fn endless_replies_are_cut_off() {
    let endless = Upstream::start(|_| async {
        let piece = Ok::<_, Infallible>(Bytes::from(vec![b' '; 1 << 16]));
        Body::from_stream(futures_util::stream::repeat(piece))
    })
    .await;
    let home = tides();
    let script = MOODY.replace(
        r#"write("row, row, row\n" * 1000)"#,
        r#"write("row " * 10000)"#,
    );
    home.plugin(&home.write("moody.py", script));
    home.adapter(
        "model",
        "openai",
        json!({"base_url": endless.url, "model": "m"}),
    );
    let server = serve_under(&home, &[MEMORY_CAP]).await;

    assert_has(
        &server
            .post("/message:send", question())
            .await
            .expect(502)
            .to_string(),
        "over the limit",
    );
    assert_has(
        &server
            .tool("moody_act", json!({"act": "flood-lines"}))
            .await
            .to_string(),
        "limits.frame_bytes",
    );
    assert_has(
        &server
            .tool("read_page", json!({"name": "tides"}))
            .await
            .to_string(),
        "at noon",
    );
}

#[tokio::test]
async fn pages_are_skipped_and_reported() {
    let home = tides();
    fs::File::create(home.path("w/vast.md"))
        .unwrap()
        .set_len(4 << 30)
        .unwrap();
    let laughs: String = (1..40)
        .map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}]\n", at - 1))
        .collect();
    for (name, fields) in [
        ("long", format!("a: {}\n", "x".repeat(1 << 20))),
        ("laughs", format!("a0: &a0 ha\n{laughs}")),
        (
            "deep",
            format!("a: {}{}\n", "[".repeat(100), "]".repeat(100)),
        ),
    ] {
        home.write(
            &format!("w/{name}.md"),
            format!("---\n{fields}---\nText.\n"),
        );
    }
    let server = serve_under(&home, &[MEMORY_CAP]).await;
    assert_has(
        &server.post("/message:send", question()).await.text,
        "at noon",
    );
    let findings =
        Output::of(under(&home, &[MEMORY_CAP]).args(["wiki", "validate", "--wiki", "w"]))
            .await
            .stdout;
    let counts =
        ["page limit", "byte limit", "depth limit"].map(|limit| findings.matches(limit).count());
    assert_eq!(counts, [1, 2, 1], "{findings}");
}

#[tokio::test]
async fn a_tool_that_calls_itself_is_stopped() {
    let home = tides();
    home.plugin(&home.write("moody.py", MOODY));
    let server = serve_under(&home, &[MEMORY_CAP]).await;
    let result = server.tool("moody_act", json!({"act": "recurse"})).await;
    assert_has(&result.to_string(), "nested more than 4 deep");
    assert_has(&result.to_string(), "limits.callback_depth");
}

#[tokio::test]
async fn a_plugin_that_never_shakes_hands_is_left_out() {
    let home = tides();
    home.plugin(&home.write("mute.py", "import time\n\ntime.sleep(600)\n"));
    let server = serve_under(&home, &[MEMORY_CAP]).await;
    let plugins = server.get("/plugins").await.ok();
    assert_has(&plugins.to_string(), "limits.start_timeout");
    assert_has(
        &server.post("/message:send", question()).await.text,
        "at noon",
    );
}
