//! Rewrites the parts of an Office file that `office_oxide` would misread.

use std::io::{Cursor, Read, Write};

use quick_xml::events::Event;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::numbering::Numbering;
use super::rewrite::{attribute, rewrite};
use super::{equations, word};
use crate::MIB;

/// A part that unpacks to more is left to the parser, which has limits of its own.
const MAX_PART: u64 = 256 * MIB as u64;
/// No chart that a person reads has more points.
const MOST_POINTS: usize = 10_000;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// None if it needs no change, or is no ZIP file.
pub(super) fn prepared(package: &[u8]) -> Option<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(package)).ok()?;
    let [lists, styles] = ["word/numbering.xml", "word/styles.xml"].map(|name| {
        let at = archive.index_for_name(name)?;
        text_of(&mut archive, at)
    });
    let numbering = Numbering::new(&lists.unwrap_or_default(), &styles.unwrap_or_default());
    let mut changed = Vec::new();
    for at in 0..archive.len() {
        changed.extend(rewritten_part(&mut archive, at, &numbering).map(|part| (at, part)));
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

fn text_of(archive: &mut Archive<'_>, at: usize) -> Option<String> {
    let (part, mut xml) = (archive.by_index(at).ok()?, String::new());
    (part.size() <= MAX_PART).then(|| part.take(MAX_PART).read_to_string(&mut xml).ok())??;
    Some(xml)
}

/// Its name and new content, if it needs a change.
fn rewritten_part(
    archive: &mut Archive<'_>,
    at: usize,
    numbering: &Numbering,
) -> Option<(String, String)> {
    let name = archive.by_index_raw(at).ok()?.name().ok()?.into_owned();
    let mut xml = || text_of(archive, at);
    let is_text = ["document", "footnotes", "endnotes", "header", "footer"]
        .iter()
        .any(|it| name.starts_with(&format!("word/{it}")));
    let new = match name.strip_suffix(".xml")? {
        it if it.starts_with("xl/comments") => without_anchors(&xml()?),
        it if it.contains("/charts/chart") => without_gaps(&xml()?),
        it if it.starts_with("ppt/") => equations::rewritten(&xml()?),
        _ if is_text => {
            let xml = xml()?;
            let with_tex = equations::rewritten(&xml);
            word::rewritten(with_tex.as_ref().unwrap_or(&xml), numbering).or(with_tex)
        }
        _ => None,
    };
    Some((name, new?))
}

/// The numbers that place a comment's box would be joined to its words.
fn without_anchors(xml: &str) -> Option<String> {
    rewrite(xml, |reader, event| match event {
        Event::Start(tag) if tag.local_name().as_ref() == "anchor" => {
            reader.read_to_end(tag.name()).ok().map(|_| String::new())
        }
        _ => None,
    })
}

/// A chart's points are read in their order, so after a gap each would go to the wrong category.
fn without_gaps(xml: &str) -> Option<String> {
    let mut next = 0;
    rewrite(xml, |_, event| match event {
        Event::Start(tag) if tag.local_name().as_ref() == "pt" => {
            let at: usize = attribute(tag, "idx")?
                .parse()
                .ok()
                .filter(|it| *it < MOST_POINTS)?;
            let (gap, name) = (std::mem::replace(&mut next, at + 1)..at, tag.name());
            let (point, prefix) = (name.as_ref(), name.as_ref().trim_end_matches("pt"));
            let filler = |at| format!(r#"<{point} idx="{at}"><{prefix}v>–</{prefix}v></{point}>"#);
            let fillers = String::from_iter(gap.map(filler));
            (!fillers.is_empty()).then(|| format!("{fillers}<{}>", &**tag))
        }
        Event::Start(tag) if tag.local_name().as_ref() != "v" => {
            next = 0;
            None
        }
        _ => None,
    })
}
