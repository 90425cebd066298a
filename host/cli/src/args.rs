use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Parser, Subcommand};
use pontoon_plugin_api::Object;

use crate::{commands, terminal};

/// As clap's `parse_from`, which would exit with 0 though the help or the version was not written.
pub fn parse<T: Parser>(line: impl IntoIterator<Item = OsString>) -> T {
    T::try_parse_from(line).unwrap_or_else(|message| {
        if message.use_stderr() {
            message.exit()
        }
        terminal::print_with(|| message.print());
        std::process::exit(terminal::has_lost_output().into())
    })
}

/// The value of a flag that takes a JSON object. Unlike clap's, its error repeats no secret.
pub fn json_object(flag: &str, text: Option<&str>) -> anyhow::Result<Option<Object>> {
    let parsed = text.map(serde_json::from_str).transpose();
    parsed.with_context(|| format!("{flag} must be a JSON object"))
}

/// One host between AI clients and the wikis, models and agents that answer them.
#[derive(Parser)]
#[command(name = "pontoon", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Answer a question from the sources, with citations
    Ask(commands::ask::Args),
    /// Serve the console, MCP, A2A, and the bridge and OpenAI APIs over HTTP
    Serve(commands::serve::Args),
    /// Serve MCP on standard input and output
    Mcp(commands::mcp::Args),
    /// Have an agent do a task
    Run(commands::run::Args),
    /// List, follow and cancel agents' runs; show, apply and discard their changes
    #[command(subcommand)]
    Runs(commands::runs::Command),
    /// Show which agent, runtime or replica would be chosen, and why
    Route(commands::run::RouteArgs),
    /// List, show, delete and expire sessions
    #[command(subcommand, alias = "sessions")]
    Session(commands::session::Command),
    /// Export the sessions and saved settings, or import them into another store
    #[command(subcommand)]
    Store(commands::store::Command),
    /// Add, list and revoke the named tokens of HTTP clients
    #[command(subcommand, alias = "tokens")]
    Token(commands::token::Command),
    /// Show the calls, tokens and cost of runtimes, agents and tools
    Usage(commands::usage::Args),
    /// Search, read, validate, edit and curate a wiki
    #[command(subcommand)]
    Wiki(commands::wiki::Command),
    /// Call a tool, or list the tools
    Call(commands::call::Args),
    /// Write, check, install and list plugins
    #[command(subcommand)]
    Plugin(commands::plugin::Command),
    /// Write a settings file, with the wikis and models that are found
    Init(commands::init::Args),
    /// Print a shell's completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Say what is wrong with the set-up, and how to mend it
    Doctor,
    /// Show each setting and where it came from
    Config,
    /// Take another tool's flags, variables and files
    As {
        /// The tool to stand in for. A link to pontoon with that name does the same
        #[arg(value_parser = ["agentbridge", "llm-wiki", "llm-wiki-ops", "wiki-graph-mcp", "llm-wiki-mcp", "llmwiki-agent-bridge"])]
        tool: String,
        /// The tool's own arguments
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Add a folder of Markdown as a source; repeatable
    #[arg(long, global = true, value_name = "[NAME=]PATH")]
    pub wiki: Vec<String>,
    /// Also search the wikis' PDF, Office, EPUB, HTML and text files
    #[arg(long, global = true)]
    pub documents: bool,
    /// Load the plugins in this folder too; repeatable
    #[arg(long, global = true, value_name = "DIR")]
    pub plugins: Vec<PathBuf>,
    /// Read this settings file instead of pontoon.toml in the config folder
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Whether the nearest `.env` fills in the variables for a model and a web search.
    #[arg(skip)]
    pub reads_dotenv: bool,
    /// Whether Pontoon runs as another tool, whose users set a vendor's key to have it used.
    #[arg(skip)]
    pub is_standing_in: bool,
}
