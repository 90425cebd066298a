//! What Git ignores. It reads Git's files, since the program may be absent, and is too slow to
//! start at every refresh.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::scan::read_small;

/// Whether Git ignores the notes of `folder`, which lies in the wiki at `base`.
///
/// Outside a repository the wiki's own `.gitignore` files count. Rules that ignore the wiki as a
/// whole say nothing about one of its folders, so then too only its own count.
pub(crate) fn ignores_notes_in(base: &Path, folder: &Path) -> bool {
    let top = repository_of(folder).filter(|top| !ignores(top, base, true));
    ignores(top.unwrap_or(base), &folder.join("note.md"), false)
}

/// Whether a file is in a repository that ignores it.
pub(crate) fn ignores_file(file: &Path) -> bool {
    repository_of(file).is_some_and(|top| ignores(top, file, false))
}

fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|it| it.join(".git").exists())
}

/// As Git decides it: nothing comes back from an ignored folder, and the nearest rule wins.
fn ignores(top: &Path, path: &Path, is_folder: bool) -> bool {
    let Ok(inner) = path.strip_prefix(top) else {
        return false;
    };
    let mut files = Vec::new();
    if top.join(".git").exists() {
        files.push(GitignoreBuilder::new(top).build_global().0);
        files.push(rules(top, ".git/info/exclude"));
    }
    let mut place = PathBuf::from(top);
    inner.iter().any(|name| {
        files.push(rules(&place, ".gitignore"));
        place.push(name);
        let is_folder = is_folder || place != path;
        let mut verdicts = files.iter().rev().map(|it| it.matched(&place, is_folder));
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    })
}

fn rules(folder: &Path, name: &str) -> Gitignore {
    let text = read_small(folder, name).unwrap_or_default();
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.trim_start_matches('\u{feff}').lines() {
        // Git too passes over a pattern that it cannot read.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
