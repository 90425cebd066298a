//! Finds what the runs of a record have changed, and what those changes leave out.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pontoon_plugin_api::{Error, Result};

use super::changes::named;
use super::git::Git;
use super::record::Record;
use super::snapshots::Difference;
use super::{ChangeStatus, Changes};

/// The refs that a worktree's repository began with.
const FIRST_REFS: &str = "first-refs";

/// The changes so far.
pub(super) struct Survey {
    pub changes: Changes,
    /// All of them, for `git apply`.
    pub patch: Vec<u8>,
    pub differences: Vec<Difference>,
    unreadable: BTreeSet<PathBuf>,
}

impl Record {
    pub fn survey(&self) -> Result<Survey> {
        let (snapshots, files) = (self.snapshots(), self.files());
        if !files.is_dir() {
            return Err(Error::not_found(format!("{} is gone", files.display())));
        }
        let (now, unreadable) = snapshots.take(&files, &self.repository.pathspec())?;
        let differences = snapshots.compare(&self.base, &now)?;
        let [readable, patch] =
            [false, true].map(|binary| snapshots.patch(&self.base, &now, binary));
        let (readable, patch) = (readable?, patch?);
        let set_aside = self.set_aside(!differences.is_empty());
        let is_empty = differences.is_empty() && set_aside.is_empty();
        let status = match (is_empty, self.is_isolated) {
            (true, _) => ChangeStatus::None,
            (_, true) => ChangeStatus::Unapplied,
            (_, false) => ChangeStatus::Written,
        };
        let changes = Changes {
            status,
            root: self.repository.root.to_string_lossy().into_owned(),
            worktree: (status == ChangeStatus::Unapplied)
                .then(|| files.to_string_lossy().into_owned()),
            set_aside,
            ..Changes::new(&differences, &readable, &patch)
        };
        Ok(Survey {
            changes,
            patch,
            differences,
            unreadable,
        })
    }

    pub fn note_first_refs(&self) -> Result<()> {
        fs::write(self.folder.join(FIRST_REFS), self.refs()).map_err(Error::failed)
    }

    /// Those of the worktree's own repository, with their commits, one a line.
    fn refs(&self) -> String {
        let files = self.files();
        let has_own = self.is_isolated && files.join(".git").is_dir();
        let refs = has_own.then(|| Git::at(&files).text(&["show-ref", "--head"]).ok());
        refs.flatten().unwrap_or_default()
    }

    /// The refs, such as a stash, in which an agent has put work that the files may lack.
    fn set_aside(&self, files_differ: bool) -> Vec<String> {
        let first = fs::read_to_string(self.folder.join(FIRST_REFS)).unwrap_or_default();
        let first = BTreeSet::from_iter(first.split_whitespace());
        let is_in_files = |commit| {
            let check = ["merge-base", "--is-ancestor", commit, "HEAD"];
            files_differ && Git::at(&self.files()).run(&check).is_ok()
        };
        let refs = self.refs();
        let refs = refs.lines().filter_map(|it| it.split_once(' '));
        refs.filter(|(commit, _)| !first.contains(commit) && !is_in_files(commit))
            .map(|(_, name)| name.into())
            .collect()
    }

    /// About what the run did that its changes do not show.
    pub fn warnings(&self, survey: &Survey) -> Vec<String> {
        let (snapshots, files) = (self.snapshots(), self.files());
        let began = UNIX_EPOCH + Duration::from_millis(self.created_ms.unsigned_abs() + 1);
        let was_touched = |path: &PathBuf| has_changed(&files.join(path), began);
        let (ignored, why) = match self.is_isolated {
            true => (
                snapshots.ignored(&files).unwrap_or_default(),
                "and go with the worktree, since Git ignores them",
            ),
            false => (
                snapshots
                    .left_out()
                    .into_iter()
                    .filter(was_touched)
                    .collect(),
                "though they were changed or removed, since Git ignores them",
            ),
        };
        let names = |it: &PathBuf| it.display().to_string();
        let lists = [
            (Vec::from_iter(ignored.iter().map(names)), why),
            (
                survey.unreadable.iter().map(names).collect(),
                "since they cannot be read",
            ),
            (
                survey.changes.set_aside.clone(),
                "but in the worktree's own repository, which an apply or a discard deletes",
            ),
        ];
        let lists = lists.into_iter().filter(|it| !it.0.is_empty());
        lists
            .map(|(all, why)| {
                format!(
                    "these are not among the changes, {why}: {}",
                    named(all.iter())
                )
            })
            .collect()
    }
}

/// Whether it, or anything inside it, was written or removed after that time.
fn has_changed(path: &Path, since: SystemTime) -> bool {
    let Ok(found) = path.symlink_metadata() else {
        return true;
    };
    let inside = found.is_dir().then(|| fs::read_dir(path).ok()).flatten();
    found.modified().is_ok_and(|it| it > since)
        || (inside.into_iter().flatten().flatten()).any(|it| has_changed(&it.path(), since))
}
