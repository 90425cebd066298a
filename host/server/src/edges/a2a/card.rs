//! The cards. Each has the fields of both versions, since clients pass over those that they do not know.

use axum::Json;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pontoon_engine::Kind;
use pontoon_engine::agents::agents_are_off;
use pontoon_plugin_api::{AgentInfo, Error};
use serde_json::{Value, json};

use super::{A2aEndpoint, A2aFailure, CARD, ROOT, SEND, Version, origin};
use crate::http::App;
use crate::shared::a2a::card_response;
use crate::shared::llmwiki::about;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The card at the host's root, which is the bridge's.
pub(super) async fn root(endpoint: A2aEndpoint, headers: HeaderMap) -> Response {
    let (app, origin) = (&endpoint.app, origin(&endpoint.app, &headers));
    let mut card = bridge_card(&endpoint, &origin, Version::Current);
    // The bridge's clients post their plain requests to exactly this. They differ in how they join
    // a path to an address that has one, so under a prefix they get the whole URL.
    let base = if app.path("").is_empty() { "" } else { &origin };
    card["url"] = format!("{base}{SEND}").into();
    card_response(&headers, &card)
}

/// A card under `/a2a`: an agent's, or the bridge's in the form that strict clients of 0.3 need.
pub(super) async fn show(
    endpoint: A2aEndpoint,
    parts: Parts,
) -> Result<impl IntoResponse, A2aFailure> {
    endpoint.check()?;
    let (app, version) = (
        &endpoint.app,
        Version::asked(&parts).unwrap_or(Version::Current),
    );
    let origin = origin(app, &parts.headers);
    let card = match &endpoint.agent {
        None => bridge_card(&endpoint, &origin, version),
        Some(name) => {
            let agents = app.engine.catalog().of_kind(Kind::Agent);
            let agent = agents.iter().find(|it| it.name == *name);
            let agent = agent.ok_or_else(|| Error::not_found("the agent has just been removed"))?;
            let url = agent_url(&origin, name);
            let info = agent.agent_info().cloned().unwrap_or_default();
            let own = description(name, &agent.capabilities(Kind::Agent), info);
            with_interfaces(app, own, &format!("{url}/"), &url, version)
        }
    };
    Ok((
        [("vary", "A2A-Version")],
        card_response(&parts.headers, &card),
    ))
}

pub(super) async fn list(
    endpoint: A2aEndpoint,
    headers: HeaderMap,
) -> Result<Json<Value>, A2aFailure> {
    if !endpoint.cx.rights.agents {
        return Err(agents_are_off().into());
    }
    let origin = origin(&endpoint.app, &headers);
    let agents = endpoint.app.engine.agents(&endpoint.cx).await;
    let entries = agents
        .iter()
        .filter(|it| it.instance.is_some())
        .map(|agent| {
            let url = agent_url(&origin, &agent.name);
            json!({
                "name": agent.name,
                "description": agent.description,
                "healthy": agent.healthy,
                "url": format!("{url}/"),
                "card": format!("{url}{CARD}"),
            })
        });
    Ok(Json(json!({"agents": entries.collect::<Vec<_>>()})))
}

fn bridge_card(endpoint: &A2aEndpoint, origin: &str, version: Version) -> Value {
    let (app, rpc) = (&endpoint.app, format!("{origin}{ROOT}"));
    let own = about::description(app, &endpoint.cx.rights);
    with_interfaces(app, own, &rpc, origin, version)
}

fn agent_url(origin: &str, name: &str) -> String {
    format!("{origin}{ROOT}/{}", utf8_percent_encode(name, IN_PATH))
}

fn description(name: &str, capabilities: &[String], info: AgentInfo) -> Value {
    let skills = capabilities.iter().map(|capability| {
        let words = capability.replace('_', " ");
        json!({"id": capability, "name": words, "description": format!("Takes {words} tasks."), "tags": [capability]})
    });
    let mut card = json!({
        "name": name,
        "description": if info.description.is_empty() { format!("The agent {name}.") } else { info.description },
        "version": env!("CARGO_PKG_VERSION"),
        "skills": skills.collect::<Vec<_>>(),
    });
    for (key, value) in info.card {
        card[key] = value;
    }
    // The host carries the messages, so the adapter has no say in what they may hold.
    card["capabilities"] = json!({});
    card["defaultInputModes"] = ["text/plain"].into();
    card["defaultOutputModes"] = ["text/markdown"].into();
    card
}

/// Sets the fields that only the host can vouch for.
fn with_interfaces(app: &App, mut card: Value, rpc: &str, rest: &str, version: Version) -> Value {
    let bindings = [("JSONRPC", rpc), ("HTTP+JSON", rest)];
    let interfaces = [Version::Current, Version::Legacy].map(|version| {
        bindings.map(|(binding, url)| json!({"url": url, "protocolBinding": binding, "protocolVersion": version.name()}))
    });
    card["supportedInterfaces"] = interfaces.as_flattened().into();
    card["protocolVersion"] = "0.3".into();
    card["url"] = rpc.into();
    card["preferredTransport"] = "JSONRPC".into();
    let additional = bindings.map(|(binding, url)| json!({"url": url, "transport": binding}));
    card["additionalInterfaces"] = additional.into();
    card["supportsAuthenticatedExtendedCard"] = false.into();
    card["capabilities"]["streaming"] = true.into();
    card["capabilities"]["pushNotifications"] = false.into();
    card["capabilities"]["extendedAgentCard"] = false.into();
    card["capabilities"]["extensions"] = json!([]);
    card["securitySchemes"] = json!({});
    for list in ["signatures", "security", "securityRequirements"] {
        card[list] = json!([]);
    }
    if app.demands_token() {
        let scheme = &mut card["securitySchemes"]["bearer"];
        *scheme = json!({"httpAuthSecurityScheme": {"scheme": "Bearer"}});
        if version == Version::Legacy {
            scheme["type"] = "http".into();
            scheme["scheme"] = "Bearer".into();
        }
        card["security"] = json!([{"bearer": []}]);
        card["securityRequirements"] = json!([{"schemes": {"bearer": {"list": []}}}]);
    }
    card
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_describes_itself_but_claims_no_capability() {
        let mut info = AgentInfo::new("Ties knots.");
        info.card.insert("version".into(), json!("9"));
        info.card.insert(
            "capabilities".into(),
            json!({"stateTransitionHistory": true}),
        );
        let card = description("deckhand", &["code_review".into()], info);
        assert_eq!(card["version"], "9");
        assert_eq!(card["description"], "Ties knots.");
        assert_eq!(card["skills"][0]["id"], "code_review");
        assert_eq!(card["capabilities"], json!({}));
    }
}
