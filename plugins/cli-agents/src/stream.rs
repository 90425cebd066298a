//! Runs a program that takes a prompt on standard input and prints JSON events, one to a line.

use std::process::ExitStatus;
use std::time::Duration;

use pontoon_plugin_api::ScratchDir;
use pontoon_plugin_api::prelude::*;
use serde_json::Value;

use crate::agent::Attempt;
use crate::clis::Cli;
use crate::process::Running;
use crate::transcript::{Transcript, brief, failure};

/// After its final event a program still saves its session, and some then linger.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) async fn run(
    cli: &Cli,
    attempt: Attempt<'_>,
    transcript: &mut Transcript,
) -> Result<()> {
    // It may come to hold a key, which must not stay for good if the host is killed.
    let scratch = ScratchDir::new_in(&std::env::temp_dir(), ".pontoon-agent-");
    let scratch = scratch.map_err(Error::failed)?;
    let invocation = (cli.invoke)(&attempt, scratch.path())?;
    let mut running = Running::start(attempt.program, attempt.task, invocation)?;
    running.send((cli.input)(&attempt.prompt));
    running.close_input();

    let mut reader = Reader::new(cli, attempt.session);
    while transcript.end.is_none() {
        let Some(line) = running.line().await? else {
            break;
        };
        reader.read(&line, transcript);
        if transcript.answer.len() + reader.plain.len() > attempt.program.reply_limit {
            return Err(running.too_much());
        }
        if transcript
            .events
            .iter()
            .any(|it| matches!(it, Event::Tool { .. }))
        {
            look_up_usage(cli, &attempt, transcript);
        }
        attempt.report(transcript).await;
    }
    let is_all_said = match &transcript.end {
        Some(Err(error)) => !lacks_status(cli, error),
        _ => false,
    };
    let status = running
        .finish(if is_all_said { Duration::ZERO } else { GRACE })
        .await;
    if let Some(sign) = cli
        .cut_short_sign
        .filter(|sign| running.stderr().contains(sign))
    {
        return Err(Error::new(
            ErrorKind::TimedOut,
            format!("its answer was cut short (\"{sign}\")"),
        ));
    }
    let ended = reader.conclude(status, &running.last_words(), transcript);
    if ended.is_err() {
        look_up_usage(cli, &attempt, transcript);
    }
    attempt.report(transcript).await;
    ended
}

fn look_up_usage(cli: &Cli, attempt: &Attempt<'_>, transcript: &mut Transcript) {
    if !transcript.session.is_empty()
        && let Some(usage) = (cli.recorded_usage)(attempt.program, &transcript.session)
    {
        transcript.usage = usage;
    }
}

/// Whether the program's exit code may yet explain its failure.
fn lacks_status(cli: &Cli, error: &Error) -> bool {
    cli.exits_with_status && error.status.is_none() && error.kind != ErrorKind::NotFound
}

/// Turns lines into a transcript. Pure.
pub(crate) struct Reader<'a> {
    cli: &'a Cli,
    resumed: &'a str,
    has_events: bool,
    /// Lines that were not JSON.
    plain: String,
}

impl<'a> Reader<'a> {
    pub fn new(cli: &'a Cli, resumed: &'a str) -> Self {
        Self {
            cli,
            resumed,
            has_events: false,
            plain: String::new(),
        }
    }

    pub fn read(&mut self, line: &str, transcript: &mut Transcript) {
        let trimmed = line.trim_start_matches('\u{feff}').trim();
        match serde_json::from_str(trimmed) {
            Ok(event @ Value::Object(_)) => {
                self.has_events = true;
                (self.cli.read)(&event, transcript);
            }
            Err(_) if trimmed.starts_with("{\"") => {
                let error = Error::bad_reply(format!(
                    "protocol error: it printed broken JSON: {}",
                    brief(trimmed, 80)
                ));
                transcript.end = Some(Err(error.hint("try another version of the program")));
            }
            // Notices of updates and the like.
            _ => self.plain += line,
        }
        if ![self.resumed, ""].contains(&transcript.session.as_str())
            && !self.resumed.is_empty()
            && !transcript.has_text
        {
            transcript.end = Some(Err(Error::not_found(
                "it started a new session instead of resuming",
            )));
        }
    }

    /// An exit status of 0 proves nothing by itself, and a signal brings no final event.
    pub fn conclude(
        self,
        status: Option<ExitStatus>,
        last_words: &str,
        transcript: &mut Transcript,
    ) -> Result<()> {
        if let Some(end) = transcript.end.take() {
            let code = status.and_then(|status| status.code());
            let known = [400, 401, 403, 404, 429, 500, 502, 503, 504];
            let http = known
                .into_iter()
                .find(|http| Some(i32::from(*http) % 256) == code);
            return end.map_err(|error| match http {
                Some(http) if lacks_status(self.cli, &error) => {
                    failure(&error.message, Some(u16::into(http)))
                }
                _ => error,
            });
        }
        let plain = self.plain.trim();
        match status {
            Some(status) if status.success() && !self.has_events && !plain.is_empty() => {
                transcript.message(plain);
                transcript.warn(
                    "the program printed plain text instead of events; it may have changed".into(),
                );
                Ok(())
            }
            Some(status) if status.success() && transcript.is_at_rest => Ok(()),
            _ => {
                let said = if last_words.is_empty() && !plain.is_empty() {
                    &format!(": {plain}")
                } else {
                    last_words
                };
                let status = status.map_or("closed its output".into(), |status| {
                    format!("ended ({status})")
                });
                let error = failure(&format!("it {status} without a final event{said}"), None);
                let is_usage = ["unknown option", "unexpected argument", "Unknown argument"]
                    .iter()
                    .any(|it| said.contains(it));
                Err(if is_usage {
                    error.hint(
                        "this version of the program lacks a flag that Pontoon uses; update both",
                    )
                } else {
                    error
                })
            }
        }
    }
}
