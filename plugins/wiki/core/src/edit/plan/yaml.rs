//! Writes text as YAML that every reader takes for that same text.

use std::fmt::Write;

use itertools::Itertools;
use serde_json::Value as Json;

/// How a page writes one field, for another to copy.
#[derive(Clone, Default)]
pub(super) struct Manner {
    /// Whether a list is on one line.
    pub is_flow: bool,
    /// The source of its value, or of its first item.
    pub scalar: String,
    /// What stands before the dash of an item; two spaces if unset.
    pub indent: Option<String>,
}

/// A whole field, with its line end.
pub(super) fn field(key: &str, json: &Json, manner: &Manner) -> String {
    let (key, indent) = (scalar(key), manner.indent.as_deref().unwrap_or("  "));
    match json {
        Json::Array(items) if !manner.is_flow && !items.is_empty() => {
            let item = |item| format!("{indent}- {}\n", value(item, &manner.scalar));
            format!("{key}:\n{}", items.iter().map(item).join(""))
        }
        _ => format!("{key}: {}\n", value(json, &manner.scalar)),
    }
}

/// On one line, with text in the quotes that `old` has. A date is left bare, so that it stays a date.
pub(super) fn value(json: &Json, old: &str) -> String {
    match json {
        Json::String(text) if !old.starts_with(['"', '\'']) && is_timestamp(text) => text.clone(),
        Json::String(text) => like(old, text),
        Json::Array(items) => format!("[{}]", items.iter().map(|it| value(it, old)).join(", ")),
        Json::Object(fields) => {
            let field =
                |(key, json): (&String, &Json)| format!("{}: {}", scalar(key), value(json, ""));
            format!("{{{}}}", fields.iter().map(field).join(", "))
        }
        other => other.to_string(),
    }
}

fn is_timestamp(text: &str) -> bool {
    crate::date(text).is_some()
        && text.ends_with(|c: char| c.is_ascii_digit() || c == 'Z')
        && text.starts_with(|c: char| c.is_ascii_digit())
        && !text.contains(": ")
        && text
            .chars()
            .all(|c| c.is_ascii_digit() || "-:T Z+.".contains(c))
}

/// Plain where that is safe in any context, else in double quotes.
pub(super) fn scalar(text: &str) -> String {
    if is_plain(text) {
        text.into()
    } else {
        quoted(text)
    }
}

/// In the same kind of quotes as the value that it replaces.
pub(super) fn like(old: &str, text: &str) -> String {
    let is_date = |text: &str| text.len() == 10 && text.split('-').map(str::len).eq([4, 2, 2]);
    match old.chars().next() {
        Some('"') => quoted(text),
        Some('\'') if !text.contains(needs_escape) => format!("'{}'", text.replace('\'', "''")),
        _ if old.starts_with(|c: char| c.is_ascii_digit())
            && is_date(text)
            && text.chars().all(|c| c == '-' || c.is_ascii_digit()) =>
        {
            text.into()
        }
        _ => scalar(text),
    }
}

pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        let _ = match c {
            '"' | '\\' => write!(quoted, "\\{c}"),
            '\n' => write!(quoted, "\\n"),
            _ if needs_escape(c) => write!(quoted, "\\u{:04x}", u32::from(c)),
            _ => write!(quoted, "{c}"),
        };
    }
    quoted + "\""
}

pub(super) fn is_plain(text: &str) -> bool {
    let words = ["true", "false", "yes", "no", "on", "off", "y", "n", "null"];
    // Anything that starts with a digit might be a number, a date or a time to some reader.
    (text.starts_with(char::is_alphabetic) || text.starts_with("../") || text.starts_with("./"))
        && !text.ends_with(char::is_whitespace)
        && !text.contains(|c| needs_escape(c) || ":#,[]{}\"?".contains(c))
        && !words.contains(&text.to_lowercase().as_str())
}

fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}
