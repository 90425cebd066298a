//! Printing: results to standard output, all else to standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::Duration;

use console::{measure_text_width, pad_str, style};
use indicatif::{ProgressBar, ProgressStyle};
use pontoon_engine::Engine;
use pontoon_engine::secrets::redact;
use pontoon_words::Matcher;
use serde::Serialize;

/// Work that ends sooner than this never shows a bar.
const BAR_AFTER: Duration = Duration::from_millis(300);

/// Why standard output first refused a write.
static WRITE_FAILURE: OnceLock<ErrorKind> = OnceLock::new();

/// Unlike `print!`, does not panic. A failure is reported once, and decides the exit status.
pub fn print(text: impl Display) {
    print_with(|| write!(io::stdout(), "{text}"));
}

/// As [`print`], for a library that writes to standard output by itself.
pub fn print_with(write: impl FnOnce() -> io::Result<()>) {
    // What follows a gap could pass for the whole.
    if !is_output_whole() {
        return;
    }
    if let Err(cause) = require_writable()
        .and_then(|()| write())
        .and_then(|()| io::stdout().flush())
        && WRITE_FAILURE.set(cause.kind()).is_ok()
        && has_lost_output()
    {
        error(format_args!("standard output cannot be written: {cause}"));
    }
}

/// The standard library takes a write to a descriptor that is not open for writing as done.
fn require_writable() -> io::Result<()> {
    #[cfg(unix)]
    {
        use rustix::fs::{OFlags, fcntl_getfl};
        if fcntl_getfl(io::stdout())? & OFlags::RWMODE == OFlags::RDONLY {
            return Err(rustix::io::Errno::BADF.into());
        }
    }
    Ok(())
}

/// Whether all that was printed has been written.
pub fn is_output_whole() -> bool {
    WRITE_FAILURE.get().is_none()
}

/// A reader that leaves early, as `head` does, has all that it wants.
pub fn has_lost_output() -> bool {
    let failure = WRITE_FAILURE.get();
    failure.is_some_and(|kind| *kind != ErrorKind::BrokenPipe)
}

pub fn line(text: impl Display) {
    print(format_args!("{text}\n"));
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string_pretty(value)?);
    Ok(())
}

pub fn error(message: impl Display) {
    tell(style("error:").red().bold().for_stderr(), message);
}

pub fn exit_code(has_succeeded: bool) -> ExitCode {
    u8::from(!has_succeeded).into()
}

/// Ends a command that did start: a failure is reported here, and exits with 1.
pub fn conclude(outcome: Result<(), impl Display>) -> ExitCode {
    exit_code(outcome.inspect_err(|cause| error(cause)).is_ok())
}

pub fn warning(message: impl Display) {
    tell(style("warning:").yellow().bold().for_stderr(), message);
}

/// A line about the work, not part of its result.
pub fn note(message: impl Display) {
    let text = harmless(&redact(&message.to_string())).into_owned();
    let _ = writeln!(io::stderr(), "{}", style(text).dim().for_stderr());
}

fn tell(label: impl Display, message: impl Display) {
    let _ = writeln!(
        io::stderr(),
        "{label} {}",
        harmless(&redact(&message.to_string()))
    );
}

/// Text from a wiki, a model or a plugin, without the characters that command a terminal.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let commands = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if text.contains(commands) {
        text.replace(commands, "").into()
    } else {
        text.into()
    }
}

/// Prints a passage indented and with a question's words marked. `above` is dimmed: its headings, and
/// its table's header.
pub fn passage(text: &str, above: [&str; 2], matcher: &Matcher) {
    for header in above.map(harmless).iter().flat_map(|it| it.lines()) {
        line(format_args!("    {}", style(header.trim_end()).dim()));
    }
    for text in harmless(text).lines().map(str::trim_end) {
        let (mut marked, mut copied) = (String::new(), 0);
        for word in matcher.ranges_in(text) {
            let before = &text[std::mem::replace(&mut copied, word.end)..word.start];
            marked += &format!("{before}{}", style(&text[word]).yellow().bold());
        }
        line(format!("    {marked}{}", &text[copied..]).trim_end());
    }
}

/// Prints rows in aligned columns, under their headings in capitals.
/// Each row has a cell for each heading.
pub fn table<'a>(
    headings: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = impl Into<Vec<String>>>,
) {
    let headings = Vec::from_iter(headings.into_iter().map(str::to_uppercase));
    let rows = Vec::from_iter([headings].into_iter().chain(rows.map(Into::into)));
    let width = |column: usize| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
    };
    let widths = Vec::from_iter((0..rows[0].len()).map(|column| width(column).unwrap_or(0)));
    for (number, row) in rows.iter().enumerate() {
        let cells = row
            .iter()
            .zip(widths.iter().copied())
            .map(|(cell, width)| pad_str(cell, width, console::Alignment::Left, None));
        let text = cells.collect::<Vec<_>>().join("  ");
        let text = style(text.trim_end());
        line(if number == 0 { text.bold() } else { text });
    }
}

/// Runs `work`, with a bar on a terminal while adapters report background work such as indexing.
pub async fn with_progress<T>(engine: &Engine, work: impl Future<Output = T>) -> T {
    let show = async {
        tokio::time::sleep(BAR_AFTER).await;
        let (mut reports, mut bar) = (engine.work(), None::<ProgressBar>);
        loop {
            match reports.borrow_and_update().values().next() {
                Some(work) => {
                    let bar = bar.get_or_insert_with(progress_bar);
                    bar.set_length(work.total);
                    bar.set_position(work.done);
                    bar.set_message(harmless(&work.message).into_owned());
                }
                None => bar = None,
            }
            if reports.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    };
    tokio::select! {
        biased;
        result = work => result,
        never = show => never,
    }
}

/// Draws only on a terminal, and clears itself when dropped.
pub fn progress_bar() -> ProgressBar {
    let look = ProgressStyle::with_template("{msg} {bar:30.cyan/dim} {pos}/{len}");
    ProgressBar::new(0).with_style(look.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// Shows on a terminal that the work goes on.
pub fn spinner() -> ProgressBar {
    let look = ProgressStyle::with_template("{spinner:.cyan} {elapsed:.dim}");
    let spinner = ProgressBar::new_spinner()
        .with_style(look.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}
