//! Says what a plugin asks for, and how a new version differs from the old.

use std::collections::{BTreeMap, BTreeSet};

use pontoon_engine::plugins::{Request, Review};
use pontoon_plugin_api::{Effect, Tool};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::add::Origin;
use crate::terminal;

/// What a model is told of a tool, and what decides who may call it. It is stored with an approval.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolSummary {
    description: String,
    read_only: bool,
    input_schema: Value,
}

pub fn summary(tool: &Tool) -> (String, ToolSummary) {
    let summary = ToolSummary {
        description: tool.description.clone(),
        read_only: tool.read_only || tool.effect == Effect::ReadOnly,
        input_schema: json!(tool.input_schema),
    };
    (tool.name.clone(), summary)
}

pub fn show_request(name: &str, review: &Review) {
    let items: Vec<_> = review
        .grants
        .iter()
        .chain(&review.request.secrets)
        .map(|it| format!("  {it}"))
        .collect();
    let heading = match (&review.request.permissions, items.is_empty()) {
        _ if review.is_overridden => {
            format!("`{name}` runs as [plugins.{name}] in your settings says")
        }
        _ if review.is_remote => format!("`{name}` is a server at a URL, and runs nothing here"),
        (None, _) => {
            format!("`{name}` declares no permissions, so it is unconfined: it has all your rights")
        }
        (Some(_), true) => format!("`{name}` asks for nothing outside its own folders"),
        (Some(_), false) => format!("`{name}` asks for:"),
    };
    terminal::line(terminal::harmless(&heading));
    show(&items);
}

pub fn show(lines: &[String]) {
    lines
        .iter()
        .for_each(|line| terminal::line(terminal::harmless(line)));
}

fn items(request: &Request) -> Vec<String> {
    let entries = request.permissions.iter().flat_map(|it| it.entries());
    entries
        .map(|(right, entry)| format!("{right} {entry}"))
        .chain(request.secrets.iter().cloned())
        .collect()
}

pub fn of_version(old: Option<&Origin>, new: Option<&Origin>) -> Vec<String> {
    match (old, new) {
        (Some(old), Some(new)) if old.version != new.version => {
            vec![format!("version: {} -> {}", old.version, new.version)]
        }
        (_, Some(new)) => vec![format!("version: {}", new.version)],
        _ => Vec::new(),
    }
}

pub fn of_permissions(review: &Review) -> Vec<String> {
    let Some(earlier) = review
        .earlier
        .as_ref()
        .filter(|it| it.request.permissions.is_some())
    else {
        return Vec::new();
    };
    let [old, new] = [&earlier.request, &review.request].map(|it| BTreeSet::from_iter(items(it)));
    let added = new
        .difference(&old)
        .map(|it| format!("permission added: {it}"));
    let removed = old
        .difference(&new)
        .filter(|_| review.request.permissions.is_some());
    added
        .chain(removed.map(|it| format!("permission dropped: {it}")))
        .collect()
}

/// A description is an instruction to a model, so a changed one is shown whole.
pub fn of_tools(
    old: &BTreeMap<String, ToolSummary>,
    new: &BTreeMap<String, ToolSummary>,
) -> Vec<String> {
    let removed = old.keys().filter(|name| !new.contains_key(*name));
    let mut lines: Vec<_> = removed
        .map(|name| format!("tool removed: {name}"))
        .collect();
    for (name, now) in new {
        let Some(before) = old.get(name) else {
            lines.push(format!("tool added: {name}: {:?}", now.description));
            continue;
        };
        if before.description != now.description {
            lines.push(format!(
                "tool changed: {name}: {:?} -> {:?}",
                before.description, now.description
            ));
        }
        if before.input_schema != now.input_schema {
            lines.push(format!(
                "tool changed: {name}: its arguments are now {}",
                now.input_schema
            ));
        }
        if before.read_only != now.read_only {
            let state = if now.read_only { "now" } else { "no longer" };
            lines.push(format!(
                "tool changed: {name}: it is {state} marked read-only"
            ));
        }
    }
    lines
}
