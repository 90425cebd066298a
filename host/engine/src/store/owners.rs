//! Which of the processes that share a SQLite file are alive.
//!
//! Each holds a lock on a file of its own, which the system releases when it dies. A lease alone
//! would take a stopped process, or a laptop's sleep, for a death.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

pub(super) struct Owners {
    me: String,
    folder: PathBuf,
    _held: File,
}

impl Owners {
    /// Call under the set-up lock, so that nobody sweeps a file that is made but not yet locked.
    pub fn join(folder: PathBuf, me: String) -> io::Result<Self> {
        let held = File::create(folder.join(&me))?;
        held.lock()?;
        let owners = Self {
            me,
            folder,
            _held: held,
        };
        for entry in fs::read_dir(&owners.folder)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') && owners.is_alive(&name) == Some(false) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(owners)
    }

    /// None when the file system cannot tell.
    pub fn is_alive(&self, owner: &str) -> Option<bool> {
        // Shared, so that two who ask at once do not take each other for the owner.
        match File::open(self.folder.join(owner)).map(|file| file.try_lock_shared()) {
            _ if owner == self.me => Some(true),
            Ok(Ok(())) => Some(false),
            Ok(Err(TryLockError::WouldBlock)) => Some(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Some(false),
            _ => None,
        }
    }

    pub fn leave(&self) {
        let _ = fs::remove_file(self.folder.join(&self.me));
    }
}
