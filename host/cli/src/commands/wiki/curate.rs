//! The curators as commands.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use indicatif::ProgressBar;
use pontoon_engine::Engine;
use pontoon_engine::agents::Order;
use pontoon_engine::runs::{Run, RunState};
use pontoon_engine::settings::Span;
use pontoon_plugin_api::{Context, Event, IntoField, Object, Sink, ToolCall, async_trait};
use serde_json::{Value, json};

use super::{is, show};
use crate::commands::run::stop_request;
use crate::config::Loader;
use crate::host;
use crate::terminal::{self, harmless};

/// A curator keeps its own limits, and a folder of documents may take days.
const NO_LIMIT: Span = Span(Duration::from_secs(30 * 24 * 3600));
/// Stands for a prompt where a curator needs none.
const NO_PROMPT: &str = "-";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have a model turn documents into pages
    Ingest {
        /// A Markdown, text, HTML or PDF file, or a folder of them
        path: PathBuf,
        /// Ingest a document again even if it has not changed
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Have a model bring the pages on a topic up to date
    Research {
        query: String,
        #[command(flatten)]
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
        query: Option<String>,
        #[command(flatten)]
        mode: Mode,
        /// Delete the pages, instead of marking them as invalidated
        #[arg(long)]
        hard_delete: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Have a model verify pages, and record a verdict on each
    Check {
        query: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Have a model look for causes, patterns and gaps
    Reason {
        query: String,
        #[command(flatten)]
        mode: Mode,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Have a model split a goal into an outline of roles, quotas and assessments
    Plan {
        goal: String,
        /// Require a negotiation note on every parent
        #[arg(long)]
        log_negotiation: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Have a model look for missing links, and condense unused pages
    Dream {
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
        options: RunOptions,
    },
}

#[derive(clap::Args)]
pub struct Mode {
    /// Only report, and change nothing; this is the default where a model judges
    #[arg(long, conflicts_with = "apply")]
    report: bool,
    /// Write what the model finds into the wiki
    #[arg(long)]
    apply: bool,
}

#[derive(clap::Args)]
pub struct RunOptions {
    /// Work on a private copy, and end with a diff
    #[arg(long)]
    dry_run: bool,
    /// The most calls to the model [default: 30; for reason and dream, 50]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_iterations: Option<u32>,
    /// The most time [default: 10]
    #[arg(long, value_name = "MINUTES")]
    timeout: Option<f64>,
    /// The most tokens, in and out together [default: 2000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// The model, instead of the runtime's own
    #[arg(long)]
    model: Option<String>,
    /// Afterwards, list every tool call with its arguments
    #[arg(long)]
    verbose: bool,
}

impl Command {
    /// The curator's type, its order, and whether to list the calls.
    fn order(self) -> anyhow::Result<(&'static str, Order, bool)> {
        let mut workspace = None;
        let (name, prompt, own, options) = match self {
            Self::Ingest {
                path,
                force,
                options,
            } => {
                let found = path
                    .canonicalize()
                    .with_context(|| format!("there is no file or folder {}", path.display()))?;
                workspace = found.parent().map(PathBuf::from);
                let name = found.file_name().and_then(|name| name.to_str());
                let name =
                    name.context("give a path whose name is Unicode, and not the root folder")?;
                (
                    "ingest",
                    format!("./{name}"),
                    json!({"force": force}),
                    options,
                )
            }
            Self::Research { query, options } => ("research", query, json!({}), options),
            Self::Purge {
                stale_before,
                slugs,
                superseded_by,
                query,
                mode,
                hard_delete,
                mut options,
            } => {
                // These two act at once, which is not what whoever asks for a report expects.
                options.dry_run |= mode.report && (stale_before.is_some() || slugs.is_some());
                let own = json!({
                    "stale_before": stale_before, "slugs": slugs, "superseded_by": superseded_by, "apply": mode.apply, "hard_delete": hard_delete,
                });
                ("purge", query.unwrap_or(NO_PROMPT.into()), own, options)
            }
            Self::Check { query, options } => ("check", query, json!({}), options),
            Self::Reason {
                query,
                mode,
                options,
            } => ("reason", query, json!({"apply": mode.apply}), options),
            Self::Plan {
                goal,
                log_negotiation,
                options,
            } => (
                "plan",
                goal,
                json!({"log_negotiation": log_negotiation}),
                options,
            ),
            Self::Dream {
                theme,
                pressure,
                dreams_dir,
                certainty,
                temperature,
                options,
            } => {
                if certainty
                    .into_iter()
                    .chain(temperature)
                    .any(|it| !it.is_finite())
                {
                    bail!("--certainty and --temperature take numbers");
                }
                let own = json!({"pressure": pressure, "dreams_dir": dreams_dir, "certainty": certainty, "temperature": temperature});
                let theme = theme.filter(|theme| !theme.trim().is_empty());
                ("dream", theme.unwrap_or(NO_PROMPT.into()), own, options)
            }
        };
        let mut options: Object = own.into_field();
        options.extend(IntoField::<Object>::into_field(json!({
            "dry_run": options.dry_run, "max_iterations": options.max_iterations, "timeout_minutes": options.timeout, "max_tokens": options.max_tokens,
        })));
        let order = Order {
            prompt,
            workspace,
            options,
            model: options.model.unwrap_or_default(),
            ..Order::default()
        };
        Ok((name, order, options.verbose))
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
    let (name, order, verbose) = command.order()?;
    if super::keep_chosen(&mut loader)?.len() > 1 {
        bail!("several wikis are open; choose one with --wiki");
    }
    let mut config = loader.load()?;
    let agents = &mut config.engine.agents;
    // Whoever types the command may read the file.
    (agents.discover, agents.timeout, agents.allowed_roots) =
        (false, NO_LIMIT, Vec::from_iter(order.workspace.clone()));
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
            Order {
                agent: Some(curator.name.clone()),
                ..order
            },
        )
        .await?;
        report(&engine, &cx, run, json, verbose, failing).await
    };
    let outcome = outcome.await;
    engine.shutdown().await;
    outcome
}

async fn follow(engine: &Engine, cx: &Context, order: Order) -> anyhow::Result<Run> {
    let stop = stop_request()?;
    let id = engine.start_agent(cx, order).await?.id;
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
        let asked = ToolCall::new("list_changes").arguments(json!({"format": "json"}));
        let history = Value::from(engine.use_tool(cx, asked).await.ok().and_then(|it| it.data));
        let own = show::items(&history["wikis"][0]["result"]["changes"])
            .iter()
            .find(|it| it["run"] == run.id);
        let id = own.and_then(|change| change["id"].as_str());
        result.answer = id.map_or("Stopped, and nothing was changed.".into(), |id| {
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
            .insert("warnings".into(), json!(result.warnings));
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
