//! Says when a filter names a type or a tag that no page has, and which was probably meant.

use std::collections::BTreeMap;

use itertools::Itertools;
use pontoon_wiki_core::{name_likeness, tag_key};

use super::{View, is_of_type};

const MOST_NAMES: usize = 5;
/// Of a name that is repeated to the caller.
const MOST_CHARS: usize = 100;

pub(super) fn appended(text: String, hints: &[String]) -> String {
    match hints {
        [] => text,
        _ => format!("{}\n{}", text.trim_end(), hints.join("\n")),
    }
}

/// Without these, a misspelt filter would pass for an empty wiki. The tags are lower case, without `#`.
pub(super) fn hints(view: &View<'_>, page_type: Option<&str>, tags: &[String]) -> Vec<String> {
    let is_unknown = |kind: &&str| {
        !kind.trim().is_empty() && !view.wiki.pages().any(|page| is_of_type(&page, Some(kind)))
    };
    let mut hints = Vec::from_iter(page_type.filter(is_unknown).map(|kind| {
        let known = counted(super::browse::types(view).iter().map(String::as_str));
        hint("type", &kind.trim().to_lowercase(), &known)
    }));
    if !tags.is_empty() {
        let known = counted(
            view.wiki
                .pages()
                .flat_map(|page| &page.meta().tags)
                .map(String::as_str),
        );
        let unknown = tags
            .iter()
            .filter(|tag| !view.wiki.pages().any(|page| page.has_tag(tag)));
        hints.extend(unknown.take(MOST_NAMES).map(|tag| hint("tag", tag, &known)));
    }
    hints
}

pub(super) fn counted<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for name in names.filter(|name| !name.is_empty()) {
        *counts.entry(tag_key(name)).or_default() += 1;
    }
    counts
}

fn hint(what: &str, wanted: &str, known: &BTreeMap<String, usize>) -> String {
    let wanted: String = wanted.chars().take(MOST_CHARS).collect();
    let mut names: Vec<_> = known
        .keys()
        .map(|name| (name_likeness(&wanted, name), name.as_str()))
        .collect();
    names.retain(|(likeness, _)| *likeness > 0.5);
    let label = if names.is_empty() {
        names.extend(
            known
                .iter()
                .map(|(name, count)| (*count as f64, name.as_str())),
        );
        "Commonest"
    } else {
        "Near"
    };
    names.sort_by(|a, b| b.0.total_cmp(&a.0));
    let names = names.iter().take(MOST_NAMES).map(|it| it.1).join(", ");
    let miss = format!("No page has the {what} `{wanted}`.");
    if names.is_empty() {
        miss
    } else {
        format!("{miss} {label} {what}s: {names}.")
    }
}
