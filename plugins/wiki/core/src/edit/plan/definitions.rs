//! Footnotes and link definitions, which stand in one place and serve the whole page.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::Document;
use crate::parse::{after_marker, lines_from};

/// A footnote's mark or a link's label, where it is used or defined.
static LABEL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\[(\^?[^\[\]\n]+)\]").ok());

/// The label that a line defines.
pub(super) fn defined_by(line: &str) -> Option<&str> {
    let label = line.strip_prefix('[')?.split_once("]:")?.0;
    (!label.is_empty() && !label.contains(['[', ']'])).then_some(label)
}

/// What each label, in lower case, stands for.
pub(super) fn all(text: &str, document: &Document) -> HashMap<String, String> {
    let (mut all, mut open) = (HashMap::<String, String>::new(), None);
    for (at, line) in lines_from(text, document.frontmatter.body_start) {
        if let Some(label) = defined_by(line).filter(|_| !document.is_verbatim(at)) {
            open = Some(label.to_lowercase());
        } else if !line.starts_with([' ', '\t']) && !line.trim().is_empty() {
            open = None;
        }
        if let Some(label) = &open {
            all.entry(label.clone()).or_default().push_str(line.trim());
        }
    }
    all
}

/// A label that the text uses, that `earlier` defined, and that it no longer defines.
pub(super) fn orphan(
    text: &str,
    document: &Document,
    earlier: &HashMap<String, String>,
) -> Option<String> {
    let (known, pattern) = (
        all(text, document),
        LABEL.as_ref().filter(|_| !earlier.is_empty())?,
    );
    let uses = pattern
        .captures_iter(text)
        .filter(|it| is_label(text, document, it));
    let mut labels = uses.map(|it| it[1].to_lowercase());
    labels.find(|it| earlier.contains_key(it) && !known.contains_key(it))
}

/// Renames the labels that another page defines differently, or the text would cite its sources.
pub(super) fn renamed(text: &str, document: &Document, others: &HashMap<String, String>) -> String {
    let own = all(text, document);
    let Some(pattern) = LABEL.as_ref().filter(|_| !others.is_empty()) else {
        return text.into();
    };
    let rename = |found: &Captures<'_>| {
        let (label, whole) = (&found[1], found.get_match().range());
        let clashes = own
            .get(&label.to_lowercase())
            .zip(others.get(&label.to_lowercase()));
        if clashes.is_none_or(|(own, other)| own == other) || !is_label(text, document, found) {
            return found[0].to_owned();
        }
        let is_free = |name: &String| {
            [&own, others]
                .iter()
                .all(|it| !it.contains_key(&name.to_lowercase()))
        };
        let new = (2..)
            .map(|number| format!("{label}-{number}"))
            .find(is_free)
            .unwrap_or_default();
        match label.starts_with('^')
            || text[..whole.start].ends_with(']')
            || text[whole.end..].starts_with(':')
        {
            true => format!("[{new}]"),
            false => format!("[{label}][{new}]"),
        }
    };
    pattern.replace_all(text, rename).into_owned()
}

/// Brackets may also be code, a task's box, a wikilink, or the words of another link.
fn is_label(text: &str, document: &Document, found: &Captures<'_>) -> bool {
    let whole = found.get_match().range();
    let (before, after) = (&text[..whole.start], &text[whole.end..]);
    let is_box = found[1].len() == 1
        && after_marker(before.rsplit('\n').next().unwrap_or_default()) == Some("");
    let is_words = after.starts_with('(') || after.starts_with('[') && !before.ends_with(']');
    !document.is_verbatim(whole.start)
        && (found[1].starts_with('^') || !is_box && !is_words && !before.ends_with('['))
}
