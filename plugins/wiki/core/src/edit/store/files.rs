//! The few file operations that a transaction needs, each with a portable fallback.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// A file's bytes; none if there is no file.
pub(super) fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// Writes a new file and syncs it. It has its mode before it has its content.
pub(super) fn write(
    path: &Path,
    bytes: &[u8],
    mode: Option<u32>,
    owned_like: Option<&Metadata>,
) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).open(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        if let Some(like) = owned_like {
            // Only root may give a file away, but anyone may keep its group.
            let _ = fchown(&file, Some(like.uid()), Some(like.gid()))
                .or_else(|_| fchown(&file, None, Some(like.gid())));
        }
        if let Some(mode) = mode {
            file.set_permissions(fs::Permissions::from_mode(mode & 0o777))?;
        }
    }
    file.write_all(bytes)?;
    file.sync_all()
}

pub(super) fn mode(metadata: &Metadata) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o777);
    #[cfg(not(unix))]
    return None;
}

/// Makes renames in a folder last. Not every system can, and there it is not needed.
pub(super) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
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

/// Puts `new` in the place of `target`, and leaves what was there at `new`. In one step, so that
/// the caller can look afterwards at exactly what it displaced.
pub(super) fn exchange(new: &Path, target: &Path) -> io::Result<()> {
    rename_with(new, target, true).unwrap_or_else(|| {
        let aside = new.with_extension("aside");
        fs::hard_link(target, &aside).or_else(|_| fs::copy(target, &aside).map(drop))?;
        fs::rename(new, target)?;
        fs::rename(aside, new)
    })
}

/// Moves a file to where there is none.
pub(super) fn place(new: &Path, target: &Path) -> io::Result<()> {
    rename_with(new, target, false).unwrap_or_else(|| match target.symlink_metadata() {
        Ok(_) => Err(ErrorKind::AlreadyExists.into()),
        Err(_) => fs::rename(new, target),
    })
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
    if super::transaction::faults::PORTABLE.get() {
        return None;
    }
    let flags = if exchange {
        RenameFlags::EXCHANGE
    } else {
        RenameFlags::NOREPLACE
    };
    match renameat_with(CWD, from, CWD, to, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => None,
        renamed => Some(renamed.map_err(Into::into)),
    }
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
fn rename_with(_: &Path, _: &Path, _: bool) -> Option<io::Result<()>> {
    None
}
