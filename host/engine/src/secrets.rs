//! Keeps every secret that the host has read out of its logs and errors, even when a plugin or an
//! upstream server repeats one.

use std::borrow::Cow;
use std::sync::Mutex;

use pontoon_plugin_api::{Error, Object};
use serde_json::Value;

use crate::lock;

pub const MASK: &str = "[hidden]";

/// Hiding anything shorter would garble ordinary words.
const SHORTEST: usize = 6;

const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];

static KNOWN: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Whether a setting's name says that its value is a secret.
pub fn is_secret_key(key: &str) -> bool {
    let key = key.to_lowercase();
    let endings = [
        "key",
        "token",
        "secret",
        "password",
        "authorization",
        "cookie",
        "credentials",
    ];
    endings.iter().any(|ending| key.ends_with(ending))
}

pub fn remember(secret: &str) {
    let mut known = lock(&KNOWN);
    // The credential of a header is often repeated without its scheme.
    let secret = match secret.split_once(' ') {
        Some((scheme, rest)) if SCHEMES.iter().any(|it| it.eq_ignore_ascii_case(scheme)) => rest,
        _ => secret,
    };
    if secret.len() >= SHORTEST && !known.iter().any(|known| known == secret) {
        known.push(secret.to_owned());
        // One secret may contain another.
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }
}

/// Remembers all the text in each setting that `schema` marks `writeOnly`, at any depth.
pub(crate) fn remember_marked(schema: &Object, settings: &Object) {
    let root = Value::Object(schema.clone());
    marked(
        &root,
        &root,
        &Value::Object(settings.clone()),
        &mut Vec::new(),
    );
}

/// `followed` holds the references taken for this value, since they may form a loop.
fn marked<'a>(root: &'a Value, schema: &'a Value, value: &Value, followed: &mut Vec<&'a str>) {
    if !schema.is_object() {
        return;
    }
    if schema["writeOnly"] == true {
        return remember_all(value);
    }
    if let Some(pointer) = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'))
        && let Some(target) = root
            .pointer(pointer)
            .filter(|_| !followed.contains(&pointer))
    {
        followed.push(pointer);
        marked(root, target, value, followed);
    }
    let choices = ["allOf", "anyOf", "oneOf"].map(|key| schema[key].as_array());
    for choice in choices.into_iter().flatten().flatten() {
        marked(root, choice, value, followed);
    }
    for item in value.as_array().into_iter().flatten() {
        marked(root, &schema["items"], item, &mut Vec::new());
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        let own = schema["properties"]
            .get(key)
            .unwrap_or(&schema["additionalProperties"]);
        marked(root, own, item, &mut Vec::new());
    }
}

fn remember_all(value: &Value) {
    match value {
        Value::String(text) => remember(text),
        Value::Array(items) => items.iter().for_each(remember_all),
        Value::Object(table) => table.values().for_each(remember_all),
        _ => {}
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    lock(&KNOWN)
        .iter()
        .fold(Cow::Borrowed(text), |text, secret| {
            if text.contains(secret) {
                text.replace(secret, MASK).into()
            } else {
                text
            }
        })
}

pub fn redact_error(mut error: Error) -> Error {
    error.message = redact(&error.message).into_owned();
    error.hint = error.hint.map(|hint| redact(&hint).into_owned());
    error
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn settings_marked_write_only_are_hidden_at_any_depth() {
        let schema = json!({
            "properties": {
                "headers": {"writeOnly": true},
                "logins": {"items": {"anyOf": [{"$ref": "#/$defs/Login"}, {"type": "null"}]}},
            },
            "$defs": {"Login": {"$ref": "#/$defs/Login", "properties": {"pin": {"writeOnly": true}}}},
        });
        let settings = json!({
            "headers": {"x-team": "basic team-pass"},
            "logins": [{"user": "ferryman", "pin": "pin-4711"}],
        });
        remember_marked(schema.as_object().unwrap(), settings.as_object().unwrap());
        assert_eq!(
            redact("team-pass ferryman pin-4711"),
            "[hidden] ferryman [hidden]"
        );
    }
}
