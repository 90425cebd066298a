//! Merges one page into another: its text, its fields, and the links to it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

use super::relink::keep_links;
use super::working_copy::WorkingCopy;
use super::{body, index, passage};
use crate::edit::error::{Code, Result, refuse};
use crate::edit::{Done, Moved};
use crate::parse::Marks;
use crate::paths::stem;
use crate::style::CREATED_KEYS;
use crate::{Layout, Page, Visibility, is_count_field, is_updated_field};

/// They say which page it is, or that it has had its day, and are not handed on.
const OWN_FIELDS: [&str; 5] = ["title", "id", "object_id", "superseded_by", "compression"];

/// A footnote's mark or a link's label, where it is used or defined.
static LABEL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\[(\^?[^\[\]\n]+)\]").ok());

pub(super) fn merge(copy: &mut WorkingCopy<'_>, from: &str, into: &str) -> Result<Done> {
    let (gone, heir) = (copy.wiki.node(from)?, copy.wiki.node(into)?);
    let readers = |page| [Visibility::Published, Visibility::Drafts].map(|it| it.shows(page));
    if gone.index() == heir.index() {
        return refuse(Code::InvalidArgument, "a page cannot be merged into itself");
    } else if !gone.is_node() || !heir.is_node() {
        return refuse(
            Code::InvalidArgument,
            "the index and the log cannot be merged",
        );
    } else if readers(gone) != readers(heir) {
        let message = "only one of the two is a draft or private, so a merge would change who can read it; give both the same mark first";
        return refuse(Code::UnsafeEdit, message);
    }
    let is_listed = |index: Page<'_>| index.links().iter().any(|link| index.reaches(link, heir));
    if copy.index().is_some_and(is_listed) {
        index::unlist(copy, gone)?;
    }
    for (page, other) in [(gone, heir), (heir, gone)] {
        // Otherwise the page would be related to itself.
        let mut links = copy.parse(page.path())?.links;
        links.retain(|link| page.reaches(link, other));
        super::edges::unlink_related(copy, page, &links)?;
    }
    copy.merged = Some((gone, heir));
    keep_links(copy)?;
    take_text(copy, gone, heir)?;
    if copy.syntax().layout != Layout::Logseq {
        take_fields(copy, gone, heir)?;
    }
    copy.touch(heir.path())?;
    copy.delete_page(gone.path())?;
    Ok(Done::Carried {
        moved: Moved {
            from: gone.home_path(),
            to: heir.home_path(),
        },
        references_updated: copy.others_changed(heir.path()),
    })
}

/// As a section under the page's title, with its headings one level down.
fn take_text(copy: &mut WorkingCopy<'_>, gone: Page<'_>, heir: Page<'_>) -> Result<()> {
    let (document, is_outline) = (
        copy.parse(gone.path())?,
        copy.syntax().layout == Layout::Logseq,
    );
    // Logseq's properties are lines of the text, and go with it.
    let start = if is_outline {
        document.frontmatter.body_start
    } else {
        copy.body_start(gone.path())?
    };
    let mut text = copy.open(gone.path())?.text[start..].to_owned();
    let own = copy.open(heir.path())?.text.replace("\r\n", "\n");
    let title = document
        .headings
        .first()
        .filter(|it| it.level == 1 && it.range.start == start);
    let words = text[title.map_or(0, |it| it.range.len())..]
        .trim()
        .replace("\r\n", "\n");
    if words.is_empty() || format!("{own}\n").contains(&format!("\n{words}\n")) {
        return Ok(());
    }
    let is_shallow = document.headings.iter().any(|it| it.level <= 2);
    for heading in document
        .headings
        .iter()
        .rev()
        .filter(|it| it.level < 6 && is_shallow && !is_outline)
    {
        let range = heading.range.start - start..heading.range.end - start;
        let level = if Some(heading) == title {
            2
        } else {
            usize::from(heading.level).max(2) + 1
        };
        let source = text[range.clone()].trim_end();
        let words = match source.starts_with('#') {
            true => source.trim_start_matches('#').trim_start().to_owned(),
            false => source
                .rsplit_once('\n')
                .map_or(source, |it| it.0)
                .trim()
                .replace('\n', " "),
        };
        text.replace_range(
            range.start..range.start + source.len(),
            &format!("{} {words}", "#".repeat(level)),
        );
    }
    if title.is_none() || is_outline {
        let (bullet, gap) = if is_outline { ("- ", "") } else { ("", "\n") };
        text = format!("{bullet}## {}\n{gap}{text}", body::as_words(gone.title()));
    }
    passage::append(copy, heir.path(), None, &with_own_labels(&text, &own))
}

/// Renames the footnotes and link labels that `other` defines differently, or they would cite its sources.
fn with_own_labels(text: &str, other: &str) -> String {
    let definition = |text: &str, label: &str| {
        let opening = format!("[{}]:", label.to_lowercase());
        let mut lines = text.lines().map(|line| line.trim().to_lowercase());
        lines.find(|line| line.starts_with(&opening))
    };
    let Some(pattern) = LABEL
        .as_ref()
        .filter(|_| text.contains("]:") && other.contains("]:"))
    else {
        return text.into();
    };
    let renamed = pattern.replace_all(text, |found: &Captures<'_>| {
        let (whole, label) = (found.get(0).map_or(0..0, |it| it.range()), &found[1]);
        let (before, after) = (&text[..whole.start], &text[whole.end..]);
        let clashes = definition(text, label)
            .zip(definition(other, label))
            .is_some_and(|(own, its)| own != its);
        let is_other_link = before.ends_with('[')
            || after.starts_with('(')
            || after.starts_with('[') && !label.starts_with('^') && !before.ends_with(']');
        if !clashes || is_other_link {
            return found[0].to_owned();
        }
        let mut free = (2..).map(|number| format!("{label}-{number}"));
        let new = free
            .find(|it| definition(text, it).or(definition(other, it)).is_none())
            .unwrap_or_default();
        match label.starts_with('^') || before.ends_with(']') || after.starts_with(':') {
            true => format!("[{new}]"),
            false => format!("[{label}][{new}]"),
        }
    });
    renamed.into_owned()
}

/// Lists are joined, and a field that only the old page has is copied. Its names become aliases.
fn take_fields(copy: &mut WorkingCopy<'_>, gone: Page<'_>, heir: Page<'_>) -> Result<()> {
    let old = copy.fields(gone.path())?.read;
    let retiring = old
        .fields
        .iter()
        .filter(|it| Marks::of_field(it).retired.is_some());
    let retiring = Vec::from_iter(retiring.map(|it| it.key.text.clone()));
    let mut fields = old.to_json();
    fields.retain(|key, value| {
        !value.is_null()
            && !OWN_FIELDS.contains(&key.as_str())
            && !retiring.contains(key)
            && !is_updated_field(key)
            && !is_count_field(key)
    });
    let mut aliases = gone.meta().aliases.clone();
    let is_new = |name: &str| {
        [heir.title(), stem(heir.path())]
            .iter()
            .all(|it| !it.eq_ignore_ascii_case(name))
    };
    aliases.extend(is_new(gone.title()).then(|| gone.title().to_owned()));
    fields.shift_remove("alias");
    if !aliases.is_empty() {
        let key = if heir.properties().has("alias") {
            "alias"
        } else {
            "aliases"
        };
        fields.shift_remove("aliases");
        fields.insert(key.into(), aliases.into());
    }
    for (key, value) in fields {
        let own = copy.fields(heir.path())?;
        let present = own
            .own_key(&key)
            .and_then(|key| own.read.get(&key))
            .map(|it| it.to_json());
        let items = |value: &Json| {
            value
                .as_array()
                .cloned()
                .unwrap_or_else(|| vec![value.clone()])
        };
        let new = match present.filter(|it| !it.is_null()) {
            None => value,
            Some(present) if present.is_array() || value.is_array() => {
                let (mut all, known) = (items(&present), items(&present));
                all.extend(items(&value).into_iter().filter(|it| !known.contains(it)));
                if all == known {
                    continue;
                }
                all.into()
            }
            Some(present) => {
                if present != value && !CREATED_KEYS.contains(&key.as_str()) {
                    copy.warn(format!(
                        "`{key}` stays {present}; the merged page had {value}"
                    ));
                }
                continue;
            }
        };
        copy.set_field(heir.path(), &key, &new, Some(gone))?;
    }
    Ok(())
}
