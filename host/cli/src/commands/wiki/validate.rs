use std::path::Path;
use std::process::ExitCode;

use console::style;
use pontoon_plugin_api::{Error, ErrorKind};
use serde_json::{Value, json};

use super::Wikis;
use super::show::{items, text};
use crate::terminal;

pub const LEVELS: [&str; 3] = ["error", "warning", "note"];

#[derive(clap::Args)]
pub struct Args {
    /// Only this page or folder of the wiki, by its path on disk or in the wiki
    pub path: Option<String>,
    /// Fail on warnings too
    #[arg(long)]
    pub strict: bool,
    /// Show nothing milder than this
    #[arg(long, default_value = "note", value_parser = LEVELS)]
    pub level: String,
    /// Show no more findings than this
    #[arg(long)]
    pub limit: Option<usize>,
}

pub async fn run(wikis: &Wikis, args: Args) -> anyhow::Result<ExitCode> {
    // Not a plain miss, since 1 would say that the wiki has errors.
    let mut reports = reports(wikis, args.path.as_deref())
        .await
        .map_err(|error| anyhow::anyhow!("{error}"))?;
    let shown = &LEVELS[..=LEVELS
        .iter()
        .position(|level| *level == args.level)
        .unwrap_or(2)];
    for findings in reports
        .iter_mut()
        .filter_map(|(_, report)| report["findings"].as_array_mut())
    {
        findings.retain(|finding| shown.iter().any(|level| finding["level"] == *level));
        findings.truncate(args.limit.unwrap_or(usize::MAX));
    }
    wikis.print(&reports, show)?;
    let fails = |(_, report): &(String, Value)| {
        report["errors"] != 0 || args.strict && report["warnings"] != 0
    };
    Ok(if reports.iter().any(fails) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// A path is first what the shell would take it for, and otherwise a name in the wiki.
async fn reports(wikis: &Wikis, path: Option<&str>) -> anyhow::Result<Vec<(String, Value)>> {
    let validate = |path: Option<&str>| wikis.call("validate_wiki", json!({"path": path}));
    let is_miss = |error: &anyhow::Error| {
        error
            .downcast_ref::<Error>()
            .is_some_and(|it| it.kind == ErrorKind::NotFound)
    };
    let real = path.and_then(|path| Path::new(path).canonicalize().ok());
    let Some(real) = real.as_deref().and_then(Path::to_str) else {
        return validate(path).await;
    };
    for path in [Some(real), path] {
        match validate(path).await {
            Err(error) if is_miss(&error) => {}
            outcome => return outcome,
        }
    }
    anyhow::bail!(
        "{real} is not a page of the wiki or a folder of its pages; if it is in another wiki, name that with --wiki"
    )
}

fn show(report: &Value) {
    for finding in items(&report["findings"]) {
        let level = match text(&finding["level"]) {
            level if level == "error" => style(level).red().bold(),
            level if level == "warning" => style(level).yellow(),
            level => style(level).blue(),
        };
        let place = style(format!("{}:{}", text(&finding["path"]), finding["line"])).bold();
        terminal::line(format_args!(
            "{place}: {level}: {}",
            text(&finding["message"])
        ));
    }
    terminal::note(format_args!(
        "Errors: {}. Warnings: {}. Notes: {}.",
        report["errors"], report["warnings"], report["notes"]
    ));
}
