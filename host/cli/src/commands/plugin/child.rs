//! Commands by which one Pontoon runs a plugin for another, on standard input and output.

use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use pontoon_engine::plugins::open_library;
use pontoon_plugin_api::serve_stdio;

use crate::host;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a library plugin as a subprocess plugin
    #[command(hide = true)]
    HostLibrary { file: PathBuf },
    /// Run a bundled plugin as a subprocess plugin
    Serve {
        /// The plugin, as `pontoon plugin list` names it
        name: String,
    },
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::HostLibrary { file } => host_library(&file),
        Command::Serve { name } => Ok(serve_stdio(host::bundled_named(&name)?)),
    }
}

fn host_library(file: &Path) -> anyhow::Result<ExitCode> {
    let library = open_library(&std::path::absolute(file)?, |frame| {
        // If the host has gone, the end of standard input follows.
        let _ = std::io::stdout()
            .lock()
            .write_all(format!("{frame}\n").as_bytes());
    })?;
    for line in std::io::stdin().lock().lines() {
        library.send(&line?);
    }
    Ok(ExitCode::SUCCESS)
}
