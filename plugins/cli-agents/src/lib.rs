//! Agents that are other programs. One runner starts, watches and ends them all; each program adds
//! only its command line and the meaning of its events.

mod acp;
mod agent;
mod clis;
mod command;
mod diff;
mod find;
mod permission;
mod process;
mod prompt;
mod reaper;
mod sandbox;
mod secrets;
mod settings;
mod stream;
mod transcript;
mod tree;
mod usage_limit;

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;

#[cfg(fuzzing)]
pub use crate::clis::fuzz::fuzz_stream;
pub use crate::process::withhold_variable;

use self::agent::{Driver, ProgramAgent};
use self::settings::{CommandSettings, Program, Settings};

/// The `cli-agents` plugin.
pub fn plugin() -> Plugin {
    let mut plugin = Plugin::new("cli-agents", env!("CARGO_PKG_VERSION")).description(
        "Claude Code, Codex, Antigravity, Gemini, opencode, ACP agents and plain commands",
    );
    for cli in clis::ALL {
        let open = move |settings: Settings, setup: Setup| async move {
            Ok(adapter(
                Program::new(settings, Some(cli.name), &setup)?,
                Driver::Stream(cli),
            ))
        };
        plugin = plugin.adapter(
            AdapterType::new(cli.name, open)
                .description(cli.title)
                .start(Start::Discovered),
        );
    }
    let acp = AdapterType::new("acp", async |settings: Settings, setup: Setup| {
        Ok(adapter(Program::new(settings, None, &setup)?, Driver::Acp))
    });
    let command = AdapterType::new(
        "command",
        async |settings: CommandSettings, setup: Setup| {
            let (settings, flags) = settings.split();
            Ok(adapter(
                Program::new(settings, None, &setup)?,
                Driver::Command(flags),
            ))
        },
    );
    plugin
        .adapter(
            acp.description("Any program that speaks the Agent Client Protocol")
                .start(Start::Manual),
        )
        .adapter(
            command
                .description("Any program that takes a prompt and prints an answer")
                .start(Start::Manual),
        )
}

fn adapter(mut program: Program, driver: Driver) -> Adapter {
    let confines_itself = matches!(driver, Driver::Stream(cli) if cli.enforces_read_only);
    program.is_confined = sandbox::is_wanted(&program, !confines_itself);
    Adapter::new().agent(Arc::new(ProgramAgent { program, driver }))
}
