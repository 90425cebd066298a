use std::path::PathBuf;

use crate::{DocumentOptions, StyleSettings};

/// How to read a wiki.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Globs for files and folders to leave out. One without a `/` matches at any depth.
    pub exclude: Vec<String>,
    /// The folder of source documents, whose files are not pages. Empty means none.
    pub raw_dir: String,
    /// Where to keep the index between runs. Unset, or inside the wiki, keeps it in memory.
    pub cache_dir: Option<PathBuf>,
    /// How much of a file to accept.
    pub limits: Limits,
    /// What takes the place of the style that the pages show.
    pub style: StyleSettings,
    /// Which of the other files are documents, and whether to search them.
    pub documents: DocumentOptions,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            exclude: Vec::new(),
            raw_dir: "raw".into(),
            cache_dir: None,
            limits: Limits::default(),
            style: StyleSettings::default(),
            documents: DocumentOptions::default(),
        }
    }
}

impl Options {
    /// The folder of source documents, as paths spell it.
    pub fn raw_name(&self) -> &str {
        self.raw_dir.trim_start_matches("./").trim_end_matches('/')
    }
}

/// Bounds on one file. Passing one is a [`Problem`](crate::Problem), not an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest page, in bytes. Values over 1 GiB count as 1 GiB.
    pub page_bytes: u64,
    /// The largest frontmatter, in bytes. It also bounds what YAML aliases expand to.
    pub frontmatter_bytes: usize,
    /// The deepest nesting in frontmatter.
    pub frontmatter_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            page_bytes: 16 << 20,
            frontmatter_bytes: 256 << 10,
            frontmatter_depth: 64,
        }
    }
}
