//! The saved settings: `{"version": 1, "config": {...}, "sources": [...]}`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use pontoon_plugin_api::Object;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::file::read_text;
use crate::private_file::{PrivateFile, remove_leftovers};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Document {
    #[serde(flatten)]
    rest: Object,
    pub config: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Value>,
    #[serde(skip_serializing_if = "Pairing::is_empty")]
    pub pontoon: Pairing,
}

/// Remembers across restarts which key may go to which address.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pairing {
    /// A `baseUrl` that came in a request, and not from the operator's own files or variables.
    pub requested_base_url: Option<String>,
    /// The `baseUrl` that was in force when `apiKey` was saved.
    pub api_key_for: Option<String>,
}

impl Pairing {
    fn is_empty(&self) -> bool {
        self.requested_base_url.is_none() && self.api_key_for.is_none()
    }
}

impl Document {
    /// A missing or blank file holds nothing.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        remove_leftovers(&real_path(path)?);
        let text = if path.exists() {
            read_text(path)?
        } else {
            String::new()
        };
        Self::parse(&text)
            .map_err(|why| anyhow!("{}: {why}; mend the file, or move it away", path.display()))
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        serde_json::from_str(text).map_err(|error| {
            // An error about a value quotes it, and it may be a secret.
            match error.is_data() {
                true => anyhow!(
                    "line {} does not fit {{\"config\": {{...}}, \"sources\": [...]}}",
                    error.line()
                ),
                false => error.into(),
            }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.config.is_empty() && self.sources.is_none()
    }

    pub fn into_text(mut self) -> anyhow::Result<String> {
        self.rest.entry("version").or_insert(1.into());
        Ok(serde_json::to_string_pretty(&self)?)
    }

    /// Replaces the file in one step, with one that only its owner can read.
    pub fn write(self, path: &Path) -> anyhow::Result<()> {
        let path = real_path(path)?;
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let file = PrivateFile::new(&path)?;
        writeln!(file.as_file(), "{}", self.into_text()?)?;
        Ok(file.replace()?)
    }
}

/// Where the content is, so that a link stays a link.
fn real_path(path: &Path) -> std::io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}
