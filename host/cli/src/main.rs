//! The `pontoon` program: the command line, the settings' layers, and the list of bundled plugins.

// The types of the servers' futures nest deeper than the usual limit.
#![recursion_limit = "256"]

mod args;
mod bridge;
mod commands;
mod compat;
mod config;
mod host;
mod lifecycle;
mod logging;
mod private_file;
#[cfg(test)]
mod reference;
mod saved;
mod signals;
mod terminal;
#[cfg(feature = "otlp")]
mod traces;

use std::process::ExitCode;

/// A request's values are often freed on another thread than made them, for which glibc takes a lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A command that could not start, as opposed to one that ran and failed.
const COULD_NOT_START: u8 = 2;

fn main() -> ExitCode {
    pontoon_documents::isolate();
    let run = || commands::run(args::parse(std::env::args_os()));
    match compat::stand_in().unwrap_or_else(run) {
        Ok(code) if code == ExitCode::SUCCESS && terminal::has_lost_output() => ExitCode::FAILURE,
        Ok(code) => code,
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            ExitCode::from(COULD_NOT_START)
        }
    }
}
