//! The choice of a model, probes, and slow models.

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

async fn listing(models: Value) -> Model {
    let turns = json!([{"text": "In fog [1].", "repeat": true}]);
    Model::with(turns, &["--models", &models.to_string()]).await
}

#[tokio::test]
async fn with_no_model_one_is_chosen_from_the_list_and_named() {
    let openai = json!([
        {"id": "gpt-7", "created": 5},
        {"id": "gpt-6", "created": 4},
        {"id": "gpt-8-pro", "created": 6},
        {"id": "gpt-7-chat", "created": 7, "shutdown_date": "2027-01-01"},
        {"id": "text-embedding-4", "created": 8},
        {"id": "big:cloud", "created": 9},
    ]);
    let anthropic = json!([
        {"id": "claude-opus-9"},
        {"id": "claude-sonnet-9", "lifecycle": "deprecated"},
        {"id": "claude-sonnet-8", "max_tokens": 20_000, "max_input_tokens": 500_000},
    ]);
    for (kind, models, chosen, context) in [
        ("openai", openai, "gpt-7", 8192),
        ("anthropic", anthropic, "claude-sonnet-8", 500_000),
    ] {
        let (home, model) = (Home::new(), listing(models).await);
        add(&home, "m", kind, &model, "", json!({"model": null}));
        assert_has(&ask(&home).await.ok().stderr, &format!("uses `{chosen}`"));
        let sent = &model.requests()[0]["body"];
        assert_eq!(sent["model"], chosen);
        assert_eq!(sent["max_tokens"] == 20_000, kind == "anthropic");
        let report = home.run(&["doctor"]).await.ok().stdout;
        assert_has(
            &report,
            &format!("`{chosen}`, in a context of {context} tokens"),
        );
    }
}

#[tokio::test]
async fn a_mistyped_model_is_named_with_the_near_ones() {
    for kind in ["openai", "anthropic"] {
        let model = listing(json!([{"id": "phi"}, {"id": "qwen3:8b"}])).await;
        let home = Home::new();
        add(&home, "m", kind, &model, "", json!({"model": "qwen:8b"}));
        let report = home.run(&["doctor"]).await.exits(1).stdout;
        assert_has(&report, "the nearest are `qwen3:8b`, `phi`");
        assert_has(
            &report,
            "The server said: The model `qwen:8b` does not exist",
        );
        assert_has(
            &ask(&home).await.exits(1).stderr,
            "the nearest are `qwen3:8b`",
        );
    }
}

#[tokio::test]
async fn an_alias_that_is_not_listed_is_tried_once() {
    let (home, model) = (Home::new(), Model::saying("OK").await);
    add(
        &home,
        "m",
        "openai",
        &model,
        "",
        json!({"model": "my-deployment"}),
    );
    assert_has(
        &home.run(&["doctor"]).await.ok().stderr,
        "the nearest are `mock`",
    );
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test]
async fn a_model_that_streams_is_timed_by_its_silences() {
    for provider in ["deepseek", "anthropic"] {
        let slow = json!({"think": 12, "text": "In fog [1].", "chunk_delay": 0.25});
        let model = Model::with(
            json!([slow, {"text": "Late.", "chunk_delay": 30}]),
            &["--as", provider],
        )
        .await;
        let home = Home::new();
        add(&home, "m", provider, &model, "timeout = '2s'", json!({}));
        assert_has(&ask(&home).await.ok().stdout, "In fog");
        assert_has(&ask(&home).await.exits(1).stderr, "sent nothing for 2.0 s");
    }
}

#[tokio::test]
async fn all_proxy_may_be_a_socks_proxy() {
    let model = Model::saying("In fog [1].").await;
    let upstream = model
        .url
        .trim_start_matches("http://")
        .trim_end_matches("/v1")
        .to_owned();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = tokio::net::TcpStream::connect(&upstream).await.unwrap();
            tokio::spawn(async move {
                // The greeting and the request to connect, each granted.
                for grant in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                    assert!(client.read(&mut [0; 512]).await.unwrap() > 2);
                    client.write_all(grant).await.unwrap();
                }
                let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
            });
        }
    });
    let home = Home::new().env("ALL_PROXY", proxy);
    add(
        &home,
        "m",
        "openai",
        &model,
        "",
        json!({"base_url": "http://model.invalid/v1"}),
    );
    assert_has(&ask(&home).await.ok().stdout, "In fog");
}
