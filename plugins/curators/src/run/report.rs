//! What a run did and what it cost. The changes come from the wiki's transactions, never from the model.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{Action, DryRunDiff, FileChange};
use serde::Serialize;
use serde_json::{Value, json};

use super::Run;
use crate::text::{plural, shortened};

const LONGEST_ARGUMENT: usize = 2000;
const LONGEST_DIFF: usize = 2 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    #[default]
    Completed,
    /// For a document that has been ingested already.
    Skipped,
    MaxIterations,
    MaxTokens,
    Timeout,
    Error,
}

#[derive(Default)]
pub(crate) struct Report {
    command: &'static str,
    started: jiff::Timestamp,
    pub status: Status,
    pub iterations: usize,
    pub usage: Usage,
    pub final_message: String,
    pub conclusion: Option<String>,
    /// What the curator's code has to say, after the model's words.
    pub remarks: Vec<String>,
    pub warnings: Vec<String>,
    /// How many parts of the work failed. Each has a warning.
    pub shortfalls: usize,
    /// The curator's own fields of the result.
    pub data: Object,
    calls: Vec<CallRecord>,
    changes: BTreeMap<String, Action>,
    /// Any of a run's changes stands for all of them in an undo.
    change_id: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CallRecord {
    tool: String,
    args: Object,
    duration_ms: u128,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Status {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Skipped => "skipped",
            Self::MaxIterations => "stopped at the limit on turns",
            Self::MaxTokens => "stopped at the limit on tokens",
            Self::Timeout => "stopped at the limit on time",
            Self::Error => "failed",
        }
    }
}

impl Report {
    pub fn new(command: &'static str) -> Self {
        Self {
            command,
            started: jiff::Timestamp::now(),
            ..Self::default()
        }
    }

    pub fn tokens(&self) -> u64 {
        self.usage
            .input_tokens
            .saturating_add(self.usage.output_tokens)
    }

    /// The model's last word on its work.
    pub fn words(&self) -> &str {
        self.conclusion.as_ref().unwrap_or(&self.final_message)
    }

    pub fn created_under(&self, folder: &str) -> usize {
        let is_new = |(file, action): &(&String, &Action)| {
            file.starts_with(folder) && **action == Action::Created
        };
        self.changes.iter().filter(is_new).count()
    }

    /// Sets one of the curator's own fields of the result.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.data.insert(key.into(), json!(value));
    }

    pub(super) fn note_call(&mut self, call: &ToolCall, error: Option<&Error>, took: Duration) {
        let mut arguments = call.arguments.clone();
        for value in arguments.values_mut() {
            if let Value::String(text) = value {
                *text = shortened(text, LONGEST_ARGUMENT);
            }
        }
        self.calls.push(CallRecord {
            tool: call.name.clone(),
            args: arguments,
            duration_ms: took.as_millis(),
            error: error.map(Error::to_string),
        });
    }

    pub(super) fn note_changes(&mut self, changes: &[FileChange], id: Option<&str>) {
        self.change_id = id.map(str::to_owned).or(self.change_id.take());
        // The ledger and the journal are the curators' own business.
        for change in changes.iter().filter(|it| !it.file.starts_with('.')) {
            let net = match (self.changes.remove(&change.file), change.action) {
                (Some(Action::Created), Action::Deleted) => continue,
                (Some(Action::Created), _) => Action::Created,
                (Some(Action::Deleted), _) => Action::Modified,
                (_, action) => action,
            };
            self.changes.insert(change.file.clone(), net);
        }
    }

    pub(super) fn list_changes(&self) -> String {
        if self.changes.is_empty() {
            return "Nothing was changed.".into();
        }
        let line = |(file, action)| format!("- {action} {file}");
        self.changes.iter().map(line).join("\n")
    }

    /// Why a run that met no error is still no success.
    fn unfinished(&self) -> Option<Error> {
        let limit = match self.status {
            Status::MaxIterations => "turns",
            Status::MaxTokens => "tokens",
            Status::Timeout => "time",
            Status::Completed | Status::Skipped | Status::Error => {
                let error = Error::failed(format!("{} did not do all its work", self.command));
                return (self.shortfalls > 0).then(|| error.hint("the warnings say what is left"));
            }
        };
        let error = Error::failed(format!("{} {}", self.command, self.status.in_words()));
        Some(error.hint(format!(
            "its changes so far stand; run it again, or allow it more {limit}"
        )))
    }

    fn text(&self, diff: Option<&str>) -> String {
        let status = match self.status {
            Status::Completed if self.shortfalls > 0 => "did not do all its work",
            status => status.in_words(),
        };
        let mut head = format!("{}: {status}", self.command);
        if self.iterations > 0 {
            let Usage {
                input_tokens,
                output_tokens,
                cost_usd,
                ..
            } = self.usage;
            head += &format!(
                " ({}; {input_tokens} tokens in, {output_tokens} out",
                plural(self.iterations, "turn")
            );
            head.extend(cost_usd.map(|cost| format!("; ${cost:.4}")));
            head += ")";
        }
        let changes = match (diff, &self.change_id) {
            _ if self.changes.is_empty() => self.list_changes(),
            (Some(diff), _) => {
                let fence = "`".repeat(
                    diff.split(|c| c != '`')
                        .map(str::len)
                        .max()
                        .unwrap_or(0)
                        .max(2)
                        + 1,
                );
                format!(
                    "A dry run, so nothing was changed. It would have:\n{}\n\n{fence}diff\n{diff}{fence}",
                    self.list_changes()
                )
            }
            (None, id) => format!(
                "Changes, which `pontoon wiki undo {}` reverses:\n{}",
                id.as_deref().unwrap_or_default(),
                self.list_changes()
            ),
        };
        let parts = [head, self.words().into(), self.remarks.join("\n"), changes];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .join("\n\n")
    }

    fn json(&self, home: &str, took: Duration, diff: Option<&str>) -> Object {
        let operation = |call: &CallRecord| {
            let status = if call.error.is_some() { "error" } else { "ok" };
            json!({"tool": call.tool, "args": call.args, "status": status})
        };
        let changes =
            (self.changes.clone().into_iter()).map(|(file, action)| FileChange { file, action });
        let mut report = json!({
            "command": self.command,
            "wikiRoot": home,
            "startedAt": format!("{:.3}", self.started),
            "durationMs": took.as_millis(),
            "operations": self.calls.iter().map(operation).collect::<Value>(),
            "changes": Vec::from_iter(changes),
        });
        match diff {
            Some(diff) => (report["dryRun"], report["dryRunSummary"]) = (true.into(), diff.into()),
            None => report["changeId"] = self.change_id.as_deref().into(),
        }
        let mut data: Object = json!({
            "status": self.status,
            "iterations": self.iterations,
            "conclusion": self.conclusion,
            "finalMessage": self.final_message,
            "usage": {"inputTokens": self.usage.input_tokens, "outputTokens": self.usage.output_tokens, "costUsd": self.usage.cost_usd},
            "toolCalls": self.calls,
            "runReport": report,
        })
        .into_field();
        data.extend(self.data.clone());
        data
    }
}

impl Run {
    pub async fn finish(mut self, ended: Result<()>) -> Outcome {
        if ended.is_err() {
            self.report.status = Status::Error;
        }
        let mut diff = self.cx.dry_run.then(String::new);
        if self.cx.dry_run {
            match self.wiki.call(DryRunDiff {}).await {
                Ok(result) => diff = Some(shortened(&result.diff, LONGEST_DIFF)),
                Err(error) => self.warn(format!("the diff could not be made: {error}")),
            }
        }
        let report = self.report;
        let error = ended.err().or_else(|| report.unfinished());
        let mut outcome = Outcome::new(report.text(diff.as_deref()))
            .data(report.json(
                &self.wiki.layout.home,
                self.started.elapsed(),
                diff.as_deref(),
            ))
            .usage(report.usage)
            .warnings(report.warnings);
        outcome.error = error;
        outcome
    }
}
