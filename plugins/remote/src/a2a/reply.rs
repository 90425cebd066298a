//! Reads a reply or an event as A2A 1.0, whichever version it is written in.

use a2a::{JsonRpcError, StreamResponse, TaskState};
use pontoon_plugin_api::prelude::*;
use serde_json::Value;

const KINDS: [&str; 4] = ["task", "statusUpdate", "artifactUpdate", "message"];

/// The inner error is the agent's own refusal.
pub(super) fn parse(json: &str) -> Result<Result<StreamResponse, JsonRpcError>> {
    let bad = |_| Error::bad_reply("the reply is not an A2A task, message or update");
    let mut reply: Object = serde_json::from_str(json).map_err(bad)?;
    if let Some(error) = reply.remove("error").filter(|it| !it.is_null()) {
        let unreadable = JsonRpcError {
            code: 0,
            message: String::new(),
            data: None,
        };
        return Ok(Err(serde_json::from_value(error).unwrap_or(unreadable)));
    }
    // A task with a status may have a `message` too, and is not wrapped.
    for wrapper in ["result"].into_iter().chain(KINDS) {
        if let Some(Value::Object(inner)) =
            reply.get(wrapper).filter(|_| !reply.contains_key("status"))
        {
            reply = inner.clone();
        }
    }
    let kind = match () {
        () if reply.contains_key("parts") => "message",
        () if reply.contains_key("artifact") => "artifactUpdate",
        () if reply.contains_key("taskId") && !reply.contains_key("artifacts") => "statusUpdate",
        () => "task",
    };
    reply.entry("status").or_insert(Value::Null);
    upgrade(&mut reply);
    let wrapped = Object::from_iter([(kind.into(), reply.into())]);
    serde_json::from_value(wrapped.into()).map(Ok).map_err(bad)
}

/// Spells an object as 1.0 does, with what 1.0 requires and without what this client never reads.
fn upgrade(fields: &mut Object) {
    fields.retain(|name, _| !["history", "metadata", "timestamp"].contains(&name.as_str()));
    for id in ["id", "taskId", "contextId", "messageId", "artifactId"] {
        if !fields.get(id).is_some_and(Value::is_string) {
            fields.insert(id.into(), "".into());
        }
    }
    fields.insert("role".into(), "ROLE_AGENT".into());
    // llmwiki-serve gives a state in place of a status, and words of its own as the message.
    if let Some(status) = fields.get_mut("status") {
        if !status.is_object() {
            *status = Object::from_iter([("state".into(), status.take())]).into();
        }
        status["state"] = state(status["state"].as_str().unwrap_or_default());
    }
    fields.retain(|name, value| name != "message" || value["parts"].is_array());
    for (name, value) in fields {
        match (name.as_str(), value) {
            ("status" | "message" | "artifact", Value::Object(inner)) => upgrade(inner),
            ("artifacts", Value::Array(artifacts)) => {
                artifacts.retain(|it| it["parts"].is_array());
                artifacts
                    .iter_mut()
                    .filter_map(Value::as_object_mut)
                    .for_each(upgrade);
            }
            ("parts", Value::Array(parts)) => {
                parts.retain(|it| it["text"].is_string() || it.get("data").is_some())
            }
            _ => {}
        }
    }
}

fn state(written: &str) -> Value {
    let name = written
        .to_uppercase()
        .replace('-', "_")
        .replace("CANCELLED", "CANCELED");
    let name = Value::from(format!(
        "TASK_STATE_{}",
        name.trim_start_matches("TASK_STATE_")
    ));
    let is_known = serde_json::from_value::<TaskState>(name.clone()).is_ok();
    if is_known { name } else { "".into() }
}
