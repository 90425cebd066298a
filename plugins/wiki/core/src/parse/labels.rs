//! The words that a reader sees of a link.

use std::collections::BTreeMap;

use super::{Lines, Link, LinkForm, html, markdown};
use crate::Layout;

/// Each wikilink in a piece of a page as it is written, with its label or else its target.
pub fn link_labels(text: &str, layout: Layout) -> BTreeMap<String, String> {
    if !text.contains("[[") {
        return BTreeMap::new();
    }
    let labelled = |link: &Link| {
        let written = text.get(link.range.clone())?;
        let inner = written.split_once("[[")?.1.rsplit_once("]]")?.0;
        let words = label(text, link, layout).unwrap_or(inner.trim_matches('|'));
        // `[[1, 20]]` is more likely a matrix than a page.
        let is_name = link.form == LinkForm::Wikilink && !is_numbers(inner);
        is_name.then(|| (written.to_owned(), words.to_owned()))
    };
    let links = markdown::parse(text, 0, layout, &Lines::new(text)).links;
    links.iter().filter_map(labelled).collect()
}

pub(super) fn is_numbers(text: &str) -> bool {
    text.contains(',') && !text.contains(char::is_alphabetic)
}

/// The words that someone gave a link, if any.
pub(crate) fn label<'a>(text: &'a str, link: &Link, layout: Layout) -> Option<&'a str> {
    let (before, after) = (
        &text[link.range.start..link.target_range.start],
        &text[link.target_range.end..link.range.end],
    );
    let label = match link.form {
        LinkForm::Wikilink if before.contains("]([[") => before[1..].rsplit_once("]([[")?.0,
        LinkForm::Wikilink if layout == Layout::Dendron => {
            before.split_once("[[")?.1.rsplit_once('|')?.0
        }
        LinkForm::Wikilink => after.split_once('|')?.1.strip_suffix("]]")?,
        LinkForm::Inline => before.split_once('[')?.1.rsplit_once("](")?.0,
        LinkForm::Html => html::content(&text[link.range.clone()])?,
        _ => return None,
    };
    Some(label.trim()).filter(|label| !label.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_read_as_its_layout_writes_it() {
        for (text, layout, shown) in [
            ("[[tea|a drink]]", Layout::Obsidian, vec!["a drink"]),
            ("[[a drink|tea]]", Layout::Dendron, vec!["a drink"]),
            ("[a drink]([[tea]])", Layout::Logseq, vec!["a drink"]),
            ("![[tea#Hot]]", Layout::Obsidian, vec!["tea#Hot"]),
            ("`[[tea]]`, [[1, 20]] and [[open", Layout::Obsidian, vec![]),
        ] {
            assert_eq!(
                Vec::from_iter(link_labels(text, layout).into_values()),
                shown,
                "{text}"
            );
        }
    }
}
