//! `pontoon runs`.

use std::io::{IsTerminal, Write};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;

use console::truncate_str;
use pontoon_engine::Engine;
use pontoon_engine::runs::{AGENT, Run, RunFilter};
use pontoon_engine::workspace::Worktree;
use pontoon_plugin_api::{Context, Object};
use pontoon_server::run_json;
use serde_json::json;

use super::run::report::{self, Steps};
use super::run::stop_request;
use super::session::{every_caller, time};
use crate::config::Loader;
use crate::host;
use crate::terminal::{self, harmless};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the agents' runs, the latest first, and all work that is not yet applied
    List {
        /// The most to show
        #[arg(long, default_value_t = 20)]
        limit: u32,
    },
    /// Show a run's progress until it ends, and then its result. Ctrl-C leaves it running
    Follow {
        /// The run's id
        id: String,
    },
    /// Stop a run and its processes. What it has changed is kept
    Cancel {
        /// The run's id
        id: String,
    },
    /// Print a run's changes as a patch
    Diff {
        /// The run's id
        id: String,
    },
    /// Merge an isolated run's changes into the workspace: all of them, or none on a conflict
    Apply {
        /// The run's id
        id: String,
    },
    /// Delete an isolated run's changes
    Discard {
        /// The run's id
        id: String,
    },
}

pub async fn run(loader: &Loader, command: Command, json: bool) -> anyhow::Result<ExitCode> {
    let work = async |engine: &Engine| manage(engine, command, json).await;
    let outcome = host::with_engine(loader, &host::without_adapters(loader)?, work).await;
    Ok(outcome.unwrap_or_else(|error| terminal::conclude(Err(error))))
}

async fn manage(engine: &Engine, command: Command, json: bool) -> anyhow::Result<ExitCode> {
    let owner = engine.context(&host::owner("cli", true));
    let holder = async |id: &str| holder(engine, &owner, id).await;
    let data = match command {
        Command::List { limit } => list(engine, &owner, limit, json).await?,
        Command::Follow { id } => {
            let cx = holder(&id).await?;
            let steps = Steps::of(&engine.run(&cx, &id).await?, false);
            let run = engine
                .follow(&cx.with_sink(Arc::new(steps)), &id, 0)
                .await?;
            return report::ended(&[run], json);
        }
        Command::Cancel { id } => {
            let run = engine.cancel_run(&holder(&id).await?, &id).await?;
            terminal::note(format_args!("Run {id} is {}", run.state.name()));
            run_json(&run).into()
        }
        Command::Diff { id } => {
            let cx = holder(&id).await?;
            let (changes, patch) = engine.run_diff(&cx, &id).await?;
            // They say what the diff lacks, or has of others' work.
            if let Ok(run) = engine.run(&cx, &id).await {
                run.result.warnings.iter().for_each(terminal::warning);
            }
            match () {
                () if json => {}
                () if patch.is_empty() => terminal::note("No file was changed"),
                () if std::io::stdout().is_terminal() => {
                    terminal::print(harmless(&String::from_utf8_lossy(&patch)))
                }
                // `git apply` needs the very bytes.
                () => terminal::print_with(|| std::io::stdout().write_all(&patch)),
            }
            json!(changes)
        }
        Command::Apply { id } => {
            let cx = holder(&id).await?.with_sink(Arc::new(Steps::default()));
            let (mut applying, stop) = (pin!(engine.apply_run(&cx, &id)), stop_request()?);
            // A signal ends the wait for a turn, but not the writing of files.
            let changes = tokio::select! {
                changes = &mut applying => changes?,
                () = stop => {
                    cx.cancel();
                    applying.await?
                }
            };
            terminal::note(format_args!(
                "Applied to {}: {}",
                changes.root,
                changes.summary()
            ));
            json!(changes)
        }
        Command::Discard { id } => {
            let changes = engine.discard_run(&holder(&id).await?, &id).await?;
            terminal::note(format_args!("Discarded: {}", changes.summary()));
            json!(changes)
        }
    };
    if json {
        terminal::json(&data)?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(
    engine: &Engine,
    owner: &Context,
    limit: u32,
    json: bool,
) -> anyhow::Result<serde_json::Value> {
    let filter = RunFilter {
        kind: Some(AGENT.into()),
        limit,
        ..RunFilter::default()
    };
    let mut runs = Vec::new();
    for cx in every_caller(engine, owner).await? {
        for run in engine.runs(&cx, &filter).await?.0 {
            runs.push(engine.with_progress(run).await?);
        }
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.position));
    runs.truncate(limit as usize);
    let worktrees = engine.worktrees();
    if !json {
        terminal::table(
            ["run", "started", "agent", "status", "changes", "task"],
            runs.iter().map(row),
        );
        note_unapplied(
            worktrees
                .iter()
                .filter(|it| runs.iter().all(|run| run.id != it.run_id)),
        );
    }
    let runs: Vec<Object> = runs.iter().map(run_json).collect();
    Ok(json!({"runs": runs, "worktrees": worktrees}))
}

pub(super) fn note_unapplied<'a>(worktrees: impl IntoIterator<Item = &'a Worktree>) {
    for Worktree {
        run_id,
        root,
        created_ms,
        ..
    } in worktrees
    {
        let since = time(*created_ms);
        terminal::note(format_args!(
            "Unapplied work on {root} is kept since {since}: `pontoon runs diff|apply|discard {run_id}`"
        ));
    }
}

/// The caller that has this run or its worktree; failing that, the owner.
async fn holder(engine: &Engine, owner: &Context, id: &str) -> anyhow::Result<Context> {
    for other in every_caller(engine, owner).await? {
        if engine.run(&other, id).await.is_ok() {
            return Ok(other);
        }
    }
    let worktree = engine.worktrees().into_iter().find(|it| it.run_id == id);
    let caller = worktree.map_or(owner.caller.clone(), |it| it.caller);
    Ok(owner.clone().with_call(|call| call.caller = caller))
}

fn row(run: &Run) -> [String; 6] {
    let task = harmless(run.prompt.trim().lines().next().unwrap_or_default());
    let agent = if run.result.agent.is_empty() {
        &run.target
    } else {
        &run.result.agent
    };
    [
        run.id.clone(),
        time(run.created_ms),
        harmless(agent).into_owned(),
        run.state.name().into(),
        report::changes_cell(run),
        truncate_str(&task, 40, "…").into_owned(),
    ]
}
