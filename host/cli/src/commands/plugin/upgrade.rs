//! Replaces a folder plugin by a new version, and keeps what it has written in its folder.
//!
//! The data is linked into the new folder before the two change places. So a kill leaves one whole
//! version with all the data, and a file that the running plugin has open stays the same file.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use pontoon_engine::plugins::{Candidate, is_code};
use sha2::{Digest, Sha256};

use super::staging::Staging;
use crate::terminal;

/// The file in which an installed folder keeps its [`Shipped`].
const RECORD: &str = ".pontoon-installed.json";

/// What stands in the record for the digest of a folder.
const FOLDER: &str = "folder";

/// Folders whose files are all code, whatever they are called.
const PACKAGE_FOLDERS: [&str; 4] = ["node_modules", "site-packages", ".venv", "venv"];

/// Files that say which packages a program needs.
const PACKAGE_LISTS: [&str; 4] = [
    "package.json",
    "package-lock.json",
    "pyproject.toml",
    "requirements.txt",
];

/// How long running hosts get to finish with the old version.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);

/// What an install put into a folder: each path, with a digest of its content.
#[derive(Default)]
pub struct Shipped(BTreeMap<String, String>);

/// All that is in a folder, by relative path. A folder comes before its content.
type Listing = BTreeMap<PathBuf, Metadata>;

impl Shipped {
    /// Notes what is in `folder` now, and saves that in it.
    pub fn record(folder: &Path) -> anyhow::Result<Self> {
        let mut digests = BTreeMap::new();
        for (path, metadata) in list(folder)? {
            digests.insert(key(&path), digest(&folder.join(&path), &metadata)?);
        }
        // One that came with the folder may be a link.
        let _ = fs::remove_file(folder.join(RECORD));
        fs::write(folder.join(RECORD), serde_json::to_vec(&digests)?)?;
        Ok(Self(digests))
    }

    /// A folder that was copied in by hand has no record, so any file in it may be data.
    fn read(folder: &Path) -> Self {
        let text = fs::read(folder.join(RECORD)).unwrap_or_default();
        Self(serde_json::from_slice(&text).unwrap_or_default())
    }

    fn get(&self, path: &Path) -> Option<&String> {
        self.0.get(&key(path))
    }
}

/// Puts the folder `name` of `staging`, which came with `shipped`, in place of `placed`.
pub async fn upgrade(
    staging: &Staging,
    name: &OsStr,
    placed: &Path,
    shipped: &Shipped,
) -> anyhow::Result<()> {
    let staged = staging.path().join(name);
    let unchanged = || format!("{} was left as it is", placed.display());
    remove_unshipped(&staged, shipped).with_context(unchanged)?;
    let listing = list(placed).with_context(unchanged)?;
    let conflicts = carry_over(placed, &listing, &staged, shipped).with_context(unchanged)?;
    let old = staging.place(name).with_context(unchanged)?;
    conflicts.iter().for_each(terminal::warning);

    // A running plugin goes on writing in its working folder, wherever that has moved.
    let listing = catch_up(&old, &listing, placed)?;
    wait_until_unused(&old).await;
    catch_up(&old, &listing, placed)?;
    Ok(())
}

/// What the plugin wrote during its check must not mix with its real data.
fn remove_unshipped(folder: &Path, shipped: &Shipped) -> io::Result<()> {
    for (path, metadata) in list(folder)?.iter().rev() {
        match shipped.get(path) {
            Some(_) => {}
            None if metadata.is_dir() => fs::remove_dir(folder.join(path))?,
            None => fs::remove_file(folder.join(path))?,
        }
    }
    Ok(())
}

/// Links into `new` all of `old` that its install did not put there. Returns a line for each file
/// of which both versions are kept.
fn carry_over(
    old: &Path,
    listing: &Listing,
    new: &Path,
    shipped: &Shipped,
) -> anyhow::Result<Vec<String>> {
    let (earlier, program) = (Shipped::read(old), Candidate::at(new).files());
    let mut conflicts = Vec::new();
    // Backwards, so that the `NAME.new` of this install replaces that of an earlier one.
    for (path, metadata) in listing.iter().rev() {
        let (source, target) = (old.join(path), new.join(path));
        let (before, after) = (earlier.get(path), shipped.get(path));
        // Data may be large, and is not read.
        let is_known = before.or(after).is_some();
        let now = is_known.then(|| digest(&source, metadata)).transpose()?;
        let is_untouched =
            is_known && [before, after].contains(&now.as_ref()) && !has_journal(listing, path);
        let is_program = is_code(path)
            || program.contains(&target)
            || is_program_part(path, if after.is_some() { &target } else { &source });
        // Without a record, the packages that the new version ships take the place of all old ones.
        let is_old_package = earlier.0.is_empty()
            && package_folder(path).is_some_and(|it| shipped.get(it).is_some());
        // A file that the new version lacks may have been data already when it was installed.
        let is_replaced = after.is_some() || is_program || metadata.is_dir();
        if is_untouched && is_replaced || is_old_package {
            continue;
        }
        let is_folder = |path: &Path| shipped.get(path).is_none_or(|it| it == FOLDER);
        if !path
            .ancestors()
            .skip(usize::from(!metadata.is_dir()))
            .all(is_folder)
            || after.is_some_and(|it| it == FOLDER)
        {
            bail!(
                "the new version has no place for {}, since a file has become a folder or a folder a file; move it away",
                source.display()
            );
        }
        // An old module that is left in place could be loaded instead of the new one.
        let may_be_stale = earlier.0.is_empty() && is_code(path) && package_folder(path).is_none();
        if after.is_none() && !may_be_stale {
            link(old, new, path, path)?;
            conflicts.extend(is_untouched.then(|| {
                format!(
                    "{} is not in the new version, and was kept as it may hold data",
                    path.display()
                )
            }));
        } else if is_program {
            let aside = free_name(new, path);
            link(old, new, path, &aside)?;
            conflicts.push(format!(
                "{} may have been edited, and is now {}",
                path.display(),
                aside.display()
            ));
        } else {
            if before != after {
                let aside = path.with_added_extension("new");
                fs::rename(&target, new.join(&aside))?;
                let aside = aside.display();
                conflicts.push(format!(
                    "{} may hold data, and was kept; the new version's is {aside}",
                    path.display()
                ));
            }
            link(old, new, path, path)?;
        }
    }
    Ok(conflicts)
}

/// What SQLite has committed may be in its journal alone, while the database's own file is unchanged.
fn has_journal(listing: &Listing, path: &Path) -> bool {
    ["-wal", "-journal"].iter().any(|ending| {
        let mut name = path.as_os_str().to_owned();
        name.push(ending);
        listing.contains_key(Path::new(&name))
    })
}

fn is_program_part(path: &Path, file: &Path) -> bool {
    let mut start = [0; 4];
    if file.is_file() {
        let _ = File::open(file).and_then(|mut file| file.read_exact(&mut start));
    }
    package_folder(path).is_some()
        || PACKAGE_LISTS.iter().any(|it| path.ends_with(it))
        || matches!(start, [b'#', b'!', ..] | [0x7f, b'E', b'L', b'F'])
}

/// The outermost folder of packages that `path` is in.
fn package_folder(path: &Path) -> Option<&Path> {
    let is_one = |folder: &&Path| PACKAGE_FOLDERS.iter().any(|it| folder.ends_with(it));
    path.ancestors().filter(is_one).last()
}

/// `NAME.old`, or `NAME.old2` and so on where earlier installs have left those.
fn free_name(folder: &Path, path: &Path) -> PathBuf {
    let (mut name, mut number) = (path.with_added_extension("old"), 1);
    while folder.join(&name).symlink_metadata().is_ok() {
        number += 1;
        name = path.with_added_extension(format!("old{number}"));
    }
    name
}

/// Repeats in `new` what has happened in `old` since it was as in `before`, and lists it again.
fn catch_up(old: &Path, before: &Listing, new: &Path) -> io::Result<Listing> {
    let now = list(old)?;
    let modified = |metadata: &Metadata| metadata.modified().ok();
    for (path, metadata) in &now {
        let is_same =
            |it: &Metadata| inode(it) == inode(metadata) && modified(it) == modified(metadata);
        let there = new.join(path).symlink_metadata().ok();
        let is_current = there
            .is_some_and(|it| it.is_dir() || is_same(&it) || modified(&it) > modified(metadata));
        if !before.get(path).is_some_and(is_same) && !is_current {
            link(old, new, path, path)?;
        }
    }
    // A database would replay a journal that it had already deleted.
    for (path, metadata) in before.iter().filter(|(path, _)| !now.contains_key(*path)) {
        let there = new.join(path).symlink_metadata();
        if there.is_ok_and(|it| inode(&it).is_some() && inode(&it) == inode(metadata)) {
            fs::remove_file(new.join(path))?;
        }
    }
    Ok(now)
}

/// A host holds a shared lock on a plugin's folder for as long as a process runs in it.
async fn wait_until_unused(folder: &Path) {
    let (Ok(folder), started) = (File::open(folder), Instant::now()) else {
        return;
    };
    while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
        if started.elapsed() > DRAIN_TIMEOUT {
            return terminal::warning("a Pontoon still runs the old version; restart it");
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Makes `path` of the folder `old` appear in `new` as `name`, with the folders above it.
fn link(old: &Path, new: &Path, path: &Path, name: &Path) -> io::Result<()> {
    let (source, target) = (old.join(path), new.join(name));
    if let Some(parent) = path.parent().filter(|it| !new.join(it).exists()) {
        link(old, new, parent, parent)?;
    }
    let linked = source.symlink_metadata().and_then(|metadata| {
        if metadata.is_dir() {
            fs::create_dir_all(&target)?;
            return fs::set_permissions(&target, metadata.permissions());
        }
        let _ = fs::remove_file(&target);
        fs::hard_link(&source, &target).or_else(|_| fs::copy(&source, &target).map(drop))
    });
    unless_gone(linked).map(drop)
}

fn list(folder: &Path) -> io::Result<Listing> {
    let (mut listing, mut pending) = (Listing::new(), vec![PathBuf::new()]);
    while let Some(inner) = pending.pop() {
        for entry in unless_gone(fs::read_dir(folder.join(&inner)))?
            .into_iter()
            .flatten()
        {
            let entry = entry?;
            let path = inner.join(entry.file_name());
            if let Some(metadata) =
                unless_gone(entry.metadata())?.filter(|_| path != Path::new(RECORD))
            {
                pending.extend(metadata.is_dir().then(|| path.clone()));
                listing.insert(path, metadata);
            }
        }
    }
    Ok(listing)
}

/// A running plugin may delete a file at any moment.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn digest(path: &Path, metadata: &Metadata) -> io::Result<String> {
    if metadata.is_dir() {
        return Ok(FOLDER.into());
    } else if metadata.is_symlink() {
        return Ok(format!("link to {}", fs::read_link(path)?.display()));
    } else if !metadata.is_file() {
        return Ok("special file".into());
    }
    let (mut file, mut hasher, mut block) = (File::open(path)?, Sha256::new(), vec![0; 64 << 10]);
    while let length @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..length]);
    }
    let sum = hasher.finalize();
    Ok(sum.iter().map(|byte| format!("{byte:02x}")).collect())
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

#[cfg(unix)]
fn inode(metadata: &Metadata) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::ino(metadata))
}

#[cfg(not(unix))]
fn inode(_: &Metadata) -> Option<u64> {
    None
}
