use std::cell::Cell;
use std::net::TcpListener;
use std::sync::Arc;

use axum::Json;
use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::*;

async fn model_on(home: &Home, port: u16) -> Process {
    let script = json!([{"text": "Moored [1].", "delay": 0.05, "repeat": true}]);
    let mut command = home.command("python3");
    command.arg(repo("tests/peers/mock-model")).args([
        script.to_string(),
        "--port".into(),
        port.to_string(),
    ]);
    let mut model = Process::spawn(&mut command);
    model.line().await.expect("the model did not start");
    model
}

#[tokio::test]
async fn one_of_three_runtimes_is_killed_under_load_and_returns_with_no_caller_the_wiser() {
    // Below the range that the system hands out, so that no other test takes it meanwhile.
    let first = 20_000 + u16::try_from(std::process::id() % 10_000).unwrap();
    let port = (first..)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap();
    let home = Home::new();
    let (victim, b, c) = tokio::join!(
        model_on(&home, port),
        Model::saying("Moored [1]."),
        Model::saying("Moored [1].")
    );
    runtime(
        &home,
        "a",
        "weight = 100",
        &format!("http://127.0.0.1:{port}/v1"),
    );
    runtime(&home, "b", "weight = 90", &b.url);
    runtime(&home, "c", "weight = 80", &c.url);
    // The cooldown outlasts the test, so it is a probe that brings the runtime back.
    home.settings("[routing]\nstrategy = 'weighted'\ncooldown = '5m'\nprobe_every = '100ms'");
    let server = serve(&home).await;

    let (served, shunned, is_over) = (Cell::new(0), Cell::new(0), Cell::new(false));
    let caller = async || {
        while !is_over.get() {
            let route = route(&server).await;
            served.set(served.get() + u32::from(route["chosen"] == "a"));
            shunned.set(shunned.get() + u32::from(why_not(&route).starts_with("ejected")));
        }
    };
    let story = async {
        eventually("traffic", async || served.get() >= 10).await;
        drop(victim);
        eventually("the ejection", async || shunned.get() >= 20).await;
        served.set(0);
        let returned = model_on(&home, port).await;
        eventually("traffic again", async || served.get() >= 10).await;
        is_over.set(true);
        returned
    };
    tokio::join!(join_all((0..6).map(|_| caller())), story);
}

#[tokio::test]
async fn calls_wait_for_a_place_and_those_past_the_queue_are_refused() {
    for (own, global) in [("max_concurrent = 2", ""), ("", "max_concurrent = 2")] {
        let release = Arc::new(Semaphore::new(0));
        let held = release.clone();
        let model = Upstream::model(move |_| {
            let held = held.clone();
            async move {
                let _closed = held.acquire().await;
                Json(json!({"choices": [{"message": {"content": "Moored [1]."}, "finish_reason": "stop"}]}))
            }
        })
        .await;
        let home = Home::new();
        runtime(&home, "only", own, &model.url);
        home.settings(&format!("[routing]\n{global}\n[limits]\nwaiting_runs = 1"));
        let server = serve(&home).await;
        let calls = || model.posts().len();
        let ask = async || {
            server
                .post("/message:send", json!({"data": {"query": QUESTION}}))
                .await
        };
        let in_turn = async |turn| {
            eventually("the calls before", async || calls() >= turn).await;
            let reply = ask().await;
            if reply.text.contains("busy") {
                assert_eq!(calls(), 2);
                release.close();
            }
            reply.text
        };
        let replies = join_all([0, 1, 2, 2].map(in_turn)).await;
        assert_eq!(
            replies
                .iter()
                .filter(|text| text.contains("Moored [1]"))
                .count(),
            3,
            "{replies:#?}"
        );
    }
}
