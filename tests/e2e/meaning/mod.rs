//! Search by meaning: the wiki with a scripted embedder, and the `embeddings` plugin.

mod cache;
mod embedder;
mod faults;
mod local;
mod real;
mod searches;

use std::fs;

use support::*;

use self::embedder::Embedder;

/// Goes with each question to a server, to show whether the model is still the same.
const PROBE: &str = "velvet although pickle seventeen borrow";
/// It shares no word with the page that answers it.
const QUESTION: &str = "haze";
const FOG: &str = "fog.md";

/// A home with the wiki `w`, which may go to any embedder.
fn harbour() -> Home {
    let home = private_harbour();
    home.adapter(
        "w",
        "wiki",
        json!({"path": home.path("w"), "embedders": "any"}),
    );
    home
}

/// The pages alone.
fn private_harbour() -> Home {
    let home = Home::new();
    let fog =
        "# Stoppages\n\nThe skipper decides.\n\n## Weather\n\nNothing crosses in fog or mist.\n";
    home.write("w/fog.md", fog);
    home.write("w/fares.md", "# Fares\n\nA ticket costs two coins.\n");
    home.write(
        "w/birds.md",
        "# Birds\n\nA heron stands on the skipper's post.\n",
    );
    home
}

async fn search(server: &Server, query: &str, mode: &str) -> Reply {
    server
        .post("/sources/w/search", json!({"query": query, "mode": mode}))
        .await
}

async fn paths(server: &Server, query: &str, mode: &str) -> Vec<String> {
    let found = search(server, query, mode).await.ok();
    each(&found["results"], "path")
        .into_iter()
        .map(String::from)
        .collect()
}

async fn is_advertised(server: &Server) -> bool {
    let bundle = server
        .get("/sources/w/source-bundle")
        .await
        .ok()
        .to_string();
    bundle.contains("llmwiki_search_mode_hybrid") && bundle.contains("llmwiki_search_mode_vector")
}

/// Starts a server, and waits until its wiki is embedded.
async fn ready(home: &Home) -> Server {
    let server = home.serve(&[]).await;
    eventually("the vectors", async || is_advertised(&server).await).await;
    server
}

/// Waits until a hybrid search falls back to keywords and gives this reason.
async fn falls_back(server: &Server, query: &str, reason: &str) -> Value {
    let mut found = Value::Null;
    eventually(reason, async || {
        found = search(server, query, "hybrid").await.ok();
        found["limitations"].to_string().contains(reason)
    })
    .await;
    found
}
