//! The host behind a real nginx with TLS, set up as `docs/reference/authentication.md` says.

use std::convert::Infallible;
use std::net::SocketAddr;

use futures_util::{StreamExt, stream};

use super::*;

const NAME: &str = "kb.test";
const ORIGIN: &str = "https://kb.test";
const PUBLIC_URL: &str = "https://kb.test/pontoon";

fn home() -> Home {
    home_with(&format!("public_url = '{PUBLIC_URL}'"))
}

/// Starts the host and nginx, and leaves the host's client calling by the public URL. `rest` follows
/// the host's address in `proxy_pass`.
async fn behind_nginx(home: &Home, rest: &str) -> Option<(Server, Nginx)> {
    let nginx = Nginx::find("teams::proxy")?;
    let openssl = program(
        "openssl",
        "teams::proxy",
        "install OpenSSL (Debian: openssl)",
    )?;
    let request = format!(
        "req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
         -subj /CN={NAME} -addext subjectAltName=DNS:{NAME} -keyout kb.key -out kb.crt"
    );
    Output::of(home.command(openssl).args(request.split(' ')))
        .await
        .ok();

    let mut server = home.serve(&[]).await;
    let manual = std::fs::read_to_string(repo("docs/reference/authentication.md")).unwrap();
    let (_, block) = manual.split_once("```nginx").unwrap();
    let (block, _) = block.split_once("```").unwrap();
    let nginx = Nginx::start(&nginx, |port| {
        let changes = [
            ("listen 443", format!("listen 127.0.0.1:{port}")),
            ("/etc/ssl/", home.path("").display().to_string()),
            ("http://127.0.0.1:8788", format!("{}{rest}", server.url)),
        ];
        changes.iter().fold(block.to_owned(), |block, (from, to)| {
            assert_has(&block, from);
            block.replace(from, to)
        })
    })
    .await;
    let certificate = std::fs::read(home.path("kb.crt")).unwrap();
    let client = client_builder()
        .tls_certs_only([reqwest::Certificate::from_pem(&certificate).unwrap()])
        .resolve(NAME, SocketAddr::from(([127, 0, 0, 1], nginx.port)));
    server.through(PUBLIC_URL, client.build().unwrap());
    Some((server, nginx))
}

#[tokio::test]
async fn one_setting_makes_it_work_whether_or_not_the_proxy_strips_the_prefix() {
    for rest in ["", "/"] {
        let home = home();
        let Some((mut server, _nginx)) = behind_nginx(&home, rest).await else {
            return;
        };
        server.get("/health").await.expect(401);
        assert_eq!(server.get("/healthz").await.text, "ok");
        assert_has(&server.get("/").await.text, "<title>Pontoon");

        server.token = token(&home, "ada --scope ask,agents,admin").await;
        let card = server.get("/.well-known/agent-card.json").await.ok();
        assert_eq!(card["url"], format!("{PUBLIC_URL}/message:send"));
        assert_eq!(
            card["supportedInterfaces"][0]["url"],
            format!("{PUBLIC_URL}/a2a")
        );
        assert_eq!(card["security"], json!([{"bearer": []}]));
        assert_eq!(card["metadata"]["settingsUrl"], "/pontoon/settings");
        let card = server
            .get("/a2a/deckhand/.well-known/agent-card.json")
            .await
            .ok();
        assert_eq!(card["url"], format!("{PUBLIC_URL}/a2a/deckhand/"));
        let card = server
            .get("/sources/deck/.well-known/agent-card.json")
            .await
            .ok();
        assert_eq!(card["url"], "/pontoon/sources/deck/message:send");

        // A chat page sends the listed sources back with its question.
        let sources = server.get("/sources").await.ok()["sources"].take();
        assert_eq!(sources[0]["url"], format!("{PUBLIC_URL}/sources/deck"));
        let asked = server
            .ask(json!({"query": QUESTION, "knowledgeSources": [sources[0]]}))
            .await;
        assert_has(&asked.to_string(), OPEN);

        for (origin, status) in [
            (ORIGIN, 200),
            ("http://kb.test", 403),
            ("https://other.test", 403),
        ] {
            let save = server
                .request(Method::PUT, "/settings/sources.json")
                .json(&json!([]));
            Reply::to(save.header("origin", origin))
                .await
                .expect(status);
        }
    }
}

#[tokio::test]
async fn each_stream_arrives_before_it_has_ended() {
    let model = Upstream::model(|_| async {
        let delta = json!({"choices": [{"index": 0, "delta": {"content": "Aloft it hangs, and more to come "}}]});
        let first = stream::iter([Ok::<_, Infallible>(format!("data: {delta}\n\n"))]);
        let body = axum::body::Body::from_stream(first.chain(stream::pending()));
        ([("content-type", "text/event-stream")], body)
    })
    .await;
    let home = home();
    home.adapter(
        "model",
        "openai",
        json!({"base_url": model.url, "model": "mock"}),
    );
    let Some((mut server, _nginx)) = behind_nginx(&home, "").await else {
        return;
    };
    server.token = token(&home, "ada --scope ask,agents").await;
    let post = |path, body: &Value| server.request(Method::POST, path).json(body);

    let mut completion = chat("pontoon");
    completion["stream"] = json!(true);
    stream_until(post("/v1/chat/completions", &completion), "Aloft").await;

    let run = server
        .post("/console/api/runs", json!({"query": QUESTION}))
        .await
        .ok();
    let events = format!(
        "/console/api/runs/{}/events",
        run["run_id"].as_str().unwrap()
    );
    stream_until(server.request(Method::GET, &events), "Aloft").await;

    let mut call = tool(
        "ask_agent",
        json!({"agent": "deckhand", "prompt": "hold", "wait_seconds": 1000}),
    );
    call["params"]["_meta"] = json!({"progressToken": 1});
    let call = post("/mcp", &call).header("accept", "application/json, text/event-stream");
    let mcp = stream_until(call, "notifications/progress").await;
    let a2a = hold(&server).await;
    home.write("go", "");
    assert_has(&mcp.text().await.unwrap(), "completed");
    assert_has(&a2a.text().await.unwrap(), "TASK_STATE_COMPLETED");
}

#[tokio::test]
async fn a_browser_signs_in_to_the_console_with_a_named_token() {
    let Some(chromium) = program(
        "chromium",
        "teams::proxy",
        "install Chromium (Debian: chromium)",
    ) else {
        return;
    };
    let home = home();
    let Some((_server, nginx)) = behind_nginx(&home, "").await else {
        return;
    };
    let plan = json!({
        "chromium": chromium,
        "url": PUBLIC_URL,
        "port": nginx.port,
        "reader": token(&home, "ada --source deck").await,
        "administrator": token(&home, "root --scope ask,admin").await,
    });
    crate::browser::drive(&home, include_str!("console.mjs"), plan).await;
}

#[tokio::test]
async fn a_public_url_that_cannot_work_is_refused() {
    for (url, cure) in [
        ("https://me:dummy-password@kb.test", "with no user"),
        ("https://kb.test/mcp", "another word"),
    ] {
        let home = Home::new().env("PONTOON_SERVER__PUBLIC_URL", url);
        let refusal = home.run(&["serve", "--port", "0"]).await.exits(2).stderr;
        assert_has(&refusal, cure);
        assert_lacks(&refusal, "dummy-password");
    }
}
