//! One module for each command. An `Err` means that it could not start.

pub mod ask;
pub mod call;
mod config;
mod doctor;
mod filter;
pub mod init;
pub mod mcp;
mod moment;
pub mod plugin;
pub mod run;
pub mod runs;
pub mod serve;
pub mod session;
pub mod store;
pub mod token;
pub mod usage;
pub mod wiki;

use std::process::ExitCode;

use crate::args::{Cli, Command, Common};
use crate::config::Loader;
use crate::logging;
use crate::saved::{Place, Saved};

pub fn run(Cli { command, common }: Cli) -> anyhow::Result<ExitCode> {
    let command = match command {
        // A child of another Pontoon: it must read no settings and start no log of its own.
        Command::Plugin(plugin::Command::Child(child)) => return plugin::child::run(child),
        Command::Mcp(args) if args.is_relay() => return mcp::relay(&settings(&common)?, &args),
        other => other,
    };
    let is_server = matches!(command, Command::Serve(_) | Command::Mcp(_));
    let json = common.json;
    block_on(is_server, async {
        let loader = || settings(&common);
        match command {
            Command::Ask(args) => ask::run(&loader()?, args, json).await,
            // It reads the console's file itself, together with the bridge's variables.
            Command::Serve(args) => serve::run(Loader::new(&common)?, args).await,
            Command::Mcp(args) => mcp::run(loader, args).await,
            Command::As { tool, .. } => {
                anyhow::bail!("begin with `pontoon as {tool}`, and put every option after that")
            }
            Command::Plugin(command) => plugin::run(&loader()?, command, json).await,
            Command::Call(args) => call::run(&loader()?, args, json).await,
            Command::Run(args) => run::run(&loader()?, args, json).await,
            Command::Runs(command) => runs::run(&loader()?, command, json).await,
            Command::Route(args) => run::route(&loader()?, args, json).await,
            Command::Session(command) => session::run(&loader()?, command, json).await,
            // It moves the saved settings, and must not depend on them.
            Command::Store(command) => store::run(&Loader::new(&common)?, command, json).await,
            Command::Token(command) => token::run(&loader()?, command, json).await,
            Command::Usage(args) => usage::run(&loader()?, args, json).await,
            Command::Wiki(command) => wiki::run(&common, command).await,
            Command::Init(args) => init::run(&common, args).await,
            Command::Completions { shell } => Ok(completions(shell)),
            Command::Doctor => doctor::run(loader(), json).await,
            Command::Config => config::run(&loader()?, json),
        }
    })
}

fn completions(shell: clap_complete::Shell) -> ExitCode {
    // Gathered first, since the generator panics if its reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut <Cli as clap::CommandFactory>::command(),
        "pontoon",
        &mut script,
    );
    crate::terminal::print(String::from_utf8_lossy(&script));
    ExitCode::SUCCESS
}

/// The settings, with what the console has saved.
pub fn settings(common: &Common) -> anyhow::Result<Loader> {
    let mut loader = Loader::new(common)?;
    let saved = Saved::read(Place::usual(&loader))?.with_shared_if_at_hand(&loader);
    saved.apply(&mut loader)?;
    Ok(loader)
}

/// Starts the log and the runtime, and carries a command out.
pub fn block_on(
    is_server: bool,
    command: impl Future<Output = anyhow::Result<ExitCode>>,
) -> anyhow::Result<ExitCode> {
    let _log = logging::start(is_server)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command);
    // Waiting would hang on a blocked read of standard input, or on an index that nobody needs.
    runtime.shutdown_background();
    outcome
}
