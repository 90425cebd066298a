//! What a server offers, as it listed it.

use std::collections::HashSet;
use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::connection::Connection;
use crate::convert;

/// Ends a list whose cursor is always new.
const MOST_PAGES: usize = 200;
/// How long the tools wait for the other lists.
const MINOR_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lists {
    pub version: String,
    instructions: String,
    tools: Vec<Value>,
    prompts: Vec<Value>,
    templates: Vec<Value>,
    /// The first page of resources. None if the server has none, or could not list them.
    pub resources: Option<Object>,
    pub has_resources: bool,
    pub has_completions: bool,
}

impl Lists {
    /// Only a failure to list the tools is an error. The rest are worth less than those.
    pub async fn fetch(connection: &Connection, patience: Duration) -> Result<Self> {
        let (info, has) = (&connection.info, &connection.info.capabilities);
        let list = async |is_offered: bool, method: &str, key: &str| match is_offered {
            true => all_pages(connection, method, key).await,
            false => Ok(Vec::new()),
        };
        let has_resources = has.resources.is_some();
        let minor = async |is_offered: bool, method: &str, key: &str| {
            let listed = timeout(MINOR_TIMEOUT, list(is_offered, method, key)).await;
            listed.ok().and_then(Result::ok).unwrap_or_default()
        };
        let first_page = async {
            has_resources.then_some(())?;
            let page = connection.request("resources/list", Object::new());
            timeout(MINOR_TIMEOUT, page).await.ok()?.ok()
        };
        let (tools, prompts, templates, resources) = tokio::join!(
            timeout(patience, list(has.tools.is_some(), "tools/list", "tools")),
            minor(has.prompts.is_some(), "prompts/list", "prompts"),
            minor(
                has_resources,
                "resources/templates/list",
                "resourceTemplates"
            ),
            first_page,
        );
        let tools = tools.map_err(|_| {
            Error::new(
                ErrorKind::TimedOut,
                "the MCP server does not answer `tools/list`",
            )
            .hint("if it is only slow, raise its `start_timeout`")
        })?;
        Ok(Self {
            version: info
                .server_info
                .as_ref()
                .map(|it| it.version.clone())
                .unwrap_or_default(),
            instructions: info.instructions.clone().unwrap_or_default(),
            tools: tools?,
            prompts,
            templates,
            resources,
            has_resources,
            // The first revision had completions, but no capability for them.
            has_completions: has.completions.is_some() || info.protocol_version.as_str() < "2025",
        })
    }

    /// No call would ever start a server that offers nothing, so such lists are not cached.
    pub fn is_empty(&self) -> bool {
        self.tools.is_empty() && self.prompts.is_empty() && !self.has_resources
    }

    pub fn toolset(&self) -> Toolset {
        let template = |it| convert::resource(it, "uriTemplate");
        let templates: Vec<_> = self.templates.iter().filter_map(template).collect();
        let listed = self
            .resources
            .iter()
            .flat_map(|page| convert::resource_list(page).resources);
        let starts = templates.iter().filter_map(|it| it.uri.split('{').next());
        let prefixes = starts.map(String::from).chain(listed.map(|it| it.uri));
        Toolset::new(Vec::from_iter(self.tools.iter().filter_map(convert::tool)))
            .prompts(Vec::from_iter(
                self.prompts.iter().filter_map(convert::prompt),
            ))
            .instructions(&self.instructions)
            .resources(self.has_resources)
            .uri_prefixes(Vec::from_iter(prefixes.filter(|it| !it.is_empty())))
            .resource_templates(templates)
    }

    /// The tool as it was listed, or null.
    pub fn tool(&self, name: &str) -> &Value {
        let found = self.tools.iter().find(|it| it["name"] == name);
        found.unwrap_or(&Value::Null)
    }
}

/// Each item once. A later page that fails takes nothing from the earlier ones.
async fn all_pages(connection: &Connection, method: &str, key: &str) -> Result<Vec<Value>> {
    let (mut items, mut seen, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
    let mut params = Object::new();
    for number in 0..MOST_PAGES {
        let mut page = match connection.request(method, params).await {
            Ok(page) => page,
            Err(error) if error.rpc.is_none() => return Err(error),
            Err(error) if number == 0 && error.kind != ErrorKind::Unsupported => return Err(error),
            Err(error) => {
                tracing::debug!("`{method}` failed at page {number}: {error}");
                break;
            }
        };
        if let Some(Value::Array(listed)) = page.shift_remove(key) {
            let identity = |it: &Value| it.get("uriTemplate").unwrap_or(&it["name"]).to_string();
            items.extend(listed.into_iter().filter(|it| seen.insert(identity(it))));
        }
        match page.get("nextCursor").and_then(Value::as_str) {
            Some(next) if !next.is_empty() && cursors.insert(next.to_owned()) => {
                params = json!({"cursor": next}).into_field();
            }
            _ => break,
        }
    }
    Ok(items)
}
