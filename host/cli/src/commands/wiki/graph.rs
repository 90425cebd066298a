//! The graph commands. Each one's arguments are its tool's.

use std::process::ExitCode;

use anyhow::Context as _;
use console::style;
use serde::Serialize;
use serde_json::{Value, json};

use super::show::{self, items, text};
use super::{Wikis, metrics};
use crate::config::file::read_text;
use crate::terminal;

/// As under `graph`, where `read` is the subgraph's.
#[derive(clap::Subcommand)]
pub enum Group {
    /// Show pages and the links among them
    Read {
        #[command(flatten)]
        filter: Filter,
        /// The most pages [default: 200; at most 500]
        #[arg(long)]
        limit: Option<usize>,
        /// Skip this many, and show the next ones even if more match
        #[arg(long)]
        offset: Option<usize>,
    },
    #[command(flatten)]
    Other(Command),
}

#[derive(clap::Subcommand, Serialize)]
#[serde(tag = "tool", rename_all = "snake_case")]
pub enum Command {
    /// Count pages, links, types and tags
    #[serde(rename = "get_stats")]
    Stats,
    /// Show hubs, islands, overused sources and the balance of types
    Metrics,
    /// Show a page's fields and body
    GetNode { slug: String },
    /// Show a page's links
    GetEdges {
        slug: String,
        /// How many links away to go [default: 1; at most 5]
        #[arg(short, long = "depth")]
        k: Option<usize>,
        /// The most links [default: 100; at most 500]
        #[arg(long)]
        limit: Option<usize>,
        /// Skip this many, and show the next ones even if more match
        #[arg(long)]
        offset: Option<usize>,
    },
    /// Make a page
    AddNode {
        /// Its title, which also gives its slug
        #[arg(long)]
        title: String,
        #[command(flatten)]
        #[serde(flatten)]
        fields: Fields,
        /// What to do when another page has its slug
        #[arg(long, value_parser = ["append", "error"])]
        on_slug_conflict: Option<String>,
    },
    /// Change a page's fields or body
    UpdateNode {
        slug: String,
        /// A new title
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        #[serde(flatten)]
        fields: Fields,
        /// When its facts were last verified
        #[arg(long, value_name = "DATE")]
        checked: Option<String>,
        /// active or invalidated
        #[arg(long)]
        status: Option<String>,
        /// The page that takes its place
        #[arg(long, value_name = "SLUG")]
        superseded_by: Option<String>,
        /// active, condensed or skeleton
        #[arg(long)]
        compression: Option<String>,
    },
    /// Rename a page, and every link to it
    RenameNode {
        old_slug: String,
        new_slug: String,
        #[command(flatten)]
        #[serde(flatten)]
        dry: Dry,
    },
    /// Move a page to another folder, keeping every link
    MoveNode {
        slug: String,
        folder: String,
        #[command(flatten)]
        #[serde(flatten)]
        dry: Dry,
    },
    /// Delete a page, and turn links to it into text
    DeleteNode {
        slug: String,
        /// What becomes of the links [default: strikethrough]
        #[arg(long, value_parser = ["strikethrough", "plain-text", "remove"])]
        dangling_refs: Option<String>,
        #[command(flatten)]
        #[serde(flatten)]
        dry: Dry,
    },
    /// Link one page to another
    AddEdge {
        source: String,
        target: String,
        /// The heading to put the link under, as in "## Uses"
        #[arg(long, value_name = "HEADING")]
        context: Option<String>,
        /// What the link means, such as causes
        #[arg(long)]
        relation: Option<String>,
        #[command(flatten)]
        #[serde(flatten)]
        dry: Dry,
    },
    /// Remove one page's links to another
    RemoveEdge {
        source: String,
        target: String,
        #[command(flatten)]
        #[serde(flatten)]
        dry: Dry,
    },
    /// List every page in the index, keeping what people wrote there
    RebuildIndex(Dry),
    /// Show the pages whose facts are due to be checked
    ScanFreshness {
        /// Judge as if it were this day
        #[arg(long, value_name = "DATE")]
        today: Option<String>,
        /// Also show those due within this many days
        #[arg(long = "upcoming", value_name = "DAYS")]
        upcoming_days: Option<u32>,
    },
    /// Show the most and least used pages
    #[serde(rename = "usage_stats")]
    Usage {
        /// How far back to look [default: 30]
        #[arg(long)]
        days: Option<u32>,
        /// How many of the most used to show
        #[arg(long)]
        top: Option<usize>,
        /// How many of the least used to show
        #[arg(long)]
        bottom: Option<usize>,
        /// Count only this actor, such as cli or mcp
        #[arg(long)]
        actor: Option<String>,
    },
    /// List recent edits
    #[serde(rename = "list_changes")]
    History {
        /// The most to show [default: 20]
        #[arg(long)]
        limit: Option<usize>,
    },
    /// Reverse an edit, or a whole run's edits
    #[serde(rename = "undo_change")]
    Undo {
        /// From `history` [default: the latest that stands]
        id: Option<String>,
        #[command(flatten)]
        #[serde(flatten)]
        dry: Dry,
    },
    /// Write the graph as Mermaid, DOT or JSON
    #[serde(rename = "export_graph")]
    Export {
        /// [default: mermaid, or json with --json]
        #[arg(long, value_parser = ["mermaid", "dot", "json"])]
        #[serde(rename = "as")]
        format: Option<String>,
        #[command(flatten)]
        #[serde(flatten)]
        filter: Filter,
    },
}

#[derive(clap::Args, Serialize)]
pub struct Dry {
    /// Show a diff, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args, Serialize)]
pub struct Fields {
    /// Its type, which chooses its folder
    #[arg(long = "type")]
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Its body: text, - for standard input, or @FILE
    #[arg(long, allow_hyphen_values = true)]
    content: Option<String>,
    /// Separated by commas
    #[arg(long, value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// Separated by commas
    #[arg(long, value_delimiter = ',')]
    related: Option<Vec<String>>,
    /// Separated by commas
    #[arg(long, value_delimiter = ',')]
    sources: Option<Vec<String>>,
    /// When its facts held
    #[arg(long, value_name = "DATE")]
    as_of: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    dry: Dry,
}

#[derive(clap::Args, Serialize)]
pub struct Filter {
    /// Only pages of this type
    #[arg(long = "type")]
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Only pages with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only pages with this in their title or slug
    #[arg(long)]
    query: Option<String>,
    /// Only pages near this one
    #[arg(long, value_name = "SLUG")]
    center: Option<String>,
    /// How near, in links [default: 1; at most 5]
    #[arg(short, long = "depth")]
    k: Option<usize>,
}

pub async fn run(wikis: &Wikis, command: Group) -> anyhow::Result<ExitCode> {
    let (tool, arguments) = request(command, wikis.json)?;
    let entries = wikis.entries(&tool, arguments).await?;
    if let [only] = entries.as_slice()
        && let Some(error) = only.get("error")
    {
        return Ok(fail(error, wikis.json));
    }
    if wikis.json && entries.len() > 1 {
        let renamed = |entry: &Value| match entry.get("error") {
            Some(error) => json!({"wiki": entry["name"], "error": error}),
            None => json!({"wiki": entry["name"], "result": entry["result"]}),
        };
        terminal::json(&entries.iter().map(renamed).collect::<Value>())?;
        return Ok(ExitCode::SUCCESS);
    }
    let results: Vec<_> = entries
        .iter()
        .map(|it| {
            (
                text(&it["name"]).into_owned(),
                it.get("error").unwrap_or(&it["result"]).clone(),
            )
        })
        .collect();
    wikis.print(&results, |result| match tool.as_str() {
        _ if result.get("error").is_some() => show::outline(result, 0),
        "metrics" => metrics::show(result),
        "list_changes" => history(result),
        "export_graph" if result.is_string() => terminal::print(text(result)),
        "export_graph" => terminal::line(format_args!("{result:#}")),
        _ => changed_or_read(result),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Reports `{error, message}` as llm-wiki-ops does, since scripts read it.
pub fn fail(error: &Value, json: bool) -> ExitCode {
    if json {
        eprintln!("{error:#}");
    } else {
        (items(&error["warnings"]).iter()).for_each(|it| terminal::warning(text(it)));
        eprintln!(
            "{} {}",
            style(format!("Error [{}]:", text(&error["error"])))
                .red()
                .bold()
                .for_stderr(),
            text(&error["message"])
        );
    }
    ExitCode::FAILURE
}

fn request(command: Group, json: bool) -> anyhow::Result<(String, Value)> {
    let mut arguments = match command {
        Group::Read {
            filter,
            limit,
            offset,
        } => {
            let mut arguments = json!(filter);
            (arguments["tool"], arguments["limit"]) = ("read_graph".into(), limit.into());
            arguments["offset"] = offset.into();
            arguments
        }
        Group::Other(Command::Export {
            format: None,
            filter,
        }) => {
            json!(Command::Export {
                format: Some(if json { "json" } else { "mermaid" }.into()),
                filter
            })
        }
        Group::Other(command) => json!(command),
    };
    match arguments["content"]
        .as_str()
        .map(|content| (content, content.strip_prefix('@')))
    {
        Some(("-", _)) => {
            let content =
                std::io::read_to_string(std::io::stdin()).context("the content is not UTF-8")?;
            arguments["content"] = content.trim_start_matches('\u{feff}').into();
        }
        Some((_, Some(file))) => arguments["content"] = read_text(file.as_ref())?.into(),
        _ => {}
    }
    let tool = arguments
        .as_object_mut()
        .and_then(|arguments| arguments.shift_remove("tool"))
        .unwrap_or_default();
    Ok((text(&tool).into_owned(), arguments))
}

fn changed_or_read(result: &Value) {
    let mut rest = result.clone();
    let [diff, warnings] = ["diff", "warnings"].map(|key| {
        rest.as_object_mut()
            .and_then(|it| it.shift_remove(key))
            .unwrap_or_default()
    });
    show::outline(&rest, 0);
    for line in text(&diff).lines() {
        terminal::line(match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', b' ', ..] => style(line).bold(),
            [b'+', ..] => style(line).green(),
            [b'-', ..] => style(line).red(),
            [b'@', ..] => style(line).cyan(),
            _ => style(line),
        });
    }
    items(&warnings)
        .iter()
        .for_each(|warning| terminal::warning(text(warning)));
}

fn history(result: &Value) {
    let row = |change: &Value| {
        let (operations, state) = (
            items(&change["operations"]),
            if change["undone"] == true {
                " (undone)"
            } else {
                ""
            },
        );
        let more = if operations.len() > 1 {
            format!(" and {} more", operations.len() - 1)
        } else {
            String::new()
        };
        let what = format!("{}{more}{state}", text(&change["operations"][0]));
        json!({"id": change["id"], "time": change["time"], "actor": change["actor"], "files": items(&change["files"]).len(), "change": what})
    };
    show::table(
        &items(&result["changes"]).iter().map(row).collect(),
        ["id", "time", "actor", "files", "change"],
    );
}
