//! Finds words, lines and paragraphs in glyphs, which a PDF only gives positions.
//!
//! Lines stay in the order they were drawn: that is the reading order in most files, and sorting
//! them by height would mix columns.

use unicode_normalization::UnicodeNormalization;

use super::budget::TOO_COMPLEX;
use crate::ingest::document::MIB;

const MAX_PAGE_TEXT: usize = 4 * MIB;

/// Gaps in ems. A word gap is above most kerning and below a squeezed space.
const WORD_GAP: f32 = 0.14;
const IDEOGRAPH_GAP: f32 = 0.6;
const LINE_GAP: f32 = 0.6;
const PARAGRAPH_GAP: f32 = 1.7;

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub start: [f32; 2],
    pub end: [f32; 2],
    /// A unit vector along the line.
    pub direction: [f32; 2],
    pub size: f32,
}

struct Glyph {
    text: String,
    /// Its extent along the line.
    from: f32,
    to: f32,
    size: f32,
}

#[derive(Default)]
pub(super) struct Layout {
    out: String,
    line: Vec<Glyph>,
    last: Option<Place>,
    bytes: usize,
}

impl Layout {
    pub fn put(&mut self, text: &str, place: Place) -> Result<(), &'static str> {
        self.bytes += text.len();
        if self.bytes > MAX_PAGE_TEXT {
            return Err(TOO_COMPLEX);
        }
        if let Some(last) = self.last.replace(place) {
            let [x, y] = last.direction;
            let across = (place.start[1] - last.end[1]) * x - (place.start[0] - last.end[0]) * y;
            let ems = across.abs() / place.size.max(last.size);
            let turned = x * place.direction[0] + y * place.direction[1] < 0.7;
            if (turned || ems > LINE_GAP) && self.end_line() {
                self.out
                    .push_str(if ems > PARAGRAPH_GAP { "\n\n" } else { "\n" });
            }
        }
        let along = |[x, y]: [f32; 2]| x * place.direction[0] + y * place.direction[1];
        if !text.is_empty() {
            self.line.push(Glyph {
                text: plain(text),
                from: along(place.start),
                to: along(place.end),
                size: place.size,
            });
        } else if let Some(glyph) = self.line.last_mut() {
            // A glyph with no text of its own is the rest of the one before.
            glyph.to = glyph.to.max(along(place.end));
        }
        Ok(())
    }

    pub fn finish(mut self) -> String {
        self.end_line();
        self.out.trim_end().to_owned()
    }

    /// Says whether the line had any text.
    fn end_line(&mut self) -> bool {
        let mut glyphs = std::mem::take(&mut self.line);
        let mixed = glyphs.iter().any(|glyph| is_right_to_left(&glyph.text));
        if mixed {
            glyphs.sort_by(|a, b| a.from.total_cmp(&b.from));
        }
        let mut pieces = Vec::new();
        for (index, glyph) in glyphs.iter().enumerate() {
            if index > 0 && are_apart(&glyphs[index - 1], glyph) {
                pieces.push(" ");
            }
            pieces.push(&glyph.text);
        }
        if mixed {
            to_reading_order(&mut pieces);
        }
        let line = pieces.concat();
        let words: Vec<_> = line.split_whitespace().collect();
        self.out.push_str(&words.join(" "));
        !words.is_empty()
    }
}

fn are_apart(before: &Glyph, after: &Glyph) -> bool {
    let gap = (after.from - before.to) / before.size.max(after.size);
    // Chinese and Japanese are justified by spreading characters, not words.
    let is_ideograph = |glyph: &Glyph| {
        let unspaced = |c| matches!(c, '\u{3000}'..='\u{9FFF}' | '\u{FF00}'..='\u{FFEF}');
        glyph.text.starts_with(unspaced)
    };
    let least = if is_ideograph(before) && is_ideograph(after) {
        IDEOGRAPH_GAP
    } else {
        WORD_GAP
    };
    // An accent steps back by less than this; a new column or label by more.
    gap > least || gap < -1.5
}

/// Swaps ligatures and look-alike radicals for the letters that a search would ask for.
fn plain(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '\u{2E80}'..='\u{2FDF}' | '\u{F900}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' => {
                out.extend(c.nfkc());
            }
            '\u{AD}' => out.push('-'),
            '\u{FEFF}' => {}
            _ if c.is_whitespace() => out.push(' '),
            _ if c.is_control() => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(c),
        }
    }
    out
}

fn is_right_to_left(text: &str) -> bool {
    text.starts_with(|c: char| ('\u{590}'..='\u{8FF}').contains(&c) && !c.is_numeric())
}

fn is_left_to_right(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && !is_right_to_left(text)
}

/// Hebrew and Arabic are drawn from the left like everything else, but read from the right.
fn to_reading_order(pieces: &mut [&str]) {
    let count = |is: fn(&str) -> bool| pieces.iter().filter(|piece| is(piece)).count();
    let leftward = count(is_right_to_left) > count(is_left_to_right);
    let mut kinds: [fn(&str) -> bool; 2] = [is_left_to_right, is_right_to_left];
    if leftward {
        pieces.reverse();
        kinds.reverse();
    }
    let [is_main, is_other] = kinds;
    for run in pieces.split_mut(|piece| is_main(piece)) {
        let first = run.iter().position(|piece| is_other(piece));
        let last = run.iter().rposition(|piece| is_other(piece));
        if let (Some(first), Some(last)) = (first, last) {
            run[first..=last].reverse();
        }
    }
}
