//! The history as a view shows it.

use std::collections::HashSet;

use super::record::Record;
use super::{Editor, HistoryEntry, is_agent_state};
use crate::edit::{Change, EditError};
use crate::visibility::Withheld;

/// Goes back through the history, following each file to the names that it had.
struct Screen<'a> {
    editor: &'a Editor,
    withheld: &'a Withheld,
    /// Files that a later change showed to be withheld.
    hidden: HashSet<String>,
    /// Files that a later change removed.
    removed: HashSet<String>,
}

impl Editor {
    /// `entries` are newest first.
    pub(super) fn shown(&self, entries: Vec<HistoryEntry>) -> impl Iterator<Item = HistoryEntry> {
        let mut screen = self.withheld.as_deref().map(|withheld| Screen {
            editor: self,
            withheld,
            hidden: HashSet::new(),
            removed: HashSet::new(),
        });
        entries.into_iter().filter_map(move |it| match &mut screen {
            Some(screen) => screen.pass(it),
            None => Some(it),
        })
    }

    pub(super) fn without_withheld(
        &self,
        entry: HistoryEntry,
        mut changes: Vec<Change>,
    ) -> (HistoryEntry, Vec<Change>) {
        // An agent's journal names the pages that it saw.
        let is_shown = |path: &String| !entry.withheld.contains(path) && !is_agent_state(path);
        if self.withheld.is_some() {
            changes.retain(|change| is_shown(&change.path));
            (changes.iter_mut()).for_each(|change| drop(change.blank_unless_page()));
        }
        (entry, changes)
    }

    pub(super) fn screened(&self, error: EditError, others: &[String]) -> EditError {
        match &self.withheld {
            Some(withheld) => error.screened(withheld, others),
            None => error,
        }
    }
}

impl Screen<'_> {
    /// A change that touched withheld pages is shown only if it moved or deleted another page, and
    /// so merely mended their links.
    fn pass(&mut self, mut entry: HistoryEntry) -> Option<HistoryEntry> {
        let is_move = |change: &&Change| change.before.is_none() || change.after.is_none();
        let mut is_shown = true;
        for id in entry.records.iter().rev() {
            let changes = Record::read(&self.editor.record_path(id)).ok()?.changes;
            let (hidden, rest): (Vec<_>, Vec<_>) = changes.iter().partition(|it| self.hides(it));
            is_shown &=
                hidden.is_empty() || !hidden.iter().any(is_move) && rest.iter().any(is_move);
            // A page's old name says as much as its new one.
            let is_carried = hidden.iter().any(|it| it.before.is_none());
            let gone = changes.iter().filter(|it| it.after.is_none());
            let old_names = gone.clone().filter(|_| is_carried);
            let paths = hidden
                .into_iter()
                .chain(old_names)
                .map(|it| it.path.clone());
            entry.withheld.extend(paths);
            self.hidden.extend(entry.withheld.iter().cloned());
            self.removed.extend(gone.map(|it| it.path.clone()));
        }
        entry.files.retain(|path| !entry.withheld.contains(path));
        is_shown.then_some(entry)
    }

    fn hides(&self, change: &Change) -> bool {
        // A page that left by other means than an edit may have been marked first.
        let has_vanished = change.after.is_some()
            && !self.removed.contains(&change.path)
            && !self.editor.folder.home().join(&change.path).exists();
        has_vanished || self.hidden.contains(&change.path) || self.withheld.covers(change)
    }
}
