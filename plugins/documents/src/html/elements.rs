//! What HTML's elements and attributes mean to a reader.

use html5gum::State;

use super::formula::local;
use super::{Tag, attribute};
use crate::numerals::Numerals;

fn is_in(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub(super) fn is_void(name: &str) -> bool {
    matches!(
        name,
        "br" | "img"
            | "hr"
            | "meta"
            | "link"
            | "input"
            | "area"
            | "base"
            | "col"
            | "embed"
            | "frame"
            | "param"
            | "source"
            | "track"
            | "wbr"
    )
}

pub(super) fn is_block(name: &str) -> bool {
    matches!(
        name,
        "p" | "div"
            | "li"
            | "ul"
            | "ol"
            | "h1"
            | "h2"
            | "h3"
            | "h4"
            | "h5"
            | "h6"
            | "table"
            | "pre"
            | "blockquote"
            | "dl"
            | "dt"
            | "dd"
            | "hr"
            | "address"
            | "article"
            | "aside"
            | "caption"
            | "center"
            | "details"
            | "fieldset"
            | "figcaption"
            | "figure"
            | "footer"
            | "form"
            | "header"
            | "legend"
            | "main"
            | "menu"
            | "nav"
            | "section"
            | "summary"
            | "xmp"
    )
}

/// How to read the content of an element in which `<` starts no tag.
pub(super) fn raw_state(name: &str) -> Option<State> {
    match name {
        "title" | "textarea" => Some(State::RcData),
        "script" => Some(State::ScriptData),
        "style" | "iframe" | "noembed" | "xmp" => Some(State::RawText),
        _ => None,
    }
}

/// Elements whose content is never prose.
pub(super) fn is_machinery(name: &str) -> bool {
    matches!(
        name,
        "script"
            | "style"
            | "svg"
            | "template"
            | "iframe"
            | "noembed"
            | "rp"
            | "select"
            | "datalist"
            | "textarea"
            | "canvas"
            | "audio"
            | "video"
            | "annotation"
            | "annotation-xml"
    )
}

/// MathJax 2 keeps a formula's source in a script, beside what it drew from it.
pub(super) fn is_formula(name: &str, tag: &Tag) -> bool {
    local(name) == "math" || (name == "script" && attribute(tag, "type").starts_with("math/tex"))
}

pub(super) fn is_drawn_formula(tag: &Tag) -> bool {
    let id = attribute(tag, "id");
    is_in(&attribute(tag, "class"), "MathJax_Preview")
        || (id.starts_with("MathJax-Element-") && id.ends_with("-Frame"))
}

/// Elements that are hidden, or that serve the site rather than the page.
pub(super) fn is_furniture(name: &str, tag: &Tag) -> bool {
    if tag.attributes.is_empty() {
        return matches!(name, "nav" | "dialog");
    }
    let style = attribute(tag, "style")
        .to_ascii_lowercase()
        .replace(' ', "");
    let roles = "navigation banner contentinfo search menu menubar toolbar dialog";
    // A closed tab is hidden too, but it is part of the page.
    let hidden = (tag.attributes.contains_key(&b"hidden"[..])
        && attribute(tag, "hidden") != "until-found")
        || style.contains("display:none")
        // A formula is often a picture hidden from screen readers, with its source as `alt`.
        || (attribute(tag, "aria-hidden") == "true" && name != "img");
    matches!(name, "nav" | "dialog")
        || is_in(roles, &attribute(tag, "role"))
        || is_in(&attribute(tag, "class"), "headerlink")
        || (hidden && attribute(tag, "role") != "tabpanel")
}

pub(super) fn numerals(list: &Tag) -> Numerals {
    match &*attribute(list, "type") {
        kind @ ("a" | "A") => Numerals::Letters { upper: kind == "A" },
        kind @ ("i" | "I") => Numerals::Roman { upper: kind == "I" },
        _ => Numerals::Decimal,
    }
}

/// The first that the element itself names. Word saves pages so, with Greek letters in Symbol.
pub(super) fn font_family(tag: &Tag) -> Option<String> {
    let (face, style) = (attribute(tag, "face"), attribute(tag, "style"));
    let styled = style
        .split(';')
        .find_map(|it| it.trim().strip_prefix("font-family:"));
    let first = styled
        .unwrap_or(&face)
        .split(',')
        .next()?
        .trim()
        .trim_matches(['"', '\'']);
    (!first.is_empty()).then(|| first.into())
}

pub(super) fn is_note_mark(tag: &Tag) -> bool {
    is_in(&attribute(tag, "epub:type"), "noteref") || attribute(tag, "role") == "doc-noteref"
}

/// A link's or picture's address, unless it means nothing away from the page.
pub(super) fn target(address: &str) -> Option<String> {
    let address = address.trim().replace(['\n', '\t'], "");
    let scheme = address.split_once(':').map_or("", |(scheme, _)| scheme);
    let is_inline = is_in("javascript data blob", &scheme.to_ascii_lowercase());
    if address.is_empty() || address.starts_with('#') || is_inline {
        return None;
    }
    Some(if address.contains([' ', '(', ')']) {
        format!("<{address}>")
    } else {
        address
    })
}

/// The language that a highlighter's class names.
pub(super) fn language(tag: &Tag) -> Option<String> {
    attribute(tag, "class")
        .split_whitespace()
        .find_map(|class| {
            class
                .strip_prefix("language-")
                .or(class.strip_prefix("lang-"))
        })
        .map(|name| name.replace('`', ""))
}
