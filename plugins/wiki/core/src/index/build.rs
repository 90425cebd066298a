//! Reads files and packs them into a shard.

use std::ops::Range;

use pontoon_words::has_accents;
use xxhash_rust::xxh3::xxh3_128;

use super::segment::SegmentBuilder;
use super::shard::Packer;
use super::{Cache, Outline, Read, Record, Shard};
use crate::backlinks::FiledLink;
use crate::decode::decode_slice;
use crate::parse::{Marks, Properties};
use crate::scan::{self, Stamp};
use crate::{
    Document, Error, Folder, Heading, Layout, LinkForm, Meta, Options, Problem, ProblemKind, Value,
};

/// The frontmatter that is searched along with the body. Names are also searched apart.
const SEARCHED_FIELDS: &[&str] = &[
    "title",
    "description",
    "summary",
    "desc",
    "tags",
    "keywords",
    "sources",
    "source_refs",
];

/// All that is kept of a file.
#[derive(Default)]
pub(crate) struct Parsed {
    pub text: String,
    pub meta: Meta,
    pub outline: Outline,
    pub properties: Properties,
    /// What could not be read of a document.
    pub losses: Option<String>,
    /// The words that were added to a document's own.
    pub unsearched: Vec<Range<usize>>,
    pub(super) hash: u128,
    searched_fields: Vec<Range<usize>>,
}

impl Parsed {
    pub fn read(folder: &Folder, options: &Options, path: &str) -> std::io::Result<Self> {
        let bytes = scan::read(&folder.root.join(path), scan::page_limit(options))?;
        let hash = xxh3_128(&bytes);
        let decoded = decode_slice(&bytes).ok_or_else(|| std::io::Error::other(crate::NOT_TEXT))?;
        let is_valid_utf8 = decoded.is_valid_utf8();
        let (encoding, lossy, text) = (decoded.encoding, decoded.lossy, decoded.normalized());
        // A fault in a parser must cost one page, not the wiki.
        let parsed = std::panic::catch_unwind(|| {
            let mut document = Document::parse(path, &text, folder.layout, &options.limits);
            if !is_valid_utf8 {
                let marks = Marks::of_undecoded(&bytes, &options.limits);
                document.meta.draft |= marks.draft;
                document.meta.private |= marks.private;
            }
            document
        });
        let mut document =
            parsed.map_err(|_| std::io::Error::other("the Markdown parser failed on it"))?;
        if !is_valid_utf8 {
            let loss = if lossy {
                ", and some bytes were not valid"
            } else {
                ""
            };
            let message = format!("it was read as {encoding}{loss}; save it as UTF-8");
            let problem = Problem::new(ProblemKind::Encoding, None, message);
            document.problems.push(problem);
        }
        Ok(Self::new(text, hash, document, folder.layout))
    }

    pub fn new(text: String, hash: u128, document: Document, layout: Layout) -> Self {
        let properties = Properties::of(&document, layout);
        let Document {
            frontmatter,
            meta,
            links,
            headings,
            problems,
            spans,
            own_links,
            ..
        } = document;
        let searched = SEARCHED_FIELDS
            .iter()
            .filter_map(|key| frontmatter.get(key))
            .flat_map(Value::items);
        let range = |value: &Value| match value {
            Value::Scalar(scalar) => Some(scalar.range.clone()),
            _ => None,
        };
        let searched_fields = searched.filter_map(range).collect();
        let outline = Outline {
            body_start: frontmatter.body_start,
            links,
            parents: parents(&headings),
            headings,
            problems,
            spans,
            own_links,
            document: None,
        };
        Self {
            text,
            meta,
            outline,
            properties,
            losses: None,
            unsearched: Vec::new(),
            hash,
            searched_fields,
        }
    }

    /// The percentage of the body that is links.
    fn linked(&self) -> u8 {
        let spans = self.outline.spans.iter();
        let linked = spans
            .clone()
            .map(|it| it.range.len() * usize::from(it.linked));
        (linked.sum::<usize>() / spans.map(|it| it.range.len()).sum::<usize>().max(1)) as u8
    }

    /// The text with all that a reader would not see blanked out, so that offsets still hold.
    pub(super) fn searchable(&self) -> String {
        let mut bytes = self.text.clone().into_bytes();
        bytes[..self.outline.body_start].fill(b' ');
        for range in &self.searched_fields {
            bytes[range.clone()].copy_from_slice(&self.text.as_bytes()[range.clone()]);
        }
        for range in &self.unsearched {
            bytes[range.clone()].fill(b' ');
        }
        for link in self
            .outline
            .links
            .iter()
            .filter(|link| link.form == LinkForm::Inline)
        {
            bytes[link.target_range.clone()].fill(b' ');
        }
        String::from_utf8(bytes).unwrap_or_else(|_| self.text.clone())
    }
}

fn parents(headings: &[Heading]) -> Vec<Option<u32>> {
    let mut open: Vec<u32> = Vec::new();
    let parent = |(at, heading): (u32, &Heading)| {
        open.retain(|it| headings[*it as usize].level < heading.level);
        let parent = open.last().copied();
        open.push(at);
        parent
    };
    (0..).zip(headings).map(parent).collect()
}

type Built = (Option<Shard>, Vec<(String, Problem)>);

/// Builds a shard of the files that can be read, and reports the others.
pub(super) fn shard(
    cache: &Cache,
    files: &[&(String, Stamp)],
    read: Read<'_>,
    step: &(dyn Fn() + Sync),
) -> Result<Built, Error> {
    let size = files
        .iter()
        .map(|file| file.1.length as usize)
        .sum::<usize>();
    let mut segment = SegmentBuilder::default();
    let (mut packer, mut problems) = (Packer::new(size * 2), Vec::new());
    for (path, stamp) in files {
        step();
        let settled = !stamp.is_fresh();
        let parsed = match read(path) {
            Ok(parsed) => parsed,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            Err(error) => {
                problems.push((
                    path.clone(),
                    Problem::new(ProblemKind::Unreadable, None, error),
                ));
                continue;
            }
        };
        let Parsed {
            meta,
            outline,
            text,
            hash,
            ..
        } = &parsed;
        let (language, length) = segment.add(path, &parsed);
        let record = Record {
            path: path.clone(),
            stamp: *stamp,
            settled,
            hash: *hash,
            length,
            language,
            has_accents: has_accents(text),
            linked: parsed.linked(),
            draft: meta.draft,
            losses: parsed.losses.clone(),
            id: meta.id.clone(),
            meta: packer.encode(meta)?,
            outline: packer.encode(outline)?,
            properties: packer.encode(&parsed.properties)?,
            text: packer.add(text.as_bytes()),
        };
        let doc = packer.records.len() as u32;
        packer.links.extend(FiledLink::all(doc, &outline.links));
        packer.records.push(record);
    }
    if packer.records.is_empty() {
        return Ok((None, problems));
    }
    for (name, bytes) in segment.finish().map_err(Error::index)? {
        packer.add_file(name, &bytes);
    }
    Ok((Some(cache.store(packer.finish()?)?), problems))
}
