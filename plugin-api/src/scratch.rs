//! Temporary folders that do not pile up when their process is killed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempDir;

/// A folder that only its owner can enter, removed when it is dropped.
///
/// It is locked while in use. So one that a killed process left can be told from a live one, and
/// goes when the next is made with the same parent and prefix.
#[derive(Debug)]
pub struct ScratchDir {
    folder: TempDir,
    _lock: Option<File>,
}

impl ScratchDir {
    /// Makes one in `parent`. Only such folders may have a name there that starts with `prefix`.
    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        Self::remove_abandoned(parent, prefix);
        let mut builder = tempfile::Builder::new();
        builder.prefix(prefix);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        loop {
            let folder = builder.tempdir_in(parent)?;
            // Where folders cannot be locked, none is taken for abandoned either.
            let lock = File::open(folder.path()).ok();
            let lock = lock.filter(|it| it.lock().is_ok());
            // Another process may have removed it just before it was locked.
            match folder.path().metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                _ => {
                    return Ok(Self {
                        folder,
                        _lock: lock,
                    });
                }
            }
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes those in `parent` that no process uses any more.
    pub fn remove_abandoned(parent: &Path, prefix: &str) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(prefix)
                && entry.file_type().is_ok_and(|it| it.is_dir())
                && let Ok(folder) = File::open(entry.path())
                && folder.try_lock().is_ok()
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_an_abandoned_folder_goes_with_the_next() {
        let parent = tempfile::tempdir().unwrap();
        let live = ScratchDir::new_in(parent.path(), "job-").unwrap();
        let [abandoned, other] = ["job-left", "notes"].map(|name| parent.path().join(name));
        for folder in [&abandoned, &other] {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join("file"), "").unwrap();
        }
        std::os::unix::fs::symlink(&other, parent.path().join("job-link")).unwrap();

        let next = ScratchDir::new_in(parent.path(), "job-").unwrap();
        assert!(!abandoned.exists());
        assert!(live.path().exists() && other.join("file").exists());
        let path = next.path().to_owned();
        drop(next);
        assert!(!path.exists());
    }
}
