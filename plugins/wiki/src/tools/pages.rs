//! `read_page` and `find_page`.

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, PageText};
use pontoon_wiki_core::{self as core, Search, sections};

use super::{Response, View, hints, is_of_type, name_of, search};
use crate::convert;
use crate::registry::WITH_DRAFTS;
use crate::watched::failure;

/// From a cited line of a document that has no headings there.
const LINES_SHOWN: u32 = 40;
const BACKLINKS_SHOWN: usize = 40;
const NAMESAKES_SHOWN: usize = 20;
const LONGEST_SUCCESSION: usize = 20;
const RUNNERS_UP: usize = 5;
/// Keeps a page that only speaks of a topic behind another wiki's page that is named for it.
const BY_TEXT: f32 = 0.9;

pub(super) fn read(view: &View<'_>, wanted: api::ReadPage) -> Result<Response<PageText>> {
    let named = view.page(&wanted.name)?;
    let twins = named
        .is_retired()
        .then(|| view.wiki.namesakes(&wanted.name, named));
    let current = twins.into_iter().flatten().find(|it| !it.is_retired());
    let page = current.unwrap_or(named);
    let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    // A `#` may also be part of the name, as in `C# basics`, and `#^` names a block.
    let names_page = |name: &str| {
        view.lookup(name)
            .is_some_and(|it| it.index() == named.index())
    };
    let fragment = wanted
        .name
        .split_once('#')
        .filter(|(name, rest)| names_page(name) && !rest.starts_with('^'));
    let fragment = fragment.and_then(|(_, rest)| rest.split(['|', ']']).next());
    let mut notes = Vec::from_iter(namesakes(view, &wanted.name, page));
    let range = match (given(&wanted.section), given(&wanted.lines)) {
        (Some(_), Some(_)) => return Err(Error::invalid("give `section` or `lines`, not both")),
        (Some(heading), None) => Some(section(page, &heading, &mut notes)?),
        (None, Some(lines)) => Some(line_range(page, &lines)?),
        (None, None) => fragment.and_then(|heading| {
            let found = section(page, heading, &mut notes);
            let missed =
                |error: Error| notes.push(format!("{}; this is all of it.", error.message));
            found.map_err(missed).ok()
        }),
    };
    show(view, page, range, notes)
}

/// Says which other pages a name could mean.
fn namesakes(view: &View<'_>, name: &str, page: core::Page<'_>) -> Option<String> {
    let others = view.wiki.namesakes(name, page);
    let mut paths: Vec<_> = others.iter().map(|it| it.path().to_owned()).collect();
    if paths.len() > NAMESAKES_SHOWN {
        let more = format!("and {} more", paths.len() - NAMESAKES_SHOWN);
        paths.splice(NAMESAKES_SHOWN.., [more]);
    }
    (!paths.is_empty()).then(|| {
        format!(
            "The name is ambiguous. This is {}; give a path for another page of that name: {}.",
            page.path(),
            paths.join(", ")
        )
    })
}

pub(super) fn find(view: &View<'_>, asked: api::FindPage) -> Result<Response<api::FoundPage>> {
    let api::FindPage { topic, page_type } = asked;
    if topic.trim().is_empty() {
        return Err(Error::invalid("the topic is empty"));
    }
    if let Some(unknown_type) = hints(view, page_type.as_deref(), &[]).pop() {
        return Err(Error::not_found(unknown_type));
    }
    let fits = |page: &core::Page<'_>| is_of_type(page, page_type.as_deref());
    let mut found: Vec<_> = view
        .wiki
        .pages_about(&topic, WITH_DRAFTS)
        .filter(fits)
        .take(RUNNERS_UP + 1)
        .collect();
    let (mut notes, mut strength) = (Vec::new(), 1.0);
    let by_text = !found.first().is_some_and(|page| page.is_about(&topic));
    if by_text {
        let mut search = Search::new(&topic);
        (search.drafts, search.limit, search.passage_chars) = (WITH_DRAFTS, 50, 0);
        let mut hits = view.wiki.search(&search).map_err(failure)?;
        hits.retain(|hit| fits(&hit.page));
        strength = hits.first().map_or(0.0, |hit| hit.strength.min(BY_TEXT));
        let by_name = std::mem::take(&mut found).into_iter();
        let pages = hits.iter().map(|hit| hit.page).chain(by_name);
        found.extend(pages.unique_by(core::Page::index).take(RUNNERS_UP + 1));
        notes.push(if hits.first().is_none_or(core::Hit::is_weak) {
            search::not_found(view, &search, 1)?
        } else {
            "No page is named for this; here is the one whose text fits best.".into()
        });
    }
    notes.extend(lead_with_current(&mut found, &topic, fits));
    let Some((best, others)) = found.split_first() else {
        let near = view.wiki.pages_near(&topic, WITH_DRAFTS, RUNNERS_UP);
        let missing = format!("no page is about `{topic}`");
        let mut error = view.miss(missing, &near, "try other words");
        if let Some(note) = search::unsearched(view) {
            error.message = format!("{}. {}", error.message, note.trim_end_matches('.'));
        }
        return Err(error);
    };
    notes.extend(namesakes(view, &topic, *best).filter(|_| !by_text));
    let Response { mut text, data, .. } = show(view, *best, None, notes)?;
    if !others.is_empty() {
        text += &format!("\nRunners-up: {}", view.links(others));
    }
    let found = api::FoundPage {
        page: data,
        runners_up: others.iter().copied().map(name_of).collect(),
    };
    Ok(Response {
        strength: Some(strength),
        ..Response::new(text, found).quoting(best.path())
    })
}

/// Puts retired pages last. If the best is one, what took its place comes first, and a note says so.
/// Without a successor or another page that is named for the topic it stays first, since the next
/// best may be about something else.
fn lead_with_current<'a>(
    found: &mut Vec<core::Page<'a>>,
    topic: &str,
    fits: impl Fn(&core::Page<'_>) -> bool,
) -> Option<String> {
    let (best, others) = found.split_first_mut()?;
    others.sort_by_cached_key(core::Page::is_retired);
    let best = *best;
    // Pages may name each other as successors.
    let line = std::iter::successors(Some(best), core::Page::successor).take(LONGEST_SUCCESSION);
    let topic = core::edit::slug_of(topic);
    let has_topic =
        |name: &str| format!("-{}-", core::edit::slug_of(name)).contains(&format!("-{topic}-"));
    let twins = others
        .iter()
        .filter(|it| it.title() == best.title() || has_topic(it.title()) || has_topic(&it.slug()));
    let mut candidates = line.chain(twins.copied());
    let current = candidates.find(|page| !page.is_retired() && fits(page))?;
    let why = best.retirement()?;
    found.retain(|page| ![best.index(), current.index()].contains(&page.index()));
    found.insert(0, current);
    found.push(best);
    Some(format!(
        "{} is retired ({why}), so here is the current page.",
        best.path()
    ))
}

/// The file as it is written, or some of its lines; as data, the source protocol's Page. The notes
/// come first, or a long page would push them out of the reply.
fn show(
    view: &View<'_>,
    page: core::Page<'_>,
    range: Option<(u32, u32)>,
    mut notes: Vec<String>,
) -> Result<Response<PageText>> {
    notes.extend(
        page.retirement()
            .map(|why| format!("This page is retired ({why}), and may no longer hold.")),
    );
    notes.extend(
        page.losses()
            .map(|it| format!("This file was read only in part: {it}.")),
    );
    let (mut own, backlinks) = (convert::page(page), page.backlinks(WITH_DRAFTS));
    let (mut place, mut text) = (page.path().to_owned(), page.text().trim_end().to_owned());
    if let Some((first, last)) = range {
        let mut lines = page
            .text()
            .lines()
            .skip(first as usize - 1)
            .take((last - first + 1) as usize);
        (place, text) = (
            format!("{place}:{first}-{last}"),
            lines.join("\n").trim_end().to_owned(),
        );
        own = own.text(&text).first_line(first);
    }
    let mut fields: Object = serde_json::json!(own).into_field();
    fields.shift_remove("extra");
    fields.extend(own.extra);
    let mut data: PageText = parse_object(&fields)?;
    data.backlinks = backlinks.iter().map(|page| page.path().into()).collect();
    (data.notes, data.hash) = (notes, page.content_hash());
    let notes: String = data.notes.iter().map(|note| format!("{note}\n")).collect();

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
    let link = view.link(&page);
    let text = format!("{notes}{link} {place}\n\n{text}");
    match range {
        Some(lines) => view.note_lines(page, lines, &text),
        None => view.note_read(page, &text),
    }
    let text = format!("{text}\n\nBacklinks: {from}{more}");
    Ok(Response::new(text, data).quoting(page.path()))
}

/// The lines from a heading to the next of its level or above. A note names other headings that fit.
fn section(page: core::Page<'_>, wanted: &str, notes: &mut Vec<String>) -> Result<(u32, u32)> {
    let plain = |text: &str| {
        let letters = text.chars().filter(|c| c.is_alphanumeric());
        letters.flat_map(char::to_lowercase).collect::<String>()
    };
    let (headings, key) = (page.headings(), plain(wanted));
    let is_cited_so = |line: u32| {
        page.location(line)
            .is_some_and(|it| it.to_string() == wanted.trim())
    };
    let line = wanted.split(' ').nth(1).and_then(|it| it.parse().ok());
    if let Some(line) =
        line.filter(|it| page.location(*it) == Some(core::Location::Line(*it)) && is_cited_so(*it))
    {
        return line_range(
            page,
            &format!("{line}-{}", line.saturating_add(LINES_SHOWN)),
        );
    }
    let cited = wanted
        .trim()
        .starts_with("section \"")
        .then(|| headings.iter().position(|it| is_cited_so(it.line)));
    let mut found = match number_in(wanted).zip(page.last_number()) {
        Some((number, last)) => vec![page.heading_of_number(number).ok_or_else(|| {
            Error::not_found(format!("{} has no page or slide {number}", page.path()))
                .hint(format!("its last is {last}"))
        })?],
        None => cited
            .flatten()
            .map_or_else(|| sections::named(headings, wanted), |at| vec![at]),
    };
    if found.is_empty() && !key.is_empty() {
        found.extend(
            headings
                .iter()
                .positions(|it| plain(&it.text).contains(&key)),
        );
    }
    let (&at, others) = found.split_first().ok_or_else(|| {
        let hint = if headings.is_empty() {
            "it has no headings".into()
        } else {
            let mut names = headings.iter().take(50).map(|it| &it.text);
            format!("it has: {}", names.join("; "))
        };
        Error::not_found(format!("{} has no section `{wanted}`", page.path())).hint(hint)
    })?;
    let lines = |at: usize| {
        let end = sections::range(page.text(), headings, at).end;
        let last = page.text()[..end].lines().count() as u32;
        (headings[at].line, last.max(headings[at].line))
    };
    if !others.is_empty() {
        let ranges = others.iter().take(NAMESAKES_SHOWN).map(|&at| lines(at));
        let ranges = Vec::from_iter(ranges.map(|(first, last)| format!("{first}-{last}")));
        notes.push(format!(
            "{} headings fit. This is the first; for another, give its `lines`: {}.",
            found.len(),
            ranges.join(", ")
        ));
    }
    Ok(lines(at))
}

/// That of `page 3`, `Slide 3`, `3`, or `page=3` as links to a PDF have it.
fn number_in(name: &str) -> Option<u32> {
    let name = name.to_lowercase();
    let name = name
        .split(['&', '('])
        .next()?
        .trim_start_matches(['#', ' ']);
    let number = ["page", "slide", "p.", ""]
        .iter()
        .find_map(|word| name.strip_prefix(word))?;
    number.trim_matches([' ', '=']).parse().ok()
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
