//! The tools that list things, and those that give one of the wiki's special files.

use std::io::ErrorKind as Io;

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::text::one_line;
use pontoon_wiki_api::{self as api, Count, Join, Text};
use pontoon_wiki_core::{self as core, Role};

use super::{Response, View, hints, is_of_type, map, name_of, with_hints};
use crate::convert::marked;

/// More documents than this are named only in the full index.
const DOCUMENTS_NAMED: usize = 20;

pub(super) fn index(view: &View<'_>, asked: api::GetIndex) -> Result<Response<Text>> {
    let most = if asked.full == Some(true) {
        usize::MAX
    } else {
        DOCUMENTS_NAMED
    };
    let mut index = index_of_pages(view, asked)?;
    let documents = Vec::from_iter(
        view.wiki
            .with_documents()
            .pages()
            .filter(core::Page::is_document),
    );
    if !documents.is_empty() {
        let names = documents.iter().take(most).map(|it| it.path()).join("\n");
        let (count, cut) = (
            documents.len(),
            if documents.len() > most { "\n…" } else { "" },
        );
        index.text = format!(
            "{}\n\nDocuments, which search_wiki and read_page also cover: {count}\n{names}{cut}",
            index.text.trim_end()
        );
    }
    Ok(index)
}

/// The wiki's own index; failing that, a list of its pages. Where that is long, a map.
fn index_of_pages(view: &View<'_>, asked: api::GetIndex) -> Result<Response<Text>> {
    let indexes = view.wiki.pages().filter(|page| page.role() == Role::Index);
    let index = indexes.min_by_key(|page| !page.path().ends_with("index.md"));
    let is_for_reading =
        view.options.format != Some(api::Format::Json) && view.options.offset.is_none();
    if view.settings.index_map && is_for_reading && asked.full != Some(true) {
        let is_long = |text: &str| estimate_tokens(text) > map::MOST_TOKENS;
        let is_large = view.wiki.pages().len() > map::MANY_PAGES
            || match index {
                Some(index) => is_long(index.body().0),
                None => is_long(&list_pages(view, api::ListPages::default())?.text),
            };
        if is_large {
            return Ok(text(&map::map(view, index), None));
        }
    }
    match index {
        Some(index) => Ok(body(view, index)),
        None => {
            let pages = list_pages(view, api::ListPages::default())?.text;
            let cause = view.wiki.why_unread("index");
            let cause = cause.as_deref().unwrap_or("There is no index.md");
            Ok(text(&format!("{cause}. The pages:\n{pages}"), None))
        }
    }
}

pub(super) fn list_types(view: &View<'_>, _: api::ListTypes) -> Result<Response<api::TypeList>> {
    let (text, types) = counts("types", types(view).iter().map(String::as_str));
    Ok(Response::new(text, api::TypeList { types }))
}

/// The type of each page that has one.
fn types(view: &View<'_>) -> Vec<String> {
    let kinds = content(view).map(|page| page.node_type());
    kinds.filter(|kind| kind != "unknown").collect()
}

pub(super) fn list_tags(view: &View<'_>, asked: api::ListTags) -> Result<Response<api::TagList>> {
    let page_type = asked.page_type.as_deref();
    let pages = content(view).filter(|page| is_of_type(page, page_type));
    let (text, tags) = counts(
        "tags",
        pages.flat_map(|page| &page.meta().tags).map(String::as_str),
    );
    let hints = hints(view, page_type, &[]);
    Ok(Response::new(
        with_hints(text, &hints),
        api::TagList { tags, hints },
    ))
}

pub(super) fn overview(view: &View<'_>, _: api::GetOverview) -> Result<Response<Text>> {
    let name = &view.settings.overview_file;
    match view.special(name) {
        Some(page) => Ok(body(view, page)),
        None => Ok(text(
            &file(view, view.place_of(name).as_ref().unwrap_or(name))?,
            None,
        )),
    }
}

pub(super) fn source(view: &View<'_>, asked: api::ReadSource) -> Result<Response<Text>> {
    let path = asked.path;
    let (folder, raw) = (view.wiki.folder(), view.wiki.options().raw_name());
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
        // A PDF has no text to serve but that which was extracted.
        return match view.wiki.get(&name).filter(|it| it.location(1).is_some()) {
            Some(document) => Ok(text(document.text(), Some(document.path()))),
            None => match view.wiki.why_unread(&name) {
                Some(why) => Err(Error::invalid(why)),
                None => Ok(text(&file(view, &name)?, Some(&name))),
            },
        };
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
    Ok(match names.as_slice() {
        [] => text("The folder is empty.", None),
        _ => text(&names.join("\n"), None),
    })
}

pub(super) fn list_pages(
    view: &View<'_>,
    filter: api::ListPages,
) -> Result<Response<api::PageList>> {
    let tags = Vec::from_iter(filter.tags.iter().flatten().map(|tag| core::tag_key(tag)));
    let fits = |page: &core::Page<'_>| {
        let has = |tag: &String| page.has_tag(tag);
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
            about if is_described => {
                format!("{} {}\n", marked(&view.link(page), *page), one_line(about))
            }
            _ => format!("{}\n", marked(&view.link(page), *page)),
        };
    let heading = match pages.len() {
        0 => "No page matches.".into(),
        count if is_described => format!("Pages: {count}\n"),
        count => format!(
            "Pages: {count}, too many to describe. Filter by type or tag for descriptions.\n"
        ),
    };
    let entry = |page: &core::Page<'_>| api::ListedPage {
        name: name_of(*page),
        kind: page.node_type(),
        description: page.meta().description.clone(),
        tags: page.meta().tags.clone(),
    };
    let hints = hints(view, filter.page_type.as_deref(), &tags);
    let text = with_hints(
        heading + &pages.iter().map(line).collect::<String>(),
        &hints,
    );
    let pages = pages.iter().map(entry).collect();
    Ok(Response::new(text, api::PageList { pages, hints }))
}

/// The index and the log are about the pages, and not among them.
fn content<'a>(view: &View<'a>) -> impl Iterator<Item = core::Page<'a>> + use<'a> {
    view.wiki
        .pages()
        .filter(|page| !["index.md", "log.md"].contains(&page.inner_path()))
}

/// The commonest first, as text and as data.
fn counts<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> (String, Vec<Count>) {
    let counted = names
        .filter(|name| !name.is_empty())
        .map(core::tag_key)
        .counts();
    let counted = counted.into_iter().sorted();
    let mut counts = Vec::from_iter(counted.map(|(name, count)| Count { name, count }));
    counts.sort_by_key(|it| std::cmp::Reverse(it.count));
    let lines = Vec::from_iter(counts.iter().map(|it| format!("{}: {}", it.name, it.count)));
    if lines.is_empty() {
        (format!("There are no {what}."), counts)
    } else {
        (lines.join("\n"), counts)
    }
}

fn body(view: &View<'_>, page: core::Page<'_>) -> Response<Text> {
    view.note_read(page, page.body().0);
    text(page.body().0, Some(page.path()))
}

fn file(view: &View<'_>, name: &str) -> Result<String> {
    let (folder, options) = (view.wiki.folder(), view.wiki.options());
    let read = if view.serves(name) {
        folder.read_text(name, options.limits.page_bytes)
    } else {
        Err(Io::NotFound.into())
    };
    read.map_err(|error| match error.kind() {
        Io::NotFound => Error::not_found(format!("there is no {name}")),
        _ => Error::invalid(format!("{name} cannot be read: {error}")),
    })
}

fn text(text: &str, path: Option<&str>) -> Response<Text> {
    let data = Text {
        text: text.into(),
        path: path.map(Into::into),
    };
    path.into_iter()
        .fold(Response::new(text, data), Response::quoting)
}
