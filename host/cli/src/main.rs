//! The `pontoon` program: the command line, the settings' layers, and the list of bundled plugins.

mod args;
mod commands;
mod compat;
mod config;
mod host;
mod logging;
mod signals;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// A command that could not start, as opposed to one that ran and failed.
const COULD_NOT_START: u8 = 2;

fn main() -> ExitCode {
    let cli = args::Cli::parse();
    commands::run(cli).unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        ExitCode::from(COULD_NOT_START)
    })
}
