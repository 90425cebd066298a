//! Merges an isolated run's changes into the user's files: all of them, or none.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result};

use super::changes::named;
use super::git::{fields, path_from};
use super::permissions;
use super::snapshots::{Difference, Entry, Scratch, Snapshots, record};

const LINK: &str = "120000";

/// The paths that conflict, if any do. Nothing has then been changed.
pub(super) fn apply(
    snapshots: &Snapshots,
    root: &Path,
    differences: &[Difference],
) -> Result<Vec<PathBuf>> {
    let paths = BTreeSet::from_iter(differences.iter().map(|it| it.path.clone()));
    // Both indexes hold only these paths, so Git looks at no other file.
    let (present, planned) = (snapshots.scratch(root)?, snapshots.scratch(root)?);
    let before = record(&present.git, &paths)?;
    let users = entries(&present)?;
    let deleted = differences.iter().filter(|it| it.new.is_none());
    let deleted = BTreeSet::from_iter(deleted.map(|it| it.path.as_path()));

    let (mut plan, mut conflicts) = (Vec::new(), Vec::new());
    for difference @ Difference { path, .. } in differences {
        match merge(&planned, difference, users.get(path))? {
            Merged::File(Entry { mode, id }) if has_room(root, path, &deleted) => {
                plan.extend(
                    [
                        format!("{mode} {id}\t").as_bytes(),
                        path.as_os_str().as_encoded_bytes(),
                        b"\0",
                    ]
                    .concat(),
                );
            }
            Merged::Absent => {}
            Merged::File(_) | Merged::Conflict => conflicts.push(path.clone()),
        }
    }
    if !conflicts.is_empty() {
        return Ok(conflicts);
    }
    planned
        .git
        .feed(&["update-index", "-z", "--add", "--index-info"], &plan)?;
    let after = planned.git.text(&["write-tree"])?;

    let regular = users.iter().filter(|it| it.1.mode != LINK);
    permissions::note(snapshots, root, regular.map(|it| it.0))?;
    let outcome = switch(snapshots, &present, &paths, (&before, &after));
    permissions::restore(snapshots, root);
    outcome.map(|()| Vec::new())
}

/// Git first checks that no file has changed since `before`, but goes on past one that it cannot
/// write. So the result is checked, and taken back unless it is whole.
fn switch(
    snapshots: &Snapshots,
    present: &Scratch,
    paths: &BTreeSet<PathBuf>,
    (before, after): (&str, &str),
) -> Result<()> {
    present
        .git
        .run(&["read-tree", "--dry-run", "-m", "-u", before, after])?;
    let said = present
        .git
        .attempt(&["read-tree", "-m", "-u", before, after], b"")?
        .stderr;
    let look = || {
        let scratch = snapshots.scratch(present.git.folder())?;
        record(&scratch.git, paths).map(|tree| (tree, scratch))
    };
    let (now, scratch) = look()?;
    if now == after {
        return Ok(());
    }
    scratch
        .git
        .attempt(&["read-tree", "-m", "-u", &now, before], b"")?;
    let left = snapshots.compare(before, &look()?.0)?;
    let outcome = match left.is_empty() {
        true => "nothing was changed".into(),
        false => format!(
            "these could not be put back: {}",
            named(left.iter().map(|it| it.path.display()))
        ),
    };
    let said = String::from_utf8_lossy(&said);
    let cause = said.lines().next().unwrap_or("a file changed meanwhile");
    Err(Error::failed(format!(
        "not every file could be written ({cause}); {outcome}"
    ))
    .hint("mend that, and apply again"))
}

enum Merged {
    File(Entry),
    Absent,
    Conflict,
}

fn merge(scratch: &Scratch, difference: &Difference, users: Option<&Entry>) -> Result<Merged> {
    let (old, new) = (difference.old.as_ref(), difference.new.as_ref());
    if let Some(whole) = one_sided(old, users, new) {
        return Ok(whole.cloned().map_or(Merged::Absent, Merged::File));
    }
    let is_file = |it: &&Entry| it.mode != LINK;
    let [Some(old), Some(users), Some(new)] = [old, users, new].map(|it| it.filter(is_file)) else {
        return Ok(Merged::Conflict);
    };
    let id = match one_sided(&old.id, &users.id, &new.id) {
        Some(id) => Some(id.clone()),
        None => merge_lines(scratch, [users, old, new])?,
    };
    let merged = id.zip(one_sided(&old.mode, &users.mode, &new.mode).cloned());
    Ok(merged.map_or(Merged::Conflict, |(id, mode)| {
        Merged::File(Entry { mode, id })
    }))
}

/// The outcome, unless the two sides have changed it in different ways.
fn one_sided<T: PartialEq>(old: T, users: T, new: T) -> Option<T> {
    match () {
        () if users == old || users == new => Some(new),
        () if new == old => Some(users),
        () => None,
    }
}

/// None if the changes overlap, or the file is not text.
fn merge_lines(scratch: &Scratch, sides: [&Entry; 3]) -> Result<Option<String>> {
    let mut files = Vec::new();
    for (at, side) in sides.iter().enumerate() {
        let file = scratch.folder.path().join(at.to_string());
        fs::write(&file, scratch.git.run(&["cat-file", "blob", &side.id])?)
            .map_err(Error::failed)?;
        files.push(file.to_string_lossy().into_owned());
    }
    let merged = scratch
        .git
        .attempt(&["merge-file", &files[0], &files[1], &files[2]], b"")?;
    let store = || {
        scratch
            .git
            .text(&["hash-object", "-w", "--no-filters", &files[0]])
    };
    merged.status.success().then(store).transpose()
}

fn entries(scratch: &Scratch) -> Result<HashMap<PathBuf, Entry>> {
    let entry = |line: &[u8]| {
        let tab = line.iter().position(|byte| *byte == b'\t')?;
        let mut words = std::str::from_utf8(&line[..tab])
            .ok()?
            .split(' ')
            .map(String::from);
        let (mode, id) = (words.next()?, words.next()?);
        Some((path_from(&line[tab + 1..]), Entry { mode, id }))
    };
    Ok(fields(&scratch.git.run(&["ls-files", "-z", "--stage"])?)
        .filter_map(entry)
        .collect())
}

/// Whether a file can be put there at no cost but that of the files which are `deleted` anyway.
fn has_room(root: &Path, path: &Path, deleted: &BTreeSet<&Path>) -> bool {
    let is_clear = |above: &Path| {
        deleted.contains(above)
            || !root
                .join(above)
                .symlink_metadata()
                .is_ok_and(|it| !it.is_dir())
    };
    let is_replaceable = match root.join(path).symlink_metadata() {
        Ok(found) if found.is_dir() => empties(root, path, deleted),
        Ok(found) => found.is_file() || found.is_symlink(),
        Err(_) => true,
    };
    is_replaceable && path.ancestors().skip(1).all(is_clear)
}

fn empties(root: &Path, folder: &Path, deleted: &BTreeSet<&Path>) -> bool {
    fs::read_dir(root.join(folder)).is_ok_and(|entries| {
        entries.flatten().all(|entry| {
            let path = folder.join(entry.file_name());
            match entry.file_type().is_ok_and(|it| it.is_dir()) {
                true => empties(root, &path, deleted),
                false => deleted.contains(&*path),
            }
        })
    })
}
