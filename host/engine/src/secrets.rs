//! Keeps every secret that the host has read out of its logs and errors, even when a plugin or an
//! upstream server repeats one.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Mutex;

use pontoon_plugin_api::{Error, Object, Secrets};
use serde_json::Value;
use url::Url;

use crate::lock;

pub const MASK: &str = Secrets::MASK;

/// A server's complaint may go on to quote the whole request.
const UPSTREAM_CHARS: usize = 500;

static KNOWN: Mutex<Secrets> = Mutex::new(Secrets::new());

/// Whether a setting's name says that its value is a secret.
pub fn is_secret_key(key: &str) -> bool {
    Secrets::is_secret_name(key)
}

pub fn remember(secret: &str) {
    lock(&KNOWN).add(secret);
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
    lock(&KNOWN).redact(text)
}

pub fn redact_error(mut error: Error) -> Error {
    error.message = redact(&error.message).into_owned();
    error.hint = error.hint.map(|hint| redact(&hint).into_owned());
    if let Some(data) = error.rpc.as_mut().and_then(|it| it.data.as_mut()) {
        redact_strings(data);
    }
    // Cut only now, since half a secret would not be recognised.
    error.upstream = error.upstream.map(|words| {
        let words = redact_with_urls(&words).replace(char::is_control, " ");
        crate::ask::cut(&words, UPSTREAM_CHARS).into()
    });
    error
}

/// Only the secrets that are known, since a client may need a URL here whole.
fn redact_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_strings),
        Value::Object(fields) => fields.values_mut().for_each(redact_strings),
        _ => {}
    }
}

/// As [`redact`], and also hides the credentials and the query of each URL in the text.
pub fn redact_with_urls(text: &str) -> String {
    let text = redact(text);
    // In a URL that stands alone, a password may hold spaces.
    if Url::parse(&text).is_ok_and(|url| url.authority().contains('@')) {
        return mask_urls(&text);
    }
    text.split_inclusive(char::is_whitespace)
        .map(mask_urls)
        .collect()
}

/// One word may hold several URLs, as compact JSON does. A query runs to the end of the word.
fn mask_urls(word: &str) -> String {
    let (urls, space) = word.split_at(word.trim_end().len());
    let mut pieces = urls.split("://");
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for mut rest in pieces {
        shown += "://";
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        // A slash or the like in a password ends the authority early, which then has a bad port.
        let is_sound = Url::parse(&format!("http://{authority}")).is_ok();
        let login_end = if is_sound { authority } else { rest }.rfind('@');
        if let Some(at) = login_end {
            shown += MASK;
            rest = &rest[at..];
        }
        match rest.find(['?', '#']) {
            Some(at) if login_end.is_some() || rest.contains('?') => {
                return format!("{shown}{}{MASK}{space}", &rest[..=at]);
            }
            _ => shown += rest,
        }
    }
    shown + space
}

/// Hides what may be secret in JSON that is shown or logged: all that [`redact_with_urls`] does,
/// and each field that is named like a secret. `path` holds the keys that lead to `value`.
pub fn redact_json(path: &[&str], value: &Value) -> Value {
    let is_secret = match path {
        [.., "headers" | "env" | "environment", _] => true,
        [.., key] => is_secret_key(key),
        [] => false,
    };
    match value {
        _ if is_secret => mask(value, |it| it.is_string() || it.is_number()),
        Value::String(text) => redact_with_urls(text).into(),
        Value::Array(items) => items.iter().map(|it| redact_json(path, it)).collect(),
        Value::Object(fields) => {
            let parent = path.last().copied().unwrap_or_default();
            let field = |(key, it): (&String, _)| {
                (redact(key).into_owned(), redact_json(&[parent, key], it))
            };
            fields.iter().map(field).collect()
        }
        other => other.clone(),
    }
}

/// Hides in a reply each word of a secret that its request held. A search repeats the words that
/// it did not find one by one, and [`redact`] knows only the whole.
pub fn redact_echoes(request: &Value, reply: &Value) -> Value {
    fn hide(value: &Value, words: &BTreeSet<String>) -> Value {
        let piece = |piece: &str| {
            let word = piece.trim_end_matches(is_between_words);
            let lead = if words.contains(&word.to_lowercase()) {
                MASK
            } else {
                word
            };
            [lead, &piece[word.len()..]].concat()
        };
        match value {
            Value::String(text) => text
                .split_inclusive(is_between_words)
                .map(piece)
                .collect::<String>()
                .into(),
            Value::Array(items) => items.iter().map(|it| hide(it, words)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, it)| (key.clone(), hide(it, words)))
                .collect(),
            other => other.clone(),
        }
    }
    fn is_between_words(c: char) -> bool {
        !c.is_alphanumeric()
    }
    fn words_of(text: &str) -> BTreeSet<String> {
        text.split(is_between_words)
            .map(str::to_lowercase)
            .collect()
    }

    let request = request.to_string();
    match redact(&request) {
        Cow::Borrowed(_) => reply.clone(),
        Cow::Owned(rest) => hide(
            &redact_json(&[], reply),
            &(&words_of(&request) - &words_of(&rest)),
        ),
    }
}

/// Hides all the text in a value, except the names of variables and files that secrets are read from.
pub fn mask_text(value: &Value) -> Value {
    mask(value, Value::is_string)
}

fn mask(value: &Value, is_hidden: fn(&Value) -> bool) -> Value {
    let is_reference = |table: &Object| {
        let name = table.get("env").or(table.get("file"));
        table.len() == 1 && name.is_some_and(Value::is_string)
    };
    match value {
        _ if is_hidden(value) => MASK.into(),
        Value::Array(items) => items.iter().map(|it| mask(it, is_hidden)).collect(),
        Value::Object(table) if !is_reference(table) => table
            .iter()
            .map(|(key, it)| (redact(key), mask(it, is_hidden)))
            .collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn urls_lose_their_credentials_and_queries() {
        for (text, shown) in [
            ("https://me:pw@a.example/x", "https://[hidden]@a.example/x"),
            ("postgres://me:p w@db/x", "postgres://[hidden]@db/x"),
            ("see https://me:p/w@a/x now", "see https://[hidden]@a/x now"),
            ("(http://a/x?key=1#y)\nend", "(http://a/x?[hidden]\nend"),
            ("http://me@a/x#token", "http://[hidden]@a/x#[hidden]"),
            ("https://a.example/@me#top", "https://a.example/@me#top"),
            ("http://a/x,ftp://me:pw@b", "http://a/x,ftp://[hidden]@b"),
            ("me@a.example, why?", "me@a.example, why?"),
        ] {
            assert_eq!(redact_with_urls(text), shown);
        }
    }

    #[test]
    fn json_loses_the_fields_that_are_named_like_secrets() {
        let given = json!({
            "apiKey": 7,
            "require_token": true,
            "token": {"env": "NAME"},
            "credentials": {"user": "me"},
            "servers": [{"headers": {"x-team": "pass"}, "name": "dock"}],
        });
        let shown = json!({
            "apiKey": MASK,
            "require_token": true,
            "token": {"env": "NAME"},
            "credentials": {"user": MASK},
            "servers": [{"headers": {"x-team": MASK}, "name": "dock"}],
        });
        assert_eq!(redact_json(&[], &given), shown);
    }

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
