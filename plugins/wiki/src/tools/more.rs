//! `more_tools`, through which a client finds and uses the tools that its list leaves out.

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use serde_json::Value;

use super::WikiTools;
use super::definitions::{Definition, Handler};

const FOR_WRITERS: &str = "These write, so they are called by their own names. If your client cannot do that, \
    its owner can list them with `sets = [\"main\", \"edit\"]` under [adapters.wiki-tools.settings]:";

pub(super) async fn more(
    tools: &WikiTools,
    cx: &Context,
    asked: api::MoreTools,
    options: api::CallOptions,
) -> Result<ToolOutput> {
    // The host's own list, so that this is no way around a limit on the caller's tools.
    let allowed = cx.list_tools().await?;
    let is_offered = |definition: &&Definition| {
        let prefixed = api::prefixed(&tools.name, &definition.tool.name);
        !definition.tool.callbacks_only
            && !matches!(definition.handler, Handler::Embed | Handler::More)
            && allowed
                .iter()
                .any(|it| it.name == definition.tool.name || it.name == prefixed)
    };
    let open_wikis = tools.registry.all(cx);
    let mut offered = tools.usable(&open_wikis).filter(is_offered);
    let Some(name) = asked.name.filter(|it| !it.is_empty()) else {
        let unlisted = offered.filter(|it| !it.is_listed(&tools.settings));
        let (reading, writing): (Vec<_>, Vec<_>) =
            unlisted.map(|it| &it.tool).partition(|it| it.read_only);
        let parts = [
            ("Run one of these with `name` and `arguments`:", reading),
            (FOR_WRITERS, writing),
        ];
        let parts = parts.into_iter().filter(|(_, tools)| !tools.is_empty());
        let mut parts = parts.map(|(lead, tools)| {
            format!("{lead}\n{}", tools.into_iter().map(signature).join("\n"))
        });
        return Ok(ToolOutput::new(parts.join("\n\n")));
    };
    match offered.find(|it| it.tool.name == name) {
        None => Err(Error::not_found(format!("there is no tool `{name}`"))
            .hint("leave out `name` for a list")),
        Some(found) if !found.tool.read_only => Err(Error::denied(format!(
            "`{name}` writes, and this tool only reads"
        ))
        .hint("call it by its own name")),
        Some(_) => {
            let call = ToolCall::new(name).with_arguments(&options);
            Box::pin(tools.call(cx, call.with_arguments(&asked.arguments))).await
        }
    }
}

/// As `get_log(since?: string): The wiki's history.`
fn signature(tool: &Tool) -> String {
    let schema = Value::Object(tool.input_schema.clone());
    let is_required = |name: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|it| it.contains(&name.into()))
    };
    let argument = |(name, own): (&String, &Value)| {
        let kind = match own["enum"].as_array() {
            Some(choices) => choices.iter().filter_map(Value::as_str).join("|"),
            None => own["type"].as_str().unwrap_or("any").into(),
        };
        format!("{name}{}: {kind}", if is_required(name) { "" } else { "?" })
    };
    let mut arguments = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(argument);
    format!(
        "- {}({}): {}",
        tool.name,
        arguments.join(", "),
        tool.description
    )
}
