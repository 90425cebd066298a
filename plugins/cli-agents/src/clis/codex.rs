use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Access, ErrorKind, Usage};
use serde_json::Value;

use super::{Cli, USUAL, begin};
use crate::settings::Program;
use crate::transcript::{Transcript, failure, items, text};

/// The latest count is within this much of the end of a session's file.
const TAIL_BYTES: u64 = 1 << 20;

pub(super) static CLI: Cli = Cli {
    name: "codex",
    title: "OpenAI Codex",
    weight: 80,
    enforces_read_only: true,
    invoke: |attempt, _| {
        let mut it = begin(
            [
                "exec",
                "--json",
                "--skip-git-repo-check",
                "-c",
                "approval_policy=never",
            ],
            attempt,
        );
        // Codex does everything by commands, so it is its sandbox that draws the line.
        match attempt.task.access {
            Access::Shell => it.push(["--sandbox", "workspace-write"]),
            Access::Write => {
                it.push([
                    "--sandbox",
                    "workspace-write",
                    "-c",
                    "sandbox_workspace_write.exclude_slash_tmp=true",
                ]);
                for setting in [
                    "exclude_tmpdir_env_var=true",
                    "network_access=false",
                    "writable_roots=[]",
                ] {
                    it.push(["-c", &format!("sandbox_workspace_write.{setting}")]);
                }
            }
            _ => it.push(["--sandbox", "read-only"]),
        }
        if attempt.task.access < Access::Shell {
            it.push(["-c", &distrust(&attempt.task.workspace)]);
        }
        it.option("-m", &attempt.task.model);
        // After `resume`, the flags above would be refused.
        it.option("resume", attempt.session);
        it.push(["-"]);
        Ok(it)
    },
    read,
    recorded_usage,
    counts_tokens_from_the_start: true,
    ..USUAL
};

/// A trusted project's settings can start programs outside the sandbox. The project's root may be
/// any folder above the workspace.
fn distrust(workspace: &str) -> String {
    let folders = Path::new(workspace)
        .ancestors()
        .map(|folder| Value::from(folder.to_string_lossy()));
    let entries: Vec<_> = folders
        .map(|quoted| format!("{quoted}={{trust_level=\"untrusted\"}}"))
        .collect();
    format!("projects={{{}}}", entries.join(","))
}

/// Only a turn that succeeds reports its tokens, but the session's file has a running total.
fn recorded_usage(program: &Program, session: &str) -> Option<Usage> {
    let home = || Some(PathBuf::from(program.variable("HOME")?).join(".codex"));
    let home = program
        .variable("CODEX_HOME")
        .map(PathBuf::from)
        .or_else(home)?;
    let mut file = File::open(session_file(
        &home.join("sessions"),
        &format!("{session}.jsonl"),
        3,
    )?)
    .ok()?;
    let (start, mut tail) = (
        file.metadata().ok()?.len().saturating_sub(TAIL_BYTES),
        Vec::new(),
    );
    file.seek(SeekFrom::Start(start))
        .and_then(|_| file.read_to_end(&mut tail))
        .ok()?;
    let counts = String::from_utf8_lossy(&tail);
    counts
        .lines()
        .rev()
        .filter(|it| it.contains("total_token_usage"))
        .find_map(|line| {
            let event: Value = serde_json::from_str(line).ok()?;
            let total = &event["payload"]["info"]["total_token_usage"];
            let usage = Usage::new().input_tokens(total["input_tokens"].as_u64()?);
            Some(usage.output_tokens(total["output_tokens"].as_u64()?))
        })
}

/// They are in folders by year, month and day. The latest are looked at first.
fn session_file(folder: &Path, ending: &str, depth: usize) -> Option<PathBuf> {
    let mut paths = Vec::from_iter(folder.read_dir().ok()?.flatten().map(|it| it.path()));
    paths.sort();
    paths.into_iter().rev().find_map(|path| match depth {
        0 => path.to_string_lossy().ends_with(ending).then_some(path),
        _ => session_file(&path, ending, depth - 1),
    })
}

fn read(event: &Value, transcript: &mut Transcript) {
    let item = &event["item"];
    match (text(&event["type"]), text(&item["type"])) {
        ("thread.started", _) => transcript.session = text(&event["thread_id"]).into(),
        ("item.started", "command_execution") => transcript.tool("shell", item),
        ("item.started", "mcp_tool_call") => {
            transcript.tool(text(&item["tool"]), &item["arguments"])
        }
        ("item.completed", "file_change") => {
            for change in items(&item["changes"]) {
                transcript.tool("edit", change);
                if item["status"] == "failed" {
                    transcript.warn(format!(
                        "the agent could not change {}",
                        text(&change["path"])
                    ));
                }
            }
        }
        ("item.completed", "agent_message") => transcript.message(text(&item["text"])),
        ("item.completed", "error") => transcript.progress(text(&item["message"])),
        // Often no more than "Reconnecting", which for a refused key is of no use.
        ("error", _) => match failure(text(&event["message"]), None) {
            error if error.kind == ErrorKind::Unauthorized && error.status.is_some() => {
                transcript.end = Some(Err(error))
            }
            _ => transcript.progress(text(&event["message"])),
        },
        ("turn.completed", _) => {
            transcript.usage = Usage::new();
            transcript.tokens(
                &event["usage"]["input_tokens"],
                &event["usage"]["output_tokens"],
            );
            transcript.succeed();
        }
        ("turn.failed", _) => transcript.fail(text(&event["error"]["message"]), None),
        _ => {}
    }
}
