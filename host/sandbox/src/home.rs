//! The private home folder. What is granted in the user's own home appears in it under the same
//! name, so that `~/notes` means the same to the program as in its grant.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use tokio::process::Command;

use crate::Policy;

/// What programs keep in a home, by the variable that moves it.
const KEPT_AT_HOME: [(&str, &str); 5] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("GIT_CONFIG_GLOBAL", ".gitconfig"),
];

pub(crate) fn prepare(policy: &Policy, command: &mut Command) -> io::Result<()> {
    fs::create_dir_all(&policy.home)?;
    command.env("HOME", &policy.home);
    let Some(real_home) = std::env::home_dir() else {
        return Ok(());
    };
    // A link cannot stand for these. What the program made beside it, or put in its place, would
    // stay in the private home, while the program believed that it had saved the user's file.
    let is_unlinkable = |path: &PathBuf| {
        real_home.starts_with(path) || path.starts_with(&real_home) && path.is_file()
    };
    if policy.write.iter().any(is_unlinkable) {
        command
            .env("HOME", &real_home)
            .envs(KEPT_AT_HOME.map(|(name, path)| (name, policy.home.join(path))));
        return Ok(());
    }
    let mut granted: Vec<_> = policy.read.iter().chain(&policy.write).cloned().collect();
    if granted.iter().any(|path| real_home.starts_with(path)) {
        // Its settings and caches stay private.
        let entries = fs::read_dir(&real_home).into_iter().flatten().flatten();
        let shown = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        granted.extend(shown.map(|it| it.path()));
    }
    granted.sort();
    // What is within a linked folder is reached through that link.
    granted.dedup_by(|inner, outer| inner.starts_with(&outer) && !real_home.starts_with(outer));
    for path in granted
        .iter()
        .filter(|it| !policy.home.starts_with(it) && it.exists())
    {
        if let Ok(name) = path.strip_prefix(&real_home)
            && name.file_name().is_some()
            && name
                .components()
                .all(|it| matches!(it, Component::Normal(_)))
            && !policy.hidden.iter().any(|it| path.starts_with(it))
        {
            link(&policy.home, name, path)?;
        }
    }
    Ok(())
}

/// Follows no link on the way, since the program could point one at any folder of the user's. What
/// the program has under that name, from before it was granted, becomes `NAME.private`.
#[cfg(unix)]
fn link(home: &Path, name: &Path, target: &Path) -> io::Result<()> {
    use rustix::fs::{
        AtFlags, CWD, Mode, OFlags, mkdirat, openat, readlinkat, renameat, statat, symlinkat,
        unlinkat,
    };
    use rustix::io::Errno;

    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = openat(CWD, home, flags, Mode::empty())?;
    for part in name.parent().into_iter().flatten() {
        // An earlier and wider grant has left it.
        if readlinkat(&folder, part, []).is_ok() {
            let _ = unlinkat(&folder, part, AtFlags::empty());
        }
        let _ = mkdirat(&folder, part, Mode::RWXU);
        folder = openat(&folder, part, flags, Mode::empty())?;
    }
    let name = Path::new(name.file_name().unwrap_or_default());
    if readlinkat(&folder, name, [])
        .is_ok_and(|it| it.as_bytes() == target.as_os_str().as_encoded_bytes())
    {
        return Ok(());
    }
    let mut aside = name.with_added_extension("private");
    while statat(&folder, &aside, AtFlags::SYMLINK_NOFOLLOW).is_ok() {
        aside.add_extension("private");
    }
    // Another host may be doing the same.
    match renameat(&folder, name, &folder, aside)
        .or_else(|it| if it == Errno::NOENT { Ok(()) } else { Err(it) })
        .and_then(|()| symlinkat(target, &folder, name))
    {
        Ok(()) | Err(Errno::EXIST) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}
