//! Finds programs, also under the bare `PATH` that desktop apps give their children.

use std::env;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result};

/// Where installers put programs, under the home folder.
const IN_HOME: [&str; 13] = [
    ".local/bin",
    ".claude/local",
    ".opencode/bin",
    ".npm-global/bin",
    ".volta/bin",
    ".bun/bin",
    ".yarn/bin",
    ".local/share/pnpm",
    "Library/pnpm",
    ".local/share/mise/shims",
    ".asdf/shims",
    ".cargo/bin",
    "AppData/Roaming/npm",
];
const ELSEWHERE: [&str; 3] = [
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/home/linuxbrew/.linuxbrew/bin",
];

/// `path`, then the usual places. A relative entry is dropped, since it would mean the workspace.
pub(crate) fn search_path(path: Option<&str>) -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let usual = IN_HOME
        .iter()
        .map(|folder| home.join(folder))
        .chain(nvm(&home))
        .chain(ELSEWHERE.map(PathBuf::from));
    let mut folders = Vec::new();
    for folder in env::split_paths(path.unwrap_or("/usr/bin:/bin")).chain(usual) {
        if folder.is_absolute() && !folders.contains(&folder) && folder.is_dir() {
            folders.push(folder);
        }
    }
    folders
}

pub(crate) fn program(name: &Path, folders: &[PathBuf]) -> Result<PathBuf> {
    // One by one, since a folder's name may hold the character that separates those of a `PATH`.
    let places = folders.iter().map(|folder| folder.join(name));
    let mut places = places.chain(name.is_absolute().then(|| name.into()));
    places
        .find_map(|place| which::which(place).ok())
        .ok_or_else(|| {
            Error::unavailable(format!(
                "`{}` is not installed",
                name.file_name().unwrap_or_default().display()
            ))
            .hint(match name.is_absolute() {
                true => "the adapter's `binary` must be the path of an executable file",
                false => "install it, or give its path as the adapter's `binary`",
            })
            .not_started()
        })
}

/// nvm's folders, newest Node first.
fn nvm(home: &Path) -> Vec<PathBuf> {
    let entries = home
        .join(".nvm/versions/node")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let version = |name: &str| {
        name.split(['v', '.'])
            .filter_map(|part| part.parse().ok())
            .collect::<Vec<u32>>()
    };
    let mut found: Vec<_> = entries
        .map(|it| {
            (
                version(&it.file_name().to_string_lossy()),
                it.path().join("bin"),
            )
        })
        .collect();
    found.sort();
    found.into_iter().rev().map(|(_, folder)| folder).collect()
}
