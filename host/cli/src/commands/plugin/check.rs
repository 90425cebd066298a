use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context as _;
use console::style;
use pontoon_engine::Settings;
use pontoon_engine::plugins::{
    Candidate, Loaded, Occasion, Review, check_settings, launch_for, settings_for,
};
use pontoon_engine::secrets::redact;
use pontoon_engine::settings::resolve_secrets;
use pontoon_plugin_api::check::{self, Options, Report, Verdict};
use pontoon_plugin_api::{Error, Manifest, Object, ScratchDir};

use crate::args::json_object;
use crate::config::Loader;
use crate::{host, terminal};

/// `npx` and `uvx` download a server at its first start.
const SERVER_START: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// A plugin's file or folder, or the name of a bundled plugin
    file: PathBuf,
    #[command(flatten)]
    check: CheckArgs,
}

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Settings for its adapter types, as a JSON object. By default, those in the settings file
    #[arg(long, value_name = "JSON")]
    settings: Option<String>,
    /// What to search its sources for
    #[arg(long, default_value = "test")]
    query: String,
    /// How long any one call may take
    #[arg(long, default_value = "10s", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

pub async fn run(loader: &Loader, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let report = if args.file.exists() {
        let (candidate, environment) =
            (Candidate::at(&args.file), host::environment(loader, false));
        let review = Review::of(
            &candidate,
            &candidate.path,
            &loader.load()?.engine,
            &environment,
        );
        if let Some(review) = review.ok().filter(|_| !json) {
            super::changes::show_request(&candidate.name, &review);
        }
        check_file(loader, &args.file, &args.check, false).await?
    } else {
        check_bundled(loader, &args.file, &args.check).await?
    };
    if json {
        terminal::json(
            &serde_json::json!({"passed": report.passed(), "findings": report.findings}),
        )?;
    } else {
        show(&report);
    }
    Ok(terminal::exit_code(report.passed()))
}

/// It runs in its sandbox, if it has one, and with none of its real data.
pub async fn check_file(
    loader: &Loader,
    file: &Path,
    args: &CheckArgs,
    is_fetched: bool,
) -> anyhow::Result<Report> {
    let (candidate, mut settings) = (Candidate::at(file), loader.load()?.engine);
    // A library that crashes must fail its check, not end it.
    settings
        .plugins
        .entry(candidate.name.clone())
        .or_default()
        .isolate = true;
    settings.limits.start_timeout.0 = args.timeout.max(settings.limits.start_timeout.0);
    let mut report = Report::default();
    let scratch = ScratchDir::new_in(&std::env::temp_dir(), ".pontoon-check-")?;
    let trial = Occasion::Trial {
        folder: scratch.path().into(),
        settings: json_object("--settings", args.settings.as_deref())?,
        is_fetched,
    };
    let launched = launch_for(&trial, &candidate, &settings, &host::hosting(loader, false)).await;
    let fix = "it must start, and answer `initialize` as the protocol reference shows";
    // An MCP server is reached from this process, as a bundled plugin is.
    if let Ok(loaded @ Loaded { link: None, .. }) = &launched {
        let mut options = options(loader, &settings, loaded.plugin.manifest(), args)?;
        let to_start = loaded
            .defaults
            .start_timeout
            .unwrap_or(settings.limits.start_timeout);
        options.start_patience = to_start.0.max(SERVER_START);
        let mut report = check::run(loaded.plugin.clone(), &options).await;
        add_refusals(loaded, &mut report);
        return Ok(without_secrets(report));
    }
    if let Some(loaded) = report.note("handshake", fix, launched)
        && let Some(link) = &loaded.link
    {
        let mut options = options(loader, &settings, loaded.plugin.manifest(), args)?;
        (options.scratch_dir, options.makes_up_arguments) = (scratch.path().into(), true);
        for info in &loaded.plugin.manifest().adapters {
            if let Some(given) = options.settings.get(&info.name) {
                let fits = check_settings(info, given, loaded.form);
                let fix = "correct the setting, or the plugin's schema";
                report.note(&format!("{}: settings", info.name), fix, fits);
            }
        }
        if report.passed() {
            check::run_linked(link, &loaded.plugin, &options, &mut report).await;
        }
        check_process(&loaded, &mut report).await;
        add_refusals(&loaded, &mut report);
    }
    Ok(without_secrets(report))
}

async fn check_bundled(loader: &Loader, name: &Path, args: &CheckArgs) -> anyhow::Result<Report> {
    let plugin = host::bundled_named(&name.to_string_lossy());
    let plugin = plugin.with_context(|| format!("there is no file {}", name.display()))?;
    let options = options(loader, &loader.load()?.engine, plugin.manifest(), args)?;
    Ok(without_secrets(check::run(plugin, &options).await))
}

fn options(
    loader: &Loader,
    settings: &Settings,
    manifest: &Manifest,
    args: &CheckArgs,
) -> anyhow::Result<Options> {
    let mut options = Options::new().query(&args.query);
    options.patience = args.timeout;
    let given = json_object("--settings", args.settings.as_deref())?;
    if given.is_none() {
        options.base_dir = loader.base_dir().into();
    }
    for info in &manifest.adapters {
        let names = [
            info.name.clone(),
            format!("{}/{}", manifest.name, info.name),
        ];
        let mut adapters = settings.adapters.iter();
        let configured =
            adapters.find(|(name, it)| names.contains(it.type_name.as_ref().unwrap_or(name)));
        // Of several types, the given settings are for those that know each of their keys.
        let known = info.settings_schema.get("properties");
        let fits = |given: &&Object| {
            manifest.adapters.len() == 1
                || given
                    .keys()
                    .all(|key| known.is_some_and(|it| it.get(key).is_some()))
        };
        let configured = configured.map(|(_, it)| settings_for(info, it));
        if let Some(own) = given.as_ref().filter(fits).or(configured.as_ref()) {
            options
                .settings
                .insert(info.name.clone(), resolve_secrets(own, &options.base_dir)?);
        }
    }
    Ok(options)
}

async fn check_process(loaded: &Loaded, report: &mut Report) {
    let Some(process) = &loaded.process else {
        return;
    };
    let was_alive = loaded
        .link
        .as_ref()
        .is_some_and(|link| !link.peer().is_closed());
    loaded.stop().await;
    let junk = process.junk().map_or(Ok(()), |line| {
        Err(Error::failed(format!("it printed {line:?}")))
    });
    report.note(
        "standard output holds only frames",
        "print everything else to standard error",
        junk,
    );
    if was_alive {
        let ended = if process.was_killed() {
            Err(Error::failed("it had to be killed"))
        } else {
            Ok(())
        };
        report.note("shutdown", "exit when standard input ends", ended);
    }
    let stderr = process.stderr();
    if !report.passed() && !stderr.is_empty() {
        terminal::warning(format_args!(
            "its last lines on standard error:\n{}",
            stderr.join("\n")
        ));
    }
}

/// What the sandbox has refused is the likeliest cause of a failure.
fn add_refusals(loaded: &Loaded, report: &mut Report) {
    let advice = loaded.refusals().advice().join("; ");
    let failed = report
        .findings
        .iter_mut()
        .find(|it| it.verdict == Verdict::Failed);
    if let Some(finding) = failed.filter(|_| !advice.is_empty()) {
        finding.fix = advice;
    }
}

fn without_secrets(mut report: Report) -> Report {
    for finding in &mut report.findings {
        finding.detail = redact(&finding.detail).into_owned();
        finding.fix = redact(&finding.fix).into_owned();
    }
    report
}

pub fn show(report: &Report) {
    for line in terminal::harmless(&report.to_string()).lines() {
        let (mark, rest) = line.split_at(line.find(' ').unwrap_or(0));
        let mark = match mark {
            "ok" => style(mark).green(),
            "FAIL" => style(mark).red().bold(),
            _ => style(mark).yellow(),
        };
        terminal::line(format_args!("{mark}{rest}"));
    }
    let count = |verdict| {
        report
            .findings
            .iter()
            .filter(|it| it.verdict == verdict)
            .count()
    };
    let (passed, failed, skipped) = (
        count(Verdict::Passed),
        count(Verdict::Failed),
        count(Verdict::Skipped),
    );
    terminal::line(format_args!(
        "\n{passed} passed, {failed} failed, {skipped} skipped"
    ));
}
