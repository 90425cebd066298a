//! The curators as commands.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use indicatif::ProgressBar;
use pontoon_engine::Engine;
use pontoon_engine::agents::AgentRequest;
use pontoon_engine::runs::{Run, RunState};
use pontoon_engine::settings::Span;
use pontoon_plugin_api::{Context, Event, IntoField, Sink, ToolCall, async_trait};
use pontoon_wiki_api::{CallOptions, History, ListChanges, Results};
use serde::Serialize;
use serde_json::json;

use super::{by_name, is, show};
use crate::commands::run::stop_request;
use crate::config::Loader;
use crate::host;
use crate::terminal::{self, harmless};

/// A curator keeps its own limits, and a folder of documents may take days.
const NO_LIMIT: Span = Span(Duration::from_secs(30 * 24 * 3600));
/// Stands for a prompt where a curator needs none.
const NO_PROMPT: &str = "-";

/// Serialised, a command is its curator's options.
#[derive(clap::Subcommand, Serialize)]
#[serde(untagged)]
pub enum Command {
    /// Have a model turn documents into pages
    Ingest {
        /// A Markdown, text, HTML or PDF file, or a folder of them
        #[serde(skip)]
        path: PathBuf,
        /// Ingest a document again even if it has not changed
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        #[serde(flatten)]
        options: RunOptions,
    },
    /// Have a model bring the pages on a topic up to date
    Research {
        /// What to find out
        #[serde(skip)]
        query: String,
        #[command(flatten)]
        #[serde(flatten)]
        options: RunOptions,
    },
    /// Retire pages by date, by name, or by a model's judgement
    #[command(group(clap::ArgGroup::new("which").required(true)))]
    Purge {
        /// At once, the pages whose checked, else as_of, is before this day
        #[arg(long, group = "which", value_name = "YYYY-MM-DD")]
        stale_before: Option<String>,
        /// At once, these pages
        #[arg(long, group = "which", value_name = "A,B", value_delimiter = ',')]
        slugs: Option<Vec<String>>,
        /// The page that replaces them
        #[arg(long, requires = "slugs", value_name = "SLUG")]
        superseded_by: Option<String>,
        /// The pages that a model judges to fit this; they are only reported, unless --apply
        #[arg(long, group = "which", value_name = "TEXT")]
        #[serde(skip)]
        query: Option<String>,
        #[command(flatten)]
        #[serde(flatten)]
        mode: Mode,
        /// Delete the pages, instead of marking them as invalidated
        #[arg(long)]
        hard_delete: bool,
        #[command(flatten)]
        #[serde(flatten)]
        options: RunOptions,
    },
    /// Have a model verify pages, and record a verdict on each
    Check {
        /// The subject of the pages to check
        #[serde(skip)]
        query: String,
        #[command(flatten)]
        #[serde(flatten)]
        options: RunOptions,
    },
    /// Have a model look for causes, patterns and gaps
    Reason {
        /// The question to think through
        #[serde(skip)]
        query: String,
        #[command(flatten)]
        #[serde(flatten)]
        mode: Mode,
        #[command(flatten)]
        #[serde(flatten)]
        options: RunOptions,
    },
    /// Have a model split a goal into an outline of roles, quotas and assessments
    Plan {
        /// What the plan should achieve
        #[serde(skip)]
        goal: String,
        /// Require a negotiation note on every parent
        #[arg(long)]
        log_negotiation: bool,
        #[command(flatten)]
        #[serde(flatten)]
        options: RunOptions,
    },
    /// Have a model look for missing links, and condense unused pages
    Dream {
        /// What to dwell on
        #[serde(skip)]
        theme: Option<String>,
        /// Only say how much the wiki needs a dream
        #[arg(long)]
        pressure: bool,
        /// Where dream pages go [default: wiki/dreams]
        #[arg(long, value_name = "DIR")]
        dreams_dir: Option<String>,
        /// From 0, for many scenes that jump about, to 1, for few that follow links [default: 0.5]
        #[arg(long, allow_negative_numbers = true)]
        certainty: Option<f64>,
        /// The model's, from 0 to 2 [default: 0.5]
        #[arg(long, allow_negative_numbers = true)]
        temperature: Option<f64>,
        #[command(flatten)]
        #[serde(flatten)]
        options: RunOptions,
    },
}

#[derive(clap::Args, Serialize)]
pub struct Mode {
    /// Only report, and change nothing; this is the default where a model judges
    #[arg(long, conflicts_with = "apply")]
    #[serde(skip)]
    report: bool,
    /// Write what the model finds into the wiki
    #[arg(long)]
    apply: bool,
}

#[derive(clap::Args, Serialize)]
pub struct RunOptions {
    /// Work on a private copy, and end with a diff
    #[arg(long)]
    dry_run: bool,
    /// The most calls to the model [default: 30; for reason and dream, 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_iterations: Option<u32>,
    /// The most time [default: 10]
    #[arg(long, value_name = "MINUTES")]
    #[serde(rename = "timeout_minutes")]
    timeout: Option<f64>,
    /// The most tokens, in and out together [default: 2000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// The model, instead of the runtime's own
    #[arg(long)]
    #[serde(skip)]
    model: Option<String>,
    /// Afterwards, list every tool call with its arguments
    #[arg(long)]
    #[serde(skip)]
    verbose: bool,
}

impl Command {
    /// The curator's type, its request, and whether to list the calls.
    fn request(mut self) -> anyhow::Result<(&'static str, AgentRequest, bool)> {
        let mut workspace = None;
        let (name, prompt, options) = match &mut self {
            Self::Ingest { path, options, .. } => {
                let found = path
                    .canonicalize()
                    .with_context(|| format!("there is no file or folder {}", path.display()))?;
                workspace = found.parent().map(PathBuf::from);
                let name = found.file_name().and_then(|name| name.to_str());
                let name =
                    name.context("give a path whose name is Unicode, and not the root folder")?;
                ("ingest", Some(format!("./{name}")), options)
            }
            Self::Research { query, options } => ("research", Some(query.clone()), options),
            Self::Purge {
                query,
                mode,
                options,
                ..
            } => {
                // Without a query it acts at once, which whoever asks for a report does not expect.
                options.dry_run |= mode.report && query.is_none();
                ("purge", query.clone(), options)
            }
            Self::Check { query, options } => ("check", Some(query.clone()), options),
            Self::Reason { query, options, .. } => ("reason", Some(query.clone()), options),
            Self::Plan { goal, options, .. } => ("plan", Some(goal.clone()), options),
            Self::Dream {
                theme,
                certainty,
                temperature,
                options,
                ..
            } => {
                if certainty
                    .iter()
                    .chain(&*temperature)
                    .any(|it| !it.is_finite())
                {
                    bail!("--certainty and --temperature take numbers");
                }
                let theme = theme.clone().filter(|theme| !theme.trim().is_empty());
                ("dream", theme, options)
            }
        };
        let (model, verbose) = (options.model.clone(), options.verbose);
        let request = AgentRequest {
            prompt: prompt.unwrap_or(NO_PROMPT.into()),
            workspace,
            options: json!(self).into_field(),
            model: model.unwrap_or_default(),
            ..AgentRequest::default()
        };
        Ok((name, request, verbose))
    }
}

/// Which runs exit with 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failing {
    /// Any that left work undone.
    Unfinished,
    /// Only those with the status `error`, as in llm-wiki-ops.
    Errors,
}

pub async fn run(
    mut loader: Loader,
    command: Command,
    json: bool,
    failing: Failing,
) -> anyhow::Result<ExitCode> {
    let (name, request, verbose) = command.request()?;
    if super::keep_chosen(&mut loader)?.len() > 1 {
        bail!("several wikis are open; choose one with --wiki");
    }
    let mut config = loader.load()?;
    let agents = &mut config.engine.agents;
    // Whoever types the command may read the file.
    (agents.discover, agents.timeout, agents.allowed_roots) =
        (false, NO_LIMIT, Vec::from_iter(request.workspace.clone()));
    let engine = host::start(&loader, &config, false).await;
    let outcome = async {
        let catalog = engine.catalog();
        if let Some(problem) = catalog.problems.iter().find(|it| {
            config.engine.adapters.contains_key(&it.adapter) && is("wiki", &it.adapter, &config)
        }) {
            bail!(
                "the wiki `{}` could not be opened: {}",
                problem.adapter,
                problem.message
            );
        }
        let curator = catalog
            .instances
            .iter()
            .find(|it| it.plugin() == "curators" && it.type_name() == name);
        let curator = curator.with_context(|| {
            format!("`{name}` is turned off in the settings; `pontoon config` shows where")
        })?;
        let cx = engine.context(&host::owner("cli", true));
        let run = follow(
            &engine,
            &cx,
            AgentRequest {
                agent: Some(curator.name.clone()),
                ..request
            },
        )
        .await?;
        report(&engine, &cx, run, json, verbose, failing).await
    };
    let outcome = outcome.await;
    engine.shutdown().await;
    outcome
}

async fn follow(engine: &Engine, cx: &Context, request: AgentRequest) -> anyhow::Result<Run> {
    let stop = stop_request()?;
    let id = engine.start_agent(cx, request).await?.id;
    let bar = terminal::spinner();
    let cx = cx.clone().with_sink(Arc::new(Steps(bar.clone())));
    let run = tokio::select! {
        run = engine.follow(&cx, &id, 0) => run,
        () = stop => engine.cancel_run(&cx, &id).await,
    };
    bar.finish_and_clear();
    Ok(run?)
}

async fn report(
    engine: &Engine,
    cx: &Context,
    run: Run,
    json: bool,
    verbose: bool,
    failing: Failing,
) -> anyhow::Result<ExitCode> {
    let (mut result, was_stopped) = (
        run.result,
        run.state == RunState::Cancelled || !run.state.has_ended(),
    );
    if was_stopped {
        // A cancelled agent says nothing more, but the wiki's history knows what it did.
        let id = change_of(engine, cx, &run.id).await;
        result.answer = id
            .as_ref()
            .map_or("Stopped, and nothing was changed.".into(), |id| {
                format!("Stopped. `pontoon wiki undo {id}` reverses what it had changed.")
            });
        result.data = json!({"status": "aborted", "runReport": {"changeId": id}}).into_field();
        result.error = None;
    }
    let status = result.data.get("status");
    if failing == Failing::Errors && status.is_some_and(|it| it != "error") {
        result.error = None;
    }
    if verbose {
        for call in result
            .data
            .get("toolCalls")
            .map(show::items)
            .unwrap_or_default()
        {
            terminal::note(format!(
                "{} {} ({} ms) {}",
                show::text(&call["tool"]),
                call["args"],
                call["durationMs"],
                call["error"].as_str().unwrap_or("ok")
            ));
        }
    }
    if json {
        if let Some(error) = &result.error {
            result.data.entry("status").or_insert("error".into());
            result.data.insert("error".into(), error.to_string().into());
        }
        result
            .data
            .insert("warnings".into(), result.warnings.clone().into());
        terminal::json(&result.data)?;
    } else if !result.answer.is_empty() {
        terminal::line(harmless(&result.answer));
    }
    result.warnings.iter().for_each(terminal::warning);
    result.error.iter().for_each(terminal::error);
    Ok(
        if result.error.is_some() || was_stopped && failing == Failing::Unfinished {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        },
    )
}

/// The run's entry in the wiki's history, if it changed anything.
async fn change_of(engine: &Engine, cx: &Context, run: &str) -> Option<String> {
    let call = ToolCall::of(&ListChanges { limit: None }).with_arguments(&CallOptions::json());
    let results = Results::<History>::of(engine.use_built_in_tool(cx, call).await.ok()?).ok()?;
    let (_, history) = by_name(results.wikis).ok()?.pop()?;
    let own = history.changes.into_iter().find(|it| it.run == run)?;
    Some(own.id)
}

/// A line for each step, under a bar where the work can be counted.
struct Steps(ProgressBar);

#[async_trait]
impl Sink for Steps {
    async fn emit(&self, event: Event) {
        match &event {
            Event::Progress {
                message,
                done: Some(done),
                total: Some(total),
                ..
            } if !self.0.is_hidden() => {
                self.0.set_style(terminal::progress_bar().style());
                self.0.set_length(*total);
                self.0.set_position(*done);
                self.0.set_message(harmless(message).into_owned());
            }
            _ => self.0.suspend(|| {
                pontoon_server::progress_line(&event)
                    .into_iter()
                    .for_each(terminal::note)
            }),
        }
    }
}
