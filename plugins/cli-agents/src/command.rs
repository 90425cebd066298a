//! Runs a program that is described in the settings alone: a prompt in, the answer out.

use std::time::Duration;

use pontoon_plugin_api::prelude::*;

use crate::agent::Attempt;
use crate::process::{Invocation, Running};
use crate::transcript::{Transcript, failure};

/// Linux refuses a longer argument.
const LONGEST_ARGUMENT: usize = (128 << 10) - 1;

/// The arguments for each access level, and for a model.
pub(crate) struct CommandFlags {
    pub read_only: Vec<String>,
    pub write: Vec<String>,
    pub shell: Vec<String>,
    pub model: Vec<String>,
}

pub(crate) async fn run(
    flags: &CommandFlags,
    attempt: Attempt<'_>,
    transcript: &mut Transcript,
) -> Result<()> {
    let task = attempt.task;
    let for_access = match task.access {
        Access::Shell => &flags.shell,
        Access::Write => &flags.write,
        _ => &flags.read_only,
    };
    let for_model = flags.model.iter().filter(|_| !task.model.is_empty());
    let template: Vec<_> = attempt
        .program
        .settings
        .args
        .iter()
        .chain(for_access)
        .chain(for_model)
        .collect();
    if !task.model.is_empty() && !template.iter().any(|word| word.contains("{model}")) {
        return Err(Error::unsupported("it cannot be given a model")
            .hint("add `model_args` to its settings")
            .not_started());
    }
    let is_argument = template.iter().any(|word| word.contains("{prompt}"));
    // A prompt that begins like a flag would be taken for one.
    let prompt = if is_argument && attempt.prompt.starts_with('-') {
        format!(" {}", attempt.prompt)
    } else {
        attempt.prompt.clone()
    };
    let values = [
        ("{prompt}", prompt.as_str()),
        ("{model}", &task.model),
        ("{workspace}", &task.workspace),
        ("{access}", task.access.name()),
    ];
    let args: Vec<_> = template
        .into_iter()
        .map(|word| fill(word, &values))
        .collect();
    if args
        .iter()
        .any(|word| word.len() > LONGEST_ARGUMENT || word.contains('\0'))
    {
        return Err(Error::unsupported(
            "the prompt cannot be passed as an argument: it is over 128 KiB, or has a NUL",
        )
        .hint("remove `{prompt}` from `args`, so that it goes to standard input")
        .not_started());
    }

    let mut running = Running::start(
        attempt.program,
        task,
        Invocation {
            args,
            ..Invocation::default()
        },
    )?;
    if !is_argument {
        running.send(prompt);
    }
    running.close_input();
    while let Some(line) = running.line().await? {
        transcript.text(&line);
        if transcript.answer.len() > attempt.program.reply_limit {
            return Err(running.too_much());
        }
        attempt.report(transcript).await;
    }
    match running
        .finish(attempt.cx.remaining().max(Duration::from_secs(1)))
        .await
    {
        Some(status) if status.success() => Ok(()),
        Some(status) => Err(failure(
            &format!("it ended ({status}){}", running.last_words()),
            None,
        )),
        None => Err(Error::new(ErrorKind::TimedOut, "it did not end")),
    }
}

/// In one pass, so that a value is never searched for placeholders.
fn fill(mut word: &str, values: &[(&str, &str)]) -> String {
    let mut filled = String::new();
    while let Some((at, (name, value))) = values
        .iter()
        .filter_map(|pair| Some((word.find(pair.0)?, pair)))
        .min()
    {
        filled += &word[..at];
        filled += value;
        word = &word[at + name.len()..];
    }
    filled + word
}
