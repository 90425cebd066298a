//! The file of saved settings.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::anyhow;

use super::document::{Document, from_json};
use crate::bridge::file::BridgeFile;
use crate::config::Loader;
use crate::config::file::read_text;
use crate::private_file::{PrivateFile, remove_leftovers};

#[derive(Clone)]
pub enum Place {
    Own(PathBuf),
    /// The bridge may read this file too, so it keeps the bridge's format.
    Bridge(PathBuf),
}

impl Place {
    pub fn usual(loader: &Loader) -> Self {
        let own = || Self::Own(loader.folders.config.join("settings.json"));
        crate::bridge::config_path().map_or_else(own, Self::Bridge)
    }

    pub fn path(&self) -> &Path {
        let (Self::Own(path) | Self::Bridge(path)) = self;
        path
    }

    /// A missing file holds nothing.
    pub fn read(&self) -> anyhow::Result<Document> {
        Document::parse(&self.text()?).map_err(|why| {
            anyhow!(
                "{}: {why:#}; mend the file, or move it away",
                self.path().display()
            )
        })
    }

    /// Replaces the file in one step, with one that only its owner can read.
    pub fn write(&self, document: Document) -> anyhow::Result<()> {
        let text = match self {
            Self::Own(_) => document.to_text()?,
            Self::Bridge(_) => {
                // It may be a copy of a file in Pontoon's format, all of which `document` has.
                let mut file: BridgeFile = from_json(&self.text()?).unwrap_or_default();
                file.update(document)?;
                serde_json::to_string_pretty(&file)?
            }
        };
        let path = self.real_path()?;
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let file = PrivateFile::new(&path)?;
        writeln!(file.as_file(), "{text}")?;
        Ok(file.replace()?)
    }

    fn text(&self) -> anyhow::Result<String> {
        remove_leftovers(&self.real_path()?);
        let text = self.path().exists().then(|| read_text(self.path()));
        Ok(text.transpose()?.unwrap_or_default())
    }

    /// Where the content is, so that a link stays a link.
    fn real_path(&self) -> std::io::Result<PathBuf> {
        let path = self.path();
        path.canonicalize().or_else(|_| std::path::absolute(path))
    }
}
