//! A real model behind a real OpenAI-compatible server. Its first run downloads 270 MB.

use support::*;
use tokio::process::Command;

use crate::ferry::{self, PAGE, QUESTION};

pub const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// The server, and its base URL.
pub async fn serve() -> (Process, String) {
    // These two keep the user's environment, for its Hugging Face cache and network settings.
    let download = Command::new(peer("transformers", "bin/hf"))
        .args([
            "download",
            MODEL,
            "--include",
            "*.json",
            "--include",
            "*.safetensors",
        ])
        .status();
    assert!(download.await.unwrap().success());
    let (server, origin) = Process::listen("Uvicorn running", |port| {
        let mut command = Command::new(peer("transformers", "bin/transformers"));
        // Without its compiled modules, each start takes minutes.
        command.env_remove("PYTHONDONTWRITEBYTECODE");
        command.args(["serve", MODEL, "--host", "127.0.0.1", "--port", port]);
        command.args([
            "--device",
            "cpu",
            "--dtype",
            "float32",
            "--log-level",
            "info",
        ]);
        command
    })
    .await;
    (server, format!("{origin}/v1"))
}

#[tokio::test]
#[ignore = "slow; run `tests/run --full`"]
async fn streams_a_cited_answer() {
    let (server, url) = serve().await;
    let home = Home::new();
    home.settings("[ask]\npages = 2");
    home.adapter(
        "smol",
        "openai",
        json!({"base_url": url, "model": MODEL, "max_tokens": 60}),
    );
    let mut asking = home.spawn(&["ask", QUESTION, "--wiki", ferry::wiki()]);
    let mut pieces = Vec::new();
    while let Some(piece) = asking.piece().await {
        pieces.push(piece);
    }
    assert!(asking.wait().await.success());
    let printed = String::from_utf8(pieces.concat()).unwrap();
    println!("{printed}\n(in {} pieces)", pieces.len());
    assert!(pieces.len() > 5, "the answer came all at once");
    assert_has(&printed, PAGE);
    assert_has(&server.log(), "POST /v1/chat/completions");
}
