//! Whoever stalls or vanishes, the host lets go of what it held for them.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use futures_util::{StreamExt, stream};

use super::*;

#[tokio::test]
async fn clients_that_stall_lose_their_connections() {
    let home = tides();
    home.settings("[limits]\nstall = '1s'");
    let server = home.serve(&["--wiki", "w"]).await;
    let idle = sockets(&server);
    let request = post("/message:send", &question());
    // Far more than the sockets' buffers hold, and never read.
    let unread = "GET /openapi.json HTTP/1.1\r\nhost: localhost\r\n\r\n".repeat(1000);
    let mut clients = Vec::new();
    for sent in [
        "",
        &request[..20],
        &request[..request.len() - 5],
        &request,
        &unread,
    ] {
        clients.push(send(&server, sent).await);
    }
    let mut trickle = send(
        &server,
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: 999999\r\n\r\n",
    )
    .await;
    within("the trickle to be cut off", async {
        while trickle.write_all(b" ").await.is_ok() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    })
    .await;
    eventually("the connections to close", async || {
        sockets(&server) <= idle
    })
    .await;
    drop(clients);
}

#[tokio::test]
async fn a_client_that_vanishes_frees_its_place_and_its_upstream() {
    let (home, model) = (tides(), Upstream::hanging().await);
    home.adapter(
        "model",
        "openai",
        json!({"base_url": model.url, "model": "m"}),
    );
    home.settings("[routing]\nmax_concurrent = 1\ntimeout = '10m'");
    let server = home.serve(&["--wiki", "w"]).await;
    let idle = sockets(&server);
    let chat = json!({"model": "pontoon", "stream": true, "messages": [{"role": "user", "content": "When is high tide?"}]});
    let requests = [
        post("/message:send", &question()),
        post("/v1/chat/completions", &chat),
        post("/message:send", &question()),
    ];
    for (asked, request) in (1..).zip(requests) {
        let client = send(&server, request).await;
        eventually("the model to be asked", async || {
            model
                .requests()
                .iter()
                .filter(|it| it.path.ends_with("/completions"))
                .count()
                == asked
        })
        .await;
        drop(client);
        eventually("both connections to close", async || {
            sockets(&server) <= idle
        })
        .await;
    }
}

#[tokio::test]
async fn upstreams_that_stall_or_trickle_meet_their_deadlines() {
    let trickling = Upstream::start(|_| async {
        let spaces = stream::repeat(Ok::<_, Infallible>(" ")).then(async |space| {
            tokio::time::sleep(Duration::from_millis(50)).await;
            space
        });
        Body::from_stream(spaces)
    })
    .await;
    for upstream in [Upstream::hanging().await, trickling] {
        let home = tides();
        home.adapter(
            "model",
            "openai",
            json!({"base_url": upstream.url, "model": "m"}),
        );
        home.settings("[routing]\ntimeout = '1s'");
        let server = home.serve(&["--wiki", "w"]).await;
        let idle = sockets(&server);
        let request = server
            .request(reqwest::Method::POST, "/message:send")
            .header("connection", "close");
        assert_has(
            &Reply::to(request.json(&question()))
                .await
                .expect(502)
                .to_string(),
            "no result within",
        );
        eventually("its connection to close", async || sockets(&server) <= idle).await;
    }
}
