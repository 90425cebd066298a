//! The shard format: the pages' parts, tantivy's files, a table of both, and the table's place.
//!
//! Everything has a checksum, and stays in memory once it has passed. Only the table is read on
//! opening. So a search need not touch the text of the whole wiki, and nothing else need touch its words.

use std::borrow::Cow;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use pontoon_words::{Language, Languages};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tantivy::directory::OwnedBytes;
use xxhash_rust::xxh3::xxh3_64;

use super::Parsed;
use super::segment::{Segment, SegmentBuilder};
use super::storage::Storage;
use crate::backlinks::FiledLink;
use crate::documents::DocumentOutline;
use crate::parse::{Properties, Span};
use crate::scan::Stamp;
use crate::{Error, Heading, Link, Meta, Problem};

/// Some bytes of a shard.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    range: Range<usize>,
    checksum: u64,
}

impl Part {
    fn read(&self, storage: &Storage) -> Option<OwnedBytes> {
        let bytes = storage.read(self.range.clone())?;
        (xxh3_64(&bytes) == self.checksum).then_some(bytes)
    }

    fn decode<T: DeserializeOwned>(&self, storage: &Storage) -> Option<T> {
        postcard::from_bytes(&self.read(storage)?).ok()
    }
}

/// The pages, tantivy's files by name, and the pages' links.
type Table = (Vec<Record>, Vec<(PathBuf, Part)>, Part);

fn read_table(storage: &Storage) -> Option<Table> {
    let number_at = |start: usize| {
        let bytes = storage.read(start..start + 8)?;
        Some(u64::from_le_bytes(*bytes.first_chunk()?))
    };
    let end = storage.len().checked_sub(16)?;
    let table = Part {
        range: usize::try_from(number_at(end)?).ok()?..end,
        checksum: number_at(end + 8)?,
    };
    table.decode(storage)
}

/// Whether every part of a shard's file passes its checksum. None if it cannot be opened.
fn is_sound(path: &Path) -> Option<bool> {
    let storage = Storage::of_file(File::open(path).ok()?)?;
    Some(read_table(&storage).is_some_and(|(records, files, links)| {
        let pages = records
            .iter()
            .flat_map(|it| [&it.meta, &it.outline, &it.properties, &it.text]);
        let mut parts = pages
            .chain(files.iter().map(|(_, part)| part))
            .chain([&links]);
        parts.all(|part| part.read(&storage).is_some())
    }))
}

fn size_and_time(path: &Path) -> Option<(u64, SystemTime)> {
    let found = path.metadata().ok()?;
    Some((found.len(), found.modified().ok()?))
}

/// The little that must be known of every page in order to open a wiki.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub path: String,
    pub stamp: Stamp,
    /// False when the file was so new that a further write might not have changed its stamp.
    pub settled: bool,
    pub hash: u128,
    /// How many words its body has.
    pub length: u32,
    /// That in which its words in Latin letters were stemmed.
    pub language: Language,
    /// Without any, a search for exact text can go through it as it is.
    pub has_accents: bool,
    /// The percentage of it that is links.
    pub linked: u8,
    pub draft: bool,
    /// What could not be read of a document.
    pub losses: Option<String>,
    pub id: Option<String>,
    pub meta: Part,
    pub outline: Part,
    pub properties: Part,
    pub text: Part,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub body_start: usize,
    pub links: Vec<Link>,
    pub headings: Vec<Heading>,
    pub problems: Vec<Problem>,
    pub spans: Vec<Span>,
    /// Its links to a part of itself: the line of each, and the bytes after its `#`.
    pub own_links: Vec<(u32, Range<usize>)>,
    /// For each heading, the one that it stands under.
    pub parents: Vec<Option<u32>>,
    pub document: Option<DocumentOutline>,
}

impl Outline {
    /// The places of the headings that a passage stands under, the nearest first.
    pub fn headings_above(&self, span: &Span) -> impl Iterator<Item = usize> + Clone + use<'_> {
        let parent = |at: &u32| self.parents.get(*at as usize).copied().flatten();
        std::iter::successors(span.heading, parent).map(|at| at as usize)
    }
}

pub(super) struct Packer {
    bytes: Vec<u8>,
    pub records: Vec<Record>,
    pub links: Vec<FiledLink>,
    files: Vec<(PathBuf, Part)>,
}

impl Packer {
    pub fn new(capacity: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(capacity),
            records: Vec::new(),
            links: Vec::new(),
            files: Vec::new(),
        }
    }

    pub fn add(&mut self, bytes: &[u8]) -> Part {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        Part {
            range: start..self.bytes.len(),
            checksum: xxh3_64(bytes),
        }
    }

    pub fn encode(&mut self, value: &impl Serialize) -> Result<Part, Error> {
        Ok(self.add(&postcard::to_stdvec(value).map_err(Error::index)?))
    }

    pub fn add_file(&mut self, name: PathBuf, bytes: &[u8]) {
        let part = self.add(bytes);
        self.files.push((name, part));
    }

    pub fn finish(mut self) -> Result<Vec<u8>, Error> {
        let mut links = std::mem::take(&mut self.links);
        links.sort_unstable();
        let table = (
            std::mem::take(&mut self.records),
            std::mem::take(&mut self.files),
            self.encode(&links)?,
        );
        let table = self.encode(&table)?;
        self.bytes.extend((table.range.start as u64).to_le_bytes());
        self.bytes.extend(table.checksum.to_le_bytes());
        Ok(self.bytes)
    }
}

#[derive(Default)]
struct Details {
    meta: OnceLock<Box<Meta>>,
    outline: OnceLock<Box<Outline>>,
    properties: OnceLock<Box<Properties>>,
    text: OnceLock<Option<OwnedBytes>>,
    reread: OnceLock<Box<Parsed>>,
}

pub(crate) struct Shard {
    /// In the order of tantivy's documents.
    pub records: Vec<Record>,
    /// Those of its pages.
    pub languages: Languages,
    segment: (Vec<(PathBuf, Part)>, OnceLock<Option<Segment>>),
    details: Vec<Details>,
    links: (Part, OnceLock<Option<Vec<FiledLink>>>),
    storage: Storage,
    file: Option<PathBuf>,
    /// The file's size and time when it was last taken for sound.
    checked: Mutex<Option<(u64, SystemTime)>>,
    damaged: AtomicBool,
    discarded: AtomicBool,
}

impl Shard {
    /// `None` when the bytes are damaged.
    pub(super) fn open(storage: Storage, file: Option<PathBuf>) -> Option<Self> {
        let checked = Mutex::new(file.as_deref().and_then(size_and_time));
        let (records, files, links) = read_table(&storage)?;
        Some(Self {
            languages: records.iter().map(|record| record.language).collect(),
            segment: (files, OnceLock::new()),
            details: records.iter().map(|_| Details::default()).collect(),
            links: (links, OnceLock::new()),
            records,
            storage,
            file,
            checked,
            damaged: AtomicBool::new(false),
            discarded: AtomicBool::new(false),
        })
    }

    pub fn loaded_segment(&self) -> Option<&Segment> {
        self.segment.1.get()?.as_ref()
    }

    /// One that is damaged is made again from the pages' files.
    pub fn load_segment(&self, reread: impl Fn(&str) -> Option<Parsed>) {
        let (parts, segment) = &self.segment;
        let read = |(name, part): &(PathBuf, Part)| Some((name.clone(), part.read(&self.storage)?));
        let stored = || Segment::open(parts.iter().map(read).collect::<Option<_>>()?);
        let remade = || {
            self.mark_damaged();
            let mut builder = SegmentBuilder::default();
            for record in &self.records {
                // The words of a page that has changed since are not where its record has them.
                let parsed = reread(&record.path).filter(|it| it.hash == record.hash);
                builder.add(&record.path, &parsed.unwrap_or_default());
            }
            Segment::open(builder.finish().ok()?)
        };
        segment.get_or_init(|| stored().or_else(remade));
    }

    pub fn meta(&self, doc: usize, reread: impl FnOnce() -> Parsed) -> &Meta {
        let decode = || self.records[doc].meta.decode(&self.storage);
        self.details[doc].meta.get_or_init(|| {
            Box::new(decode().unwrap_or_else(|| self.recover(doc, reread).meta.clone()))
        })
    }

    pub fn outline(&self, doc: usize, reread: impl FnOnce() -> Parsed) -> &Outline {
        let decode = || self.records[doc].outline.decode(&self.storage);
        self.details[doc].outline.get_or_init(|| {
            Box::new(decode().unwrap_or_else(|| self.recover(doc, reread).outline.clone()))
        })
    }

    /// The outline if it is in memory, else a copy that is not kept. None if it is damaged.
    pub fn outline_once(&self, doc: usize) -> Option<Cow<'_, Outline>> {
        let kept = self.details[doc].outline.get();
        let decode = || self.records[doc].outline.decode(&self.storage);
        kept.map(|it| Cow::Borrowed(&**it))
            .or_else(|| decode().map(Cow::Owned))
    }

    /// A copy of the text that is not kept. None if it is damaged.
    pub fn text_once(&self, doc: usize) -> Option<String> {
        let bytes = self.records[doc].text.read(&self.storage)?;
        simdutf8::basic::from_utf8(&bytes).ok().map(str::to_owned)
    }

    /// The links of all its pages, in order. None if they are damaged.
    pub fn links(&self) -> Option<&[FiledLink]> {
        let (part, links) = &self.links;
        let links = links.get_or_init(|| part.decode(&self.storage));
        if links.is_none() {
            self.mark_damaged();
        }
        links.as_deref()
    }

    pub fn properties(&self, doc: usize, reread: impl FnOnce() -> Parsed) -> &Properties {
        let decode = || self.records[doc].properties.decode(&self.storage);
        self.details[doc].properties.get_or_init(|| {
            Box::new(decode().unwrap_or_else(|| self.recover(doc, reread).properties.clone()))
        })
    }

    /// A page's UTF-8, left as bytes because validating it takes time in proportion to its length.
    pub fn text(&self, doc: usize, reread: impl FnOnce() -> Parsed) -> &[u8] {
        let read = || self.records[doc].text.read(&self.storage);
        match self.details[doc].text.get_or_init(read) {
            Some(bytes) => bytes,
            None => self.recover(doc, reread).text.as_bytes(),
        }
    }

    /// Serves a damaged page from its file until the next refresh replaces the shard.
    fn recover(&self, doc: usize, reread: impl FnOnce() -> Parsed) -> &Parsed {
        self.mark_damaged();
        self.details[doc].reread.get_or_init(|| Box::new(reread()))
    }

    fn mark_damaged(&self) {
        self.damaged.store(true, Ordering::Relaxed);
        self.discard();
    }

    /// Looks at the file again if it has been written to. One that is merely gone is no damage,
    /// since processes that share a cache remove each other's.
    pub(super) fn is_damaged(&self) -> bool {
        if let Some(file) = &self.file {
            let now = size_and_time(file);
            let mut checked = self.checked.lock().unwrap_or_else(PoisonError::into_inner);
            if std::mem::replace(&mut *checked, now) != now && is_sound(file) == Some(false) {
                self.mark_damaged();
            }
        }
        self.damaged.load(Ordering::Relaxed)
    }

    /// Removes the cache file. Whoever has it open can go on reading.
    pub(super) fn discard(&self) {
        // Only once, since the shard that replaces it may get the same name.
        if let Some(file) = &self.file
            && !self.discarded.swap(true, Ordering::Relaxed)
        {
            // Another process may have been first, and a leftover is only dropped again later.
            let _ = fs::remove_file(file);
        }
    }
}
