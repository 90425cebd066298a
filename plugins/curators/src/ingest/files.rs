//! Which files a path means. Nothing outside the workspace is read, whatever links lead there.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use pontoon_documents::EXTENSIONS;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::work::sha256;

const SKIPPED_FOLDERS: [&str; 6] = [
    "node_modules",
    "__pycache__",
    "venv",
    "dist",
    "build",
    "coverage",
];
const LARGEST_FILE: u64 = 64 << 20;
const MOST_FILES: usize = 10_000;
/// Of the files in one format that is not read.
const MOST_NAMED: usize = 10;

pub(super) struct Batch {
    /// In order of path.
    pub inputs: Vec<Input>,
    pub is_folder: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Input {
    /// Absolute, and without links.
    pub path: String,
    /// For people: from the folder that was named.
    pub name: String,
    /// Where it goes within the raw sources.
    pub raw_name: String,
}

impl Batch {
    /// `pages` and `raw` are the wiki's folders, from its `home`.
    pub fn find(asked: &str, workspace: &str, home: &str, pages: &str, raw: &str) -> Result<Self> {
        let top = resolve(asked.trim(), workspace)?;
        let (pages, raw) = (Path::new(home).join(pages), Path::new(home).join(raw));
        let mut batch = Self {
            inputs: Vec::new(),
            is_folder: top.is_dir(),
            warnings: Vec::new(),
        };
        let mut files = Vec::new();
        if batch.is_folder {
            // Whoever ingests the folder around a wiki does not mean the wiki's own pages.
            let own_pages = Some(pages.as_path()).filter(|pages| pages.starts_with(&top));
            batch.walk(
                &top,
                &|file| {
                    own_pages.is_none_or(|pages| !file.starts_with(pages) || file.starts_with(&raw))
                },
                &mut files,
            )?;
            files.sort();
        } else {
            files.extend(is_document(&top).then(|| top.clone()));
        }
        for file in files {
            let from = |folder: &Path| {
                Some(
                    file.strip_prefix(folder)
                        .ok()?
                        .to_str()?
                        .replace(std::path::MAIN_SEPARATOR, "/"),
                )
            };
            let with_folder = top.parent().and_then(from);
            let name = from(&top)
                .filter(|_| batch.is_folder)
                .or(with_folder.clone());
            // The wiki keeps no hidden files.
            let visible = |name: String| {
                name.split('/')
                    .map(|part| part.trim_start_matches('.'))
                    .join("/")
            };
            let raw_name = from(&raw)
                .or(with_folder.map(|name| format!("sources/{name}")))
                .map(visible);
            match (file.to_str(), name, raw_name) {
                (Some(path), Some(name), Some(raw_name)) => batch.inputs.push(Input {
                    path: path.into(),
                    name,
                    raw_name,
                }),
                _ => batch.warnings.push(format!(
                    "{} was left out, since its name is not Unicode; rename it",
                    file.display()
                )),
            }
        }
        if batch.inputs.is_empty() {
            let what = if batch.is_folder {
                "holds no document to ingest"
            } else {
                "is not a document that can be ingested"
            };
            return Err(Error::invalid(format!("{asked} {what}"))
                .hint(format!("names must end in .{}", EXTENSIONS.join(", ."))));
        }
        Ok(batch)
    }

    fn walk(
        &mut self,
        folder: &Path,
        is_wanted: &dyn Fn(&Path) -> bool,
        files: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let is_skipped = |path: &Path| SKIPPED_FOLDERS.iter().any(|name| path.ends_with(name));
        let top = folder.to_owned();
        // A skipped folder is listed, so that it can be named, but not entered.
        let is_listed = move |entry: &ignore::DirEntry| {
            entry
                .path()
                .parent()
                .is_none_or(|it| it == top || !is_skipped(it))
        };
        let mut entries = ignore::WalkBuilder::new(folder);
        entries
            .standard_filters(false)
            .hidden(true)
            .filter_entry(is_listed);
        entries.sort_by_file_path(Path::cmp);
        let mut others: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for entry in entries.build() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.warnings
                        .push(format!("a folder was left out: {error}"));
                    continue;
                }
            };
            let (name, path) = (entry.file_name().display(), entry.path());
            if entry.path_is_symlink() {
                self.warnings
                    .push(format!("{name} was left out, since it is a link"));
            } else if entry.depth() > 0 && is_skipped(path) && path.is_dir() {
                self.warnings.push(format!(
                    "the folder {name} was left out; to ingest it, name it"
                ));
            } else if is_document(path) && is_wanted(path) {
                files.push(path.into());
            } else if path.is_file() && is_wanted(path) {
                let name = path.strip_prefix(folder).unwrap_or(path).display();
                others
                    .entry(extension(path))
                    .or_default()
                    .push(name.to_string());
            }
            if files.len() > MOST_FILES {
                return Err(Error::invalid(format!(
                    "the folder holds over {MOST_FILES} documents"
                ))
                .hint("ingest a part of it"));
            }
        }
        self.warnings.extend(others.values().map(|names| {
            let named = names.iter().take(MOST_NAMED).join(", ");
            let which = match names.len() {
                1 => format!("{named} was"),
                ..=MOST_NAMED => format!("{named} were"),
                all => format!("{named} and {} more were", all - MOST_NAMED),
            };
            format!("{which} left out, since that format is not read; save any text as PDF, DOCX, HTML or Markdown")
        }));
        Ok(())
    }
}

impl Input {
    pub fn extension(&self) -> String {
        extension(Path::new(&self.path))
    }

    /// Its bytes, and their SHA-256.
    pub fn read(&self) -> Result<(Vec<u8>, String)> {
        let failed = |error| Error::invalid(format!("{} cannot be read: {error}", self.name));
        // A long batch leaves time for a file to be swapped for a link.
        if Path::new(&self.path).canonicalize().map_err(failed)? != Path::new(&self.path) {
            return Err(Error::invalid(format!("{} has become a link", self.name)));
        }
        if fs::metadata(&self.path).map_err(failed)?.len() > LARGEST_FILE {
            return Err(Error::invalid(format!("{} is over 64 MiB", self.name)).hint("split it"));
        }
        let bytes = fs::read(&self.path).map_err(failed)?;
        let sha256 = sha256(&bytes);
        Ok((bytes, sha256))
    }
}

fn resolve(asked: &str, workspace: &str) -> Result<PathBuf> {
    if workspace.is_empty() {
        return Err(Error::denied("this caller may have no folder read")
            .hint("add the documents' folder to `agents.allowed_roots`, and use a token that is not limited to some sources"));
    }
    let path = Path::new(workspace).join(asked);
    // Judged by its nearest part that exists, so that a refusal does not tell what exists outside.
    let nearest = path.ancestors().find_map(|part| part.canonicalize().ok());
    if !nearest.is_some_and(|nearest| nearest.starts_with(workspace)) {
        return Err(Error::denied(format!("{asked} is outside the workspace"))
            .hint("give a path within it, or name another allowed folder as the `workspace`"));
    }
    path.canonicalize().map_err(|_| {
        Error::invalid(format!("there is no file or folder {asked}"))
            .hint("give only its path as the prompt")
    })
}

fn is_document(path: &Path) -> bool {
    path.is_file() && EXTENSIONS.contains(&extension(path).as_str())
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}
