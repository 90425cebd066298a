//! Updates, renames and moves pages.

use itertools::Itertools;

use super::relink::keep_links;
use super::working_copy::WorkingCopy;
use super::{index, outside, yaml};
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::edit::names::{bare_type, check_component, check_stem};
use crate::edit::{Done, Moved, UpdateNode, slug_of};
use crate::parse::logseq;
use crate::paths::{file_name, folder, in_folder, stem};
use crate::{Layout, LinkForm, Page, Value};

pub(super) fn update(copy: &mut WorkingCopy<'_>, update: &UpdateNode) -> Result<Done> {
    let page = copy.wiki.node(&update.slug)?;
    let (path, today, style) = (page.path(), copy.today, copy.wiki.style());
    let title = update
        .title
        .as_deref()
        .map(one_line)
        .filter(|title| title != page.title());
    let kind = update
        .kind
        .as_deref()
        .map(|kind| style.type_name(&slug_of(kind)).to_owned())
        .filter(|kind| bare_type(kind) != page.node_type());
    if title.as_ref().is_some_and(String::is_empty) {
        return refuse(Code::InvalidArgument, "a title cannot be empty");
    }
    let choice =
        |key: &str, value: &Option<String>, allowed: &[&str]| match value.as_deref().map(slug_of) {
            Some(value) if !value.is_empty() && !allowed.contains(&value.as_str()) => refuse(
                Code::InvalidArgument,
                format!(
                    "`{key}` must be one of {} here; `edit_page` sets any value",
                    allowed.join(", ")
                ),
            ),
            value => Ok(value),
        };
    let date = |key: &str, value: &Option<String>| {
        value
            .as_deref()
            .map(|date| check_date(key, date).map(str::to_owned))
            .transpose()
    };
    let scalars = [
        ("title", title.clone()),
        ("type", kind.clone()),
        (
            "compression",
            choice(
                "compression",
                &update.compression,
                &["active", "condensed", "skeleton"],
            )?,
        ),
        (
            "status",
            choice("status", &update.status, &["active", "invalidated"])?,
        ),
        (
            "superseded_by",
            update.superseded_by.as_deref().map(one_line),
        ),
        ("as_of", date("as_of", &update.as_of)?),
        ("checked", date("checked", &update.checked)?),
    ];
    let mut fields_changed = Vec::new();
    for (key, value) in scalars {
        if let Some(value) = value
            && copy.fields(path)?.set(key, &value)?
        {
            fields_changed.push(key);
        }
    }
    for (key, items) in [
        ("tags", &update.tags),
        ("related", &update.related),
        ("sources", &update.sources),
    ] {
        let has_refs = page.properties().has("source_refs")
            || !page.properties().has(key) && style.sources == "source_refs";
        let own_key = if key == "sources" && has_refs {
            "source_refs"
        } else {
            key
        };
        if let Some(items) = items
            && set_list(copy, page, own_key, &tidy(key, items.iter()))?
        {
            fields_changed.push(key);
        }
    }
    if set_body(copy, page, title.as_deref(), update.content.as_deref())?
        && update.content.is_some()
    {
        fields_changed.push("content");
    }
    if !fields_changed.is_empty() {
        copy.touch(path)?;
        let missing = style
            .updated
            .as_ref()
            .filter(|it| page.meta().updated.is_none() && !page.properties().has(it));
        let fields = copy.fields(path).ok().filter(|it| it.read.range.is_some());
        if let Some((key, mut fields)) = missing.zip(fields) {
            fields.set(key, today)?;
        }
    }

    let listed_as = kind.as_deref().map(bare_type);
    index::relist(copy, page, listed_as.as_deref(), title.as_deref())?;
    let place = kind.as_deref().map(|it| style.folder_for(it)).transpose()?;
    let moved = relocate(
        copy,
        page,
        &place.map_or(path.into(), |place| in_folder(&place, file_name(path))),
    )?;
    // Links may go by the title, which a new body can change too.
    if moved.is_some() || copy.parse(path)?.meta.title != page.title() {
        keep_links(copy)?;
    }
    Ok(Done::Updated {
        slug: page.slug(),
        fields_changed,
        moved,
    })
}

pub(super) fn rename(copy: &mut WorkingCopy<'_>, old: &str, new: &str) -> Result<Done> {
    let wiki = copy.wiki;
    // Logseq keeps the page `a/b` in the file `a___b.md`.
    let is_namespaced = wiki.folder.layout == Layout::Logseq
        && new.split('/').all(|part| check_component(part).is_ok());
    let file = if is_namespaced {
        new.replace('/', "___")
    } else {
        new.into()
    };
    let name = check_stem(&file).map_err(|error| error.about(new))?;
    let holders = wiki.nodes_named(&name);
    let page = match wiki.node(old) {
        // Most likely this same rename, asked for twice.
        Err(error) if error.code == Code::NodeNotFound && !holders.is_empty() => {
            return Ok(Done::Renamed {
                old_slug: slug_of(old),
                new_slug: slug_of(&name),
                references_updated: 0,
                moved: None,
            });
        }
        found => found?,
    };
    check_unique(page, &name, old)?;
    let extension = &file_name(page.path())[stem(page.path()).len()..];
    carry(
        copy,
        page,
        &in_folder(folder(page.path()), &format!("{name}{extension}")),
    )
}

/// Refuses a new name for a page, which was called `old`, if another page has it.
pub(super) fn check_unique(page: Page<'_>, name: &str, old: &str) -> Result<()> {
    let holders = page.wiki().nodes_named(name);
    let Some(other) = holders.iter().find(|other| other.index() != page.index()) else {
        return Ok(());
    };
    let message = format!("{} has that name already", other.home_path());
    Err(EditError {
        target_slug: Some(slug_of(name)),
        ..EditError::new(Code::RenameTargetExists, message).about(old)
    })
}

pub(super) fn move_to(copy: &mut WorkingCopy<'_>, name: &str, place: &str) -> Result<Done> {
    let (page, place) = (copy.wiki.node(name)?, copy.new_path(place)?);
    carry(copy, page, &in_folder(&place, file_name(page.path())))
}

pub(super) fn carry(copy: &mut WorkingCopy<'_>, page: Page<'_>, to: &str) -> Result<Done> {
    let moved = relocate(copy, page, to)?;
    if moved.is_some() {
        copy.touch(page.path())?;
        rename_logseq_title(copy, page, to)?;
        keep_links(copy)?;
        outside::warn_of_namespace(copy, page);
    }
    Ok(Done::Renamed {
        old_slug: page.slug(),
        new_slug: slug_of(stem(to)),
        references_updated: copy.others_changed(page.path()),
        moved,
    })
}

/// In Logseq a `title` is the page's name, so one that repeats the file's name must follow it.
fn rename_logseq_title(copy: &mut WorkingCopy<'_>, page: Page<'_>, to: &str) -> Result<()> {
    let (old, new) = (logseq::page_name(page.path()), logseq::page_name(to));
    if copy.syntax().layout != Layout::Logseq
        || old == new
        || slug_of(page.title()) != slug_of(&old)
    {
        return Ok(());
    }
    let fields = copy.parse(page.path())?.frontmatter;
    if let Some(Value::Scalar(title)) = fields.get("title") {
        let file = copy.open(page.path())?;
        let is_yaml = title.range.start < fields.body_start;
        let written = if is_yaml {
            yaml::like(&file.text[title.range.clone()], &new)
        } else {
            new
        };
        file.splice(title.range.clone(), &written);
    }
    Ok(())
}

fn relocate(copy: &mut WorkingCopy<'_>, page: Page<'_>, to: &str) -> Result<Option<Moved>> {
    if page.path() == to {
        return Ok(None);
    } else if page.path().starts_with("../") {
        return refuse(
            Code::UnsafeEdit,
            "a file beside the folder of pages cannot be moved",
        );
    }
    copy.open(page.path())?;
    copy.move_file(page.path(), to)?;
    Ok(Some(Moved {
        from: page.home_path(),
        to: copy.shown(to),
    }))
}

/// An item of `related` that reaches a wanted page stays, however it is written.
fn set_list(
    copy: &mut WorkingCopy<'_>,
    page: Page<'_>,
    key: &str,
    wanted: &[String],
) -> Result<bool> {
    let reach = |name: &str| {
        page.wiki()
            .resolver()
            .resolve(page.path(), unbracketed(name), LinkForm::Slug)
            .page()
    };
    let name = |item: &Value| {
        let text = item.text().or_else(|| {
            ["slug", "id", "url", "path", "title"]
                .iter()
                .find_map(|key| item.get(key)?.text())
        })?;
        let same = wanted.iter().find(|name| {
            key == "related" && reach(name).is_some_and(|page| reach(text) == Some(page))
        });
        Some(same.map_or(text, String::as_str).to_owned())
    };
    copy.fields(page.path())?.set_list(key, wanted, name)
}

/// Replaces the body; or, for a new title alone, the heading that showed the old one.
fn set_body(
    copy: &mut WorkingCopy<'_>,
    page: Page<'_>,
    title: Option<&str>,
    content: Option<&str>,
) -> Result<bool> {
    let parsed = copy.parse(page.path())?;
    let start = copy.body_start(page.path())?;
    let file = copy.open(page.path())?;
    let before = file.text.clone();
    match (content, title) {
        (Some(content), _) => {
            file.splice(start..file.text.len(), "");
            file.insert_lines(start, &with_title(title.unwrap_or(page.title()), content));
        }
        (None, Some(title)) => {
            if let Some(heading) = parsed
                .headings
                .iter()
                .find(|it| it.level == 1 && it.text.trim() == page.title())
            {
                // Only the words, so that a link, an id or an underline around them stays.
                let source = file.text[heading.range.clone()].trim_start_matches('#');
                if let Some(at) = source.find(page.title()) {
                    let start = heading.range.end - source.len() + at;
                    file.splice(start..start + page.title().len(), title);
                }
            }
        }
        (None, None) => {}
    }
    Ok(file.text != before)
}

pub(super) fn with_title(title: &str, content: &str) -> String {
    match content.trim_start_matches(['\r', '\n']).trim_end() {
        "" => format!("# {title}\n"),
        content if content.starts_with("# ") => format!("{content}\n"),
        content => format!("# {title}\n\n{content}\n"),
    }
}

/// Empty text passes, since it removes the field.
pub(super) fn check_date<'a>(key: &str, date: &'a str) -> Result<&'a str> {
    let date = date.trim();
    if date.is_empty() || date.len() == 10 && crate::date(date).is_some() {
        return Ok(date);
    }
    refuse(
        Code::InvalidArgument,
        format!("`{key}` must be a date as YYYY-MM-DD, not {date:?}"),
    )
}

/// Only in `related` do two spellings name one thing: `C` and `C#` are different tags.
pub(super) fn tidy<'a>(key: &str, items: impl Iterator<Item = &'a String>) -> Vec<String> {
    let identity = |item: &String| {
        if key == "related" {
            slug_of(unbracketed(item))
        } else {
            item.clone()
        }
    };
    items
        .map(|item| one_line(item))
        .filter(|item| !item.is_empty())
        .unique_by(identity)
        .collect()
}

pub(super) fn unbracketed(name: &str) -> &str {
    name.trim_start_matches("[[")
        .trim_end_matches("]]")
        .split(['|', '#'])
        .next()
        .unwrap_or(name)
}

pub(super) fn one_line(text: &str) -> String {
    text.split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .join(" ")
}
