//! Tells what an entry of a plugins folder is, and when it has changed.

use std::fs;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result};

use super::manifest::FolderManifest;
use super::vet::is_executable;
use super::{Form, Permissions, trust};
use crate::settings::read_text;
use crate::stamp::Stamp;

/// The file that makes a folder a plugin.
pub const MANIFEST_FILE: &str = "plugin.toml";

const LIBRARY_EXTENSIONS: [&str; 3] = ["so", "dylib", "dll"];

/// What editors, downloads and people call a file or a folder that is not meant to run.
const SET_ASIDE_EXTENSIONS: [&str; 13] = [
    "tmp",
    "temp",
    "swp",
    "swo",
    "swx",
    "bak",
    "orig",
    "old",
    "part",
    "partial",
    "crdownload",
    "download",
    "disabled",
];

/// Notes and data beside plugins.
const DATA_EXTENSIONS: [&str; 6] = ["md", "txt", "log", "json", "toml", "lock"];

/// A file or folder that is meant to be a plugin.
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub path: PathBuf,
    /// Its key under `[plugins]`: the file's name without `lib` or an extension.
    pub name: String,
    pub(super) shape: Shape,
    stamps: Vec<Option<Stamp>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Library,
    Executable,
    /// Run by this interpreter.
    Script(&'static str),
    Folder,
    /// A bundled plugin, which runs in a child because the operator confines it.
    Bundled,
}

impl Candidate {
    /// The plugins in a folder, in order of name.
    pub fn all_in(folder: &Path) -> std::io::Result<Vec<Self>> {
        let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        let mut found: Vec<_> = paths
            .filter(|path| !is_clutter(path))
            .map(|path| Self::at(&path))
            .collect();
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    /// Takes `path` for a plugin, whatever it is called. Launching it says what is wrong with it.
    pub fn at(path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let shape = match extension(&path).as_str() {
            _ if path.is_dir() => Shape::Folder,
            "py" => Shape::Script(if cfg!(windows) { "python" } else { "python3" }),
            "mjs" => Shape::Script("node"),
            other if LIBRARY_EXTENSIONS.contains(&other) => Shape::Library,
            _ => Shape::Executable,
        };
        let name = if shape == Shape::Folder {
            path.file_name()
        } else {
            path.file_stem()
        };
        let name = name.unwrap_or_default().to_string_lossy();
        let name = name
            .strip_prefix("lib")
            .filter(|_| shape == Shape::Library)
            .unwrap_or(&name)
            .to_owned();
        let mut candidate = Self {
            path,
            name,
            shape,
            stamps: Vec::new(),
        };
        let stamp = |file: &PathBuf| fs::metadata(file).ok().map(|metadata| Stamp::of(&metadata));
        candidate.stamps = candidate.files().iter().map(stamp).collect();
        candidate
    }

    /// Its path is no file, and serves only to tell it from others.
    pub(super) fn bundled(name: &str, helper: &Path) -> Self {
        Self {
            path: helper.join(name),
            name: name.into(),
            shape: Shape::Bundled,
            stamps: Vec::new(),
        }
    }

    /// Changes whenever one of its files does.
    pub(super) fn fingerprint(&self) -> String {
        format!("{:?} {:?}", self.path, self.stamps)
    }

    pub(super) fn form(&self, isolate: bool) -> Form {
        if self.shape == Shape::Library && !isolate {
            Form::Library
        } else {
            Form::Subprocess
        }
    }

    /// The file itself; for a folder, its manifest and then the files in it that the manifest
    /// names. Whatever else a folder holds, such as caches and data, is the plugin's own affair.
    pub fn files(&self) -> Vec<PathBuf> {
        match self.shape {
            Shape::Folder => {}
            Shape::Bundled => return Vec::new(),
            _ => return vec![self.path.clone()],
        }
        let mut files = vec![self.path.join(MANIFEST_FILE)];
        if let Ok(manifest) = self.manifest() {
            // An argument may as well name a database that the plugin writes, so only code counts.
            let code = manifest
                .plain_args()
                .filter(|argument| is_code(Path::new(argument)));
            let named = manifest.command.iter().chain(code).chain(&manifest.watch);
            let paths = named.map(|name| manifest.working_folder(&self.path).join(name));
            files.extend(paths.filter(|path| path.starts_with(&self.path) && path.is_file()));
        }
        files
    }

    /// What its relative paths start from.
    pub(super) fn base(&self) -> &Path {
        self.path
            .parent()
            .filter(|_| self.shape != Shape::Folder)
            .unwrap_or(&self.path)
    }

    /// The permissions in its manifest, or else in its code, which is read and not run.
    pub fn declared(&self) -> Result<Option<Permissions>> {
        let mut code = self.files();
        if self.shape == Shape::Folder {
            match self.manifest()?.permissions {
                Some(permissions) => return Ok(Some(permissions)),
                None => drop(code.remove(0)),
            }
        }
        let mut declared = None::<Permissions>;
        for file in code {
            let content = trust::read_regular(&file)?;
            let is_binary = trust::platform(&content).is_some();
            if let Some(more) =
                Permissions::declared_in(&content, is_binary).map_err(Error::invalid)?
            {
                declared.get_or_insert_default().add(more);
            }
        }
        Ok(declared)
    }

    /// Whether it is an MCP server at a URL.
    pub fn is_remote(&self) -> bool {
        self.manifest()
            .is_ok_and(|it| it.rest.contains_key("url") && it.command.is_none())
    }

    pub(super) fn manifest(&self) -> Result<FolderManifest> {
        let text = read_text(&self.path.join(MANIFEST_FILE)).map_err(|error| {
            Error::invalid(format!("its {MANIFEST_FILE} cannot be read: {error}"))
                .hint("a folder plugin needs one, in UTF-8, with `command = \"...\"`")
        })?;
        FolderManifest::parse(&text)
            .map_err(|error| Error::invalid(format!("{MANIFEST_FILE}, {error}")))
    }
}

fn is_clutter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name.starts_with(['.', '#', '_'])
        || name.ends_with(['~', '_'])
        || name.contains(".tmp.")
        || SET_ASIDE_EXTENSIONS.contains(&extension(path).as_str())
    {
        return true;
    }
    if path.is_dir() {
        return !path.join(MANIFEST_FILE).exists();
    }
    // vim tries a folder with a file called 4913, and `sed -i` writes to `sed` and six characters.
    name.len() == 9 && name.starts_with("sed") && !name.contains('.') && !is_executable(path)
        || DATA_EXTENSIONS.contains(&extension(path).as_str())
        || name.chars().all(|c| c.is_ascii_digit())
        || ["LICENSE", "README"].contains(&&*name)
}

/// Whether a file's extension is that of a script.
pub fn is_code(path: &Path) -> bool {
    [
        "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "sh", "lua", "jar", "wasm",
    ]
    .contains(&extension(path).as_str())
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}
