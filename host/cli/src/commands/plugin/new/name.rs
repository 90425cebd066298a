//! Derives a plugin's names from its folder's.

use std::path::Path;

use anyhow::{Context, bail};

use super::Lang;

/// Rust's keywords, the names that Cargo reserves, and the crates that the scaffold uses.
const NOT_A_CRATE: &str = "abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield alloc build core deps examples incremental proc_macro std test \
    pontoon_abi pontoon_plugin_api schemars serde";

pub struct Name {
    /// The folder's own name, which a script takes as it is.
    pub folder: String,
    /// Its letters and digits, in lower case, for the handshake and the settings.
    pub plugin: String,
}

impl Name {
    pub fn of(dir: &Path, lang: Lang) -> anyhow::Result<Self> {
        // `.` and `..` are named by where they lead.
        let path = match dir.file_name() {
            Some(_) => dir.to_owned(),
            None => dir
                .canonicalize()
                .with_context(|| format!("{} cannot be read", dir.display()))?,
        };
        let folder = path.file_name().and_then(|name| name.to_str());
        let folder = folder
            .filter(|name| !name.contains(char::is_control))
            .context("that folder cannot name a plugin; choose one such as `my-notes`")?;
        let words = folder.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let name = Self {
            folder: folder.into(),
            plugin: words.join("-").to_ascii_lowercase(),
        };
        let problem = if folder.starts_with(['.', '#', '_']) {
            "Pontoon ignores files that start with `.`, `#` or `_`"
        } else if !(1..=40).contains(&name.plugin.len()) {
            "a name needs 1 to 40 ASCII letters or digits"
        } else if lang != Lang::Rust {
            return Ok(name);
        } else if !name.plugin.starts_with(|c: char| c.is_ascii_alphabetic()) {
            "a crate's name must start with a letter"
        } else if NOT_A_CRATE.split(' ').any(|word| word == name.of_crate()) {
            "that name is reserved in a Rust project"
        } else {
            return Ok(name);
        };
        bail!("`{folder}` cannot name a plugin: {problem}; choose a folder such as `my-notes`")
    }

    pub fn of_crate(&self) -> String {
        self.plugin.replace('-', "_")
    }
}
