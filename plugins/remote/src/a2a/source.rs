//! Asking a source that is an A2A agent.

use pontoon_plugin_api::http::{self, Url};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use serde_json::value::RawValue;

use crate::lenient::{field, lenient_structs, parse};
use crate::target::Target;

pub const NO_EVIDENCE: &str = "The source replied without evidence.";

pub async fn card(target: &Target<'_>) -> Result<String> {
    let url = if target.url.path().ends_with("/.well-known/agent-card.json") {
        target.url.clone()
    } else {
        target.route(&[".well-known", "agent-card.json"])
    };
    target.fetch(target.get(url)).await
}

/// Returns the payload of the reply's `llmwiki_context` artifact, if it has one.
pub async fn ask(target: &Target<'_>, question: &str) -> Result<Option<String>> {
    let card: Card = parse(&card(target).await?)?;
    let url = message_url(&target.url, card.url.trim())?;
    let body = target
        .fetch(target.post(url, &json!({ "data": { "query": question } })))
        .await?;

    let reply: Envelope = parse(&body)?;
    let nested = [reply.result, reply.task].map(|it| it.and_then(|it| parse(it.get()).ok()));
    let envelopes: Vec<Envelope> = std::iter::once(reply)
        .chain(nested.into_iter().flatten())
        .collect();
    if envelopes.iter().any(Envelope::failed) {
        return Err(Error::failed("the source reported that its task failed")
            .hint("its own log may say why"));
    }
    let artifacts = envelopes
        .iter()
        .flat_map(|envelope| objects::<Artifact>(envelope.artifacts));
    let payload = artifacts
        .filter(|artifact| artifact.name == "llmwiki_context")
        .flat_map(|artifact| objects::<Part>(artifact.parts))
        .find_map(|part| part.data.filter(|data| data.get().starts_with('{')));
    Ok(payload.map(|payload| payload.get().to_owned()))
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
        let folder = source
            .path()
            .trim_end_matches("/.well-known/agent-card.json");
        // Spelled out, since `message:send` alone would be read as a scheme.
        source
            .join(&format!("{}/{named}", folder.trim_end_matches('/')))
            .ok()
    };
    url.ok_or_else(|| Error::bad_reply("the source's agent card names no usable http or https URL"))
}

/// The members of a JSON array that are a `T`.
fn objects<'a, T: Deserialize<'a>>(list: Option<&'a RawValue>) -> impl Iterator<Item = T> {
    let items: Option<Vec<&RawValue>> = list.and_then(|list| serde_json::from_str(list.get()).ok());
    items
        .into_iter()
        .flatten()
        .filter_map(|item| parse(item.get()).ok())
}

lenient_structs! {
    struct Card {
        url: String,
    }

    struct Status {
        state: String,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope<'a> {
    error: Option<IgnoredAny>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
    artifacts: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    task: Option<&'a RawValue>,
}

impl Envelope<'_> {
    fn failed(&self) -> bool {
        // The status is an object in A2A, and a bare string in llmwiki-serve.
        let state = self
            .status
            .and_then(|status| match parse::<Status>(status.get()) {
                Ok(status) => Some(status.state),
                Err(_) => serde_json::from_str(status.get()).ok(),
            });
        let state = state.unwrap_or_default().to_lowercase();
        let state = state.trim_start_matches("task_state_");
        self.error.is_some() || matches!(state, "failed" | "canceled" | "cancelled" | "rejected")
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Artifact<'a> {
    #[serde(deserialize_with = "field")]
    name: String,
    #[serde(borrow)]
    parts: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}
