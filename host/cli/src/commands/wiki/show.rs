//! Pieces of a tool's result, for a terminal.

use std::borrow::Cow;

use console::style;
use pontoon_wiki_api::PageText;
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

pub fn table<const N: usize>(columns: [&str; N], rows: impl Iterator<Item = [String; N]>) {
    let rows = rows.map(|row| row.map(|cell| harmless(&cell).replace('\n', " ")));
    terminal::table(columns, rows);
}

pub fn notes(notes: &[String]) {
    notes.iter().for_each(|note| terminal::note(harmless(note)));
}

/// A page's text, with its headings in bold. What is about the page goes to standard error.
pub fn page(page: &PageText) {
    notes(&page.notes);
    terminal::note(format_args!(
        "{}:{}",
        harmless(&page.name.path),
        page.first_line
    ));
    let mut in_code = false;
    for line in harmless(&page.text).lines() {
        in_code ^= line.starts_with("```");
        terminal::line(if line.starts_with('#') && !in_code {
            style(line).bold().cyan()
        } else {
            style(line)
        });
    }
    if !page.backlinks.is_empty() {
        terminal::note(format_args!(
            "\nBacklinks: {}",
            harmless(&page.backlinks.join(", "))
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
            Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(", "),
            _ => text(value).replace('\n', &format!("\n{indent}  ")),
        };
        terminal::line(format!("{indent}{} {shown}", style(label).dim()).trim_end());
        if is_nested(value) {
            outline(value, depth + 1);
        }
    }
}
