//! What is embedded, and how seldom.

use super::*;

fn vector_files(home: &Home) -> Vec<std::path::PathBuf> {
    let inside = |folder: std::path::PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|it| it.unwrap().path())
    };
    let files = inside(home.path(".cache/pontoon/wiki"))
        .flat_map(inside)
        .flat_map(inside);
    files
        .filter(|it| it.extension().is_some_and(|it| it == "v1"))
        .collect()
}

fn many_pages(home: &Home, count: usize) {
    for page in 0..count {
        home.write(
            &format!("w/log/{page}.md"),
            format!("# Day {page}\n\nCalm.\n"),
        );
    }
}

#[tokio::test]
async fn only_what_changed_is_embedded_again() {
    let home = harbour();
    let embedder = Embedder::of(&home).await;
    ready(&home).await.process.stop().await;
    embedder.take();

    let server = ready(&home).await;
    assert_eq!(embedder.take(), [""; 0], "after a restart");
    let page = fs::read_to_string(home.path("w/fog.md")).unwrap();
    // Other line ends and a new name change no passage.
    home.write(
        "w/stops.md",
        (page + "\n## Refunds\n\nCoins go back.\n").replace('\n', "\r\n"),
    );
    fs::remove_file(home.path("w/fog.md")).unwrap();
    eventually("the edit", async || {
        paths(&server, QUESTION, "hybrid").await == ["stops.md"]
    })
    .await;
    let mut sent = embedder.take();
    sent.retain(|it| it != QUESTION && it != PROBE);
    assert_eq!(sent, ["Stoppages\n## Refunds\n\nCoins go back."]);
}

#[tokio::test]
async fn keywords_serve_meanwhile_and_two_hosts_share_the_work() {
    let home = harbour();
    many_pages(&home, 100);
    let embedder = Embedder::of(&home).await;
    embedder.set(|it| it.holds = Some("Day 99"));
    let (one, other) = (home.serve(&[]).await, home.serve(&[]).await);
    for server in [&one, &other] {
        let found = falls_back(server, "fog", "64 of 104 passages").await;
        assert_eq!(
            [&found["results"][0]["path"], &found["results"][0]["route"]],
            [FOG, "search"]
        );
        assert_has(&server.get("/console/api/status").await.text, "Embedding w");
        assert!(!is_advertised(server).await);
    }
    assert_has(&search(&one, "fog", "vector").await.text, "use hybrid");
    assert_has(
        &one.ask(json!({"query": "fog"})).await.to_string(),
        "Searched by keywords alone",
    );
    assert_has(
        &one.tool("search_wiki", json!({"query": "fog", "mode": "ranked"}))
            .await
            .to_string(),
        "keywords alone",
    );

    embedder.set(|it| it.holds = None);
    for server in [&one, &other] {
        eventually("the vectors", async || is_advertised(server).await).await;
    }
    assert_eq!(
        embedder
            .take()
            .iter()
            .filter(|it| it.contains("Calm"))
            .count(),
        100
    );
}

#[tokio::test]
async fn a_command_leaves_a_large_job_to_embed() {
    let home = harbour();
    many_pages(&home, 400);
    let embedder = Embedder::of(&home).await;
    for command in [&["ask", "fog"][..], &["wiki", "search", "fog"]] {
        let output = home.run(command).await.ok();
        assert_has(&output.stdout, FOG);
        assert_has(
            &output.stderr,
            "0 of 404 passages are embedded so far; run `pontoon wiki embed`",
        );
    }
    assert_lacks(&embedder.take().concat(), "Calm");
    assert_eq!(
        home.run(&["wiki", "embed", "--json"]).await.ok().json(),
        json!({"model": "m", "ready": true})
    );
    embedder.take();
    assert_has(&home.run(&["ask", QUESTION]).await.ok().stdout, FOG);
    assert_eq!(embedder.take(), [QUESTION, PROBE]);

    // The vectors of pages that are gone do not pile up.
    fs::remove_dir_all(home.path("w/log")).unwrap();
    home.run(&["wiki", "embed"]).await.ok();
    assert_eq!((vector_files(&home).len(), embedder.take().len()), (1, 0));
}

#[tokio::test]
async fn a_damaged_cache_is_made_again() {
    let home = harbour();
    let embedder = Embedder::of(&home).await;
    home.run(&["wiki", "embed"]).await.ok();
    let count = embedder.take().len();
    for file in vector_files(&home) {
        let mut bytes = fs::read(&file).unwrap();
        bytes[40] ^= 1;
        fs::write(file, bytes).unwrap();
    }
    assert_has(
        &home.run(&["wiki", "search", QUESTION]).await.ok().stdout,
        FOG,
    );
    assert_eq!(embedder.take().len(), count + [QUESTION, PROBE].len());
}
