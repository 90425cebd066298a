//! The graph commands. Each one's arguments are its tool's.

use std::process::ExitCode;

use anyhow::Context as _;
use console::style;
use pontoon_plugin_api::{ToolCall, TypedTool};
use pontoon_wiki_api::{self as api, Failure, GraphFormat, Outcome, WikiResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::show::{self, items, text};
use super::{Wikis, edit, metrics};
use crate::config::file::read_text;
use crate::terminal::{self, harmless};

/// As under `graph`, where `read` is the subgraph's.
#[derive(clap::Subcommand)]
pub enum Group {
    /// Show pages and the links among them
    Read {
        #[command(flatten)]
        graph: Paged<api::ReadGraph>,
        /// The most pages [default: 200; at most 500]
        #[arg(long)]
        limit: Option<usize>,
    },
    #[command(flatten)]
    Other(Command),
}

/// Serialised, a command is the call of its tool.
#[derive(clap::Subcommand, Serialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum Command {
    /// Count pages, links, types and tags
    #[serde(rename = "get_stats")]
    Stats,
    /// Show hubs, islands, overused sources and the balance of types
    Metrics,
    /// Show a page's fields and body
    GetNode(api::GetNode),
    /// Show a page's links
    GetEdges(Paged<api::GetEdges>),
    /// Rename or move a page, an attachment or a folder, keeping every link
    #[serde(rename = "move_page")]
    Move(Edit<api::MovePage>),
    /// Merge one page into another, with its links
    #[serde(rename = "merge_pages")]
    Merge(Edit<api::MergePages>),
    /// Make a page
    AddNode(Edit<api::AddNode>),
    /// Change a page's fields or body
    UpdateNode(Edit<api::UpdateNode>),
    /// Rename a page, and every link to it
    RenameNode(Edit<api::RenameNode>),
    /// Move a page to another folder, keeping every link
    MoveNode(Edit<api::MoveNode>),
    /// Delete a page, and turn links to it into text
    DeleteNode(Edit<api::DeleteNode>),
    /// Link one page to another
    AddEdge(Edit<api::AddEdge>),
    /// Remove one page's links to another
    RemoveEdge(Edit<api::RemoveEdge>),
    /// List every page in the index, keeping what people wrote there
    RebuildIndex(Edit<api::RebuildIndex>),
    /// Show the pages whose facts are due to be checked
    ScanFreshness(api::ScanFreshness),
    /// Show the most and least used pages
    #[serde(rename = "usage_stats")]
    Usage(api::GetUsage),
    /// List recent edits
    #[serde(rename = "list_changes")]
    History(api::ListChanges),
    /// Reverse an edit, or a whole run's edits
    #[serde(rename = "undo_change")]
    Undo(Edit<api::UndoChange>),
    /// Write the graph as Mermaid, DOT or JSON
    #[serde(rename = "export_graph")]
    Export(api::ExportGraph),
}

#[derive(clap::Args, Serialize)]
pub struct Edit<T: clap::Args> {
    #[command(flatten)]
    #[serde(flatten)]
    arguments: T,
    /// Show a diff, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args, Serialize)]
pub struct Paged<T: clap::Args> {
    #[command(flatten)]
    #[serde(flatten)]
    arguments: T,
    /// Skip this many, and show the next ones even if more match
    #[arg(long)]
    offset: Option<usize>,
}

pub async fn run(wikis: &Wikis, command: Group) -> anyhow::Result<ExitCode> {
    carry_out(wikis, request(command, wikis.json)?).await
}

pub async fn edit(wikis: &Wikis, args: edit::Args) -> anyhow::Result<ExitCode> {
    let options = api::CallOptions {
        dry_run: Some(args.dry_run),
        ..Default::default()
    };
    carry_out(wikis, ToolCall::of(&args.edit()?).with_arguments(&options)).await
}

async fn carry_out(wikis: &Wikis, call: ToolCall) -> anyhow::Result<ExitCode> {
    let tool = call.name.clone();
    let results: Vec<WikiResult<Value>> = wikis.results(call).await?;
    if let [only] = results.as_slice()
        && let Outcome::Error(failure) = &only.outcome
    {
        return Ok(fail(failure, wikis.json));
    }
    if wikis.json && results.len() > 1 {
        let labelled = results.into_iter().map(WikiResult::labelled);
        terminal::json(&Vec::from_iter(labelled))?;
        return Ok(ExitCode::SUCCESS);
    }
    let results = results.into_iter().map(|it| match it.outcome {
        Outcome::Result(result) => (it.name.unwrap_or_default(), result),
        Outcome::Error(failure) => (it.name.unwrap_or_default(), json!(failure)),
    });
    wikis.print(&Vec::from_iter(results), |result| {
        let shown = match tool.as_str() {
            api::GetMetrics::NAME => api::Metrics::deserialize(result).map(metrics::show).ok(),
            api::ListChanges::NAME => api::History::deserialize(result).map(history).ok(),
            api::ExportGraph::NAME => result.get("error").is_none().then(|| export(result)),
            _ => None,
        };
        if shown.is_none() {
            changed_or_read(result);
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Reports `{error, message}` as llm-wiki-ops does, since scripts read it.
pub fn fail(failure: &Failure, json: bool) -> ExitCode {
    if json {
        let text = serde_json::to_string_pretty(failure).unwrap_or_default();
        eprintln!("{text}");
    } else {
        (failure.warnings.iter()).for_each(|it| terminal::warning(harmless(it)));
        let label = format!("Error [{}]:", failure.error.code);
        let message = harmless(&failure.error.message);
        eprintln!("{} {message}", style(label).red().bold().for_stderr());
    }
    ExitCode::FAILURE
}

fn request(command: Group, json: bool) -> anyhow::Result<ToolCall> {
    let mut command = match command {
        Group::Read { mut graph, limit } => {
            graph.arguments.limit = limit;
            return Ok(ToolCall::new(api::ReadGraph::NAME).with_arguments(&graph));
        }
        Group::Other(command) => command,
    };
    match &mut command {
        Command::AddNode(edit) => load_content(&mut edit.arguments.content)?,
        Command::UpdateNode(edit) => load_content(&mut edit.arguments.content)?,
        Command::Export(export) if !json => {
            export.format = export.format.or(Some(GraphFormat::Mermaid))
        }
        _ => {}
    }
    let call: ToolCall = serde_json::from_value(serde_json::to_value(command)?)?;
    // Flags that were not given are left out.
    Ok(ToolCall::new(call.name).with_arguments(&call.arguments))
}

/// Replaces `-` with standard input, and `@FILE` with the file's text.
pub fn load_content(content: &mut Option<String>) -> anyhow::Result<()> {
    let Some(content) = content else {
        return Ok(());
    };
    if content == "-" {
        let input =
            std::io::read_to_string(std::io::stdin()).context("the content is not UTF-8")?;
        *content = input.trim_start_matches('\u{feff}').into();
    } else if let Some(file) = content.strip_prefix('@') {
        *content = read_text(file.as_ref())?;
    }
    Ok(())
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

fn export(export: &Value) {
    match export {
        Value::String(diagram) => terminal::print(harmless(diagram)),
        graph => terminal::line(format_args!("{graph:#}")),
    }
}

fn history(history: api::History) {
    let row = |change: api::HistoryEntry| {
        let mut what = change.operations.first().cloned().unwrap_or_default();
        if change.operations.len() > 1 {
            what += &format!(" and {} more", change.operations.len() - 1);
        }
        what.extend(change.undone.then_some(" (undone)"));
        let files = change.files.len().to_string();
        [change.id, change.time, change.actor, files, what]
    };
    let rows = history.changes.into_iter().map(row);
    show::table(["id", "time", "actor", "files", "change"], rows);
}
