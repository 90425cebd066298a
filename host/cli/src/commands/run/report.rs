//! What the terminal shows of runs.

use std::process::ExitCode;

use console::style;
use pontoon_engine::runs::Run;
use pontoon_engine::workspace::{ChangeStatus, Changes};
use pontoon_plugin_api::{Event, Sink, async_trait};
use pontoon_server::{run_json, usage_text};
use serde_json::json;

use crate::terminal::{self, harmless};

/// Shows what an agent is doing. Its text waits for the end, when the answer can be told from asides.
#[derive(Default)]
pub struct Steps {
    prefix: String,
}

impl Steps {
    pub fn of(run: &Run, is_one_of_several: bool) -> Self {
        let prefix = is_one_of_several.then(|| format!("{}: ", run.target));
        Self {
            prefix: prefix.unwrap_or_default(),
        }
    }
}

#[async_trait]
impl Sink for Steps {
    async fn emit(&self, event: Event) {
        if let Some(line) = pontoon_server::progress_line(&event) {
            terminal::note(format_args!("{}{line}", self.prefix));
        }
    }
}

pub fn started(run: &Run) -> String {
    match run.target.as_str() {
        "" => format!("Run {}", run.id),
        agent => format!("Run {} ({agent})", run.id),
    }
}

/// It is a failure if any of the runs failed.
pub fn ended(runs: &[Run], json: bool) -> anyhow::Result<ExitCode> {
    match runs {
        [run] if json => terminal::json(&run_json(run))?,
        _ if json => terminal::json(&json!({"runs": Vec::from_iter(runs.iter().map(run_json))}))?,
        _ => {}
    }
    let (is_one, prints) = (runs.len() == 1, !json);
    for run in runs {
        let result = &run.result;
        if prints && !is_one {
            terminal::line(style(format!("=== {} ===", harmless(&run.target))).bold());
        }
        if prints && !result.answer.is_empty() {
            terminal::line(harmless(result.answer.trim_end()));
        }
        // Diffs are what sets several answers apart.
        if let Some(changes) = result
            .changes
            .as_ref()
            .filter(|it| prints && !is_one && it.file_count > 0)
        {
            terminal::line(format_args!("\n{}", harmless(&changes.diff)));
        }
        result.warnings.iter().for_each(terminal::warning);
        result.error.iter().for_each(terminal::error);
        result
            .changes
            .iter()
            .for_each(|it| terminal::note(changed(&run.id, it)));
        terminal::note(summary(run));
    }
    if prints && !is_one {
        terminal::line("");
        terminal::table(
            ["agent", "status", "time", "usage", "changes", "run"],
            runs.iter().map(row),
        );
    }
    let has_succeeded = |run: &Run| run.result.error.is_none() && run.state.has_ended();
    Ok(terminal::exit_code(runs.iter().all(has_succeeded)))
}

/// As in `2 files, unapplied`.
pub fn changes_cell(run: &Run) -> String {
    match &run.result.changes {
        None => String::new(),
        Some(Changes {
            file_count: 0,
            status,
            ..
        }) => status.name().into(),
        Some(Changes {
            file_count: 1,
            status,
            ..
        }) => format!("1 file, {}", status.name()),
        Some(Changes {
            file_count, status, ..
        }) => format!("{file_count} files, {}", status.name()),
    }
}

fn row(run: &Run) -> [String; 6] {
    let usage = usage_text(run.result.usage).unwrap_or_default();
    let (agent, status) = (harmless(&run.target).into_owned(), run.state.name().into());
    [
        agent,
        status,
        seconds(run),
        usage,
        changes_cell(run),
        run.id.clone(),
    ]
}

fn changed(id: &str, changes: &Changes) -> String {
    let files = changes.summary();
    match changes.status {
        ChangeStatus::None => "No file was changed".into(),
        ChangeStatus::Unapplied => format!(
            "Changed in isolation: {files}\nFinish with `pontoon runs diff|apply|discard {id}`"
        ),
        ChangeStatus::Discarded => format!("Discarded: {files}"),
        ChangeStatus::Written | ChangeStatus::Applied => {
            format!("Changed: {files}\nSee it with `pontoon runs diff {id}`")
        }
    }
}

fn seconds(run: &Run) -> String {
    format!("{:.1} s", run.result.elapsed_ms as f64 / 1000.0)
}

fn summary(run: &Run) -> String {
    let result = &run.result;
    // Of a run whose host was killed, only the events are known.
    let facts = match result.route.chosen.is_none() && !result.agent.is_empty() {
        true => vec![result.agent.clone()],
        false => vec![result.route.to_string(), seconds(run)],
    };
    let facts = Vec::from_iter(facts.into_iter().chain(usage_text(result.usage)));
    format!(
        "{}\nContinue with --session {}",
        facts.join(" · "),
        run.session_id
    )
}
