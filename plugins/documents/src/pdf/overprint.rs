//! Drops text that a page draws again in the same place, to make it look bold or shadowed.

use std::collections::HashMap;

use super::glyph::Glyph;

/// The side of a cell of the page, in points. No repeat is shifted further.
const CELL: f32 = 4.0;
/// More in one cell than this are not text that anyone could read.
const MOST_IN_A_CELL: usize = 16;

/// Says for each glyph of a page, in the order that they were drawn, whether it is a repeat.
///
/// A word that covers another is kept whole. Without its repeated `4`, a `46` over a `45` would
/// read as `456`.
pub(super) fn repeats(glyphs: &[&Glyph]) -> Vec<bool> {
    let mut cells: HashMap<[i32; 2], Vec<&Glyph>> = HashMap::new();
    let cell = |at: f32| (at / CELL).floor() as i32;
    let mut out = Vec::with_capacity(glyphs.len());
    let in_one_word = |a: &&Glyph, b: &&Glyph| {
        !a.is_space() && !b.is_space() && b.from > a.from && a.gap_to(b).abs() < 0.14
    };
    for word in glyphs.chunk_by(in_one_word) {
        let mut covers_another = false;
        for glyph in word {
            let reach = (0.15 * glyph.size).min(CELL);
            let near = |at: f32| cell(at - reach)..=cell(at + reach);
            let keys = near(glyph.from).flat_map(|x| near(glyph.height).map(move |y| [x, y]));
            let under = keys.filter_map(|key| cells.get(&key)).flatten();
            let (mut same, mut other) = (false, false);
            for under in under.filter(|under| glyph.lies_on(under)) {
                same |= under.text == glyph.text;
                other |= !under.is_space();
            }
            covers_another |= other && !same;
            out.push(same);
        }
        let start = out.len() - word.len();
        if covers_another {
            out[start..].fill(false);
        }
        for (glyph, _) in word.iter().zip(&out[start..]).filter(|it| !it.1) {
            let key = [cell(glyph.from), cell(glyph.height)];
            let others = cells.entry(key).or_default();
            if others.len() < MOST_IN_A_CELL {
                others.push(glyph);
            }
        }
    }
    out
}
