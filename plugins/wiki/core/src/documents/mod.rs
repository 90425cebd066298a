//! Attachments and raw sources whose text is searched beside the pages: PDFs, Word files and the like.
//!
//! This crate reads no such format. It hands out an [`Extraction`] for each file whose text it
//! lacks, and indexes that text at the next refresh. Documents are among the pages only in
//! [`Wiki::with_documents`], so that edits, graphs and validation never take one for a page.

mod extraction;
mod outline;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

pub use self::extraction::{Extraction, Unextracted};
use self::extraction::{Progress, Texts};
pub(crate) use self::outline::DocumentOutline;
pub use self::outline::{Extract, ExtractPart, Location};
use crate::index::{self, Cache, Parsed, Place, Shard};
use crate::paths::{extension, file_name};
use crate::scan::Stamp;
use crate::{Error, Folder, LinkForm, Options, Page, Resolution, Visibility, Wiki};

/// Which files are documents, and whether to search them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DocumentOptions {
    /// Without it they are only counted.
    pub searched: bool,
    /// In lower case, without the dot.
    pub extensions: &'static [&'static str],
    /// The largest file, in bytes.
    pub max_bytes: u64,
    /// That of their reader. Texts that another version gave are not used.
    pub version: u32,
}

/// What has become of a wiki's documents.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct DocumentReport<'a> {
    /// How many are searched, if only in part.
    pub searched: usize,
    /// How many are not, because the options say so.
    pub left_out: usize,
    /// How many wait to be read.
    pub pending: usize,
    /// The path of each that gave no text, and why.
    pub unread: Vec<(&'a str, &'a str)>,
    /// The path of each that gave only some of its text, and what is missing.
    pub partial: Vec<(&'a str, &'a str)>,
}

/// A snapshot's documents. Each list is sorted by path.
#[derive(Default)]
pub(crate) struct Documents {
    /// The wiki's shards hold documents from this one on.
    pub first_shard: usize,
    places: Vec<Place>,
    pending: Vec<(String, Stamp)>,
    unread: Vec<(String, String)>,
    /// Shared with the snapshots before and after.
    texts: Arc<Texts>,
    /// For each file that only withheld pages lead to, the first visibility that shows one of them.
    attached: OnceLock<HashMap<String, Visibility>>,
}

impl DocumentOptions {
    pub(crate) fn covers(&self, path: &str) -> bool {
        let is_known = |it: &&str| it.eq_ignore_ascii_case(extension(path));
        // Office keeps such a file beside each that is open.
        self.extensions.iter().any(is_known) && !file_name(path).starts_with("~$")
    }
}

impl Documents {
    /// Indexes the attachments whose text is known, in shards that it adds to `shards`.
    pub fn load(
        (folder, options): (&Folder, &Options),
        attachments: &[String],
        earlier: Option<&Wiki>,
        shards: &mut Vec<Arc<Shard>>,
    ) -> Result<Self, Error> {
        let mut new = Self {
            first_shard: shards.len(),
            ..Self::default()
        };
        if !options.documents.searched {
            return Ok(new);
        }
        let cache = Cache::new(folder, options).for_documents(options.documents.version);
        let own;
        (own, new.texts) = match earlier {
            Some(Wiki {
                shards, documents, ..
            }) => (
                shards[documents.first_shard..].to_vec(),
                documents.texts.clone(),
            ),
            None => (cache.load(), Arc::new(Texts::new(cache.texts(), options))),
        };
        let paths = attachments.iter().filter(|it| options.documents.covers(it));
        let stamped = |path: &String| {
            let found = folder.root.join(path).symlink_metadata().ok()?;
            Some((path.clone(), Stamp::of(&found)))
        };
        let files = Vec::from_iter(paths.filter_map(stamped));
        new.texts
            .compare(&files, own.iter().flat_map(|it| &it.records));
        let mut ready = Vec::new();
        for (path, stamp) in &files {
            match new.texts.progress(path) {
                Progress::Read { length } => ready.push((path.clone(), Stamp { length, ..*stamp })),
                Progress::Unread(why) => new.unread.push((path.clone(), why)),
                Progress::Waiting | Progress::Taken => {}
            }
        }
        let read = |path: &str| new.texts.parsed(path, &options.limits);
        let update = index::update(&cache, own, &ready, &read, &|_, _| {})?;
        let failed = update.problems.into_iter();
        new.unread
            .extend(failed.map(|(path, it)| (path, it.message)));
        new.unread.sort();
        shards.extend(update.shards);
        new.places = Vec::from_iter(update.places.into_iter().map(|place| Place {
            shard: new.first_shard + place.shard,
            ..place
        }));
        let path_at = |place: &Place| &shards[place.shard].records[place.doc].path;
        let is_pending = |(path, _): &(String, Stamp)| {
            new.places
                .binary_search_by(|it| path_at(it).cmp(path))
                .is_err()
                && new.unread.binary_search_by(|it| it.0.cmp(path)).is_err()
        };
        new.pending = files.into_iter().filter(is_pending).collect();
        if new.pending.is_empty() {
            new.texts.tidy();
        }
        Ok(new)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (&self.places, &self.pending, &self.unread)
            == (&other.places, &other.pending, &other.unread)
    }

    pub fn reread(&self, path: &str, options: &Options) -> std::io::Result<Parsed> {
        self.texts.parsed(path, &options.limits)
    }
}

impl Wiki {
    /// This wiki or view with its documents among the pages, for searching and reading.
    pub fn with_documents(&self) -> &Self {
        if self.documents.places.is_empty() || self.has_documents {
            return self;
        }
        self.derived.with_documents.get_or_init(|| {
            let all = self.with_pages(self.documents.places.clone(), Vec::new());
            // It is judged by the pages of the whole wiki, which `all` lacks.
            self.attached();
            let shown = all.pages().filter(|it| self.visibility().shows(*it));
            let shown = shown.map(|it| all.places[it.index()]);
            let is_first = |a: &Place, b: &Place| self.record(*a).path < self.record(*b).path;
            let places = self.places.iter().copied().merge_by(shown, is_first);
            let mut both = self.with_pages(places.collect(), self.skipped().to_vec());
            both.withheld.clone_from(&self.withheld);
            both.has_documents = true;
            Box::new(both)
        })
    }

    /// It tells nothing of the documents that this view withholds.
    pub fn document_report(&self) -> DocumentReport<'_> {
        let options = &self.options.documents;
        if !options.searched {
            let files = self.attachments().iter().filter(|it| options.covers(it));
            return DocumentReport {
                left_out: files.count(),
                ..DocumentReport::default()
            };
        }
        let is_shown = |path: &str| self.visibility().shows_attached(self, path);
        let searched = self.with_documents().pages().filter(Page::is_document);
        let unread = self.documents.unread.iter().filter(|it| is_shown(&it.0));
        let pending = self.documents.pending.iter().filter(|it| is_shown(&it.0));
        DocumentReport {
            searched: searched.clone().count(),
            left_out: 0,
            pending: pending.count(),
            unread: unread.map(|(path, why)| (&**path, &**why)).collect(),
            partial: Vec::from_iter(searched.filter_map(|it| Some((it.path(), it.losses()?)))),
        }
    }

    /// Whether this file is a document that is searched, but not for this view.
    pub(crate) fn withholds_document(&self, file: &Path) -> bool {
        let path = self.folder.path_of(file).unwrap_or_default();
        let (options, places) = (&self.options.documents, &self.documents.places);
        let is_read = || {
            places
                .binary_search_by(|it| self.record(*it).path.cmp(&path))
                .is_ok()
        };
        options.searched
            && options.covers(&path)
            && (!self.visibility().shows_attached(self, &path)
                || is_read() && self.with_documents().at_path(&path).is_none())
    }

    /// Whether some documents wait to be read.
    pub fn has_pending_documents(&self) -> bool {
        !self.documents.pending.is_empty()
    }

    /// The work for the documents that wait, the smallest first. Each is handed out once.
    pub fn take_extractions(&self) -> Vec<Extraction> {
        let Documents { pending, texts, .. } = &*self.documents;
        let files = pending.iter().sorted_by_key(|it| it.1.size);
        Vec::from_iter(files.filter_map(|(path, stamp)| texts.take(&self.folder, path, *stamp)))
    }

    fn attached(&self) -> &HashMap<String, Visibility> {
        self.documents.attached.get_or_init(|| {
            let (whole, mut files) = (self.whole(), HashMap::new());
            let (open, withheld): (Vec<_>, Vec<_>) = whole
                .pages()
                .partition(|it| Visibility::Published.shows(*it));
            for page in withheld {
                let needed = match Visibility::Drafts.shows(page) {
                    true => Visibility::Drafts,
                    false => Visibility::All,
                };
                for path in page.attached_files() {
                    let least = files.entry(path).or_insert(needed);
                    *least = needed.min(*least);
                }
            }
            for page in open {
                if files.is_empty() {
                    break;
                }
                for path in page.attached_files() {
                    files.remove(&path);
                }
            }
            files
        })
    }
}

impl Visibility {
    /// A file that only withheld pages link to or cite is withheld with them.
    pub(crate) fn shows_attached(self, wiki: &Wiki, path: &str) -> bool {
        self == Self::All || wiki.attached().get(path).is_none_or(|least| self >= *least)
    }
}

impl<'a> Page<'a> {
    /// Whether it is the text of a document.
    pub fn is_document(&self) -> bool {
        self.wiki().places[self.index()].shard >= self.wiki().documents.first_shard
    }

    /// The attachments that it links to or cites.
    fn attached_files(self) -> impl Iterator<Item = String> + 'a {
        let linked = self.links().iter().map(move |link| self.resolve(link));
        let cited = self.meta().sources.iter().map(move |source| {
            let name = source.trim_matches(['[', ']']).split(['#', '|']).next();
            let name = name.unwrap_or_default();
            self.wiki().resolve(self.path(), name, LinkForm::Wikilink)
        });
        linked.chain(cited).filter_map(|found| match found {
            Resolution::Attachment(path) => path,
            _ => None,
        })
    }
}
