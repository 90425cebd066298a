//! A short account of a large wiki, to start from.

use std::cmp::Reverse;
use std::time::UNIX_EPOCH;

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::text::{one_line, shortened};
use pontoon_wiki_core::{self as core, Role, query, tag_key};

use super::View;
use crate::registry::WITH_DRAFTS;

/// A longer index gives way to a map, which is shorter.
pub(super) const MOST_TOKENS: usize = 1500;
/// No index of that length can name so many pages.
pub(super) const MANY_PAGES: usize = 300;
/// For each of the map's six lists. Names are dearer in a model's tokens than the estimate says.
const LIST_TOKENS: usize = 130;
const LONGEST_ITEM: usize = 120;
/// The links of so many pages show the hubs, and those of all would take seconds in a large wiki.
const PAGES_SAMPLED: usize = 4000;
const FIELDS_LOOKED_AT: usize = 12;
/// A field with no more values than this is shown with them.
const MOST_VALUES: usize = 5;

pub(super) fn map(view: &View<'_>, index: Option<core::Page<'_>>) -> String {
    let (wiki, (title, about)) = (view.wiki, view.wiki.introduction(WITH_DRAFTS));
    let pages = Vec::from_iter(wiki.pages().filter(|it| it.is_node()));
    let folders = pages.iter().filter_map(|page| {
        let ends = page.path().match_indices('/').map(|(at, _)| at);
        Some(page.path()[..=ends.take(2).last()?].to_owned())
    });
    let types = pages
        .iter()
        .map(|it| it.node_type())
        .filter(|it| it != "unknown");
    let tags = pages
        .iter()
        .flat_map(|it| &it.meta().tags)
        .map(|it| tag_key(it));
    let lists = [
        list("Folders", counted(folders).map(with_count)),
        list("Types", counted(types).map(with_count)),
        list("Tags", counted(tags).map(with_count)),
        list("Fields", fields(&pages)),
        list("Most linked to", hubs(view, &pages)),
        list("Changed lately", recent(view, &pages)),
    ];
    let hubs = wiki.pages().filter(|it| {
        it.role() != Role::Topic && index.is_none_or(|index| index.index() != it.index())
    });
    let starts = hubs.map(|it| view.link(&it)).take(2).join(" or ");
    let starts = if starts.is_empty() {
        starts
    } else {
        format!(" To get your bearings, read {starts}.")
    };
    format!(
        "{}: {} pages. {}\n\n{}\nquery_pages lists pages by folder, tag or field, and search_wiki finds them by their text. \
         `full` gives the whole {}.{starts}",
        shortened(&title, LONGEST_ITEM),
        pages.len(),
        shortened(&one_line(&about), 2 * LONGEST_ITEM),
        lists.concat(),
        if index.is_some() {
            "index"
        } else {
            "list of pages"
        },
    )
}

/// As many items as fit, on a line.
fn list(label: &str, items: impl ExactSizeIterator<Item = String>) -> String {
    let (count, mut used) = (items.len(), 0);
    let fits = |item: &String| {
        used += estimate_tokens(item) + 1;
        used <= LIST_TOKENS
    };
    let shown = Vec::from_iter(
        items
            .map(|it| shortened(&it, LONGEST_ITEM))
            .take_while(fits),
    );
    match (shown.len(), count - shown.len()) {
        (0, _) => String::new(),
        (_, 0) => format!("{label}: {}\n", shown.join(", ")),
        _ => format!("{label}: {}, …\n", shown.join(", ")),
    }
}

/// The commonest first.
fn counted(names: impl Iterator<Item = String>) -> impl ExactSizeIterator<Item = (String, usize)> {
    (names.counts().into_iter()).sorted_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)))
}

fn with_count((name, count): (String, usize)) -> String {
    format!("{name} ({count})")
}

fn fields(pages: &[core::Page<'_>]) -> impl ExactSizeIterator<Item = String> {
    let keys = pages.iter().flat_map(|it| it.field_names());
    let keys = keys.filter(|it| !["type", "tags", "title"].contains(it));
    counted(keys.map(str::to_owned))
        .enumerate()
        .map(|(at, (key, count))| {
            let counts =
                (at < FIELDS_LOOKED_AT && count > MOST_VALUES).then(|| query::count(pages, &key));
            let values = Vec::from_iter(counts.into_iter().flatten().filter_map(|it| it.0));
            match values.len() {
                2..=MOST_VALUES if values.iter().all(|it| core::date(it).is_none()) => {
                    format!("{key} ({})", values.join(" | "))
                }
                _ => key,
            }
        })
}

fn hubs(view: &View<'_>, pages: &[core::Page<'_>]) -> impl ExactSizeIterator<Item = String> {
    let sample = pages
        .iter()
        .step_by(pages.len().div_ceil(PAGES_SAMPLED).max(1));
    let targets = sample.flat_map(|page| {
        let reached = page
            .links()
            .iter()
            .filter_map(|link| page.resolve(link).page());
        reached.unique().filter(|it| *it != page.index())
    });
    let counts = targets
        .counts()
        .into_iter()
        .map(|(page, count)| (Reverse(count), page));
    let best = counts
        .sorted()
        .filter_map(|it| view.wiki.page(it.1))
        .filter(|it| it.role() == Role::Topic);
    Vec::from_iter(best.take(LIST_TOKENS / 10).map(|page| view.link(&page))).into_iter()
}

fn recent(view: &View<'_>, pages: &[core::Page<'_>]) -> impl ExactSizeIterator<Item = String> {
    // A fresh checkout saves every file within minutes, and then the pages' own dates say more.
    let hour = |page: &core::Page<'_>| {
        page.modified()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |it| it.as_secs() / 3600)
    };
    let latest = pages.iter().k_largest_by_key(LIST_TOKENS / 15, |it| {
        (hour(it), &it.meta().date, it.modified())
    });
    let line = |page: &core::Page<'_>| {
        let saved = jiff::Timestamp::try_from(page.modified()).unwrap_or_default();
        format!("{} {}", view.link(page), saved.strftime("%Y-%m-%d"))
    };
    Vec::from_iter(latest.map(line)).into_iter()
}
