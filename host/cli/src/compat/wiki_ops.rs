//! `pontoon as llm-wiki-ops` and `pontoon as wiki-graph-mcp`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use serde_json::json;

use crate::args::Common;
use crate::commands::wiki::{self, graph, select};
use crate::commands::{self, mcp};
use crate::config::{Layer, Loader, wikis};
use crate::terminal;

/// Pontoon, standing in for llm-wiki-ops
#[derive(Parser)]
#[command(version)]
struct Ops {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Subcommand)]
enum Command {
    /// The graph commands, which also work without this word
    #[command(subcommand)]
    Graph(graph::Group),
    #[command(flatten)]
    Bare(graph::Group),
    #[command(flatten)]
    Select(select::Command),
}

/// Pontoon, standing in for wiki-graph-mcp
#[derive(Parser)]
#[command(version)]
struct Server {
    /// A path, or a name under WIKIS_ROOT [default: SELECTED_WIKI]
    #[arg(long)]
    wiki: Option<String>,
}

pub fn main(line: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let Ops { command, common } = Ops::parse_from(line);
    let outcome = commands::block_on(false, async {
        match command {
            Command::Select(command) => select::run(&common, command),
            Command::Graph(command) | Command::Bare(command) => {
                let mut loader = select::settings(&common)?;
                set(&mut loader, "log_reads", json!(true));
                wiki::run_on(loader, wiki::Command::Graph(command), common.json).await
            }
        }
    });
    Ok(outcome.unwrap_or_else(|error| {
        let code = if error.is::<select::NoWiki>() {
            "WIKI_ROOT_NOT_FOUND"
        } else {
            "INVALID_ARGUMENT"
        };
        graph::fail(
            &json!({"error": code, "message": format!("{error:#}")}),
            common.json,
        )
    }))
}

pub fn serve(line: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let given = Server::parse_from(line)
        .wiki
        .or_else(|| select::variable("SELECTED_WIKI"))
        .or_else(|| {
            select::variable("WIKI_ROOT")
                .inspect(|_| terminal::warning("WIKI_ROOT is outdated; use SELECTED_WIKI"))
        });
    let settings = || {
        let given = given
            .as_ref()
            .context("name a wiki with --wiki or SELECTED_WIKI")?;
        let flag = select::locate(&Common::default(), given)?;
        let (name, _) = wikis::parse(&flag)?;
        // So that `selected_wiki` can name any of them.
        let others = select::siblings()
            .into_iter()
            .filter(|(other, _)| *other != name);
        let wiki = others
            .map(|(name, path)| format!("{name}={}", path.display()))
            .chain([flag])
            .collect();
        let mut loader = commands::settings(&Common {
            wiki,
            ..Common::default()
        })?;
        set(&mut loader, "sets", json!(["graph", "edit"]));
        set(&mut loader, "default_wiki", json!(name));
        set(&mut loader, "log_reads", json!(true));
        set(
            &mut loader,
            "actor",
            json!(select::variable("WIKI_AGENT").unwrap_or("mcp".into())),
        );
        loader.set(
            Layer::Compat,
            "agents.discover",
            json!(false),
            "wiki-graph-mcp",
        );
        Ok(loader)
    };
    let served = commands::block_on(true, mcp::run(settings, mcp::Args { write: true }));
    Ok(served
        .inspect_err(|error| terminal::error(format_args!("{error:#}")))
        .unwrap_or(ExitCode::FAILURE))
}

fn set(loader: &mut Loader, key: &str, value: serde_json::Value) {
    loader.set(
        Layer::Compat,
        &format!("adapters.wiki-tools.settings.{key}"),
        value,
        "llm-wiki-ops",
    );
}
