//! Models as their providers behave, `/v1`, and the usage ledger.

mod client;
mod context;
mod defaults;
mod loops;
mod real;
mod replicas;
mod replies;
mod usage;

use support::*;

use crate::ferry::{self, QUESTION};
use crate::openai::{CHAT, asking, with};

const PROVIDERS: [&str; 5] = ["openai", "anthropic", "gemini", "deepseek", "mistral"];

/// Adds a runtime. `options` are further keys of its table, and `more` further settings.
fn add(home: &Home, name: &str, kind: &str, model: &Model, options: &str, more: Value) {
    let mut settings = model.settings();
    let fields = settings.as_object_mut().unwrap();
    fields.extend(more.as_object().cloned().unwrap_or_default());
    fields.retain(|_, value| !value.is_null());
    let kind = if kind == "anthropic" { kind } else { "openai" };
    let table =
        format!("[adapters.{name}]\ntype = '{kind}'\n{options}\n[adapters.{name}.settings]");
    home.settings(&format!("{table}\n{}", toml::to_string(&settings).unwrap()));
}

fn home_with(model: &Model) -> Home {
    let home = Home::new();
    add(&home, "m", "openai", model, "", json!({}));
    home
}

async fn ask(home: &Home) -> Output {
    home.run(&["ask", QUESTION, "--wiki", ferry::wiki()]).await
}

async fn serve(home: &Home) -> Server {
    home.serve(&["--wiki", ferry::wiki()]).await
}

fn direct() -> Value {
    asking("pontoon-direct", false)
}

fn saying(text: &str) -> Value {
    with(
        direct(),
        "messages",
        json!([{"role": "user", "content": text}]),
    )
}

/// How many requests a strict mock turned away.
fn refused(model: &Model) -> usize {
    let requests = model.requests();
    requests.iter().filter(|it| it["turn"] == "refused").count()
}

async fn usage_by(home: &Home, what: &str) -> Value {
    home.run(&["usage", "--by", what, "--json"])
        .await
        .ok()
        .json()
}
