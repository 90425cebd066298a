//! Says which text each byte of a one-byte font stands for, where the file has no map to Unicode.

use std::collections::HashMap;

use lopdf::{Dictionary, Document, Object};
use pdf_encoding::{MACEXPERT, MACROMAN, STANDARD, WINANSI, glyphname_to_unicode};
use ttf_parser::{Face, cff};

use super::budget::Budget;
use super::{array, dictionary, name, resolve};
use crate::signs::Signs;

pub(super) const UNKNOWN: &str = "\u{FFFD}";

pub(super) fn signs(document: &Document, font: &Dictionary) -> Option<Signs> {
    let full = String::from_utf8_lossy(name(document, font, b"BaseFont"));
    // As in `ABCDEF+Symbol,Bold`.
    Signs::of(full.rsplit('+').next()?.split([',', '-']).next()?)
}

/// The text for each of the 256 codes.
pub(super) fn texts(document: &Document, font: &Dictionary, budget: &mut Budget) -> Vec<String> {
    let custom = dictionary(document, font, b"Encoding");
    let base = match custom {
        Some(custom) => name(document, custom, b"BaseEncoding"),
        None => name(document, font, b"Encoding"),
    };
    let signs = signs(document, font);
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
