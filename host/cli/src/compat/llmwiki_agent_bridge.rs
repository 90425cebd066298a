//! `llmwiki-agent-bridge [sources | status]`, with that program's settings file and defaults.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};
use pontoon_server::App;
use pontoon_server::bridge::{health_json, sources_json};
use serde_json::Value;

use crate::commands::{self, serve};
use crate::config::{Layer, Loader};
use crate::saved::{LiveSettings, Place, Saved};
use crate::{bridge, host, terminal};

const IO_LOG: &str = ".runtime-logs/llmwiki-agent-bridge-io.jsonl";

/// Pontoon, standing in for llmwiki-agent-bridge. Without a command, it serves.
#[derive(Parser)]
#[command(name = "llmwiki-agent-bridge", version, disable_version_flag = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// The bridge's settings.json
    #[arg(long, global = true, value_name = "PATH")]
    config: Option<PathBuf>,
    /// Print the version
    #[arg(short, long, action = ArgAction::Version)]
    version: (),
}

#[derive(Subcommand)]
enum Command {
    /// List the sources, and whether each is ready
    #[command(visible_alias = "ls")]
    Sources(Options),
    /// Show the runtime and the sources
    Status(Options),
}

#[derive(clap::Args)]
struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Contact each of them
    #[arg(long)]
    probe: bool,
}

pub fn main(line: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let Cli {
        command, config, ..
    } = crate::args::parse::<Cli>(line);
    commands::block_on(command.is_none(), async {
        let mut base = Loader::new(&super::common())?;
        let usual = base.folders.config.with_file_name("llmwiki-agent-bridge");
        let path = config.or_else(bridge::config_path);
        let place = Place::Bridge(path.unwrap_or(usual.join("settings.json")));
        let origin = "the bridge's default";
        for (name, value) in [
            ("baseUrl", Value::from("http://127.0.0.1:8642/v1")),
            ("requestTimeoutMs", 120_000.into()),
            ("ioLogPath", IO_LOG.into()),
        ] {
            bridge::set(&mut base, Layer::Fallback, name, &value, origin);
        }
        let saved = bridge::apply_variables(&mut base).and_then(|()| Saved::read(place));
        match (command, saved) {
            (None, saved) => serve::run_with(base, serve::Args::default(), saved).await,
            (_, Err(error)) => Ok(serve::refuse(&error)),
            (Some(command), Ok(saved)) => report(base, saved, command).await,
        }
    })
}

/// Reads the settings, and not a running server.
async fn report(base: Loader, saved: Saved, command: Command) -> anyhow::Result<ExitCode> {
    let (Command::Sources(options) | Command::Status(options)) = &command;
    let (store, config) = LiveSettings::new(base.clone(), saved.with_shared_if_at_hand(&base))?;
    let view = host::with_engine(&base, &config, async |engine| {
        let app = App::new(engine.clone(), config.server.clone())?.with_store(store);
        let cx = engine.context(&app.caller("cli"));
        let mut view = sources_json(&app, &cx, options.probe).await;
        if matches!(command, Command::Status(_)) {
            view["bridge"] = health_json(&app, &cx, options.probe).await;
        }
        anyhow::Ok(view)
    });
    let view = view.await;
    if options.json {
        terminal::json(&view?)?
    } else {
        show(&view?)
    }
    Ok(ExitCode::SUCCESS)
}

fn show(view: &Value) {
    let text = |value: &Value| terminal::harmless(value.as_str().unwrap_or_default()).into_owned();
    if let Some(bridge) = view.get("bridge") {
        let reached = match bridge["runtimeConnection"]["reachability"]["ok"].as_bool() {
            Some(true) => "reachable",
            Some(false) => "unreachable",
            None => "not probed",
        };
        terminal::line(format_args!(
            "Runtime: {} by {}, {reached}",
            text(&bridge["runtimeProfile"]),
            text(&bridge["runtimeAdapter"])
        ));
        terminal::line(format_args!(
            "Source policy: {}",
            text(&bridge["sourcePolicy"])
        ));
    }
    terminal::line(format_args!(
        "Sources: {} of {} ready",
        view["readyCount"], view["registeredCount"]
    ));
    let row = |source: &Value| {
        let state = source["health"]["reason"].as_str().unwrap_or("ready");
        [
            text(&source["id"]),
            text(&source["protocol"]),
            state.into(),
            text(&source["url"]),
        ]
    };
    if let Some(sources) = view["sources"].as_array().filter(|it| !it.is_empty()) {
        terminal::table(["id", "protocol", "state", "url"], sources.iter().map(row));
    }
}
