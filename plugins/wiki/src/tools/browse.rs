//! The tools that list things, and those that give one of the wiki's special files.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind as Io;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::{self as core, Role};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, View, bare_tag, is_of_type, plurals};

#[derive(Default, Deserialize)]
struct Filter {
    page_type: Option<String>,
    tags: Option<Vec<String>>,
    #[serde(rename = "match")]
    join: Option<Join>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Join {
    And,
    Or,
}

#[derive(Deserialize)]
struct Since {
    since: Option<String>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Place {
    path: String,
}

/// The wiki's own index; failing that, a list of its pages.
pub(super) fn index(view: &View<'_>, _: &ToolCall) -> Result<Answer> {
    let indexes = view.pages().filter(|page| page.role() == Role::Index);
    match indexes.min_by_key(|page| !page.path().ends_with("index.md")) {
        Some(index) => Ok(text(index.body().0)),
        None => Ok(text(&format!(
            "There is no index.md. The pages:\n{}",
            listing(view, &Filter::default()).text
        ))),
    }
}

pub(super) fn list_pages(view: &View<'_>, call: &ToolCall) -> Result<Answer> {
    Ok(listing(view, &call.parse()?))
}

pub(super) fn list_types(view: &View<'_>, _: &ToolCall) -> Result<Answer> {
    // `type: concept` and the folder `concepts/` are one type, as they are to a filter.
    let kinds: Vec<_> = content(view)
        .map(|page| page.category().to_lowercase())
        .filter(|kind| !kind.is_empty())
        .collect();
    let distinct = BTreeSet::from_iter(&kinds);
    let forms = distinct.iter().flat_map(|kind| {
        plurals(kind)
            .into_iter()
            .map(|plural| (plural, kind.as_str()))
    });
    let singular: BTreeMap<_, _> = forms.collect();
    Ok(counts(
        "types",
        kinds
            .iter()
            .map(|kind| singular.get(kind).copied().unwrap_or(kind)),
    ))
}

pub(super) fn list_tags(view: &View<'_>, call: &ToolCall) -> Result<Answer> {
    let Filter { page_type, .. } = call.parse()?;
    let pages = content(view).filter(|page| is_of_type(page, page_type.as_deref()));
    Ok(counts(
        "tags",
        pages.flat_map(|page| &page.meta().tags).map(String::as_str),
    ))
}

pub(super) fn overview(view: &View<'_>, _: &ToolCall) -> Result<Answer> {
    let name = &view.settings.overview_file;
    match special(view, name) {
        Some(page) => Ok(text(view.page(page.path())?.body().0)),
        None => file(view, view.place_of(name).as_ref().unwrap_or(name)),
    }
}

pub(super) fn log(view: &View<'_>, call: &ToolCall) -> Result<Answer> {
    let Since { since, limit } = call.parse()?;
    let since = since.filter(|since| !since.is_empty());
    // A year or a month will do, since dates compare as text.
    if since.as_ref().is_some_and(|since| {
        !["", "-01", "-01-01"]
            .iter()
            .any(|rest| date_in(&format!("{since}{rest}")).is_some_and(|it| it.starts_with(since)))
    }) {
        return Err(Error::invalid("`since` must be a date as YYYY-MM-DD"));
    }
    let page = view.page(special(view, "log.md").map_or("log.md", |page| page.path()))?;
    let mut entries = log_entries(page);
    // Logs grow at either end.
    if entries.iter().find_map(|it| it.0) <= entries.iter().rev().find_map(|it| it.0) {
        entries.reverse();
    }
    entries.sort_by_key(|(date, _)| std::cmp::Reverse(*date));
    entries.retain(|(date, _)| since.is_none() || *date >= since.as_deref());
    let total = entries.len();
    entries.truncate(limit.unwrap_or(view.settings.log_max_entries));
    let mut parts: Vec<_> = entries.iter().map(|(_, text)| text.to_string()).collect();
    parts.extend((total == 0).then(|| "No entries.".into()));
    parts.extend((entries.len() < total).then(|| {
        format!(
            "[The latest {} of {total} entries. Raise `limit` for more.]",
            entries.len()
        )
    }));
    let entries: Vec<_> = entries
        .iter()
        .map(|(date, text)| json!({"date": date, "text": text}))
        .collect();
    Ok(Answer {
        text: parts.join("\n\n"),
        data: json!({"entries": entries, "total": total}),
    })
}

pub(super) fn source(view: &View<'_>, call: &ToolCall) -> Result<Answer> {
    let Place { path } = call.parse()?;
    let (folder, raw) = (
        view.wiki.folder(),
        view.wiki
            .options()
            .raw_dir
            .trim_start_matches("./")
            .trim_end_matches('/'),
    );
    // Pages cite sources from the wiki's top, from their own folder, or by name alone.
    let cited = path
        .trim()
        .trim_matches(['[', ']'])
        .trim_start_matches("./");
    let within = cited
        .trim_start_matches("../")
        .strip_prefix(raw)
        .filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let within = within.map_or(cited, |rest| rest.trim_start_matches('/'));
    if raw.is_empty()
        || within.starts_with('/')
        || within
            .split(['/', '\\'])
            .any(|part| part.starts_with('.') && part != ".")
    {
        return Err(Error::denied(format!(
            "`{path}` is not in the folder of raw sources"
        )));
    }
    let name = [format!("{raw}/{within}"), format!("{raw}/{within}.md")]
        .into_iter()
        .find(|name| view.serves(name));
    let name = name.ok_or_else(|| {
        Error::not_found(format!("there is no source `{path}`")).hint(format!("`{raw}` lists them"))
    })?;
    let Some(entries) = folder.locate(&name).and_then(|place| place.read_dir().ok()) else {
        return file(view, &name);
    };
    let entry = |entry: std::fs::DirEntry| {
        format!(
            "{}{}",
            entry.file_name().display(),
            if entry.path().is_dir() { "/" } else { "" }
        )
    };
    let is_listed = |own: &String| !own.starts_with('.') && view.serves(&format!("{name}/{own}"));
    let mut names: Vec<_> = entries.flatten().map(entry).filter(is_listed).collect();
    names.sort();
    Ok(text(&if names.is_empty() {
        "The folder is empty.".into()
    } else {
        names.join("\n")
    }))
}

fn listing(view: &View<'_>, filter: &Filter) -> Answer {
    let tags: Vec<_> = filter
        .tags
        .iter()
        .flatten()
        .map(|tag| bare_tag(tag))
        .collect();
    let fits = |page: &core::Page<'_>| {
        let has = |tag: &String| {
            page.meta()
                .tags
                .iter()
                .any(|own| own.to_lowercase() == *tag)
        };
        let is_tagged = if filter.join == Some(Join::Or) && !tags.is_empty() {
            tags.iter().any(has)
        } else {
            tags.iter().all(has)
        };
        is_tagged && is_of_type(page, filter.page_type.as_deref())
    };
    let pages: Vec<_> = content(view).filter(fits).collect();
    let is_described = pages.len() <= view.settings.list_max_described;
    let line =
        |page: &core::Page<'_>| match page.meta().description.as_deref().unwrap_or(page.title()) {
            about if is_described => format!(
                "{} {}\n",
                view.link(page),
                about.split_whitespace().collect::<Vec<_>>().join(" ")
            ),
            _ => format!("{}\n", view.link(page)),
        };
    let heading = match pages.len() {
        0 => "No page matches.".into(),
        count if is_described => format!("Pages: {count}\n"),
        count => format!(
            "Pages: {count}, too many to describe. Filter by type or tag for descriptions.\n"
        ),
    };
    let entry = |page: &core::Page<'_>| {
        let meta = page.meta();
        json!({"id": page.id(), "title": meta.title, "path": page.path(), "type": page.category(), "description": meta.description, "tags": meta.tags})
    };
    Answer {
        text: heading + &pages.iter().map(line).collect::<String>(),
        data: json!({"pages": pages.iter().map(entry).collect::<Value>()}),
    }
}

/// The index and the log are about the pages, and not among them.
fn content<'a>(view: &View<'a>) -> impl Iterator<Item = core::Page<'a>> + use<'a> {
    view.pages()
        .filter(|page| !["index.md", "log.md"].contains(&page.inner_path()))
}

fn counts<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Answer {
    let mut counts = BTreeMap::<String, usize>::new();
    names.for_each(|name| *counts.entry(name.to_lowercase()).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let lines: Vec<_> = counts
        .iter()
        .map(|(name, count)| format!("{name}: {count}"))
        .collect();
    let text = if lines.is_empty() {
        format!("There are no {what}.")
    } else {
        lines.join("\n")
    };
    Answer {
        text,
        data: json!({what: counts.iter().map(|(name, count)| json!({"name": name, "count": count})).collect::<Value>()}),
    }
}

/// A page at the top of the wiki, among the pages or beside them.
fn special<'a>(view: &View<'a>, name: &str) -> Option<core::Page<'a>> {
    [
        name.to_owned(),
        format!("../{name}"),
        name.trim_start_matches("wiki/").to_owned(),
        format!("wiki/{name}"),
    ]
    .iter()
    .find_map(|path| view.wiki.at_path(path))
}

fn file(view: &View<'_>, name: &str) -> Result<Answer> {
    let (folder, options) = (view.wiki.folder(), view.wiki.options());
    let read = if folder.excludes(name, options) {
        Err(Io::NotFound.into())
    } else {
        folder.read_text(name, options.limits.page_bytes)
    };
    let shown = |content: String| {
        Some(content)
            .filter(|it| view.drafts || !folder.is_draft(it, options))
            .ok_or(Io::NotFound.into())
    };
    read.and_then(shown)
        .map(|content| text(&content))
        .map_err(|error| match error.kind() {
            Io::NotFound => Error::not_found(format!("there is no {name}")),
            _ => Error::invalid(format!("{name} cannot be read: {error}")),
        })
}

fn text(text: &str) -> Answer {
    Answer {
        text: text.into(),
        data: json!({"text": text}),
    }
}

/// Entries start at the dated headings; in a log without any, at dated bullets, or failing those, at its headings.
fn log_entries(page: core::Page<'_>) -> Vec<(Option<&str>, &str)> {
    let (text, headings) = (page.text(), page.headings());
    let level = headings
        .iter()
        .filter(|it| date_in(&it.text).is_some())
        .map(|it| it.level)
        .min();
    let at_level = |level: u8| {
        headings
            .iter()
            .filter(|it| it.level == level)
            .map(|it| it.range.start)
            .collect::<Vec<_>>()
    };
    let lines = text.split_inclusive('\n').scan(0, |next, line| {
        Some((std::mem::replace(next, *next + line.len()), line))
    });
    let bullets: Vec<_> = lines
        .filter(|(_, line)| line.starts_with(['-', '*']) && date_in(line).is_some())
        .map(|(at, _)| at)
        .collect();
    let mut starts = level
        .map(at_level)
        .or(Some(bullets).filter(|it| !it.is_empty()))
        .unwrap_or_else(|| at_level(2));
    if starts.is_empty() && !page.body().0.is_empty() {
        return vec![(None, page.body().0)];
    }
    starts.push(text.len());
    starts
        .windows(2)
        .map(|pair| text[pair[0]..pair[1]].trim())
        .map(|entry| (entry.lines().next().and_then(date_in), entry))
        .collect()
}

fn date_in(line: &str) -> Option<&str> {
    let mut candidates = line
        .char_indices()
        .filter_map(|(at, _)| line.get(at..at + 10));
    candidates.find(|it| it.as_bytes()[4] == b'-' && it.parse::<jiff::civil::Date>().is_ok())
}
