//! The A2A client, for agents and for sources, in versions 1.0 and 0.3.

mod agent;
mod interface;
mod progress;
mod reply;
mod source;

use pontoon_plugin_api::Result;
use pontoon_plugin_api::http::Url;

pub(crate) use self::agent::RemoteAgent;
pub use self::source::{NO_EVIDENCE, ask};
use crate::target::Target;

const CARD: &str = "/.well-known/agent-card.json";

/// Where the agent's card is, and its JSON.
pub async fn card(target: &Target) -> Result<(Url, String)> {
    let url = if target.url.path().ends_with(CARD) {
        target.url.clone()
    } else {
        target.route(&[".well-known", "agent-card.json"])
    };
    Ok((url.clone(), target.fetch(target.get(url)).await?))
}
