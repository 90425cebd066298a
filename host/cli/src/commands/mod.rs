//! One module for each command. An `Err` means that it could not start.

pub mod ask;
pub mod call;
mod config;
mod doctor;
pub mod mcp;
pub mod plugin;
pub mod run;
pub mod serve;
pub mod session;

use std::process::ExitCode;

use crate::args::{Cli, Command};
use crate::config::Loader;
use crate::{compat, logging};

pub fn run(Cli { command, common }: Cli) -> anyhow::Result<ExitCode> {
    let command = match command {
        // A child of another Pontoon: it must read no settings and start no log of its own.
        Command::Plugin(plugin::Command::Child(child)) => return plugin::child::run(child),
        other => other,
    };
    logging::start(matches!(command, Command::Serve(_) | Command::Mcp(_)))?;
    let loader = Loader::new(&common).and_then(|mut loader| {
        // `serve` reads that file itself, together with the bridge's variables.
        if !matches!(command, Command::Serve(_)) {
            compat::bridge::load_saved(&mut loader)?;
        }
        Ok(loader)
    });

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    let json = common.json;
    let outcome = runtime.block_on(async {
        match command {
            Command::Ask(args) => ask::run(&loader?, args, json).await,
            Command::Serve(args) => serve::run(loader?, args).await,
            Command::Mcp(args) => mcp::run(loader?, args).await,
            Command::Plugin(command) => plugin::run(&loader?, command, json).await,
            Command::Call(args) => call::run(&loader?, args, json).await,
            Command::Run(args) => run::run(&loader?, args, json).await,
            Command::Route(args) => run::route(&loader?, args, json).await,
            Command::Session(command) => session::run(&loader?, command, json).await,
            Command::Doctor => doctor::run(loader, json).await,
            Command::Config => config::run(&loader?, json),
        }
    });
    // Waiting would hang on a blocked read of standard input, or on an index that nobody needs.
    runtime.shutdown_background();
    outcome
}
