//! The router, among runtimes and among a source's replicas.

mod failover;
mod load;

use support::*;

use crate::ferry::{QUESTION, wiki};

fn runtime(home: &Home, name: &str, keys: &str, url: &str) {
    let settings = format!("settings = {{ base_url = '{url}', model = 'mock' }}");
    home.settings(&format!(
        "[adapters.{name}]\ntype = 'openai'\n{keys}\n{settings}"
    ));
}

async fn serve(home: &Home) -> Server {
    home.serve(&["--wiki", wiki()]).await
}

/// Asks a question, which must be answered, and returns the route of the writing.
async fn route(server: &Server) -> Value {
    let result = server.ask(json!({"query": QUESTION})).await;
    let step = result["steps"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["id"] == "runtime-chat-completions");
    assert_eq!(result["diagnostics"], json!([]));
    step.unwrap()["route"].clone()
}

/// Why the first that was not chosen was not.
fn why_not(route: &Value) -> &str {
    route["passedOver"][0]["reason"]
        .as_str()
        .unwrap_or_else(|| panic!("{route}"))
}
