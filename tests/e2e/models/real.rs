//! Ollama and llama.cpp themselves, with a small model that Ollama converts. The first run downloads 270 MB.

use std::path::PathBuf;

use tokio::process::Command;

use super::context::long_wiki;
use super::*;

const CONTEXT: &str = "1024";
const KEY: &str = "the-right-key";

async fn weights() -> PathBuf {
    let folder = target("peers").join("smol-weights");
    let hub = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    for file in [
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "model.safetensors",
    ] {
        let url = format!("{hub}/{}/resolve/main/{file}", crate::real_model::MODEL);
        let mut curl = Command::new("curl");
        curl.args(["-fsSL", "--create-dirs", "--remove-on-error", &url, "-o"]);
        assert!(
            folder.join(file).exists()
                || curl
                    .arg(folder.join(file))
                    .status()
                    .await
                    .unwrap()
                    .success()
        );
    }
    folder
}

fn host(url: &str, more: Value) -> Home {
    let home = Home::new();
    let mut settings =
        json!({"base_url": url, "api_key": KEY, "context_tokens": 32_768, "max_tokens": 12});
    settings
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    home.adapter("real", "openai", settings);
    home
}

/// The context is found, Pontoon's own prompt fits it, and a client's is refused whole.
async fn keeps_to_the_context(url: &str) {
    let home = host(url, json!({}));
    assert_has(
        &home.run(&["doctor"]).await.ok().stdout,
        &format!("a context of {CONTEXT} tokens"),
    );
    let server = home.serve(&["--wiki", &long_wiki(&home)]).await;
    let read =
        server.post(CHAT, asking("pontoon", false)).await.ok()["usage"]["prompt_tokens"].take();
    assert!((300..1000).contains(&read.as_u64().unwrap()), "{read}");
    // Ollama would drop the first turn and answer.
    let turn =
        |role, times| json!({"role": role, "content": "The ferry leaves at noon. ".repeat(times)});
    let long = with(
        direct(),
        "messages",
        json!([turn("user", 90), turn("assistant", 90), turn("user", 1)]),
    );
    assert_eq!(
        server.post(CHAT, long).await.expect(400)["error"]["code"],
        "context_length_exceeded"
    );
    // Each digit is a token, so this is three times as long as it looks.
    let digits = json!([{"role": "user", "content": "1234567890".repeat(70)}, turn("assistant", 1), {"role": "user", "content": "1234567890".repeat(50)}]);
    assert_eq!(
        server
            .post(CHAT, with(direct(), "messages", digits))
            .await
            .expect(400)["error"]["code"],
        "context_length_exceeded"
    );
    let figures = Home::new();
    for page in 0..8 {
        figures.write(
            &format!("kb/fog{page}.md"),
            format!(
                "# Fog\n\nThe ferry stops for fog: {}",
                "1987,2046,".repeat(60)
            ),
        );
    }
    let server = home
        .serve(&["--wiki", &figures.path("kb").display().to_string()])
        .await;
    let read =
        server.post(CHAT, asking("pontoon", false)).await.ok()["usage"]["prompt_tokens"].take();
    assert!((300..1020).contains(&read.as_u64().unwrap()), "{read}");
    // Both would drop the tools, or fail on them.
    let tools = json!([{"type": "function", "function": {"name": "tide"}}]);
    assert_eq!(
        server
            .post(CHAT, with(direct(), "tools", tools))
            .await
            .expect(400)["error"]["param"],
        "tools"
    );
    server.get("/readyz").await.ok();
}

/// Behind a gateway that passes on only completions, the size shows only when a prompt is too long.
async fn refits(origin: &str) {
    let url = format!("{origin}{CHAT}");
    let gateway = Upstream::model(move |request| {
        let sending = client().post(&url).bearer_auth(KEY).json(&request.body);
        async move {
            let reply = Reply::to(sending).await;
            (
                axum::http::StatusCode::from_u16(reply.status).unwrap(),
                reply.text,
            )
        }
    })
    .await;
    let home = host(&gateway.url, json!({"model": "smol"}));
    let server = home.serve(&["--wiki", &long_wiki(&home)]).await;
    let read =
        server.post(CHAT, asking("pontoon", false)).await.ok()["usage"]["prompt_tokens"].take();
    assert!((300..1000).contains(&read.as_u64().unwrap()), "{read}");
    assert_eq!(gateway.posts().len(), 2);
}

#[tokio::test]
#[ignore = "slow; run `tests/run --full`"]
async fn the_context_is_found_a_wrong_key_is_named_and_a_long_prompt_is_refitted() {
    let (machine, program) = (Home::new(), peer("ollama", "bin/ollama"));
    let ollama = |address: &str| {
        let mut command = machine.command(&program);
        command.envs([
            ("OLLAMA_HOST", address),
            ("OLLAMA_CONTEXT_LENGTH", CONTEXT),
            ("OLLAMA_NO_CLOUD", "1"),
        ]);
        command
    };
    let (mut server, origin) = Process::listen("Listening on", |port| {
        let mut command = ollama(&format!("127.0.0.1:{port}"));
        command.arg("serve");
        command
    })
    .await;
    machine.write("Modelfile", format!("FROM {}", weights().await.display()));
    Output::of(ollama(&origin).args(["create", "smol"]))
        .await
        .ok();
    keeps_to_the_context(&format!("{origin}/v1")).await;
    refits(&origin).await;
    let mistyped = host(&format!("{origin}/v1"), json!({"model": "smoll"}));
    assert_has(
        &mistyped.run(&["doctor"]).await.exits(1).stdout,
        "the nearest are `smol:latest`",
    );
    server.stop().await;

    let blobs = std::fs::read_dir(machine.path(".ollama/models/blobs"))
        .unwrap()
        .flatten();
    let converted = blobs
        .max_by_key(|it| it.metadata().unwrap().len())
        .unwrap()
        .path();
    let program = peer("llama-cpp", "bin/llama-server");
    let (_server, origin) = Process::listen("server is listening", |port| {
        let mut command = machine.command(&program);
        command.args([
            "--port",
            port,
            "--ctx-size",
            CONTEXT,
            "--parallel",
            "1",
            "--api-key",
            KEY,
        ]);
        command.arg("--model").arg(&converted);
        command
    })
    .await;
    keeps_to_the_context(&format!("{origin}/v1")).await;
    refits(&origin).await;
    let wrong = host(&format!("{origin}/v1"), json!({"api_key": "a-wrong-key"}));
    assert_has(
        &wrong.run(&["doctor"]).await.exits(1).stdout,
        "check `api_key`. The server said: Invalid API Key",
    );
}
