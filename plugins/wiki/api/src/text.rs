//! Fits text into a prompt or a line of progress.

use itertools::Itertools;

/// The longest start of `text` that has at most `bytes` bytes.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// As [`head`], with a mark where something was left out.
pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.into()
    } else {
        format!("{}…", head(text, bytes))
    }
}

/// With single spaces for all white space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().join(" ")
}

pub fn plural(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// A field's value without JSON's marks: a list's items with commas, and nothing for null.
pub fn plain(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => text.clone(),
        serde_json::Value::Array(items) => items.iter().map(plain).join(", "),
        other => other.to_string(),
    }
}
