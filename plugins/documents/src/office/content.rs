//! Mends what `office_oxide` has parsed, before it is written as text.

use std::collections::HashMap;

use office_oxide::ir::{Element, InlineContent, List, Note, Section, TextSpan, VerticalAlign};

use crate::signs::Signs;

const EMU_PER_INCH: u64 = 914_400;
/// In square inches: about half of a slide or of a page's text area.
const LARGE_PICTURE: u64 = 30;
/// A slide with a large picture and less text than this, in bytes, is taken for a scan.
const LITTLE_TEXT: usize = 300;

/// Calls `visit` on each element, those in tables, lists, frames and notes included.
fn each(elements: &mut [Element], visit: &mut dyn FnMut(&mut Element)) {
    fn in_list(list: &mut List, visit: &mut dyn FnMut(&mut Element)) {
        for item in &mut list.items {
            each(&mut item.content, visit);
            item.nested.iter_mut().for_each(|it| in_list(it, visit));
        }
    }
    for element in elements {
        visit(element);
        match element {
            Element::Table(table) => {
                let cells = table.rows.iter_mut().flat_map(|it| &mut it.cells);
                cells.for_each(|cell| each(&mut cell.content, visit));
            }
            Element::List(list) => in_list(list, visit),
            Element::TextBox(frame) => each(&mut frame.content, visit),
            Element::Footnote(note) | Element::Endnote(note) => each(&mut note.content, visit),
            _ => {}
        }
    }
}

fn each_inline(elements: &mut [Element], visit: &mut dyn FnMut(&mut InlineContent)) {
    each(elements, &mut |element| match element {
        Element::Heading(heading) => heading.content.iter_mut().for_each(&mut *visit),
        Element::Paragraph(paragraph) => paragraph.content.iter_mut().for_each(&mut *visit),
        _ => {}
    });
}

pub(super) fn mend_text(section: &mut Section) {
    let notes = section.speaker_notes.iter_mut();
    for elements in [&mut section.elements].into_iter().chain(notes) {
        each_inline(elements, &mut |inline| {
            if let InlineContent::Text(span) = inline
                && let Some(signs) = span.font_name.as_deref().and_then(Signs::of)
            {
                span.text = signs.respell(&span.text);
            }
        });
    }
}

/// Takes out the parser's remarks on what it left out, which would be searched and cited as the
/// author's words. Returns whether one was about text other than a long sheet's rows.
pub(super) fn remove_remarks(section: &mut Section) -> bool {
    let (signs, mut is_incomplete) = (
        ["[skipped unreadable part", "[unreadable s", " not shown — "],
        false,
    );
    each_inline(&mut section.elements, &mut |inline| {
        let InlineContent::Text(TextSpan { text, .. }) = inline else {
            return;
        };
        let is_about_text = text.starts_with('[') && signs.iter().any(|sign| text.contains(sign));
        if is_about_text || text.starts_with("[some pictures not shown: ") {
            is_incomplete |= is_about_text && !text.ends_with(" rows]");
            text.clear();
        }
    });
    is_incomplete
}

/// Puts each footnote, endnote and comment after the paragraph that refers to it, so that it is cited
/// under its own heading and not under the last.
pub(super) fn place_notes(sections: &mut [Section]) {
    let key = |element: &Element| match element {
        Element::Footnote(note) => Some(("footnote", note.id)),
        Element::Endnote(Note {
            marker: Some(it),
            id,
            ..
        }) if it.starts_with("Comment") => Some(("comment", *id)),
        Element::Endnote(note) => Some(("endnote", note.id)),
        _ => None,
    };
    let mut notes = HashMap::new();
    for section in sections.iter_mut() {
        let own = section.elements.extract_if(.., |it| key(it).is_some());
        notes.extend(own.filter_map(|it| Some((key(&it)?, it))));
    }
    let mut count = 0;
    for section in sections.iter_mut() {
        for mut element in std::mem::take(&mut section.elements) {
            let mut own = Vec::new();
            each_inline(std::slice::from_mut(&mut element), &mut |inline| {
                let key = match inline {
                    InlineContent::FootnoteRef(it) => ("footnote", it.note_id),
                    InlineContent::EndnoteRef(it) => ("endnote", it.note_id),
                    InlineContent::CommentRef(it) => ("comment", it.comment_id),
                    _ => return,
                };
                let mut note = notes.remove(&key);
                if let Some(Element::Footnote(note) | Element::Endnote(note)) =
                    note.as_mut().filter(|_| key.0 != "comment")
                {
                    // Word numbers the two kinds apart, and may begin anew on any page, so a sign only pairs them.
                    count += 1;
                    if let Some(Element::Paragraph(first)) = note.content.first_mut() {
                        first.content.insert(
                            0,
                            InlineContent::Text(TextSpan::plain(format!("†{count} "))),
                        );
                    }
                    let vertical_align = Some(VerticalAlign::Superscript);
                    *inline = InlineContent::Text(TextSpan {
                        vertical_align,
                        ..TextSpan::plain(format!("†{count}"))
                    });
                }
                own.extend(note);
            });
            section.elements.extend([element].into_iter().chain(own));
        }
    }
    let mut rest = Vec::from_iter(notes);
    rest.sort_by_key(|it| it.0);
    if let Some(last) = sections.last_mut() {
        last.elements.extend(rest.into_iter().map(|it| it.1));
    }
}

/// Whether its words may be in a picture. A text that `flows` has no pages by which to judge, so
/// there any large picture counts.
pub(super) fn is_scan(section: &mut Section, flows: bool) -> bool {
    let (mut largest, mut text) = (None, 0);
    each(&mut section.elements, &mut |element| {
        if let Element::Image(image) = element {
            let area = image
                .display_width_emu
                .unwrap_or(0)
                .saturating_mul(image.display_height_emu.unwrap_or(0));
            largest = largest.max(Some(area / EMU_PER_INCH.pow(2)));
        }
    });
    each_inline(&mut section.elements, &mut |inline| {
        if let InlineContent::Text(span) = inline {
            text += span.text.trim().len();
        }
    });
    largest.is_some_and(|area| text == 0 || area >= LARGE_PICTURE && (flows || text < LITTLE_TEXT))
}
