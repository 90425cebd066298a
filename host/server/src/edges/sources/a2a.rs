//! A source as an A2A agent, which answers any message with a Context.

use axum::Json;
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::Object;
use serde_json::json;

use super::about::SourceIdentity;
use super::error::SourceResult;
use super::request::base_path;
use super::search::{self, ContextPack};
use crate::shared::a2a::{ClientMessage, PlainReply, card_response};
use crate::shared::arguments::Arguments;
use crate::shared::llmwiki::text::snippet;
use crate::shared::llmwiki::tools::SourceTool;
use crate::shared::sources::client::SourceClient;

pub(super) async fn card(client: SourceClient, headers: HeaderMap) -> SourceResult<Response> {
    let about = SourceIdentity::of(&client).await?.description;
    let card = json!({
        "name": about.title,
        "description": about.description,
        // A path suits every name by which this host is reached.
        "url": format!("{}/message:send", base_path(&client)),
        "version": env!("CARGO_PKG_VERSION"),
        "capabilities": {"streaming": false, "pushNotifications": false},
    });
    Ok(card_response(&headers, &card))
}

pub(super) async fn send(client: SourceClient, body: Bytes) -> SourceResult<Response> {
    let mut arguments = Arguments::of_body(&body)?;
    arguments.values = Object::from_iter([("query".into(), question(&arguments.values).into())]);
    let pack = search::context(&client, arguments.parse()?).await?;
    let text = digest(&pack);
    let reply = PlainReply::new("completed", &text, SourceTool::Context.name(), pack);
    Ok(Json(reply).into_response())
}

fn question(body: &Object) -> String {
    let query = body.get("data").and_then(|data| data.get("query"));
    let mut direct = [query, body.get("text")]
        .into_iter()
        .filter_map(|it| it?.as_str());
    let in_message = || Some(ClientMessage::read(body.get("message")?)?.texts().join(" "));
    let direct = direct.find(|it| !it.trim().is_empty()).map(String::from);
    direct.or_else(in_message).unwrap_or_default()
}

/// For a client that shows only the message.
fn digest(pack: &ContextPack) -> String {
    let (title, evidence) = (&pack.wiki_title, &pack.evidence);
    if evidence.hits.is_empty() {
        return format!("Nothing in {title} matches.");
    }
    let lines = evidence.hits.iter().zip(1..).map(|(hit, number)| {
        let place = pontoon_engine::ask::places(hit.passages.iter());
        format!(
            "\n[{number}] {}{}: {}",
            hit.label(),
            place.map_or(String::new(), |it| format!(" ({}, {it})", hit.path)),
            snippet(&hit.passages, evidence.view.snippet_chars)
        )
    });
    format!("From {title}:{}", lines.collect::<String>())
}
