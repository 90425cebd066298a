//! The tools that list things, and those that give one of the wiki's special files.

use std::collections::BTreeMap;
use std::io::ErrorKind as Io;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::{self as core, Role};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Response, View, bare_tag, is_of_type};
use crate::convert::marked;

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
struct Place {
    path: String,
}

/// The wiki's own index; failing that, a list of its pages.
pub(super) fn index(view: &View<'_>, _: &ToolCall) -> Result<Response> {
    let indexes = view.wiki.pages().filter(|page| page.role() == Role::Index);
    match indexes.min_by_key(|page| !page.path().ends_with("index.md")) {
        Some(index) => Ok(body(view, index)),
        None => Ok(text(&format!(
            "There is no index.md. The pages:\n{}",
            listing(view, &Filter::default()).text
        ))),
    }
}

pub(super) fn list_pages(view: &View<'_>, call: &ToolCall) -> Result<Response> {
    Ok(listing(view, &call.parse()?))
}

pub(super) fn list_types(view: &View<'_>, _: &ToolCall) -> Result<Response> {
    Ok(counts("types", types(view).iter().map(String::as_str)))
}

/// The type of each page that has one.
pub(super) fn types(view: &View<'_>) -> Vec<String> {
    let kinds = content(view).map(|page| page.node_type());
    kinds.filter(|kind| kind != "unknown").collect()
}

pub(super) fn list_tags(view: &View<'_>, call: &ToolCall) -> Result<Response> {
    let Filter { page_type, .. } = call.parse()?;
    let pages = content(view).filter(|page| is_of_type(page, page_type.as_deref()));
    Ok(counts(
        "tags",
        pages.flat_map(|page| &page.meta().tags).map(String::as_str),
    ))
}

pub(super) fn overview(view: &View<'_>, _: &ToolCall) -> Result<Response> {
    let name = &view.settings.overview_file;
    match view.special(name) {
        Some(page) => Ok(body(view, page)),
        None => file(view, view.place_of(name).as_ref().unwrap_or(name)),
    }
}

pub(super) fn source(view: &View<'_>, call: &ToolCall) -> Result<Response> {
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
        let mut answer = file(view, &name)?;
        answer.data["path"] = name.into();
        return Ok(answer);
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

fn listing(view: &View<'_>, filter: &Filter) -> Response {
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
    let mut pages: Vec<_> = content(view).filter(fits).collect();
    pages.sort_by_cached_key(core::Page::is_retired);
    let is_described = pages.len() <= view.settings.list_max_described;
    let line =
        |page: &core::Page<'_>| match page.meta().description.as_deref().unwrap_or(page.title()) {
            about if is_described => format!(
                "{} {}\n",
                marked(&view.link(page), *page),
                about.split_whitespace().collect::<Vec<_>>().join(" ")
            ),
            _ => format!("{}\n", marked(&view.link(page), *page)),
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
        json!({
            "id": page.id(),
            "title": marked(page.title(), *page),
            "path": page.path(),
            "type": page.node_type(),
            "description": meta.description,
            "tags": meta.tags,
        })
    };
    Response {
        text: heading + &pages.iter().map(line).collect::<String>(),
        data: json!({"pages": pages.iter().map(entry).collect::<Value>()}),
    }
}

/// The index and the log are about the pages, and not among them.
fn content<'a>(view: &View<'a>) -> impl Iterator<Item = core::Page<'a>> + use<'a> {
    view.wiki
        .pages()
        .filter(|page| !["index.md", "log.md"].contains(&page.inner_path()))
}

fn counts<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Response {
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
    Response {
        text,
        data: json!({what: counts.iter().map(|(name, count)| json!({"name": name, "count": count})).collect::<Value>()}),
    }
}

fn body(view: &View<'_>, page: core::Page<'_>) -> Response {
    view.note_read(page, true);
    let mut answer = text(page.body().0);
    answer.data["path"] = page.path().into();
    answer
}

fn file(view: &View<'_>, name: &str) -> Result<Response> {
    let (folder, options) = (view.wiki.folder(), view.wiki.options());
    let read = if view.serves(name) {
        folder.read_text(name, options.limits.page_bytes)
    } else {
        Err(Io::NotFound.into())
    };
    read.map(|content| text(&content))
        .map_err(|error| match error.kind() {
            Io::NotFound => Error::not_found(format!("there is no {name}")),
            _ => Error::invalid(format!("{name} cannot be read: {error}")),
        })
}

fn text(text: &str) -> Response {
    Response {
        text: text.into(),
        data: json!({"text": text}),
    }
}
