//! What a file has besides its bytes.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

use super::files::unless_refused;

/// Gives `file` the owner, extended attributes and creation date of the file at `like`, as far as
/// the system lets this user. On Linux the access control list is one of those attributes.
pub(super) fn copy(like: &Path, file: &File) -> io::Result<()> {
    let Some(found) = like.symlink_metadata().ok().filter(Metadata::is_file) else {
        return Ok(());
    };
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but anyone may keep its group.
        let _ = fchown(file, Some(found.uid()), Some(found.gid()))
            .or_else(|_| fchown(file, None, Some(found.gid())));
    }
    #[cfg(target_os = "macos")]
    if let Ok(created) = found.created() {
        use std::os::macos::fs::FileTimesExt;
        let _ = file.set_times(std::fs::FileTimes::new().set_created(created));
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    copy_extended(like, file)?;
    Ok(())
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn copy_extended(like: &Path, file: &File) -> io::Result<()> {
    use rustix::fs::{self, XattrFlags};

    const ACL: &[u8] = b"system.posix_acl_access";
    /// These vouch for the old bytes.
    const LEFT: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

    let mut list = vec![0; fs::llistxattr_query(like).unwrap_or(0)];
    let length = fs::llistxattr(like, &mut list[..]).unwrap_or(0);
    let mut names: Vec<_> = list[..length]
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty() && !LEFT.contains(name))
        .collect();
    // Last, since it can take away the right to set the others.
    names.sort_by_key(|name| *name == ACL);
    // One from the journal's folder must not let in those whom the old file kept out.
    let _ = fs::fremovexattr(file, ACL);
    for name in names {
        let mut value = vec![0; fs::lgetxattr_query(like, name).unwrap_or(0)];
        if let Ok(length) = fs::lgetxattr(like, name, &mut value[..]) {
            let set = fs::fsetxattr(file, name, &value[..length], XattrFlags::empty());
            unless_refused(set.map_err(Into::into))?;
        }
    }
    Ok(())
}

pub(super) fn mode(found: &Metadata) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(found) & 0o777);
    #[cfg(not(unix))]
    return None;
}

/// Whether it is known to be a file with no other name.
pub(super) fn has_one_name(found: &Metadata) -> bool {
    #[cfg(unix)]
    return found.is_file() && std::os::unix::fs::MetadataExt::nlink(found) == 1;
    #[cfg(not(unix))]
    return false;
}

/// Whether two names are known to be those of one file.
pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let identity = |path: &Path| {
            let found = path.symlink_metadata().ok().filter(|it| it.nlink() > 1)?;
            Some((found.dev(), found.ino()))
        };
        identity(one).is_some_and(|it| Some(it) == identity(other))
    }
    #[cfg(not(unix))]
    false
}
