//! Says which text each byte of a one-byte font stands for, where the file has no map to Unicode.

use std::collections::HashMap;

use lopdf::{Dictionary, Document, Object};
use pdf_encoding::{
    MACEXPERT, MACROMAN, STANDARD, SYMBOL, WINANSI, ZDINGBAT, glyphname_to_unicode,
};
use ttf_parser::{Face, cff};

use super::budget::Budget;
use super::{array, dictionary, name, resolve};

pub(super) const UNKNOWN: &str = "\u{FFFD}";

/// A font that draws signs at the codes of letters. Its name alone tells which.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signs {
    Symbol,
    Dingbats,
    Wingdings,
    Other,
}

impl Signs {
    pub fn of(document: &Document, font: &Dictionary) -> Option<Self> {
        let full = String::from_utf8_lossy(name(document, font, b"BaseFont")).replace(' ', "");
        // As in `ABCDEF+Symbol,Bold`.
        let family = full.rsplit('+').next()?.split([',', '-']).next()?;
        match family {
            "Symbol" | "SymbolMT" | "StandardSymL" | "StandardSymbolsPS" => Some(Self::Symbol),
            "ZapfDingbats" | "ZapfDingbatsITC" | "Dingbats" | "D050000L" => Some(Self::Dingbats),
            "Wingdings" => Some(Self::Wingdings),
            "Wingdings2" | "Wingdings3" | "Webdings" => Some(Self::Other),
            _ => None,
        }
    }

    pub fn at(self, code: u8) -> Option<char> {
        match (self, code) {
            (_, b' ') => Some(' '),
            (Self::Symbol, _) => SYMBOL.get(code),
            (Self::Dingbats, _) => ZDINGBAT.get(code),
            // The bullets, arrows and ticks that word processors offer.
            (Self::Wingdings, 0x6C | 0x9F) => Some('•'),
            (Self::Wingdings, 0x6E | 0xA7) => Some('▪'),
            (Self::Wingdings, 0x6F | 0x71 | 0xA8) => Some('☐'),
            (Self::Wingdings, 0x76) => Some('❖'),
            (Self::Wingdings, 0xD8) => Some('➢'),
            (Self::Wingdings, 0xDF) => Some('←'),
            (Self::Wingdings, 0xE0 | 0xE8) => Some('→'),
            (Self::Wingdings, 0xFB) => Some('✗'),
            (Self::Wingdings, 0xFC) => Some('✓'),
            (Self::Wingdings, 0x78 | 0xFD) => Some('☒'),
            (Self::Wingdings, 0xFE) => Some('☑'),
            _ => None,
        }
    }
}

/// The text for each of the 256 codes.
pub(super) fn texts(document: &Document, font: &Dictionary, budget: &mut Budget) -> Vec<String> {
    let custom = dictionary(document, font, b"Encoding");
    let base = match custom {
        Some(custom) => name(document, custom, b"BaseEncoding"),
        None => name(document, font, b"Encoding"),
    };
    let signs = Signs::of(document, font);
    let mut names = HashMap::new();
    if base.is_empty() && signs.is_none_or(|signs| signs == Signs::Symbol) {
        names = built_in_names(document, font, budget).unwrap_or_default();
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
    let table = match base {
        b"WinAnsiEncoding" => &WINANSI,
        b"MacRomanEncoding" => &MACROMAN,
        b"MacExpertEncoding" => &MACEXPERT,
        _ => &STANDARD,
    };
    let text = |code| match (names.get(&code), signs) {
        // TeX's bitmap fonts name each glyph after its code.
        (Some(glyph), None) if *glyph == format!("a{code}") && code.is_ascii_graphic() => {
            Some(char::from(code).into())
        }
        (Some(glyph), None | Some(Signs::Symbol)) => named_text(glyph),
        (Some(glyph), Some(signs)) => named_text(glyph).or_else(|| {
            // A dingbat's name is only a number, so a moved one cannot be told.
            let is_in_place = built_in_names(document, font, budget)?.get(&code) == Some(glyph);
            signs.at(code).filter(|_| is_in_place).map(String::from)
        }),
        (None, Some(signs)) => signs.at(code).map(String::from),
        // Windows draws a bullet for the codes that it leaves unused.
        (None, None) if base == b"WinAnsiEncoding" && code == 0x7F => Some("•".into()),
        // The standard table has a no-break space and a soft hyphen for these.
        (None, None) if matches!(code, b' ' | b'-') => Some(char::from(code).into()),
        (None, None) => table.get(code).map(String::from),
    };
    let texts = (0..=u8::MAX).map(text);
    texts.map(|it| it.unwrap_or(UNKNOWN.into())).collect()
}

/// The encoding inside an embedded font, which is all that many files from TeX have.
fn built_in_names(
    document: &Document,
    font: &Dictionary,
    budget: &mut Budget,
) -> Option<HashMap<u8, String>> {
    let descriptor = dictionary(document, font, b"FontDescriptor")?;
    if let Some(program) = budget.unpack_entry(document, descriptor, b"FontFile") {
        let header = String::from_utf8_lossy(&program[..program.len().min(16 * 1024)]);
        let definition = |text: &str| {
            let (code, rest) = text.split_once('/')?;
            let glyph = rest.split_whitespace().next()?;
            Some((code.trim().parse().ok()?, glyph.to_owned()))
        };
        return Some(header.split("dup ").filter_map(definition).collect());
    }
    let program = budget.unpack_entry(document, descriptor, b"FontFile3")?;
    let compact =
        cff::Table::parse(&program).or_else(|| Face::parse(&program, 0).ok()?.tables().cff)?;
    let named = |code| {
        let glyph = compact.glyph_index(code).filter(|glyph| glyph.0 > 0)?;
        Some((code, compact.glyph_name(glyph)?.to_owned()))
    };
    Some((0..=u8::MAX).filter_map(named).collect())
}

/// Reads glyph names such as `eacute`, `uni00E9`, `f_i` and `a.sc`.
fn named_text(glyph: &str) -> Option<String> {
    let part_text = |part: &str| {
        if let Some(text) = glyphname_to_unicode(part).or_else(|| from_tex(part)) {
            return Some(text.to_owned());
        }
        let digits = part.strip_prefix("uni").or(part.strip_prefix('u'))?;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?).map(String::from)
    };
    let parts = glyph.split('.').next()?.split('_');
    parts.take(8).map(part_text).collect()
}

/// The common names in TeX's maths fonts that Adobe's list lacks.
fn from_tex(glyph: &str) -> Option<&'static str> {
    let sizes = [
        "big", "Big", "bigg", "Bigg", "text", "display", "wide", "wider", "widest",
    ];
    let sized = sizes.iter().find_map(|size| glyph.strip_suffix(size));
    Some(match sized.unwrap_or(glyph) {
        "negationslash" => "\u{338}",
        "prime" => "′",
        "bardbl" | "vextenddouble" => "‖",
        "vextendsingle" => "|",
        "angbracketleft" => "⟨",
        "angbracketright" => "⟩",
        "floorleft" => "⌊",
        "floorright" => "⌋",
        "ceilingleft" => "⌈",
        "ceilingright" => "⌉",
        "lessmuch" => "≪",
        "greatermuch" => "≫",
        "lessorequalslant" => "≤",
        "greaterorequalslant" => "≥",
        "similarequal" => "≃",
        "epsilon1" => "ϵ",
        "rho1" => "ϱ",
        "pi1" => "ϖ",
        "lscript" => "ℓ",
        "arrowhookleft" => "↪",
        "arrowhookright" => "↩",
        "star" => "⋆",
        "check" => "✓",
        "square" => "□",
        "circlecopyrt" => "○",
        "visiblespace" => "␣",
        "hat" => "ˆ",
        _ => return glyphname_to_unicode(sized?),
    })
}
