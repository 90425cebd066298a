//! Written from Antigravity's documentation, and not tried against the real program.

use pontoon_plugin_api::Access;
use serde_json::{Value, json};

use super::{Cli, USUAL, begin};
use crate::transcript::{Transcript, items, text};

pub(super) static CLI: Cli = Cli {
    name: "agy",
    title: "Antigravity CLI",
    weight: 100,
    invoke: |attempt, _| {
        let mut it = begin(
            [
                "--input-format",
                "stream-json",
                "--output-format",
                "stream-json",
                "--sandbox",
            ],
            attempt,
        );
        it.option("--model", &attempt.task.model);
        it.option("--conversation", attempt.session);
        match attempt.task.access {
            Access::Shell => it.push(["--mode", "accept-edits", "--dangerously-skip-permissions"]),
            Access::Write => it.push(["--mode", "accept-edits"]),
            _ => it.push(["--mode", "plan"]),
        }
        Ok(it)
    },
    input: |prompt| {
        format!(
            "{}\n",
            json!({"event": "user", "message": {"content": prompt}})
        )
    },
    read,
    counts_tokens_from_the_start: true,
    cut_short_sign: Some("print timeout after"),
    ..USUAL
};

fn read(event: &Value, transcript: &mut Transcript) {
    let name = text(&event["event"]);
    let body = &event[name];
    if let Some(session) = event["conversation_id"]
        .as_str()
        .or(body["conversation_id"].as_str())
    {
        transcript.session = session.into();
    }
    match (name, text(&body["step_type"])) {
        ("step_update", "agent_response") => transcript.text(text(&body["text_delta"])),
        ("step_update", "tool") if body["state"] == "ACTIVE" => {
            transcript.tool(text(&body["tool_name"]), &body["tool_info"]["parameters"]);
        }
        ("step_update", "tool") => transcript.has_used_tools = true,
        ("result", _) => result(body, transcript),
        _ => {}
    }
}

fn result(result: &Value, transcript: &mut Transcript) {
    transcript.tokens(
        &result["usage"]["input_tokens"],
        &result["usage"]["output_tokens"],
    );
    for action in items(&result["denied_actions"]) {
        transcript.refused(
            &action
                .as_str()
                .map_or_else(|| action.to_string(), str::to_owned),
        );
    }
    if result["status"] != "SUCCESS" {
        let said = [
            &result["error"],
            &result["error"]["message"],
            &result["status"],
        ]
        .map(text);
        return transcript.fail(
            said.into_iter()
                .find(|it| !it.is_empty())
                .unwrap_or("it gave no status"),
            None,
        );
    }
    if let Some(answer) = result["response"]
        .as_str()
        .filter(|answer| !answer.is_empty())
    {
        transcript.answer = answer.into();
    }
    transcript.succeed();
}
