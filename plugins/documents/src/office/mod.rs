//! Reads Word, PowerPoint and Excel files.
//!
//! `office_oxide` parses them. Its HTML goes through the converter for web pages, because its own
//! Markdown escapes characters, and a quotation would then differ from the document.

mod equations;
mod package;
#[cfg(test)]
mod tests;

use std::io::Cursor;

use office_oxide::ir::{DocumentIR, Element, Section};
use office_oxide::options::DamageKind;
use office_oxide::{DocumentFormat, OfficeError};

use crate::{Document, Loss, Part, Place, TOO_COMPLEX, html};

/// `office_oxide` cuts a sheet here, except when it writes Markdown itself.
const MOST_ROWS: usize = 10_000;

const DAMAGED: &str = "it is damaged, or not what its extension says; save it again";
const ENCRYPTED: &str = "it is encrypted; save a copy without the password";
const NO_TEXT: &str = "it has no text; if its words are in pictures, run OCR on them first";

pub(super) fn document(format: DocumentFormat, bytes: &[u8]) -> Result<Document, String> {
    let bytes = package::prepared(bytes).unwrap_or_else(|| bytes.to_vec());
    let file = office_oxide::Document::from_reader(Cursor::new(bytes), format).map_err(cause)?;
    let damage = file.damage();
    let mut whole = file.to_ir();
    let mut parts = Vec::new();
    let mut has_long_sheet = false;
    for (number, section) in (1..).zip(std::mem::take(&mut whole.sections)) {
        let name = section.title.clone().unwrap_or_default();
        let place = match file.format() {
            DocumentFormat::Pptx | DocumentFormat::Ppt => Some(Place::Slide(number)),
            // Whoever opens the workbook does not see it, and its author may rely on that.
            DocumentFormat::Xlsx | DocumentFormat::Xls if section.hidden => continue,
            DocumentFormat::Xlsx | DocumentFormat::Xls => Some(Place::Sheet(name.clone())),
            _ => None,
        };
        let has_picture = has_picture(&section.elements);
        let long_sheet = long_sheet(&file, &name);
        has_long_sheet |= long_sheet.is_some();
        let text = long_sheet.map_or_else(|| markdown(&mut whole, section), Ok)?;
        let loss = (has_picture && text.is_empty()).then_some(Loss::Scan);
        parts.push(Part { place, text, loss });
    }
    let is_incomplete = damage
        .iter()
        .any(|it| it.is_loss() && !(has_long_sheet && it.kind == DamageKind::Truncated));
    if parts.iter().all(|part| part.text.is_empty()) {
        return Err(if is_incomplete { DAMAGED } else { NO_TEXT }.into());
    }
    let document = match parts.iter().any(|part| part.place.is_some()) {
        true => Document::of_parts(parts),
        false => {
            let texts = parts.iter().map(|it| &*it.text).filter(|it| !it.is_empty());
            Document::of_markdown(Vec::from_iter(texts).join("\n\n") + "\n")
        }
    };
    Ok(Document {
        is_incomplete,
        ..document
    })
}

fn markdown(whole: &mut DocumentIR, mut section: Section) -> Result<String, String> {
    // It is a sheet's name, or repeats a heading.
    section.title = None;
    whole.sections = vec![section];
    // Word processors change style within words, and the marks for that would split them. Text
    // is escaped, so these can only be tags.
    let tags = ["<strong>", "</strong>", "<em>", "</em>"];
    let unstyled = tags
        .iter()
        .fold(whole.to_html(), |html, tag| html.replace(tag, ""));
    html::fragment(&unstyled)
}

/// The rows of the sheet of this name, if there are more than its section holds.
fn long_sheet(file: &office_oxide::Document, name: &str) -> Option<String> {
    let book = file.as_xlsx()?;
    let mut sheets = book.worksheets.iter();
    let at = sheets.position(|it| it.name == name && it.rows.len() > MOST_ROWS)?;
    let markdown = book.sheet_to_markdown(at)?;
    let (_heading, rows) = markdown.split_once("\n\n")?;
    Some(rows.into())
}

fn has_picture(elements: &[Element]) -> bool {
    elements.iter().any(|element| match element {
        Element::TextBox(frame) => has_picture(&frame.content),
        _ => matches!(element, Element::Image(_)),
    })
}

fn cause(error: OfficeError) -> &'static str {
    // Each format has an error of its own for these, or only words.
    let words = error.to_string().to_lowercase();
    if words.contains("encrypted") || words.contains("password") {
        ENCRYPTED
    } else if words.contains("limit exceeded") {
        TOO_COMPLEX
    } else {
        DAMAGED
    }
}
