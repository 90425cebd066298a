//! Paths as people write them in settings.

use std::path::{Path, PathBuf};

/// The path that `written` means: `~` is the user's home, and a relative one starts from `base`.
///
/// ```
/// # use std::path::Path;
/// use pontoon_plugin_api::resolve_path;
/// assert_eq!(resolve_path("/etc", "notes"), Path::new("/etc/notes"));
/// assert_eq!(resolve_path("/etc", "~/notes"), std::env::home_dir().unwrap().join("notes"));
/// ```
pub fn resolve_path(base: impl AsRef<Path>, written: impl AsRef<Path>) -> PathBuf {
    match (written.as_ref().strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.as_ref().join(written),
    }
}
