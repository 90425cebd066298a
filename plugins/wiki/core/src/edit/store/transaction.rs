//! One transaction's steps, forward and back.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use super::originals::Original;
use super::record::{FILE_NAME, Record};
use super::{Editor, attributes, files, is_agent_state};
use crate::edit::Change;
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::paths::folders_above;

pub(super) struct Transaction<'a> {
    pub editor: &'a Editor,
    journal: PathBuf,
    pub record: Record,
}

impl<'a> Transaction<'a> {
    pub fn commit(editor: &'a Editor, mut record: Record) -> Result<String> {
        let is_undo = !record.header.undoes.is_empty();
        record
            .changes
            .iter()
            .try_for_each(|change| editor.confine(change, is_undo))?;
        record.header.id = editor.next_id();
        let journal = editor.state().join("journal").join(&record.header.id);
        let mut transaction = Self {
            editor,
            journal,
            record,
        };
        let originals = transaction.find_originals();
        if let Err(error) = transaction.stage(&originals) {
            let _ = fs::remove_dir_all(&transaction.journal);
            return Err(failure(&error));
        }
        if let Err(error) = transaction.apply() {
            transaction.settle()?;
            transaction.roll_back()?;
            return Err(failure(&error));
        }
        // The wiki is whole. If this fails, the next writer does it.
        if let Err(error) = transaction.finish(&originals) {
            tracing::warn!("an edit was made, but is not yet in the history: {error}");
        }
        Ok(transaction.record.header.id)
    }

    /// Finishes a transaction that had made all its changes, and takes back any other.
    pub fn recover(editor: &'a Editor, journal: PathBuf) -> Result<Option<String>> {
        let record = match Record::header_in(&journal) {
            None => {
                let id = journal.file_name().unwrap_or_default().to_string_lossy();
                // It may have been cut short just after it entered the history.
                if let Ok(record) = Record::read(&editor.record_path(&id)) {
                    let journal = journal.clone();
                    Self {
                        editor,
                        journal,
                        record,
                    }
                    .keep_deleted();
                }
                let _ = fs::remove_dir_all(&journal);
                return Ok(None);
            }
            Some(Ok(header)) if header.is_local() => {
                Record::read(&journal.join(FILE_NAME)).map_err(|error| dirty(&error))?
            }
            Some(_) => return Ok(Some(editor.foreign_notice(&journal))),
        };
        record
            .changes
            .iter()
            .try_for_each(|change| editor.confine(change, true))?;
        let mut transaction = Self {
            editor,
            journal,
            record,
        };
        transaction.settle()?;
        let originals = transaction.find_originals();
        let operation = &transaction.record.header.label.operation;
        // What a step displaced is checked just after it, and the kill may have come between.
        let is_made = |(at, change): (usize, &Change)| {
            let displaced = files::read(&transaction.slot(at)).unwrap_or_default();
            transaction.holds(change, &change.after)
                && (displaced.is_none() || displaced == change.before)
        };
        if transaction.record.changes.iter().enumerate().all(is_made) {
            transaction
                .finish(&originals)
                .map_err(|error| dirty(&error))?;
            return Ok(Some(format!(
                "the interrupted {operation} had made all its changes, and is now recorded"
            )));
        }
        let kept = transaction.roll_back()?;
        let but = if kept.is_empty() {
            String::new()
        } else {
            format!(", except in {}, edited since", kept.join(", "))
        };
        Ok(Some(format!(
            "the interrupted {operation} was rolled back{but}"
        )))
    }

    /// Takes all the disk space that will be needed, without touching the wiki.
    fn stage(&mut self, originals: &[Option<Original>]) -> io::Result<()> {
        let (home, changes) = (self.editor.folder.home(), &self.record.changes);
        let (mut copies, mut folders) = (Vec::new(), BTreeSet::new());
        for (at, change) in changes.iter().enumerate() {
            if change.before.is_some() && files::read(&home.join(&change.path))? != change.before {
                return Err(changed_outside(change));
            }
            let like = match &originals[at] {
                Some(Original::Displaced(from)) => self.target(&changes[*from]),
                Some(Original::Kept(file)) => file.clone(),
                None => self.target(change),
            };
            let (slot, note) = (self.slot(at), &mut self.record.header.files[at]);
            let found = like.metadata().ok();
            note.mode = found.as_ref().and_then(attributes::mode).or(note.mode);
            copies.extend(
                change
                    .after
                    .as_ref()
                    .map(|bytes| (slot, bytes, note.mode, like)),
            );
            let missing = folders_above(&change.path).filter(|it| !home.join(it).exists());
            folders.extend(missing.map(str::to_owned));
        }
        self.record.header.made_folders = folders.into_iter().collect();

        faults::step()?;
        fs::create_dir(&self.journal)?;
        let written = files::for_each(&copies, |(slot, bytes, mode, like)| {
            files::write(slot, bytes, *mode, Some(like))
        });
        written.into_iter().collect::<io::Result<()>>()?;
        faults::step()?;
        // It holds the pages' text, so it is no more readable than the most private of them.
        let mode = self
            .record
            .header
            .files
            .iter()
            .filter_map(|note| note.mode)
            .fold(0o644, |all, own| all & own)
            | 0o600;
        let unfinished = self.journal.join("unfinished");
        files::write(&unfinished, &self.record.to_bytes()?, Some(mode), None)?;
        faults::step()?;
        fs::rename(unfinished, self.journal.join(FILE_NAME))?;
        self.journal
            .ancestors()
            .take(2)
            .for_each(files::sync_folder);
        Ok(())
    }

    fn apply(&self) -> io::Result<()> {
        for folder in &self.record.header.made_folders {
            faults::step()?;
            files::make_real_folder(&self.editor.folder.home().join(folder))?;
        }
        for (at, change) in self.record.changes.iter().enumerate() {
            faults::step()?;
            let (slot, target) = (self.slot(at), self.target(change));
            let moved = match (&change.before, &change.after) {
                (None, _) => files::place(&slot, &target),
                (_, None) => fs::rename(&target, &slot),
                _ => files::exchange(&slot, &target),
            };
            match moved {
                Err(error)
                    if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) =>
                {
                    return Err(changed_outside(change));
                }
                moved => moved?,
            }
            faults::step()?;
            // Checked after the step, on what it displaced: a check before it would leave a gap.
            if files::read(&slot)? != change.before {
                return Err(changed_outside(change));
            }
        }
        self.sync_folders();
        Ok(())
    }

    fn finish(&self, originals: &[Option<Original>]) -> io::Result<()> {
        faults::step()?;
        fs::rename(
            self.journal.join(FILE_NAME),
            self.editor.record_path(&self.record.header.id),
        )?;
        files::sync_folder(&self.editor.state().join("history"));
        faults::step()?;
        self.keep_deleted();
        self.reinstate(originals);
        self.editor.prune();
        self.editor.prune_kept();
        fs::remove_dir_all(&self.journal)
    }

    fn settle(&self) -> Result<()> {
        let mut changes = self.record.changes.iter().enumerate();
        changes
            .try_for_each(|(at, change)| files::settle(&self.slot(at), &self.target(change)))
            .map_err(|error| dirty(&error))
    }

    /// Puts back what was displaced, which needs no disk space. Returns the files that someone else
    /// has changed, which are left as they are. It can be cut short and run again.
    fn roll_back(&self) -> Result<Vec<String>> {
        let mut kept = Vec::new();
        for (at, change) in self.record.changes.iter().enumerate().rev() {
            if self.holds(change, &change.after) {
                faults::step()
                    .and_then(|()| self.restore(at, change))
                    .map_err(|error| dirty(&error))?;
            } else if !self.holds(change, &change.before) {
                kept.push(change.path.clone());
            }
        }
        self.editor.remove_empty(&self.record.header.made_folders);
        self.sync_folders();
        // The record first: without it, what is left of the folder means nothing.
        fs::remove_file(self.journal.join(FILE_NAME))
            .and_then(|()| fs::remove_dir_all(&self.journal))
            .map_err(|error| dirty(&error))?;
        Ok(kept)
    }

    fn restore(&self, at: usize, change: &Change) -> io::Result<()> {
        let (slot, target) = (self.slot(at), self.target(change));
        match (&change.before, files::read(&slot)?) {
            // The new file is still in its slot, so the same text got there some other way.
            (_, displaced) if displaced.is_some() && displaced == change.after => Ok(()),
            (None, _) => fs::remove_file(target),
            (Some(_), Some(_)) => fs::rename(slot, target),
            // A removal that never happened, of a file that someone else has removed.
            (Some(_), None) if change.after.is_none() => Ok(()),
            (Some(before), None) => {
                let spare = slot.with_extension("spare");
                let _ = fs::remove_file(&spare);
                let mode = self.record.header.files[at].mode;
                files::write(&spare, before, mode, Some(&target))
                    .and_then(|()| fs::rename(spare, target))
            }
        }
    }

    fn holds(&self, change: &Change, content: &Option<Vec<u8>>) -> bool {
        files::read(&self.target(change)).is_ok_and(|now| now == *content)
    }

    fn sync_folders(&self) {
        let home = self.editor.folder.home();
        let targets: Vec<_> = self
            .record
            .changes
            .iter()
            .map(|change| self.target(change))
            .collect();
        let folders: BTreeSet<_> = targets
            .iter()
            .flat_map(|it| it.ancestors().skip(1))
            .filter(|it| it.starts_with(home))
            .collect();
        folders.into_iter().for_each(files::sync_folder);
    }

    /// Holds a change's new file before its step, and the displaced one after.
    pub fn slot(&self, at: usize) -> PathBuf {
        self.journal.join(at.to_string())
    }

    pub fn target(&self, change: &Change) -> PathBuf {
        self.editor.folder.home().join(&change.path)
    }
}

impl Editor {
    /// Refuses a path that leaves the wiki, is hidden, or would change a raw source. An undo may
    /// take back the adding of one.
    pub(in crate::edit) fn confine(&self, change: &Change, is_undo: bool) -> Result<()> {
        let (home, path) = (self.folder.home(), Path::new(&change.path));
        let is_plain = |part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
        let target = home.join(path);
        let has_link = target
            .ancestors()
            .take_while(|it| *it != home)
            .any(Path::is_symlink);
        let is_under = |folder: &Path| {
            target
                .to_string_lossy()
                .to_lowercase()
                .starts_with(&format!("{}/", folder.join(&self.raw_dir).display()).to_lowercase())
        };
        let is_raw =
            !self.raw_dir.is_empty() && [home, &self.folder.root].into_iter().any(is_under);
        // Raw sources and state lie beside the pages even when only their folder was named.
        let is_inside = !change.path.is_empty()
            && path.components().all(is_plain)
            && (is_raw || target.starts_with(&self.folder.base));
        if has_link || !is_inside && !is_agent_state(&change.path) {
            return refuse(
                Code::UnsafeEdit,
                format!("{} is not a plain file inside the wiki", change.path),
            );
        }
        if is_raw && change.before.is_some() && !(is_undo && change.after.is_none()) {
            return refuse(
                Code::UnsafeEdit,
                format!("{} is a raw source, which is never changed", change.path),
            );
        }
        Ok(())
    }

    pub(super) fn remove_empty(&self, folders: &[String]) {
        let is_plain = |folder: &&String| {
            Path::new(folder)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
        };
        for folder in folders.iter().rev().filter(is_plain) {
            // One that has gained other files stays.
            let _ = fs::remove_dir(self.folder.home().join(folder));
        }
    }
}

fn changed_outside(change: &Change) -> io::Error {
    io::Error::new(
        ErrorKind::ResourceBusy,
        format!("{} has been changed by something else", change.path),
    )
}

fn failure(error: &io::Error) -> EditError {
    match error.kind() {
        ErrorKind::ResourceBusy => EditError::new(
            Code::ExternalModification,
            format!("{error}, so nothing was changed"),
        ),
        _ => EditError::new(
            Code::TransactionRollback,
            format!("the edit failed, and nothing was changed: {error}"),
        ),
    }
}

fn dirty(error: &io::Error) -> EditError {
    EditError::new(
        Code::TransactionDirty,
        format!(
            "an edit is half made and cannot be taken back yet: {error}; mend that, and the next edit will"
        ),
    )
}

#[cfg(not(test))]
pub(super) mod faults {
    /// Marks a point at which tests kill the writer or fail its next step.
    pub fn step() -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
pub(super) mod faults {
    use std::cell::{Cell, RefCell};

    type Hook = Box<dyn FnMut() -> std::io::Result<()>>;

    thread_local! {
        /// Runs before each step. A panic in it stands for a kill, since nothing here cleans up on drop.
        pub static HOOK: RefCell<Option<Hook>> = const { RefCell::new(None) };
        /// Does without the renames that only some systems have.
        pub static PORTABLE: Cell<bool> = const { Cell::new(false) };
    }

    pub fn step() -> std::io::Result<()> {
        HOOK.with_borrow_mut(|hook| hook.as_mut().map_or(Ok(()), |hook| hook()))
    }
}
