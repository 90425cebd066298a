//! Reads Word, PowerPoint and Excel files.
//!
//! `office_oxide` parses them. Its HTML goes through the converter for web pages, because its own
//! Markdown escapes characters, and a quotation would then differ from the document. Where it would
//! change a fact, `package` mends the file beforehand, or `content` and `sheets` mend the result.

mod content;
mod equations;
mod numbering;
mod package;
mod rewrite;
mod sheets;
#[cfg(test)]
mod tests;
mod word;

use std::io::Cursor;

use office_oxide::ir::{DocumentIR, Section};
use office_oxide::{DocumentFormat, OfficeError};

use crate::{Document, Loss, Part, Place, TOO_COMPLEX, html};

const DAMAGED: &str = "it is damaged, or not what its extension says; save it again";
const ENCRYPTED: &str = "it is encrypted; save a copy without the password";
const NO_TEXT: &str = "it has no text; if its words are in pictures, run OCR on them first";
const LEGACY: &str = "it is in the format of Office 97; save it as DOCX, PPTX or XLSX";

pub(super) fn document(format: DocumentFormat, bytes: &[u8]) -> Result<Document, String> {
    let bytes = package::prepared(bytes).unwrap_or_else(|| bytes.to_vec());
    let file = office_oxide::Document::from_reader(Cursor::new(bytes), format).map_err(cause)?;
    let (damage, mut whole) = (file.damage(), file.to_ir());
    let mut sections = std::mem::take(&mut whole.sections);
    if file.format() == DocumentFormat::Docx {
        content::place_notes(&mut sections);
    }
    let (mut parts, mut is_incomplete) = (Vec::new(), damage.iter().any(|it| it.is_loss()));
    for (at, mut section) in sections.into_iter().enumerate() {
        let place = match file.format() {
            DocumentFormat::Docx => None,
            DocumentFormat::Pptx => Some(Place::Slide(at as u32 + 1)),
            // Whoever opens the workbook does not see it, and its author may rely on that.
            DocumentFormat::Xlsx if section.hidden => continue,
            DocumentFormat::Xlsx => Some(Place::Sheet(section.title.clone().unwrap_or_default())),
            _ => return Err(LEGACY.into()),
        };
        if let Some(book) = file.as_xlsx() {
            sheets::mend(book, &mut section);
        }
        content::mend_text(&mut section);
        is_incomplete |= content::remove_remarks(&mut section);
        let slide = file.as_pptx().and_then(|deck| deck.slides.get(at));
        let loss = match slide.and_then(|it| it.parse_error.as_ref()) {
            Some(_) => Some(Loss::Damaged),
            None => content::is_scan(&mut section, place.is_none()).then_some(Loss::Scan),
        };
        let text = markdown(&mut whole, section)?;
        let loss = loss.or(text
            .contains(char::REPLACEMENT_CHARACTER)
            .then_some(Loss::UnknownLetters));
        parts.push(Part { place, text, loss });
    }
    if parts.iter().all(|part| part.text.is_empty()) {
        return Err(if is_incomplete { DAMAGED } else { NO_TEXT }.into());
    }
    if parts.iter().all(|part| part.place.is_none()) {
        let texts = parts.iter().map(|it| &*it.text).filter(|it| !it.is_empty());
        let text = Vec::from_iter(texts).join("\n\n") + "\n";
        let loss = parts.iter().find_map(|it| it.loss);
        parts = vec![Part {
            place: None,
            text,
            loss,
        }];
    }
    Ok(Document {
        is_incomplete,
        ..Document::of_parts(parts)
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
