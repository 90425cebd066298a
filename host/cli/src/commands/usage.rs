use std::process::ExitCode;

use pontoon_engine::Engine;
use pontoon_engine::usage::{Grouping, Line};
use serde_json::json;

use super::moment;
use crate::config::Loader;
use crate::{host, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A line for each caller, adapter, model, tool, outcome or day
    #[arg(long, value_name = "WHAT", default_value = "caller", value_parser = grouping)]
    by: Grouping,
    /// From the hour of this moment on, as in 24h, 7d or 2027-01-31 [default: all that is kept]
    #[arg(long, value_name = "WHEN", value_parser = moment::past)]
    since: Option<i64>,
}

fn grouping(name: &str) -> Result<Grouping, &'static str> {
    serde_json::from_value(name.into())
        .map_err(|_| "use caller, adapter, model, tool, outcome or day")
}

pub async fn run(loader: &Loader, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let config = host::without_adapters(loader)?;
    let work = async |engine: &Engine| {
        let lines = engine.usage(args.by, args.since.unwrap_or(0)).await?;
        let total = Line::total(&lines);
        if json {
            return terminal::json(&json!({"by": args.by, "usage": lines, "total": total}));
        }
        show(args.by, &lines, &total);
        Ok(())
    };
    Ok(terminal::conclude(
        host::with_engine(loader, &config, work).await,
    ))
}

fn show(by: Grouping, lines: &[Line], total: &Line) {
    if lines.is_empty() {
        return terminal::note("No calls are recorded for that time.");
    }
    let by = format!("{by:?}");
    let headings = [
        &by,
        "calls",
        "failed",
        "input",
        "output",
        "cost",
        "mean time",
    ];
    terminal::table(headings, lines.iter().chain([total]).map(row));
    let (estimated, unpriced) = (total.sums.estimated_calls, total.sums.unpriced_calls);
    if estimated > 0 {
        terminal::note(format_args!(
            "Calls whose tokens are estimated, for want of the server's count: {estimated}."
        ));
    }
    if unpriced > 0 {
        terminal::note(format_args!(
            "Calls whose cost is unknown, for want of an adapter's `price`: {unpriced}."
        ));
    }
}

fn row(line: &Line) -> [String; 7] {
    let sums = line.sums;
    let cost = match (line.cost_usd > 0.0, sums.unpriced_calls > 0) {
        (false, true) => "unknown".into(),
        (true, true) => format!("over ${:.4}", line.cost_usd),
        (_, false) => format!("${:.4}", line.cost_usd),
    };
    [
        terminal::harmless(&line.name).into_owned(),
        sums.calls.to_string(),
        line.failures.to_string(),
        sums.input_tokens.to_string(),
        sums.output_tokens.to_string(),
        cost,
        format!("{} ms", sums.elapsed_ms / sums.calls.max(1)),
    ]
}
