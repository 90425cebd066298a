//! Other tools' flags, variables and files, translated into Pontoon's settings.

mod agentbridge;
pub mod bridge;
mod llm_wiki_mcp;
mod llmwiki_agent_bridge;
pub mod variables;
mod wiki_ops;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};
use crate::commands::plugin;

/// Takes a whole command line, with the tool's name first.
type Main = fn(Vec<OsString>) -> anyhow::Result<ExitCode>;

/// The tools that `pontoon as` stands in for.
const TOOLS: &[(&str, Main)] = &[
    ("agentbridge", agentbridge::main),
    ("llm-wiki", wiki_ops::main),
    ("llm-wiki-ops", wiki_ops::main),
    ("wiki-graph-mcp", wiki_ops::serve),
    ("llm-wiki-mcp", llm_wiki_mcp::main),
    ("llmwiki-agent-bridge", llmwiki_agent_bridge::main),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|(name, _)| *name)
}

/// Runs as another tool, if started as `pontoon as TOOL` or under that tool's name. It comes before
/// Pontoon's own parser, since the tool may give Pontoon's options another meaning.
pub fn stand_in() -> Option<anyhow::Result<ExitCode>> {
    tool_invoked().map(|(main, line)| main(line))
}

pub fn is_standing_in() -> bool {
    tool_invoked().is_some()
}

/// The tool that this process was started as, and its command line.
fn tool_invoked() -> Option<(Main, Vec<OsString>)> {
    let mut line: Vec<_> = std::env::args_os().collect();
    let find = |name: &OsStr| TOOLS.iter().find(|(known, _)| name == *known);
    if let Some((_, main)) = Path::new(line.first()?).file_stem().and_then(find) {
        // Plugins are isolated by starting this same file, whatever it is called.
        let is_child = Cli::try_parse()
            .is_ok_and(|cli| matches!(cli.command, Command::Plugin(plugin::Command::Child(_))));
        return (!is_child).then_some((*main, line));
    }
    let (_, main) = find(line.get(2)?).filter(|_| line[1] == "as")?;
    Some((*main, line.split_off(2)))
}

/// For an `as` that reached Pontoon's own parser.
pub fn misuse(tool: &str) -> anyhow::Error {
    anyhow::anyhow!("begin with `pontoon as {tool}`, and put every option after that")
}

/// A program's name, or its path from the current folder, which is where other tools start from.
fn program(written: &str) -> std::io::Result<String> {
    if Path::new(written).components().count() < 2 {
        return Ok(written.into());
    }
    Ok(std::path::absolute(written)?.display().to_string())
}
