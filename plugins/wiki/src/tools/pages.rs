//! `read_page` and `find_page`.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::{self as core, Search};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, View, is_of_type};
use crate::convert;
use crate::live::failure;

const BACKLINKS_SHOWN: usize = 40;
const RUNNERS_UP: usize = 5;

#[derive(Default, Deserialize)]
struct Wanted {
    name: String,
    section: Option<String>,
    lines: Option<String>,
}

#[derive(Deserialize)]
struct Topic {
    topic: String,
    page_type: Option<String>,
}

pub(super) fn read(view: &View<'_>, call: &ToolCall) -> Result<Answer> {
    let wanted: Wanted = call.parse()?;
    let page = view.page(&wanted.name)?;
    let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    // A `#` may also be part of the name, as in `C# basics`, and `#^` names a block.
    let names_page = |name: &str| {
        view.lookup(name)
            .is_some_and(|it| it.index() == page.index())
    };
    let fragment = wanted
        .name
        .split_once('#')
        .filter(|(name, rest)| names_page(name) && !rest.starts_with('^'));
    let fragment =
        fragment.and_then(|(_, rest)| section(page, rest.split(['|', ']']).next()?).ok());
    let range = match (given(&wanted.section), given(&wanted.lines)) {
        (Some(_), Some(_)) => return Err(Error::invalid("give `section` or `lines`, not both")),
        (Some(heading), None) => Some(section(page, &heading)?),
        (None, Some(lines)) => Some(line_range(page, &lines)?),
        (None, None) => fragment,
    };
    Ok(show(view, page, range))
}

pub(super) fn find(view: &View<'_>, call: &ToolCall) -> Result<Answer> {
    let Topic { topic, page_type } = call.parse()?;
    if topic.trim().is_empty() {
        return Err(Error::invalid("the topic is empty"));
    }
    let fits = |page: &core::Page<'_>| is_of_type(page, page_type.as_deref());
    let mut found: Vec<_> = view
        .wiki
        .pages_about(&topic, view.drafts, usize::MAX)
        .into_iter()
        .filter(fits)
        .take(RUNNERS_UP + 1)
        .collect();
    let by_text = found.is_empty();
    if by_text {
        let mut search = Search::new(&topic);
        (search.drafts, search.limit) = (view.drafts, 50);
        found.extend(
            view.wiki
                .search(&search)
                .map_err(failure)?
                .into_iter()
                .map(|hit| hit.page)
                .filter(fits)
                .take(RUNNERS_UP + 1),
        );
    }
    let Some((best, others)) = found.split_first() else {
        let near = view.wiki.pages_near(&topic, view.drafts, RUNNERS_UP);
        let cure = if near.is_empty() {
            "try other words".into()
        } else {
            format!("near names: {}", view.links(&near))
        };
        return Err(Error::not_found(format!("no page is about `{topic}`")).hint(cure));
    };
    let Answer { text, data } = show(view, *best, None);
    let caution = if by_text {
        "No page is named for this; here is the one whose text fits best.\n"
    } else {
        ""
    };
    let also = if others.is_empty() {
        String::new()
    } else {
        format!("\nRunners-up: {}", view.links(others))
    };
    let others: Vec<_> = others
        .iter()
        .map(|page| json!({"id": page.id(), "title": page.title(), "path": page.path()}))
        .collect();
    Ok(Answer {
        text: format!("{caution}{text}{also}"),
        data: json!({"page": data, "runners_up": others}),
    })
}

/// The file as it is written, or some of its lines; as data, the source protocol's Page.
fn show(view: &View<'_>, page: core::Page<'_>, range: Option<(u32, u32)>) -> Answer {
    let (mut own, backlinks) = (convert::page(page), page.backlinks(view.drafts));
    let (mut place, mut text) = (page.path().to_owned(), page.text().trim_end().to_owned());
    if let Some((first, last)) = range {
        let lines = page
            .text()
            .lines()
            .skip(first as usize - 1)
            .take((last - first + 1) as usize);
        (place, text) = (
            format!("{place}:{first}-{last}"),
            lines.collect::<Vec<_>>().join("\n").trim_end().to_owned(),
        );
        own = own.text(&text).first_line(first);
    }
    let mut data: Object = json!(own).into_field();
    let extra = data.shift_remove("extra").unwrap_or_default();
    data.extend(IntoField::<Object>::into_field(extra));
    data.insert(
        "backlinks".into(),
        backlinks.iter().map(|page| page.path()).collect(),
    );

    let more = backlinks
        .len()
        .checked_sub(BACKLINKS_SHOWN + 1)
        .map(|more| format!(" and {} more", more + 1))
        .unwrap_or_default();
    let from = if backlinks.is_empty() {
        "none".into()
    } else {
        view.links(&backlinks[..backlinks.len().min(BACKLINKS_SHOWN)])
    };
    Answer {
        text: format!(
            "{} {place}\n\n{text}\n\nBacklinks: {from}{more}",
            view.link(&page)
        ),
        data: Value::Object(data),
    }
}

/// The lines from a heading to the next of its level or above.
fn section(page: core::Page<'_>, wanted: &str) -> Result<(u32, u32)> {
    let plain = |text: &str| {
        text.chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    let (headings, key) = (page.headings(), plain(wanted));
    let exact = headings.iter().position(|it| plain(&it.text) == key);
    let at = exact
        .or_else(|| {
            headings
                .iter()
                .position(|it| !key.is_empty() && plain(&it.text).contains(&key))
        })
        .ok_or_else(|| {
            let names: Vec<_> = headings
                .iter()
                .take(50)
                .map(|it| it.text.as_str())
                .collect();
            let cure = if names.is_empty() {
                "it has no headings".into()
            } else {
                format!("it has: {}", names.join("; "))
            };
            Error::not_found(format!("{} has no section `{wanted}`", page.path())).hint(cure)
        })?;
    let next = headings[at + 1..]
        .iter()
        .find(|next| next.level <= headings[at].level);
    let last = next.map_or(page.text().lines().count() as u32, |next| next.line - 1);
    Ok((headings[at].line, last.max(headings[at].line)))
}

fn line_range(page: core::Page<'_>, lines: &str) -> Result<(u32, u32)> {
    let count = page.text().lines().count() as u32;
    let (first, last) = lines.split_once(['-', ':']).unwrap_or((lines, lines));
    let number = |text: &str, usual: u32| {
        if text.trim().is_empty() {
            Some(usual)
        } else {
            text.trim().parse().ok()
        }
    };
    let range = number(first, 1)
        .zip(number(last, count))
        .filter(|&(first, last)| (1..=count.min(last)).contains(&first));
    let (first, last) = range.ok_or_else(|| {
        Error::invalid(format!("`{lines}` is not a range in {}", page.path()))
            .hint(format!("it has lines 1-{count}"))
    })?;
    Ok((first, last.min(count)))
}
