//! Turns the glyphs of one line into words, in reading order.

use itertools::Itertools;
use unicode_normalization::char::is_combining_mark;

use super::glyph::Glyph;

/// Gaps in ems. A word gap is above most kerning and below a squeezed space.
const WORD_GAP: f32 = 0.14;
const IDEOGRAPH_GAP: f32 = 0.6;
/// Letters that are evenly this far apart are one word, since no space is so narrow.
const BELOW_A_SPACE: f32 = 0.21;
/// Letters that are further apart than this are the cells of a table.
const WIDEST_TRACKING: f32 = 0.6;

/// `draws_spaces` says that the page has glyphs for its spaces, so a mere gap is less likely one.
pub(super) fn text(mut glyphs: Vec<Glyph>, draws_spaces: bool) -> String {
    let mixed = glyphs.iter().any(|glyph| is_right_to_left(&glyph.text));
    if mixed {
        glyphs.sort_by(|a, b| a.from.total_cmp(&b.from));
    }
    raise_powers(&mut glyphs);
    let mut pieces = Vec::new();
    let (mut before, mut left) = (None, glyphs.len());
    for stretch in glyphs.chunk_by(|a, b| a.gap_to(b) > 0.05) {
        left -= stretch.len();
        // Its ends may belong to ordinary words, with one-letter words between them.
        let alone = usize::from(before.is_some())..stretch.len() - usize::from(left > 0);
        let tracking = tracking(stretch.get(alone).unwrap_or_default(), draws_spaces);
        for glyph in stretch {
            if before.is_some_and(|before| are_apart(before, glyph, tracking)) {
                pieces.push(" ");
            }
            pieces.push(&glyph.text);
            before = Some(glyph);
        }
    }
    if mixed {
        to_reading_order(&mut pieces);
    }
    pieces.concat().split_whitespace().join(" ")
}

/// The room between the letters of letter-spaced text, in ems. Zero for any other.
fn tracking(stretch: &[Glyph], draws_spaces: bool) -> f32 {
    let pairs = stretch.iter().tuple_windows();
    let letters = pairs.filter(|(a, b)| a.is_letter() && b.is_letter());
    let mut gaps: Vec<_> = letters.map(|(a, b)| a.gap_to(b)).collect();
    if gaps.len() < 3 {
        return 0.0;
    }
    gaps.sort_by(f32::total_cmp);
    let widest = if draws_spaces || stretch.iter().all(|glyph| glyph.is_spaced) {
        WIDEST_TRACKING
    } else {
        BELOW_A_SPACE
    };
    let usual = gaps[gaps.len() / 2];
    if usual <= widest { usual } else { 0.0 }
}

fn are_apart(before: &Glyph, after: &Glyph, tracking: f32) -> bool {
    // Chinese and Japanese are justified by spreading characters, not words.
    let is_ideograph = |glyph: &Glyph| {
        let unspaced = |c| matches!(c, '\u{3000}'..='\u{9FFF}' | '\u{FF00}'..='\u{FFEF}');
        glyph.text.starts_with(unspaced)
    };
    let least = if is_ideograph(before) && is_ideograph(after) {
        IDEOGRAPH_GAP
    } else {
        tracking + WORD_GAP
    };
    let is_solid = |glyph: &Glyph| {
        let text = &glyph.text;
        glyph.width() > 0.0
            && text.starts_with(char::is_alphanumeric)
            && !text.starts_with(is_combining_mark)
    };
    // A mark steps back over its letter. A letter that does so is another word, or the lower half
    // of a fraction.
    let covers =
        is_solid(before) && is_solid(after) && after.from < before.from + 0.1 * before.width();
    let gap = before.gap_to(after);
    gap > least || gap < -1.5 || covers
}

/// Writes small raised digits after a digit as such, or ten to the third would read as 103.
fn raise_powers(glyphs: &mut [Glyph]) {
    let raised = |c| {
        let at = "0123456789+-−".chars().position(|plain| plain == c)?;
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻".chars().nth(at)
    };
    let mut base = None;
    for index in 0..glyphs.len() {
        let glyph = &glyphs[index];
        let is_above = base.is_some_and(|(height, size): (f32, f32)| {
            glyph.height - height > 0.2 * size
                && glyph.size < 0.9 * size
                && glyphs[index - 1].gap_to(glyph).abs() < WORD_GAP
        });
        if is_above && let Some(text) = glyph.text.chars().map(raised).collect() {
            glyphs[index].text = text;
        } else {
            let is_digit = glyph.text.ends_with(|c: char| c.is_ascii_digit());
            base = is_digit.then_some((glyph.height, glyph.size));
        }
    }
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
