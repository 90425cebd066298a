//! Finds lines and paragraphs in glyphs, which a PDF only gives positions.
//!
//! Lines stay in the order they were drawn: that is the reading order in most files, and sorting
//! them by height would mix columns.

use itertools::Itertools;

use super::glyph::{Glyph, plain};
use super::{accents, overprint, words};
use crate::MIB;
use crate::TOO_COMPLEX;

/// A dense page has 10,000 glyphs. All of a page's are in memory at once.
const MAX_PAGE_TEXT: usize = MIB;

/// Distances between baselines, in ems.
const LINE_GAP: f32 = 0.6;
const PARAGRAPH_GAP: f32 = 1.7;

type Point = [f32; 2];

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub start: Point,
    pub end: Point,
    /// A unit vector along the line.
    pub direction: Point,
    pub size: f32,
    pub is_spaced: bool,
}

/// How far a point is along a line that runs in `direction`, and how far up.
fn measure(direction: Point, [x, y]: Point) -> Point {
    let [a, b] = direction;
    [x * a + y * b, y * a - x * b]
}

struct Line {
    glyphs: Vec<Glyph>,
    direction: Point,
    starts_paragraph: bool,
    /// The lines of annotations that lie nearest to this one.
    notes: Vec<String>,
}

#[derive(Default)]
pub(super) struct Layout {
    lines: Vec<Line>,
    /// Annotations with no line to stand by.
    notes: Vec<String>,
    last: Option<Place>,
    bytes: usize,
}

impl Layout {
    pub fn put(&mut self, text: &str, place: Place) -> Result<(), &'static str> {
        self.count(text)?;
        let starts = self.last.replace(place).map_or(Some(false), |last| {
            let [_, from] = measure(last.direction, last.end);
            let [_, to] = measure(last.direction, place.start);
            let ems = (to - from).abs() / place.size.max(last.size);
            let turned = measure(last.direction, place.direction)[0] < 0.7;
            (turned || ems > LINE_GAP).then_some(ems > PARAGRAPH_GAP)
        });
        self.lines.extend(starts.map(|starts_paragraph| Line {
            glyphs: Vec::new(),
            direction: place.direction,
            starts_paragraph,
            notes: Vec::new(),
        }));
        let Some(Line { glyphs, .. }) = self.lines.last_mut() else {
            return Ok(());
        };
        let [from, height] = measure(place.direction, place.start);
        let glyph = Glyph {
            text: plain(text),
            from,
            to: measure(place.direction, place.end)[0],
            height,
            size: place.size,
            is_spaced: place.is_spaced,
        };
        match glyphs.last_mut() {
            // A glyph with no text of its own is the rest of the one before.
            Some(before) if text.is_empty() => before.to = before.to.max(glyph.to),
            Some(before) if glyph.repeats(before) => before.to = before.to.max(glyph.to),
            None if text.is_empty() => {}
            _ => glyphs.push(glyph),
        }
        Ok(())
    }

    /// Puts the text of an annotation into the line that its box is on, else after the nearest,
    /// so that the answer in a form stays with its question. A `remark` interrupts no line.
    pub fn annotate(
        &mut self,
        text: &str,
        corners: [Point; 2],
        remark: bool,
    ) -> Result<(), &'static str> {
        self.count(text)?;
        let text = plain(text).split_whitespace().join(" ");
        let sides = |line: &Line| {
            let [a, b] = corners.map(|corner| measure(line.direction, corner));
            [0, 1].map(|axis| (a[axis].min(b[axis]), a[axis].max(b[axis])))
        };
        // How far the line is from the box across, and in all.
        let distance = |line: &Line| {
            let (first, last) = (line.glyphs.first()?, line.glyphs.last()?);
            let [(left, right), (bottom, top)] = sides(line);
            let middle = first.height + 0.3 * first.size;
            let across = (bottom - middle).max(middle - top).max(0.0);
            let along = (first.from - right).max(left - last.to).max(0.0);
            // A label is on the box's line or above it, and seldom under it.
            let weight = if middle < bottom { 30.0 } else { 10.0 };
            Some((across, along + weight * across))
        };
        let nearest = (self.lines.iter_mut())
            .filter_map(|line| Some((distance(line)?, line)))
            .min_by(|a, b| a.0.1.total_cmp(&b.0.1));
        match nearest {
            Some(((0.0, _), line)) if !remark => {
                let [(from, to), _] = sides(line);
                let middle = from.midpoint(to);
                let at = line.glyphs.partition_point(|glyph| glyph.from < middle);
                let Glyph { height, size, .. } = line.glyphs[at.saturating_sub(1)];
                let glyph = Glyph {
                    text: format!(" {text} "),
                    from,
                    to,
                    height,
                    size,
                    is_spaced: false,
                };
                line.glyphs.insert(at, glyph);
            }
            Some((_, line)) => line.notes.push(text),
            None => self.notes.push(text),
        }
        Ok(())
    }

    /// Mends what was drawn in pieces or more than once. It comes before any annotation.
    pub fn settle(&mut self) {
        for line in &mut self.lines {
            line.glyphs = accents::join(std::mem::take(&mut line.glyphs));
        }
        let glyphs: Vec<_> = self.lines.iter().flat_map(|line| &line.glyphs).collect();
        let mut repeats = overprint::repeats(&glyphs).into_iter();
        for line in &mut self.lines {
            line.glyphs.retain(|_| repeats.next() == Some(false));
        }
    }

    pub fn finish(self) -> String {
        let glyphs = || self.lines.iter().flat_map(|line| &line.glyphs);
        // In prose, one character in six is a space.
        let draws_spaces =
            glyphs().filter(|glyph| glyph.is_space()).count() * 20 > glyphs().count();
        let mut out = String::new();
        let mut add = |text: &str, starts_paragraph| {
            if !out.is_empty() {
                out.push_str(if starts_paragraph { "\n\n" } else { "\n" });
            }
            out.push_str(text);
        };
        let mut starts_paragraph = false;
        for line in self.lines {
            starts_paragraph |= line.starts_paragraph;
            let text = words::text(line.glyphs, draws_spaces);
            if !text.is_empty() {
                add(&text, std::mem::take(&mut starts_paragraph));
            }
            line.notes.iter().for_each(|note| add(note, false));
        }
        self.notes.iter().for_each(|note| add(note, false));
        out
    }

    fn count(&mut self, text: &str) -> Result<(), &'static str> {
        self.bytes += text.len().max(1);
        if self.bytes > MAX_PAGE_TEXT {
            return Err(TOO_COMPLEX);
        }
        Ok(())
    }
}
