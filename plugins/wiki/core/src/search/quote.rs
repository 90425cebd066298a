//! Cuts the passages to quote out of a page.

use std::ops::Range;

use pontoon_words::Question;

use super::Passage;
use super::passages::{Clues, ranked, worth};
use crate::Page;
use crate::parse::Span;

/// How many passages count as a page's opening.
const OPENING: usize = 4;
/// A further passage is not cut down to fewer characters than this.
const SHORTEST_CUT: usize = 160;
/// A table's header is looked for so many bytes above a row.
const LONGEST_TABLE: usize = 1 << 20;
/// A longer header is not repeated.
const LONGEST_HEADER: usize = 1000;
/// Of a heading in a breadcrumb, in bytes.
const LONGEST_HEADING: usize = 200;

/// The passages that answer best, up to `budget` characters in all.
pub(super) fn best<'a>(
    clues: &Clues<'a, '_>,
    question: &Question,
    budget: usize,
) -> Vec<Passage<'a>> {
    match ranked(clues, question) {
        Some(spans) => passages(clues, &spans, budget),
        None => opening(clues.page, budget),
    }
}

/// The first passages in their order, but code and tables after prose, and lists of links last.
pub(super) fn opening(page: Page<'_>, budget: usize) -> Vec<Passage<'_>> {
    let spans = &page.outline().spans;
    let mut first = Vec::from_iter(0..spans.len().min(OPENING));
    first.sort_by_key(|&at| (spans[at].is_listing(), at > 0 && spans[at].structured > 60));
    passages(&Clues::none(page), &first, budget)
}

/// These passages, in this order, up to `budget` characters in all.
pub(super) fn passages<'a>(
    clues: &Clues<'a, '_>,
    spans: &[usize],
    mut budget: usize,
) -> Vec<Passage<'a>> {
    let (page, mut passages) = (clues.page, Vec::new());
    let outline = page.outline();
    for span in spans.iter().filter_map(|it| outline.spans.get(*it)) {
        let whole = page.slice(span.range.clone());
        let fits = whole.len() <= budget || whole.chars().count() <= budget;
        if budget == 0 || !fits && !passages.is_empty() && budget < SHORTEST_CUT {
            break;
        }
        let range = if fits {
            0..whole.len()
        } else {
            window(whole, span.range.start, clues, budget)
        };
        let text = whole[range.clone()].trim_end();
        let start_line = span.line + line_ends(&whole[..range.start]);
        let own = span
            .heading
            .and_then(|at| outline.headings.get(at as usize));
        let heading = own.map_or("", |heading| &heading.text);
        budget -= text.chars().count();
        if !text.is_empty() {
            passages.push(Passage {
                text,
                heading,
                breadcrumb: breadcrumb(page, span, span.range.start + range.start),
                table_header: table_header(page, span.range.start + range.start)
                    .unwrap_or_default(),
                start_line,
                end_line: start_line + line_ends(text),
                // A passage may open with several headings, and stands under the last.
                location: page.location(own.map_or(0, |it| it.line).max(start_line)),
            });
        }
    }
    passages
}

/// The best `budget` characters of a passage, from the start of a sentence where that is possible.
fn window(text: &str, offset: usize, clues: &Clues, budget: usize) -> Range<usize> {
    let from = |start: usize| {
        let start = text.len() - text[start..].trim_start().len();
        let length = text[start..].char_indices().nth(budget);
        let end = length.map_or(text.len(), |it| start + it.0);
        let word_end = text[start..end]
            .rfind([' ', '\n'])
            .map(|at| start + at)
            .filter(|at| end < text.len() && end - at < 24 && *at > start);
        start..word_end.unwrap_or(end)
    };
    let mentions = clues.within(&(offset..offset + text.len()));
    if mentions.is_empty() {
        return from(0);
    }
    // Counting the characters of every candidate would cost more than all the rest of a search.
    let bytes = budget * text.len() / text.chars().count();
    let ends = text
        .bytes()
        .enumerate()
        .filter_map(|(at, byte)| match byte {
            b'\n' => Some(at + 1),
            b'.' | b'?' | b'!' => text[at + 1..].starts_with(' ').then_some(at + 2),
            0xe3 | 0xef => text[at..].starts_with(['。', '？', '！']).then_some(at + 3),
            _ => None,
        });
    let sentences = ends.map(|at| (at, 1.0));
    let mut counts = vec![0.0; clues.terms.len()];
    // Starting in mid-sentence must be clearly better to be chosen.
    let mut is_seen = vec![false; clues.terms.len()];
    let firsts = mentions.iter().filter(|it| {
        let term = it.term as usize;
        clues.weight(term) > 0.0 && !std::mem::replace(&mut is_seen[term], true)
    });
    let firsts = firsts.map(|it| (text.floor_char_boundary(it.at as usize - offset), 0.7));
    let mut best = (0, f32::MIN);
    for (start, preference) in [(0, 1.0)].into_iter().chain(sentences).chain(firsts) {
        counts.fill(0.0);
        // A word at the very end could be cut off.
        let range = offset + start..offset + start + bytes - bytes / 16;
        for mention in mentions
            .iter()
            .filter(|it| range.contains(&(it.at as usize)))
        {
            counts[mention.term as usize] += mention.likeness;
        }
        let held = counts
            .iter()
            .enumerate()
            .map(|(term, count)| clues.weight(term) * worth(*count));
        let score = preference * held.sum::<f32>();
        if score > best.1 {
            best = (start, score);
        }
    }
    from(best.0)
}

fn line_ends(text: &str) -> u32 {
    text.bytes().map(|byte| u32::from(byte == b'\n')).sum()
}

/// The headings above a passage that lie before `start`, the outermost first.
fn breadcrumb(page: Page<'_>, span: &Span, start: usize) -> String {
    let outline = page.outline();
    let above = outline
        .headings_above(span)
        .filter_map(|at| outline.headings.get(at));
    let document = outline.document.as_ref();
    let written = above.filter(|it| document.is_none_or(|document| !document.opens_part(it.line)));
    let unseen = written.filter(|it| it.range.end <= start && it.text != page.title());
    let mut names =
        Vec::from_iter(unseen.map(|it| &it.text[..it.text.floor_char_boundary(LONGEST_HEADING)]));
    names.reverse();
    names.join(" › ")
}

/// The first two lines of the table, if the text from `at` on starts in one of its later rows.
fn table_header(page: Page<'_>, at: usize) -> Option<&str> {
    let is_break = |byte: &u8| *byte == b'\n';
    let above = page.bytes().get(at.saturating_sub(LONGEST_TABLE)..at)?;
    let mut lines = above.rsplit(is_break);
    let (begun, rest) = (lines.next()?, page.bytes()[at..].split(is_break).next()?);
    if !begun.contains(&b'|') && !rest.contains(&b'|') {
        return None;
    }
    let (mut end, mut rows) = (at - begun.len(), lines.take_while(|it| it.contains(&b'|')));
    let is_rule =
        |line: &[u8]| line.contains(&b'-') && line.iter().all(|it| b"|-:> \t".contains(it));
    let rule = rows.find(|line| {
        end -= line.len() + 1;
        is_rule(line)
    })?;
    let range = end - rows.next()?.len() - 1..end + rule.len();
    (range.len() <= LONGEST_HEADER).then(|| page.slice(range))
}
