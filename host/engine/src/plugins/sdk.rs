//! Supplies the Python and Node.js SDKs to a plugin that names one, so that it needs nothing installed.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use memchr::memmem;
use pontoon_plugin_api::sources::{NODE, PYTHON};
use sha2::{Digest, Sha256};
use tokio::process::Command;

/// An SDK, written out where a plugin can read it.
pub(super) struct Sdk {
    pub folder: PathBuf,
    is_python: bool,
}

impl Sdk {
    /// Those that the plugin's code names. Another plugin's environment stays as it was.
    pub fn named_in(code: &[u8], cache_dir: &Path) -> io::Result<Vec<Self>> {
        let named = [
            ("pontoon_plugin", PYTHON, true),
            ("pontoon-plugin", NODE, false),
        ]
        .into_iter();
        named
            .filter(|(name, ..)| memmem::find(code, name.as_bytes()).is_some())
            .map(|(_, files, is_python)| {
                Ok(Self {
                    folder: write(files, cache_dir)?,
                    is_python,
                })
            })
            .collect()
    }

    /// `plugin` is the name of its file or folder, which is its name unless it gives another.
    pub fn offer_to(&self, command: &mut Command, plugin: &str) {
        let name = if self.is_python {
            "PYTHONPATH"
        } else {
            "NODE_OPTIONS"
        };
        let mut variables = command.as_std().get_envs();
        let own = variables
            .find(|(key, _)| *key == name)
            .and_then(|(_, it)| it);
        let value = if self.is_python {
            let own = own.into_iter().flat_map(env::split_paths);
            env::join_paths([self.folder.clone()].into_iter().chain(own)).unwrap_or_default()
        } else {
            // Modules ignore NODE_PATH. A URL needs no quoting.
            let hook = url::Url::from_file_path(self.folder.join("register.mjs"));
            let mut options = OsString::from(format!(
                "--import={} ",
                hook.map(String::from).unwrap_or_default()
            ));
            options.push(own.unwrap_or_default());
            options
        };
        command.env(name, value).env("PONTOON_PLUGIN", plugin);
    }
}

/// Each version has a folder of its own, since hosts of several releases may share the cache.
fn write(files: &[(&str, &str)], cache_dir: &Path) -> io::Result<PathBuf> {
    let digest = files
        .iter()
        .fold(Sha256::new(), |sum, (_, text)| sum.chain_update(text));
    let folder = cache_dir
        .join("sdk")
        .join(crate::hex(&digest.finalize()[..8]));
    for (name, text) in files {
        let path = folder.join(name);
        if fs::read(&path).is_ok_and(|it| it == text.as_bytes()) {
            continue;
        }
        let parent = path.parent().unwrap_or(&folder);
        fs::create_dir_all(parent)?;
        let mut file = tempfile::NamedTempFile::new_in(parent)?;
        file.write_all(text.as_bytes())?;
        file.persist(&path)?;
    }
    Ok(folder)
}
