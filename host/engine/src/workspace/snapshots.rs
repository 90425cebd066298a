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
        record(&self.git(&repository.root), &files)
    }

    /// Writes the first snapshot's files into an empty folder, of which later ones are then taken.
    pub fn check_out(&self, folder: &Path) -> Result<()> {
        self.git(folder)
            .run(&["checkout-index", "--all", "--index"])
            .map(drop)
    }

    /// A later snapshot. Any number of processes may take one at once.
    pub fn take(&self, folder: &Path, pathspec: &str) -> Result<String> {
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
        record(&scratch.git, &files(&scratch.git, pathspec)?)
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

    /// Copies what a later diff or merge needs of a snapshot, since the user's Git may prune it.
    pub fn secure(&self, old: &str, differences: &[Difference]) -> Result<()> {
        let git = self.git(&self.git_dir);
        let trees = git.text(&["ls-tree", "-r", "-d", old])?;
        let trees = trees.lines().filter_map(|it| it.split([' ', '\t']).nth(2));
        let blobs = differences
            .iter()
            .filter_map(|it| Some(&*it.old.as_ref()?.id));
        let ids = String::from_iter(trees.chain(blobs).chain([old]).flat_map(|id| [id, "\n"]));
        git.feed(
            &["pack-objects", "--quiet", "objects/pack/pack"],
            ids.as_bytes(),
        )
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
