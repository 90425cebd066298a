//! Changes a file's mode, owner or times, if the process may write that file.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::{fs, io};

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_long};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, Timespec, Timestamps, openat2};
use rustix::io::Errno;

use super::Caller;
use crate::linux::drop_capabilities;

/// It has this number on every processor, but libc does not name it for all.
const FCHMODAT2: c_long = 452;

pub(super) const CALLS: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];

enum Change {
    Mode(u64),
    Owner(u64, u64),
    /// A pointer to two times, or null for the present.
    Times(u64),
}

pub(super) fn serve(
    caller: &Caller,
    number: c_long,
    args: [u64; 6],
    writable: &[PathBuf],
) -> io::Result<()> {
    let [a, b, c, d, e, _] = args;
    // Each as its `at` form would have it. A null path means the descriptor itself.
    let (folder, path, flags, change) = match number {
        libc::SYS_fchmod => (a, 0, 0, Change::Mode(b)),
        libc::SYS_fchmodat => (a, b, 0, Change::Mode(c)),
        FCHMODAT2 => (a, b, d, Change::Mode(c)),
        libc::SYS_fchown => (a, 0, 0, Change::Owner(b, c)),
        libc::SYS_fchownat => (a, b, e, Change::Owner(c, d)),
        libc::SYS_utimensat => (a, b, d, Change::Times(c)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (AT_FDCWD as u64, a, 0, Change::Mode(b)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => (AT_FDCWD as u64, a, 0, Change::Owner(b, c)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => (
            AT_FDCWD as u64,
            a,
            AT_SYMLINK_NOFOLLOW as u64,
            Change::Owner(b, c),
        ),
        _ => return Err(Errno::NOSYS.into()),
    };
    let file = open(caller, folder, path, flags as i32)?;
    // This name leads to the very file that is judged, whatever is renamed meanwhile.
    let name = format!("/proc/self/fd/{}", file.as_raw_fd());
    let place = fs::read_link(&name)?;
    if !writable.iter().any(|it| place.starts_with(it)) {
        return Err(Errno::ACCESS.into());
    }
    drop_capabilities()?;
    let id = |id: u64| Some(id as u32).filter(|it| *it != u32::MAX);
    match change {
        Change::Mode(mode) => Ok(rustix::fs::chmod(name, Mode::from_raw_mode(mode as u32))?),
        Change::Owner(user, group) => std::os::unix::fs::chown(name, id(user), id(group)),
        Change::Times(pointer) => Ok(rustix::fs::utimensat(
            CWD,
            name,
            &times(caller, pointer)?,
            AtFlags::empty(),
        )?),
    }
}

fn open(caller: &Caller, folder: u64, pointer: u64, flags: i32) -> io::Result<OwnedFd> {
    if pointer == 0 {
        return caller.descriptor(folder);
    }
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = caller.memory.read_at(&mut bytes, pointer)?;
    let path = CStr::from_bytes_until_nul(&bytes[..length]).map_err(|_| Errno::NAMETOOLONG)?;
    // C libraries reach a descriptor so, and here that path would mean one of this process's.
    let own = path
        .to_str()
        .ok()
        .and_then(|it| it.strip_prefix("/proc/self/fd/")?.parse().ok());
    if let Some(number) = own {
        return caller.descriptor(number);
    }
    let mut how = OFlags::PATH | OFlags::CLOEXEC;
    let folder = match folder as i32 {
        AT_FDCWD => rustix::fs::open(format!("/proc/{}/cwd", caller.thread), how, Mode::empty())?,
        _ => caller.descriptor(folder)?,
    };
    if path.is_empty() && flags & AT_EMPTY_PATH != 0 {
        return Ok(folder);
    }
    how.set(OFlags::NOFOLLOW, flags & AT_SYMLINK_NOFOLLOW != 0);
    Ok(openat2(
        folder,
        path,
        how,
        Mode::empty(),
        ResolveFlags::NO_MAGICLINKS,
    )?)
}

fn times(caller: &Caller, pointer: u64) -> io::Result<Timestamps> {
    let field = |index: u64| {
        caller
            .read(pointer.saturating_add(index * 8))
            .map(i64::from_ne_bytes)
    };
    let time = |index| match pointer {
        0 => Ok(Timespec {
            tv_sec: 0,
            tv_nsec: rustix::fs::UTIME_NOW,
        }),
        _ => io::Result::Ok(Timespec {
            tv_sec: field(index)?,
            tv_nsec: field(index + 1)?,
        }),
    };
    Ok(Timestamps {
        last_access: time(0)?,
        last_modification: time(2)?,
    })
}
