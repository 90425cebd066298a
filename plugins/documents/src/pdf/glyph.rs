//! A glyph on its line. Measures are in points, along the line and across it.

use unicode_normalization::UnicodeNormalization;

pub(super) struct Glyph {
    pub text: String,
    pub from: f32,
    pub to: f32,
    /// Of its baseline. More is further up.
    pub height: f32,
    pub size: f32,
    /// The file asked for room after it, as it does for letter-spaced text.
    pub is_spaced: bool,
}

impl Glyph {
    pub fn width(&self) -> f32 {
        self.to - self.from
    }

    /// The room before the next glyph, in ems.
    pub fn gap_to(&self, next: &Self) -> f32 {
        (next.from - self.to) / self.size.max(next.size)
    }

    pub fn is_space(&self) -> bool {
        self.text == " "
    }

    pub fn is_letter(&self) -> bool {
        self.text.starts_with(char::is_alphabetic)
    }

    /// Whether both start at one place, give or take the shift that makes text look bold or
    /// shadowed. That is well under a glyph's width, so the two `l`s of "mill" do not.
    pub fn lies_on(&self, other: &Self) -> bool {
        (self.from - other.from).abs() < (0.1 * self.size).min(0.4 * self.width())
            && (self.height - other.height).abs() < 0.15 * self.size
            && (self.size - other.size).abs() < 0.1 * self.size
    }

    pub fn repeats(&self, other: &Self) -> bool {
        self.text == other.text && self.lies_on(other)
    }
}

/// Swaps ligatures and look-alike radicals for the letters that a search would ask for.
pub(super) fn plain(text: &str) -> String {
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
