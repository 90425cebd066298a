//! One model's vectors, by the hash of their texts. Any failure on disk costs time, never a result.
//!
//! Each batch is a file that is whole before it gets its name, so processes can share the folder.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};

use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::vector::Vector;
use crate::walk::entries_of;

/// It stands for the format. A file is named by the hash of its content.
const EXTENSION: &str = "v1";
/// More files than this are merged.
const MOST_FILES: usize = 32;

pub(super) struct Store {
    folder: Option<PathBuf>,
    vectors: HashMap<u128, Vector>,
    /// Those whose vectors are in `vectors`.
    files: HashSet<PathBuf>,
}

/// While one process holds it, the others wait for its vectors instead of making them too.
pub struct Claim {
    _lock: Option<File>,
}

impl Store {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder,
            vectors: HashMap::new(),
            files: HashSet::new(),
        }
    }

    pub fn get(&self, key: u128) -> Option<&Vector> {
        self.vectors.get(&key)
    }

    pub fn dimensions(&self) -> Option<usize> {
        self.vectors.values().next().map(Vector::dimensions)
    }

    /// None if another process has it.
    pub fn claim(&self) -> Option<Claim> {
        let lock = self.folder.as_ref().and_then(|folder| {
            fs::create_dir_all(folder).ok()?;
            File::create(folder.join("lock")).ok()
        });
        match lock.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => None,
            _ => Some(Claim { _lock: lock }),
        }
    }

    /// Takes in the files that have come since the last look.
    pub fn catch_up(&mut self) {
        let entries = self.folder.iter().flat_map(entries_of);
        let paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        for path in paths {
            if path.extension().is_none_or(|it| it != EXTENSION) || self.files.contains(&path) {
                continue;
            }
            let is_alike = |(_, it): &(u128, Vector)| {
                self.dimensions()
                    .is_none_or(|known| known == it.dimensions())
            };
            match read(&path).filter(|all| all.iter().all(is_alike)) {
                Some(vectors) => {
                    self.vectors.extend(vectors);
                    self.files.insert(path);
                }
                None => drop(fs::remove_file(&path)),
            }
        }
    }

    /// Vectors of another length come from another model by the same name, and replace all.
    /// Returns false if so.
    pub fn add(&mut self, mut vectors: Vec<(u128, Vector)>) -> bool {
        let Some(length) = vectors.last().map(|it| it.1.dimensions()) else {
            return true;
        };
        let count = vectors.len();
        vectors.retain(|it| it.1.dimensions() == length);
        let fits = self.dimensions().is_none_or(|known| known == length) && vectors.len() == count;
        if !fits {
            self.clear();
        }
        let saved = self.save(vectors.iter().map(|(key, vector)| (key, vector)));
        self.files.extend(saved);
        self.vectors.extend(vectors);
        fits
    }

    pub fn clear(&mut self) {
        self.vectors.clear();
        self.files
            .drain()
            .for_each(|path| drop(fs::remove_file(path)));
    }

    /// Merges the files once they are many or mostly stale. Until then an undone edit costs nothing.
    pub fn tidy(&mut self, live: &HashSet<u128>) {
        if self.files.len() <= MOST_FILES && self.vectors.len() <= 2 * live.len() {
            return;
        }
        let Some(_claim) = self.claim() else { return };
        self.vectors.retain(|key, _| live.contains(key));
        if let Some(merged) = self.save(self.vectors.iter()) {
            let old = std::mem::replace(&mut self.files, HashSet::from([merged]));
            old.difference(&self.files)
                .for_each(|path| drop(fs::remove_file(path)));
        }
    }

    fn save<'a>(&self, vectors: impl Iterator<Item = (&'a u128, &'a Vector)>) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let records: Vec<_> = vectors
            .map(|(key, vector)| (*key, vector.bytes()))
            .collect();
        let bytes = postcard::to_stdvec(&records).ok()?;
        crate::index::save("the index of vectors", folder, &name(&bytes), &bytes)
    }
}

fn name(bytes: &[u8]) -> String {
    format!("{:016x}.{EXTENSION}", xxh3_64(bytes))
}

fn read(path: &Path) -> Option<Vec<(u128, Vector)>> {
    let bytes = fs::read(path)
        .ok()
        .filter(|bytes| path.ends_with(name(bytes)))?;
    let records: Vec<(u128, &[u8])> = postcard::from_bytes(&bytes).ok()?;
    Some(
        records
            .into_iter()
            .map(|(key, it)| (key, Vector::from_bytes(it)))
            .collect(),
    )
}
