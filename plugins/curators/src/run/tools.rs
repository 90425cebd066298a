//! The tools as a model sees them, and the way from its call to the work.

use std::sync::LazyLock;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, CallOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Run;
use super::files::{EditFile, ListFolder, ReadLines, WriteFile};
use super::pages::ReadNode;
use crate::rules::Rules;
use crate::text::head;
use crate::web::WebSearch;

const FOR_ALL: [&str; 9] = [
    Finish::NAME,
    api::GetStats::NAME,
    api::SearchWiki::NAME,
    api::ReadGraph::NAME,
    api::GetNode::NAME,
    ReadLines::NAME,
    ListFolder::NAME,
    WriteFile::NAME,
    EditFile::NAME,
];

/// The wiki's arguments that a model has no use for, by tool. It cannot give them either.
const NOT_THE_MODELS: [(&str, &[&str]); 5] = [
    (api::AddNode::NAME, &["on_slug_conflict"]),
    (api::AddEdge::NAME, &["note"]),
    (api::ScanFreshness::NAME, &["today"]),
    // `edit_file` and `write_file` do these.
    (api::EditPage::NAME, &["replace", "content", "unset"]),
    (
        api::SearchWiki::NAME,
        &[
            "where",
            "folder",
            "tags",
            "modified_since",
            "modified_before",
            "open_tasks",
        ],
    ),
];

/// End the run with your report. Call it last in the turn of your last writes; if one fails, you get another turn.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Finish {
    pub report: String,
}

api::tools! {
    "finish", ReadOnly: Finish => String;
}

/// Where a curator's model needs other advice than a client, the description is its own.
static KNOWN: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        api::GetStats::tool(),
        api::SearchWiki::tool().description("Search the pages' text. Use mode ranked for a topic in plain words."),
        api::ReadGraph::tool(),
        ReadNode::tool(),
        api::GetEdges::tool().description("A page's links in and out, with their relations."),
        api::GetMetrics::tool(),
        api::ScanFreshness::tool().description("Pages whose facts are due to be checked, the most overdue first."),
        api::GetUsage::tool(),
        ReadLines::tool(),
        ListFolder::tool(),
        WebSearch::tool(),
        api::AddNode::tool().description(
            "Make a page in its type's folder, and list it in the index. content is the body alone.",
        ),
        api::UpdateNode::tool().description(
            "Set a page's fields. A list or content that you give replaces the old one whole.",
        ),
        api::EditPage::tool().description("Add lines at the end of a page or a section, or set fields."),
        api::RenameNode::tool(),
        api::DeleteNode::tool(),
        api::AddEdge::tool().description("Link one page to another, with a relation."),
        api::RemoveEdge::tool(),
        api::RebuildIndex::tool(),
        WriteFile::tool(),
        EditFile::tool(),
        Finish::tool(),
    ]
});

/// The tools that all curators get, and these.
pub(crate) fn named(own: &[&str]) -> impl Iterator<Item = &'static Tool> {
    let is_named = move |name: &str| FOR_ALL.contains(&name) || own.contains(&name);
    KNOWN.iter().filter(move |tool| is_named(&tool.name))
}

impl Run {
    /// Without the right to write, no tool that writes is among them.
    pub(super) fn offer(&self, without: &[&str], rules: &dyn Rules) -> Vec<Tool> {
        named(self.tools)
            .filter(|tool| !without.contains(&tool.name.as_str()))
            .filter(|tool| self.cx.rights.write || tool.read_only)
            .filter_map(|tool| self.adapted(tool.clone(), rules))
            .collect()
    }

    /// None if the host does not offer this caller what the tool needs.
    fn adapted(&self, mut tool: Tool, rules: &dyn Rules) -> Option<Tool> {
        match tool.name.as_str() {
            ReadLines::NAME
            | ListFolder::NAME
            | WriteFile::NAME
            | EditFile::NAME
            | Finish::NAME => {
                return Some(tool);
            }
            WebSearch::NAME => {
                return Some(tool.input_schema(self.wiki.web_search()?.object_schema()));
            }
            name => self.wiki.tool(name)?,
        };
        let properties = tool.input_schema.get_mut("properties")?.as_object_mut()?;
        let hidden = NOT_THE_MODELS
            .iter()
            .find(|it| it.0 == tool.name)
            .map_or(&[][..], |it| it.1);
        properties.retain(|key, _| !hidden.contains(&key.as_str()));
        if tool.name == api::AddEdge::NAME {
            for (key, description) in rules.edge_arguments() {
                api::add_argument(&mut tool, key, "string", Some(description));
            }
        }
        Some(tool)
    }

    pub(super) async fn carry_out(
        &mut self,
        offered: &[Tool],
        mut call: ToolCall,
        rules: &mut dyn Rules,
        bytes: usize,
    ) -> Result<String> {
        let Some(tool) = offered.iter().find(|tool| tool.name == call.name) else {
            let names: Vec<_> = offered.iter().map(|tool| tool.name.as_str()).collect();
            let why = if self.cx.rights.write {
                ""
            } else {
                ", which only reports and changes nothing"
            };
            return Err(
                Error::denied(format!("`{}` is not offered in this run{why}", call.name))
                    .hint(format!("use {}", names.join(", "))),
            );
        };
        // Models send null for what they mean to leave out.
        call.arguments
            .retain(|key, value| !value.is_null() && key != "on_slug_conflict");
        tool.refuse_unknown_arguments(&call, &[])?;
        rules.prepare(self, &mut call);
        let (wiki, options) = (&self.wiki, CallOptions::default());
        let text = match call.name.as_str() {
            _ if !tool.read_only => self.write_for_model(call, rules).await?,
            ReadLines::NAME => return self.read_file(call.parse()?, bytes).await,
            ListFolder::NAME => self.list_directory(call.parse()?).await?,
            api::GetNode::NAME => return self.get_node(call.parse()?, bytes).await,
            api::SearchWiki::NAME => self.search(call.parse()?).await?,
            Finish::NAME => call.parse().map(|_: Finish| "Noted.".into())?,
            WebSearch::NAME => {
                call.name = wiki
                    .web_search()
                    .map(|it| it.name.clone())
                    .unwrap_or_default();
                let found = text_of(self.cx.quiet().call_tool(call).await?);
                found.inspect_err(|error| self.warn(format!("a web search failed: {error}")))?
            }
            api::ReadGraph::NAME => outline(&wiki.data(call, options).await?),
            _ => wiki.data::<Value>(call, options).await?.to_string(),
        };
        Ok(match head(&text, bytes) {
            start if start.len() < text.len() => format!(
                "{start}\n[Cut at {} of {} bytes. Ask for less.]",
                start.len(),
                text.len()
            ),
            _ => text,
        })
    }
}

fn text_of(output: ToolOutput) -> Result<String> {
    if output.is_error {
        Err(Error::failed(output.text))
    } else {
        Ok(output.text)
    }
}

/// A subgraph in a fraction of the room that its JSON takes.
fn outline(graph: &api::Subgraph) -> String {
    let nodes = graph.nodes.iter().map(|node| {
        let marks = [
            ("as_of", &node.as_of),
            ("checked", &node.checked),
            ("compression", &node.compression),
            ("status", &node.status),
        ];
        let marks = marks
            .iter()
            .filter_map(|(key, value)| Some(format!(", {key} {}", value.as_ref()?)));
        format!(
            "{} | {} | {}{}\n",
            node.slug,
            node.title,
            node.kind,
            marks.collect::<String>()
        )
    });
    let edges = graph.edges.iter().map(|edge| {
        format!(
            "{} -{}-> {}\n",
            edge.source,
            edge.relation.as_deref().unwrap_or_default(),
            edge.target
        )
    });
    format!(
        "{} pages (slug | title | type):\n{}\n{} links:\n{}",
        graph.nodes.len(),
        nodes.collect::<String>(),
        graph.edges.len(),
        edges.collect::<String>()
    )
}
