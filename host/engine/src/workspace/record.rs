//! The folder that is kept for a run that may write: its snapshots and, in isolation, its worktree.
//!
//! It needs nothing from the store, so unapplied work outlasts its session and a killed host.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result};
use serde::{Deserialize, Serialize};

use super::changes::named;
use super::snapshots::{Difference, Snapshots};
use super::{ChangeStatus, Changes, Repository, apply};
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
    base: String,
}

/// The changes so far.
pub(super) struct Survey {
    pub changes: Changes,
    /// All of them, for `git apply`.
    pub patch: Vec<u8>,
    differences: Vec<Difference>,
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
            record.base = record.snapshots().begin(&record.repository)?;
            if is_isolated {
                record.repository.mirror(&record.files())?;
                record.snapshots().check_out(&record.files())?;
            }
            Ok(())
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

    pub fn survey(&self) -> Result<Survey> {
        let (snapshots, files) = (self.snapshots(), self.files());
        if !files.is_dir() {
            return Err(Error::not_found(format!("{} is gone", files.display())));
        }
        let now = snapshots.take(&files, &self.repository.pathspec())?;
        let differences = snapshots.compare(&self.base, &now)?;
        let [readable, patch] =
            [false, true].map(|binary| snapshots.patch(&self.base, &now, binary));
        let (readable, patch) = (readable?, patch?);
        let status = match (differences.is_empty(), self.is_isolated) {
            (true, _) => ChangeStatus::None,
            (_, true) => ChangeStatus::Unapplied,
            (_, false) => ChangeStatus::Written,
        };
        let changes = Changes {
            status,
            root: self.repository.root.to_string_lossy().into_owned(),
            worktree: (status == ChangeStatus::Unapplied)
                .then(|| files.to_string_lossy().into_owned()),
            ..Changes::new(&differences, &readable, &patch)
        };
        Ok(Survey {
            changes,
            patch,
            differences,
        })
    }

    /// Ends a run: keeps unapplied work, and removes anything else. It returns a warning about what
    /// is not among the changes.
    pub fn settle(&mut self, survey: Option<&Survey>) -> Result<Option<String>> {
        let ignored = self
            .is_isolated
            .then(|| self.snapshots().ignored(&self.files()).ok());
        let ignored = ignored.flatten().filter(|it| !it.is_empty()).map(|paths| {
            let names = named(paths.iter().map(|it| it.display()));
            format!("these are not among the changes, and go with the worktree, since Git ignores them: {names}")
        });
        if !self.is_isolated || survey.is_some_and(|it| it.differences.is_empty()) {
            return remove(&self.folder).map(|()| ignored);
        }
        self.is_settled = true;
        self.save()?;
        if let Some(survey) = survey {
            self.snapshots().secure(&self.base, &survey.differences)?;
        }
        Ok(ignored)
    }

    pub fn apply(&self, survey: &Survey) -> Result<()> {
        let root = &self.repository.root;
        if !root.is_dir() {
            return Err(Error::not_found(format!("{} is gone", root.display()))
                .hint("use `git apply` on the run's diff"));
        }
        let conflicts = apply::apply(&self.snapshots(), root, &survey.differences)?;
        if conflicts.is_empty() {
            return Ok(());
        }
        let names = named(conflicts.iter().map(|it| it.display()));
        Err(Error::invalid(format!("nothing was applied, because of a conflict with changes made since the run began: {names}"))
            .hint(format!("undo those, or take what you need from {}, or discard the run", self.files().display())))
    }

    fn snapshots(&self) -> Snapshots {
        Snapshots {
            git_dir: self.folder.join("snapshots"),
        }
    }
}

/// The state goes first, so that what a kill leaves is not taken for work.
pub(super) fn remove(folder: &Path) -> Result<()> {
    let _ = fs::remove_file(folder.join(STATE));
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::failed(format!(
            "{} cannot be removed: {error}",
            folder.display()
        ))),
        _ => Ok(()),
    }
}
