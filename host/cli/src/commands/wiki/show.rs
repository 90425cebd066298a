//! Pieces of a tool's result, for a terminal.

use std::borrow::Cow;

use console::style;
use serde_json::Value;

use crate::terminal::{self, harmless};

/// A string as it is, another value as JSON, and nothing for null.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => harmless(text),
        Value::Null => "".into(),
        other => other.to_string().into(),
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A list's items, or one field of each, joined by commas.
pub fn list(value: &Value, field: Option<&str>) -> String {
    items(value)
        .iter()
        .map(|item| text(field.map_or(item, |field| &item[field])))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Prints a list of objects, a column for each of `fields`.
pub fn table<const N: usize>(rows: &Value, fields: [&str; N]) {
    let rows = items(rows)
        .iter()
        .map(|row| fields.map(|field| text(&row[field]).replace('\n', " ")));
    terminal::table(
        &[fields.map(str::to_uppercase)]
            .into_iter()
            .chain(rows)
            .collect::<Vec<_>>(),
    );
}

/// A page's text, with its headings in bold. What is about the page goes to standard error.
pub fn page(page: &Value) {
    (items(&page["notes"]).iter()).for_each(|note| terminal::note(text(note)));
    terminal::note(format_args!(
        "{}:{}",
        text(&page["path"]),
        text(&page["first_line"])
    ));
    let mut in_code = false;
    for line in text(&page["text"]).lines() {
        in_code ^= line.starts_with("```");
        terminal::line(if line.starts_with('#') && !in_code {
            style(line).bold().cyan()
        } else {
            style(line)
        });
    }
    if !items(&page["backlinks"]).is_empty() {
        terminal::note(format_args!(
            "\nBacklinks: {}",
            list(&page["backlinks"], None)
        ));
    }
}

/// Prints any value as indented `key: value` lines.
pub fn outline(value: &Value, depth: usize) {
    let indent = "  ".repeat(depth);
    let is_nested = |value: &Value| {
        value.is_object()
            || items(value)
                .iter()
                .any(|it| it.is_object() || it.is_array())
    };
    let fields = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (format!("{}:", harmless(key)), value));
    for (label, value) in fields.chain(items(value).iter().map(|item| ("-".into(), item))) {
        let shown = match value {
            _ if is_nested(value) => String::new(),
            Value::Array(_) => list(value, None),
            _ => text(value).replace('\n', &format!("\n{indent}  ")),
        };
        terminal::line(format!("{indent}{} {shown}", style(label).dim()).trim_end());
        if is_nested(value) {
            outline(value, depth + 1);
        }
    }
}
