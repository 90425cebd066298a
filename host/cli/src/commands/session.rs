use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use console::{style, truncate_str};
use pontoon_engine::Engine;
use pontoon_engine::runs::{Run, Session};
use pontoon_plugin_api::Context;
use pontoon_server::run_json;
use serde_json::json;

use super::runs::note_unapplied;
use crate::config::Loader;
use crate::host;
use crate::terminal::{self, harmless};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the sessions, most recently used first
    List {
        /// The most to show
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
    /// Show a session's prompts and answers
    Show {
        /// The session's id
        id: String,
    },
    /// Delete a session. What an agent keeps in its own files stays
    Delete {
        /// The session's id
        id: String,
    },
    /// Delete the sessions that have not been used for a time
    Expire {
        /// As in 7d or 12h [default: `sessions.keep`]
        #[arg(long, value_parser = humantime::parse_duration)]
        older_than: Option<Duration>,
    },
}

pub async fn run(loader: &Loader, command: Command, json: bool) -> anyhow::Result<ExitCode> {
    let work = async |engine: &Engine| manage(engine, command, json).await;
    let outcome = host::with_engine(loader, &host::without_adapters(loader)?, work).await;
    Ok(terminal::conclude(outcome))
}

async fn manage(engine: &Engine, command: Command, json: bool) -> anyhow::Result<()> {
    let cx = &engine.context(&host::owner("cli", true));
    let data = match command {
        Command::List { limit } => {
            let mut sessions = Vec::new();
            for cx in every_caller(engine, cx).await? {
                sessions.extend(engine.sessions(&cx, limit).await?);
            }
            sessions.sort_by_key(|session| std::cmp::Reverse(session.updated_ms));
            sessions.truncate(limit as usize);
            if !json {
                let headings = ["session", "last used", "runs", "began with"];
                terminal::table(headings, sessions.iter().map(row));
            }
            json!({"sessions": sessions})
        }
        Command::Show { id } => {
            let runs = engine
                .session(&holder(engine, cx, &id).await?, &id, u32::MAX)
                .await?;
            runs.iter().filter(|_| !json).for_each(show);
            json!({"id": id, "runs": runs.iter().map(run_json).collect::<Vec<_>>()})
        }
        Command::Delete { id } => {
            engine
                .delete_session(&holder(engine, cx, &id).await?, &id)
                .await?;
            terminal::note(format_args!("Deleted session {id}"));
            note_unapplied(&engine.worktrees());
            json!({"deleted": id})
        }
        Command::Expire { older_than } => {
            let count = engine
                .expire_sessions(older_than.unwrap_or(engine.settings().sessions.keep.0))
                .await?;
            terminal::note(format_args!("Sessions deleted: {count}"));
            note_unapplied(&engine.worktrees());
            json!({"expired": count})
        }
    };
    if json { terminal::json(&data) } else { Ok(()) }
}

/// Whoever can open the file may manage all of it, so the command acts for each caller in turn.
pub(super) async fn every_caller(engine: &Engine, cx: &Context) -> anyhow::Result<Vec<Context>> {
    let acting_for = |name| cx.clone().with_call(|call| call.caller = name);
    Ok(engine
        .session_callers()
        .await?
        .into_iter()
        .map(acting_for)
        .collect())
}

/// The caller that has this session; failing that, the owner.
async fn holder(engine: &Engine, cx: &Context, id: &str) -> anyhow::Result<Context> {
    for other in every_caller(engine, cx).await? {
        if engine.session(&other, id, 1).await.is_ok() {
            return Ok(other);
        }
    }
    Ok(cx.clone())
}

fn row(session: &Session) -> [String; 4] {
    let first = harmless(
        session
            .first_prompt
            .trim()
            .lines()
            .next()
            .unwrap_or_default(),
    );
    let id = harmless(&session.id).into_owned();
    [
        id,
        time(session.updated_ms),
        session.runs.to_string(),
        truncate_str(&first, 50, "…").into_owned(),
    ]
}

fn show(run: &Run) {
    let heading = format!(
        "{} · {} · {}",
        time(run.created_ms),
        run.result.agent,
        run.state.name()
    );
    terminal::line(style(heading).dim());
    harmless(&run.prompt)
        .lines()
        .for_each(|line| terminal::line(style(format!("> {line}")).bold()));
    terminal::line(harmless(&run.result.answer));
    run.result
        .error
        .iter()
        .for_each(|error| terminal::line(style(harmless(&error.to_string())).red()));
    terminal::line("");
}

pub(super) fn time(millis: i64) -> String {
    let since = Duration::from_millis(millis.try_into().unwrap_or(0));
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since).to_string()
}
