//! Takes a closer look at the best pages: how near the words stand, and what to quote.

use std::collections::HashSet;
use std::io;

use pontoon_words::Question;

use super::bm25::{self, Known, saturate};
use super::passages::{self, Clues};
use super::postings::{Mention, read_mentions};
use super::{Hit, Norms, Search, fuse, keep_best, names, proximity, quote, strength};
use crate::meaning::Nearness;
use crate::{Page, Wiki};

/// What two neighbouring words of the question add when they are neighbours in the page too.
const PROXIMITY_WEIGHT: f32 = 0.25;
/// How many more bytes than in the question may lie between neighbours: about two words.
const PROXIMITY_SLACK: u32 = 16;
/// How many pages get the closer look.
const SHORTLIST: usize = 16;

/// A page on the shortlist.
struct Candidate {
    page: usize,
    score: f32,
    mentions: Vec<Mention>,
}

/// A question, and what a wiki has of it.
struct Ranking<'a> {
    wiki: &'a Wiki,
    norms: &'a Norms,
    question: Question,
    terms: Vec<Known>,
    /// The pages that the question names, and what their scores are multiplied by.
    named: Vec<(usize, f32)>,
}

pub(super) fn search<'a>(
    wiki: &'a Wiki,
    text: &str,
    search: &Search,
    excluded: &HashSet<usize>,
    near: Option<&Nearness>,
) -> io::Result<Vec<Hit<'a>>> {
    let norms = Norms::of(wiki, search.drafts);
    let question = Question::new(text, norms.languages);
    let bm25::Scored { terms, mut pages } = bm25::score(wiki, &question, norms)?;
    if !excluded.is_empty() {
        pages.retain(|(page, _)| !excluded.contains(page));
    }
    let named = names::boost(wiki, norms, text, &question, &terms, &mut pages);
    let count = search.limit.max(SHORTLIST);
    match near {
        Some(near) => fuse::shortlist(&mut pages, near, count, excluded),
        None => keep_best(&mut pages, count),
    }
    let ranking = Ranking {
        wiki,
        norms,
        named,
        question,
        terms,
    };
    let best = ranking.best(pages, near, search.limit)?;
    Ok(best
        .iter()
        .map(|it| ranking.hit(it, near, search))
        .collect())
}

/// The words of a question that no visible page has in any form.
pub(super) fn unknown_words(wiki: &Wiki, search: &Search) -> io::Result<Vec<String>> {
    let norms = Norms::of(wiki, search.drafts);
    let question = Question::new(&search.text, norms.languages);
    let terms = bm25::score(wiki, &question, norms)?.terms;
    Ok(question.words_without(|at| terms[at].pages > 0 || terms[at].share == 0.0))
}

impl<'a> Ranking<'a> {
    fn best(
        &self,
        mut pages: Vec<(usize, f32)>,
        near: Option<&Nearness>,
        limit: usize,
    ) -> io::Result<Vec<Candidate>> {
        let selects = |term: usize| self.question.terms[term].selects;
        let mut all = vec![Vec::new(); pages.len()];
        let order = Vec::from_iter(pages.iter().map(|it| it.0));
        read_mentions(
            self.wiki,
            &self.terms,
            selects,
            order.iter().copied().zip(&mut all),
        )?;
        for ((page, score), mentions) in pages.iter_mut().zip(&all) {
            *score = self.rescore(Page::new(self.wiki, *page), *score, mentions);
        }
        if let Some(near) = near {
            let weights = (0..self.terms.len()).filter(|&at| selects(at));
            fuse::blend(
                &mut pages,
                near,
                weights.map(|at| self.terms[at].weight).sum(),
            );
        }
        keep_best(&mut pages, limit);

        let candidate = |(page, score)| {
            let at = order.iter().position(|it| *it == page);
            Candidate {
                page,
                score,
                mentions: at
                    .map(|at| std::mem::take(&mut all[at]))
                    .unwrap_or_default(),
            }
        };
        let mut best = Vec::from_iter(pages.into_iter().map(candidate));
        // Function words are everywhere, so their places are read only for the pages to be quoted.
        let in_phrase = |term: usize| !selects(term) && self.question.is_in_phrase(term);
        let pages = best.iter_mut().map(|it| (it.page, &mut it.mentions));
        read_mentions(self.wiki, &self.terms, in_phrase, pages)?;
        Ok(best)
    }

    fn rescore(&self, page: Page<'a>, score: f32, mentions: &[Mention]) -> f32 {
        let (slot, norm) = (
            self.norms.slots[self.slot(page)],
            self.norms.by_slot[self.slot(page)],
        );
        let (pairs, weight) = (&self.question.neighbours, |at: usize| self.terms[at].weight);
        let mut counts = vec![0.0; pairs.len()];
        proximity::each_pair(mentions, pairs, PROXIMITY_SLACK, |pair, _| {
            counts[pair] += 1.0
        });
        let together = pairs.iter().zip(counts).map(|(pair, count)| {
            let each = |at: usize| weight(at) / self.question.terms[at].weight.max(1.0);
            each(pair.first).min(each(pair.second)) * saturate(count * norm)
        });
        let named = self.named.iter().find(|it| it.0 == page.index());
        score + PROXIMITY_WEIGHT * together.sum::<f32>() * named.map_or(slot.prior, |it| it.1)
    }

    fn hit(&self, candidate: &Candidate, near: Option<&Nearness>, search: &Search) -> Hit<'a> {
        let page = Page::new(self.wiki, candidate.page);
        let mut clues = self.clues(page, &candidate.mentions);
        clues.nearest = near.and_then(|near| near.span(page));
        clues.is_named = self.named.iter().any(|it| it.0 == candidate.page);
        let by_words = strength::of_match(&clues, &self.question, &self.terms);

        Hit {
            page,
            score: candidate.score,
            strength: near.map_or(by_words, |near| near.strength(page, by_words)),
            passages: quote::best(&clues, &self.question, search.passage_chars),
        }
    }

    fn clues<'m>(&self, page: Page<'a>, mentions: &'m [Mention]) -> Clues<'a, 'm> {
        let slot = self.slot(page) as u32;
        let term = |(known, term): (&Known, &pontoon_words::Term)| passages::Sought {
            weight: known.weight,
            selects: term.selects,
            counts: known.share > 0.0,
            is_in_name: term.selects && known.named.binary_search(&slot).is_ok(),
        };
        let terms = self.terms.iter().zip(&self.question.terms).map(term);
        Clues::new(page, terms.collect(), mentions)
    }

    fn slot(&self, page: Page<'_>) -> usize {
        self.norms.slot(self.wiki.places[page.index()])
    }
}
