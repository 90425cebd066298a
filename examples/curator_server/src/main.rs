//! What `pontoon as llm-wiki-ops serve` runs, from a program of your own.
//!
//! `cargo run -p curator-server -- WIKI [PORT]`, with `OPENAI_BASE_URL`, `OPENAI_API_KEY` and
//! `OPENAI_MODEL_NAME` set. The engine and server crates may change in any release, so pin them.

#![recursion_limit = "256"]

use std::env;
use std::path::PathBuf;

use anyhow::Context;
use pontoon_engine::{Engine, Environment};
use pontoon_server::{App, ServerSettings};
use serde_json::json;
use tokio::net::TcpListener;

fn main() -> anyhow::Result<()> {
    // A damaged file then stops only the process that reads it.
    pontoon_documents::isolate();
    serve()
}

#[tokio::main]
async fn serve() -> anyhow::Result<()> {
    let mut arguments = env::args().skip(1);
    let wiki = PathBuf::from(
        arguments
            .next()
            .context("usage: curator-server WIKI [PORT]")?,
    );
    let wiki = wiki.canonicalize().context("there is no such wiki")?;
    let port = arguments.next().map_or(Ok(4317), |port| port.parse())?;
    let variable = |name| env::var(name).with_context(|| format!("set {name}"));

    let settings = serde_json::from_value(json!({
        "adapters": {
            "wiki": {"settings": {"path": wiki}},
            "openai": {"settings": {
                "base_url": variable("OPENAI_BASE_URL")?,
                "model": variable("OPENAI_MODEL_NAME")?,
                "api_key": {"env": "OPENAI_API_KEY"},
                "context_tokens": 32_768,
            }},
        },
        "agents": {"tools_only": true, "allowed_roots": [wiki.join("raw")]},
    }))?;
    // Tasks and the search index last between runs here.
    let state = env::home_dir().context("set HOME")?.join(".curator-server");
    let environment = Environment {
        bundled: vec![
            pontoon_curators::plugin(),
            pontoon_openai::plugin(),
            pontoon_wiki::plugin(),
        ],
        base_dir: wiki,
        data_dir: state.join("data"),
        cache_dir: state.join("cache"),
        serving: true,
        // Only a library plugin needs it, and this program loads none.
        helper: "pontoon".into(),
        reserved_tools: pontoon_server::reserved_tools(),
    };
    let engine = Engine::start(settings, environment).await;

    let server = ServerSettings {
        agents: true,
        write: true,
        ..ServerSettings::default()
    };
    let app = App::new(engine.clone(), server)?;
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!(
        "{}",
        json!({"event": "ready", "port": listener.local_addr()?.port()})
    );
    let stopping = app.stopping.clone();
    tokio::spawn(async move {
        let _ = tokio::signal::ctrl_c().await;
        stopping.cancel();
    });
    pontoon_server::serve(app, listener).await?;
    engine.shutdown().await;
    Ok(())
}
