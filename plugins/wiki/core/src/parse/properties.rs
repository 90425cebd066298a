//! A page's fields and open tasks in the compact form that the index keeps for queries.

use serde::{Deserialize, Serialize};

use super::markdown::{Body, covers};
use super::{Document, Lines, Value, lines_from};
use crate::Layout;

/// Stands between the values of one field. YAML cannot hold it unescaped.
const SEPARATOR: char = '\u{1f}';
const LOGSEQ_MARKERS: [&str; 7] = [
    "TODO",
    "DOING",
    "NOW",
    "LATER",
    "WAIT",
    "WAITING",
    "IN-PROGRESS",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Properties {
    /// Each key with its values. The fields of a mapping follow it, as `outer.inner`.
    fields: Vec<Property>,
    /// Their lines.
    pub open_tasks: Vec<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Property {
    key: Box<str>,
    values: Box<str>,
    is_nested: bool,
}

impl Properties {
    pub fn of(document: &Document, layout: Layout) -> Self {
        let mut all = Vec::<Property>::new();
        let mut seen = std::collections::HashSet::new();
        // Of a repeated key, the last counts.
        let fields = document.frontmatter.fields.iter().rev();
        let fields = Vec::from_iter(fields.filter(|it| seen.insert(&it.key.text)));
        for field in fields.into_iter().rev() {
            let (key, mut flat) = (&field.key.text, Vec::new());
            flatten(key, &field.value, &mut flat);
            flat.sort_by(|a, b| a.0.cmp(&b.0));
            for group in flat.chunk_by(|a, b| a.0 == b.0) {
                let texts = group.iter().filter_map(|it| it.1);
                // `author:: [[Ada]], [[Grace]]` is a list.
                let is_listed =
                    |text: &str| layout == Layout::Logseq && text.starts_with(['[', '#']);
                let texts = texts.flat_map(|text| match is_listed(text) && text.contains("]], ") {
                    true => Vec::from_iter(
                        text.split_inclusive("]],")
                            .map(|it| it.trim_matches([',', ' '])),
                    ),
                    false => vec![text],
                });
                all.push(Property {
                    key: group[0].0.as_str().into(),
                    values: Vec::from_iter(texts).join(&SEPARATOR.to_string()).into(),
                    is_nested: group[0].0 != *key,
                });
            }
        }
        Self {
            fields: all,
            open_tasks: document.open_tasks.clone(),
        }
    }

    /// Its keys at the top level, as they are written.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let top = self.fields.iter().filter(|it| !it.is_nested);
        top.map(|it| &*it.key)
    }

    pub fn all_keys(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|it| &*it.key)
    }

    /// Whether it has the field, even an empty one.
    pub fn has(&self, key: &str) -> bool {
        self.all_keys().any(|own| same_key(own, key))
    }

    /// A field's value, or the items of its list. A mapping has none of its own.
    pub fn values<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let exact = self.fields.iter().find(|it| *it.key == *key);
        let field = exact.or_else(|| self.fields.iter().find(|it| same_key(&it.key, key)));
        let values = field.map_or("", |it| &it.values).split(SEPARATOR);
        values.filter(|it| !it.is_empty())
    }

    /// Whether the field is a mapping with something in it.
    pub fn has_nested(&self, key: &str) -> bool {
        let mut nested = self
            .fields
            .iter()
            .filter(|it| it.is_nested && !it.values.is_empty());
        nested.any(|it| {
            it.key
                .match_indices('.')
                .any(|(at, _)| same_key(&it.key[..at], key))
        })
    }
}

fn flatten<'a>(key: &str, value: &'a Value, flat: &mut Vec<(String, Option<&'a str>)>) {
    match value {
        Value::Scalar(_) => return flat.push((key.into(), value.text())),
        Value::List(items) => items.iter().for_each(|item| flatten(key, item, flat)),
        Value::Map(fields) => {
            for field in fields {
                flatten(&format!("{key}.{}", field.key.text), &field.value, flat);
            }
        }
    }
    flat.push((key.into(), None));
}

/// Whether two keys name one field: case does not count, nor which of `_`, `-` and space parts the words.
pub(crate) fn same_key(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        let is_same = |(a, b): (u8, u8)| {
            a.eq_ignore_ascii_case(&b) || b"-_ ".contains(&a) && b"-_ ".contains(&b)
        };
        return one.len() == other.len() && one.bytes().zip(other.bytes()).all(is_same);
    }
    let plain = |c: char| if matches!(c, '-' | ' ') { '_' } else { c };
    let [one, other] = [one, other].map(|key| key.chars().map(plain));
    one.flat_map(char::to_lowercase)
        .eq(other.flat_map(char::to_lowercase))
}

/// The lines of the items with an empty box, or in Logseq with a word such as `TODO`.
pub(super) fn open_tasks(
    text: &str,
    start: usize,
    layout: Layout,
    body: &Body,
    lines: &Lines,
) -> Vec<u32> {
    let is_logseq = layout == Layout::Logseq;
    if !is_logseq && !text.contains("[ ]") {
        return Vec::new();
    }
    let is_open = |(at, line): &(usize, &str)| {
        let item = line.trim_start_matches([' ', '\t', '>']);
        let Some((word, rest)) = after_marker(item).and_then(|it| match it.strip_prefix("[ ]") {
            Some(rest) => Some(("[ ]", rest)),
            None => it.split_once(' '),
        }) else {
            return false;
        };
        let at = at + line.len() - item.len();
        (word == "[ ]" && rest.starts_with([' ', '\t'])
            || is_logseq && LOGSEQ_MARKERS.contains(&word))
            && !covers(&body.verbatim, at)
            && !covers(&body.comments, at)
    };
    let tasks = lines_from(text, start).filter(is_open);
    tasks.map(|(at, _)| lines.at(at)).collect()
}

/// What follows the marker of a list item.
pub(crate) fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if unnumbered.len() < line.len() {
        unnumbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+'])
    };
    rest.filter(|rest| rest.starts_with([' ', '\t']))
        .map(str::trim)
}
