//! Cuts a body into the pieces that a search quotes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::markdown::{Body, covers};
use super::{Lines, lines_from, range_in};

/// A passage ends at the first paragraph break after this many bytes.
const ENOUGH: usize = 400;
/// It never has more bytes than this, which bounds the work of quoting it.
const MOST: usize = 1200;

/// Where a passage lies.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Span {
    pub range: Range<usize>,
    pub line: u32,
    /// The index of the heading that it stands under.
    pub heading: Option<u32>,
    /// The percentage of it that is links. A list of links names a topic but says little.
    pub linked: u8,
    /// The percentage of it that is code blocks and tables, which have many words and explain few.
    pub structured: u8,
}

impl Span {
    /// Whether it is mostly links: it then names many topics, and is about none.
    pub fn is_listing(&self) -> bool {
        self.linked > 60
    }
}

pub(super) fn split(text: &str, start: usize, body: &Body, lines: &Lines) -> Vec<Span> {
    let mut cuts = vec![start];
    let (mut from, mut has_prose, mut after_blank) = (start, false, false);
    let mut headings = body.headings.iter().peekable();
    for (at, line) in lines_from(text, start) {
        let end = at + line.len();
        while headings
            .next_if(|heading| heading.range.end <= at)
            .is_some()
        {}
        let is_heading = headings
            .peek()
            .is_some_and(|heading| heading.range.start < end);
        let paragraph_break =
            after_blank && at - from >= ENOUGH && !covers(&body.verbatim, at.saturating_sub(1));
        if has_prose && (is_heading || paragraph_break || end - from > MOST) {
            cuts.push(at);
            (from, has_prose) = (at, false);
        }
        while end - from > MOST {
            from += last_break(&text[from..text.floor_char_boundary(from + MOST)]);
            cuts.push(from);
        }
        after_blank = line.trim().is_empty();
        has_prose |= !after_blank && !is_heading;
    }
    cuts.push(text.len());
    let pieces = cuts
        .windows(2)
        .map(|pair| text[pair[0]..pair[1]].trim())
        .filter(|piece| !piece.is_empty());
    let span = |piece: &str| {
        let range = range_in(text, piece);
        let first = body
            .links
            .partition_point(|link| link.target_range.start < range.start);
        let links = body.links[first..]
            .iter()
            .take_while(|link| link.target_range.start < range.end);
        let addressed = if piece.contains("://") {
            address_bytes(piece)
        } else {
            0
        };
        let linked = links.map(|it| linked_bytes(text, &it.range)).sum::<usize>() + addressed;
        let linked = (linked * 100 / range.len()).min(100) as u8;
        let heading = body
            .headings
            .partition_point(|heading| heading.range.start < range.end)
            .checked_sub(1);
        Span {
            line: lines.at(range.start),
            heading: heading.map(|at| at as u32),
            linked,
            structured: (structured_bytes(piece, &range, body) * 100 / range.len()).min(100) as u8,
            range,
        }
    };
    pieces.map(span).collect()
}

fn structured_bytes(piece: &str, range: &Range<usize>, body: &Body) -> usize {
    // Code within a sentence is shorter than this.
    const SHORTEST_BLOCK: usize = 80;
    let first = body.verbatim.partition_point(|it| it.end <= range.start);
    let code = body.verbatim[first..]
        .iter()
        .take_while(|it| it.start < range.end);
    let blocks = code.filter(|it| it.len() >= SHORTEST_BLOCK);
    let rows = piece.lines().filter(|line| line.starts_with('|'));
    let inside = blocks.map(|it| it.end.min(range.end) - it.start.max(range.start));
    inside.chain(rows.map(str::len)).sum()
}

/// The bytes of a link. One that opens an item of a list takes half of the item with it, since the
/// rest of such an item is about the other page.
fn linked_bytes(text: &str, link: &Range<usize>) -> usize {
    let before = &text[text.floor_char_boundary(link.start.saturating_sub(16))..link.start];
    let lead = before
        .rsplit_once('\n')
        .map(|it| it.1.trim_matches([' ', '\t']));
    if !lead.is_some_and(|it| matches!(it.trim_end_matches(['*', ' ']), "-" | "+") || it == "*") {
        return link.len();
    }
    let rest = text
        .bytes()
        .skip(link.end)
        .take(MOST)
        .take_while(|it| *it != b'\n');
    link.len() + rest.count() / 2
}

/// Where to cut a long line: after a sentence, else at a space, else anywhere.
fn last_break(text: &str) -> usize {
    let after = |mark: &str| {
        text.rfind(mark)
            .map(|at| at + mark.len())
            .filter(|&at| at > text.len() / 3)
    };
    let sentence = [". ", "? ", "! ", "。", "？", "！"]
        .into_iter()
        .filter_map(after)
        .max();
    sentence.or_else(|| after(" ")).unwrap_or(text.len())
}

/// About how many bytes of `text` are web addresses.
fn address_bytes(text: &str) -> usize {
    let length = |rest: &str| {
        rest.bytes()
            .take_while(|byte| byte.is_ascii_graphic() && *byte != b')')
            .count()
    };
    text.split("://").skip(1).map(length).sum()
}
