//! Where a shard's bytes are.
//!
//! A file is read, and never mapped. Any program can change a file in the cache: mapped bytes would
//! then change after their checksum had passed, and a truncation would end the process with SIGBUS.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Mutex;

use tantivy::directory::OwnedBytes;

/// A file up to this size is read whole, so that the many small shards keep no file open.
const HELD_BYTES: usize = 256 << 10;

pub(super) enum Storage {
    Memory(OwnedBytes),
    /// It stays open, so it can be read after another process has removed it.
    File {
        file: Mutex<File>,
        length: usize,
    },
}

impl Storage {
    pub fn of_file(file: File) -> Option<Self> {
        let length = usize::try_from(file.metadata().ok()?.len()).ok()?;
        let file = Mutex::new(file);
        let storage = Self::File { file, length };
        if length > HELD_BYTES {
            Some(storage)
        } else {
            storage.read(0..length).map(Self::Memory)
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::File { length, .. } => *length,
        }
    }

    /// None if they cannot all be read.
    pub fn read(&self, range: Range<usize>) -> Option<OwnedBytes> {
        if range.start > range.end || range.end > self.len() {
            return None;
        }
        match self {
            Self::Memory(bytes) => Some(bytes.slice(range)),
            Self::File { file, .. } => {
                let (mut file, mut bytes) = (file.lock().ok()?, vec![0; range.len()]);
                file.seek(SeekFrom::Start(range.start as u64)).ok()?;
                file.read_exact(&mut bytes).ok()?;
                Some(OwnedBytes::new(bytes))
            }
        }
    }
}
