//! Finds the pages that have a text exactly, but for case and accents.

use std::collections::HashSet;

use pontoon_words::{Question, Rewritten};
use regex::RegexBuilder;

use super::passages::{Clues, Sought};
use super::postings::Mention;
use super::{Hit, Search, keep_best, quote};
use crate::{Error, Page, Wiki};

/// More matches than this in one page change neither its rank nor what is quoted.
const MOST_MATCHES: usize = 256;

pub(super) fn search<'a>(
    wiki: &'a Wiki,
    search: &Search,
    excluded: &HashSet<usize>,
) -> Result<Vec<Hit<'a>>, Error> {
    let sought = regex::escape(&Rewritten::unaccented(search.text.trim()).text);
    let pattern = RegexBuilder::new(&sought)
        .case_insensitive(true)
        .size_limit(64 << 20)
        .build()
        .map_err(Error::index)?;
    let mentions = |page: Page| -> Vec<Mention> {
        let plain = page.respelt(Rewritten::unaccented);
        let offsets = pattern
            .find_iter(&plain.text)
            .map(|it| plain.original(it.start()));
        let in_body = offsets.filter(|at| *at >= page.outline().body_start);
        let mention = |at| Mention {
            at: at as u32,
            term: 0,
            likeness: 1.0,
        };
        in_body.take(MOST_MATCHES).map(mention).collect()
    };
    let visible = wiki
        .visible_pages(search.drafts)
        .filter(|page| !excluded.contains(&page.index()));
    let score = |page: Page| {
        let in_title = pattern.is_match(&Rewritten::unaccented(page.title()).text);
        let score = 10.0 * f32::from(in_title) + (mentions(page).len() as f32).ln_1p();
        (page.index(), score)
    };
    let mut scored = visible
        .map(score)
        .filter(|(_, score)| *score > 0.0)
        .collect();
    keep_best(&mut scored, search.limit);
    let hit = |(index, score)| {
        let page = Page::new(wiki, index);
        let sought = Sought {
            weight: 1.0,
            selects: true,
            counts: true,
            is_in_name: false,
        };
        let mentions = mentions(page);
        let clues = Clues::new(page, vec![sought], &mentions);
        Hit {
            page,
            score,
            strength: 1.0,
            passages: quote::best(&clues, &Question::default(), search.passage_chars),
        }
    };
    Ok(scored.into_iter().map(hit).collect())
}
