use std::path::Path;

use pontoon_plugin_api::{Access, ErrorKind};
use serde_json::Value;

use super::{Cli, USUAL, begin};
use crate::transcript::{Transcript, failure, items, text};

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
