mod add;
pub mod approve;
mod changes;
mod check;
pub mod child;
mod import;
mod install;
mod list;
mod login;
mod new;
mod remove;
mod staging;
mod upgrade;

use std::process::ExitCode;

use crate::config::Loader;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each plugin, its state and its adapters
    List,
    /// Write a working plugin to start from
    New(new::Args),
    /// Test a plugin by making real calls to it
    Check(check::Args),
    /// Check a plugin, and put it into the plugins folder. The data of an earlier version stays
    Install(install::Args),
    /// Fetch a plugin or an MCP server from npm, PyPI or git, and run it confined
    Add(add::AddArgs),
    /// Fetch a newer version of an added plugin, show what has changed, and swap it in
    Update(add::UpdateArgs),
    /// Allow a new version the permissions that it waits for
    Approve(approve::Args),
    /// Take over the MCP servers of Claude Desktop, Claude Code, Cursor, VS Code or Codex
    Import {
        /// The client's settings file, which is left as it is
        file: std::path::PathBuf,
    },
    /// Log in to a remote MCP server with OAuth
    Login(login::Args),
    /// Delete a plugin from its plugins folder, with any data in its own folder
    Remove {
        /// The plugin's name, or its file's
        name: String,
    },
    #[command(flatten)]
    Child(child::Command),
}

pub async fn run(loader: &Loader, command: Command, json: bool) -> anyhow::Result<ExitCode> {
    match command {
        Command::List => list::run(loader, json).await,
        Command::New(args) => new::run(args, json),
        Command::Check(args) => check::run(loader, args, json).await,
        Command::Install(args) => install::install(loader, args, json).await,
        Command::Add(args) => add::add(loader, args, json).await,
        Command::Update(args) => add::update(loader, args, json).await,
        Command::Approve(args) => approve::run(loader, args, json).await,
        Command::Import { file } => import::run(loader, &file, json),
        Command::Login(args) => login::run(loader, args, json).await,
        Command::Remove { name } => remove::run(loader, &name, json).await,
        Command::Child(command) => child::run(command),
    }
}
