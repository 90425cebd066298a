//! The programs that are known by name. Unknown events are ignored, since each release adds some.

mod agy;
mod claude;
mod codex;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod gemini;
mod opencode;
#[cfg(test)]
mod tests;

use std::path::Path;

use pontoon_plugin_api::{Result, Usage};
use serde_json::Value;

use crate::agent::Attempt;
use crate::process::Invocation;
use crate::settings::Program;
use crate::transcript::Transcript;

pub(crate) static ALL: [&Cli; 5] = [
    &agy::CLI,
    &claude::CLI,
    &codex::CLI,
    &gemini::CLI,
    &opencode::CLI,
];

pub(crate) struct Cli {
    /// The adapter type, and the usual name of the program.
    pub name: &'static str,
    pub title: &'static str,
    pub weight: u32,
    /// Its arguments for `read-only` are known to keep it from writing.
    pub enforces_read_only: bool,
    /// The command line. The folder is for files that must last as long as the run.
    pub invoke: fn(&Attempt<'_>, &Path) -> Result<Invocation>,
    /// What to write to standard input. As an argument, a prompt could be too long or pass for a flag.
    pub input: fn(&str) -> String,
    pub read: fn(&Value, &mut Transcript),
    /// What a session has used, for a program whose events say so only after a success.
    pub recorded_usage: fn(&Program, &str) -> Option<Usage>,
    pub counts_tokens_from_the_start: bool,
    pub counts_cost_from_the_start: bool,
    /// Its events lack the model server's HTTP status, but it exits with that, modulo 256.
    pub exits_with_status: bool,
    /// Words on standard error that alone show that a "successful" answer is incomplete.
    pub cut_short_sign: Option<&'static str>,
}

/// What most of them have in common.
const USUAL: Cli = Cli {
    name: "",
    title: "",
    weight: 0,
    enforces_read_only: false,
    invoke: |_, _| Ok(Invocation::default()),
    input: str::to_owned,
    read: |_, _| {},
    recorded_usage: |_, _| None,
    counts_tokens_from_the_start: false,
    counts_cost_from_the_start: false,
    exits_with_status: false,
    cut_short_sign: None,
};

/// `first`, and then the operator's own arguments.
fn begin<const N: usize>(first: [&str; N], attempt: &Attempt<'_>) -> Invocation {
    let mut invocation = Invocation::default();
    invocation.push(first);
    invocation
        .args
        .extend(attempt.program.settings.args.iter().cloned());
    invocation
}
