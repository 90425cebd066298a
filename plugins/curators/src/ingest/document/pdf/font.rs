//! Says which text a font's codes stand for.

use std::collections::HashMap;

use encoding_rs::{BIG5, EUC_JP, EUC_KR, Encoding, GB18030, SHIFT_JIS, UTF_16BE};
use hayro_cmap::{BfString, CMap};
use lopdf::{Dictionary, Document, Object, dictionary};

use super::budget::Budget;
use super::widths::Widths;
use super::{array, dictionary, entry, name, resolve};

const UNKNOWN: &str = "\u{FFFD}";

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
    widths: Widths,
}

impl Font {
    pub fn load(document: &Document, font: &Dictionary, budget: &mut Budget) -> Self {
        let map = unpack(document, font, b"ToUnicode", budget)
            .and_then(|data| CMap::parse(&data, |_| None));
        let encoding = String::from_utf8_lossy(name(document, font, b"Encoding"));
        let composite = name(document, font, b"Subtype") == b"Type0";
        let (codes, widths) = if composite {
            let codes = national(&encoding).map_or(Codes::Numbered, Codes::Encoded);
            (codes, Widths::composite(document, font))
        } else {
            let codes = Codes::Simple(simple_codes(document, font, budget));
            (codes, Widths::simple(document, font))
        };
        // Fonts are kept until the file is read, so their memory counts too.
        budget.spend(16 * 1024 + widths.memory());
        Self {
            vertical: composite && encoding.ends_with("-V"),
            em: widths.em,
            codes,
            map,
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

fn unpack(
    document: &Document,
    owner: &Dictionary,
    key: &[u8],
    budget: &mut Budget,
) -> Option<Vec<u8>> {
    budget
        .unpack(entry(document, owner, key)?.as_stream().ok()?)
        .ok()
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

fn simple_codes(document: &Document, font: &Dictionary, budget: &mut Budget) -> Vec<String> {
    let custom = dictionary(document, font, b"Encoding");
    let base = match custom {
        Some(custom) => name(document, custom, b"BaseEncoding"),
        None => name(document, font, b"Encoding"),
    };
    let mut names = HashMap::new();
    if base.is_empty()
        && let Some(descriptor) = dictionary(document, font, b"FontDescriptor")
        && let Some(program) = unpack(document, descriptor, b"FontFile", budget)
    {
        names = built_in_names(&program);
    }
    let mut code = 0;
    for item in custom.map_or(&[][..], |custom| array(document, custom, b"Differences")) {
        match resolve(document, item) {
            Object::Integer(next) => code = *next,
            Object::Name(glyph) => {
                if let Ok(code) = u8::try_from(code) {
                    names.insert(code, String::from_utf8_lossy(glyph).into_owned());
                }
                code = code.saturating_add(1);
            }
            _ => {}
        }
    }
    let base: &[u8] = match base {
        b"WinAnsiEncoding" | b"MacRomanEncoding" | b"MacExpertEncoding" => base,
        _ => b"StandardEncoding",
    };
    (0..=u8::MAX)
        .map(|code| match names.get(&code) {
            Some(glyph) => named_text(document, glyph, code),
            None => look_up(document, Object::Name(base.into()), code),
        })
        .map(|text| text.unwrap_or_else(|| UNKNOWN.into()))
        .collect()
}

/// The encoding in the header of a Type 1 font, which is all that older TeX files have.
fn built_in_names(program: &[u8]) -> HashMap<u8, String> {
    let header = String::from_utf8_lossy(&program[..program.len().min(16 * 1024)]);
    let definition = |text: &str| {
        let (code, rest) = text.split_once('/')?;
        let glyph = rest.split_whitespace().next()?;
        Some((code.trim().parse().ok()?, glyph.to_owned()))
    };
    header.split("dup ").filter_map(definition).collect()
}

/// Reads glyph names such as `eacute`, `uni00E9`, `f_i` and `a.sc`.
fn named_text(document: &Document, glyph: &str, code: u8) -> Option<String> {
    // TeX's bitmap fonts name each glyph after its code.
    if glyph == format!("a{code}") && code.is_ascii_graphic() {
        return Some(char::from(code).into());
    }
    let part_text = |part: &str| {
        let digits = part.strip_prefix("uni").or(part.strip_prefix('u'));
        if let Some(point) = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
            return char::from_u32(point).map(String::from);
        }
        // Code 0 has no text in the encoding that an unknown name falls back to.
        let differences = vec![0.into(), Object::Name(part.into())];
        look_up(
            document,
            dictionary! { "Differences" => differences }.into(),
            0,
        )
    };
    glyph
        .split('.')
        .next()?
        .split('_')
        .take(8)
        .map(part_text)
        .collect()
}

/// Reaches the tables of `lopdf`, which it offers only through a font.
///
/// Given the real font, it would discard the whole encoding over one unknown glyph name.
fn look_up(document: &Document, encoding: Object, code: u8) -> Option<String> {
    let font = dictionary! { "Type" => "Font", "Encoding" => encoding };
    let text = font
        .get_font_encoding(document)
        .ok()?
        .bytes_to_string(&[code]);
    text.ok().filter(|text| !text.is_empty())
}
