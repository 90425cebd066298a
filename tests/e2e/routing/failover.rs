use axum::Json;
use axum::http::StatusCode;

use super::*;

/// A home whose heavier runtime follows `script`, and whose other always answers.
async fn pair(script: Value) -> (Home, Model, Model) {
    let (first, second) = tokio::join!(Model::start(script), Model::saying("From the second [1]."));
    let home = Home::new();
    runtime(&home, "first", "weight = 100", &first.url);
    runtime(&home, "second", "weight = 1", &second.url);
    (home, first, second)
}

async fn ask(home: &Home, more: &[&str]) -> Output {
    home.run(&[&["ask", QUESTION, "--wiki", wiki()], more].concat())
        .await
}

#[tokio::test]
async fn a_stream_fails_over_until_its_first_output() {
    let cut = |events| json!({"text": ["From ", "the ", "first ", "one [1]."], "cut": events, "chunk_delay": 0.02});
    // A fault that may pass gets one more try.
    for (turn, tries) in [
        (json!({"status": 500, "repeat": true}), 2),
        (json!({"status": 401}), 1),
        (cut(0), 1),
        (cut(1), 1),
    ] {
        let (home, first, _second) = pair(json!([turn])).await;
        let shown = ask(&home, &[]).await.ok().stdout;
        assert!(shown.starts_with("From the second"), "{turn}: {shown}");
        assert_eq!(first.requests().len(), tries);
    }
    let (home, _first, second) = pair(json!([cut(4)])).await;
    assert_has(&ask(&home, &[]).await.exits(1).stdout, "From the first");
    assert!(second.requests().is_empty());
}

#[tokio::test]
async fn a_named_runtime_is_never_replaced() {
    let (home, _first, second) = pair(json!([{"status": 500, "repeat": true}])).await;
    assert_has(
        &ask(&home, &["--runtime", "first"]).await.exits(1).stderr,
        "`first` could not write",
    );
    home.settings("[routing]\nstrategy = 'manual'");
    ask(&home, &[]).await.exits(1);
    assert!(second.requests().is_empty());
}

#[tokio::test]
async fn route_shows_the_runtime_without_calling_it() {
    let (home, first, _second) = pair(json!([])).await;
    let shown = home
        .run(&["route", "--runtime", "--json"])
        .await
        .ok()
        .json();
    assert_eq!(shown["route"]["chosen"], "first");
    assert_eq!(
        each(&shown["route"]["passed_over"], "reason"),
        ["in reserve, with weight 1"]
    );
    assert!(first.requests().is_empty());
}

#[tokio::test]
async fn retry_after_keeps_calls_away_for_that_long() {
    let limited = |seconds| json!({"status": 429, "headers": {"retry-after": seconds}});
    let (home, first, _second) =
        pair(json!([limited("1"), {"text": "Back [1]."}, limited("250")])).await;
    let server = serve(&home).await;
    assert_eq!(route(&server).await["chosen"], "second");
    eventually("the wait to end", async || {
        route(&server).await["chosen"] == "first"
    })
    .await;
    route(&server).await;
    assert_has(why_not(&route(&server).await), "asked to be left alone");
    assert_eq!(first.requests().len(), 3);
}

#[tokio::test]
async fn repeated_failures_eject_and_a_good_trial_restores() {
    let script = json!([{"status": 500, "repeat": 6}, {"text": "Back [1].", "repeat": true}]);
    let (home, first, _second) = pair(script.clone()).await;
    home.settings("[routing]\ncooldown = '5m'");
    let server = serve(&home).await;
    for _ in 0..3 {
        assert_has(why_not(&route(&server).await), "it failed");
    }
    assert_has(why_not(&route(&server).await), "ejected");
    assert_eq!(first.requests().len(), 6, "each call tries twice");

    let (home, _first, _second) = pair(script).await;
    home.settings("[routing]\neject_after = 1\ncooldown = '100ms'");
    let server = serve(&home).await;
    eventually("a trial to pass", async || {
        route(&server).await["chosen"] == "first"
    })
    .await;
    assert_eq!(route(&server).await["chosen"], "first");
}

#[tokio::test]
async fn replicas_are_one_source_that_survives_the_loss_of_one() {
    let down = Upstream::start(|_| async { StatusCode::SERVICE_UNAVAILABLE }).await;
    let up = Upstream::start(|_| async {
        Json(json!({"evidence": [{"page_id": "fog", "snippet": "The ferry stops for fog."}]}))
    })
    .await;
    let home = Home::new();
    for (name, weight, url) in [("near", 100, &down.url), ("far", 50, &up.url)] {
        home.settings(&format!("[adapters.{name}]\ntype = 'remote'\nreplica_of = 'handbook'\nweight = {weight}\nsettings = {{ url = '{url}' }}"));
    }
    let shown = home
        .run(&["route", "--source", "handbook", "--json"])
        .await
        .ok()
        .json();
    assert_eq!(shown["route"]["chosen"], "near");
    assert!(down.requests().is_empty());

    let result = home.run(&["ask", QUESTION, "--json"]).await.ok().json();
    assert_eq!(each(&result["citations"], "connectionId"), ["handbook"]);
    let route = result["steps"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|step| step.get("route"))
        .unwrap();
    assert_eq!(route["chosen"], "far");
    assert_has(why_not(route), "503");
}
