use pontoon_plugin_api::{Access, Error};
use serde_json::Value;

use super::{Cli, USUAL, begin};
use crate::transcript::{Transcript, text};

const READING: &str = r#""read_file", "list_directory", "glob", "grep_search""#;
const WRITING: &str = r#""write_file", "replace""#;

pub(super) static CLI: Cli = Cli {
    name: "gemini",
    title: "Gemini CLI",
    weight: 70,
    enforces_read_only: true,
    invoke: |attempt, scratch| {
        let mut it = begin(["-o", "stream-json", "--skip-trust"], attempt);
        it.option("-m", &attempt.task.model);
        it.option("--resume", attempt.session);
        // In plan mode the model can leave plan mode, and is then approved for everything.
        let allowed = match attempt.task.access {
            Access::Shell => {
                it.push(["--approval-mode", "yolo"]);
                return Ok(it);
            }
            Access::Write => format!("{READING}, {WRITING}"),
            _ => READING.into(),
        };
        let file = scratch.join("policy.toml");
        let policy = format!(
            "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 900\n\
             [[rule]]\ntoolName = [{allowed}]\ndecision = \"allow\"\npriority = 901\n"
        );
        std::fs::write(&file, policy).map_err(Error::failed)?;
        it.push(["--policy", &file.to_string_lossy()]);
        // A trusted workspace's settings can start programs, and people trust their own checkouts.
        it.env.push(("GEMINI_CLI_TRUST_WORKSPACE", "false".into()));
        Ok(it)
    },
    read,
    exits_with_status: true,
    ..USUAL
};

fn read(event: &Value, transcript: &mut Transcript) {
    match text(&event["type"]) {
        "init" => transcript.session = text(&event["session_id"]).into(),
        "message" if event["role"] == "assistant" => transcript.text(text(&event["content"])),
        "tool_use" => transcript.tool(text(&event["tool_name"]), &event["parameters"]),
        "tool_result"
            if ["policy_violation", "tool_not_registered"]
                .contains(&text(&event["error"]["type"])) =>
        {
            transcript.warn(format!(
                "a tool was refused: {}",
                text(&event["error"]["message"])
            ));
        }
        "error" => transcript.warn(text(&event["message"]).into()),
        "result" if event["status"] == "success" => {
            transcript.tokens(
                &event["stats"]["input_tokens"],
                &event["stats"]["output_tokens"],
            );
            transcript.succeed();
        }
        "result" => transcript.fail(text(&event["error"]["message"]), None),
        _ => {}
    }
}
