//! Writes out what a Word file only describes: its clause numbers, ruby and aligning tabs.

use quick_xml::Reader;
use quick_xml::escape::escape;
use quick_xml::events::{BytesStart, Event};

use super::numbering::{Counters, Numbering};
use super::rewrite::{attribute, inner, rewrite, texts};

/// None if it has none of these.
pub(super) fn rewritten(xml: &str, numbering: &Numbering) -> Option<String> {
    let mut counters = Counters::default();
    rewrite(xml, |reader, event| {
        let (Event::Start(tag) | Event::Empty(tag)) = event else {
            return None;
        };
        let name = tag.name();
        let w = name.as_ref().strip_suffix(tag.local_name().as_ref())?;
        match (tag.local_name().as_ref(), matches!(event, Event::Start(_))) {
            ("ptab", false) => Some(format!("<{w}tab/>")),
            ("ruby", true) => Some(format!("<{w}t>{}</{w}t>", ruby(&inner(reader, tag)?))),
            ("pPr", true) => numbered(reader, tag, w, numbering, &mut counters),
            // It repeats a text box for older programs, and its clauses must not count twice.
            ("Fallback", true) => reader.read_to_end(name).ok().and(None),
            _ => None,
        }
    })
}

/// The word, and its reading in brackets.
fn ruby(xml: &str) -> String {
    let (reading, base) = xml.split_at(
        xml.find("rubyBase")
            .and_then(|at| xml[..at].rfind('<'))
            .unwrap_or(0),
    );
    let [reading, base] = [reading, base].map(|it| String::from_iter(texts(it).map(str::trim)));
    format!("{base}({reading})")
}

/// A numbered paragraph's properties without their list, and after them its number as text.
fn numbered(
    reader: &mut Reader<&[u8]>,
    tag: &BytesStart<'_>,
    w: &str,
    numbering: &Numbering,
    counters: &mut Counters,
) -> Option<String> {
    let properties = inner(reader, tag)?;
    let (mut style, mut list, mut level, mut is_deleted) = (None, None, None, false);
    let without_list = rewrite(&properties, |reader, event| {
        let (Event::Start(tag) | Event::Empty(tag)) = event else {
            return None;
        };
        match tag.local_name().as_ref() {
            "pStyle" => style = attribute(tag, "val"),
            "numId" => list = attribute(tag, "val").and_then(|it| it.parse().ok()),
            "ilvl" => level = attribute(tag, "val").and_then(|it| it.parse().ok()),
            "del" | "moveFrom" => is_deleted = true,
            // It holds what they were before a tracked change.
            "pPrChange" if matches!(event, Event::Start(_)) => {
                return reader.read_to_end(tag.name()).ok().map(|_| String::new());
            }
            _ => {}
        }
        (tag.local_name().as_ref() == "numId" && matches!(event, Event::Empty(_)))
            .then(|| format!(r#"<{w}numId {w}val="0"/>"#))
    });
    let has_own = list.is_some();
    let styled = style.and_then(|it| numbering.of_style(it));
    let list = list.or(styled.as_ref().map(|it| it.num_id))?;
    let level = level.or(styled.map(|it| it.ilvl)).unwrap_or(0);
    let label = match is_deleted {
        true => String::new(),
        false => numbering.next(counters, list, level)?,
    };
    let none = if has_own {
        String::new()
    } else {
        format!(r#"<{w}numPr><{w}numId {w}val="0"/></{w}numPr>"#)
    };
    let (properties, label) = (without_list.unwrap_or(properties), escape(&label));
    Some(format!(
        r#"<{w}pPr>{properties}{none}</{w}pPr><{w}r><{w}t xml:space="preserve">{label} </{w}t></{w}r>"#
    ))
}
