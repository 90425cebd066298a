//! What surrounds an agent's work on files: its turn, its worktree, and the account of its changes.

mod apply;
mod changes;
mod finish;
mod git;
mod instructions;
mod lock;
mod permissions;
mod record;
mod recovery;
mod repository;
mod snapshots;
mod survey;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use sha2::{Digest, Sha256};

pub use self::changes::{ChangeStatus, ChangedFile, Changes};
pub use self::finish::Worktree;
pub(crate) use self::instructions::Instructions;
use self::lock::Lock;
use self::record::Record;
pub(crate) use self::repository::Repository;
use self::survey::Survey;
use crate::Engine;

/// It varies, so that two who wait do not keep meeting.
const LOCK_POLL_MS: Range<u64> = 50..150;
const TURN: &str = "turn-";

/// Where one run works. Its changes are noted by [`Engine::leave`], or else by a later recovery.
#[derive(Default)]
pub(crate) struct Workplace {
    /// The folder that the agent is given.
    pub folder: String,
    record: Option<(Record, Lock)>,
    _turn: Option<Lock>,
}

impl Workplace {
    /// For a run that only reads.
    pub fn at(workspace: &str) -> Self {
        Self {
            folder: workspace.into(),
            ..Self::default()
        }
    }

    pub async fn changes_so_far(&self) -> Option<Changes> {
        let record = self.record.as_ref()?.0.clone();
        Some(blocking(move || record.survey()).await.ok()?.changes)
    }
}

impl Engine {
    pub(crate) async fn repository(&self, workspace: &str) -> Result<Option<Repository>> {
        let (workspace, roots) = (PathBuf::from(workspace), self.allowed_roots());
        blocking(move || {
            let roots = Vec::from_iter(roots.into_iter().map(|it| it.canonicalize().unwrap_or(it)));
            Repository::around(&workspace, &roots)
        })
        .await
    }

    /// Waits until no other run writes in the workspace, and takes a snapshot of it. If that fails,
    /// the run goes on, with a warning.
    pub(crate) async fn enter(
        &self,
        cx: &Context,
        workspace: &str,
        repository: Option<Repository>,
        warnings: &mut Vec<String>,
    ) -> Result<Workplace> {
        let folder = repository
            .as_ref()
            .map_or(Path::new(workspace), |it| &it.scope);
        let turn = self.take_turn(cx, folder).await?;
        let mut place = Workplace {
            _turn: Some(turn),
            ..Workplace::at(workspace)
        };
        if let Some(repository) = repository {
            match self.open_record(cx, &cx.run_id, repository, false).await {
                Ok(record) => place.record = Some(record),
                Err(error) => warnings.push(unrecorded(&error)),
            }
        }
        Ok(place)
    }

    /// Gives the session's worktree, which is made from the workspace if there is none.
    pub(crate) async fn isolate(
        &self,
        cx: &Context,
        session: &str,
        workspace: &str,
        repository: Repository,
    ) -> Result<Workplace> {
        let inner = Path::new(workspace).strip_prefix(&repository.root);
        let inner = inner.map_err(Error::failed)?.to_owned();
        let name = worktree_name(cx, session, &repository);
        let (record, lock) = self.open_record(cx, &name, repository, true).await?;
        // Git knows of no empty folder.
        let folder = PathBuf::from_iter(record.files().join(inner).components());
        fs::create_dir_all(&folder).map_err(Error::failed)?;
        Ok(Workplace {
            folder: folder.to_string_lossy().into_owned(),
            record: Some((record, lock)),
            _turn: None,
        })
    }

    /// Whether the session has work there that is neither applied nor discarded.
    pub(crate) fn has_worktree(
        &self,
        cx: &Context,
        session: &str,
        repository: &Repository,
    ) -> bool {
        let folder = self
            .records_folder()
            .join(worktree_name(cx, session, repository));
        Record::load(&folder).is_ok_and(|it| it.is_some())
    }

    /// The run's changes, if it had a record. The next run's turn comes after this.
    pub(crate) async fn leave(
        &self,
        run: &str,
        place: Workplace,
        warnings: &mut Vec<String>,
    ) -> Option<Changes> {
        let (changes, more) = self.settle(run, place.record.as_ref()?.0.clone()).await;
        warnings.extend(more);
        changes
    }

    /// With the warnings.
    async fn settle(&self, run: &str, mut record: Record) -> (Option<Changes>, Vec<String>) {
        let patch_file = self.patch_file(run);
        let (caller, runs) = (record.caller.clone(), record.runs.clone());
        let settled = blocking(move || {
            let survey = record.survey();
            let mut warnings = Vec::from_iter(survey.as_ref().err().map(unrecorded));
            if survey.is_err() && record.is_isolated {
                warnings.push(format!(
                    "its files are kept in {}",
                    record.files().display()
                ));
            }
            let survey = survey.ok();
            if let Some(survey) = survey.as_ref().filter(|_| !record.is_isolated) {
                keep_patch(&patch_file, survey);
            }
            match record.settle(survey.as_ref()) {
                Ok(warning) => warnings.extend(warning),
                Err(error) => warnings.push(error.to_string()),
            }
            Ok((survey.map(|it| it.changes), warnings))
        });
        let (changes, warnings) = settled
            .await
            .unwrap_or_else(|error| (None, vec![unrecorded(&error)]));
        // This run has taken back what earlier ones did in the worktree.
        if let Some(none) = changes
            .as_ref()
            .filter(|it| it.status == ChangeStatus::None)
        {
            for earlier in runs.iter().filter(|it| *it != run) {
                self.amend(&caller, earlier, |it| it.changes = Some(none.clone()))
                    .await;
            }
        }
        (changes, warnings)
    }

    async fn open_record(
        &self,
        cx: &Context,
        name: &str,
        repository: Repository,
        is_isolated: bool,
    ) -> Result<(Record, Lock)> {
        let folder = self.make_records_folder()?.join(name);
        let lock = loop {
            match Lock::take(&lock_file(&folder)).map_err(Error::failed)? {
                Some(lock) => break lock,
                None => pause(cx).await?,
            }
        };
        let (caller, run) = (cx.caller.clone(), cx.run_id.clone());
        blocking(move || {
            let mut record = match Record::load(&folder)? {
                Some(record) => record,
                None => Record::create(&folder, repository, &caller, is_isolated)?,
            };
            record.runs.push(run);
            record.is_settled = false;
            record.save().map(|()| (record, lock))
        })
        .await
    }

    /// Waits until no other run writes in the folder, or above or below it.
    async fn take_turn(&self, cx: &Context, folder: &Path) -> Result<Lock> {
        let own = format!("{TURN}{}", crate::new_id());
        let own = lock_file(&self.make_records_folder()?.join(own));
        let label = folder.to_string_lossy();
        let is_rival = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().as_encoded_bytes();
            let other = (*file != own && name.starts_with(TURN.as_bytes()))
                .then(|| Lock::label_of_other(file));
            other.flatten().is_some_and(|other| {
                Path::new(&*label).starts_with(&other) || Path::new(&other).starts_with(&*label)
            })
        };
        let mut has_said = false;
        loop {
            // Each says where it writes before it looks, so of two rivals at least one sees the other.
            if let Some(mut lock) = Lock::take(&own).map_err(Error::failed)? {
                lock.label(&label).map_err(Error::failed)?;
                if !self.kept_files().iter().any(is_rival) {
                    // The one before may have been killed, and is not to be credited with what follows.
                    self.recover_workspaces().await;
                    return Ok(lock);
                }
            }
            if !std::mem::replace(&mut has_said, true) {
                cx.emit(Event::progress(
                    "Waiting for another run that writes in this workspace",
                ))
                .await;
            }
            pause(cx).await.map_err(|error| match error.kind {
                ErrorKind::TimedOut => Error::new(
                    error.kind,
                    "the time ran out while another run wrote in the workspace",
                )
                .hint("allow more time, or isolate the run"),
                _ => error,
            })?;
        }
    }

    fn records_folder(&self) -> PathBuf {
        self.environment().data_dir.join("worktrees")
    }

    fn make_records_folder(&self) -> Result<PathBuf> {
        let (folder, mut builder) = (self.records_folder(), fs::DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder
            .recursive(true)
            .create(&folder)
            .and_then(|()| folder.canonicalize());
        made.map_err(|error| {
            Error::unavailable(format!("{} cannot be made: {error}", folder.display()))
        })
    }

    /// Where all of a run's diff is kept, if its record has only some.
    fn patch_file(&self, run: &str) -> PathBuf {
        self.records_folder().join(format!("{run}.patch"))
    }
}

/// The same for all of a session's runs, so that an agent finds its own conversation there again.
fn worktree_name(cx: &Context, session: &str, repository: &Repository) -> String {
    digest(&[
        cx.caller.as_bytes(),
        session.as_bytes(),
        repository.scope.as_os_str().as_encoded_bytes(),
    ])
}

/// A name for a file.
pub(crate) fn digest(parts: &[&[u8]]) -> String {
    let hash = Sha256::digest(parts.join(&0));
    hash[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn lock_file(folder: &Path) -> PathBuf {
    folder.with_extension("lock")
}

fn keep_patch(file: &Path, survey: &Survey) {
    if survey.changes.abridged
        && let Err(error) = fs::write(file, &survey.patch)
    {
        tracing::warn!(
            "the whole diff cannot be kept in {}: {error}",
            file.display()
        );
    }
}

pub(crate) fn unrecorded(error: &Error) -> String {
    format!("the run's changes cannot be listed: {error}")
}

async fn pause(cx: &Context) -> Result<()> {
    let time = Duration::from_millis(rand::random_range(LOCK_POLL_MS));
    cx.guard(async {
        tokio::time::sleep(time).await;
        Ok(())
    })
    .await
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::failed)?
}
