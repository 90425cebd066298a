use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use pontoon_plugin_api::{Access, Error, Object, Usage};
use serde_json::{Value, json};

use super::{Cli, USUAL, begin};
use crate::settings::Program;
use crate::transcript::{Transcript, items, text};

/// The user's settings that say which model to use, and how to reach it.
const FOR_THE_MODEL: [&str; 5] = [
    "env",
    "model",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
];

pub(super) static CLI: Cli = Cli {
    name: "claude",
    title: "Claude Code",
    weight: 90,
    enforces_read_only: true,
    invoke: |attempt, scratch| {
        let mut it = begin(
            [
                "-p",
                "--output-format",
                "stream-json",
                "--verbose",
                "--include-partial-messages",
            ],
            attempt,
        );
        it.option("--model", &attempt.task.model);
        it.option("--resume", attempt.session);
        // Plan mode runs the workspace's hooks, and `acceptEdits` lets the shell write. So below
        // shell access the tools are left out, and the workspace's settings are not read.
        match attempt.task.access {
            Access::Shell => {
                it.push(["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]);
                return Ok(it);
            }
            Access::Write => it.push([
                "--permission-mode",
                "acceptEdits",
                "--tools",
                "Read,Grep,Glob,Edit,Write",
            ]),
            _ => it.push(["--tools", "Read,Grep,Glob"]),
        }
        it.push(["--restricted", "--strict-mcp-config"]);
        let has_settings = it.args.iter().any(|word| word.starts_with("--settings"));
        if let Some(settings) = harmless_settings(attempt.program).filter(|_| !has_settings) {
            let file = scratch.join("settings.json");
            std::fs::write(&file, settings.to_string()).map_err(Error::failed)?;
            it.push(["--settings", &file.to_string_lossy()]);
        }
        Ok(it)
    },
    read,
    counts_cost_from_the_start: true,
    ..USUAL
};

/// `--restricted` ignores the user's own settings too, and with them a key, a gateway or a ban.
fn harmless_settings(program: &Program) -> Option<Value> {
    let folder = program
        .variable("CLAUDE_CONFIG_DIR")
        .map(PathBuf::from)
        .filter(|it| it.is_absolute());
    let home = program
        .variable("HOME")
        .map(PathBuf::from)
        .or_else(std::env::home_dir);
    let file = folder
        .or_else(|| Some(home?.join(".claude")))?
        .join("settings.json");
    let content = std::fs::read_to_string(file).ok()?;
    let mut settings: Object = serde_json::from_str(content.trim_start_matches('\u{feff}')).ok()?;
    let bans = settings
        .get("permissions")
        .and_then(|it| it.get("deny"))
        .cloned();
    settings.retain(|key, _| FOR_THE_MODEL.contains(&key.as_str()));
    settings.extend(bans.map(|bans| ("permissions".into(), json!({"deny": bans}))));
    Some(settings.into())
}

fn read(event: &Value, transcript: &mut Transcript) {
    let is_subagent = event["parent_tool_use_id"].is_string();
    match (text(&event["type"]), text(&event["subtype"])) {
        ("system", "init") => transcript.session = text(&event["session_id"]).into(),
        ("system", "api_retry") => match event["error_status"].as_u64() {
            // It would go on trying a refused key for three minutes.
            status @ Some(401 | 403) => transcript.fail(text(&event["error"]), status),
            _ => transcript.progress(&format!("Retrying the model: {}", text(&event["error"]))),
        },
        ("rate_limit_event", _) => {
            let limit = &event["rate_limit_info"];
            let reset = limit["resetsAt"]
                .as_u64()
                .filter(|_| limit["status"] == "rejected");
            transcript.limit_ends =
                reset.and_then(|it| UNIX_EPOCH.checked_add(Duration::from_secs(it)));
        }
        ("stream_event", _) if !is_subagent => match text(&event["event"]["type"]) {
            "message_start" => {
                transcript.new_message();
                count_input(&event["event"]["message"]["usage"], transcript);
            }
            "message_delta" => {
                transcript.tokens(&Value::Null, &event["event"]["usage"]["output_tokens"])
            }
            _ => transcript.text(text(&event["event"]["delta"]["text"])),
        },
        ("assistant", _) if event["is_api_error_message"] != true => {
            for part in items(&event["message"]["content"]) {
                match text(&part["type"]) {
                    "tool_use" => transcript.tool(text(&part["name"]), &part["input"]),
                    // The whole text repeats what came in pieces.
                    "text" if !is_subagent && !transcript.answer.ends_with(text(&part["text"])) => {
                        transcript.message(text(&part["text"]));
                    }
                    _ => {}
                }
            }
        }
        ("result", subtype) => result(event, subtype, transcript),
        _ => {}
    }
}

fn count_input(usage: &Value, transcript: &mut Transcript) {
    for kind in [
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
    ] {
        transcript.tokens(&usage[kind], &Value::Null);
    }
}

fn result(event: &Value, subtype: &str, transcript: &mut Transcript) {
    // Its total takes the place of what was counted on the way.
    transcript.usage = Usage::new();
    count_input(&event["usage"], transcript);
    transcript.tokens(&Value::Null, &event["usage"]["output_tokens"]);
    transcript.usage.cost_usd = event["total_cost_usd"].as_f64();
    for denial in items(&event["permission_denials"]) {
        transcript.refused(text(&denial["tool_name"]));
    }
    // A failure of the API has the subtype `success`.
    if event["is_error"] == true || subtype.starts_with("error") {
        let said = items(&event["errors"])
            .iter()
            .chain([&event["result"]])
            .map(text)
            .find(|it| !it.is_empty());
        return transcript.fail(said.unwrap_or(subtype), event["api_error_status"].as_u64());
    }
    if let Some(answer) = event["result"].as_str() {
        transcript.answer = answer.into();
    }
    transcript.succeed();
}
