//! Finds pages, and in each the passages to quote.

mod bm25;
mod fuse;
mod literal;
mod names;
mod norms;
mod passages;
mod postings;
mod proximity;
mod quote;
mod rank;
mod strength;

use std::collections::HashSet;

use itertools::Itertools;

pub(crate) use self::norms::Norms;
use crate::meaning::Sense;
use crate::{Error, Location, Page, Wiki};

const LONGEST_QUERY: usize = 64 << 10;

/// A question, and what to return.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Search {
    /// Plain words, never syntax. Empty asks for [`Wiki::orientation`].
    pub text: String,
    /// Other wordings. A page is ranked by the wording that suits it best.
    pub variants: Vec<String>,
    /// How to match.
    pub mode: Mode,
    /// The most pages to return.
    pub limit: usize,
    /// About how many characters to quote from each.
    pub passage_chars: usize,
    /// Whether drafts count. Without them the result is as if they did not exist.
    pub drafts: bool,
    /// Ids or paths of pages to leave out.
    pub exclude: Vec<String>,
}

impl Search {
    /// A ranked search for eight pages that are not drafts.
    pub fn new(text: impl Into<String>) -> Self {
        let (variants, exclude) = (Vec::new(), Vec::new());
        Self {
            text: text.into(),
            variants,
            mode: Mode::Ranked,
            limit: 8,
            passage_chars: 1200,
            drafts: false,
            exclude,
        }
    }

    fn check_length(&self) -> Result<(), Error> {
        if self.text.len() + self.variants.iter().map(String::len).sum::<usize>() > LONGEST_QUERY {
            return Err(Error::QueryTooLong(LONGEST_QUERY));
        }
        Ok(())
    }
}

/// How a [`Search`] matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// By words, with BM25, and also by meaning where there is a [`Sense`].
    Ranked,
    /// By meaning alone. Without a [`Sense`], as `Ranked`.
    Meaning,
    /// As a substring of the title or body, ignoring case and accents.
    Literal,
}

/// A page that matches.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Hit<'a> {
    /// The page.
    pub page: Page<'a>,
    /// Higher is better.
    pub score: f32,
    /// From 0 to 1, how much of the question it holds. Unlike scores, strengths can be compared
    /// between questions and between wikis.
    pub strength: f32,
    /// What answers best, best first. If only the page's name or metadata matches, its opening.
    pub passages: Vec<Passage<'a>>,
}

impl Hit<'_> {
    /// Whether it holds so little of the question that it more likely matches by chance.
    pub fn is_weak(&self) -> bool {
        pontoon_words::is_weak(self.strength)
    }
}

/// A verbatim part of a page.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Passage<'a> {
    /// The words.
    pub text: &'a str,
    /// The heading that they stand under, or nothing.
    pub heading: &'a str,
    /// The headings above them that they do not show, as `Bergen › Opening hours`, without the title.
    pub breadcrumb: String,
    /// If they start inside a table, its header and the rule under that; else nothing.
    pub table_header: &'a str,
    /// The first line in the file, counted from 1.
    pub start_line: u32,
    /// The last line.
    pub end_line: u32,
    /// Set in a document whose lines are only those of its text.
    pub location: Option<Location>,
}

impl Wiki {
    /// The pages that match, best first, with [retired](Page::retirement) ones after the rest.
    pub fn search(&self, search: &Search) -> Result<Vec<Hit<'_>>, Error> {
        self.search_with(search, None)
    }

    /// As [`Wiki::search`], knowing what the question means.
    pub fn search_with(
        &self,
        search: &Search,
        sense: Option<&Sense>,
    ) -> Result<Vec<Hit<'_>>, Error> {
        search.check_length()?;
        let mut excluded: HashSet<_> = search
            .exclude
            .iter()
            .filter_map(|name| Some(self.get(name)?.index()))
            .collect();
        let mut retired = self.best_hits(search, sense, &excluded)?;
        if !retired.iter().any(|hit| hit.page.is_retired()) {
            return Ok(retired);
        }
        retired.retain(|hit| hit.page.is_retired());
        excluded.extend(self.retired_pages());
        let current = self.best_hits(search, sense, &excluded)?;
        Ok(current_first(current, retired, search.limit))
    }

    /// The words of a question that occur in no page, in any form. Function words are left out.
    pub fn unknown_words(&self, search: &Search) -> Result<Vec<String>, Error> {
        search.check_length()?;
        rank::unknown_words(self, search).map_err(Error::index)
    }

    fn best_hits<'a>(
        &'a self,
        search: &Search,
        sense: Option<&Sense>,
        excluded: &HashSet<usize>,
    ) -> Result<Vec<Hit<'a>>, Error> {
        if search.text.trim().is_empty() {
            let pages = self
                .orientation(search.drafts)
                .into_iter()
                .filter(|page| !excluded.contains(&page.index()));
            let hit = |(rank, page)| Hit {
                page,
                score: 1.0 / (rank + 1) as f32,
                strength: 1.0,
                passages: quote::opening(page, search.passage_chars),
            };
            return Ok(pages.take(search.limit).enumerate().map(hit).collect());
        }
        if search.mode == Mode::Literal {
            return literal::search(self, search, excluded);
        }
        let near = sense.map(|sense| sense.nearness(self, search.drafts));
        if let (Mode::Meaning, Some(near)) = (search.mode, &near) {
            return Ok(fuse::nearest(self, near, search, excluded));
        }
        let mut hits = Vec::new();
        for text in [&search.text].into_iter().chain(&search.variants) {
            hits.extend(
                rank::search(self, text, search, excluded, near.as_ref()).map_err(Error::index)?,
            );
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        let distinct = hits.into_iter().unique_by(|hit| hit.page.index());
        Ok(distinct.take(search.limit).collect())
    }
}

/// Retired pages may take a quarter of the places, or nobody could find one in a large wiki.
fn current_first<'a>(mut hits: Vec<Hit<'a>>, retired: Vec<Hit<'a>>, limit: usize) -> Vec<Hit<'a>> {
    hits.truncate(limit - retired.len().min(limit / 4));
    // Some clients sort by score.
    let lowest = hits.last().map_or(f32::MAX, |hit| hit.score);
    hits.extend(retired.into_iter().map(|hit| Hit {
        score: hit.score.min(lowest * 0.99),
        ..hit
    }));
    hits.truncate(limit);
    hits
}

/// Keeps the `count` best of some pages and scores, in order. Ties go to the first by path.
fn keep_best(scored: &mut Vec<(usize, f32)>, count: usize) {
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if scored.len() > count {
        scored.select_nth_unstable_by(count, order);
        scored.truncate(count);
    }
    scored.sort_unstable_by(order);
}
