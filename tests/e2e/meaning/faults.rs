//! Embedders that fail, stall, refuse or change.

use super::*;

#[tokio::test]
async fn keywords_serve_while_the_embedder_is_down() {
    let home = harbour();
    let embedder = Embedder::of(&home).await;
    embedder.set(|it| it.is_down = true);
    let server = home.serve(&[]).await;
    falls_back(&server, "fog", "HTTP 500").await;
    assert_has(
        &home.run(&["wiki", "embed"]).await.exits(1).stderr,
        "HTTP 500",
    );
    embedder.set(|it| it.is_down = false);
    eventually("the vectors", async || is_advertised(&server).await).await;

    embedder.set(|it| it.is_down = true);
    assert_eq!(
        falls_back(&server, "fog", "HTTP 500").await["results"][0]["path"],
        FOG
    );
    embedder.set(|it| it.is_down = false);
    assert_eq!(paths(&server, QUESTION, "hybrid").await, [FOG]);

    embedder.set(|it| it.holds = Some("fog"));
    assert_eq!(
        falls_back(&server, "fog", "in time").await["results"][0]["path"],
        FOG
    );
}

#[tokio::test]
async fn failover_stays_within_one_model() {
    let home = harbour();
    let [first, twin, other] = [
        Embedder::start().await,
        Embedder::start().await,
        Embedder::start().await,
    ];
    home.adapter("a", "openai", first.settings("m"))
        .adapter("b", "openai", other.settings("another"))
        .adapter("c", "openai", twin.settings("m"));
    let server = ready(&home).await;
    first.set(|it| it.is_down = true);
    assert_eq!(paths(&server, QUESTION, "hybrid").await, [FOG]);
    assert_eq!(twin.take()[0], QUESTION);

    twin.set(|it| it.is_down = true);
    falls_back(&server, QUESTION, "the embedder failed").await;
    assert_eq!(other.take(), [""; 0]);
}

#[tokio::test]
async fn a_model_that_changes_under_its_name_has_all_embedded_again() {
    let home = harbour();
    let embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    embedder.take();
    embedder.set(|it| it.extra_dimensions = 8);
    assert_has(
        &search(&server, QUESTION, "hybrid").await.text,
        "model has changed",
    );
    eventually("new vectors", async || {
        paths(&server, QUESTION, "hybrid").await == [FOG]
    })
    .await;
    assert_has(&embedder.take().concat(), "A heron");

    drop(server);
    embedder.set(|it| it.rotation = 100);
    let searched = async || home.run(&["wiki", "search", QUESTION]).await.ok();
    assert_has(&searched().await.stderr, "model has changed");
    assert_has(&searched().await.stdout, FOG);
}

#[tokio::test]
async fn a_passage_that_is_refused_as_too_long_is_cut() {
    let home = harbour();
    let long = format!("# Fowl\n\n{}\n", "Many a heron. ".repeat(60));
    home.write("w/long.md", &long);
    let embedder = Embedder::of(&home).await;
    embedder.set(|it| it.longest_text = Some(300));
    let found = paths(&ready(&home).await, "bird", "hybrid").await;
    assert_eq!(found, ["birds.md", "long.md"]);
    let sent = embedder.take();
    assert!(sent.contains(&long[..211].into()), "{sent:?}");
    assert_has(&sent.concat(), "Nothing crosses in fog or mist.");
}

#[tokio::test]
async fn a_server_that_cannot_embed_still_writes_answers() {
    let (home, model) = (harbour(), Model::saying("In fog [1](#citation-1).").await);
    let mut settings = model.settings();
    settings["embedding_model"] = json!("absent");
    home.adapter("model", "openai", settings);
    let server = home.serve(&[]).await;
    falls_back(&server, "fog", "the embedder failed").await;
    let status = server.get("/console/api/status").await.ok();
    let mut adapters = status["adapters"].as_array().unwrap().iter();
    assert_eq!(
        adapters.find(|it| it["name"] == "model").unwrap()["vitals"]["healthy"],
        true
    );
    assert_eq!(
        server.ask(json!({"query": "fog"})).await["answer"],
        "In fog [1](#citation-1)."
    );
}

#[tokio::test]
async fn a_reply_with_the_wrong_vectors_is_refused() {
    let home = harbour();
    let upstream = Upstream::start(|_| async { axum::Json(json!({"data": []})) }).await;
    home.adapter(
        "vectors",
        "openai",
        json!({"base_url": upstream.url, "embedding_model": "m"}),
    );
    assert_has(
        &home.run(&["wiki", "embed"]).await.exits(1).stderr,
        "gave 0 vectors",
    );
}

#[tokio::test]
async fn a_passage_that_is_always_refused_holds_no_other_up() {
    let home = harbour();
    let embedder = Embedder::of(&home).await;
    embedder.set(|it| it.refuses = Some("Birds"));
    let server = ready(&home).await;
    assert_has(&server.process.log(), "refuses a passage of birds.md");
    assert_eq!(paths(&server, QUESTION, "hybrid").await, [FOG]);
    assert_eq!(paths(&server, "heron", "hybrid").await, ["birds.md"]);
}

#[tokio::test]
async fn a_reply_says_when_an_edit_has_no_vectors_yet() {
    let home = harbour();
    let embedder = Embedder::of(&home).await;
    let server = ready(&home).await;
    embedder.set(|it| it.holds = Some("Otters"));
    home.write("w/otters.md", "# Otters\n");
    let found = falls_back(
        &server,
        QUESTION,
        "Recent changes were searched by keywords",
    )
    .await;
    assert_eq!(found["results"][0]["path"], FOG);
}

#[tokio::test]
async fn a_question_goes_on_from_an_embedder_that_hangs() {
    let home = harbour();
    let (first, twin) = (Embedder::start().await, Embedder::start().await);
    home.adapter("a", "openai", first.settings("m"))
        .adapter("b", "openai", twin.settings("m"));
    first.set(|it| it.holds = Some(QUESTION));
    assert_has(
        &home.run(&["wiki", "search", QUESTION]).await.ok().stdout,
        FOG,
    );
    assert_has(&twin.take().concat(), QUESTION);
}

#[tokio::test]
async fn vectors_that_keep_changing_in_length_are_given_up() {
    let (home, calls) = (harbour(), std::sync::atomic::AtomicUsize::new(1));
    let upstream = Upstream::start(move |request| {
        let vector = vec![1.0; calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed)];
        let data =
            vec![json!({"embedding": vector}); request.body["input"].as_array().unwrap().len()];
        std::future::ready(axum::Json(json!({"data": data})))
    })
    .await;
    home.adapter(
        "vectors",
        "openai",
        json!({"base_url": upstream.url, "embedding_model": "m"}),
    );
    assert_has(
        &home.run(&["wiki", "embed"]).await.exits(1).stderr,
        "keep changing in length",
    );
}
