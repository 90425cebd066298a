//! The `embeddings` plugin, on a tiny model that `tests/fixtures/bert/make.py` wrote.

use std::path::{Path, PathBuf};

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::{StreamExt, stream};

use super::*;

fn tiny() -> PathBuf {
    repo("tests/fixtures/bert/model")
}

/// Asserts that the plugin gives each of `reference.texts` its vector in `reference[key]`.
pub async fn assert_agrees(home: &Home, model: &Path, reference: &Value, key: &str) {
    let mut plugin = Process::spawn(&mut home.command(built("embeddings")));
    let mut request = async |method: &str, params: Value| {
        plugin
            .send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            .await;
        let mut reply: Value = serde_json::from_str(&plugin.line().await.unwrap()).unwrap();
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    };
    request(
        "initialize",
        json!({"protocols": [1], "frame_limit": 1 << 24}),
    )
    .await;
    request(
        "adapter/open",
        json!({"instance": 1, "type": "embeddings", "settings": {"model": model}}),
    )
    .await;
    let vectors = |value: &Value| serde_json::from_value::<Vec<Vec<f32>>>(value.clone()).unwrap();
    let (texts, expected) = (
        reference["texts"].as_array().unwrap(),
        vectors(&reference[key]),
    );
    // Together and alone, which take different paths.
    for range in (0..texts.len())
        .map(|at| at..at + 1)
        .chain(std::iter::once(0..texts.len()))
    {
        let params =
            json!({"instance": 1, "timeout_ms": 100_000, "input": {"texts": texts[range.clone()]}});
        let found = vectors(&request("runtime/embed", params).await["vectors"]).concat();
        let expected = expected[range.clone()].concat();
        assert_eq!(found.len(), expected.len());
        let worst = found
            .iter()
            .zip(&expected)
            .map(|(a, b)| (a - b).abs())
            .fold(0.0, f32::max);
        println!("{key} {range:?}: within {worst:e}");
        assert!(worst < 1e-5, "texts {range:?} differ by {worst}");
    }
}

async fn copy_of_tiny(home: &Home) -> PathBuf {
    Output::of(home.command("cp").arg("-R").arg(tiny()).arg("model"))
        .await
        .ok();
    home.path("model")
}

fn with_plugin(settings: Value) -> Home {
    let home = private_harbour();
    home.adapter("w", "wiki", json!({"path": home.path("w")}));
    home.adapter("embeddings", "embeddings", settings);
    home.plugin(&built("embeddings"));
    home
}

#[tokio::test]
async fn its_vectors_are_those_of_sentence_transformers() {
    let home = Home::new();
    let reference =
        serde_json::from_str(include_str!("../../fixtures/bert/reference.json")).unwrap();
    assert_agrees(&home, &tiny(), &reference, "mean").await;
    let model = copy_of_tiny(&home).await;
    home.write(
        "model/1_Pooling/config.json",
        r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}"#,
    );
    assert_agrees(&home, &model, &reference, "cls").await;
}

#[tokio::test]
async fn dropped_in_while_serving_it_downloads_once_and_embeds() {
    let hub = Upstream::start(|request| async move {
        let file = request
            .path
            .strip_prefix("/tests/tiny/resolve/main/")
            .unwrap_or("none");
        fs::read(tiny().join(file)).map_err(|_| StatusCode::NOT_FOUND)
    })
    .await;
    let home = private_harbour();
    home.adapter(
        "embeddings",
        "embeddings",
        json!({"model": "tests/tiny", "hub_url": hub.url}),
    );
    let server = home.serve(&["--wiki", "w"]).await;
    assert_has(
        &search(&server, "heron", "vector").await.text,
        "no embedder is set up",
    );

    home.plugin(&built("embeddings"));
    eventually("the vectors", async || is_advertised(&server).await).await;
    // The tiny model knows no meanings, but a text is nearest to itself.
    let fares = fs::read_to_string(home.path("w/fares.md")).unwrap();
    assert_eq!(paths(&server, &fares, "vector").await[0], "fares.md");
    assert_has(
        server.ask(json!({"query": "heron"})).await["answer"]
            .as_str()
            .unwrap(),
        "A heron stands",
    );

    let asked = hub.requests().len();
    assert_has(
        &home.run(&["doctor", "--wiki", "w"]).await.ok().stdout,
        "embedder embeddings: it answers",
    );
    assert_eq!(hub.requests().len(), asked);
}

#[tokio::test]
async fn it_passes_the_plugin_check() {
    let (home, file) = (Home::new(), built("embeddings"));
    let settings = json!({"model": tiny()}).to_string();
    let checked = home
        .run(&[
            "plugin",
            "check",
            file.to_str().unwrap(),
            "--settings",
            &settings,
        ])
        .await;
    assert_has(&checked.ok().stdout, "embed");
}

#[tokio::test]
async fn a_model_that_cannot_be_had_or_run_is_explained() {
    let hub = Upstream::start(|_| async { StatusCode::NOT_FOUND }).await;
    let home = with_plugin(json!({"model": "tests/absent", "hub_url": hub.url}));
    assert_has(
        &home.run(&["wiki", "embed"]).await.exits(1).stderr,
        "HTTP 404 for config.json of tests/absent",
    );
    assert_has(&home.run(&["wiki", "search", "fog"]).await.ok().stdout, FOG);
    let home = with_plugin(json!({"model": "../../elsewhere"}));
    assert_has(
        &home.run(&["doctor"]).await.exits(1).stdout,
        "no folder and no model's name",
    );

    for (file, content, cause) in [
        (
            "config.json",
            r#"{"model_type": "mpnet"}"#,
            "choose a BERT model",
        ),
        (
            "1_Pooling/config.json",
            r#"{"pooling_mode": "max"}"#,
            "it pools by max",
        ),
        (
            "modules.json",
            r#"[{"type": "sentence_transformers.models.Dense"}]"#,
            "a Dense module",
        ),
        (
            "model.safetensors",
            "version https://git-lfs.github.com/spec/v1",
            "the model's model.safetensors",
        ),
        ("tokenizer.json", "{", "the model's tokenizer.json"),
    ] {
        let home = with_plugin(json!({"model": "../../model"}));
        copy_of_tiny(&home).await;
        home.write(&format!("model/{file}"), content);
        assert_has(&home.run(&["doctor"]).await.exits(1).stdout, cause);
    }
}

#[tokio::test]
async fn a_download_that_broke_off_is_resumed() {
    let hub = Upstream::start(|request| async move {
        let name = request.path.split_once("/main/").unwrap().1;
        let Ok(whole) = fs::read(tiny().join(name)) else {
            return (StatusCode::NOT_FOUND, [("etag", "\"1\"")], Body::empty());
        };
        let range = request.headers.get("range").map(|it| {
            it.to_str().unwrap()[6..]
                .trim_end_matches('-')
                .parse::<usize>()
                .unwrap()
        });
        let (status, body) = match range {
            Some(from) => (
                StatusCode::PARTIAL_CONTENT,
                Body::from(whole[from..].to_vec()),
            ),
            None if name == "model.safetensors" => {
                // Late, so that what came before it has gone out.
                let cut = async {
                    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
                    Err(std::io::Error::other("cut"))
                };
                let pieces = stream::iter([Ok(whole[..5000].to_vec())]).chain(stream::once(cut));
                (StatusCode::OK, Body::from_stream(pieces))
            }
            None => (StatusCode::OK, Body::from(whole)),
        };
        (status, [("etag", "\"1\"")], body)
    })
    .await;
    let home = with_plugin(json!({"model": "tests/tiny", "hub_url": hub.url}));
    let _server = ready(&home).await;
    let last = hub.requests().pop().unwrap();
    assert_eq!(
        [&last.headers["range"], &last.headers["if-range"]],
        ["bytes=4999-", "\"1\""]
    );
    let saved = fs::read(home.path(".cache/pontoon/embeddings/tests/tiny/model.safetensors"));
    assert!(saved.unwrap() == fs::read(tiny().join("model.safetensors")).unwrap());
}
