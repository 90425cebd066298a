//! A source as an A2A agent, which answers any message with a Context.

use axum::Json;
use axum::body::Bytes;
use pontoon_plugin_api::Object;
use serde_json::{Value, json};

use super::about::About;
use super::arguments::Arguments;
use super::refusal::Answer;
use super::search::{self, Pack};
use super::served::Served;
use crate::shared::llmwiki::text::snippet;

pub(super) async fn card(served: Served) -> Answer<Json<Value>> {
    let about = About::of(&served).await?.description;
    Ok(Json(json!({
        "name": about.title,
        "description": about.description,
        // A path suits every name by which this host is reached.
        "url": format!("{}/message:send", served.path()),
        "version": env!("CARGO_PKG_VERSION"),
        "capabilities": {"streaming": false, "pushNotifications": false},
    })))
}

pub(super) async fn send(served: Served, body: Bytes) -> Answer<Json<Value>> {
    let query = Object::from_iter([("query".into(), question(&Arguments::of_body(&body)?).into())]);
    let pack = search::context(&served, &Arguments::of_tool(query)).await?;
    Ok(Json(json!({
        "status": "completed",
        "message": {"role": "agent", "parts": [{"kind": "text", "text": digest(&pack)}]},
        "artifacts": [{"name": "llmwiki_context", "parts": [{"kind": "data", "data": pack}]}],
    })))
}

fn question(body: &Arguments) -> String {
    let direct = [
        body.get("data").and_then(|data| data.get("query")),
        body.get("text"),
    ];
    let mut direct = direct.into_iter().filter_map(|it| it?.as_str());
    direct
        .find(|it| !it.trim().is_empty())
        .map(Into::into)
        .unwrap_or_else(|| {
            let parts = body.get("message").and_then(|it| it["parts"].as_array());
            let texts = parts
                .into_iter()
                .flatten()
                .filter_map(|part| part["text"].as_str());
            texts.collect::<Vec<_>>().join(" ")
        })
}

/// For a client that shows only the message.
fn digest(pack: &Pack) -> String {
    let (title, evidence) = (&pack.wiki_title, &pack.evidence);
    if evidence.hits.is_empty() {
        return format!("Nothing in {title} matches.");
    }
    let lines = evidence.hits.iter().zip(1..).map(|(hit, number)| {
        format!(
            "\n[{number}] {}: {}",
            hit.label(),
            snippet(&hit.passages, evidence.view.snippet_chars)
        )
    });
    format!("From {title}:{}", lines.collect::<String>())
}
