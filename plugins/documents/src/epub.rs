//! Reads an EPUB's chapters in their order. Each is a web page.

use std::io::Cursor;

use rbook::Epub;

use crate::{Document, MAX_TEXT, TOO_LONG, html};

const DAMAGED: &str = "it is a damaged EPUB; download it again";
const LOCKED: &str = "it is locked by DRM; use a copy without it";
const NO_TEXT: &str = "it has no text; if its pages are pictures, run OCR on them first";

pub(super) fn document(bytes: &[u8]) -> Result<Document, String> {
    let book = Epub::options()
        .skip_toc(true)
        .read(Cursor::new(bytes.to_vec()));
    let book = book.map_err(|_| DAMAGED)?;
    let (mut text, mut is_incomplete) = (String::new(), false);
    for chapter in book.spine().iter() {
        let bytes = chapter.manifest_entry().and_then(|it| it.read_bytes().ok());
        let page = bytes.and_then(|bytes| html::decoded(&bytes).ok());
        // An encrypted chapter decodes as something, but not as markup.
        match page.filter(|page| page.trim_start().starts_with('<')) {
            Some(page) => match html::fragment(&page)?.as_str() {
                "" => {}
                markdown => text.extend([markdown, "\n\n"]),
            },
            None => is_incomplete = true,
        }
        if text.len() > MAX_TEXT {
            return Err(TOO_LONG.into());
        }
    }
    // Books without DRM have this file too, for their fonts.
    if is_incomplete && book.contains_resource("/META-INF/encryption.xml") {
        return Err(LOCKED.into());
    }
    if text.pop().is_none() {
        return Err(if is_incomplete { DAMAGED } else { NO_TEXT }.into());
    }
    Ok(Document {
        is_incomplete,
        ..Document::of_markdown(text)
    })
}
