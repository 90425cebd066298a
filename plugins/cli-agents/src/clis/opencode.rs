use pontoon_plugin_api::{Access, Error, Object};
use serde_json::{Value, json};

use super::{Cli, USUAL, begin};
use crate::transcript::{Transcript, text};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

pub(super) static CLI: Cli = Cli {
    name: "opencode",
    title: "opencode",
    weight: 60,
    invoke: |attempt, _| {
        let mut it = begin(["run", "--format", "json"], attempt);
        it.option("-m", &attempt.task.model);
        it.option("--session", attempt.session);
        let access = attempt.task.access;
        if access == Access::Shell {
            return Ok(it);
        }
        // By default it may do anything, and its plan agent may still write through the shell.
        let given = attempt
            .program
            .variable(CONFIG)
            .filter(|config| !config.trim().is_empty());
        let mut config: Object = serde_json::from_str(given.as_deref().unwrap_or("{}"))
            .map_err(|_| Error::failed(format!("{CONFIG} is not a JSON object")).not_started())?;
        let edit = if access == Access::Write {
            "allow"
        } else {
            "deny"
        };
        let permission = json!({"*": "deny", "read": "allow", "glob": "allow", "grep": "allow", "edit": edit, "bash": "deny"});
        config.insert("permission".into(), permission);
        it.env.push((CONFIG, Value::Object(config).to_string()));
        // Either of these could otherwise allow it all again.
        it.env.extend([
            ("OPENCODE_DISABLE_PROJECT_CONFIG", "1".into()),
            ("OPENCODE_PERMISSION", String::new()),
        ]);
        Ok(it)
    },
    read,
    has_final_event: false,
    ..USUAL
};

fn read(event: &Value, transcript: &mut Transcript) {
    let part = &event["part"];
    if let Some(session) = event["sessionID"]
        .as_str()
        .filter(|_| transcript.session.is_empty())
    {
        transcript.session = session.into();
    }
    match text(&event["type"]) {
        "text" => transcript.message(text(&part["text"])),
        "tool_use" => {
            transcript.tool(text(&part["tool"]), &part["state"]["input"]);
            if part["tool"] == "invalid" {
                transcript.refused(text(&part["state"]["input"]["tool"]));
            } else if text(&part["state"]["error"]).contains("permission") {
                transcript.refused(text(&part["tool"]));
            }
        }
        "step_finish" => {
            let tokens = &part["tokens"];
            transcript.tokens(&tokens["input"], &tokens["output"]);
            transcript.tokens(&tokens["cache"]["read"], &tokens["reasoning"]);
            if let Some(cost) = part["cost"].as_f64() {
                *transcript.usage.cost_usd.get_or_insert(0.0) += cost;
            }
            if part["reason"] == "length" {
                transcript.fail("the model's length limit cut its answer short", None);
            }
        }
        "error" => {
            let (error, data) = (&event["error"], &event["error"]["data"]);
            transcript.fail(
                data["message"].as_str().unwrap_or(text(&error["name"])),
                data["statusCode"].as_u64(),
            );
        }
        _ => {}
    }
}
