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
mod view;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::history::HistoryEntry;
use self::lock::Lock;
pub use self::record::Label;
use self::record::Record;
use self::transaction::Transaction;
use super::error::{Code, EditError, Result};
use super::{Change, Edit, Plan};
use crate::visibility::Withheld;
use crate::walk::entries_of;
use crate::{Folder, Options, Wiki};

/// Shared with llm-wiki-ops, whose lock is this folder's path with `.lock` added.
pub(crate) const STATE: &str = ".llm-wiki-ops";

const RECORDED: &str = "an interrupted edit had made all its changes, and is now recorded";
const ROLLED_BACK: &str = "an interrupted edit was rolled back";

/// Has Git ignore all that a folder holds. A full disk may have left the file empty.
pub(crate) fn keep_out_of_git(folder: &Path) -> std::io::Result<()> {
    let file = folder.join(".gitignore");
    match file.symlink_metadata() {
        Ok(found) if found.len() > 0 || !found.is_file() => Ok(()),
        _ => fs::write(file, "*\n"),
    }
}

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
    /// Set for a view, whose history and notices must not show what it leaves out.
    withheld: Option<Arc<Withheld>>,
}

/// The sole right to write to a wiki, until it is dropped.
pub struct Writer<'a> {
    editor: &'a Editor,
    /// What was found and done about interrupted transactions.
    pub notices: Vec<String>,
    /// Whether taking the lock rolled back an edit that was cut short.
    pub has_rolled_back: bool,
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
            withheld: None,
        }
    }

    /// Waits its turn, and then finishes or rolls back whatever a killed writer left.
    pub fn lock(&self) -> Result<Writer<'_>> {
        let lock = Lock::take(&self.prepare().map_err(|error| self.cannot_write(&error))?)?;
        let (mut notices, mut has_rolled_back) = (Vec::new(), false);
        for folder in self.journals() {
            let notice = Transaction::recover(self, folder.clone());
            let notice = notice.map_err(|error| self.screened(error, &[]))?;
            let id = folder.file_name().unwrap_or_default().to_string_lossy();
            let (is_foreign, is_made) = (folder.exists(), self.record_path(&id).exists());
            has_rolled_back |= !is_foreign && !is_made;
            // The full notice names pages.
            let is_shown = is_foreign || self.withheld.is_none();
            notices.extend(match notice {
                Some(notice) if is_shown => Some(notice),
                Some(_) if is_made => Some(RECORDED.into()),
                _ => (!is_foreign && !is_made).then(|| ROLLED_BACK.into()),
            });
        }
        Ok(Writer {
            editor: self,
            notices,
            has_rolled_back,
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
                let what = if self.withheld.is_some() { "an edit" } else { &header.label.operation };
                format!("recovery is pending: {what} was cut short, so pages may disagree until the next edit puts it right")
            }
            _ => self.foreign_notice(&folder),
        }).collect()
    }

    /// Whether the next writer will find an edit of this machine's that was cut short.
    pub fn is_interrupted(&self) -> bool {
        let is_local = |folder: &PathBuf| {
            Record::header_in(folder).is_some_and(|it| it.is_ok_and(|it| it.is_local()))
        };
        self.journals().iter().any(is_local) && !Lock::is_held(&self.state())
    }

    fn foreign_notice(&self, journal: &Path) -> String {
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
        entries_of(self.state().join("journal"))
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
        keep_out_of_git(&own)?;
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
        let dreams = format!("{STATE}/dreams/");
        let has_journal = changes.iter().any(|it| it.path.starts_with(&dreams));
        let id = Transaction::commit(self.editor, Record::new(label, changes))
            .map_err(|error| self.editor.screened(error, &[]))?;
        if has_journal {
            // The journal names drafts. The changes stand either way, and the next run tries again.
            let _ = keep_out_of_git(&self.editor.folder.home().join(dreams));
        }
        Ok(Some(id))
    }

    /// Commits a plan, with the changes that a [view](Wiki::view)'s plan does not show.
    pub fn apply(&self, label: &Label, plan: &Plan) -> Result<Option<String>> {
        let is_whole = |it: &&Change| plan.withheld.iter().all(|other| other.path != it.path);
        let changes = plan.changes.iter().filter(is_whole).chain(&plan.withheld);
        let id = self.commit(label, changes.cloned().collect())?;
        self.editor.remove_empty(&plan.emptied);
        Ok(id)
    }
}

impl Wiki {
    /// The editor for this wiki's folder.
    pub fn editor(&self) -> Editor {
        Editor {
            withheld: self.withheld.clone(),
            ..Editor::new(&self.folder, &self.options)
        }
    }

    /// Makes an edit. It is worked out under the lock, against the files as they are by then, so
    /// concurrent writers queue and all succeed. This snapshot does not change.
    pub fn edit(&self, edit: &Edit, label: &Label) -> Result<Edited> {
        let editor = self.editor();
        let mut writer = editor.lock()?;
        // Nothing keeps this snapshot current, so every file is looked at.
        let fresh = self
            .refreshed()
            .map_err(|error| EditError::new(Code::WikiRootNotFound, error))?;
        let mut plan = fresh.plan(edit, &super::today())?;
        plan.warnings.append(&mut writer.notices);
        Ok(Edited {
            id: writer.apply(label, &plan)?,
            plan,
        })
    }
}
