//! The folder that is kept for a run that may write: its snapshots and, in isolation, its worktree.
//!
//! It needs nothing from the store, so unapplied work outlasts its session and a killed host.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result};
use serde::{Deserialize, Serialize};

use super::changes::named;
use super::snapshots::Snapshots;
use super::survey::Survey;
use super::{ChangeStatus, Repository, apply, permissions};
use crate::store::now;

const STATE: &str = "state.json";

/// It is stored as JSON, so fields may be added but never changed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    #[serde(skip)]
    pub folder: PathBuf,
    pub caller: String,
    /// The runs that have worked here, oldest first.
    pub runs: Vec<String>,
    pub repository: Repository,
    pub is_isolated: bool,
    /// False until the last run's changes have been noted.
    pub is_settled: bool,
    /// Milliseconds since 1970.
    pub created_ms: i64,
    /// The snapshot from before the first run.
    pub base: String,
}

impl Record {
    /// The caller holds the folder's lock, as for all that writes.
    pub fn create(
        folder: &Path,
        repository: Repository,
        caller: &str,
        is_isolated: bool,
    ) -> Result<Self> {
        remove(folder)?;
        let mut record = Self {
            folder: folder.into(),
            caller: caller.into(),
            runs: Vec::new(),
            repository,
            is_isolated,
            is_settled: false,
            created_ms: now(),
            base: String::new(),
        };
        let mut fill = || {
            let (snapshots, files) = (record.snapshots(), record.files());
            record.base = snapshots.begin(&record.repository)?;
            if !is_isolated {
                return snapshots.leave_out_the_rest(&files, &record.repository.pathspec());
            }
            record.repository.mirror(&files)?;
            record.base = snapshots.check_out(&files, &record.repository.root)?;
            record.note_first_refs()
        };
        fill()
            .inspect_err(|_| drop(remove(folder)))
            .map(|()| record)
    }

    /// None if its making was cut short. One that cannot be read is an error, and so is never removed.
    pub fn load(folder: &Path) -> Result<Option<Self>> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::failed(format!(
                "{} cannot be read: {cause}",
                folder.join(STATE).display()
            ))
            .hint("take what you need from `tree` beside it, and remove that folder")
        };
        let state = match fs::read(folder.join(STATE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            state => state.map_err(|it| damaged(&it))?,
        };
        let record: Self = serde_json::from_slice(&state).map_err(|it| damaged(&it))?;
        Ok(Some(Self {
            folder: folder.into(),
            ..record
        }))
    }

    pub fn save(&self) -> Result<()> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            serde_json::to_writer(&mut file, self)?;
            file.as_file().sync_all()?;
            file.persist(self.folder.join(STATE))?;
            std::io::Result::Ok(())
        };
        write().map_err(Error::failed)
    }

    /// The top of the working tree in which the runs write. A copy has the name of the original,
    /// which some tools take for the project's.
    pub fn files(&self) -> PathBuf {
        let root = &self.repository.root;
        match self.is_isolated {
            true => self
                .folder
                .join("tree")
                .join(root.file_name().unwrap_or("root".as_ref())),
            false => root.clone(),
        }
    }

    /// Ends a run: keeps unapplied work, and removes anything else. It returns warnings about what
    /// is not among the changes.
    pub fn settle(&mut self, survey: Option<&Survey>) -> Result<Vec<String>> {
        let warnings = survey.map_or(Vec::new(), |it| self.warnings(it));
        if !self.is_isolated || survey.is_some_and(|it| it.changes.status == ChangeStatus::None) {
            return remove(&self.folder).map(|()| warnings);
        }
        self.is_settled = true;
        self.save()?;
        self.snapshots().secure(&self.base).map(|()| warnings)
    }

    pub fn apply(&self, survey: &Survey) -> Result<()> {
        let root = &self.repository.root;
        if !root.is_dir() {
            return Err(Error::not_found(format!("{} is gone", root.display()))
                .hint("use `git apply` on the run's diff"));
        }
        if survey.differences.is_empty() && !survey.changes.set_aside.is_empty() {
            let refs = named(survey.changes.set_aside.iter());
            return Err(Error::invalid(format!(
                "the run's work is not in its files, but in {refs}"
            ))
            .hint(format!(
                "check that out in {}, and apply again",
                self.files().display()
            )));
        }
        let conflicts = apply::apply(&self.snapshots(), root, &survey.differences)?;
        if conflicts.is_empty() {
            return Ok(());
        }
        let names = named(conflicts.iter().map(|it| it.display()));
        Err(Error::invalid(format!("nothing was applied, because of a conflict with changes made since the run began: {names}"))
            .hint(format!("undo those, or take what you need from {}, or discard the run", self.files().display())))
    }

    /// Gives files back the permissions that a killed apply took. True if there was one.
    pub fn mend_apply(&self) -> bool {
        permissions::restore(&self.snapshots(), &self.repository.root)
    }

    pub fn is_being_applied(&self) -> bool {
        permissions::are_noted(&self.snapshots())
    }

    pub fn snapshots(&self) -> Snapshots {
        Snapshots {
            git_dir: self.folder.join("snapshots"),
        }
    }
}

/// The state goes first, so that what a kill leaves is not taken for work.
pub(super) fn remove(folder: &Path) -> Result<()> {
    let _ = fs::remove_file(folder.join(STATE));
    let again = |_| {
        unlock(folder);
        fs::remove_dir_all(folder)
    };
    match fs::remove_dir_all(folder).or_else(again) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::failed(format!(
            "{} cannot be removed: {error}",
            folder.display()
        ))),
        _ => Ok(()),
    }
}

/// Some tools, such as Go, make their folders read-only.
fn unlock(folder: &Path) {
    if !folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        return;
    }
    #[cfg(unix)]
    let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.for_each(|it| unlock(&it.path()));
}
