//! Which fields mark a page as not for publication.

use super::meta::unbracketed;
use super::{Field, Frontmatter, Value};

const KEYS: &[&str] = &[
    "draft",
    "published",
    "publish",
    "review_state",
    "state",
    "status",
];
const DRAFT_STATES: &[&str] = &["draft", "proposed", "needs_review"];
const WITHHELD_STATUSES: &[&str] = &[
    "blocked",
    "unpublished",
    "private",
    "hidden",
    "embargoed",
    "confidential",
    "internal",
    "withheld",
];

pub(super) fn is_draft(fields: &Frontmatter) -> bool {
    KEYS.iter()
        .any(|key| fields.get(key).is_some_and(|value| withholds(key, value)))
}

pub(super) fn marks_draft(field: &Field) -> bool {
    withholds(&field.key.text, &field.value)
}

fn withholds(key: &str, value: &Value) -> bool {
    match key {
        "draft" => says(value, &["true", "yes", "on", "1"]),
        "published" | "publish" => says(value, &["false", "no", "off", "0"]),
        "review_state" | "state" => says(value, DRAFT_STATES),
        "status" => says(value, DRAFT_STATES) || says(value, WITHHELD_STATUSES),
        _ => false,
    }
}

/// Obsidian writes a list even for one choice, and Logseq writes links or tags between commas.
fn says(value: &Value, words: &[&str]) -> bool {
    if let Value::List(items) = value {
        return items.iter().any(|item| says(item, words));
    }
    let is_word = |item: &str| {
        // A value rescued from invalid YAML still has its comment and its quotes.
        let item = item.trim().split(" #").next().unwrap_or(item);
        let item = unbracketed(item.trim().trim_matches(['"', '\'', '#']));
        words.contains(&item.to_lowercase().replace(['-', ' '], "_").as_str())
    };
    value
        .text()
        .is_some_and(|text| text.split(',').any(is_word))
}
