//! `pontoon run --detach`: the same command again, in a process that outlives the terminal.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, ExitCode, Stdio};

use anyhow::Context;
use pontoon_engine::runs::Run;
use serde_json::{Value, json};

use crate::terminal;

/// Returns once the runs are stored, or with what kept them from starting.
pub fn start(json: bool) -> anyhow::Result<ExitCode> {
    let mut arguments = Vec::from_iter(std::env::args_os().skip(1));
    if let Some(flag) = arguments.iter_mut().find(|it| *it == "--detach") {
        *flag = "--as-detached".into();
    }
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command.args(arguments).stdout(Stdio::piped()).spawn()?;
    let mut line = String::new();
    BufReader::new(child.stdout.take().context("it has no output")?).read_line(&mut line)?;
    let Ok(runs) = serde_json::from_str::<Vec<Value>>(&line) else {
        // It has said why on the standard error, which it shares until the runs have started.
        let code = child.wait()?.code().and_then(|it| u8::try_from(it).ok());
        return Ok(code.map_or(ExitCode::FAILURE, ExitCode::from));
    };
    match runs.as_slice() {
        [run] if json => terminal::json(run)?,
        _ if json => terminal::json(&json!({"runs": runs}))?,
        _ => runs
            .iter()
            .filter_map(|it| it["run_id"].as_str())
            .for_each(terminal::line),
    }
    for id in runs.iter().filter_map(|it| it["run_id"].as_str()) {
        terminal::note(format_args!("See it with `pontoon runs follow {id}`"));
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives the runs to the waiting command, and lets go of its terminal and its pipes.
pub fn announce(runs: &[Run]) -> anyhow::Result<()> {
    let about =
        |run: &Run| json!({"run_id": run.id, "session_id": run.session_id, "status": run.state});
    #[cfg(unix)]
    let null = {
        rustix::process::setsid()?;
        std::fs::File::options()
            .read(true)
            .write(true)
            .open("/dev/null")?
    };
    writeln!(
        std::io::stdout(),
        "{}",
        Value::from_iter(runs.iter().map(about))
    )?;
    #[cfg(unix)]
    {
        rustix::stdio::dup2_stdin(&null)?;
        rustix::stdio::dup2_stdout(&null)?;
        rustix::stdio::dup2_stderr(&null)?;
    }
    Ok(())
}
