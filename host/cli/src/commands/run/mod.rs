//! `pontoon run` and `pontoon route`.

mod detach;
pub mod report;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use console::style;
use futures_util::future::try_join_all;
use pontoon_engine::agents::AgentRequest;
use pontoon_engine::router::{Route, RouteRequest, Routed, Strategy};
use pontoon_engine::runs::{Run, SessionChoice};
use pontoon_engine::{Engine, Kind};
use pontoon_plugin_api::Access;
use serde_json::json;

use crate::args::json_object;
use crate::config::Loader;
use crate::host;
use crate::signals::{Hangups, Signals};
use crate::terminal::{self, harmless};

#[derive(clap::Args)]
pub struct Args {
    /// What to do; - reads it from standard input
    #[arg(required = true, value_name = "PROMPT")]
    words: Vec<String>,
    /// Use this agent and no other; repeat it to give the task to each
    #[arg(long, value_name = "NAME")]
    agent: Vec<String>,
    #[command(flatten)]
    choice: Choice,
    /// Write in a copy of the Git workspace, for `pontoon runs apply` or `discard`
    #[arg(long)]
    isolate: bool,
    /// Print the run's id and return; see `pontoon runs`
    #[arg(long)]
    detach: bool,
    #[arg(long, hide = true)]
    as_detached: bool,
    /// The folder to work in [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Continue this session, with any agent
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Attach a change: staged, working, or a git ref to compare with
    #[arg(long, value_name = "WHAT")]
    diff: Option<String>,
    /// The model, instead of the agent's own
    #[arg(long)]
    model: Option<String>,
    /// The agent's own options, as a JSON object
    #[arg(long, value_name = "JSON")]
    options: Option<String>,
    /// Give up sooner than `agents.timeout`, as in 90s
    #[arg(long, value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct RouteArgs {
    /// Use this agent and no other
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    #[command(flatten)]
    choice: Choice,
    /// Show the choice of a runtime instead of an agent
    #[arg(long, conflicts_with_all = ["source", "agent", "task_type", "access"])]
    runtime: bool,
    /// Show the choice among this source's replicas
    #[arg(long, value_name = "NAME", conflicts_with_all = ["agent", "task_type", "access"])]
    source: Option<String>,
}

#[derive(clap::Args)]
struct Choice {
    /// general, code_review, architecture_review, research, or one from the settings
    #[arg(long, value_name = "TYPE")]
    task_type: Option<String>,
    /// auto, weighted, cheapest, fastest or manual
    #[arg(long, value_parser = strategy)]
    strategy: Option<Strategy>,
    /// Leave this one out; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    exclude: Vec<String>,
    /// read-only, write or shell; no more than `agents.access` grants
    #[arg(long)]
    access: Option<Access>,
}

fn strategy(name: &str) -> Result<Strategy, &'static str> {
    serde_json::from_value(name.into())
        .map_err(|_| "use auto, weighted, cheapest, fastest or manual")
}

impl Choice {
    fn request(self) -> AgentRequest {
        AgentRequest {
            task_type: self.task_type,
            strategy: self.strategy,
            exclude: self.exclude,
            access: self.access,
            ..AgentRequest::default()
        }
    }
}

pub async fn run(loader: &Loader, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    if args.detach {
        return detach::start(json);
    }
    let agents = args.agent;
    let prompt = match args.words.join(" ") {
        dash if dash == "-" && std::io::stdin().is_terminal() => {
            bail!("pipe the prompt in, or give it as an argument")
        }
        dash if dash == "-" => {
            std::io::read_to_string(std::io::stdin()).context("the prompt is not UTF-8")?
        }
        prompt => prompt,
    };
    let mut options = json_object("--options", args.options.as_deref())?.unwrap_or_default();
    options.extend(args.diff.map(|diff| ("diff".to_owned(), diff.into())));
    let workspace = args.workspace.map(std::path::absolute).transpose()?;
    let request = AgentRequest {
        prompt,
        // Whoever types the command could as well have gone there first.
        client_roots: workspace
            .iter()
            .cloned()
            .chain(std::env::current_dir())
            .collect(),
        workspace,
        session: args
            .session
            .map_or(SessionChoice::New, SessionChoice::Continue),
        model: args.model.unwrap_or_default(),
        options,
        isolate: args.isolate.then_some(true),
        timeout: args.timeout,
        ..args.choice.request()
    };
    let work = async |engine: &Engine| {
        let (cx, stop) = (engine.context(&host::owner("cli", true)), stop_request()?);
        let runs = engine.start_agents(&cx, request, &agents).await?;
        if args.as_detached {
            detach::announce(&runs)?;
        }
        runs.iter()
            .for_each(|run| terminal::note(report::started(run)));
        let follow = async |run: &Run| {
            let steps = report::Steps::of(run, runs.len() > 1);
            engine
                .follow(&cx.clone().with_sink(Arc::new(steps)), &run.id, 0)
                .await
        };
        let ended = tokio::select! {
            ended = try_join_all(runs.iter().map(follow)) => ended?,
            () = stop => try_join_all(runs.iter().map(|run| engine.cancel_run(&cx, &run.id))).await?,
        };
        report::ended(&ended, json)
    };
    host::with_engine(loader, &loader.load()?, work).await
}

/// Ends on Ctrl-C, on SIGTERM, or when the terminal closes. Dying of those would leave an agent's
/// tools running.
pub fn stop_request() -> std::io::Result<impl Future<Output = ()>> {
    let mut signals = Signals::new()?;
    // Under `nohup` a hangup is ignored, and must stay so.
    let hangups = std::io::stderr()
        .is_terminal()
        .then(Hangups::new)
        .transpose()?;
    Ok(async move {
        match hangups {
            Some(mut hangups) => tokio::select! {
                () = signals.next() => {}
                () = hangups.next() => {}
            },
            None => signals.next().await,
        }
    })
}

pub async fn route(loader: &Loader, args: RouteArgs, json: bool) -> anyhow::Result<ExitCode> {
    let work = async |engine: &Engine| explain(engine, args).await;
    let Routed { result, route } = host::with_engine(loader, &loader.load()?, work).await?;
    if json {
        terminal::json(&json!({"route": route, "error": result.as_ref().err()}))?;
    } else {
        show(&route);
    }
    Ok(terminal::conclude(result))
}

async fn explain(engine: &Engine, args: RouteArgs) -> anyhow::Result<Routed<()>> {
    let request = AgentRequest {
        agent: args.agent,
        ..args.choice.request()
    };
    let routing = RouteRequest {
        strategy: request.strategy,
        exclude: request.exclude.clone(),
        ..RouteRequest::default()
    };
    Ok(match args.source {
        Some(name) => engine.explain(Kind::Source, engine.source(&name)?.replicas(), &routing),
        None if args.runtime => {
            let routing = RouteRequest {
                named: engine.settings().ask.writer.clone(),
                ..routing
            };
            let catalog = engine.catalog();
            let writer = routing
                .named
                .as_ref()
                .and_then(|name| catalog.instance(name));
            let is_agent = writer.is_some_and(|it| it.is(Kind::Agent) && !it.is(Kind::Runtime));
            let kind = if is_agent { Kind::Agent } else { Kind::Runtime };
            engine.explain(kind, &catalog.of_kind(kind), &routing)
        }
        None => {
            engine
                .explain_agent(&engine.context(&host::owner("cli", true)), &request)
                .await?
        }
    })
}

fn show(route: &Route) {
    let chosen = route.chosen.iter().map(|name| {
        [
            style(name).green().bold().to_string(),
            format!("chosen: {}", route.reason),
        ]
    });
    let others = route
        .passed_over
        .iter()
        .map(|it| [it.name.clone(), harmless(&it.reason).into_owned()]);
    if route.chosen.is_some() || !route.passed_over.is_empty() {
        terminal::table(["adapter", "why"], chosen.chain(others));
    }
}
