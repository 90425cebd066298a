//! TeX as MathML. The converter lets some text through unescaped, so its output is read again, and
//! only known elements and attributes are kept.

use std::collections::BTreeMap;

use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::{Element, Piece, plain};

/// In bytes. The converter calls itself for each level of nesting, so this bounds its stack.
pub(super) const LONGEST: usize = 4096;
const STACK: usize = 256 << 20;

#[rustfmt::skip]
const ELEMENTS: &[&str] = &[
    "math", "menclose", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded", "mphantom",
    "mprescripts", "mroot", "mrow", "mspace", "msqrt", "msub", "msubsup", "msup", "mtable", "mtd",
    "mtext", "mtr", "munder", "munderover",
];
#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "accent", "accentunder", "display", "displaystyle", "form", "height", "largeop", "linethickness",
    "lspace", "mathvariant", "maxsize", "minsize", "movablelimits", "rspace", "scriptlevel",
    "stretchy", "style", "symmetric", "width",
];
const STYLES: [&str; 6] = [
    "border-",
    "color",
    "justify-items",
    "math-",
    "padding-",
    "text-align",
];

/// A formula, given with its delimiters. None if it cannot be drawn.
pub(super) fn pieces(written: &str) -> Option<Vec<Piece>> {
    if written.len() > LONGEST {
        return None;
    }
    let display = match written.starts_with("$$") || written.starts_with("\\[") {
        true => MathDisplay::Block,
        false => MathDisplay::Inline,
    };
    let inner = match written.starts_with('\\') {
        true => written.get(2..written.len() - 2)?,
        false => written.trim_matches('$'),
    };
    // In a quote, each further line starts with the quote's marks.
    let is_quoted = inner
        .split('\n')
        .skip(1)
        .all(|it| it.trim_start().starts_with('>'));
    let mut lines = Vec::from_iter(inner.split('\n'));
    for line in lines.iter_mut().skip(1).filter(|_| is_quoted) {
        *line = line.trim_start_matches([' ', '\t', '>']);
    }
    let tex = lines.join("\n");
    let convert = move || {
        let converter = LatexToMathML::new(MathCoreConfig {
            // Such as `\widetilde`, which some browsers do not stretch.
            allow_unreliable_rendering: true,
            ..MathCoreConfig::default()
        })
        .ok()?;
        Some(
            converter
                .convert_with_local_state(&tex, display)
                .ok()?
                .mathml,
        )
    };
    let thread = std::thread::Builder::new().stack_size(STACK);
    rebuilt(&thread.spawn(convert).ok()?.join().ok()??)
}

fn rebuilt(mathml: &str) -> Option<Vec<Piece>> {
    let (mut reader, mut pieces, mut depth) = (Reader::from_str(mathml), Vec::new(), 0);
    reader.config_mut().expand_empty_elements = true;
    loop {
        pieces.push(match reader.read_event().ok()? {
            Event::Start(tag) => {
                depth += 1;
                Piece::Open(element(&tag)?.into())
            }
            Event::End(_) => {
                depth -= 1;
                Piece::Close
            }
            Event::Text(text) => Piece::Text(text.to_string()),
            Event::GeneralRef(name) => Piece::Text(
                quick_xml::escape::unescape(&format!("&{};", &*name))
                    .ok()?
                    .into(),
            ),
            Event::Eof => return (depth == 0).then_some(pieces),
            _ => return None,
        });
    }
}

fn element(tag: &BytesStart) -> Option<Element> {
    let known = |all: &[&'static str], name: &str| all.iter().copied().find(|it| *it == name);
    let is_harmless = |name, value: &str| {
        let is_known =
            |it: &str| it.is_empty() || STYLES.iter().any(|known| it.trim().starts_with(known));
        name != "style" || !value.contains(['(', '\\']) && value.split(';').all(is_known)
    };
    let mut attributes = BTreeMap::new();
    for attribute in tag.attributes().flatten() {
        let name = known(ATTRIBUTES, attribute.key.as_ref());
        let name = name.filter(|name| is_harmless(*name, &attribute.value));
        attributes.extend(name.map(|name| (name, attribute.value.to_string())));
    }
    let name = known(ELEMENTS, tag.name().as_ref())?;
    Some(Element {
        attributes,
        ..plain(name)
    })
}
