//! Knows how far each document has come, and keeps its text by the hash of its bytes.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{DocumentOptions, Extract};
use crate::index::{Parsed, Record, is_abandoned, save};
use crate::paths::extension;
use crate::scan::{self, Stamp};
use crate::walk::entries_of;
use crate::{Folder, Limits, Options};

/// A file's text, or why it has none.
type Outcome = Result<Extract, String>;

/// Why a reader gave no text.
pub struct Unextracted {
    /// The cause and the cure.
    pub why: String,
    /// Whether the same bytes would fail again. If not, they are tried again at the next start.
    pub is_lasting: bool,
}

/// The reading of one document.
pub struct Extraction {
    texts: Arc<Texts>,
    path: String,
    file: PathBuf,
    stamp: Stamp,
}

#[derive(Clone, PartialEq)]
pub(super) enum Progress {
    Waiting,
    Taken,
    /// With the bytes of its text.
    Read {
        length: u64,
    },
    Unread(String),
}

struct Entry {
    stamp: Stamp,
    /// Of its bytes, once they have been read.
    hash: u128,
    progress: Progress,
    /// Its text, if that could not be saved.
    unsaved: Option<Arc<Extract>>,
}

#[derive(Default)]
pub(super) struct Texts {
    folder: Option<PathBuf>,
    options: DocumentOptions,
    /// By path.
    entries: Mutex<HashMap<String, Entry>>,
    is_tidy: AtomicBool,
}

impl Texts {
    pub fn new(folder: Option<PathBuf>, options: &Options) -> Self {
        Self {
            folder,
            options: options.documents.clone(),
            ..Self::default()
        }
    }

    /// Forgets the files that are gone or changed. One that an index holds as it is need not be read.
    pub fn compare<'a>(
        &self,
        files: &[(String, Stamp)],
        indexed: impl Iterator<Item = &'a Record>,
    ) {
        let mut entries = self.entries();
        let mut earlier = std::mem::take(&mut *entries);
        for (path, stamp) in files {
            let kept = earlier.remove(path).filter(|it| it.stamp == *stamp);
            self.is_tidy.fetch_and(kept.is_some(), Relaxed);
            let new = || Entry {
                stamp: *stamp,
                hash: 0,
                progress: Progress::Waiting,
                unsaved: None,
            };
            entries.insert(path.clone(), kept.unwrap_or_else(new));
        }
        self.is_tidy.fetch_and(earlier.is_empty(), Relaxed);
        for record in indexed {
            let length = record.stamp.length;
            if let Some(entry) = entries.get_mut(&record.path)
                && entry.progress == Progress::Waiting
                && record.stamp
                    == (Stamp {
                        length,
                        ..entry.stamp
                    })
            {
                (entry.hash, entry.progress) = (record.hash, Progress::Read { length });
            }
        }
    }

    pub fn progress(&self, path: &str) -> Progress {
        let entries = self.entries();
        entries
            .get(path)
            .map_or(Progress::Waiting, |it| it.progress.clone())
    }

    pub fn take(self: &Arc<Self>, folder: &Folder, path: &str, stamp: Stamp) -> Option<Extraction> {
        let mut entries = self.entries();
        let entry = entries.get_mut(path);
        let entry = entry.filter(|it| it.stamp == stamp && it.progress == Progress::Waiting)?;
        entry.progress = Progress::Taken;
        Some(Extraction {
            texts: self.clone(),
            path: path.into(),
            file: folder.root.join(path),
            stamp,
        })
    }

    /// If the cache has lost the text, it is `NotFound`, and the file waits to be read again.
    pub fn parsed(&self, path: &str, limits: &Limits) -> io::Result<Parsed> {
        let known = self
            .entries()
            .get(path)
            .map(|it| (it.hash, it.unsaved.clone()));
        let (hash, unsaved) = known.ok_or(io::ErrorKind::NotFound)?;
        let saved = || Some(Arc::new(self.load(path, hash)?.ok()?));
        let Some(extract) = unsaved.or_else(saved) else {
            if let Some(entry) = self.entries().get_mut(path) {
                entry.progress = Progress::Waiting;
            }
            return Err(io::ErrorKind::NotFound.into());
        };
        // A fault in a parser must cost one file, not the wiki.
        let parsed = std::panic::catch_unwind(|| extract.parsed(path, hash, limits));
        parsed.map_err(|_| io::Error::other("the Markdown parser failed on its text"))
    }

    /// Removes the texts that no file has had for a while. Every file's hash must be known.
    pub fn tidy(&self) {
        if self.is_tidy.swap(true, Relaxed) {
            return;
        }
        let name = |(path, entry): (&String, &Entry)| self.name(path, entry.hash).into();
        let live: HashSet<std::ffi::OsString> = self.entries().iter().map(name).collect();
        for file in self.folder.iter().flat_map(entries_of) {
            if !live.contains(&file.file_name()) && is_abandoned(&file.path()) {
                let _ = std::fs::remove_file(file.path());
            }
        }
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The extension counts, since it picks the reader.
    fn name(&self, path: &str, hash: u128) -> String {
        let (extension, version) = (extension(path).to_lowercase(), self.options.version);
        format!("{hash:032x}-{extension}-{version}")
    }

    fn load(&self, path: &str, hash: u128) -> Option<Outcome> {
        let bytes = std::fs::read(self.folder.as_ref()?.join(self.name(path, hash))).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        (xxh3_64(body).to_le_bytes() == *checksum).then(|| postcard::from_bytes(body).ok())?
    }

    fn save(&self, path: &str, hash: u128, outcome: &Outcome) -> Option<PathBuf> {
        let (folder, mut bytes) = (self.folder.as_ref()?, postcard::to_stdvec(outcome).ok()?);
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        save("a document's text", folder, &self.name(path, hash), &bytes)
    }
}

impl Extraction {
    /// Gives the file's extension and bytes to `read`, unless the cache has what those gave before.
    pub fn run(self, read: impl FnOnce(&str, &[u8]) -> Result<Extract, Unextracted>) {
        let Self { texts, path, .. } = &self;
        let (hash, outcome, is_saved) = match self.bytes() {
            Err(why) => (0, Err(why), false),
            Ok(bytes) => {
                let hash = xxh3_128(&bytes);
                match texts.load(path, hash) {
                    Some(outcome) => (hash, outcome, true),
                    None => {
                        let result = read(extension(path), &bytes);
                        let is_lasting = result.as_ref().err().is_none_or(|it| it.is_lasting);
                        let outcome = result.map_err(|it| it.why);
                        let is_saved = is_lasting && texts.save(path, hash, &outcome).is_some();
                        (hash, outcome, is_saved)
                    }
                }
            }
        };
        let mut entries = texts.entries();
        if let Some(entry) = entries.get_mut(path).filter(|it| it.stamp == self.stamp) {
            entry.hash = hash;
            entry.progress = match &outcome {
                Ok(extract) => Progress::Read {
                    length: extract.length(),
                },
                Err(why) => Progress::Unread(why.clone()),
            };
            entry.unsaved = outcome.ok().filter(|_| !is_saved).map(Arc::new);
        }
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        let limit = self.texts.options.max_bytes;
        if self.stamp.size > limit {
            let mib = limit >> 20;
            return Err(format!(
                "it is larger than {mib} MiB; split it into smaller files"
            ));
        }
        // A further write could otherwise keep the stamp, and the old text would stand for good.
        while self.stamp.is_fresh() {
            std::thread::sleep(Duration::from_millis(10));
        }
        scan::read(&self.file, limit).map_err(|error| error.to_string())
    }
}
