//! Picks what to quote from a page, given where the query's terms are.

use std::ops::Range;

use super::Passage;
use crate::Page;
use crate::parse::Span;

/// A page's opening says what it is about.
const LEAD_WEIGHT: f32 = 1.15;
/// What a passage loses if it is all links.
const LINK_DISCOUNT: f32 = 0.8;
/// A further passage must score this share of the best one.
const WORTH_QUOTING: f32 = 0.4;
/// A further passage is not cut down to fewer characters than this.
const SHORTEST_CUT: usize = 160;
/// Of a term that is all over a huge page, only this many mentions are weighed.
const MOST_MENTIONS: usize = 1024;

/// Where one term or phrase occurs in a page.
pub(super) struct Matches<'a> {
    pub weight: f32,
    /// Byte offsets, in order.
    pub offsets: &'a [u32],
}

impl<'a> Matches<'a> {
    /// Rewards having many of the terms far more than having one many times.
    fn worth(&self, mentions: usize) -> f32 {
        self.weight * mentions as f32 / (mentions as f32 + 0.4)
    }

    fn within(&self, range: &Range<usize>) -> &'a [u32] {
        let before = |limit: usize| self.offsets.partition_point(|&at| (at as usize) < limit);
        &self.offsets[before(range.start)..before(range.end)]
    }
}

/// The best passages, up to `budget` characters in all. Without matches, the opening.
pub(super) fn best<'a>(page: Page<'a>, matches: &[Matches], mut budget: usize) -> Vec<Passage<'a>> {
    if budget == 0 {
        return Vec::new();
    }
    let outline = page.outline();
    let mut scores = Vec::new();
    for term in matches {
        let mut rest = &term.offsets[..term.offsets.len().min(MOST_MENTIONS)];
        while let Some(&offset) = rest.first() {
            let at = outline
                .spans
                .partition_point(|span| span.range.end <= offset as usize);
            let Some(span) = outline.spans.get(at) else {
                break;
            };
            let before =
                |limit: usize| rest.iter().take_while(|&&at| (at as usize) < limit).count();
            let (start, end) = (before(span.range.start), before(span.range.end));
            scores.extend((start < end).then(|| (at, term.worth(end - start))));
            rest = &rest[end..];
        }
    }
    scores.sort_by_key(|score| score.0);
    let total = |terms: &[(usize, f32)]| {
        let at = terms[0].0;
        let lead = if at == 0 { LEAD_WEIGHT } else { 1.0 };
        let prose = 1.0 - LINK_DISCOUNT * f32::from(outline.spans[at].linked) / 100.0;
        (
            at,
            terms.iter().map(|term| term.1).sum::<f32>() * lead * prose,
        )
    };
    let mut ranked: Vec<_> = scores.chunk_by(|a, b| a.0 == b.0).map(total).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    if ranked.is_empty() {
        ranked.extend((0..outline.spans.len().min(8)).map(|at| (at, 0.0)));
    }
    let mut passages = Vec::new();
    for &(at, _) in ranked
        .iter()
        .take_while(|(_, score)| *score >= ranked[0].1 * WORTH_QUOTING)
    {
        let span = &outline.spans[at];
        let whole = page.slice(span.range.clone());
        let fits = whole.chars().count() <= budget;
        if !fits && !passages.is_empty() && budget < SHORTEST_CUT {
            break;
        }
        let range = if fits {
            0..whole.len()
        } else {
            window(whole, span, matches, budget)
        };
        let text = whole[range.clone()].trim_end();
        let start_line = span.line + whole[..range.start].matches('\n').count() as u32;
        let heading = span
            .heading
            .and_then(|at| outline.headings.get(at as usize))
            .map_or("", |heading| &heading.text);
        budget -= text.chars().count();
        if !text.is_empty() {
            passages.push(Passage {
                text,
                heading,
                start_line,
                end_line: start_line + text.matches('\n').count() as u32,
            });
        }
    }
    passages
}

/// The best `budget` characters of a passage, from the start of a sentence where that is possible.
fn window<'a>(text: &str, span: &Span, matches: &[Matches<'a>], budget: usize) -> Range<usize> {
    let inside = |term: &Matches<'a>| Matches {
        offsets: term.within(&span.range),
        ..*term
    };
    let matches: Vec<_> = matches
        .iter()
        .map(inside)
        .filter(|term| !term.offsets.is_empty())
        .collect();
    let bounds: Vec<_> = text
        .char_indices()
        .map(|(at, _)| at)
        .chain([text.len()])
        .collect();
    let from = |start: usize| {
        let start = text.len() - text[start..].trim_start().len();
        let end = bounds[(bounds.partition_point(|&at| at < start) + budget).min(bounds.len() - 1)];
        let word_end = text[start..end]
            .rfind([' ', '\n'])
            .map(|at| start + at)
            .filter(|at| end < text.len() && end - at < 24 && *at > start);
        start..word_end.unwrap_or(end)
    };
    let ends_sentence = |&(at, c): &(usize, char)| {
        matches!(c, '\n' | '。' | '？' | '！')
            || (c == ' ' && text[..at].ends_with(['.', '?', '!']))
    };
    let sentences = text
        .char_indices()
        .filter(ends_sentence)
        .map(|(at, c)| (at + c.len_utf8(), 1.0));
    // Starting in mid-sentence must be clearly better to be chosen.
    let mentions = matches.iter().filter_map(|term| term.offsets.first());
    let mentions = mentions.map(|&at| {
        (
            text.floor_char_boundary(at as usize - span.range.start),
            0.7,
        )
    });
    let mut best = (from(0), f32::MIN);
    for (start, preference) in [(0, 1.0)].into_iter().chain(sentences).chain(mentions) {
        let range = from(start);
        let in_page = span.range.start + range.start..span.range.start + range.end;
        let worth = |term: &Matches| term.worth(term.within(&in_page).len());
        let score = preference * matches.iter().map(worth).sum::<f32>();
        if score > best.1 {
            best = (range, score);
        }
    }
    best.0
}
