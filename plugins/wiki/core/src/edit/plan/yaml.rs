//! Writes text as YAML that every reader takes for that same text.

use std::fmt::Write;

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
