//! The few file operations that a transaction needs, each with a portable fallback.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::attributes;
use super::transaction::faults;

/// A disk serves several syncs at once in little more than the time of one.
const WRITERS: usize = 16;

/// A file's bytes; none if there is no file.
pub(super) fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// Writes a new file and syncs it, with the attributes of the file at `like`. It has its mode before
/// it has its content.
pub(super) fn write(
    path: &Path,
    bytes: &[u8],
    mode: Option<u32>,
    like: Option<&Path>,
) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if let Some(mode) = mode {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode & 0o777 | 0o600);
    }
    let mut file = options.write(true).create_new(true).open(path)?;
    like.map_or(Ok(()), |like| attributes::copy(like, &file))?;
    #[cfg(unix)]
    if let Some(mode) = mode {
        let mode = std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777);
        unless_refused(file.set_permissions(mode))?;
    }
    file.write_all(bytes)?;
    sync(&file)
}

/// Makes a file hold these bytes. One with a second name is never written to, since that name may be
/// a backup's, or lie outside the wiki.
pub(super) fn rewrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    if found.is_file() && found.len() == bytes.len() as u64 && fs::read(path)? == bytes {
        return Ok(());
    }
    if !attributes::has_one_name(&found) {
        return Err(io::Error::other("it is a link"));
    }
    let mut file = OpenOptions::new().write(true).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    sync(&file)
}

/// Does the same work on each item, several at a time, and returns the outcomes in order.
pub(super) fn for_each<T: Sync>(
    items: &[T],
    work: impl Fn(&T) -> io::Result<()> + Sync,
) -> Vec<io::Result<()>> {
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(WRITERS).max(1));
        let writers: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().map(&work).collect::<Vec<_>>()))
            .collect();
        let outcomes = writers.into_iter().map(|writer| writer.join());
        outcomes
            .flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Flushes a file as far as its file system can. On macOS `sync_all` asks for `F_FULLFSYNC`, which
/// most shares refuse though they do have `fsync`. Some others have neither.
fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        #[cfg(unix)]
        Err(error) if is_refusal(&error) => {
            unless_refused(rustix::fs::fsync(file).map_err(Into::into))
        }
        synced => synced,
    }
}

/// Passes over a step that this file system, or this user on it, cannot take at all.
pub(super) fn unless_refused(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| {
        if is_refusal(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// As opposed to a failure, such as a full or broken disk.
fn is_refusal(error: &io::Error) -> bool {
    #[cfg(unix)]
    {
        use rustix::io::Errno;
        let unknown = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY];
        if Errno::from_io_error(error).is_some_and(|it| unknown.contains(&it)) {
            return true;
        }
    }
    matches!(
        error.kind(),
        ErrorKind::Unsupported | ErrorKind::InvalidInput | ErrorKind::PermissionDenied
    )
}

/// Makes renames in a folder last. Not every system can, and there it is not needed.
pub(super) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| sync(&folder));
}

/// Makes a folder if there is none, and refuses a link, which could lead out of the wiki.
pub(super) fn make_real_folder(folder: &Path) -> io::Result<()> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ if folder.symlink_metadata()?.is_dir() => Ok(()),
        _ => Err(io::Error::other(format!(
            "{} is a link or a file, not a folder",
            folder.file_name().unwrap_or_default().display()
        ))),
    }
}

/// Puts `new` in the place of `target`, and leaves what was there at `new`, so that the caller can
/// look afterwards at exactly what it displaced.
///
/// Where that cannot be done in one step, the target is missing for an instant. To rename over it
/// instead could lose a save made in that instant. [`settle`] mends what a failure leaves.
pub(super) fn exchange(new: &Path, target: &Path) -> io::Result<()> {
    swap(new, target).unwrap_or_else(|| {
        fs::rename(target, aside(new))?;
        faults::step()?;
        place(new, target)?;
        faults::step()?;
        fs::rename(aside(new), new)
    })
}

/// Exchanges two files in one step. None where the system or the file system cannot.
pub(super) fn swap(one: &Path, other: &Path) -> Option<io::Result<()>> {
    rename_with(one, other, true)
}

/// Moves a file to where there is none.
pub(super) fn place(new: &Path, target: &Path) -> io::Result<()> {
    rename_with(new, target, false).unwrap_or_else(|| match fs::hard_link(new, target) {
        Ok(()) => faults::step().and_then(|()| fs::remove_file(new)),
        Err(_) if target.symlink_metadata().is_ok() => Err(ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(new, target),
    })
}

/// Leaves an [`exchange`] or a [`place`] that was cut short either wholly made or not made.
pub(super) fn settle(new: &Path, target: &Path) -> io::Result<()> {
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    if attributes::is_same_file(new, target) {
        fs::remove_file(new)?;
    }
    match aside(new) {
        aside if !exists(&aside) => Ok(()),
        aside if !exists(new) => fs::rename(aside, new),
        aside if !exists(target) => place(&aside, target),
        // Someone has saved the page since, and that stands.
        _ => Ok(()),
    }
}

fn aside(new: &Path) -> PathBuf {
    new.with_extension("aside")
}

/// Moves an empty folder to where there is none. A plain rename would replace another empty one.
pub(super) fn place_folder(new: &Path, target: &Path) -> io::Result<()> {
    rename_with(new, target, false).unwrap_or_else(|| fs::create_dir(target))
}

/// None where the system or the file system cannot.
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn rename_with(from: &Path, to: &Path, exchange: bool) -> Option<io::Result<()>> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;

    #[cfg(test)]
    if faults::PORTABLE.get() {
        return None;
    }
    let flags = if exchange {
        RenameFlags::EXCHANGE
    } else {
        RenameFlags::NOREPLACE
    };
    let unknown = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP];
    match renameat_with(CWD, from, CWD, to, flags) {
        Err(error) if unknown.contains(&error) => None,
        renamed => Some(renamed.map_err(Into::into)),
    }
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
fn rename_with(_: &Path, _: &Path, _: bool) -> Option<io::Result<()>> {
    None
}
