//! One writer at a time, among Pontoons and with llm-wiki-ops.
//!
//! llm-wiki-ops locks by making an empty folder and keeping its time fresh, and takes over one that
//! is a minute old. Pontoons first queue on a file lock, which the system frees when its holder dies,
//! and they stamp the folder with a telltale fraction of a second. Whoever has the file lock and
//! finds such a folder knows that its maker is dead, and need not wait. On a share that has no file
//! locks, the folder alone keeps writers apart.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use super::files;
use crate::edit::error::{Code, EditError, Result};

const STALE: Duration = Duration::from_secs(60);
const REFRESH: Duration = Duration::from_secs(20);
/// Longer than [`STALE`], so that a dead llm-wiki-ops is outwaited.
const TIMEOUT: Duration = Duration::from_secs(90);
/// llm-wiki-ops sets whole milliseconds.
const TELLTALE_NANOS: u32 = 707_700;

pub(super) struct Lock {
    folder: PathBuf,
    refresher: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    _file: File,
}

impl Lock {
    /// `own` is Pontoon's folder inside that of llm-wiki-ops.
    pub fn take(own: &Path) -> Result<Self> {
        Self::take_within(own, TIMEOUT).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => EditError::new(
                Code::LockTimeout,
                "another writer has held the wiki's lock for too long; try again",
            ),
            _ => EditError::new(
                Code::TransactionRollback,
                format!("nothing was changed, because the wiki cannot be locked: {error}"),
            ),
        })
    }

    pub fn is_held(own: &Path) -> bool {
        File::open(own.join("lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn take_within(own: &Path, timeout: Duration) -> io::Result<Self> {
        let (started, path) = (Instant::now(), own.join("lock"));
        let wait = |pause| {
            if started.elapsed() < timeout {
                Ok(Duration::from_millis(pause))
            } else {
                Err(io::Error::from(ErrorKind::TimedOut))
            }
        };
        if path.is_symlink() {
            return Err(io::Error::other("its lock file is a symbolic link"));
        }
        let file = OpenOptions::new().append(true).create(true).open(path)?;
        let has_file_lock = loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => thread::sleep(wait(3)?),
                locked => break locked.is_ok(),
            }
        };

        let mut folder = own.parent().unwrap_or(own).as_os_str().to_owned();
        folder.push(".lock");
        let (folder, stamped) = (PathBuf::from(folder), own.join("next-lock"));
        loop {
            // Stamped before it is put in place, so that a kill cannot leave it without its stamp.
            let placed = if has_file_lock {
                files::make_real_folder(&stamped)?;
                stamp(&stamped);
                files::place_folder(&stamped, &folder)
            } else {
                fs::create_dir(&folder)
            };
            match placed {
                Ok(()) => break,
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                Err(_)
                    if is_abandoned(&folder, has_file_lock) && fs::remove_dir(&folder).is_ok() => {}
                Err(_) => thread::sleep(wait(25)?),
            }
        }
        stamp(&folder);
        let ((stop, stopped), kept) = (mpsc::channel(), folder.clone());
        let refresher = thread::spawn(move || {
            while stopped.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
                stamp(&kept);
            }
        });
        Ok(Self {
            folder,
            refresher: Some((stop, refresher)),
            _file: file,
        })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some((stop, refresher)) = self.refresher.take() {
            drop(stop);
            let _ = refresher.join();
        }
        let _ = fs::remove_dir(&self.folder);
    }
}

/// Where this fails, the folder is merely taken for stale after a minute, as any other is.
fn stamp(folder: &Path) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let time = SystemTime::UNIX_EPOCH + Duration::new(now.as_secs(), TELLTALE_NANOS);
    let _ = File::open(folder).and_then(|folder| folder.set_modified(time));
}

fn is_abandoned(folder: &Path, has_file_lock: bool) -> bool {
    folder
        .symlink_metadata()
        .and_then(|it| it.modified())
        .is_ok_and(|time| {
            let is_ours = time
                .duration_since(SystemTime::UNIX_EPOCH)
                .is_ok_and(|it| it.subsec_nanos() == TELLTALE_NANOS);
            is_ours && has_file_lock || time.elapsed().is_ok_and(|age| age > STALE)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_live_foreign_lock_is_respected_and_a_stale_or_dead_one_is_taken() {
        let home = tempfile::tempdir().unwrap();
        let (own, folder) = (
            home.path().join("state/pontoon"),
            home.path().join("state.lock"),
        );
        fs::create_dir_all(&own).unwrap();
        let take = || Lock::take_within(&own, Duration::ZERO).map_err(|error| error.kind());

        fs::create_dir(&folder).unwrap();
        assert_eq!(take().err(), Some(ErrorKind::TimedOut));
        File::open(&folder)
            .unwrap()
            .set_modified(SystemTime::now() - STALE * 2)
            .unwrap();
        let held = take().unwrap();
        assert_eq!(take().err(), Some(ErrorKind::TimedOut));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        drop(held);
        assert!(!folder.exists());

        fs::create_dir(&folder).unwrap();
        stamp(&folder);
        assert!(take().is_ok());
    }
}
