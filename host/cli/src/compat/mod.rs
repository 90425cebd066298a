//! `pontoon as TOOL`: other tools' command lines and files. Nothing but `main` uses this module.

mod agentbridge;
mod llm_wiki_mcp;
mod llmwiki_agent_bridge;
mod wiki_ops;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command, Common};
use crate::commands::plugin;

/// The table of the settings of the wiki's tools.
const WIKI_TOOLS: &str = "adapters.wiki-tools.settings";

/// Takes a whole command line, with the tool's name first.
type Main = fn(Vec<OsString>) -> anyhow::Result<ExitCode>;

fn main_of(tool: &OsStr) -> Option<Main> {
    Some(match tool.to_str()? {
        "agentbridge" => agentbridge::main,
        "llm-wiki" | "llm-wiki-ops" => wiki_ops::main,
        "wiki-graph-mcp" => wiki_ops::serve,
        "llm-wiki-mcp" => llm_wiki_mcp::main,
        "llmwiki-agent-bridge" => llmwiki_agent_bridge::main,
        _ => return None,
    })
}

fn common() -> Common {
    Common {
        is_standing_in: true,
        ..Common::default()
    }
}

/// Runs as another tool, if started as `pontoon as TOOL` or under that tool's name. It comes before
/// Pontoon's own parser, since the tool may give Pontoon's options another meaning.
pub fn stand_in() -> Option<anyhow::Result<ExitCode>> {
    let mut line: Vec<_> = std::env::args_os().collect();
    if let Some(main) = Path::new(line.first()?).file_stem().and_then(main_of) {
        // Plugins are isolated by starting this same file, whatever it is called.
        let is_child = Cli::try_parse()
            .is_ok_and(|cli| matches!(cli.command, Command::Plugin(plugin::Command::Child(_))));
        return (!is_child).then(|| main(line));
    }
    let main = main_of(line.get(2)?).filter(|_| line[1] == "as")?;
    Some(main(line.split_off(2)))
}
