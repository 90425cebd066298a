//! The operator's log: standard error, filtered by `PONTOON_LOG`, with secrets hidden.

use std::fmt;
use std::io::{self, Write};

use anyhow::Context;
use pontoon_engine::secrets::redact;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{FormatEvent, FormatFields, Writer};
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// rmcp's client logs addresses and replies that may hold a key. Its callers report the same failures.
const LIBRARIES: &str = "error,rmcp::transport::worker=off,rmcp::transport::auth=off,\
    rmcp::transport::streamable_http_client=off,rmcp::transport::common=off";

/// To be kept until the process ends.
#[derive(Default)]
#[must_use]
pub struct Log {
    #[cfg(feature = "otlp")]
    _traces: Option<crate::traces::Traces>,
}

/// A server logs what it does, with the time; any other command only what is wrong.
pub fn start(is_server: bool) -> anyhow::Result<Log> {
    let usual = if is_server { "info" } else { "warn" };
    let filter = match std::env::var("PONTOON_LOG") {
        // A bare level is about Pontoon, not about every library in it.
        Ok(level) if level.parse::<Level>().is_ok() => format!("{LIBRARIES},pontoon={level}"),
        Ok(filter) if !filter.is_empty() => filter,
        _ => format!("{LIBRARIES},pontoon={usual}"),
    };
    let filter: Targets = filter
        .parse()
        .context("PONTOON_LOG must be a level, such as `debug`")?;
    let lines = tracing_subscriber::fmt::layer()
        .event_format(Line {
            is_timed: is_server,
        })
        .with_writer(|| Redacted);
    // Spans are for traces; without this each would be formatted for a log that never shows it.
    let only_events = tracing_subscriber::filter::filter_fn(|metadata| metadata.is_event());
    let log =
        tracing_subscriber::registry().with(lines.with_filter(filter).with_filter(only_events));
    #[cfg(feature = "otlp")]
    match crate::traces::Traces::start() {
        Ok(Some(traces)) => {
            log.with(traces.layer()).init();
            return Ok(Log {
                _traces: Some(traces),
            });
        }
        Ok(None) => log.init(),
        // The variables may have been meant for another program.
        Err(error) => {
            log.init();
            tracing::warn!("no traces are sent: {error:#}");
        }
    }
    #[cfg(not(feature = "otlp"))]
    log.init();
    Ok(Log::default())
}

struct Line {
    is_timed: bool,
}

impl<S, N> FormatEvent<S, N> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        if self.is_timed {
            SystemTime.format_time(&mut line)?;
            line.write_char(' ')?;
        }
        line.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            Level::INFO => "info: ",
            _ => "debug: ",
        })?;
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}

/// The formatter hands over each event whole, so a secret is never split between two writes.
struct Redacted;

impl Write for Redacted {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // A log that nobody reads any more must not stop the server.
        let _ = io::stderr().write_all(redact(&String::from_utf8_lossy(line)).as_bytes());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
