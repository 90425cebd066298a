//! A hidden folder among the plugins, through which one is put in place or taken away in one step.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use pontoon_plugin_api::ScratchDir;

/// Hosts ignore hidden entries.
const PREFIX: &str = ".staging";
/// Where the old version goes, on a file system that cannot exchange two entries.
const REPLACED: &str = ".replaced";

pub struct Staging {
    scratch: ScratchDir,
    _sweeper: Option<Child>,
    plugins: PathBuf,
    _turn: Option<File>,
}

impl Staging {
    /// Waits for any other install in `plugins`, and clears up after one that was killed.
    pub fn new(plugins: &Path) -> anyhow::Result<Self> {
        let turn = File::open(plugins).ok().filter(|it| it.lock().is_ok());
        let scratch = restore_displaced(plugins).and_then(|()| ScratchDir::new_in(plugins, PREFIX));
        let scratch =
            scratch.with_context(|| format!("{} cannot be written", plugins.display()))?;
        Ok(Self {
            _sweeper: sweep_after_kill(scratch.path()),
            scratch,
            plugins: plugins.to_owned(),
            _turn: turn,
        })
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    pub fn plugins(&self) -> &Path {
        &self.plugins
    }

    /// Moves its entry `name` among the plugins. Returns where a folder that it replaced is now.
    pub fn place(&self, name: &OsStr) -> io::Result<PathBuf> {
        let (staged, placed) = (self.path().join(name), self.plugins.join(name));
        if exchange(&staged, &placed).is_ok() {
            return Ok(staged);
        }
        let aside = self.path().join(REPLACED);
        // A rename can replace only a file by a file.
        if placed.is_dir() || staged.is_dir() && placed.exists() {
            fs::rename(&placed, &aside)?;
        }
        fs::rename(&staged, &placed).inspect_err(|_| drop(fs::rename(&aside, &placed)))?;
        Ok(aside)
    }
}

/// A shell waits on a pipe that only this process holds, and then removes what is left. It tries
/// again, since the programs of a killed install take a moment to end.
fn sweep_after_kill(folder: &Path) -> Option<Child> {
    let script = r#"trap '' HUP INT TERM; read -r _
        for _ in 1 2 3; do [ -e "$1" ] && [ ! -e "$1/$2" ] || exit; rm -rf -- "$1" || sleep 1; done"#;
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script, "sweep"])
        .arg(folder)
        .arg(REPLACED)
        .env_clear()
        .env("PATH", "/usr/bin:/bin");
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()
}

/// Puts back a plugin whose install was killed between the two renames of [`Staging::place`].
fn restore_displaced(plugins: &Path) -> io::Result<()> {
    for staging in fs::read_dir(plugins)?.flatten() {
        let aside = staging.path().join(REPLACED);
        if !staging.file_name().to_string_lossy().starts_with(PREFIX) || !aside.exists() {
            continue;
        }
        let mut entries = fs::read_dir(staging.path())?.flatten();
        let staged = entries.find(|it| it.file_name() != REPLACED);
        let placed = staged.map(|it| plugins.join(it.file_name()));
        if let Some(vacant) = placed.filter(|it| !it.exists()) {
            fs::rename(aside, vacant)?;
        }
    }
    Ok(())
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
