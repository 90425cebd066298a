//! `pontoon as llm-wiki-ops` and `pontoon as wiki-graph-mcp`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use pontoon_wiki_api::{Code, Failure};
use serde_json::json;

use super::WIKI_TOOLS;
use crate::args::Common;
use crate::commands::wiki::{self, curate, graph, select};
use crate::commands::{self, mcp, serve};
use crate::config::{Layer, Loader, wikis};
use crate::saved::{Place, Saved};
use crate::terminal;

const ORIGIN: &str = "llm-wiki-ops";

/// Pontoon, standing in for llm-wiki-ops
#[derive(Parser)]
#[command(name = "llm-wiki-ops", version)]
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
    #[command(flatten)]
    Curate(curate::Command),
    /// Serve the curators over A2A
    Serve(Serve),
}

#[derive(clap::Args)]
struct Serve {
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long)]
    host: Option<String>,
    /// The port to listen on; 0 picks a free one [default: 4317]
    #[arg(long)]
    port: Option<u16>,
    /// A folder that ingest may read; repeatable [default: the wiki's raw/]
    #[arg(long, value_name = "DIR")]
    allow: Vec<PathBuf>,
}

/// Pontoon, standing in for wiki-graph-mcp
#[derive(Parser)]
#[command(name = "wiki-graph-mcp", version)]
struct Server {
    /// A path, or a name under WIKIS_ROOT [default: SELECTED_WIKI]
    #[arg(long)]
    wiki: Option<String>,
}

pub fn main(line: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let Ops {
        command,
        mut common,
    } = crate::args::parse(line);
    common.is_standing_in = true;
    common.reads_dotenv = matches!(command, Command::Curate(_) | Command::Serve(_));
    let outcome = commands::block_on(matches!(command, Command::Serve(_)), async {
        match command {
            Command::Serve(args) => serve_curators(&common, args).await,
            Command::Curate(command) => {
                curate::run(
                    settings(&common)?,
                    command,
                    common.json,
                    curate::Failing::Errors,
                )
                .await
            }
            Command::Select(command) => select::run(&common, command),
            Command::Graph(command) | Command::Bare(command) => {
                let mut loader = settings(&common)?;
                let key = format!("{WIKI_TOOLS}.log_reads");
                loader.set(Layer::Compat, &key, true.into(), ORIGIN);
                wiki::run_on(loader, wiki::Command::Graph(command), common.json).await
            }
        }
    });
    Ok(outcome.unwrap_or_else(|error| {
        let code = if error.is::<select::NoWiki>() {
            Code::WikiRootNotFound
        } else {
            Code::InvalidArgument
        };
        graph::fail(&Failure::new(code, format!("{error:#}")), common.json)
    }))
}

/// Its users never mean just any current folder, so that must look like a wiki.
fn settings(common: &Common) -> anyhow::Result<Loader> {
    let loader = select::settings(common)?;
    let config = loader.load()?;
    let is_chosen = config
        .engine
        .adapters
        .keys()
        .any(|name| wiki::is("wiki", name, &config));
    if !is_chosen && !std::path::Path::new("wiki").is_dir() {
        let hint = "no wiki is chosen; name one with --wiki or SELECTED_WIKI, or with `use`";
        return Err(select::NoWiki(hint.into()).into());
    }
    Ok(loader)
}

/// Needs no token, since the curators can do no more than the tools that it serves anyway.
async fn serve_curators(common: &Common, args: Serve) -> anyhow::Result<ExitCode> {
    let mut loader = settings(common)?;
    let wikis = wiki::keep_chosen(&mut loader)?;
    let raw = |wiki: &PathBuf| {
        [wiki.join("raw"), wiki.with_file_name("raw")]
            .into_iter()
            .take(1 + usize::from(wiki.ends_with("wiki")))
    };
    let (layer, roots) = match args.allow.as_slice() {
        [] => (Layer::Fallback, wikis.iter().flat_map(raw).collect()),
        given => {
            let found = |folder: &PathBuf| {
                folder
                    .canonicalize()
                    .with_context(|| format!("--allow {}", folder.display()))
            };
            (
                Layer::Flags,
                given
                    .iter()
                    .map(found)
                    .collect::<anyhow::Result<Vec<_>>>()?,
            )
        }
    };
    loader.set(
        layer,
        "agents.allowed_roots",
        serde_json::to_value(roots)?,
        ORIGIN,
    );
    loader.set(Layer::Flags, "agents.tools_only", true.into(), ORIGIN);
    let server = json!({"port": 4317, "agents": true, "write": true});
    loader.set(Layer::Fallback, "server", server, ORIGIN);
    let args = serve::Args {
        host: args.host,
        port: args.port,
        write: false,
    };
    let saved = Saved::read(Place::usual(&loader));
    serve::run_with(loader, args, saved).await
}

pub fn serve(line: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let given = crate::args::parse::<Server>(line)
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
            ..super::common()
        })?;
        let tools = json!({
            "sets": ["graph", "edit"],
            // Its clients know nothing of pages.
            "reply_chars": u32::MAX,
            "default_wiki": name,
            "log_reads": true,
            "actor": select::variable("WIKI_AGENT").unwrap_or("mcp".into()),
        });
        loader.set(Layer::Compat, WIKI_TOOLS, tools, ORIGIN);
        crate::config::vendors::leave_agents_out(&mut loader, "wiki-graph-mcp");
        Ok(loader)
    };
    let served = commands::block_on(
        true,
        mcp::run(
            settings,
            mcp::Args {
                write: true,
                ..Default::default()
            },
        ),
    );
    Ok(served.unwrap_or_else(|error| serve::refuse(&error)))
}
