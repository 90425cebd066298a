//! The protocol's seven tools, each of which answers as its HTTP route does.

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::refusal::{Answer, Refusal};
use super::served::Served;
use super::{about, graph, page, search};

#[derive(Clone, Copy)]
enum Operation {
    Context,
    Search,
    Read,
    Graph,
    Neighbors,
    Refs,
    Bundle,
}

pub(super) struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    operation: Operation,
    /// The optional operation of a source without which it is not listed.
    needs: Option<&'static str>,
}

const ALL: [Definition; 7] = [
    Definition {
        name: "llmwiki_context",
        description: "Start here. Gives the pages that best answer a question, the pages that introduce the source, and how they link. An empty query gives an overview.",
        operation: Operation::Context,
        needs: None,
    },
    Definition {
        name: "llmwiki_search",
        description: "Finds the pages that match a query, best first, each with its matching passages.",
        operation: Operation::Search,
        needs: None,
    },
    Definition {
        name: "llmwiki_read",
        description: "Reads a page by id or path. Give `query` or `sections` to get only part of a long one.",
        operation: Operation::Read,
        needs: Some("read"),
    },
    Definition {
        name: "llmwiki_graph",
        description: "Gives the source's pages, tags and references, and the links between them.",
        operation: Operation::Graph,
        needs: Some("graph"),
    },
    Definition {
        name: "llmwiki_graph_neighbors",
        description: "Gives what is linked to or from some pages, tags or references.",
        operation: Operation::Neighbors,
        needs: Some("neighbors"),
    },
    Definition {
        name: "llmwiki_source_refs",
        description: "Lists what the pages cite, and which pages cite each.",
        operation: Operation::Refs,
        needs: Some("refs"),
    },
    Definition {
        name: "llmwiki_source_bundle",
        description: "Says what the source is, what it can do and what it cites.",
        operation: Operation::Bundle,
        needs: None,
    },
];

pub(super) fn offered(served: &Served) -> impl Iterator<Item = &'static Definition> {
    ALL.iter()
        .filter(|tool| tool.needs.is_none_or(|operation| served.can(operation)))
}

pub(super) fn find(served: &Served, name: &str) -> Result<&'static Definition> {
    ALL.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let hint = pontoon_engine::suggest(name, offered(served).map(|tool| tool.name));
        Error::not_found(format!("there is no tool `{name}`")).hint(hint)
    })
}

impl Definition {
    pub async fn call(&self, served: Served, arguments: Object) -> Answer<Value> {
        let arguments = &Arguments::of_tool(arguments);
        let served = &served.narrowed(arguments)?;
        match self.operation {
            Operation::Context => Ok(json!(search::context(served, arguments).await?)),
            Operation::Search => Ok(json!(search::search(served, arguments).await?)),
            Operation::Read => {
                let id = arguments.text("page_id")?;
                let id = id.ok_or_else(|| arguments.refuse("page_id", "missing", "given"))?;
                match page::read(served, id, arguments).await {
                    Err(Refusal::Failed(error)) if error.kind == ErrorKind::NotFound => {
                        Ok(json!({"found": false}))
                    }
                    read => read,
                }
            }
            Operation::Graph => graph::whole(served, arguments).await,
            Operation::Neighbors => graph::neighborhood(served, arguments).await,
            Operation::Refs => Ok(about::references(served).await?),
            Operation::Bundle => Ok(about::bundle(served).await?),
        }
    }

    pub fn schema(&self) -> Object {
        let texts =
            |what: &str| json!({"type": "array", "items": {"type": "string"}, "description": what});
        let count = |least: u32, most: u32, usual: u32| json!({"type": "integer", "minimum": least, "maximum": most, "default": usual});
        let mut properties = match self.operation {
            Operation::Context | Operation::Search => json!({
                "query": {"type": "string", "description": "Plain words"},
                "limit": count(1, 30, 8),
                "mode": {"enum": ["lexical", "literal", "vector", "hybrid"], "type": "string", "description": "One that the source's capabilities list"},
                "query_variants": texts("Up to two other wordings"),
                "exclude_page_ids": texts("Ids or paths to leave out"),
                "snippet_chars": count(0, 2000, 280),
                "min_score": {"type": "number"},
                "fields": texts("The fields of each hit to return"),
            }),
            Operation::Read => json!({
                "page_id": {"type": "string", "description": "A hit's id or path"},
                "query": {"type": "string", "description": "Return only the sections about this"},
                "sections": texts("Headings, or their numbers in the outline"),
                "max_chars": {"type": "integer", "minimum": 200},
                "include_links": {"type": "boolean"},
                "fields": texts("The fields of the page to return"),
            }),
            Operation::Graph => json!({"limit": count(1, 2000, 100)}),
            Operation::Neighbors => json!({
                "seeds": texts("Node ids, page ids, titles or paths"),
                "depth": count(0, 4, 1),
                "direction": {"enum": ["both", "in", "out"], "type": "string"},
                "relations": texts("Follow only these, such as links_to"),
                "limit": count(1, 500, 50),
            }),
            Operation::Refs | Operation::Bundle => json!({}),
        };
        properties["include_drafts"] = json!({"type": "boolean", "description": "False hides drafts even where the host shows them"});
        let mut schema = Object::from_iter([
            ("type".into(), "object".into()),
            ("properties".into(), properties),
        ]);
        if matches!(self.operation, Operation::Read) {
            schema.insert("required".into(), json!(["page_id"]));
        }
        schema
    }
}
