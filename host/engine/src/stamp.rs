//! Tells that a file has changed, without reading it.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

/// A file's times come from a clock that moves in ticks, which are shorter than this.
const TICK: Duration = Duration::from_millis(15);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// A copy that keeps the time still changes these, as do `chmod` and `chown`.
    #[cfg(unix)]
    inode_and_change: (u64, i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            length: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode_and_change: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether the next write is sure to give the file another stamp.
    pub fn is_settled(&self) -> bool {
        let age = self.modified.and_then(|it| it.elapsed().ok());
        age.is_some_and(|it| it > TICK)
    }
}
