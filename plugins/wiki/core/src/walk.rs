//! Lists what is under a folder, without following symbolic links.

use std::io;
use std::path::Path;

use ignore::{DirEntry, WalkBuilder};

/// Something under the folder, or the failure to list it.
pub(crate) struct Entry {
    /// With `/` between its parts, and U+FFFD for what is not Unicode.
    pub path: String,
    pub found: io::Result<DirEntry>,
}

/// All under `top`, each folder before its content, with `prefix` before each path. `keeps` is asked
/// about each path and whether it is a folder, and what it refuses is neither listed nor entered.
pub(crate) fn walk(
    top: &Path,
    prefix: &str,
    keeps: impl Fn(&str, bool) -> bool + Send + Sync + 'static,
) -> impl Iterator<Item = Entry> {
    let (base, start) = (top.to_owned(), prefix.to_owned());
    let name_of = move |place: &Path| {
        let within = place.strip_prefix(&base).unwrap_or(place).to_string_lossy();
        start.clone() + &within.replace(std::path::MAIN_SEPARATOR, "/")
    };
    let for_filter = name_of.clone();
    WalkBuilder::new(top)
        // People have Git ignore notes that they still want searched.
        .standard_filters(false)
        .filter_entry(move |it| keeps(&for_filter(it.path()), is_folder(it)))
        .build()
        .filter(|found| !found.as_ref().is_ok_and(|it| it.depth() == 0))
        .map(move |found| Entry {
            path: match &found {
                Ok(entry) => name_of(entry.path()),
                Err(ignore::Error::WithPath { path, .. }) => name_of(path),
                Err(_) => prefix.into(),
            },
            // Only the kind, since the message has the whole path, which callers are not told.
            found: found.map_err(|it| {
                it.io_error()
                    .map_or(io::ErrorKind::Other, io::Error::kind)
                    .into()
            }),
        })
}

pub(crate) fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// What is directly in a folder; nothing if it cannot be listed.
pub(crate) fn entries_of(folder: impl AsRef<Path>) -> impl Iterator<Item = std::fs::DirEntry> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}
