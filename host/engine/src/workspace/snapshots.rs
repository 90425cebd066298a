//! Records the files of a working tree as Git trees, in a repository of Pontoon's own.
//!
//! It borrows the user's objects, so only what is uncommitted takes room. It has none of their
//! settings, and converts nothing: a snapshot has the very bytes of the files.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result};
use tempfile::TempDir;

use super::Repository;
use super::git::{Git, fields, listed, path_from};

const LEFT_OUT: &str = "left-out";
const VERBATIM: &str = "* -text -filter -ident -working-tree-encoding\n";
/// Of the files that are neither tracked nor ignored. A snapshot holds a copy of each.
const MOST_NEW_FILES: usize = 50_000;
const MOST_NEW_BYTES: u64 = 512 << 20;

pub(super) struct Snapshots {
    pub git_dir: PathBuf,
}

/// A file in a snapshot.
#[derive(Clone, PartialEq)]
pub(super) struct Entry {
    pub mode: String,
    pub id: String,
}

pub(super) struct Difference {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// Git with an index that lasts as long as this does.
pub(super) struct Scratch {
    pub git: Git,
    pub folder: TempDir,
}

impl Snapshots {
    /// Makes the repository, and returns the first snapshot: the tracked files as they now are, and
    /// the others that are not ignored.
    pub fn begin(&self, repository: &Repository) -> Result<String> {
        repository.lend_objects(&self.git_dir, &self.git_dir)?;
        fs::write(self.git_dir.join("info/attributes"), VERBATIM).map_err(Error::failed)?;
        let files = files(&Git::at(&repository.root), &repository.pathspec())?;
        let (readable, _) = by_readability(&repository.root, files);
        record(&self.git(&repository.root), &readable)
    }

    /// Notes what is in the folder but not in the first snapshot. Later ones lack it too, or a change
    /// to `.gitignore` would have a user's secrets pass for new files.
    pub fn leave_out_the_rest(&self, folder: &Path, pathspec: &str) -> Result<()> {
        let status = self.git(folder).run(&[
            "status",
            "-z",
            "--untracked-files=all",
            "--ignored=matching",
            "--no-renames",
            "--",
            pathspec,
        ])?;
        let rest = fields(&status)
            .filter_map(|it| it.strip_prefix(b"!! ").or(it.strip_prefix(b"?? ")))
            .map(path_from);
        fs::write(self.git_dir.join(LEFT_OUT), listed(&Vec::from_iter(rest))).map_err(Error::failed)
    }

    pub fn left_out(&self) -> BTreeSet<PathBuf> {
        let list = fs::read(self.git_dir.join(LEFT_OUT)).unwrap_or_default();
        fields(&list).map(path_from).collect()
    }

    /// Writes the first snapshot's files into an empty folder, of which later ones are then taken.
    /// Links into the `original` come to lead into the copy, so it returns the snapshot anew.
    pub fn check_out(&self, folder: &Path, original: &Path) -> Result<String> {
        let git = self.git(folder);
        git.run(&["checkout-index", "--all", "--index"])?;
        let mut links = BTreeSet::new();
        #[cfg(unix)]
        for path in fields(&git.run(&["ls-files", "-z"])?).map(path_from) {
            let link = folder.join(&path);
            let target = link.read_link().ok().filter(|it| it.is_absolute());
            let target = target.map(|it| it.canonicalize().unwrap_or(it));
            if let Some(inner) = target
                .as_ref()
                .and_then(|it| it.strip_prefix(original).ok())
            {
                fs::remove_file(&link)
                    .and_then(|()| std::os::unix::fs::symlink(folder.join(inner), &link))
                    .map_err(Error::failed)?;
                links.insert(path);
            }
        }
        record(&git, &links)
    }

    /// A later snapshot, and the files that it could not read. Any number of processes may take one at once.
    pub fn take(&self, folder: &Path, pathspec: &str) -> Result<(String, BTreeSet<PathBuf>)> {
        let (scratch, first) = (self.scratch(folder)?, self.git_dir.join("index"));
        let copy = || {
            let index = scratch.folder.path().join("index");
            fs::copy(&first, &index)?;
            // Git rereads the files that are no older than the index, since they may have changed unseen.
            File::options()
                .write(true)
                .open(index)?
                .set_modified(first.metadata()?.modified()?)
        };
        copy().map_err(Error::failed)?;
        let (mut files, left_out) = (files(&scratch.git, pathspec)?, self.left_out());
        files.retain(|path| !path.ancestors().any(|it| left_out.contains(it)));
        let (readable, unreadable) = by_readability(folder, files);
        Ok((record(&scratch.git, &readable)?, unreadable))
    }

    /// The files and folders that no snapshot holds, because they are ignored.
    pub fn ignored(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let listing = [
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ];
        Ok(fields(&self.git(folder).run(&listing)?)
            .map(path_from)
            .collect())
    }

    pub fn compare(&self, old: &str, new: &str) -> Result<Vec<Difference>> {
        let output =
            self.git(&self.git_dir)
                .run(&["diff-tree", "-r", "-z", "--no-renames", old, new])?;
        let fields = Vec::from_iter(fields(&output));
        let difference = |[about, path]: &[&[u8]; 2]| {
            let about = String::from_utf8_lossy(about);
            let words = Vec::from_iter(about.trim_start_matches(':').split(' '));
            let entry = |side: usize| {
                let (mode, id) = (*words.get(side)?, *words.get(side + 2)?);
                (mode != "000000").then(|| Entry {
                    mode: mode.into(),
                    id: id.into(),
                })
            };
            Difference {
                path: path_from(path),
                old: entry(0),
                new: entry(1),
            }
        };
        Ok(fields.as_chunks().0.iter().map(difference).collect())
    }

    /// `git apply` takes it, if it is asked for with what is `binary`.
    pub fn patch(&self, old: &str, new: &str, binary: bool) -> Result<Vec<u8>> {
        let form = if binary { "--binary" } else { "--patch" };
        self.git(&self.git_dir).run(&[
            "diff-tree",
            "-r",
            "--find-renames",
            "--patch",
            form,
            old,
            new,
        ])
    }

    /// Copies a snapshot's objects, once, since the user's Git may prune them.
    pub fn secure(&self, snapshot: &str) -> Result<()> {
        let packs = fs::read_dir(self.git_dir.join("objects/pack"));
        let is_index = |it: fs::DirEntry| it.path().extension().is_some_and(|it| it == "idx");
        if packs.is_ok_and(|it| it.flatten().any(is_index)) {
            return Ok(());
        }
        let pack = [
            "pack-objects",
            "--quiet",
            "--revs",
            "--window=0",
            "objects/pack/pack",
        ];
        self.git(&self.git_dir)
            .feed(&pack, format!("{snapshot}\n").as_bytes())
            .map(drop)
    }

    /// Its index is empty.
    pub fn scratch(&self, work_tree: &Path) -> Result<Scratch> {
        let folder = tempfile::tempdir_in(&self.git_dir).map_err(Error::failed)?;
        let git = Git::private(&self.git_dir, &folder.path().join("index"), work_tree);
        Ok(Scratch { git, folder })
    }

    fn git(&self, work_tree: &Path) -> Git {
        Git::private(&self.git_dir, &self.git_dir.join("index"), work_tree)
    }
}

/// Brings these paths up to date in the index, and returns its tree.
pub(super) fn record(git: &Git, paths: &BTreeSet<PathBuf>) -> Result<String> {
    let (root, mut folders) = (git.folder(), BTreeSet::from([Path::new("")]));
    let (present, absent): (Vec<_>, Vec<_>) = paths.iter().partition(|path| {
        let found = root.join(path).symlink_metadata();
        let mut is_folder = |it| {
            folders.contains(it)
                || root.join(it).symlink_metadata().is_ok_and(|it| it.is_dir())
                    && folders.insert(it)
        };
        // What a link leads to is not in the working tree.
        found.is_ok_and(|it| it.is_file() || it.is_symlink())
            && path.ancestors().skip(1).all(&mut is_folder)
    });
    git.feed(
        &["update-index", "-z", "--force-remove", "--stdin"],
        &listed(absent),
    )?;
    git.feed(
        &[
            "update-index",
            "-z",
            "--add",
            "--remove",
            "--replace",
            "--stdin",
        ],
        &listed(present),
    )?;
    git.text(&["write-tree", "--missing-ok"])
}

/// Git gives up at the first file that it cannot read.
fn by_readability(root: &Path, paths: BTreeSet<PathBuf>) -> (BTreeSet<PathBuf>, BTreeSet<PathBuf>) {
    paths.into_iter().partition(|path| {
        let file = root.join(path);
        !file.symlink_metadata().is_ok_and(|it| it.is_file()) || File::open(file).is_ok()
    })
}

/// Those in the index and the new ones, with the files of submodules and other nested repositories.
fn files(git: &Git, pathspec: &str) -> Result<BTreeSet<PathBuf>> {
    let list = |which| {
        let output = git.run(&[
            "ls-files",
            "-z",
            which,
            "--exclude-standard",
            "--",
            pathspec,
        ])?;
        Ok::<_, Error>(Vec::from_iter(fields(&output).map(path_from)))
    };
    let (new, root) = (list("--others")?, git.folder());
    let size = |path: &PathBuf| root.join(path).symlink_metadata().map_or(0, |it| it.len());
    if new.len() > MOST_NEW_FILES || new.iter().map(size).sum::<u64>() > MOST_NEW_BYTES {
        let message = format!(
            "{} has over 50,000 files or 512 MiB that Git neither tracks nor ignores",
            root.display()
        );
        return Err(Error::invalid(message).hint("add them to .gitignore"));
    }
    let mut all = BTreeSet::new();
    for path in list("--cached")?.into_iter().chain(new) {
        let inner = root.join(&path);
        if inner.join(".git").exists() && inner.canonicalize().is_ok_and(|it| it == inner) {
            all.extend(files(&Git::at(&inner), ".")?.iter().map(|it| path.join(it)));
        }
        all.insert(path.components().collect());
    }
    Ok(all)
}
