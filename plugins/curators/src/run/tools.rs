//! The tools as a model sees them, and the way from its call to the work.

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::Run;
use super::readings::PageSeen;
use crate::rules::Rules;
use crate::text::{head, one_line, shortened};

pub(crate) struct Known {
    pub name: &'static str,
    pub description: &'static str,
    pub writes: bool,
}

const fn read(name: &'static str, description: &'static str) -> Known {
    Known {
        name,
        description,
        writes: false,
    }
}

const fn write(name: &'static str, description: &'static str) -> Known {
    Known {
        name,
        description,
        writes: true,
    }
}

const FOR_ALL: [&str; 6] = [
    "get_stats",
    "search_wiki",
    "read_graph",
    "get_node",
    "read_file",
    "list_directory",
];

static KNOWN: [Known; 20] = [
    read("get_stats", "Counts of pages, links, types and tags."),
    read(
        "search_wiki",
        "Search the pages' text. Use mode ranked for a topic in plain words.",
    ),
    read(
        "read_graph",
        "Pages and the links among them, by type, tag, words of the title, or within k links of a center.",
    ),
    read("get_node", "A page's fields and body, by slug or path."),
    read(
        "get_edges",
        "A page's links in and out, with their relations.",
    ),
    read("metrics", "Hubs, islands and overused sources."),
    read(
        "scan_freshness",
        "Pages whose facts are due to be checked, the most overdue first.",
    ),
    read("usage_stats", "The most and least used pages."),
    read(
        "read_file",
        "A file's lines, each after its number and a bar.",
    ),
    read("list_directory", "A folder's entries."),
    read(
        "web_search",
        "Search the web. Gives titles, addresses and excerpts.",
    ),
    write(
        "add_node",
        "Make a page in its type's folder, and list it in the index. content is the body alone.",
    ),
    write(
        "update_node",
        "Set a page's fields. A list or content that you give replaces the old one whole.",
    ),
    write("rename_node", "Rename a page, and every link to it."),
    write("delete_node", "Delete a page. Links to it become text."),
    write("add_edge", "Link one page to another, with a relation."),
    write("remove_edge", "Remove one page's links to another."),
    write(
        "rebuild_index",
        "List every page in the index under its type.",
    ),
    write(
        "write_file",
        "Write a whole Markdown page, frontmatter included.",
    ),
    write(
        "edit_file",
        "Replace one passage of a page. To add text, repeat the passage next to it in new_string.",
    ),
];

/// The wiki's arguments that a model has no use for. It cannot give them either.
const NOT_THE_MODELS: [&str; 6] = [
    "wiki",
    "dry_run",
    "offset",
    "on_slug_conflict",
    "note",
    "today",
];

/// The tools that all curators get, and these.
pub(crate) fn named(own: &[&str]) -> impl Iterator<Item = &'static Known> {
    KNOWN
        .iter()
        .filter(move |tool| FOR_ALL.contains(&tool.name) || own.contains(&tool.name))
}

/// What a call is about, in a few words.
pub(super) fn detail(call: &ToolCall) -> String {
    let keys = [
        "title", "slug", "old_slug", "new_slug", "source", "relation", "target", "path", "query",
        "center", "tag",
    ];
    let words: Vec<_> = keys
        .iter()
        .filter_map(|key| call.arguments.get(*key)?.as_str())
        .collect();
    shortened(&one_line(&words.join(" ")), 120)
}

impl Run {
    /// Without the right to write, no tool that writes is among them.
    pub(super) fn offer(&self, without: &[&str], rules: &dyn Rules) -> Vec<Tool> {
        let allowed = named(self.tools)
            .filter(|tool| !without.contains(&tool.name) && (self.cx.rights.write || !tool.writes));
        allowed
            .filter_map(|known| {
                let tool = Tool::new(known.name, known.description).read_only(!known.writes);
                Some(tool.input_schema(self.schema(known.name, rules)?))
            })
            .collect()
    }

    fn schema(&self, name: &str, rules: &dyn Rules) -> Option<Object> {
        if let Some(schema) = super::files::schema(name) {
            return Some(schema);
        } else if name == "web_search" {
            return Some(self.wiki.web_search()?.object_schema());
        }
        let mut schema = self.wiki.tool(name)?.object_schema();
        let properties = schema["properties"].as_object_mut()?;
        properties.retain(|key, _| !NOT_THE_MODELS.contains(&key.as_str()));
        for (key, description) in rules.edge_arguments().iter().filter(|_| name == "add_edge") {
            properties.insert(
                (*key).into(),
                json!({"type": "string", "description": description}),
            );
        }
        Some(schema)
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
        let known = tool
            .input_schema
            .get("properties")
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default();
        if let Some(key) = call.arguments.keys().find(|key| !known.contains_key(*key)) {
            let names: Vec<_> = known.keys().map(String::as_str).collect();
            return Err(
                Error::invalid(format!("`{}` has no argument `{key}`", call.name))
                    .hint(format!("it takes: {}", names.join(", "))),
            );
        }
        rules.prepare(self, &mut call);
        let arguments = Value::Object(call.arguments.clone());
        let text = match call.name.as_str() {
            _ if !tool.read_only => self.write_for_model(call, rules).await?,
            "read_file" => return self.read_file(call.parse()?, bytes).await,
            "list_directory" => self.list_directory(arguments).await?,
            "get_node" => return self.get_node(arguments, bytes).await,
            "search_wiki" => text_of(self.wiki.raw(&call.name, arguments).await?)?,
            "web_search" => {
                call.name = self
                    .wiki
                    .web_search()
                    .map(|tool| tool.name.clone())
                    .unwrap_or_default();
                text_of(self.cx.quiet().call_tool(call).await?)?
            }
            "read_graph" => outline(&self.wiki.call(&call.name, arguments).await?),
            name => self.wiki.call::<Value>(name, arguments).await?.to_string(),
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

    async fn get_node(&mut self, arguments: Value, bytes: usize) -> Result<String> {
        let mut node: Object = self.wiki.call("get_node", arguments).await?;
        let text = |value: Option<Value>| {
            value
                .and_then(|it| it.as_str().map(str::to_owned))
                .unwrap_or_default()
        };
        let (body, path) = (
            text(node.shift_remove("content")),
            text(node.get("path").cloned()),
        );
        let is_dream = node.get("type").is_some_and(|kind| kind == "dream");
        node.retain(|_, value| *value != "" && *value != json!([]));
        let lead = if is_dream {
            "This is a dream: a lead to follow up, and never evidence.\n"
        } else {
            ""
        };
        let shown = head(&body, bytes);
        let mut text = format!(
            "{lead}{}\n\n{shown}",
            shortened(&json!(node).to_string(), bytes)
        );
        let up_to = (shown.len() < body.len()).then(|| shown.matches('\n').count());
        if let Some(lines) = up_to {
            text += &format!(
                "\n[Cut. For the rest, use read_file on {path} from offset {}.]",
                lines + 1
            );
        }
        self.readings.show(PageSeen {
            path,
            body,
            is_dream,
            after: 0,
            up_to,
        });
        Ok(text)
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
fn outline(graph: &crate::wiki::Graph) -> String {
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
