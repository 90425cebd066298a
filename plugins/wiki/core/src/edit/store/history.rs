//! Lists past changes, and reverses them.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::record::{Header, Label, Record};
use super::transaction::Transaction;
use super::{Editor, Writer, files};
use crate::edit::Change;
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::walk::entries_of;

/// The history keeps no more records or bytes than this, but always the latest record.
const MOST_RECORDS: usize = 2000;
const MOST_BYTES: u64 = 512 << 20;
/// Pruning lists the whole history, so it is done only now and then.
const PRUNE_EVERY: u64 = 16;

/// A change, or all the changes of one run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// What `undo` calls it.
    pub id: String,
    /// When its last change was made, in RFC 3339.
    pub time: String,
    /// Who made it.
    pub actor: String,
    /// The run that it was part of, or empty.
    pub run: String,
    /// What was done, in order.
    pub operations: Vec<String>,
    /// The files that it touched.
    pub files: Vec<String>,
    /// Whether it has been reversed.
    pub undone: bool,
    /// Its records, oldest first.
    #[serde(skip)]
    pub(super) records: Vec<String>,
    /// The files that it touched and that a view leaves out.
    #[serde(skip)]
    pub(super) withheld: Vec<String>,
    #[serde(skip)]
    is_undo: bool,
}

/// A reversal, worked out.
struct Reversal {
    entry: HistoryEntry,
    changes: Vec<Change>,
    modes: BTreeMap<String, Option<u32>>,
    made_folders: Vec<String>,
}

impl Editor {
    /// Recent changes, newest first. A [view](crate::Wiki::view) has only those of its own pages.
    pub fn history(&self) -> Vec<HistoryEntry> {
        self.recent().collect()
    }

    /// As [`Editor::history`]. A view reads a change's record only when it is asked for.
    pub fn recent(&self) -> impl Iterator<Item = HistoryEntry> {
        self.shown(self.entries())
    }

    fn entries(&self) -> Vec<HistoryEntry> {
        let (mut entries, mut undone) = (Vec::<HistoryEntry>::new(), HashSet::new());
        for id in self.record_ids().into_iter().rev() {
            let Ok((
                Header {
                    time,
                    label,
                    undoes,
                    files,
                    ..
                },
                _,
            )) = Header::read(&self.record_path(&id))
            else {
                continue;
            };
            let (is_undone, is_undo) = (undone.contains(&id), !undoes.is_empty());
            // An undo that has itself been undone no longer counts.
            undone.extend(undoes.into_iter().filter(|_| !is_undone));
            let is_same_run = |it: &HistoryEntry| {
                !is_undo
                    && !it.is_undo
                    && !it.run.is_empty()
                    && it.run == label.run
                    && it.undone == is_undone
            };
            let at = entries
                .iter()
                .position(is_same_run)
                .unwrap_or(entries.len());
            if at == entries.len() {
                let (actor, run) = (label.actor, label.run);
                entries.push(HistoryEntry {
                    id: id.clone(),
                    time,
                    actor,
                    run,
                    undone: is_undone,
                    is_undo,
                    ..HistoryEntry::default()
                });
            }
            let entry = &mut entries[at];
            entry.records.insert(0, id);
            entry.operations.insert(0, label.operation);
            entry.files.extend(files.into_iter().map(|note| note.path));
            entry.files.sort();
            entry.files.dedup();
        }
        entries
    }

    /// What [`Writer::undo`] would reverse, and how.
    pub fn plan_undo(&self, id: Option<&str>) -> Result<(HistoryEntry, Vec<Change>)> {
        let Reversal { entry, changes, .. } = self.reversal(id)?;
        Ok(self.without_withheld(entry, changes))
    }

    fn reversal(&self, id: Option<&str>) -> Result<Reversal> {
        let is_meant = |entry: &HistoryEntry| match id {
            // The number before the hyphen is enough.
            Some(id) => {
                !id.is_empty() && entry.run == id
                    || entry
                        .records
                        .iter()
                        .any(|it| it == id || it.split('-').next() == Some(id))
            }
            None => !entry.undone && !entry.is_undo,
        };
        let entry = match (self.recent().find(is_meant), id) {
            (Some(entry), _) if entry.undone => {
                return refuse(
                    Code::InvalidArgument,
                    format!("{} has been undone already", entry.id),
                );
            }
            (Some(entry), _) => entry,
            (None, Some(id)) => {
                return refuse(
                    Code::InvalidArgument,
                    format!("the history has no change `{id}`"),
                );
            }
            (None, None) => return refuse(Code::InvalidArgument, "there is nothing to undo"),
        };
        let conflict = |path: &str| {
            let message = format!(
                "{path} has changed since, so nothing was undone; undo the later change first"
            );
            let error = EditError::new(Code::ExternalModification, message);
            self.screened(error, &entry.withheld)
        };
        let (mut net, mut modes, mut made_folders) = (
            BTreeMap::<String, Change>::new(),
            BTreeMap::new(),
            Vec::new(),
        );
        for id in &entry.records {
            let record = Record::read(&self.record_path(id));
            let record = record.map_err(|error| {
                EditError::new(
                    Code::UnsafeEdit,
                    format!("the record of {id} is damaged: {error}"),
                )
            })?;
            made_folders.extend(record.header.made_folders);
            for (change, note) in record.changes.into_iter().zip(record.header.files) {
                modes.entry(note.path).or_insert(note.mode);
                match net.get_mut(&change.path) {
                    // Someone else wrote between two changes of the run, and that would be lost.
                    Some(reverse) if reverse.before != change.before => {
                        return Err(conflict(&change.path));
                    }
                    Some(reverse) => reverse.before = change.after,
                    None => drop(net.insert(
                        change.path.clone(),
                        Change {
                            before: change.after,
                            after: change.before,
                            ..change
                        },
                    )),
                }
            }
        }
        let mut changes: Vec<_> = net
            .into_values()
            .filter(|change| change.before != change.after)
            .collect();
        // One edit that made a file and removed one was a move, and the file keeps today's mode.
        let made = changes
            .iter()
            .find(|it| it.after.is_none() && entry.records.len() == 1)
            .map(|it| it.path.clone());
        if let Some(restored) = changes.iter_mut().find(|it| it.before.is_none()) {
            restored.moved_from = made;
        }
        let has_changed = |change: &&Change| {
            files::read(&self.folder.home().join(&change.path))
                .ok()
                .as_ref()
                != Some(&change.before)
        };
        // Where case does not count, a page whose name changed only in case is found under both names.
        let is_twin = |change: &Change| {
            changes.iter().any(|it| {
                it.path != change.path && it.path.to_lowercase() == change.path.to_lowercase()
            })
        };
        match changes
            .iter()
            .filter(|it| it.before.is_some() || !is_twin(it))
            .find(has_changed)
        {
            Some(change) => Err(conflict(&change.path)),
            None => Ok(Reversal {
                entry,
                changes,
                modes,
                made_folders,
            }),
        }
    }

    /// A number that grows, and a random tail that keeps two machines' records apart.
    pub(super) fn next_id(&self) -> String {
        let last = self.record_ids().last().map_or(0, |id| number(id));
        format!(
            "{}-{:04x}",
            last + 1,
            RandomState::new().hash_one(last) & 0xffff
        )
    }

    pub(super) fn record_path(&self, id: &str) -> PathBuf {
        self.state()
            .join("history")
            .join(Path::new(id).file_name().unwrap_or_default())
    }

    pub(super) fn prune(&self) {
        let ids = self.record_ids();
        if ids
            .last()
            .is_none_or(|last| !number(last).is_multiple_of(PRUNE_EVERY))
        {
            return;
        }
        let mut bytes = 0;
        for (count, path) in ids.iter().rev().map(|id| self.record_path(id)).enumerate() {
            bytes += path.metadata().map_or(0, |it| it.len());
            if count >= MOST_RECORDS || count > 0 && bytes > MOST_BYTES {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// Oldest first.
    fn record_ids(&self) -> Vec<String> {
        let mut ids: Vec<_> = entries_of(self.state().join("history"))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|id| number(id) > 0)
            .collect();
        ids.sort_by_cached_key(|id| (number(id), id.clone()));
        ids
    }
}

impl Writer<'_> {
    /// Reverses a change or a run, by its id; without one, the latest that stands. It refuses if
    /// any of the files has changed since. An undo is itself a change, which can be undone.
    ///
    /// After a [rollback](Writer::has_rolled_back) the latest edit is gone already, so it needs an id.
    pub fn undo(&self, id: Option<&str>, actor: &str) -> Result<(HistoryEntry, Vec<Change>)> {
        if id.is_none() && self.has_rolled_back {
            let hint = "to reverse the change before it, undo again";
            let message = format!("{}; {hint}", self.notices.join("; "));
            return refuse(Code::InvalidArgument, message);
        }
        let Reversal {
            entry,
            changes,
            modes,
            made_folders,
        } = self.editor.reversal(id)?;
        let mut record = Record::new(
            &Label::new(format!("undo {}", entry.id), actor),
            changes.clone(),
        );
        record.header.undoes = entry.records.clone();
        record
            .header
            .files
            .iter_mut()
            .for_each(|note| note.mode = modes.get(&note.path).copied().flatten());
        Transaction::commit(self.editor, record)
            .map_err(|error| self.editor.screened(error, &entry.withheld))?;
        self.editor.remove_empty(&made_folders);
        Ok(self.editor.without_withheld(entry, changes))
    }
}

fn number(id: &str) -> u64 {
    id.split('-')
        .next()
        .and_then(|number| number.parse::<u32>().ok())
        .map_or(0, u64::from)
}
