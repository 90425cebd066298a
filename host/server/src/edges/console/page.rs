//! A page for the reader: its text, its pieces, and what tells whether it has changed.

use axum::Json;
use axum::extract::Query;
use pontoon_engine::access::require_questions;
use pontoon_plugin_api::{ErrorKind, Read, method};
use pontoon_wiki_core::Layout;
use serde::Deserialize;
use serde_json::{Value, json};

use super::markdown;
use crate::http::ApiError;
use crate::http::clients::ClientCall;
use crate::shared::sources::address::default_sources;
use crate::shared::sources::client::SourceClient;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wanted {
    source: String,
    /// A page's id, or with `from` a link's target.
    id: String,
    /// The path of the page that has the link.
    #[serde(default)]
    from: String,
    #[serde(default)]
    is_path: bool,
}

pub(super) async fn show(
    ClientCall(app, cx): ClientCall,
    Query(wanted): Query<Wanted>,
) -> Result<Json<Value>, ApiError> {
    require_questions(&cx.rights)?;
    let source = default_sources(&app, &cx.rights).find(|it| it.id == wanted.source);
    let source = source.ok_or_else(|| ApiError::unavailable("its source is no longer in use"))?;
    // A writer's read would count as having seen the page before an edit.
    let cx = cx.with_call(|call| call.rights.write = false);
    let client = SourceClient::new(&app, &cx, &source);
    if !client.can("read") {
        return Err(ApiError::unavailable(
            "this source gives passages, but no whole pages",
        ));
    }
    let read = |read| client.call::<method::ReadPage>(read);
    let as_written = Read::new(&wanted.id).linked_from(&wanted.from);
    // Not every source knows what to make of `linked_from`.
    let page = match wanted.is_path {
        true => match read(Read::new(beside(&wanted.from, &wanted.id))).await {
            Err(error) if error.kind == ErrorKind::NotFound => read(as_written).await,
            page => page,
        },
        false => read(as_written).await,
    };
    let page = page.map_err(|error| match error.kind {
        ErrorKind::NotFound => {
            ApiError::not_found(format!("{} has no page “{}”", source.name, wanted.id))
        }
        ErrorKind::Denied => {
            ApiError::not_found("this page is not shown to you; it may be a draft")
        }
        _ => error.into(),
    })?;
    let shown = move || {
        let given = |key| page.extra.get(key).and_then(Value::as_str);
        let layout = match given("layout") {
            Some("dendron") => Layout::Dendron,
            Some("logseq") => Layout::Logseq,
            _ => Layout::Obsidian,
        };
        // In a document, such as a PDF, `#` and `*` are not markup.
        let is_markdown = given("format") != Some("text");
        json!({
            "source": source.id,
            "id": page.id,
            "title": page.title,
            "path": page.path,
            "url": page.url,
            "contentHash": page.content_hash,
            "firstLine": page.first_line,
            "losses": given("losses"),
            "pieces": is_markdown.then(|| markdown::pieces(&page.text, layout)),
            "text": page.text,
        })
    };
    tokio::task::spawn_blocking(shown)
        .await
        .map(Json)
        .map_err(ApiError::internal)
}

/// The path that `target` names from the folder of `page`.
fn beside(page: &str, target: &str) -> String {
    let mut parts = Vec::from_iter(page.split('/').filter(|_| !target.starts_with('/')));
    parts.pop();
    for part in target.split('/').filter(|it| !matches!(*it, "" | ".")) {
        match parts.last() {
            Some(last) if part == ".." && *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
