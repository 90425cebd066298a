//! What is known of a server while it does not run. It is on disk, so that it outlasts the host.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::lists::Lists;
use crate::settings::{Address, Config};

const VERSION_FILE: &str = "version";
/// Clients choose their capabilities, so the lists for only this many sets are kept.
const MOST_VARIANTS: usize = 16;

pub(crate) struct Cache {
    file: PathBuf,
    version_file: Option<PathBuf>,
    code: String,
    known: Mutex<Option<Known>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Known {
    /// The state of the server's code when this was learnt.
    code: String,
    asks_for_roots: bool,
    /// Its resources may have changed since they were listed.
    are_resources_in_doubt: bool,
    /// By what the server was told of its client, since it may offer more to one that can do more.
    lists: BTreeMap<String, Arc<Lists>>,
}

impl Cache {
    pub fn new(config: &Config) -> Self {
        let (settings, folder) = (&config.settings, &config.setup.cache_dir);
        let place = config
            .folder
            .as_ref()
            .map_or(&config.setup.base_dir, |it| &it.path);
        let identity = json!([config.name(), place.to_string_lossy(), settings]);
        let digest = hex::encode(&Sha256::digest(identity.to_string())[..16]);
        Self {
            file: folder.join(digest + ".json"),
            version_file: config.folder.as_ref().map(|_| folder.join(VERSION_FILE)),
            code: code_stamp(config),
            known: Mutex::default(),
        }
    }

    pub fn lists(&self, variant: &str) -> Option<Arc<Lists>> {
        let get = |known: &mut Known| known.lists.get(variant).cloned();
        // Another process may have filled it meanwhile.
        self.with(get).or_else(|| {
            *self.known.lock() = self.read().or_else(|| Some(self.empty()));
            self.with(get)
        })
    }

    pub fn any_lists(&self) -> Option<Arc<Lists>> {
        self.with(|known| known.lists.values().next().cloned())
    }

    pub fn asks_for_roots(&self) -> bool {
        self.with(|known| known.asks_for_roots)
    }

    pub fn note_roots(&self) {
        self.change(|known| !std::mem::replace(&mut known.asks_for_roots, true));
    }

    pub fn are_resources_in_doubt(&self) -> bool {
        self.with(|known| known.are_resources_in_doubt)
    }

    pub fn doubt_resources(&self) {
        self.change(|known| !std::mem::replace(&mut known.are_resources_in_doubt, true));
    }

    /// Returns whether it had other lists before.
    pub fn put(&self, variant: &str, lists: &Arc<Lists>) -> bool {
        let mut has_changed = false;
        self.change(|known| {
            let old = known.lists.remove(variant);
            has_changed = old.as_ref().is_some_and(|old| old != lists);
            // What other clients were offered is likely out of date too.
            if has_changed || known.lists.len() >= MOST_VARIANTS {
                known.lists.clear();
            }
            if !lists.is_empty() {
                known.lists.insert(variant.into(), lists.clone());
            }
            std::mem::take(&mut known.are_resources_in_doubt) || old.as_ref() != Some(lists)
        });
        if let Some(file) = &self.version_file {
            let _ = write_private(file, lists.version.as_bytes());
        }
        has_changed
    }

    /// For when the server may offer something else, as after a login.
    pub fn clear(&self) {
        self.change(|known| !std::mem::take(&mut known.lists).is_empty());
    }

    fn with<T>(&self, read: impl FnOnce(&mut Known) -> T) -> T {
        let mut known = self.known.lock();
        read(known.get_or_insert_with(|| self.read().unwrap_or_else(|| self.empty())))
    }

    /// Saves the result, if `change` says that it made one.
    fn change(&self, change: impl FnOnce(&mut Known) -> bool) {
        let text = self.with(|known| change(known).then(|| json!(known).to_string()));
        if let Some(Err(error)) = text.map(|it| write_private(&self.file, it.as_bytes())) {
            tracing::debug!("{} cannot be saved: {error}", self.file.display());
        }
    }

    fn read(&self) -> Option<Known> {
        let known: Known = serde_json::from_slice(&std::fs::read(&self.file).ok()?).ok()?;
        (known.code == self.code).then_some(known)
    }

    fn empty(&self) -> Known {
        let code = self.code.clone();
        Known {
            code,
            ..Known::default()
        }
    }
}

/// The version that a folder's server gave when it last ran.
pub(crate) fn last_version(cache_dir: &Path) -> String {
    std::fs::read_to_string(cache_dir.join(VERSION_FILE)).unwrap_or_default()
}

/// Replaces a file in one step, with one that only its owner can read.
pub(crate) fn write_private(path: &Path, content: &[u8]) -> io::Result<std::fs::File> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    Ok(file.persist(path)?)
}

/// Changes when the server's code does, as far as that can be seen from here.
fn code_stamp(config: &Config) -> String {
    match (&config.folder, &config.address) {
        (Some(folder), _) => folder.fingerprint.clone(),
        (None, Address::Url { .. }) => String::new(),
        (None, Address::Command { program, cwd }) => {
            // Only the first argument can be a script. A later one may be the server's own data.
            let script = config.settings.args.first().map(|it| cwd.join(it));
            let files = [Some(program), script.as_ref()].into_iter().flatten();
            let found = files.filter_map(|it| it.metadata().ok().filter(|it| it.is_file()));
            found
                .map(|it| format!("{:?};", it.modified().ok()))
                .collect()
        }
    }
}
