//! Keeps shards on disk. Any failure here costs time, never a result.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use tantivy::directory::OwnedBytes;
use xxhash_rust::xxh3::xxh3_64;

use super::Shard;
use super::storage::Storage;
use crate::walk::entries_of;
use crate::{Error, Folder, Options};

/// Raise this with any change to the shard format, the parser or the analyzer.
const FORMAT: u32 = 10;
/// A file of another version, or one half written, is removed once it is this old.
const ABANDONED: Duration = Duration::from_secs(24 * 3600);

pub(crate) struct Cache {
    folder: Option<PathBuf>,
    /// The file extension, which stands for all that decides what a shard holds.
    version: String,
}

impl Cache {
    pub fn new(wiki: &Folder, options: &Options) -> Self {
        let hash = |text: String| format!("{:016x}", xxh3_64(text.as_bytes()));
        let outside = options
            .cache_dir
            .as_deref()
            .and_then(resolved)
            .filter(|dir| !dir.starts_with(&wiki.base));
        let view = format!(
            "{:?}",
            (&wiki.base, &wiki.root, &options.exclude, &options.raw_dir)
        );
        let version = (
            FORMAT,
            env!("CARGO_PKG_VERSION"),
            tantivy::version_string(),
            wiki.layout,
            options.limits,
        );
        Self {
            folder: outside.map(|dir| dir.join(hash(view))),
            version: hash(format!("{version:?}")),
        }
    }

    /// For the shards of documents, whose text this version of their reader gave.
    pub fn for_documents(self, reader: u32) -> Self {
        Self {
            folder: self.folder.map(|it| it.join("documents")),
            version: format!("{}-{reader}", self.version),
        }
    }

    /// Where the texts of documents are kept.
    pub fn texts(&self) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join("texts"))
    }

    /// Where the vectors that this model made are kept.
    pub fn vectors(&self, model: &str) -> Option<PathBuf> {
        let name = format!("vectors-{:016x}", xxh3_64(model.as_bytes()));
        Some(self.folder.as_ref()?.join(name))
    }

    pub fn load(&self) -> Vec<Arc<Shard>> {
        let entries = self.folder.iter().flat_map(entries_of);
        let files: Vec<_> = entries.map(|entry| entry.path()).collect();
        let load = |path: PathBuf| {
            let ours = path.extension().is_some_and(|end| *end == *self.version);
            let shard = ours.then(|| open(&path)).flatten();
            if shard.is_none() && (ours || is_abandoned(&path)) {
                let _ = fs::remove_file(&path);
            }
            shard.map(Arc::new)
        };
        let mut shards: Vec<_> = files.into_par_iter().filter_map(load).collect();
        // Where two hold the same page, the first keeps it, which lets small leftovers go.
        shards.sort_by_key(|shard| std::cmp::Reverse(shard.records.len()));
        shards
    }

    pub(super) fn store(&self, bytes: Vec<u8>) -> Result<Shard, Error> {
        let hash = xxh3_64(&bytes[bytes.len().saturating_sub(16)..]);
        let name = format!("{hash:016x}.{}", self.version);
        (self.folder.as_ref())
            .and_then(|folder| save("the wiki index", folder, &name, &bytes))
            .and_then(|path| open(&path))
            .or_else(|| Shard::open(Storage::Memory(OwnedBytes::new(bytes)), None))
            .ok_or_else(|| Error::index("a new shard cannot be read back"))
    }
}

/// Writes a file of the cache, which is whole before it gets its name. It does not sync: one torn by
/// a crash fails its checksum and is made again.
pub(crate) fn save(what: &str, folder: &Path, name: &str, bytes: &[u8]) -> Option<PathBuf> {
    let write = || {
        fs::create_dir_all(folder)?;
        // Only its owner can read such a file. It holds drafts too, or vectors that give them away.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(folder.join(name))?;
        Ok(folder.join(name))
    };
    let failed = |error: &io::Error| {
        let folder = folder.display();
        tracing::warn!("{what} stays in memory: cannot write to {folder}: {error}")
    };
    write().inspect_err(failed).ok()
}

pub(crate) fn is_abandoned(file: &Path) -> bool {
    let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
    age().is_some_and(|age| age > ABANDONED)
}

fn open(path: &Path) -> Option<Shard> {
    Shard::open(Storage::of_file(File::open(path).ok()?)?, Some(path.into()))
}

/// The canonical form of a path that may not exist yet. An empty path has none.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find_map(|known| {
        Some(
            known
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(known).ok()?),
        )
    })
}
