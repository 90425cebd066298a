//! The `embeddings` plugin with real models, which it downloads.

use tokio::process::Command;

use super::*;
use crate::ferry;

/// With the plugin, and the certificates and proxies that the download may need.
fn online() -> Home {
    let names = [
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
        "HTTPS_PROXY",
        "https_proxy",
    ];
    let set = names
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    let home = set.fold(Home::new(), |home, (name, value)| home.env(name, value));
    home.plugin(&built("embeddings"));
    home
}

/// The paths of the two best pages.
async fn best(home: &Home, wiki: &str, words: &[&str]) -> Vec<String> {
    let command = ["wiki", "search", "--json", "--limit", "2", "--wiki", wiki];
    let found = home.run(&[&command, words].concat()).await.ok().json();
    each(&found["results"], "path")
        .into_iter()
        .map(String::from)
        .collect()
}

async fn assert_like_python(home: &Home, model: &str) {
    let folder = home.path(".cache/pontoon/embeddings").join(model);
    let mut python = Command::new(peer("transformers", "bin/python"));
    // It keeps the user's environment, for its Hugging Face cache and network settings.
    python
        .env_remove("PYTHONDONTWRITEBYTECODE")
        .arg(repo("tests/fixtures/bert/reference.py"))
        .arg(model);
    let printed = tokio::time::timeout(PATIENCE * 5, python.kill_on_drop(true).output());
    let reference = serde_json::from_slice(&printed.await.unwrap().unwrap().stdout).unwrap();
    local::assert_agrees(home, &folder, &reference, "vectors").await;
}

#[tokio::test]
#[ignore = "slow; run `tests/run --full`"]
async fn the_file_is_all_the_set_up_and_agrees_with_python() {
    let home = online();
    home.run(&["wiki", "embed", "--wiki", ferry::wiki()])
        .await
        .ok();
    for (question, page) in [
        ("what is the price of a journey", "passengers/fares.md"),
        ("which animals live here", "river/wildlife.md"),
        ("someone fell overboard", "operations/emergencies.md"),
    ] {
        let finds = async |words: &[&str]| {
            best(&home, ferry::wiki(), words)
                .await
                .contains(&page.into())
        };
        assert!(finds(&[question]).await, "{question}");
        assert!(!finds(&["--keywords", question]).await, "{question}");
    }
    assert_like_python(&home, "sentence-transformers/all-MiniLM-L6-v2").await;

    home.write("zh/wu.md", "# 停航\n\n大雾天渡船不开。\n");
    assert_has(
        &home
            .run(&["wiki", "embed", "--wiki", "zh"])
            .await
            .exits(1)
            .stderr,
        "multilingual",
    );
}

#[tokio::test]
#[ignore = "slow; run `tests/run --full`"]
async fn a_multilingual_model_reads_chinese() {
    let (home, model) = (
        online(),
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    );
    home.adapter("embeddings", "embeddings", json!({"model": model}));
    home.write("zh/wu.md", "# 停航\n\n大雾天渡船不开。\n");
    home.write("zh/piao.md", "# 票务\n\n成人每次两元，儿童免费。\n");
    home.run(&["wiki", "embed", "--wiki", "zh"]).await.ok();
    assert_eq!(best(&home, "zh", &["要花多少钱"]).await[0], "piao.md");
    assert_like_python(&home, model).await;
}
