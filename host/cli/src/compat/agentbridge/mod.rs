//! `agentbridge server [--config FILE]`: MCP on stdio, with the settings in AgentBridge's YAML.

mod file;
mod translate;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, Subcommand};

use self::file::File;
use crate::commands::{self, mcp};
use crate::config::file::read_text;
use crate::config::{Layer, Loader};

/// Pontoon, standing in for AgentBridge.
#[derive(Parser)]
#[command(name = "agentbridge", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// AgentBridge's YAML file
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP on standard input and output
    Server,
}

pub fn main(line: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let Cli {
        command: Command::Server,
        config,
    } = crate::args::parse::<Cli>(line);
    commands::block_on(
        true,
        mcp::run(|| settings(config.as_deref()), mcp::Args::default()),
    )
}

fn settings(path: Option<&Path>) -> anyhow::Result<Loader> {
    let origin = path.map_or("AgentBridge's defaults".into(), |it| {
        it.display().to_string()
    });
    let text = path.map(read_text).transpose()?.unwrap_or_default();
    let folder = std::env::current_dir().context("the current folder cannot be found")?;
    let translated = File::parse(&text).and_then(|file| translate::settings(file, &folder));

    let mut loader = commands::settings(&super::common())?;
    for (key, value) in translated.context(origin.clone())? {
        loader.set(Layer::Compat, key, value, &origin);
    }
    loader.set(Layer::Fallback, "agents.discover", false.into(), &origin);
    Ok(loader)
}
