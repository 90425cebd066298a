//! Finishes what a killed process left, and removes what belongs to runs that are gone.

use std::fs;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, ErrorKind, Result};

use super::lock::Lock;
use super::record::{self, Record};
use super::{blocking, lock_file};
use crate::Engine;
use crate::runs::RunResult;

impl Engine {
    /// It never removes unapplied work.
    pub(crate) async fn recover_workspaces(&self) {
        for path in self.kept_files() {
            let outcome = match path.extension().and_then(|it| it.to_str()) {
                // One that nobody holds goes as it is released.
                Some("lock") => Lock::take(&path).map(drop).map_err(Error::failed),
                None if path.is_dir() => self.recover(&path).await,
                _ => Ok(()),
            };
            if let Err(error) = outcome {
                tracing::warn!("what a run left in {} stays: {error}", path.display());
            }
        }
    }

    pub(crate) async fn remove_patches_of_deleted_runs(&self) -> Result<()> {
        let patches = self.kept_files().into_iter();
        for file in patches.filter(|it| it.extension().is_some_and(|it| it == "patch")) {
            let run = file.file_stem().unwrap_or_default().to_string_lossy();
            if !self.open_store().await?.has_run(&run).await? {
                let _ = fs::remove_file(&file);
            }
        }
        Ok(())
    }

    pub(super) fn kept_files(&self) -> Vec<PathBuf> {
        let entries = self.records_folder().canonicalize().and_then(fs::read_dir);
        entries
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
            .collect()
    }

    /// Changes the result of a run that has ended, if it is still stored.
    pub(super) async fn amend(&self, caller: &str, id: &str, change: impl FnOnce(&mut RunResult)) {
        let attempt = async {
            let store = self.open_store().await?;
            let mut result = store.run(caller, id).await?.result;
            change(&mut result);
            store.amend(id, &result).await
        };
        match attempt.await {
            Err(error) if error.kind != ErrorKind::NotFound => {
                tracing::warn!("the changes of run {id} are not recorded: {error}")
            }
            _ => {}
        }
    }

    async fn recover(&self, folder: &Path) -> Result<()> {
        // Without the lock, which would keep another process from applying it just then.
        if Record::load(folder)?.is_some_and(|it| it.is_settled && !it.is_being_applied()) {
            return Ok(());
        }
        let Some(_lock) = Lock::take(&lock_file(folder)).map_err(Error::failed)? else {
            return Ok(());
        };
        let Some(record) = Record::load(folder)? else {
            let folder = folder.to_owned();
            return blocking(move || record::remove(&folder)).await;
        };
        let (caller, id) = (
            record.caller.clone(),
            record.runs.last().cloned().unwrap_or_default(),
        );
        if record.mend_apply() {
            let warning = format!(
                "an apply of run {id} was cut short, so some or all of its changes are in {}; apply it again to finish",
                record.repository.root.display()
            );
            tracing::warn!("{warning}");
            self.amend(&caller, &id, |it| it.warnings.push(warning))
                .await;
        }
        // On PostgreSQL a dead run counts as running until its lease is over.
        let has_ended = match self.open_store().await?.run(&caller, &id).await {
            Err(error) if error.kind == ErrorKind::NotFound => true,
            run => run?.state.has_ended(),
        };
        if has_ended && !record.is_settled {
            let is_isolated = record.is_isolated;
            let (changes, mut warnings) = self.settle(&id, record).await;
            if !is_isolated {
                warnings.push(
                    "the changes were listed later, and include any that others made meanwhile"
                        .into(),
                );
            }
            let note = |result: &mut RunResult| {
                (result.changes, result.isolated) = (changes, is_isolated);
                result.warnings.extend(warnings);
            };
            self.amend(&caller, &id, note).await;
        }
        Ok(())
    }
}
