//! Keeps files' permissions through an apply. Git makes each file anew, and knows of no permission
//! but that to run it. They are noted in a file, so that they outlast a kill.

use std::fs;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result};

use super::git::{fields, path_from};
use super::snapshots::Snapshots;

fn list(snapshots: &Snapshots) -> PathBuf {
    snapshots.git_dir.join("permissions")
}

/// As they are from the start of an apply to its end.
pub(super) fn are_noted(snapshots: &Snapshots) -> bool {
    list(snapshots).exists()
}

pub(super) fn note<'a>(
    snapshots: &Snapshots,
    root: &Path,
    paths: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let entry = |path: &PathBuf| {
        let mode = mode(&root.join(path))?.to_string();
        Some(
            [
                mode.as_bytes(),
                b"\0",
                path.as_os_str().as_encoded_bytes(),
                b"\0",
            ]
            .concat(),
        )
    };
    fs::write(
        list(snapshots),
        Vec::from_iter(paths.filter_map(entry)).concat(),
    )
    .map_err(Error::failed)
}

/// False if none were noted.
pub(super) fn restore(snapshots: &Snapshots, root: &Path) -> bool {
    let noted = fs::read(list(snapshots)).unwrap_or_default();
    for [old, path] in Vec::from_iter(fields(&noted)).as_chunks().0 {
        let (file, old) = (root.join(path_from(path)), String::from_utf8_lossy(old));
        let Some((old, now)) = old.parse::<u32>().ok().zip(mode(&file)) else {
            continue;
        };
        let wanted = match (old & 0o100 != 0, now & 0o100 != 0) {
            (false, true) => old | (old & 0o444) >> 2,
            (true, false) => old & !0o111,
            _ => old,
        };
        #[cfg(unix)]
        if wanted != now
            && let Err(error) =
                fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(wanted))
        {
            tracing::warn!("{} has lost its permissions: {error}", file.display());
        }
    }
    fs::remove_file(list(snapshots)).is_ok()
}

/// None unless it is a plain file, on Unix.
fn mode(file: &Path) -> Option<u32> {
    let found = file.symlink_metadata().ok().filter(fs::Metadata::is_file);
    #[cfg(unix)]
    return found.map(|it| std::os::unix::fs::MetadataExt::mode(&it));
    #[cfg(not(unix))]
    return found.and(None);
}
