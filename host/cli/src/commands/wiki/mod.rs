//! `pontoon wiki`: the wiki's tools, called through the engine and laid out for a person.

pub mod curate;
mod edit;
mod embed;
pub mod graph;
mod metrics;
mod query;
mod read;
pub mod select;
mod show;
pub mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use pontoon_engine::Engine;
use pontoon_plugin_api::{Context, Error, ErrorKind, ToolCall, TypedTool, resolve_path};
use pontoon_wiki_api::{CallOptions, Fault, Labelled, Outcome, Results, WikiResult};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::args::Common;
use crate::config::{Config, Layer, Loader, wikis};
use crate::host;
use crate::terminal::{self, harmless};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what was found in the wiki
    Info,
    /// Search the pages' text
    Search(read::Search),
    /// List or count pages by their fields
    Query(query::Args),
    /// Change a part of a page, or make one at a path
    Edit(edit::Args),
    /// Embed the pages, for search by meaning; a server does this by itself
    Embed,
    /// Show the page that is about a topic
    Find(read::Find),
    /// Show a page
    Read(read::Read),
    /// List pages, types or tags
    List(read::List),
    /// Report errors, warnings and notes, by file and line
    Validate(validate::Args),
    #[command(flatten)]
    Operation(graph::Command),
    /// The same graph commands, and `read` for a subgraph
    #[command(subcommand)]
    Graph(graph::Group),
    #[command(flatten)]
    Select(select::Command),
    #[command(flatten)]
    Curate(curate::Command),
}

/// The chosen wikis, open.
pub struct Wikis {
    pub engine: Engine,
    pub cx: Context,
    pub json: bool,
}

pub async fn run(common: &Common, command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Select(command) => select::run(common, command),
        command => run_on(select::settings(common)?, command, common.json).await,
    }
}

/// Carries a command out on the wikis that the settings have chosen.
pub async fn run_on(mut loader: Loader, command: Command, json: bool) -> anyhow::Result<ExitCode> {
    if let Command::Curate(command) = command {
        return curate::run(loader, command, json, curate::Failing::Unfinished).await;
    }
    let config = choose(
        &mut loader,
        matches!(command, Command::Search(_) | Command::Embed),
    )?;
    let engine = host::start(&loader, &config, false).await;
    let wikis = Wikis {
        cx: engine.context(&host::owner("cli", true)),
        engine,
        json,
    };
    let (sources, adapters) = (wikis.engine.configured_sources(), &config.engine.adapters);
    let wanted = adapters
        .iter()
        .filter(|(name, adapter)| adapter.enabled && is("wiki", name, &config));
    let closed = wanted
        .map(|(name, adapter)| adapter.replica_of.as_ref().unwrap_or(name))
        .find(|name| sources.iter().all(|source| source.name != **name));
    let outcome = match command {
        // Results from the other wikis alone would pass as the whole.
        _ if closed.is_some() => Err(anyhow::anyhow!(
            "the wiki `{}` could not be opened; mend its settings, or choose one with --wiki",
            closed.map_or("", String::as_str)
        )),
        Command::Operation(command) => graph::run(&wikis, graph::Group::Other(command)).await,
        Command::Graph(command) => graph::run(&wikis, command).await,
        Command::Select(_) | Command::Curate(_) => unreachable!("these open no wiki here"),
        Command::Info => read::info(&wikis).await,
        Command::Search(args) => read::search(&wikis, args).await,
        Command::Query(args) => query::run(&wikis, args).await,
        Command::Edit(args) => graph::edit(&wikis, args).await,
        Command::Embed => embed::run(&wikis).await,
        Command::Find(args) => read::find(&wikis, args).await,
        Command::Read(args) => read::read(&wikis, args).await,
        Command::List(args) => read::list(&wikis, args).await,
        Command::Validate(args) => validate::run(&wikis, args).await,
    };
    wikis.engine.shutdown().await;
    // A miss is a result, not a failure to start.
    match outcome {
        Err(error) if is_miss(&error) => {
            terminal::error(error);
            Ok(ExitCode::FAILURE)
        }
        outcome => outcome,
    }
}

/// The chosen wikis and their tools, and what may embed for them. Other adapters are not opened.
fn choose(loader: &mut Loader, embeds: bool) -> anyhow::Result<Config> {
    keep_chosen(loader)?;
    let mut config = loader.load()?;
    let all = config.clone();
    let is_kept = |name: &String| is("wiki-tools", name, &all) || is("wiki", name, &all);
    let bundled = host::bundled();
    let types = bundled
        .iter()
        .flat_map(|plugin| &plugin.manifest().adapters);
    let is_bundled = |name: &String| types.clone().any(|it| is(&it.name, name, &all));
    config.engine.adapters.retain(|name, adapter| {
        is_kept(name)
            || embeds && (adapter.settings.contains_key("embedding_model") || !is_bundled(name))
    });
    config.engine.agents.discover = false;
    Ok(config)
}

/// Leaves the wikis named by `--wiki`; else those in the settings; else the current folder. Returns their folders.
pub fn keep_chosen(loader: &mut Loader) -> anyhow::Result<Vec<PathBuf>> {
    let config = loader.load()?;
    let adapters = config.engine.adapters.iter();
    let open = adapters.filter(|(name, adapter)| adapter.enabled && is("wiki", name, &config));
    let (flagged, configured): (Vec<_>, Vec<_>) = open.partition(|(name, _)| {
        let path = ["adapters", name, "settings", "path"];
        loader.find(&path, &[Layer::Flags]).is_some()
    });
    let (chosen, others) = match (flagged.is_empty(), configured.is_empty()) {
        (true, true) => {
            let here = wikis::adapters(&[".".into()])?;
            loader.set(Layer::Flags, "adapters", here, "the current folder");
            return Ok(vec![std::env::current_dir()?]);
        }
        (true, false) => (configured, flagged),
        (false, _) => (flagged, configured),
    };
    for (name, _) in others {
        loader.set(
            Layer::Flags,
            "adapters",
            json!({name: {"enabled": false}}),
            "--wiki",
        );
    }
    let paths = chosen
        .iter()
        .filter_map(|(_, adapter)| adapter.settings.get("path")?.as_str());
    Ok(paths
        .map(|path| resolve_path(loader.base_dir(), path))
        .collect())
}

/// Whether the adapter of this name is of a type.
pub fn is(wanted: &str, name: &str, config: &Config) -> bool {
    config.engine.adapters[name]
        .type_name
        .as_deref()
        .unwrap_or(name)
        .rsplit('/')
        .next()
        == Some(wanted)
}

impl Wikis {
    /// Each wiki's result or failure.
    async fn results<T: DeserializeOwned>(
        &self,
        call: ToolCall,
    ) -> anyhow::Result<Vec<WikiResult<T>>> {
        terminal::with_progress(&self.engine, self.quiet_results(call)).await
    }

    /// As [`Self::results`], without a progress bar.
    async fn quiet_results<T: DeserializeOwned>(
        &self,
        call: ToolCall,
    ) -> anyhow::Result<Vec<WikiResult<T>>> {
        let call = call.with_arguments(&CallOptions::json());
        let results = Results::of(self.engine.use_built_in_tool(&self.cx, call).await?)?;
        let warnings = results.warnings.iter().flatten();
        warnings.for_each(|warning| terminal::warning(harmless(warning)));
        Ok(results.wikis)
    }

    /// Calls a page tool, and gives each wiki's name and result. A fault in any wiki is an error.
    async fn call<T>(&self, arguments: T) -> anyhow::Result<Vec<(String, T::Output)>>
    where
        T: TypedTool<Output: DeserializeOwned> + Serialize,
    {
        self.call_with(arguments, CallOptions::default()).await
    }

    async fn call_with<T>(
        &self,
        arguments: T,
        options: CallOptions,
    ) -> anyhow::Result<Vec<(String, T::Output)>>
    where
        T: TypedTool<Output: DeserializeOwned> + Serialize,
    {
        let typed = |(name, result): (String, Value)| match Fault::deserialize(&result) {
            Ok(Fault { error }) => anyhow::bail!("wiki `{name}`: {error}"),
            Err(_) => Ok((name, serde_json::from_value(result)?)),
        };
        let results = self
            .results(ToolCall::of(&arguments).with_arguments(&options))
            .await?;
        by_name(results)?.into_iter().map(typed).collect()
    }

    /// Prints one wiki's result as it is, and several each under its name.
    fn print<T: Serialize>(
        &self,
        results: &[(String, T)],
        for_people: impl Fn(&T),
    ) -> anyhow::Result<()> {
        match results {
            [(_, only)] if self.json => terminal::json(only)?,
            _ if self.json => {
                let labelled = results.iter().map(|(wiki, result)| Labelled {
                    wiki: Some(wiki.clone()),
                    outcome: Outcome::Result(result),
                });
                terminal::json(&Vec::from_iter(labelled))?
            }
            [(_, only)] => for_people(only),
            _ => results.iter().for_each(|(wiki, result)| {
                terminal::line(
                    console::style(format!("== {} ==", harmless(wiki)))
                        .magenta()
                        .bold(),
                );
                for_people(result);
                terminal::line("");
            }),
        }
        Ok(())
    }
}

fn by_name<T>(results: Vec<WikiResult<T>>) -> Result<Vec<(String, T)>, Error> {
    results.into_iter().map(WikiResult::named).collect()
}

fn is_miss(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<Error>();
    error.is_some_and(|it| it.kind == ErrorKind::NotFound)
}
