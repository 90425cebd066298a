//! Three tools that stand for every source's tools, for clients that want a short list.

use pontoon_engine::suggest;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::definitions::{CONTEXT, FIND_TOOLS, OF_A_SOURCE, define};
use super::{count, output, source};
use crate::http::App;
use crate::shared::fields::{field, text};
use crate::shared::sources::listing::{Entry, is_a2a};

const VERSION: &str = "llmwiki.agent-bridge.gateway-tools.v1";

/// A tool of one source.
#[derive(Clone, Copy)]
struct Bound<'a> {
    entry: &'a Entry,
    tool: &'static str,
}

impl Bound<'_> {
    fn name(&self) -> String {
        format!("{}/{}", self.entry.descriptor.id, self.tool)
    }

    fn to_json(self, with_schema: bool) -> Value {
        let (tool, source) = (define(self.tool, true), self.entry.to_json());
        let mut schema = Value::from(tool.object_schema());
        let mut view = json!({
            "name": self.name(),
            "toolName": self.tool,
            "description": tool.description,
            "sourceId": source["id"],
            "sourceName": source["name"],
            "sourceProtocol": source["protocol"],
            "sourceReadiness": source["readiness"],
            "selected": source["selected"],
            "resultKey": self.tool,
            "readOnly": true,
            "sourceBound": true,
            "required": schema.get("required").unwrap_or(&json!([])),
        });
        if with_schema {
            schema["properties"]
                .as_object_mut()
                .map(|it| it.shift_remove("sourceId"));
            view["inputSchema"] = schema;
        }
        view
    }
}

/// The tools of the sources that are ready, or of the one that is named.
fn catalog<'a>(entries: &'a [Entry], arguments: &Object) -> Vec<Bound<'a>> {
    let named = text(arguments, &["sourceId", "source_id"]);
    let entries = entries
        .iter()
        .filter(|entry| named.is_none_or(|id| id == entry.descriptor.id));
    let all = entries.flat_map(|entry| OF_A_SOURCE.map(|tool| Bound { entry, tool }));
    all.filter(|it| {
        it.entry
            .source
            .as_ref()
            .is_ok_and(|source| it.tool == CONTEXT || !is_a2a(source))
    })
    .collect()
}

/// A tool's bare name will do where only one source has it.
fn find<'a>(entries: &'a [Entry], arguments: &Object) -> Result<Bound<'a>> {
    let name = text(arguments, &["name", "toolName", "tool_name"]).ok_or_else(|| {
        Error::invalid("`name` is missing").hint(format!("{FIND_TOOLS} lists the names"))
    })?;
    let all = catalog(entries, arguments);
    match all
        .iter()
        .filter(|it| it.tool == name || it.name() == name)
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(*only),
        _ => {
            let names: Vec<_> = all.iter().map(Bound::name).collect();
            Err(
                Error::invalid(format!("`{name}` does not name one tool of a ready source"))
                    .hint(suggest(name, names.iter().map(String::as_str))),
            )
        }
    }
}

pub(super) fn search(entries: &[Entry], arguments: &Object) -> Result<ToolOutput> {
    let (query, limit) = (
        text(arguments, &["query"]).unwrap_or_default(),
        count(arguments, "limit", 20, 100)?,
    );
    let (all, words) = (catalog(entries, arguments), query.to_lowercase());
    // A word counts for more in a name than in a description.
    let score = |it: &Bound| -> usize {
        let name = format!("{} {}", it.name(), it.entry.descriptor.name).to_lowercase();
        let about = define(it.tool, false).description.to_lowercase();
        words
            .split_whitespace()
            .map(|word| 2 * usize::from(name.contains(word)) + usize::from(about.contains(word)))
            .sum()
    };
    let mut matched: Vec<_> = all
        .iter()
        .map(|it| (score(it), it))
        .filter(|(score, _)| query.is_empty() || *score > 0)
        .collect();
    matched.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let tools: Vec<_> = matched
        .iter()
        .take(limit as usize)
        .map(|(_, it)| it.to_json(false))
        .collect();
    let data = json!({
        "schemaVersion": VERSION,
        "query": query,
        "schemasIncluded": false,
        "tools": tools,
        "totalToolCount": all.len(),
        "matchedToolCount": matched.len(),
        "returnedToolCount": tools.len(),
    });
    Ok(output(
        data.to_string(),
        "llmwiki_gateway_tool_search",
        data,
    ))
}

pub(super) fn details(entries: &[Entry], arguments: &Object) -> Result<ToolOutput> {
    let data = json!({"schemaVersion": VERSION, "tool": find(entries, arguments)?.to_json(true)});
    Ok(output(
        data.to_string(),
        "llmwiki_gateway_tool_details",
        data,
    ))
}

pub(super) async fn call(
    app: &App,
    cx: &Context,
    entries: &[Entry],
    arguments: &Object,
) -> Result<ToolOutput> {
    let bound = find(entries, arguments)?;
    let given =
        field(arguments, &["arguments"]).map_or(Some(Object::new()), |it| it.as_object().cloned());
    let mut given = given.ok_or_else(|| Error::invalid("`arguments` must be an object"))?;
    given.insert("sourceId".into(), bound.entry.descriptor.id.as_str().into());
    let reply = source::call(app, cx, bound.tool, entries, &given).await?;
    if reply.is_error {
        return Ok(reply);
    }
    let result = reply
        .data
        .and_then(|mut data| data.shift_remove(bound.tool));
    let data = json!({"schemaVersion": VERSION, "tool": bound.to_json(false), "structuredKey": bound.tool, "result": result});
    Ok(output(reply.text, "llmwiki_gateway_tool_call", data))
}
