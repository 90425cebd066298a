//! Asking a source that is an A2A agent.

use a2a::{PartContent, StreamResponse, TaskState};
use pontoon_plugin_api::http::{self, Url};
use pontoon_plugin_api::prelude::*;
use serde_json::json;

use super::{CARD, card, reply};
use crate::lenient::{lenient_structs, parse};
use crate::target::Target;

pub const NO_EVIDENCE: &str = "The source replied without evidence.";

lenient_structs! {
    struct Card {
        url: String,
    }
}

/// Returns the payload of the reply's `llmwiki_context` artifact, if it has one.
pub async fn ask(target: &Target, question: &str) -> Result<Option<String>> {
    let card: Card = parse(&card(target).await?.1)?;
    let url = message_url(&target.url, card.url.trim())?;
    // The source protocol sends the question bare, and not as a message.
    let request = target.post(url, &json!({ "data": { "query": question } }));
    let failed = || {
        Error::failed("the source reported that its task failed").hint("its own log may say why")
    };
    let reply = reply::parse(&target.fetch(request).await?)?.map_err(|_| failed())?;
    let StreamResponse::Task(task) = reply else {
        return Ok(None);
    };
    if task.status.state.is_terminal() && task.status.state != TaskState::Completed {
        return Err(failed());
    }
    let artifacts = task.artifacts.into_iter().flatten();
    let named = artifacts.filter(|it| it.name.as_deref() == Some("llmwiki_context"));
    Ok(named
        .flat_map(|it| it.parts)
        .find_map(|part| match part.content {
            PartContent::Data(data) if data.is_object() => Some(data.to_string()),
            _ => None,
        }))
}

fn message_url(source: &Url, named: &str) -> Result<Url> {
    let named = if named.is_empty() {
        "/message:send"
    } else {
        named
    };
    let url = if named
        .split('?')
        .next()
        .is_some_and(|path| path.contains("://"))
    {
        http::parse_url(named).ok()
    } else if named.starts_with('/') {
        source.join(named).ok()
    } else {
        let folder = source.path().trim_end_matches(CARD);
        // Spelled out, since `message:send` alone would be read as a scheme.
        source
            .join(&format!("{}/{named}", folder.trim_end_matches('/')))
            .ok()
    };
    url.ok_or_else(|| Error::bad_reply("the source's agent card names no usable http or https URL"))
}
