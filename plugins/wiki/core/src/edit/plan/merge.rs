//! Merges one page into another: its text, its fields, and the links to it.

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use super::edges::unlink_related;
use super::relink::keep_links;
use super::working_copy::WorkingCopy;
use super::{body, definitions, index, passage};
use crate::edit::error::{Code, Result, refuse};
use crate::edit::{Done, Moved, Origin, slug_for_title};
use crate::parse::{Marks, range_in, same_key};
use crate::paths::stem;
use crate::sections::is_anchor_of;
use crate::style::CREATED_KEYS;
use crate::{Heading, Layout, LinkForm, Page, Visibility, is_count_field, is_updated_field};

/// They say which page it is, where it is published, or that it has had its day, and are not handed on.
const OWN_FIELDS: [&str; 9] = [
    "id",
    "object_id",
    "slug",
    "permalink",
    "publish",
    "published",
    "dg-publish",
    "superseded_by",
    "compression",
];
/// Their items may stand on one line, with commas.
const LISTS: [&str; 3] = ["tags", "alias", "aliases"];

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
        let index = copy.index().unwrap_or(heir);
        if copy
            .parse(index.path())?
            .links
            .iter()
            .any(|link| index.reaches(link, gone))
        {
            copy.warn(format!(
                "{} now names {} twice",
                index.home_path(),
                heir.home_path()
            ));
        }
    }
    drop_repeated_relations(copy, gone, heir)?;
    let has_text = ![String::new(), words(heir)].contains(&words(gone));
    if has_text {
        keep_anchors(copy, gone, heir)?;
    }
    copy.merged = Some((gone, heir));
    keep_links(copy)?;
    if has_text {
        take_text(copy, gone, heir)?;
    }
    take_fields(copy, gone, heir)?;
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

/// Its body, without a heading that is its title.
fn words(page: Page<'_>) -> String {
    let body = page.body().0;
    let title = title_heading(page).and_then(|it| page.text().get(it.range.end..));
    title.unwrap_or(body).trim().into()
}

fn title_heading(page: Page<'_>) -> Option<&Heading> {
    page.headings()
        .first()
        .filter(|it| it.level == 1 && it.line == page.body().1)
}

/// No page is to be related to itself, or to another twice.
fn drop_repeated_relations(
    copy: &mut WorkingCopy<'_>,
    gone: Page<'_>,
    heir: Page<'_>,
) -> Result<()> {
    for page in gone.wiki().pages() {
        let relates = |other| {
            page.links()
                .iter()
                .any(|it| it.origin() == Some(Origin::Related) && page.reaches(it, other))
        };
        let repeated = match page.index() {
            own if own == gone.index() => heir,
            own if own == heir.index() || relates(gone) && relates(heir) => gone,
            _ => continue,
        };
        let mut links = copy.parse(page.path())?.links;
        // An item that says what the link means is not a mere repeat.
        let is_pair = [gone.index(), heir.index()].contains(&page.index());
        links.retain(|link| page.reaches(link, repeated) && (is_pair || link.relation.is_none()));
        match unlink_related(copy, page, &links) {
            Err(error) if !is_pair => copy.warn(error.message),
            unlinked => unlinked?,
        }
    }
    Ok(())
}

/// Makes links to a part of the page reach the same words afterwards. A heading that both pages have,
/// and that something links to, gets the page's title after it. An embed of the page becomes one of its section.
fn keep_anchors(copy: &mut WorkingCopy<'_>, gone: Page<'_>, heir: Page<'_>) -> Result<()> {
    let title = title_heading(gone)
        .map_or(gone.title(), |it| &it.text)
        .replace(['#', '|', '[', ']', '^'], "");
    let endings = (
        format!(" ({title})"),
        format!("-{}", slug_for_title(&title).unwrap_or_default()),
    );
    let has = |page: Page<'_>, name: &str| {
        page.headings()
            .iter()
            .any(|it| is_anchor_of(name, &it.text))
    };
    let mut renamed = Vec::new();
    let links_there = |page: &Page<'_>| {
        page.index() == gone.index()
            || page.links().iter().any(|it| {
                page.reaches(it, gone) && (it.embed || it.fragment(page.text()).is_some())
            })
    };
    for page in gone.wiki().pages().filter(links_there) {
        let (document, text) = (
            copy.parse(page.path())?,
            copy.open(page.path())?.text.clone(),
        );
        let own = document
            .own_links
            .iter()
            .filter(|_| page.index() == gone.index());
        let mut fragments =
            Vec::from_iter(own.map(|(_, it)| (it.clone(), text[..it.start].ends_with("[[#"))));
        let mut edits = Vec::new();
        for link in document.links.iter().filter(|it| page.reaches(it, gone)) {
            let (end, is_wikilink) = (link.target_range.end, link.form == LinkForm::Wikilink);
            match link.fragment(&text) {
                Some(fragment) => fragments.push((range_in(&text, fragment), is_wikilink)),
                None => edits
                    .extend((link.embed && is_wikilink).then(|| (end..end, format!("#{title}")))),
            }
        }
        for (range, is_wikilink) in fragments {
            let name = percent_decode_str(&text[range.clone()]).decode_utf8_lossy();
            if name.starts_with('^')
                && heir
                    .text()
                    .lines()
                    .any(|it| it.trim_end().ends_with(&*name))
            {
                copy.warn(format!(
                    "{}: both pages have the block {name}, so a link to it may reach the other",
                    page.home_path()
                ));
            } else if !name.starts_with('^') && has(gone, &name) && has(heir, &name) {
                edits.push((
                    range.end..range.end,
                    if is_wikilink { &endings.0 } else { &endings.1 }.clone(),
                ));
                renamed.push(name.into_owned());
            }
        }
        copy.open(page.path())?.splice_all(edits);
    }
    let (headings, file) = (copy.parse(gone.path())?.headings, copy.open(gone.path())?);
    let linked = headings
        .iter()
        .filter(|it| renamed.iter().any(|name| is_anchor_of(name, &it.text)));
    let ends = linked.map(|it| file.text[..file.line(it.range.start).end].trim_end().len());
    file.splice_all(ends.map(|end| (end..end, endings.0.clone())).collect());
    Ok(())
}

/// As a section under the page's title, with its headings one level down.
fn take_text(copy: &mut WorkingCopy<'_>, gone: Page<'_>, heir: Page<'_>) -> Result<()> {
    let (syntax, start, own) = (
        copy.syntax(),
        copy.body_start(gone.path())?,
        copy.parse(heir.path())?,
    );
    let taken = definitions::all(&copy.open(heir.path())?.text, &own);
    let text = &copy.open(gone.path())?.text[start..];
    let mut text = definitions::renamed(text, &syntax.parse("", text), &taken);
    let name = body::as_words(gone.title());
    if syntax.layout == Layout::Logseq {
        let blocks = text.lines().map(|line| format!("\t{line}")).join("\n");
        return passage::append(copy, heir.path(), None, &format!("- ## {name}\n{blocks}"));
    }
    let headings = syntax.parse("", &text).headings;
    let has_title = headings
        .first()
        .is_some_and(|it| it.level == 1 && it.line == 1);
    let is_shallow = headings.iter().any(|it| it.level <= 2);
    for (at, heading) in headings
        .iter()
        .enumerate()
        .rev()
        .filter(|it| it.1.level < 6 && is_shallow)
    {
        let level = if at == 0 && has_title {
            2
        } else {
            usize::from(heading.level).max(2) + 1
        };
        let source = text[heading.range.clone()].trim_end();
        let words = match source.starts_with('#') {
            true => source.trim_start_matches('#').trim_start().to_owned(),
            false => source.lines().dropping_back(1).map(str::trim).join(" "),
        };
        let range = heading.range.start..heading.range.start + source.len();
        text.replace_range(range, &format!("{} {words}", "#".repeat(level)));
    }
    if !has_title {
        text = format!("## {name}\n\n{text}");
    }
    passage::append(copy, heir.path(), None, &text)
}

/// Lists are joined, and a field that only the old page has is copied. Its title becomes an alias.
fn take_fields(copy: &mut WorkingCopy<'_>, gone: Page<'_>, heir: Page<'_>) -> Result<()> {
    let is_outline = copy.syntax().layout == Layout::Logseq;
    if !is_outline {
        // Refuses fields that cannot be read whole.
        copy.fields(gone.path())?;
    }
    let (old, text) = (copy.parse(gone.path())?.frontmatter, gone.text());
    let has_comment = gone.frontmatter().range.is_some_and(|it| {
        text[it]
            .lines()
            .any(|it| it.trim_start().starts_with('#') || it.contains(" # "))
    });
    copy.warnings.extend(has_comment.then(|| {
        format!(
            "the comments in the frontmatter of {} were not carried over",
            gone.home_path()
        )
    }));
    let mut fields = old.to_json();
    fields.retain(|key, value| {
        !value.is_null() && key != "title" && !is_updated_field(key) && !is_count_field(key)
    });
    for field in &old.fields {
        let is_own = OWN_FIELDS.contains(&field.key.text.as_str())
            || Marks::of_field(field).retired.is_some();
        if let Some(value) = is_own
            .then(|| fields.shift_remove(&field.key.text))
            .flatten()
        {
            copy.warn(format!(
                "`{}` was not carried over; the merged page had {value}",
                field.key.text
            ));
        }
    }
    let mut aliases = gone.meta().aliases.clone();
    let is_new = |name: &str| {
        [heir.title(), stem(heir.path())]
            .iter()
            .all(|it| !it.eq_ignore_ascii_case(name))
    };
    aliases.extend(is_new(gone.title()).then(|| gone.title().to_owned()));
    fields.retain(|key, _| !["alias", "aliases"].contains(&key.as_str()));
    let key = if is_outline || heir.properties().has("alias") {
        "alias"
    } else {
        "aliases"
    };
    fields.extend((!aliases.is_empty()).then(|| (key.into(), aliases.into())));

    for (key, value) in fields {
        let own = copy.parse(heir.path())?.frontmatter.fields;
        let present = own
            .iter()
            .rfind(|it| same_key(&it.key.text, &key))
            .map(|it| it.value.to_json());
        let is_list =
            LISTS.contains(&key.as_str()) || ["related", "sources"].contains(&key.as_str());
        let items = |value: &Json| match value {
            Json::Array(items) => items.clone(),
            Json::String(text) if LISTS.contains(&key.as_str()) => {
                text.split(',').map(|it| it.trim().into()).collect()
            }
            one => vec![one.clone()],
        };
        let new = match present.filter(|it| !it.is_null()) {
            None => value,
            Some(present) if is_list || present.is_array() || value.is_array() => {
                let known = items(&present);
                let more =
                    Vec::from_iter(items(&value).into_iter().filter(|it| !known.contains(it)));
                if more.is_empty() {
                    continue;
                }
                [known, more].concat().into()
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
