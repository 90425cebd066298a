pub mod child;
mod list;

use std::process::ExitCode;

use crate::config::Loader;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each plugin, its state and its adapters
    List,
    #[command(flatten)]
    Child(child::Command),
}

pub async fn run(loader: &Loader, command: Command, json: bool) -> anyhow::Result<ExitCode> {
    match command {
        Command::List => list::run(loader, json).await,
        Command::Child(command) => child::run(command),
    }
}
