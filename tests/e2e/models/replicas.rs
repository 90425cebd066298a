//! One ledger and one budget for several hosts.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn two_hosts_agree_with_the_model_and_share_a_budget() {
    let Some(postgres) = Postgres::start("models::replicas").await else {
        return;
    };
    for url in [postgres.url(), String::new()] {
        let model = Model::start(json!([{"text": "Hi", "usage": [37, 11], "repeat": true}])).await;
        let home = home_with(&model).env("PONTOON_STORE__URL", url);
        let (busy, thrifty) = (
            token(&home, "busy --no-rate").await,
            token(&home, "thrifty --budget 90/day").await,
        );
        let mut servers = [serve(&home).await, serve(&home).await];

        for server in &mut servers {
            server.token = thrifty.clone();
            server.post(CHAT, direct()).await.ok();
        }
        eventually("both calls", async || {
            usage_by(&home, "caller").await["total"]["calls"] == 2
        })
        .await;
        for server in &mut servers {
            server.post(CHAT, direct()).await.expect(429);
            server
                .post("/message:send", json!({"data": {"query": QUESTION}}))
                .await
                .expect(429);
            server.token = busy.clone();
        }

        let client = async |number: usize| {
            for turn in 0..25 {
                assert_eq!(
                    servers[number % 2]
                        .post(CHAT, asking("m", turn % 2 == 0))
                        .await
                        .status,
                    200
                );
            }
        };
        join_all((0..16).map(client)).await;
        for server in &mut servers {
            assert!(server.process.stop().await.success());
        }
        let (total, calls) = (
            usage_by(&home, "day").await["total"].take(),
            model.requests().len(),
        );
        assert_eq!(calls, 402);
        assert_eq!(
            [
                &total["calls"],
                &total["input_tokens"],
                &total["output_tokens"]
            ],
            [calls, calls * 37, calls * 11]
        );
    }
}

#[tokio::test]
async fn usage_waits_for_a_database_that_is_away() {
    let Some(mut postgres) = Postgres::start("models::replicas").await else {
        return;
    };
    let model = Model::saying("Hi").await;
    let home = home_with(&model).env("PONTOON_STORE__URL", postgres.url());
    let server = serve(&home).await;
    server.post(CHAT, direct()).await.ok();
    postgres.kill().await;
    server.post(CHAT, direct()).await.ok();
    eventually("the warning", async || {
        server.process.log().contains("usage cannot be recorded")
    })
    .await;
    postgres.restart(&[]).await;
    eventually("both calls", async || {
        usage_by(&home, "caller").await["total"]["calls"] == 2
    })
    .await;
}
