//! The part of a shard that only a search needs: its words, as one tantivy segment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pontoon_words::Language;
use tantivy::directory::{Directory, OwnedBytes, RamDirectory};
use tantivy::index::SegmentComponent::{Positions, Postings, Terms};
use tantivy::postings::InvertedIndexSerializer;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Index, IndexSettings, InvertedIndexReader, SegmentReader, TantivyDocument};

use super::Parsed;
use super::directory::Packed;
use super::invert::Inverter;
use crate::paths::stem;

const BODY: Field = Field::from_field_id(0);
const NAMES: Field = Field::from_field_id(1);

type Files = HashMap<PathBuf, OwnedBytes>;

pub(crate) struct Segment {
    pub body: Arc<InvertedIndexReader>,
    pub names: Arc<InvertedIndexReader>,
}

impl Segment {
    pub(super) fn open(files: Files) -> Option<Self> {
        let index = Index::open(Packed { files }).ok()?;
        let segment = SegmentReader::open(index.searchable_segments().ok()?.first()?).ok()?;
        Some(Self {
            body: segment.inverted_index(BODY).ok()?,
            names: segment.inverted_index(NAMES).ok()?,
        })
    }
}

#[derive(Default)]
pub(super) struct SegmentBuilder {
    bodies: Inverter,
    names: Inverter,
    pages: usize,
}

impl SegmentBuilder {
    /// Returns the page's language, and how many words its body has.
    pub fn add(&mut self, path: &str, parsed: &Parsed) -> (Language, u32) {
        let (searchable, meta) = (parsed.searchable(), &parsed.meta);
        let language = Language::of(&searchable);
        let length = self.bodies.add(&searchable, language);
        let own = [&meta.title, stem(path), &meta.aliases.join("\n")];
        self.names.add(&own.join("\n"), language);
        self.pages += 1;
        (language, length)
    }

    /// Has tantivy make a segment of empty documents, and then gives that its postings.
    pub fn finish(self) -> tantivy::Result<Files> {
        let directory = RamDirectory::create();
        let settings = IndexSettings {
            docstore_compress_dedicated_thread: false,
            ..IndexSettings::default()
        };
        let builder = Index::builder().schema(schema()).settings(settings);
        let mut writer = builder.single_segment_index_writer(directory.clone(), 1 << 20)?;
        for _ in 0..self.pages {
            writer.add_document(TantivyDocument::new())?;
        }
        let index = writer.finalize()?;
        if let Some(segment) = index.searchable_segments()?.first() {
            for part in [Terms, Postings, Positions] {
                directory
                    .delete(&segment.relative_path(part))
                    .map_err(std::io::Error::other)?;
            }
            let mut postings = InvertedIndexSerializer::open(segment)?;
            self.bodies.write(&mut postings, BODY, true)?;
            self.names.write(&mut postings, NAMES, false)?;
            postings.close()?;
        }
        let names = index.directory().list_managed_files().into_iter();
        let read = |name: PathBuf| {
            let bytes = directory.atomic_read(Path::new(&name)).ok()?;
            Some((name, OwnedBytes::new(bytes)))
        };
        Ok(names.filter_map(read).collect())
    }
}

fn schema() -> Schema {
    let text = |record| {
        let indexing = TextFieldIndexing::default()
            .set_fieldnorms(false)
            .set_index_option(record);
        TextOptions::default().set_indexing_options(indexing)
    };
    let mut schema = Schema::builder();
    schema.add_text_field("body", text(IndexRecordOption::WithFreqsAndPositions));
    schema.add_text_field("names", text(IndexRecordOption::Basic));
    schema.build()
}
