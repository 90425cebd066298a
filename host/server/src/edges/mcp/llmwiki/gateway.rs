//! Three tools that stand for every source's tools, for clients that want a short list.

use pontoon_engine::suggest;
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::definitions::source_tools;
use super::source::{self, SourceChoice};
use super::{BridgeTool, ToolRequest, output};
use crate::shared::arguments::number;
use crate::shared::llmwiki::tools::SourceTool;
use crate::shared::sources::listing::{SourceEntry, is_a2a};

const VERSION: &str = "llmwiki.agent-bridge.gateway-tools.v1";

#[derive(Deserialize, JsonSchema)]
pub(super) struct FindArguments {
    #[serde(default)]
    query: String,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 100))]
    limit: u32,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ToolName {
    /// SOURCE/TOOL
    #[schemars(extend("x-aliases" = ["toolName", "tool_name"]))]
    name: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct CallArguments {
    #[serde(flatten)]
    tool: ToolName,
    #[serde(default)]
    arguments: Object,
}

/// A tool of one source.
#[derive(Clone, Copy)]
struct BoundTool<'a> {
    entry: &'a SourceEntry,
    tool: SourceTool,
}

impl BoundTool<'_> {
    fn name(&self) -> String {
        format!("{}/{}", self.entry.descriptor.id, self.tool.name())
    }

    fn to_json(self, with_schema: bool) -> Value {
        let (tool, source) = (BridgeTool::Source(self.tool).define(), self.entry.view());
        let (descriptor, schema) = (source.descriptor.source, tool.object_schema());
        let mut view = json!({
            "name": self.name(),
            "toolName": tool.name,
            "description": tool.description,
            "sourceId": descriptor.id,
            "sourceName": descriptor.name,
            "sourceProtocol": descriptor.protocol,
            "sourceReadiness": source.readiness,
            "selected": descriptor.selected,
            "resultKey": tool.name,
            "readOnly": true,
            "sourceBound": true,
            "required": schema.get("required").unwrap_or(&Value::Array(Vec::new())),
        });
        if with_schema {
            view["inputSchema"] = schema.into();
        }
        view
    }
}

/// The tools of the sources that are ready, or of the one that is named.
fn catalog<'a>(request: &'a ToolRequest) -> Result<Vec<BoundTool<'a>>> {
    let named = request.arguments.parse::<SourceChoice>()?.source_id;
    let mut all = Vec::new();
    for entry in &request.entries {
        if let Ok(source) = &entry.source
            && named.as_ref().is_none_or(|id| *id == entry.descriptor.id)
        {
            let tools = source_tools().filter(|it| *it == SourceTool::Context || !is_a2a(source));
            all.extend(tools.map(|tool| BoundTool { entry, tool }));
        }
    }
    Ok(all)
}

/// A tool's bare name will do where only one source has it.
fn find<'a>(request: &'a ToolRequest, ToolName { name }: ToolName) -> Result<BoundTool<'a>> {
    let all = catalog(request)?;
    let is_named = |it: &&BoundTool| it.tool.name() == name || it.name() == name;
    if let [only] = Vec::from_iter(all.iter().filter(is_named))[..] {
        return Ok(*only);
    }
    let names: Vec<_> = all.iter().map(BoundTool::name).collect();
    let error = Error::invalid(format!("`{name}` does not name one tool of a ready source"));
    Err(error.hint(suggest(&name, names.iter().map(String::as_str))))
}

pub(super) fn search(request: &ToolRequest) -> Result<ToolOutput> {
    let FindArguments { query, limit } = request.arguments.parse()?;
    let (all, words) = (catalog(request)?, query.to_lowercase());
    // A word counts for more in a name than in a description.
    let score = |it: &BoundTool| -> usize {
        let name = format!("{} {}", it.name(), it.entry.descriptor.name).to_lowercase();
        let about = source::define(it.tool).0.to_lowercase();
        words
            .split_whitespace()
            .map(|word| 2 * usize::from(name.contains(word)) + usize::from(about.contains(word)))
            .sum()
    };
    let mut matched: Vec<_> = all.iter().map(|it| (score(it), it)).collect();
    matched.retain(|(score, _)| query.is_empty() || *score > 0);
    matched.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let best = matched.iter().take(limit as usize);
    let tools: Vec<_> = best.map(|(_, it)| it.to_json(false)).collect();
    let data = json!({
        "schemaVersion": VERSION,
        "query": query,
        "schemasIncluded": false,
        "tools": tools,
        "totalToolCount": all.len(),
        "matchedToolCount": matched.len(),
        "returnedToolCount": tools.len(),
    });
    Ok(output(None, "llmwiki_gateway_tool_search", data))
}

pub(super) fn details(request: &ToolRequest) -> Result<ToolOutput> {
    let tool = find(request, request.arguments.parse()?)?;
    let data = json!({"schemaVersion": VERSION, "tool": tool.to_json(true)});
    Ok(output(None, "llmwiki_gateway_tool_details", data))
}

pub(super) async fn call(mut request: ToolRequest<'_>) -> Result<ToolOutput> {
    let mut call: CallArguments = request.arguments.parse()?;
    let bound = find(&request, call.tool)?;
    let (tool, view) = (bound.tool, bound.to_json(false));
    crate::edges::mcp::tools::require_allowed(request.cx, tool.name())?;
    let source_id = bound.entry.descriptor.id.as_str();
    call.arguments.insert("sourceId".into(), source_id.into());
    request.arguments.values = call.arguments;
    let reply = source::call(&request, tool).await?;
    if reply.is_error {
        return Ok(reply);
    }
    let result = reply.data.and_then(|mut it| it.shift_remove(tool.name()));
    let data = json!({"schemaVersion": VERSION, "tool": view, "structuredKey": tool.name(), "result": result});
    Ok(output(Some(reply.text), "llmwiki_gateway_tool_call", data))
}
