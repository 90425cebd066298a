//! Sources behind an A2A card.

use super::*;

async fn agent(card_url: &str, reply: Value) -> Server {
    let card = json!({ "name": "Ferry", "url": card_url });
    Server::start(move |seen| {
        ok(if seen.line.starts_with("GET") {
            &card
        } else {
            &reply
        })
    })
    .await
}

fn artifacts() -> Value {
    let parts = json!([{ "text": "Found:" }, { "data": context() }]);
    json!({ "status": "completed", "artifacts": [{ "name": "llmwiki_context", "parts": parts }] })
}

#[tokio::test]
async fn a_card_names_its_url_from_the_origin_or_from_the_source() {
    for (named, line, reply) in [
        ("", "POST /message:send", artifacts()),
        ("/rpc", "POST /rpc", json!({ "result": artifacts() })),
        (
            "message:send",
            "POST /wiki/message:send",
            json!({ "task": artifacts() }),
        ),
    ] {
        let server = agent(named, reply).await;
        let source =
            open(json!({ "url": format!("{}/wiki", server.url), "protocol": "a2a" })).await;
        assert_eq!(
            source.search(&cx(), Query::new("fog")).await.unwrap().hits,
            fog()
        );
        assert_eq!(
            server.lines(),
            ["GET /wiki/.well-known/agent-card.json", line]
        );
        assert_eq!(server.seen()[1].body, json!({ "data": { "query": "fog" } }));
    }
}

#[tokio::test]
async fn another_origin_in_a_card_gets_the_policy_and_never_the_credentials() {
    let other = Server::always(artifacts()).await;
    let server = agent(&other.url, json!({})).await;
    let error = server
        .source("a2a")
        .await
        .search(&cx(), Query::new("q"))
        .await
        .unwrap_err();
    assert_eq!((error.kind, other.seen().len()), (ErrorKind::Denied, 0));

    let settings =
        json!({ "url": server.url, "protocol": "a2a", "headers": { "x-key": "secret" } });
    let source = open_under(Egress::new(EgressPolicy::PrivateHttp), settings)
        .await
        .unwrap();
    assert_eq!(
        source.search(&cx(), Query::new("q")).await.unwrap().hits,
        fog()
    );
    assert_eq!(server.seen()[1].headers["x-key"], "secret");
    assert!(!other.seen()[0].headers.contains_key("x-key"));
}

#[tokio::test]
async fn a_failed_task_is_an_error_but_a_missing_artifact_is_not() {
    for (reply, expected) in [
        (json!({ "status": "completed", "error": null }), Ok(0)),
        (
            json!({ "status": { "state": "rejected" } }),
            Err(ErrorKind::Failed),
        ),
        (
            json!({ "task": { "status": { "state": "TASK_STATE_FAILED" } } }),
            Err(ErrorKind::Failed),
        ),
        (json!({ "error": { "code": 1 } }), Err(ErrorKind::Failed)),
    ] {
        let found = agent("", reply)
            .await
            .source("a2a")
            .await
            .search(&cx(), Query::new("q"))
            .await;
        assert_eq!(
            found
                .map(|found| found.hits.len())
                .map_err(|error| error.kind),
            expected
        );
    }
}
