use std::path::Path;
use std::process::ExitCode;

use console::style;

use pontoon_wiki_api::{Level, ValidateWiki, Validation};

use super::{Wikis, is_miss};
use crate::terminal::{self, harmless};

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
    /// Leave out the findings of this code; repeatable
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    pub mute: Vec<String>,
    /// Show no more findings than this
    #[arg(long)]
    pub limit: Option<usize>,
}

pub async fn run(wikis: &Wikis, args: Args) -> anyhow::Result<ExitCode> {
    // Not a plain miss, since 1 would say that the wiki has errors.
    let mut reports = reports(wikis, args.path.as_deref(), &args.mute)
        .await
        .map_err(|error| anyhow::anyhow!("{error}"))?;
    let shown = &LEVELS[..=LEVELS
        .iter()
        .position(|level| *level == args.level)
        .unwrap_or(2)];
    for (_, Validation { findings, .. }) in &mut reports {
        findings.retain(|finding| shown.contains(&finding.level.name()));
        findings.truncate(args.limit.unwrap_or(usize::MAX));
    }
    wikis.print(&reports, show)?;
    let fails = |(_, it): &(_, Validation)| it.errors != 0 || args.strict && it.warnings != 0;
    Ok(if reports.iter().any(fails) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// A path is first what the shell would take it for, and otherwise a name in the wiki.
async fn reports(
    wikis: &Wikis,
    path: Option<&str>,
    mute: &[String],
) -> anyhow::Result<Vec<(String, Validation)>> {
    let validate = |path: Option<&str>| {
        wikis.call(ValidateWiki {
            path: path.map(Into::into),
            mute: Some(mute.into()),
            limit: None,
        })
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

fn show(report: &Validation) {
    for finding in &report.findings {
        let name = style(finding.level.name());
        let level = match finding.level {
            Level::Error => name.red().bold(),
            Level::Warning => name.yellow(),
            _ => name.blue(),
        };
        let place = style(format!("{}:{}", harmless(&finding.path), finding.line)).bold();
        let message = harmless(&finding.message);
        terminal::line(format_args!(
            "{place}: {level}: {message} {}",
            style(format!("[{}]", harmless(&finding.code))).dim()
        ));
    }
    terminal::note(report.summary());
}
