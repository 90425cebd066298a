//! Rewrites the parts of an Office file that `office_oxide` would misread.

use std::io::{Cursor, Read, Write};

use quick_xml::Reader;
use quick_xml::events::Event;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::equations;
use crate::MIB;

/// A part that unpacks to more is left to the parser, which has limits of its own.
const MAX_PART: u64 = 256 * MIB as u64;

/// None if it needs no change, or is no ZIP file.
pub(super) fn prepared(package: &[u8]) -> Option<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(package)).ok()?;
    let mut changed = Vec::new();
    for at in 0..archive.len() {
        changed.extend(rewritten_part(&mut archive, at).map(|part| (at, part)));
    }
    if changed.is_empty() {
        return None;
    }
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut changed = changed.into_iter().peekable();
    for at in 0..archive.len() {
        match changed.next_if(|it| it.0 == at) {
            Some((_, (name, xml))) => {
                writer.start_file(name, stored).ok()?;
                writer.write_all(xml.as_bytes()).ok()?;
            }
            None => writer.raw_copy_file(archive.by_index_raw(at).ok()?).ok()?,
        }
    }
    Some(writer.finish().ok()?.into_inner())
}

/// Its name and new content, if it needs a change.
fn rewritten_part(archive: &mut ZipArchive<Cursor<&[u8]>>, at: usize) -> Option<(String, String)> {
    let part = archive.by_index(at).ok()?;
    let name = part.name().ok()?.into_owned();
    let is_comments = name.starts_with("xl/comments");
    if !name.ends_with(".xml") || name.starts_with("xl/") && !is_comments || part.size() > MAX_PART
    {
        return None;
    }
    let mut xml = String::new();
    part.take(MAX_PART).read_to_string(&mut xml).ok()?;
    let new = match is_comments {
        true => without_anchors(&xml),
        false => xml.contains("oMath").then(|| equations::rewritten(&xml))?,
    };
    Some((name, new?))
}

/// The numbers that place a comment's box would be joined to its words.
fn without_anchors(xml: &str) -> Option<String> {
    let (mut reader, mut out, mut copied) = (Reader::from_str(xml), String::new(), 0);
    loop {
        let start = reader.buffer_position() as usize;
        match reader.read_event().ok()? {
            Event::Start(tag) if tag.local_name().as_ref() == "anchor" => {
                reader.read_to_end(tag.name()).ok()?;
                out += &xml[copied..start];
                copied = reader.buffer_position() as usize;
            }
            Event::Eof => return (copied > 0).then(|| out + &xml[copied..]),
            _ => {}
        }
    }
}
