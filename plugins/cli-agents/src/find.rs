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
    let extensions: &[&str] = if cfg!(windows) {
        &[".exe", ".cmd", ""]
    } else {
        &[""]
    };
    // Joining an absolute name gives just that name.
    let places = folders
        .iter()
        .map(|folder| folder.join(name))
        .chain(name.is_absolute().then(|| name.into()));
    let mut files = places.flat_map(|place| {
        extensions
            .iter()
            .map(move |extension| PathBuf::from(format!("{}{extension}", place.display())))
    });
    files.find(|file| is_executable(file)).ok_or_else(|| {
        Error::unavailable(format!(
            "`{}` is not installed",
            name.file_name().unwrap_or_default().display()
        ))
        .hint("install it, or give its path as the adapter's `binary`")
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

fn is_executable(file: &Path) -> bool {
    #[cfg(unix)]
    return file
        .metadata()
        .is_ok_and(|it| it.is_file() && std::os::unix::fs::MetadataExt::mode(&it) & 0o111 != 0);
    #[cfg(not(unix))]
    return file.is_file();
}
