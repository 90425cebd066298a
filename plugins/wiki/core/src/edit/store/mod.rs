//! Makes changes all or nothing, and remembers them so that they can be undone.
//!
//! A transaction writes its record, which holds every byte before and after, and its new files
//! into a journal folder, and syncs them. Only then does it touch the wiki, and only by renames.
//! Last, the record moves into the history. So a journal folder with a record in it is a
//! transaction that was cut short, and the files' contents show how far it got.

mod attributes;
mod files;
mod history;
mod lock;
mod originals;
mod record;
#[cfg(test)]
mod tests;
mod transaction;

use std::fs;
use std::path::PathBuf;

pub use self::history::HistoryEntry;
use self::lock::Lock;
pub use self::record::Label;
use self::record::Record;
use self::transaction::Transaction;
use super::error::{Code, EditError, Result};
use super::{Change, Edit, Plan};
use crate::{Folder, Options, Wiki};

/// Shared with llm-wiki-ops, whose lock is this folder's path with `.lock` added.
pub(crate) const STATE: &str = ".llm-wiki-ops";

/// Whether a path from the wiki's home is one of the files in which agents keep track of their work.
pub fn is_agent_state(path: &str) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        [STATE, "dreams" | "ingest", name] => super::names::check_component(name).is_ok(),
        _ => false,
    }
}

/// Writes to one wiki. It holds nothing open, and making one touches no file.
#[derive(Debug, Clone)]
pub struct Editor {
    folder: Folder,
    raw_dir: String,
}

/// The sole right to write to a wiki, until it is dropped.
pub struct Writer<'a> {
    editor: &'a Editor,
    /// What was found and done about interrupted transactions.
    pub notices: Vec<String>,
    _lock: Lock,
}

/// An edit that has been made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Edited {
    /// What was done.
    pub plan: Plan,
    /// Its id in the history; none if there was nothing to change.
    pub id: Option<String>,
}

impl Editor {
    /// An editor for the wiki in `folder`.
    pub fn new(folder: &Folder, options: &Options) -> Self {
        Self {
            folder: folder.clone(),
            raw_dir: options.raw_dir.clone(),
        }
    }

    /// Waits its turn, and then finishes or rolls back whatever a killed writer left.
    pub fn lock(&self) -> Result<Writer<'_>> {
        let lock = Lock::take(&self.prepare().map_err(|error| self.cannot_write(&error))?)?;
        let mut notices = Vec::new();
        for folder in self.journals() {
            notices.extend(Transaction::recover(self, folder)?);
        }
        Ok(Writer {
            editor: self,
            notices,
            _lock: lock,
        })
    }

    /// For readers: a sentence for each transaction that was cut short and not yet put right.
    pub fn pending(&self) -> Vec<String> {
        let headers = self
            .journals()
            .into_iter()
            .filter_map(|folder| Some((Record::header_in(&folder)?, folder)));
        let mut pending: Vec<_> = headers.collect();
        // A live writer's journal is no cause for alarm.
        if !pending.is_empty() && Lock::is_held(&self.state()) {
            pending.retain(|(header, _)| header.as_ref().is_ok_and(|header| !header.is_local()));
        }
        pending.into_iter().map(|(header, folder)| match header {
            Ok(header) if header.is_local() => {
                format!("recovery is pending: {} was cut short, so pages may disagree until the next edit puts it right", header.label.operation)
            }
            _ => self.foreign_notice(&folder),
        }).collect()
    }

    fn foreign_notice(&self, journal: &std::path::Path) -> String {
        let shown = journal
            .strip_prefix(self.folder.home())
            .unwrap_or(journal)
            .display();
        format!(
            "an unfinished edit from another machine or version is recorded in {shown}; it is never replayed here. Make an edit there, or delete that folder"
        )
    }

    fn state(&self) -> PathBuf {
        self.folder.home().join(STATE).join("pontoon")
    }

    fn journals(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.state().join("journal"))
            .into_iter()
            .flatten()
            .flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()))
            .map(|entry| entry.path())
            .collect()
    }

    /// Makes the folders of state, and returns Pontoon's own.
    fn prepare(&self) -> std::io::Result<PathBuf> {
        let own = self.state();
        for folder in [
            self.folder.home().join(STATE),
            own.clone(),
            own.join("journal"),
            own.join("history"),
        ] {
            files::make_real_folder(&folder)?;
        }
        // The history holds what pages used to say, which must not be published by accident.
        if own.join(".gitignore").symlink_metadata().is_err() {
            fs::write(own.join(".gitignore"), "*\n")?;
        }
        Ok(own)
    }

    fn cannot_write(&self, error: &std::io::Error) -> EditError {
        EditError::new(
            Code::TransactionRollback,
            format!(
                "nothing was changed, because the wiki's {STATE} folder cannot be written: {error}"
            ),
        )
    }
}

impl Writer<'_> {
    /// Makes the changes, all or none, and returns their id in the history.
    ///
    /// Each file must still hold its `before`. No file outside the wiki is touched, and none in the
    /// folder of raw sources is changed, though one may be added.
    pub fn commit(&self, label: &Label, changes: Vec<Change>) -> Result<Option<String>> {
        if changes.is_empty() {
            return Ok(None);
        }
        Transaction::commit(self.editor, Record::new(label, changes)).map(Some)
    }
}

impl Wiki {
    /// The editor for this wiki's folder.
    pub fn editor(&self) -> Editor {
        Editor::new(&self.folder, &self.options)
    }

    /// Makes an edit. It is worked out under the lock, against the files as they are by then, so
    /// concurrent writers queue and all succeed. This snapshot does not change.
    pub fn edit(&self, edit: &Edit, label: &Label) -> Result<Edited> {
        let editor = self.editor();
        let mut writer = editor.lock()?;
        let fresh = self
            .refreshed()
            .map_err(|error| EditError::new(Code::WikiRootNotFound, error))?;
        let mut plan = fresh.plan(edit, &super::today())?;
        plan.warnings.append(&mut writer.notices);
        Ok(Edited {
            id: writer.commit(label, plan.changes.clone())?,
            plan,
        })
    }
}
