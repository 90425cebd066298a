//! Where a relay and the background host meet, and what they say before MCP begins.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, bail};
use pontoon_engine::plugins::{Candidate, MANIFEST_FILE};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::config::{Config, Loader};

/// The systems' limit on a socket's path is a little over 100 bytes.
const LONGEST_FOLDER: usize = 70;

/// The host's one line in reply to a [`Hello`].
pub const WELCOME: &str = "welcome\n";

/// A relay's first line. Relays and hosts of different releases meet, so it may only grow.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub build: Build,
    pub workspace: OsString,
    pub write: bool,
}

/// A program's version, and then its file's age. The greater is the newer.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build(Vec<u64>, Option<SystemTime>);

impl Build {
    pub fn of(program: &Path) -> Self {
        let version = env!("CARGO_PKG_VERSION")
            .split('.')
            .filter_map(|it| it.parse().ok());
        Self(
            version.collect(),
            program.metadata().and_then(|it| it.modified()).ok(),
        )
    }
}

/// The socket for this user and these settings.
pub fn path(loader: &Loader, config: &Config) -> anyhow::Result<PathBuf> {
    let mut config = config.clone();
    // Each client brings its own right to write.
    config.server.write = false;
    let places = [loader.base_dir(), &loader.folders.data].map(Path::to_string_lossy);
    let settings = json!([config, places]).to_string();

    // The host has the first relay's environment, so the variables that anything names must agree.
    let plugins = config
        .engine
        .plugin_dirs
        .iter()
        .flat_map(|it| Candidate::all_in(it).unwrap_or_default());
    let manifests: Vec<_> = plugins
        .filter_map(|it| pontoon_engine::settings::read_text(&it.path.join(MANIFEST_FILE)).ok())
        .collect();
    let words = manifests
        .iter()
        .chain([&settings])
        .flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let words: BTreeSet<_> = words.filter(|it| it.len() > 1).collect();
    let named = words
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    let digest = Sha256::digest(format!("{settings} {:?}", Vec::from_iter(named)));
    Ok(private_folder(loader)?.join(hex::encode(&digest[..10]) + ".sock"))
}

/// It does not depend on `XDG_RUNTIME_DIR` or `TMPDIR`, which clients pass on or not as they like.
fn private_folder(loader: &Loader) -> anyhow::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let usual = Some(loader.folders.cache.join("shared"))
        .filter(|it| it.as_os_str().len() <= LONGEST_FOLDER);
    let folder = usual.unwrap_or_else(|| format!("/tmp/pontoon-{user}").into());
    let made = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder);
    let found = made.and_then(|()| folder.symlink_metadata());
    let found = found.with_context(|| format!("{} cannot be made", folder.display()))?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        bail!(
            "{} must be a folder that only you can open; remove it, or run `chmod 700` on it",
            folder.display()
        );
    }
    Ok(folder)
}
