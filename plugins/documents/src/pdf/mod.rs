//! Reads the text of a PDF, page by page.
//!
//! `lopdf` parses the file. Its own text extraction ignores positions and forms, which runs words
//! together and loses text, so the glyphs are placed here.

mod accents;
mod annotation;
mod budget;
mod content;
mod encoding;
mod font;
mod glyph;
mod layout;
mod overprint;
mod state;
#[cfg(test)]
mod tests;
mod widths;
mod words;

use lopdf::{DecompressError, Dictionary, Document, Error, LoadOptions, Object};

use super::{Loss, MAX_TEXT, Part, Place, TOO_COMPLEX, TOO_LONG};
use budget::MAX_STREAM;
use content::{Page, Reader};

const DAMAGED: &str = "it is a damaged PDF; download or export it again";
const ENCRYPTED: &str = "it is encrypted; save a copy without the password";
const SCAN: &str = "it is a scan with no text; run OCR on it first";
const NO_TEXT: &str = "it has no text; if its words are drawn as shapes, run OCR on it first";
const UNMAPPED: &str = "its fonts do not say which letters they draw; run OCR on it first";

pub(super) fn document(bytes: &[u8]) -> Result<crate::Document, String> {
    let mut head = bytes.windows(5).take(1024);
    if !head.any(|five| five == b"%PDF-") {
        return Err("it is not a PDF; download it again or give it the right extension".into());
    }
    read(bytes).map_err(String::from)
}

fn read(bytes: &[u8]) -> Result<crate::Document, &'static str> {
    let options = LoadOptions::with_max_decompressed_size(MAX_STREAM);
    let document =
        Document::load_mem_with_options(bytes, options).map_err(|error| match error {
            Error::InvalidPassword
            | Error::Decryption(_)
            | Error::UnsupportedSecurityHandler(_) => ENCRYPTED,
            Error::Decompress(DecompressError::MemoryLimitExceeded { .. }) => TOO_COMPLEX,
            _ => DAMAGED,
        })?;
    // Loading removes this entry from a file that opens without a password.
    if document.trailer.has(b"Encrypt") {
        return Err(ENCRYPTED);
    }
    let mut reader = Reader::new(&document);
    let (mut parts, mut length) = (Vec::new(), 0);
    let (mut known, mut unknown) = (0, 0);
    let (mut pictures, mut fault) = (false, None);
    for (number, id) in (1..).zip(document.page_iter()) {
        let page = reader.page(id)?;
        for c in page.text.chars().filter(|c| !c.is_whitespace()) {
            match c {
                char::REPLACEMENT_CHARACTER => unknown += 1,
                _ => known += 1,
            }
        }
        pictures |= page.has_picture;
        fault = fault.or(page.fault);
        length += page.text.len();
        if length > MAX_TEXT {
            return Err(TOO_LONG);
        }
        parts.push(Part {
            place: Some(Place::Page(number)),
            loss: loss(&page),
            text: page.text,
        });
    }
    // A damaged branch of the page tree hides all the pages under it.
    let tree = top_level(&document, b"Pages");
    let count = tree.and_then(|tree| entry(&document, tree, b"Count")?.as_i64().ok());
    let count = count.and_then(|count| usize::try_from(count).ok());
    let lost_pages = count.unwrap_or(0).saturating_sub(parts.len());
    match parts.len() {
        0 => Err(DAMAGED),
        _ if unknown > known => Err(UNMAPPED),
        _ if known == 0 => Err(fault.unwrap_or(if pictures { SCAN } else { NO_TEXT })),
        _ => Ok(crate::Document {
            lost_pages,
            is_markdown: false,
            ..crate::Document::of_parts(parts)
        }),
    }
}

fn loss(page: &Page) -> Option<Loss> {
    // A scanner or an archive may print a line or two of its own on a scan. A scan that has been
    // through OCR has its words as invisible text.
    let is_covered = page.share_of_pictures > 0.5 && page.text.len() < 300;
    if page.fault.is_some() {
        Some(Loss::Damaged)
    } else if page.text.contains(char::REPLACEMENT_CHARACTER) {
        Some(Loss::UnknownLetters)
    } else if is_covered && !page.has_invisible_text || page.has_picture && page.text.is_empty() {
        Some(Loss::Scan)
    } else {
        // A line of words takes hundreds of curves, and a frame or a logo fewer.
        (page.text.is_empty() && page.curves > 100).then_some(Loss::Drawn)
    }
}

/// The dictionary under a key of the file's catalogue.
fn top_level<'a>(document: &'a Document, key: &[u8]) -> Option<&'a Dictionary> {
    dictionary(document, document.catalog().ok()?, key)
}

/// What a page or a field has under a key, or else its nearest ancestor.
fn inherited<'a>(document: &'a Document, owner: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
    let parent = |node: &&'a Dictionary| dictionary(document, node, b"Parent");
    // The limit is for a tree that loops.
    let mut line = std::iter::successors(Some(owner), parent).take(256);
    line.find_map(|node| entry(document, node, key))
}

/// The object that a key holds or refers to.
fn entry<'a>(document: &'a Document, owner: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
    owner.get_deref(key, document).ok()
}

fn resolve<'a>(document: &'a Document, object: &'a Object) -> &'a Object {
    document.dereference(object).map_or(object, |found| found.1)
}

fn dictionary<'a>(
    document: &'a Document,
    owner: &'a Dictionary,
    key: &[u8],
) -> Option<&'a Dictionary> {
    entry(document, owner, key)?.as_dict().ok()
}

/// The items of the array under a key; none if there is no such array.
fn array<'a>(document: &'a Document, owner: &'a Dictionary, key: &[u8]) -> &'a [Object] {
    match entry(document, owner, key) {
        Some(Object::Array(items)) => items,
        _ => &[],
    }
}

/// The name under a key; empty if there is none.
fn name<'a>(document: &'a Document, owner: &'a Dictionary, key: &[u8]) -> &'a [u8] {
    match entry(document, owner, key) {
        Some(Object::Name(name)) => name,
        _ => &[],
    }
}
