//! Says which text a font's codes stand for.

use encoding_rs::{BIG5, EUC_JP, EUC_KR, Encoding, GB18030, SHIFT_JIS, UTF_16BE};
use hayro_cmap::{BfString, CMap};
use lopdf::{Dictionary, Document};

use super::budget::Budget;
use super::encoding::{self, UNKNOWN};
use super::name;
use super::widths::Widths;
use crate::signs::Signs;

#[derive(Default)]
enum Codes {
    /// One byte each, with the text for each value.
    Simple(Vec<String>),
    /// Text in a national encoding or in UTF-16.
    Encoded(&'static Encoding),
    /// Two bytes each, which mean nothing without a map.
    #[default]
    Numbered,
}

#[derive(Default)]
pub(super) struct Font {
    pub vertical: bool,
    /// The height of its letters when its size is one.
    pub em: f32,
    codes: Codes,
    map: Option<CMap>,
    signs: Option<Signs>,
    widths: Widths,
}

impl Font {
    pub fn load(document: &Document, font: &Dictionary, budget: &mut Budget) -> Self {
        let map = budget
            .unpack_entry(document, font, b"ToUnicode")
            .and_then(|data| CMap::parse(&data, |_| None));
        let encoding = String::from_utf8_lossy(name(document, font, b"Encoding"));
        let composite = name(document, font, b"Subtype") == b"Type0";
        let (codes, widths) = if composite {
            let codes = national(&encoding).map_or(Codes::Numbered, Codes::Encoded);
            (codes, Widths::composite(document, font))
        } else {
            let codes = Codes::Simple(encoding::texts(document, font, budget));
            (codes, Widths::simple(document, font))
        };
        // Fonts are kept until the file is read, so their memory counts too.
        budget.spend(16 * 1024 + widths.memory());
        Self {
            vertical: composite && encoding.ends_with("-V"),
            em: widths.em,
            codes,
            map,
            signs: encoding::signs(document, font),
            widths,
        }
    }

    /// Cuts a string into the codes of its glyphs.
    pub fn codes<'a>(&self, mut bytes: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        std::iter::from_fn(move || {
            let length = match (&self.codes, bytes) {
                (Codes::Simple(_), _) => 1,
                (&Codes::Encoded(e), [0xD8..=0xDB, ..]) if e == UTF_16BE => 4,
                (&Codes::Encoded(e), [..=0x80, ..]) if e != UTF_16BE => 1,
                (&Codes::Encoded(e), [0xA0..=0xDF, ..]) if e == SHIFT_JIS => 1,
                (&Codes::Encoded(e), [_, b'0'..=b'9', ..]) if e == GB18030 => 4,
                _ => 2,
            };
            bytes.split_off(..length)
        })
    }

    /// A glyph's text, and its width in ems.
    pub fn glyph(&self, code: &[u8]) -> (String, f32) {
        let number = code.iter().fold(0, |all, &byte| all << 8 | u32::from(byte));
        let mapped = self.map.as_ref().and_then(|m| m.lookup_bf_string(number));
        let text = match (mapped, &self.codes) {
            // Word processors give a sign its code in the font, moved to Unicode's private area.
            (Some(BfString::Char(c @ '\u{F020}'..='\u{F0FF}')), _) => {
                let sign = self.signs.and_then(|signs| signs.at(c as u8));
                // The pieces of large brackets have only private codes.
                let sign = sign.filter(|it| !matches!(it, '\u{E000}'..='\u{F8FF}'));
                sign.map_or(UNKNOWN.into(), String::from)
            }
            // Symbol has no Latin letters, so this too is only the sign's code.
            (Some(BfString::Char(c)), _)
                if c.is_ascii_alphabetic() && self.signs == Some(Signs::Symbol) =>
            {
                Signs::Symbol.respell(&c.to_string())
            }
            (Some(BfString::Char(c)), _) if c != '\0' => c.into(),
            (Some(BfString::String(text)), _) => text,
            (_, Codes::Simple(texts)) => texts[number as usize].clone(),
            (_, Codes::Encoded(encoding)) => encoding.decode_without_bom_handling(code).0.into(),
            (_, Codes::Numbered) => UNKNOWN.into(),
        };
        let width = match self.codes {
            // Their widths go by glyph numbers, which only Adobe's large tables would give.
            Codes::Encoded(_) if text.is_ascii() => 0.5,
            Codes::Encoded(_) => 1.0,
            _ => self.widths.of(number, &text),
        };
        (text, width)
    }
}

/// The encoding behind one of the CMaps that PDF readers are expected to know.
fn national(cmap: &str) -> Option<&'static Encoding> {
    [
        ("UCS2", UTF_16BE),
        ("UTF16", UTF_16BE),
        ("RKSJ", SHIFT_JIS),
        ("GBK", GB18030),
        ("GB-EUC", GB18030),
        ("GBpc", GB18030),
        ("B5", BIG5),
        ("KSC", EUC_KR),
        ("EUC", EUC_JP),
    ]
    .into_iter()
    .find_map(|(part, encoding)| cmap.contains(part).then_some(encoding))
}
