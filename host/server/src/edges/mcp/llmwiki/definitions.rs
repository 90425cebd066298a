//! What the tools are called, what they take, and which are listed.

use pontoon_plugin_api::Tool;
use serde_json::{Value, json};

use crate::http::App;
use crate::http::settings::ToolExposure;
use crate::shared::saved::tool_exposure;

pub(super) const RUN: &str = "llmwiki_agent_run";
pub(super) const LIST: &str = "llmwiki_list_sources";
pub(super) const READ: &str = "llmwiki_read";
pub(super) const CONTEXT: &str = "llmwiki_context";
pub(super) const SEARCH: &str = "llmwiki_search";
pub(super) const GRAPH: &str = "llmwiki_graph";
pub(super) const NEIGHBORS: &str = "llmwiki_graph_neighbors";
pub(super) const BUNDLE: &str = "llmwiki_source_bundle";
pub(super) const FIND_TOOLS: &str = "llmwiki_gateway_search_tools";
pub(super) const TOOL_DETAILS: &str = "llmwiki_gateway_get_tool_details";
pub(super) const CALL_TOOL: &str = "llmwiki_gateway_call_tool";

pub(super) const OF_A_SOURCE: [&str; 6] = [CONTEXT, SEARCH, READ, GRAPH, NEIGHBORS, BUNDLE];
const GATEWAY: [&str; 3] = [FIND_TOOLS, TOOL_DETAILS, CALL_TOOL];
pub const NAMES: &[&str] = &[
    RUN,
    LIST,
    CONTEXT,
    SEARCH,
    READ,
    GRAPH,
    NEIGHBORS,
    BUNDLE,
    FIND_TOOLS,
    TOOL_DETAILS,
    CALL_TOOL,
];

pub fn definitions(app: &App) -> Vec<Tool> {
    let exposure = tool_exposure(app);
    let listed = |name: &&str| {
        let is_listed = match exposure {
            ToolExposure::Minimal => [RUN, LIST, READ].contains(name),
            ToolExposure::Direct => !GATEWAY.contains(name),
            ToolExposure::Gateway => GATEWAY.contains(name),
            ToolExposure::Both => true,
        };
        define(name, exposure != ToolExposure::Minimal).unlisted(!is_listed)
    };
    NAMES.iter().map(listed).collect()
}

/// `in_full` adds the options that few callers need.
pub(super) fn define(name: &str, in_full: bool) -> Tool {
    let text = || json!({"type": "string"});
    let texts = || json!({"type": "array", "items": text()});
    let count = |most: u32, usual: u32| json!({"type": "integer", "minimum": 1, "maximum": most, "default": usual});
    let one_of = |choices: &[&str]| json!({"type": "string", "enum": choices});
    let direction = || one_of(&["both", "in", "out"]);
    let retrieval = || {
        let search = json!({"limit": count(50, 8), "snippetChars": {"type": "integer"}, "excludePageIds": texts(), "queryVariants": texts()});
        json!({
            "type": "object",
            "properties": {
                "schemaVersion": one_of(&["llmwiki.retrieval.v1"]),
                "searchMode": one_of(&["lexical", "literal", "vector", "hybrid"]),
                "fallback": one_of(&["lexical", "none"]),
                "search": {"type": "object", "properties": search},
            },
            "required": ["schemaVersion", "searchMode"],
        })
    };
    let question = || json!({"query": text(), "limit": count(50, 8), "retrieval": retrieval()});
    let tool_name = || json!({"type": "string", "description": "SOURCE/TOOL"});
    let (about, mut properties, required): (_, Value, &[&str]) = match name {
        RUN => {
            let mut mode = one_of(&["evidence-only", "delegated-runtime", "hybrid"]);
            mode["description"] = "evidence-only returns passages and asks no model".into();
            (
                "Answer a question from all knowledge sources, with citations.",
                json!({"query": text(), "mode": mode}),
                &["query"],
            )
        }
        CONTEXT => (
            "Get one source's evidence for a question, the pages that introduce it, and how they link.",
            question(),
            &["query"],
        ),
        SEARCH => (
            "Find the pages of one source that match a query, best first.",
            question(),
            &["query"],
        ),
        READ => (
            "Read a whole page of a knowledge source.",
            json!({"pageId": {"type": "string", "description": "A citation's id, or a path"}}),
            &["pageId"],
        ),
        GRAPH => (
            "Get the graph of one source's pages, tags and references.",
            json!({"limit": count(500, 120)}),
            &[],
        ),
        NEIGHBORS => (
            "Get the neighbours of some graph nodes or pages, in one source or several.",
            json!({"nodeIds": texts(), "depth": count(4, 1), "direction": direction(), "relations": texts(), "limit": count(500, 120)}),
            &["nodeIds"],
        ),
        BUNDLE => (
            "Describe one source: its size, what it can do and what it cites.",
            json!({}),
            &[],
        ),
        FIND_TOOLS => (
            "Find the tools that the knowledge sources offer.",
            json!({"query": text(), "limit": count(100, 20)}),
            &[],
        ),
        TOOL_DETAILS => (
            "Get the arguments of a source's tool.",
            json!({"name": tool_name()}),
            &["name"],
        ),
        CALL_TOOL => (
            "Call a source's tool.",
            json!({"name": tool_name(), "arguments": {"type": "object"}}),
            &["name"],
        ),
        _ => ("List the knowledge sources.", json!({}), &[]),
    };
    if OF_A_SOURCE.contains(&name) {
        properties["sourceId"] = text();
    } else if name == RUN && in_full {
        properties["retrieval"] = retrieval();
        properties["graphContext"] = json!({
            "type": "object",
            "description": "Adds the neighbours of the evidence to the graph",
            "properties": {"enabled": {"type": "boolean"}, "depth": count(4, 1), "direction": direction(), "relations": texts(), "limit": count(120, 40)},
        });
    }
    let mut schema = json!({"properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    Tool::new(name, about).input_schema(schema).read_only(true)
}
