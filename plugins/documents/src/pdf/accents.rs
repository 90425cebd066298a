//! Makes one letter of a letter and the accent that is drawn over or under it.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::compose;

use super::glyph::Glyph;

/// What TeX draws across a sign to negate it.
const SLASH: char = '\u{338}';

/// The combining mark for an accent that stands alone.
pub(super) fn mark(text: &str) -> Option<char> {
    Some(match text {
        "`" | "ˋ" => '\u{300}',
        "´" | "ˊ" => '\u{301}',
        "ˆ" | "^" => '\u{302}',
        "˜" | "~" => '\u{303}',
        "¯" | "ˉ" => '\u{304}',
        "˘" => '\u{306}',
        "˙" => '\u{307}',
        "¨" => '\u{308}',
        "˚" => '\u{30A}',
        "˝" => '\u{30B}',
        "ˇ" => '\u{30C}',
        "¸" => '\u{327}',
        "˛" => '\u{328}',
        "\u{338}" => SLASH,
        _ => return None,
    })
}

pub(super) fn join(glyphs: Vec<Glyph>) -> Vec<Glyph> {
    let mut out: Vec<Glyph> = Vec::with_capacity(glyphs.len());
    for mut glyph in glyphs {
        while out.last().is_some_and(|accent| put_on(accent, &mut glyph)) {
            out.pop();
        }
        if !out.last_mut().is_some_and(|base| put_on(&glyph, base)) {
            out.push(glyph);
        }
    }
    out
}

/// Says whether `accent` is one, and has become part of `base`.
fn put_on(accent: &Glyph, base: &mut Glyph) -> bool {
    // TeX draws a ring around the letter.
    if accent.text == "○" && (accent.from..accent.to).contains(&base.from.midpoint(base.to)) {
        base.text = match base.text.as_str() {
            "c" => "©".into(),
            "R" => "®".into(),
            _ => return false,
        };
        (base.from, base.to) = (accent.from, accent.to);
        return true;
    }
    let (Some(combining), Some(first)) = (mark(&accent.text), base.text.chars().next()) else {
        return false;
    };
    let belongs = if combining == SLASH {
        let near = 0.1 * base.size;
        compose(first, SLASH).is_some() && (base.from - near..base.to + near).contains(&accent.from)
    } else {
        // Kerning can tuck a quotation mark or a caret a little way under its neighbour.
        let margin = 0.15 * base.width();
        let middle = accent.from.midpoint(accent.to);
        base.is_letter()
            && mark(&base.text).is_none()
            && (base.from + margin..base.to - margin).contains(&middle)
    };
    // No letter has more than a few accents, and each one costs a pass over the others.
    if !belongs || base.text.len() > 16 {
        return false;
    }
    // These lose their dots to make room.
    let letter = base.text.replace('ı', "i").replace('ȷ', "j");
    base.text = letter.chars().chain([combining]).nfc().collect();
    true
}
