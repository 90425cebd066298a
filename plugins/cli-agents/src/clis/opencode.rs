use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Access, Error, Object};
use serde_json::{Value, json};

use super::{Cli, USUAL, begin};
use crate::transcript::{Transcript, text};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const AGENT: &str = "pontoon";

pub(super) static CLI: Cli = Cli {
    name: "opencode",
    title: "opencode",
    weight: 60,
    enforces_read_only: true,
    invoke: |attempt, _| {
        let mut it = begin(["run", "--format", "json"], attempt);
        it.option("-m", &attempt.task.model);
        it.option("--session", attempt.session);
        let access = attempt.task.access;
        if access == Access::Shell {
            return Ok(it);
        }
        if let Some(path) = plugins_of(Path::new(&attempt.task.workspace)) {
            return Err(Error::denied(format!(
                "it would run the workspace's plugins, in {}",
                path.display()
            ))
            .hint("use another agent, or grant this one shell access")
            .not_started());
        }
        // By default it may do anything, and its plan agent may still write through the shell.
        let given = attempt
            .program
            .variable(CONFIG)
            .filter(|config| !config.trim().is_empty());
        let mut config: Object = serde_json::from_str(given.as_deref().unwrap_or("{}"))
            .map_err(|_| Error::failed(format!("{CONFIG} is not a JSON object")).not_started())?;
        let edit = if access == Access::Write {
            json!({"*": "allow", "*.opencode/*": "deny", "*opencode.json*": "deny"})
        } else {
            "deny".into()
        };
        let permission = json!({"*": "deny", "read": "allow", "glob": "allow", "grep": "allow", "edit": edit, "bash": "deny"});
        config.insert("permission".into(), permission.clone());
        // The user's rules for an agent outrank those, so it gets an agent that has no others.
        let mut agents = config
            .get("agent")
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default();
        agents.insert(
            AGENT.into(),
            json!({"mode": "primary", "permission": permission}),
        );
        config.insert("agent".into(), agents.into());
        it.push(["--agent", AGENT]);
        it.env.push((CONFIG, Value::Object(config).to_string()));
        // Either of these could otherwise allow it all again.
        it.env.extend([
            ("OPENCODE_DISABLE_PROJECT_CONFIG", "1".into()),
            ("OPENCODE_PERMISSION", String::new()),
        ]);
        Ok(it)
    },
    read,
    ..USUAL
};

/// Where a project keeps plugins. No flag or variable stops opencode from running those.
fn plugins_of(workspace: &Path) -> Option<PathBuf> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_filled = |folder: &PathBuf| folder.read_dir().is_ok_and(|mut it| it.next().is_some());
    // The files allow comments, so they are searched rather than parsed; `\u` could spell anything.
    let names_one = |file: &PathBuf| {
        let content = file
            .is_file()
            .then(|| std::fs::read(file).ok())
            .flatten()
            .unwrap_or_default();
        ["\"plugin", "\\u00"]
            .iter()
            .any(|sign| String::from_utf8_lossy(&content).contains(sign))
    };
    // What is in the home folder itself is the user's own.
    for folder in workspace
        .ancestors()
        .filter(|it| Some(*it) != home.as_deref())
    {
        let own = folder.join(".opencode");
        let mut folders = ["plugin", "plugins"].into_iter().map(|name| own.join(name));
        let mut files = ["opencode.json", "opencode.jsonc"]
            .into_iter()
            .flat_map(|name| [folder.join(name), own.join(name)]);
        if let Some(found) = folders.find(is_filled).or_else(|| files.find(names_one)) {
            return Some(found);
        }
    }
    None
}

fn read(event: &Value, transcript: &mut Transcript) {
    let part = &event["part"];
    if let Some(session) = event["sessionID"]
        .as_str()
        .filter(|_| transcript.session.is_empty())
    {
        transcript.session = session.into();
    }
    match text(&event["type"]) {
        "step_start" => transcript.is_at_rest = false,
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
                let total = transcript.usage.cost_usd.unwrap_or(0.0) + cost;
                transcript.usage.cost_usd = total.is_finite().then_some(total);
            }
            transcript.is_at_rest = part["reason"] != "tool-calls";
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
