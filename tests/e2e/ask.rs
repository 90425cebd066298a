//! `pontoon ask`.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use support::*;
use tokio::sync::Notify;

use crate::ferry::{self, FACT, PAGE, QUESTION, assert_answered};

async fn ask(home: &Home, more: &[&str]) -> Output {
    home.run(&[&["ask", QUESTION, "--wiki", ferry::wiki()], more].concat())
        .await
}

#[tokio::test]
async fn the_readme_s_first_command_needs_no_model_key_or_settings() {
    let home = Home::new();
    let mut pontoon = home.command(pontoon());
    pontoon
        .current_dir(repo(""))
        .args(["ask", QUESTION, "--wiki", "examples/wiki"]);
    let output = Output::of(&mut pontoon).await.ok();
    assert_has(&output.stdout, FACT);
    assert_has(&output.stdout, &format!("{PAGE}:"));
}

#[tokio::test]
async fn json_cites_the_best_page_first_with_its_lines() {
    let result = ask(&Home::new(), &["--json"]).await.ok().json();
    assert_answered(&result);
    assert_eq!(result["citations"][0]["path"], PAGE);
    assert_eq!(result["citations"][0]["connectionId"], "examples");
    assert_eq!(result["diagnostics"], json!([]));
}

#[tokio::test]
async fn a_question_that_matches_nothing_cites_nothing() {
    let output = Home::new()
        .run(&["ask", "quasar zeppelin", "--wiki", ferry::wiki(), "--json"])
        .await;
    assert_eq!(output.json()["citations"], json!([]));
    assert_has(output.json()["answer"].as_str().unwrap(), "Not found");
}

#[tokio::test]
async fn a_chinese_question_finds_its_passage() {
    let home = Home::new();
    home.write("w/fog.md", "# 大雾\n\n看不见对岸的白色标杆时，渡船停航。\n");
    home.write("w/fares.md", "# 票价\n\n成人两元，儿童免费。\n");
    let result = home
        .run(&["ask", "渡船什么时候停航？", "--wiki", "w", "--json"])
        .await
        .ok()
        .json();
    assert_eq!(each(&result["citations"], "path"), ["fog.md"]);
    assert_has(result["answer"].as_str().unwrap(), "白色标杆");
}

#[tokio::test]
async fn a_missing_wiki_is_named() {
    let output = Home::new()
        .run(&["ask", QUESTION, "--wiki", "no-such-folder"])
        .await
        .exits(2);
    assert_has(&output.stderr, "no-such-folder");
    assert_eq!(output.stdout, "");
}

#[tokio::test]
async fn each_runtime_writes_from_the_evidence() {
    for (runtime, path) in [
        ("openai", "/v1/chat/completions"),
        ("anthropic", "/v1/messages"),
    ] {
        let (home, model) = (
            Home::new(),
            Model::saying("When the post is hidden [1](#citation-1).").await,
        );
        home.adapter("model", runtime, model.settings());
        let result = ask(&home, &["--json"]).await.ok().json();
        assert_eq!(
            result["answer"],
            "When the post is hidden [1](#citation-1)."
        );

        let requests = model.requests();
        assert_eq!(each(&json!(requests), "path"), [path]);
        let body = &requests[0]["body"];
        assert_ne!(body["stream"], true, "nobody reads a stream under --json");
        assert_has(&body.to_string(), FACT);
        assert_has(&body.to_string(), QUESTION);
    }
}

#[tokio::test]
async fn each_runtime_s_answer_is_printed_as_it_comes() {
    for runtime in ["openai", "anthropic"] {
        let model =
            Model::start(json!([{"text": ["First the post fades.\n\n", "Then it stops."]}])).await;
        let go_on = Arc::new(Notify::new());
        let relay = pause_before("Then it stops.", &model, go_on.clone()).await;
        let home = Home::new();
        let mut settings = model.settings();
        settings["base_url"] = format!("{}/v1", relay.url).into();
        home.adapter("model", runtime, settings);

        let mut asking = home.spawn(&["ask", QUESTION, "--wiki", ferry::wiki()]);
        assert_has(&asking.line().await.unwrap(), "First the post fades.");
        go_on.notify_one();
        let mut rest = String::new();
        while let Some(line) = asking.line().await {
            rest += &line;
        }
        assert!(asking.wait().await.success());
        assert_has(&rest, "Then it stops.");
        assert_has(&rest, PAGE);
    }
}

/// Relays the model's stream, holding back everything from `words` on until told to go on.
async fn pause_before(words: &'static str, model: &Model, go_on: Arc<Notify>) -> Upstream {
    let origin = model.url.trim_end_matches("/v1").to_owned();
    Upstream::model(move |request| {
        let (url, go_on) = (format!("{origin}{}", request.path), go_on.clone());
        async move {
            let mut early = Reply::to(client().post(url).json(&request.body)).await.text;
            let late = early.split_off(early.find(words).unwrap());
            let late = stream::once(async move {
                go_on.notified().await;
                late
            });
            let pieces = stream::iter([early]).chain(late).map(Ok::<_, Infallible>);
            (
                [("content-type", "text/event-stream")],
                Body::from_stream(pieces),
            )
        }
    })
    .await
}

#[tokio::test]
async fn evidence_only_leaves_the_model_alone() {
    let (home, model) = (Home::new(), Model::saying("Unwanted.").await);
    home.adapter("model", "openai", model.settings());
    assert_has(&ask(&home, &["--evidence-only"]).await.ok().stdout, FACT);
    assert_eq!(model.requests().len(), 0);
}

#[tokio::test]
async fn a_refused_key_is_reported_and_not_repeated() {
    let message = format!("{} is not a key", Model::KEY);
    let model = Model::start(json!([{"status": 401, "message": message, "repeat": true}])).await;
    let home = Home::new();
    home.adapter("model", "openai", model.settings());
    let output = ask(&home, &[]).await;
    assert_has(&output.stderr, "401");
    assert_lacks(&format!("{output:?}"), Model::KEY);
}

#[tokio::test]
async fn a_failing_and_a_hanging_source_do_not_sink_the_answer() {
    let failing =
        Upstream::start(async |_| (StatusCode::INTERNAL_SERVER_ERROR, "private detail")).await;
    let hanging = Upstream::hanging().await;
    let home = Home::new();
    home.adapter("failing", "remote", json!({"url": failing.url}));
    home.settings(&format!(
        "[adapters.hanging]\ntype = 'remote'\ntimeout = '300ms'\nsettings.url = '{}'",
        hanging.url
    ));

    let output = ask(&home, &["--json"]).await.ok();
    assert_answered(&output.json());
    assert_lacks(&output.stdout, "private detail");
    let blamed = each(&output.json()["diagnostics"], "subject").join(" ");

    let readable = ask(&home, &[]).await.ok();
    assert_has(&readable.stdout, FACT);
    for name in ["failing", "hanging"] {
        assert_has(&blamed, name);
        assert_has(&readable.stderr, name);
    }
}

#[tokio::test]
async fn with_every_source_down_it_fails_and_asks_no_model() {
    let failing = Upstream::start(async |_| StatusCode::SERVICE_UNAVAILABLE).await;
    let (home, model) = (Home::new(), Model::saying("A guess.").await);
    home.adapter("failing", "remote", json!({"url": failing.url}));
    home.adapter("model", "openai", model.settings());
    assert_has(&home.run(&["ask", QUESTION]).await.exits(1).stderr, "503");
    assert_eq!(model.requests().len(), 0);
}
