use std::collections::HashSet;

use regex::bytes::RegexBuilder;

use super::quote::Matches;
use super::{Hit, Search, keep_best};
use crate::{Error, Page, Wiki};

/// More matches than this in one page change neither its rank nor what is quoted.
const MOST_MATCHES: usize = 256;

pub(super) fn search<'a>(
    wiki: &'a Wiki,
    search: &Search,
    excluded: &HashSet<usize>,
) -> Result<Vec<Hit<'a>>, Error> {
    let mut pattern = RegexBuilder::new(&regex::escape(search.text.trim()));
    let pattern = pattern
        .case_insensitive(true)
        .size_limit(64 << 20)
        .build()
        .map_err(Error::index)?;
    let offsets = |page: Page| -> Vec<u32> {
        // Most pages do not match, and those need not have their outline decoded.
        if !pattern.is_match(page.bytes()) {
            return Vec::new();
        }
        let start = page.outline().body_start;
        let body = page.bytes().get(start..).unwrap_or_default();
        pattern
            .find_iter(body)
            .take(MOST_MATCHES)
            .map(|found| (start + found.start()) as u32)
            .collect()
    };
    let visible = wiki
        .visible_pages(search.drafts)
        .filter(|page| !excluded.contains(&page.index()));
    let score = |page: Page| {
        let in_title = if pattern.is_match(page.title().as_bytes()) {
            10.0
        } else {
            0.0
        };
        (
            page.index(),
            in_title + (offsets(page).len() as f32).ln_1p(),
        )
    };
    let mut scored = visible
        .map(score)
        .filter(|(_, score)| *score > 0.0)
        .collect();
    keep_best(&mut scored, search.limit);
    let hit = |(index, score)| {
        let page = Page::new(wiki, index);
        let matches = [Matches {
            weight: 1.0,
            offsets: &offsets(page),
        }];
        Hit::quoting(page, score, &matches, search)
    };
    Ok(scored.into_iter().map(hit).collect())
}
