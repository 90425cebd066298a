//! Keeps a program's writes to its workspace and its own state, where it does not do that itself.

use std::path::{Path, PathBuf};

use pontoon_plugin_api::ScratchDir;
use pontoon_plugin_api::prelude::*;
use pontoon_sandbox::{Options, Sandbox};
use tokio::process::Command;

use crate::settings::Program;

/// Where programs whose names start so keep their logins and sessions, within the home folder.
const STATE: [(&str, &[&str]); 8] = [
    ("agy", &[".gemini"]),
    ("claude", &[".claude", ".claude.json"]),
    ("cursor-agent", &[".cursor", ".config/cursor"]),
    ("deepagents", &[".deepagents"]),
    ("gemini", &[".gemini"]),
    ("npx", &[".npm"]),
    ("uvx", &[".cache/uv", ".local/share/uv"]),
    (
        "opencode",
        &[
            ".local/share/opencode",
            ".local/state/opencode",
            ".cache/opencode",
            ".config/opencode",
        ],
    ),
];

const RUNNERS: [&str; 2] = ["npx", "uvx"];

/// Its own sandbox cannot start inside another, and every command that it runs would fail.
const SELF_CONFINING: &str = "codex";

/// `is_usual` says whether this type of agent is confined unless the operator says otherwise.
pub(crate) fn is_wanted(program: &Program, is_usual: bool) -> bool {
    // A wrapper such as bubblewrap cannot start inside it either.
    let nests = program.settings.wrapper.is_empty() && !is_called(program, SELF_CONFINING);
    program
        .settings
        .sandbox
        .unwrap_or_else(|| is_usual && nests && Options::default().is_offered())
}

/// Returns the run's temporary folder, which must last as long as the program.
pub(crate) fn confine(
    program: &Program,
    task: &Task,
    command: &mut Command,
) -> Result<Option<ScratchDir>> {
    if !program.is_confined || task.access >= Access::Shell {
        return Ok(None);
    }
    let mut confine = || {
        let temp = ScratchDir::new_in(&std::env::temp_dir(), ".pontoon-agent-")?;
        let (mut write, mut hidden) = (state_dirs(program), Vec::new());
        write.push(temp.path().into());
        match task.access {
            Access::Write => write.push(task.workspace.clone().into()),
            _ => hidden.push(task.workspace.clone().into()),
        }
        command.env("TMPDIR", temp.path());
        Sandbox::prove(Options::default())?.confine_writes(command, &write, &hidden)?;
        std::io::Result::Ok(Some(temp))
    };
    confine().map_err(|error| {
        Error::unavailable(format!("its writes cannot be confined: {error}"))
            .hint("to run it unconfined, set `sandbox = false` in its settings")
            .not_started()
    })
}

/// The sandbox reports no refusal, so the program's own words are all that there is to go by.
pub(crate) fn explain(program: &Program, access: Access, error: Error) -> Error {
    let is_refusal = ["EACCES", "ermission denied"]
        .iter()
        .any(|it| error.message.contains(it));
    if !is_refusal || !program.is_confined || access >= Access::Shell {
        return error;
    }
    error.hint("it may write only its `state_dirs`, $TMPDIR and, at `write`, its workspace; if it keeps state elsewhere, add that folder to `state_dirs`")
}

fn state_dirs(program: &Program) -> Vec<PathBuf> {
    let home = PathBuf::from(program.variable("HOME").unwrap_or_default());
    let known = STATE.iter().filter(|(start, _)| is_called(program, start));
    let known = known
        .flat_map(|(_, paths)| *paths)
        .map(|path| home.join(path));
    // What is missing is made as a folder.
    let known = known.filter(|path| path.extension().is_none() || path.exists());
    // Here `~` is the agent's home, which its settings may have moved.
    let named = program
        .settings
        .state_dirs
        .iter()
        .map(|path| match path.strip_prefix("~") {
            Ok(rest) => home.join(rest),
            Err(_) => program.base_dir.join(path),
        });
    known
        .chain(named)
        .filter(|path| path.is_absolute())
        .collect()
}

/// Whether the program's name starts so, or that of the package which it is there to run.
fn is_called(program: &Program, start: &str) -> bool {
    let is_runner = RUNNERS.iter().any(|it| program.binary.ends_with(it));
    let package = program
        .settings
        .args
        .iter()
        .find(|it| is_runner && !it.starts_with('-'));
    let mut names = [program.binary.as_path()]
        .into_iter()
        .chain(package.map(Path::new));
    names.any(|it| {
        it.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(start))
    })
}
