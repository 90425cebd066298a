//! Showing, applying and discarding a run's changes.

use pontoon_plugin_api::prelude::*;
use serde::Serialize;

use super::lock::Lock;
use super::record::{self, Record};
use super::{ChangeStatus, Changes, blocking, keep_patch, lock_file};
use crate::Engine;
use crate::agents::agents_are_off;

/// Work in isolation that is neither applied nor discarded.
#[derive(Debug, Clone, Serialize)]
pub struct Worktree {
    /// The last run that worked there. It may have expired.
    pub run_id: String,
    pub caller: String,
    /// The top of the user's working tree.
    pub root: String,
    pub worktree: String,
    /// Milliseconds since 1970.
    pub created_ms: i64,
}

impl Engine {
    /// Every caller's, oldest first.
    pub fn worktrees(&self) -> Vec<Worktree> {
        let isolated = self.records().into_iter().filter(|it| it.is_isolated);
        let mut all = Vec::from_iter(isolated.map(|it| Worktree {
            run_id: it.runs.last().cloned().unwrap_or_default(),
            root: it.repository.root.to_string_lossy().into_owned(),
            worktree: it.files().to_string_lossy().into_owned(),
            created_ms: it.created_ms,
            caller: it.caller,
        }));
        all.sort_by_key(|it| it.created_ms);
        all
    }

    /// A run's changes, and all of them as a patch. While it runs or is unapplied, they are as its
    /// files now stand.
    pub async fn run_diff(&self, cx: &Context, id: &str) -> Result<(Changes, Vec<u8>)> {
        self.recover_workspaces().await;
        if let Some(record) = self.record_of(cx, id) {
            let survey = blocking(move || record.survey()).await?;
            return Ok((survey.changes, survey.patch));
        }
        let run = self.run(cx, id).await?;
        let changes = run.result.changes.ok_or_else(|| {
            Error::not_found(format!("run {id} has no record of changes"))
                .hint("only a run that may write in a Git repository has one, once it has begun")
        })?;
        let patch = match changes.abridged {
            true => std::fs::read(self.patch_file(&run.id)).map_err(|_| {
                Error::not_found(format!("only a part of the diff of run {id} is kept here"))
                    .hint("the run's `changes` have that part")
            })?,
            false => changes.diff.clone().into(),
        };
        Ok((changes, patch))
    }

    /// Merges an isolated run's changes into the user's files, and removes its worktree.
    pub async fn apply_run(&self, cx: &Context, id: &str) -> Result<Changes> {
        self.finish_run(cx, id, ChangeStatus::Applied).await
    }

    pub async fn discard_run(&self, cx: &Context, id: &str) -> Result<Changes> {
        self.finish_run(cx, id, ChangeStatus::Discarded).await
    }

    async fn finish_run(&self, cx: &Context, id: &str, status: ChangeStatus) -> Result<Changes> {
        if !cx.rights.agents {
            return Err(agents_are_off());
        }
        if cx.rights.read_only_agents || cx.dry_run {
            return Err(Error::denied("this caller may not change files")
                .hint("use a token with the scope `write`"));
        }
        self.recover_workspaces().await;
        let is_applying = status == ChangeStatus::Applied;
        let record = self.worktree_of(cx, id).await?;
        let lock = Lock::take(&lock_file(&record.folder)).map_err(Error::failed)?;
        let lock = lock.ok_or_else(|| {
            Error::denied(format!("the worktree of run {id} is in use"))
                .hint("wait for the run to end, or cancel it")
        })?;
        // Another process may have been first.
        let record = self.worktree_of(cx, id).await?;
        let turn = match is_applying {
            true => Some(self.take_turn(cx, &record.repository.scope).await?),
            false => None,
        };
        let (caller, runs) = (record.caller.clone(), record.runs.clone());
        let patch_files = Vec::from_iter(runs.iter().map(|it| self.patch_file(it)));
        let finish = move || {
            let _held = (lock, turn);
            let survey = match record.survey() {
                Ok(survey) if is_applying => Some(record.apply(&survey).map(|()| survey)?),
                Err(error) if is_applying => return Err(error),
                survey => survey.ok(),
            };
            if let Some(survey) = &survey {
                patch_files.iter().for_each(|file| keep_patch(file, survey));
            }
            if let Err(error) = record::remove(&record.folder) {
                tracing::warn!("{error}");
            }
            let changes = survey.map(|it| it.changes).unwrap_or_default();
            Ok(Changes {
                status,
                worktree: None,
                ..changes
            })
        };
        let changes = blocking(finish).await?;
        for run in runs {
            self.amend(&caller, &run, |result| {
                result.changes = Some(changes.clone())
            })
            .await;
        }
        Ok(changes)
    }

    async fn worktree_of(&self, cx: &Context, id: &str) -> Result<Record> {
        if let Some(record) = self.record_of(cx, id).filter(|it| it.is_isolated) {
            return Ok(record);
        }
        let run = self.run(cx, id).await?;
        let why = match run.result.changes.map(|it| it.status) {
            _ if !run.state.has_ended() => "it has not ended",
            Some(ChangeStatus::Applied) => "its changes are applied already",
            Some(ChangeStatus::Discarded) => "its changes were discarded",
            Some(ChangeStatus::Unapplied) => "its worktree was removed, or is on another machine",
            Some(ChangeStatus::None) => "it changed nothing",
            Some(ChangeStatus::Written) => {
                "it wrote in the workspace itself, and `git apply -R` of its diff takes that back"
            }
            None => "it did not write in isolation",
        };
        Err(Error::invalid(format!("run {id} has no worktree: {why}")))
    }

    fn record_of(&self, cx: &Context, id: &str) -> Option<Record> {
        let is_it = |it: &Record| it.caller == cx.caller && it.runs.iter().any(|run| run == id);
        self.records().into_iter().find(is_it)
    }

    fn records(&self) -> Vec<Record> {
        let folders = self.kept_files().into_iter().filter(|it| it.is_dir());
        folders.filter_map(|it| Record::load(&it).ok()?).collect()
    }
}
