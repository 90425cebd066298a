//! Says how wide a font's glyphs are, which is how a gap between words shows.

use lopdf::{Dictionary, Document, Object};
use unicode_normalization::UnicodeNormalization;

use super::{accents, array, entry, name, resolve};

// A file may leave out the widths of the standard fonts. These are Adobe's for printable ASCII,
// in thousandths of an em.
const HELVETICA: [u16; 95] = [
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556,
    556, 556, 556, 556, 556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667,
    611, 778, 722, 278, 500, 667, 556, 833, 722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667,
    667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556, 556, 278, 556, 556, 222, 222, 500,
    222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334, 260, 334, 584,
];
const TIMES: [u16; 95] = [
    250, 333, 408, 500, 500, 833, 778, 180, 333, 333, 500, 564, 250, 333, 250, 278, 500, 500, 500,
    500, 500, 500, 500, 500, 500, 500, 278, 278, 564, 564, 564, 444, 921, 722, 667, 667, 722, 611,
    556, 722, 722, 333, 389, 722, 611, 889, 722, 722, 556, 722, 667, 556, 611, 722, 722, 944, 722,
    722, 611, 333, 278, 333, 469, 500, 333, 444, 500, 444, 500, 444, 333, 500, 500, 278, 278, 500,
    278, 778, 500, 500, 500, 500, 333, 389, 278, 500, 500, 722, 500, 500, 444, 480, 200, 480, 541,
];

#[derive(Default)]
pub(super) struct Widths {
    /// The height of the letters when the font's size is one.
    pub em: f32,
    /// The first code, last code and width of each range, in order.
    ranges: Vec<(u32, u32, f32)>,
    standard: Option<&'static [u16; 95]>,
    default: f32,
}

fn number(document: &Document, object: &Object) -> Option<f32> {
    resolve(document, object).as_float().ok()
}

impl Widths {
    pub fn simple(document: &Document, font: &Dictionary) -> Self {
        // Only a Type 3 font has a matrix, and with it units of its own.
        let matrix = array(document, font, b"FontMatrix");
        let unit = matrix.first().and_then(|unit| number(document, unit));
        let first = entry(document, font, b"FirstChar").and_then(|n| number(document, n));
        let ranges: Vec<_> = (first.unwrap_or(0.0) as u32..256)
            .zip(array(document, font, b"Widths"))
            .filter_map(|(code, width)| Some((code, code, number(document, width)?)))
            .map(|(from, to, width)| (from, to, width * unit.unwrap_or(0.001)))
            .collect();
        let widest = ranges.iter().map(|range| range.2).fold(0.0, f32::max);
        let has_odd_units = unit.is_some() && widest > 0.0 && !(0.4..2.5).contains(&widest);
        let family = String::from_utf8_lossy(name(document, font, b"BaseFont"));
        Self {
            em: if has_odd_units { widest } else { 1.0 },
            ranges,
            standard: match family {
                _ if family.contains("Courier") => None,
                _ if family.contains("Times") => Some(&TIMES),
                _ => Some(&HELVETICA),
            },
            default: 0.6,
        }
    }

    pub fn composite(document: &Document, font: &Dictionary) -> Self {
        let descendant = array(document, font, b"DescendantFonts").first();
        let descendant = descendant.and_then(|font| resolve(document, font).as_dict().ok());
        let font = descendant.unwrap_or(font);
        let mut ranges = Vec::new();
        let mut items = array(document, font, b"W")
            .iter()
            .map(|item| resolve(document, item));
        while let (Some(first), Some(next)) = (items.next(), items.next())
            && ranges.len() <= usize::from(u16::MAX)
        {
            let first = first.as_float().unwrap_or(0.0) as u32;
            let ems = |width: &Object| number(document, width).unwrap_or(0.0) / 1000.0;
            if let Object::Array(widths) = next {
                let each = (first..=u16::MAX.into()).zip(widths);
                ranges.extend(each.map(|(code, width)| (code, code, ems(width))));
            } else if let (Ok(last), Some(width)) = (next.as_float(), items.next()) {
                ranges.push((first, last as u32, ems(width)));
            }
        }
        ranges.sort_by_key(|range| range.0);
        let default = entry(document, font, b"DW").and_then(|width| number(document, width));
        Self {
            em: 1.0,
            ranges,
            standard: None,
            default: default.unwrap_or(1000.0) / 1000.0,
        }
    }

    /// The width in ems of the glyph with this code and text.
    pub fn of(&self, code: u32, text: &str) -> f32 {
        let begun = self.ranges.partition_point(|range| range.0 <= code);
        match (self.ranges[..begun].last(), self.standard) {
            (Some(&(_, last, width)), _) if code <= last => width,
            (_, Some(table)) => {
                standard_width(table, text).map_or(self.default, |width| f32::from(width) / 1000.0)
            }
            _ => self.default,
        }
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.ranges[..])
    }
}

fn standard_width(table: &[u16; 95], text: &str) -> Option<u16> {
    // An accent adds nothing to a letter's width, but an `i` under one is wider than with its dot.
    match text.nfd().next()? {
        'i' | 'ı' if !text.is_ascii() => Some(278),
        letter @ ' '..='~' => Some(table[letter as usize - usize::from(b' ')]),
        _ => accents::mark(text).map(|_| 333),
    }
}
