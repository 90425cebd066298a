//! The graph commands. Each one's arguments are its tool's.

use std::process::ExitCode;

use anyhow::Context as _;
use console::style;
use pontoon_plugin_api::{ToolCall, TypedTool};
use pontoon_wiki_api::{self as api, CallOptions, Failure, GraphFormat, Outcome, WikiResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::show::{self, items, text};
use super::{Wikis, metrics};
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

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count pages, links, types and tags
    Stats,
    /// Show hubs, islands, overused sources and the balance of types
    Metrics,
    /// Show a page's fields and body
    GetNode(api::GetNode),
    /// Show a page's links
    GetEdges(Paged<api::GetEdges>),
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
    Usage(api::GetUsage),
    /// List recent edits
    History(api::ListChanges),
    /// Reverse an edit, or a whole run's edits
    Undo(Edit<api::UndoChange>),
    /// Write the graph as Mermaid, DOT or JSON
    Export(api::ExportGraph),
}

#[derive(clap::Args)]
pub struct Edit<T: clap::Args> {
    #[command(flatten)]
    arguments: T,
    /// Show a diff, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Paged<T: clap::Args> {
    #[command(flatten)]
    arguments: T,
    /// Skip this many, and show the next ones even if more match
    #[arg(long)]
    offset: Option<usize>,
}

impl<T: clap::Args + TypedTool + Serialize> Edit<T> {
    fn call(self) -> ToolCall {
        ToolCall::of(&self.arguments).with_arguments(&CallOptions {
            dry_run: Some(self.dry_run),
            ..CallOptions::default()
        })
    }
}

impl<T: clap::Args + TypedTool + Serialize> Paged<T> {
    fn call(self) -> ToolCall {
        ToolCall::of(&self.arguments).with_arguments(&CallOptions {
            offset: self.offset,
            ..CallOptions::default()
        })
    }
}

pub async fn run(wikis: &Wikis, command: Group) -> anyhow::Result<ExitCode> {
    let call = request(command, wikis.json)?;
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
        let is_shown = match tool.as_str() {
            api::GetMetrics::NAME => api::Metrics::deserialize(result).map(metrics::show).is_ok(),
            api::ListChanges::NAME => api::History::deserialize(result).map(history).is_ok(),
            api::ExportGraph::NAME => api::Export::deserialize(result).map(export).is_ok(),
            _ => false,
        };
        if !is_shown {
            changed_or_read(result);
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Reports `{error, message}` as llm-wiki-ops does, since scripts read it.
pub fn fail(failure: &Failure, json: bool) -> ExitCode {
    if json {
        eprintln!("{:#}", json!(failure));
    } else {
        (failure.warnings.iter()).for_each(|it| terminal::warning(harmless(it)));
        let label = format!("Error [{}]:", text(&json!(failure.error.code)));
        let message = harmless(&failure.error.message);
        eprintln!("{} {message}", style(label).red().bold().for_stderr());
    }
    ExitCode::FAILURE
}

fn request(command: Group, json: bool) -> anyhow::Result<ToolCall> {
    let command = match command {
        Group::Read { mut graph, limit } => {
            graph.arguments.limit = limit;
            return Ok(graph.call());
        }
        Group::Other(command) => command,
    };
    Ok(match command {
        Command::Stats => ToolCall::of(&api::GetStats {}),
        Command::Metrics => ToolCall::of(&api::GetMetrics {}),
        Command::GetNode(arguments) => ToolCall::of(&arguments),
        Command::GetEdges(paged) => paged.call(),
        Command::AddNode(mut edit) => {
            load_content(&mut edit.arguments.content)?;
            edit.call()
        }
        Command::UpdateNode(mut edit) => {
            load_content(&mut edit.arguments.content)?;
            edit.call()
        }
        Command::RenameNode(edit) => edit.call(),
        Command::MoveNode(edit) => edit.call(),
        Command::DeleteNode(edit) => edit.call(),
        Command::AddEdge(edit) => edit.call(),
        Command::RemoveEdge(edit) => edit.call(),
        Command::RebuildIndex(edit) => edit.call(),
        Command::ScanFreshness(arguments) => ToolCall::of(&arguments),
        Command::Usage(arguments) => ToolCall::of(&arguments),
        Command::History(arguments) => ToolCall::of(&arguments),
        Command::Undo(edit) => edit.call(),
        Command::Export(mut arguments) => {
            arguments.format = arguments.format.or((!json).then_some(GraphFormat::Mermaid));
            ToolCall::of(&arguments)
        }
    })
}

/// Replaces `-` with standard input, and `@FILE` with the file's text.
fn load_content(content: &mut Option<String>) -> anyhow::Result<()> {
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

fn export(export: api::Export) {
    match export {
        api::Export::Diagram(diagram) => terminal::print(harmless(&diagram)),
        api::Export::Graph(graph) => terminal::line(format_args!("{:#}", json!(graph))),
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
