//! Runs as a tool's output. Many clients show a model only the text, so that has all it needs to go on.

use pontoon_engine::runs::{Run, Tally, text_of};
use pontoon_engine::workspace::{ChangeStatus, Changes};
use pontoon_plugin_api::prelude::*;
use serde_json::json;

use crate::shared::progress::progress_line;

/// How many of an unfinished run's latest steps a poll shows.
const STEPS_SHOWN: usize = 10;
const DIFF_BYTES_SHOWN: usize = 6000;

/// A run as clients and `pontoon run --json` get it.
pub fn run_json(run: &Run) -> Object {
    let mut data: Object = json!(run).into_field();
    data.shift_remove("resume");
    data
}

/// As in `120 tokens in, 30 out · $0.0020`. None if nothing was counted.
pub fn usage_text(usage: Usage) -> Option<String> {
    let (input, output) = (usage.input_tokens, usage.output_tokens);
    let tokens = (input + output > 0).then(|| format!("{input} tokens in, {output} out"));
    let parts = Vec::from_iter(
        tokens
            .into_iter()
            .chain(usage.cost_usd.map(|cost| format!("${cost:.4}"))),
    );
    (!parts.is_empty()).then(|| parts.join(" · "))
}

pub(super) fn ended(run: &Run) -> ToolOutput {
    let result = &run.result;
    let mut text = match &result.error {
        None => result.answer.clone(),
        Some(error) if result.answer.is_empty() => error.to_string(),
        Some(error) => format!("{error}\n\nWhat it had written by then:\n{}", result.answer),
    };
    text.extend(
        result
            .warnings
            .iter()
            .map(|warning| format!("\n\nWarning: {warning}")),
    );
    text.extend(
        result
            .changes
            .iter()
            .map(|it| format!("\n\n{}", changes_text(&run.id, it))),
    );
    let agent = if result.agent.is_empty() {
        "none"
    } else {
        &result.agent
    };
    text += &format!(
        "\n\n[agent: {agent}; status: {}; session_id: {}]",
        run.state.name(),
        run.session_id
    );
    let mut data = run_json(run);
    data.shift_remove("prompt");
    ToolOutput::new(text)
        .data(Some(data))
        .is_error(result.error.is_some())
}

pub(super) fn unfinished(run: &Run, events: &[Event]) -> ToolOutput {
    let steps: Vec<_> = events.iter().filter_map(progress_line).collect();
    let steps = &steps[steps.len().saturating_sub(STEPS_SHOWN)..];
    let (status, tally) = (run.state.name(), Tally::of(events));
    let text = format!(
        "Still {status}. Call get_run with run_id {} to wait for the answer.\n{}",
        run.id,
        steps.join("\n")
    );
    let data = json!({
        "run_id": run.id,
        "session_id": run.session_id,
        "status": status,
        "agent": tally.agent,
        "steps": steps,
        "answer": text_of(events),
    });
    ToolOutput::new(text.trim_end()).data(data.as_object().cloned())
}

/// It is an error only if every run failed.
pub(super) fn side_by_side(outputs: Vec<(Run, ToolOutput)>) -> ToolOutput {
    let section = |(run, output): &(Run, ToolOutput)| {
        let usage = usage_text(run.result.usage).map_or(String::new(), |it| format!(" ({it})"));
        format!("=== {}{usage} ===\n{}", run.target, output.text)
    };
    let text = Vec::from_iter(outputs.iter().map(section)).join("\n\n");
    let data = json!({"runs": Vec::from_iter(outputs.iter().map(|it| &it.1.data))});
    let is_error = outputs.iter().all(|it| it.1.is_error);
    ToolOutput::new(text)
        .data(data.as_object().cloned())
        .is_error(is_error)
}

fn changes_text(id: &str, changes: &Changes) -> String {
    let (files, diff) = (changes.summary(), &changes.diff);
    let lead = match changes.status {
        ChangeStatus::None => return "It changed no file.".into(),
        ChangeStatus::Discarded => return format!("Its changes were discarded: {files}."),
        ChangeStatus::Unapplied => format!(
            "Changed in isolation: {files}. Call apply_run or discard_run with run_id {id}."
        ),
        ChangeStatus::Written | ChangeStatus::Applied => format!("Changed: {files}."),
    };
    let shown = &diff[..diff.floor_char_boundary(DIFF_BYTES_SHOWN)];
    match shown.len() < diff.len() {
        true => format!("{lead}\n\n{shown}\n[For the whole diff, call diff_run with run_id {id}.]"),
        false => format!("{lead}\n\n{}", shown.trim_end()),
    }
}
