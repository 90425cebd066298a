//! The private home folder. What is granted in the user's own home appears in it under the same
//! name, so that `~/notes` means the same to the program as in its grant.

use std::path::{Component, Path};
use std::{fs, io};

use crate::Policy;

pub(crate) fn prepare(policy: &Policy) -> io::Result<()> {
    fs::create_dir_all(&policy.home)?;
    let Some(real_home) = std::env::home_dir() else {
        return Ok(());
    };
    let mut granted: Vec<_> = policy.read.iter().chain(&policy.write).cloned().collect();
    if granted.iter().any(|path| real_home.starts_with(path)) {
        // Its settings and caches stay private.
        let entries = fs::read_dir(&real_home).into_iter().flatten().flatten();
        let shown = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        granted.extend(shown.map(|it| it.path()));
    }
    granted.sort();
    for path in granted.iter().filter(|it| !policy.home.starts_with(it)) {
        if let Ok(name) = path.strip_prefix(&real_home)
            && name
                .components()
                .all(|it| matches!(it, Component::Normal(_)))
        {
            // It fails where the name is taken, by an earlier link or by the program's own file.
            let _ = link(&policy.home, name, path);
        }
    }
    Ok(())
}

/// Follows no link on the way, since the program could point one at any folder of the user's.
#[cfg(unix)]
fn link(home: &Path, name: &Path, target: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, Mode, OFlags, mkdirat, openat, symlinkat};

    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = openat(CWD, home, flags, Mode::empty())?;
    for part in name.parent().into_iter().flatten() {
        let _ = mkdirat(&folder, part, Mode::RWXU);
        folder = openat(&folder, part, flags, Mode::empty())?;
    }
    Ok(symlinkat(
        target,
        &folder,
        name.file_name().unwrap_or_default(),
    )?)
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}
