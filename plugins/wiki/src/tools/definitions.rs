//! The reading tools. Every word here costs each client context, so there are few.

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::settings::{Set, ToolSettings};
use super::suggest::with_hints;
use super::{Response, View, browse, log, pages, report, search};
use crate::watched::WatchedWiki;

pub(super) struct Definition {
    pub name: &'static str,
    /// None for one that only the command line needs.
    pub set: Option<Set>,
    description: &'static str,
    schema: fn() -> Value,
    /// Whether it can work on a wiki. This must not wait for the index.
    pub works_on: fn(&WatchedWiki, &ToolSettings) -> bool,
    pub run: fn(&View<'_>, &ToolCall) -> Result<Response>,
}

const ANY: Definition = Definition {
    name: "",
    set: Some(Set::Browse),
    description: "",
    schema: || json!({}),
    works_on: |_, _| true,
    run: report::info,
};

pub(super) static ALL: [Definition; 12] = [
    Definition {
        name: "get_index",
        set: Some(Set::Read),
        description: "The wiki's catalogue. Start here to see what it covers.",
        run: browse::index,
        ..ANY
    },
    Definition {
        name: "find_page",
        set: Some(Set::Read),
        description: "The one page that is about a topic, in full, and the names of the runners-up.",
        schema: || json!({"required": ["topic"], "properties": {"topic": {"type": "string"}, "page_type": {"type": "string"}}}),
        run: |view, call| with_hints(view, call, pages::find),
        ..ANY
    },
    Definition {
        name: "search_wiki",
        set: Some(Set::Read),
        description: "Search the pages' text. literal and regex give every matching line; ranked gives the best \
                      passages for a question in plain words. By default: literal, or ranked if that finds nothing.",
        schema: || {
            json!({"required": ["query"], "properties": {
                "query": {"type": "string"},
                "mode": {"type": "string", "enum": ["literal", "regex", "ranked"]},
                "case_sensitive": {"type": "boolean"},
                "page_type": {"type": "string"},
                "limit": {"type": "integer"},
            }})
        },
        run: |view, call| with_hints(view, call, search::search),
        ..ANY
    },
    Definition {
        name: "read_page",
        set: Some(Set::Read),
        description: "A page by its name, path or [[wikilink]], with the pages that link to it.",
        schema: || {
            json!({"required": ["name"], "properties": {
                "name": {"type": "string"},
                "section": {"type": "string", "description": "Only this heading's part"},
                "lines": {"type": "string", "description": "Only these lines of the file, as 10-40"},
            }})
        },
        run: pages::read,
        ..ANY
    },
    Definition {
        name: "list_pages",
        description: "Pages with their descriptions, by type or tags.",
        schema: || {
            json!({"properties": {
                "page_type": {"type": "string"},
                "tags": {"type": "array", "items": {"type": "string"}},
                "match": {"type": "string", "enum": ["and", "or"]},
            }})
        },
        run: |view, call| with_hints(view, call, browse::list_pages),
        ..ANY
    },
    Definition {
        name: "list_types",
        description: "The types of page, with counts.",
        run: browse::list_types,
        ..ANY
    },
    Definition {
        name: "list_tags",
        description: "The tags, with counts.",
        schema: || json!({"properties": {"page_type": {"type": "string"}}}),
        run: |view, call| with_hints(view, call, browse::list_tags),
        ..ANY
    },
    Definition {
        name: "get_log",
        description: "The wiki's history, newest first.",
        schema: || json!({"properties": {"since": {"type": "string", "description": "YYYY-MM-DD"}, "limit": {"type": "integer"}}}),
        works_on: |watched, _| watched.has_special("log.md"),
        run: log::log,
        ..ANY
    },
    Definition {
        name: "read_source",
        description: "A raw source document that a page cites. For a folder, its files.",
        schema: || json!({"required": ["path"], "properties": {"path": {"type": "string"}}}),
        works_on: |watched, _| watched.has(&watched.options.raw_dir),
        run: browse::source,
        ..ANY
    },
    Definition {
        name: "get_overview",
        description: "The wiki's own summary of what it knows.",
        works_on: |watched, settings| watched.has_special(&settings.overview_file),
        run: browse::overview,
        ..ANY
    },
    Definition {
        name: "validate_wiki",
        set: Some(Set::Validate),
        description: "Errors, warnings and notes on frontmatter, links and the index, by file and line.",
        schema: || json!({"properties": {"path": {"type": "string", "description": "Only this page or folder"}, "limit": {"type": "integer"}}}),
        run: report::validate,
        ..ANY
    },
    Definition {
        name: "wiki_info",
        set: None,
        description: "What was found in a wiki's folder.",
        ..ANY
    },
];

impl Definition {
    pub fn tool(&self) -> Tool {
        let tool = Tool::new(self.name, self.description).input_schema((self.schema)());
        with_argument(tool, "offset", json!({"type": "integer"})).read_only(true)
    }
}

pub(super) fn ask() -> Tool {
    Tool::new("ask", "Have a model read the wiki and answer a question, citing [[pages]]. Slower than reading it yourself, but it spares your context.")
        .input_schema(json!({"required": ["question"], "properties": {"question": {"type": "string"}}}))
        .read_only(true)
}

/// Adds an optional argument to a tool.
pub(super) fn with_argument(mut tool: Tool, name: &str, schema: Value) -> Tool {
    tool.input_schema = tool.object_schema();
    tool.input_schema["properties"][name] = schema;
    tool
}
