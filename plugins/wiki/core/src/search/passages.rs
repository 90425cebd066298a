//! Judges a page's passages by where the question's terms are.

use std::ops::Range;

use pontoon_words::Question;

use super::bm25::rarity;
use super::postings::Mention;
use super::proximity;
use crate::{Heading, Page};

/// What the words of the page's own name count for together, beside the weightiest other word that it
/// has. The whole page is about them.
const NAME_WEIGHT: f32 = 0.3;
/// What a word gains where it starts a line, if the question has no more words than [`SHORT`].
const SUBJECT_WEIGHT: f32 = 0.5;
const SHORT: f32 = 3.0;
/// What a word gains for each neighbour that it keeps from the question.
const PHRASE_WEIGHT: f32 = 0.35;
/// How many more bytes may lie within a phrase: some markup or an ending, but hardly a word.
const PHRASE_SLACK: u32 = 3;
/// What the passage that is nearest in meaning gains, as a share of the best score by words.
const NEAREST_WEIGHT: f32 = 0.2;
/// What a passage loses if it is all links.
const LINK_DISCOUNT: f32 = 0.8;
/// And if it is all code or table.
const STRUCTURE_DISCOUNT: f32 = 0.35;
/// A further passage must score this share of the best one.
const WORTH_QUOTING: f32 = 0.25;

/// A term of the question, as it concerns one page.
#[derive(Clone, Copy)]
pub(super) struct Sought {
    pub weight: f32,
    pub selects: bool,
    /// Whether it is one of the words that the question is about.
    pub counts: bool,
    /// Whether it is in the page's title, an alias or the file's name.
    pub is_in_name: bool,
}

/// All that says where in a page the answer is.
pub(super) struct Clues<'a, 'm> {
    pub page: Page<'a>,
    pub terms: Vec<Sought>,
    /// In order.
    pub mentions: &'m [Mention],
    /// The passage that is nearest in meaning.
    pub nearest: Option<usize>,
    /// Whether the question asks about the page by its name.
    pub is_named: bool,
}

impl<'a, 'm> Clues<'a, 'm> {
    /// Takes the terms with the weights that rank pages, and gives them those that choose passages.
    pub fn new(page: Page<'a>, mut terms: Vec<Sought>, mentions: &'m [Mention]) -> Self {
        for term in terms.iter_mut().filter(|it| !it.selects) {
            term.weight = 0.0;
        }
        let present = mentions.iter().map(|it| terms[it.term as usize]);
        let other = present
            .filter(|it| !it.is_in_name)
            .map(|it| it.weight)
            .fold(0.0, f32::max);
        let named = terms
            .iter()
            .filter(|it| it.is_in_name)
            .map(|it| it.weight)
            .sum::<f32>();
        for term in terms.iter_mut().filter(|it| it.is_in_name && other > 0.0) {
            term.weight *= NAME_WEIGHT * (other / named).min(1.0);
        }
        Self {
            terms,
            mentions,
            ..Self::none(page)
        }
    }

    pub fn none(page: Page<'a>) -> Self {
        Self {
            page,
            terms: Vec::new(),
            mentions: &[],
            nearest: None,
            is_named: false,
        }
    }

    pub fn within(&self, range: &Range<usize>) -> &'m [Mention] {
        let before = |limit| self.mentions.partition_point(|it| (it.at as usize) < limit);
        &self.mentions[before(range.start)..before(range.end)]
    }

    pub fn weight(&self, term: usize) -> f32 {
        self.terms[term].weight
    }
}

/// Rewards having many of the terms far more than having one many times.
pub(super) fn worth(mentions: f32) -> f32 {
    mentions / (mentions + 0.8)
}

/// The passages that are worth quoting, best first. None if the question only asks what the page is
/// about, which its opening says.
pub(super) fn ranked(clues: &Clues, question: &Question) -> Option<Vec<usize>> {
    let outline = clues.page.outline();
    let spans = &outline.spans;
    let says_more = |term: &Sought| term.counts && !term.is_in_name;
    let body = clues.within(&(outline.body_start..usize::MAX));
    if !body
        .iter()
        .any(|it| says_more(&clues.terms[it.term as usize]))
    {
        // Words that the page lacks may still be there in meaning.
        if let Some(nearest) = clues.nearest.filter(|_| clues.terms.iter().any(says_more)) {
            return Some(vec![nearest]);
        }
        let section = section_on(clues, question);
        if section.is_some() || opens_with_it(clues) {
            return section;
        }
    }
    let mut scored = by_terms(clues, question);
    add_phrases(clues, question, &mut scored);
    if let Some(nearest) = clues.nearest {
        let best = scored.iter().fold(0.0, |most: f32, it| most.max(it.1));
        let gain = NEAREST_WEIGHT * best;
        match scored.iter_mut().find(|it| it.0 == nearest) {
            Some(known) => known.1 += gain,
            None => scored.push((nearest, gain)),
        }
    }
    for (at, score) in &mut scored {
        *score *= 1.0 - LINK_DISCOUNT * f32::from(spans[*at].linked) / 100.0;
        *score *= 1.0 - STRUCTURE_DISCOUNT * f32::from(spans[*at].structured) / 100.0;
    }
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    let least = scored.first().map_or(0.0, |best| best.1 * WORTH_QUOTING);
    Some(
        scored
            .iter()
            .take_while(|it| it.1 >= least)
            .map(|it| it.0)
            .collect(),
    )
}

/// The passages under a heading that is just what the question asks about.
fn section_on(clues: &Clues, question: &Question) -> Option<Vec<usize>> {
    let (outline, length) = (clues.page.outline(), question.subject.as_ref()?.len());
    let is_about_it = |heading: &Heading| {
        let mut counted = (0..clues.terms.len()).filter(|&term| clues.terms[term].counts);
        heading.text.len() <= length + 3
            && heading.text != clues.page.title()
            && counted.all(|term| {
                clues
                    .within(&heading.range)
                    .iter()
                    .any(|it| it.term as usize == term)
            })
    };
    let heading = outline.headings.iter().position(is_about_it)?;
    let is_under = |at: &usize| {
        outline
            .headings_above(&outline.spans[*at])
            .any(|it| it == heading)
    };
    let section = Vec::from_iter((0..outline.spans.len()).filter(is_under));
    (!section.is_empty()).then_some(section)
}

/// Whether the opening is the place for a question whose words are all in the page's name. It is not
/// for a part of the name that only a later passage speaks of.
fn opens_with_it(clues: &Clues) -> bool {
    let outline = clues.page.outline();
    let title = outline
        .headings
        .first()
        .filter(|it| it.text == clues.page.title());
    let body = clues.within(&(title.map_or(outline.body_start, |it| it.range.end)..usize::MAX));
    let first = body.iter().find(|it| clues.terms[it.term as usize].selects);
    let opening = outline.spans.first().map_or(0, |it| it.range.end);
    clues.is_named || first.is_none_or(|it| (it.at as usize) < opening)
}

/// The mentions in each of some ranges, which are in order and apart.
fn apart(
    mut rest: &[Mention],
    ranges: impl Iterator<Item = Range<usize>>,
) -> impl Iterator<Item = &[Mention]> {
    ranges.map(move |range| {
        let before = |limit| {
            rest.iter()
                .take_while(|it| (it.at as usize) < limit)
                .count()
        };
        let (start, (taken, later)) = (before(range.start), rest.split_at(before(range.end)));
        rest = later;
        &taken[start..]
    })
}

/// Each passage that has a term, in order.
fn by_terms(clues: &Clues, question: &Question) -> Vec<(usize, f32)> {
    let outline = clues.page.outline();
    let headings = outline.headings.iter().map(|it| it.range.clone());
    let in_headings = Vec::from_iter(apart(clues.mentions, headings));
    // A passage is about all the headings above it. The title's words do not choose passages.
    let above = |at: usize| {
        let headings = outline.headings_above(&outline.spans[at]);
        let mentions = headings.flat_map(|it| in_headings[it]).copied();
        mentions.filter(|it| !clues.terms[it.term as usize].is_in_name)
    };
    let mut holders = Vec::new();
    // For each term, in how many passages it is, and the last of those.
    let mut spread = vec![(0, usize::MAX); clues.terms.len()];
    let spans = outline.spans.iter().map(|it| it.range.clone());
    for (at, own) in apart(clues.mentions, spans).enumerate() {
        for mention in own {
            let (count, last) = &mut spread[mention.term as usize];
            *count += usize::from(std::mem::replace(last, at) != at);
        }
        if own
            .iter()
            .copied()
            .chain(above(at))
            .any(|it| clues.terms[it.term as usize].selects)
        {
            holders.push((at, own));
        }
    }
    // A word that is all over the page says less of any one passage.
    let passages = outline.spans.len();
    let weight = |(term, &(count, _)): (usize, &(usize, _))| {
        clues.weight(term) * (rarity(count.max(1), passages) / rarity(1, passages)).midpoint(1.0)
    };
    let weights = Vec::from_iter(spread.iter().enumerate().map(weight));
    let is_short = question.terms.iter().map(|it| it.share).sum::<f32>() <= SHORT;
    let mut counts = vec![0.0; clues.terms.len()];
    let score = |(at, own): (usize, &[Mention])| {
        counts.fill(0.0);
        for mention in own.iter().copied().chain(above(at)) {
            counts[mention.term as usize] += mention.likeness;
        }
        let held = counts
            .iter()
            .zip(&weights)
            .map(|(count, weight)| weight * worth(*count));
        let subjects = own
            .iter()
            .filter(|it| is_short && starts_line(clues.page, it.at));
        let subject = subjects
            .map(|it| weights[it.term as usize] * it.likeness)
            .fold(0.0, f32::max);
        (at, held.sum::<f32>() + SUBJECT_WEIGHT * subject)
    };
    holders.into_iter().map(score).collect()
}

fn add_phrases(clues: &Clues, question: &Question, scored: &mut [(usize, f32)]) {
    let (spans, phrases) = (&clues.page.outline().spans, &question.phrases);
    let mut counts = vec![0.0; phrases.len()];
    for (at, score) in scored {
        counts.fill(0.0);
        let own = clues.within(&spans[*at].range);
        proximity::each_pair(own, phrases, PHRASE_SLACK, |pair, _| counts[pair] += 1.0);
        for (pair, count) in phrases.iter().zip(&counts) {
            let weight = clues.weight(pair.first).max(clues.weight(pair.second));
            *score += PHRASE_WEIGHT * weight * worth(*count);
        }
    }
}

/// A definition, a heading or a row starts with its subject, after some markup or an article.
fn starts_line(page: Page<'_>, at: u32) -> bool {
    let before = page.bytes().get(..at as usize).unwrap_or_default();
    let line = before.iter().rev().take(16).take_while(|it| **it != b'\n');
    let is_letter = |byte: &&u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    line.clone().count() < 16 && line.filter(is_letter).count() <= 3
}
