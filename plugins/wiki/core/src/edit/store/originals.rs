//! Keeps a page the same file through an edit.
//!
//! A transaction swaps in new files, so that no page is ever half written. But a creation date, an
//! owner and much else cannot be copied by every user on every system. So once the edit is in the
//! history, each displaced file is given the new bytes and swapped back, and a deleted one is kept
//! for an undo. The page is whole at every moment, and where this fails, the copy stays.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::record::{FileNote, Header};
use super::transaction::{Transaction, faults};
use super::{Editor, files};
use crate::walk::entries_of;

/// The file that a change continues.
pub(super) enum Original {
    /// The one that the change at this position displaces.
    Displaced(usize),
    /// One that an earlier edit deleted.
    Kept(PathBuf),
}

enum Fate<'a> {
    Moved(&'a str),
    /// By the change at this position.
    Deleted(usize),
}

impl Transaction<'_> {
    /// One for each change. For an undo, it also corrects the notes of what moves.
    pub(super) fn find_originals(&mut self) -> Vec<Option<Original>> {
        let (editor, header) = (self.editor, &mut self.record.header);
        let read = |id: &String| Header::read(&editor.record_path(id)).ok();
        let undone: Vec<_> = header.undoes.iter().filter_map(read).collect();
        let fates: Vec<_> = undone.iter().map(|(it, _)| (&it.id, fates(it))).collect();
        let mut displaced: HashMap<_, _> = (header.files.iter().enumerate())
            .filter(|(_, note)| note.before.is_some())
            .map(|(at, note)| (note.path.clone(), at))
            .collect();
        let original = |note: &mut FileNote| {
            note.after?;
            let mut path = note.path.as_str();
            for (id, fates) in &fates {
                match fates.get(path) {
                    Some(Fate::Moved(to)) => path = to,
                    Some(Fate::Deleted(at)) if is_plain_file(&editor.kept_path(id, *at)) => {
                        note.moved_from = None;
                        return Some(Original::Kept(editor.kept_path(id, *at)));
                    }
                    _ => {}
                }
            }
            if path != note.path {
                note.moved_from = Some(path.to_owned());
            }
            // Only one change can continue a file.
            let from = note.moved_from.as_ref().unwrap_or(&note.path);
            displaced.remove(from).map(Original::Displaced)
        };
        header.files.iter_mut().map(original).collect()
    }

    /// Puts the originals back in their pages' places, with the new bytes.
    pub(super) fn reinstate(&self, originals: &[Option<Original>]) {
        let changes = self.record.changes.iter().zip(originals);
        let pairs: Vec<_> = changes
            .filter_map(|(change, original)| {
                let original = match original.as_ref()? {
                    Original::Displaced(at) => self.slot(*at),
                    Original::Kept(file) => file.clone(),
                };
                Some((original, self.target(change), change.after.as_deref()?))
            })
            .collect();
        let written = files::for_each(&pairs, |(file, _, bytes)| files::rewrite(file, bytes));
        for ((original, target, bytes), written) in pairs.iter().zip(written) {
            if let Err(error) = written.and_then(|()| swap_back(original, target, bytes)) {
                tracing::debug!("a page stays a copy of its former file: {error}");
            }
        }
        for original in originals {
            if let Some(Original::Kept(file)) = original {
                let _ = fs::remove_file(file);
            }
        }
    }

    /// Moves the files that were deleted into the history. It can be run again.
    pub(super) fn keep_deleted(&self) {
        let header = &self.record.header;
        for fate in fates(header).into_values() {
            if let Fate::Deleted(at) = fate {
                // Without it, an undo still brings back the bytes and the mode.
                let _ = files::make_real_folder(&self.editor.kept_folder()).and_then(|()| {
                    fs::rename(self.slot(at), self.editor.kept_path(&header.id, at))
                });
            }
        }
    }
}

impl Editor {
    /// Removes the deleted files whose records have left the history.
    pub(super) fn prune_kept(&self) {
        let folder = Some(self.kept_folder()).filter(|it| !it.is_symlink());
        for entry in folder.into_iter().flat_map(entries_of) {
            let file = entry.path();
            let id = file.file_stem().unwrap_or_default().to_string_lossy();
            if !self.record_path(&id).exists() {
                let _ = fs::remove_file(&file);
            }
        }
    }

    fn kept_folder(&self) -> PathBuf {
        self.state().join("history/deleted")
    }

    fn kept_path(&self, id: &str, at: usize) -> PathBuf {
        let name = Path::new(id).file_name().unwrap_or_default().display();
        self.kept_folder().join(format!("{name}.{at}"))
    }
}

/// What became of each file that left its path.
fn fates(header: &Header) -> HashMap<&str, Fate<'_>> {
    let notes = header.files.iter();
    let deleted = (notes.clone().enumerate())
        .filter(|(_, note)| note.after.is_none())
        .map(|(at, note)| (note.path.as_str(), Fate::Deleted(at)));
    let moved = notes.filter_map(|it| Some((it.moved_from.as_deref()?, Fate::Moved(&it.path))));
    deleted.chain(moved).collect()
}

fn is_plain_file(path: &Path) -> bool {
    path.is_file() && !path.ancestors().take(2).any(Path::is_symlink)
}

/// A page that someone has saved meanwhile is left as they saved it.
fn swap_back(original: &Path, target: &Path, bytes: &[u8]) -> io::Result<()> {
    let holds_bytes = |path: &Path| files::read(path).is_ok_and(|it| it.as_deref() == Some(bytes));
    let swap = || files::swap(original, target).unwrap_or(Err(io::ErrorKind::Unsupported.into()));
    if holds_bytes(target) {
        faults::step()?;
        swap()?;
        if !holds_bytes(original) {
            swap()?;
        }
    }
    Ok(())
}
