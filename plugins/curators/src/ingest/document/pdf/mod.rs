//! Reads the text of a PDF, page by page.
//!
//! `lopdf` parses the file. Its own text extraction ignores positions and forms, which runs words
//! together and loses text, so the glyphs are placed here.

mod budget;
mod content;
mod font;
mod layout;
#[cfg(test)]
mod tests;
mod widths;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use lopdf::{DecompressError, Dictionary, Document, Error, LoadOptions, Object};

use super::{MAX_TEXT, MIB, TOO_LONG};
use budget::{MAX_STREAM, MAX_TIME, TOO_COMPLEX};
use content::Reader;

const DAMAGED: &str = "it is a damaged PDF; download or export it again";
const ENCRYPTED: &str = "it is encrypted; save a copy without the password";
const SCAN: &str = "it is a scan with no text; run OCR on it first";
const NO_TEXT: &str = "it has no text; if its words are drawn as shapes, run OCR on it first";
const UNMAPPED: &str = "its fonts do not say which letters they draw; run OCR on it first";

pub(super) fn text(bytes: &[u8]) -> Result<String, String> {
    let mut head = bytes.windows(5).take(1024);
    if !head.any(|five| five == b"%PDF-") {
        return Err("it is not a PDF; download it again or give it the right extension".into());
    }
    let bytes = bytes.to_vec();
    let (sender, receiver) = mpsc::channel();
    // A thread of its own contains the parser's panics, gives its recursion room, and can be
    // left behind if it stalls.
    thread::Builder::new()
        .name("pdf".into())
        .stack_size(64 * MIB)
        .spawn(move || sender.send(read(&bytes)))
        .map_err(|error| format!("no thread could be started to read it ({error}); try again"))?;
    let text = match receiver.recv_timeout(MAX_TIME) {
        Ok(text) => text,
        Err(RecvTimeoutError::Timeout) => Err(TOO_COMPLEX),
        Err(RecvTimeoutError::Disconnected) => Err(DAMAGED),
    };
    text.map_err(String::from)
}

fn read(bytes: &[u8]) -> Result<String, &'static str> {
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
    let mut out = String::new();
    let (mut known, mut unknown) = (0, 0);
    let (mut pictures, mut fault) = (false, None);
    for (index, id) in document.page_iter().enumerate() {
        let page = reader.page(id)?;
        for c in page.text.chars().filter(|c| !c.is_whitespace()) {
            match c {
                char::REPLACEMENT_CHARACTER => unknown += 1,
                _ => known += 1,
            }
        }
        pictures |= page.has_picture;
        fault = fault.or(page.fault);
        // The reader of the text should know what it is missing.
        let note = match page.fault {
            Some(_) => ": not all of it could be read",
            None if page.text.is_empty() => ": no text",
            None => "",
        };
        out.push_str(&format!("<!-- page {}{note} -->\n", index + 1));
        if !page.text.is_empty() {
            out.extend([&page.text, "\n"]);
        }
        out.push('\n');
        if out.len() > MAX_TEXT {
            return Err(TOO_LONG);
        }
    }
    match out.pop() {
        None => Err(DAMAGED),
        _ if unknown > known => Err(UNMAPPED),
        _ if known == 0 => Err(fault.unwrap_or(if pictures { SCAN } else { NO_TEXT })),
        _ => Ok(out),
    }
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
