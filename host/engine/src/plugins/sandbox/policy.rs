//! Works out the paths and hosts that a plugin's permissions stand for.

use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Access, Error, Object, Result, resolve_path};
use pontoon_sandbox::{Host, real_path};
use serde_json::Value;

use super::permissions::{Entry, Permissions, Right};
use crate::plugins::{Candidate, Occasion};
use crate::secrets::redact;
use crate::settings::resolve_secrets;
use crate::{Environment, Hosting, Settings};

/// What a plugin is granted, apart from what every confined plugin is.
#[derive(Clone, Default, PartialEq)]
pub(in crate::plugins) struct Reach {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub net: Vec<Host>,
    /// The inode of each path. A rule holds for that, and not for a file that later takes its name.
    inodes: Vec<Option<u64>>,
}

/// The permissions in force, and what is needed to read them.
#[derive(Clone)]
pub(super) struct Grant {
    pub permissions: Permissions,
    /// What their relative paths start from.
    pub base: PathBuf,
    pub plugin: String,
    /// What relative paths in adapters' settings start from.
    settings_base: PathBuf,
    /// The names of the other bundled plugins, and of their types.
    foreign_types: Vec<String>,
}

impl Grant {
    /// The operator's permissions replace those declared. The plugin may still read what its settings name.
    pub fn new(
        candidate: &Candidate,
        declared: Option<Permissions>,
        operators: Option<Permissions>,
        environment: &Environment,
    ) -> Option<Self> {
        let settings_base = environment.base_dir.clone();
        let others = environment
            .bundled
            .iter()
            .map(|it| it.manifest())
            .filter(|it| it.name != candidate.name);
        let names = others.flat_map(|it| it.adapters.iter().map(|it| &it.name).chain([&it.name]));
        let (permissions, base) = match (operators, declared) {
            (None, declared) => (declared?, candidate.base().into()),
            (Some(mut permissions), declared) => {
                let Permissions { read, write, .. } = declared.unwrap_or_default();
                let is_named = |it: &String| {
                    matches!(
                        Entry::of(it),
                        Entry::Setting {
                            is_folder: false,
                            ..
                        }
                    )
                };
                let read = read.into_iter().chain(write).filter(is_named).collect();
                permissions.add(Permissions {
                    read,
                    ..Permissions::default()
                });
                (permissions, settings_base.clone())
            }
        };
        Some(Self {
            permissions,
            base,
            plugin: candidate.name.clone(),
            foreign_types: names.cloned().collect(),
            settings_base,
        })
    }

    pub fn reach(&self, settings: &Settings, occasion: &Occasion) -> Reach {
        let mut reach = Reach::default();
        let (adapters, settings_base) = match occasion {
            Occasion::Trial {
                settings: Some(given),
                ..
            } => (vec![given], &std::env::current_dir().unwrap_or_default()),
            _ => (self.adapters(settings), &self.settings_base),
        };
        for (right, text) in self.permissions.entries() {
            let (values, base, is_folder) = match (Entry::of(text), occasion) {
                (Entry::Plain(text), _) => (vec![text.to_owned()], &self.base, false),
                (Entry::Setting { key, is_folder }, _) => {
                    let values = adapters.iter().flat_map(|it| texts(it, key, settings_base));
                    (values.collect(), settings_base, is_folder)
                }
                (Entry::Workspace, Occasion::Run(task)) => {
                    let may_write = right == Right::Write && task.access >= Access::Write;
                    let list = if may_write {
                        &mut reach.write
                    } else {
                        &mut reach.read
                    };
                    list.push(task.workspace.clone().into());
                    continue;
                }
                (Entry::Workspace, _) => continue,
            };
            let paths = values.iter().map(|it| resolve_path(base, it));
            let paths = paths.map(|it| {
                if is_folder {
                    real_path(&it).with_file_name("")
                } else {
                    it
                }
            });
            match right {
                Right::Read => reach.read.extend(paths),
                Right::Write => reach.write.extend(paths),
                Right::Net => reach.net.extend(values.iter().flat_map(|it| it.parse())),
            }
        }
        // It can replace what is within a folder that it may write, and that must not restart it.
        let is_within = |path: &&PathBuf| {
            reach
                .write
                .iter()
                .any(|it| it != *path && path.starts_with(it))
        };
        let paths = reach.read.iter().chain(&reach.write);
        reach.inodes = paths
            .filter(|it| !is_within(it))
            .map(|it| inode(it))
            .collect();
        reach
    }

    /// The paths or hosts that one entry stands for now.
    pub fn resolve(&self, right: Right, text: &str, settings: &Settings) -> Vec<String> {
        let mut alone = Self {
            permissions: Permissions::default(),
            ..self.clone()
        };
        match right {
            Right::Net => alone.permissions.net.push(text.into()),
            _ => alone.permissions.read.push(text.into()),
        }
        let Reach { read, net, .. } = alone.reach(settings, &Occasion::Serve);
        let paths = read.iter().map(|it| it.display().to_string());
        paths.chain(net.iter().map(Host::to_string)).collect()
    }

    /// A line for each entry, with what a person could not tell from the entry itself.
    pub fn describe(&self, settings: &Settings) -> Vec<String> {
        let line = |(right, text): (Right, &str)| {
            let resolved = self.resolve(right, text, settings);
            let is_missing =
                right != Right::Net && resolved.iter().any(|it| !Path::new(it).exists());
            let note = match Entry::of(text) {
                Entry::Setting { .. } if !resolved.is_empty() => {
                    format!(" (now {})", redact(&resolved.join(", ")))
                }
                Entry::Plain(_) if is_missing && right == Right::Write => " (will be made)".into(),
                Entry::Plain(_) if is_missing => " (does not exist)".into(),
                _ => String::new(),
            };
            format!("{right} {text}{note}")
        };
        self.permissions.entries().map(line).collect()
    }

    /// The settings of the adapters whose type has the plugin's file name. What a plugin says of
    /// its own types is not believed, since it could claim another's in order to get its paths.
    fn adapters<'a>(&self, settings: &'a Settings) -> Vec<&'a Object> {
        let own = settings.adapters.iter().filter(|(name, options)| {
            let type_name = options.type_name.as_ref().unwrap_or(name);
            let (owner, is_explicit) = type_name
                .split_once('/')
                .map_or((&**type_name, false), |(plugin, _)| (plugin, true));
            let is_foreign = self.foreign_types.iter().any(|it| it == owner)
                && !(is_explicit && owner == self.plugin);
            options.enabled && !is_foreign && is_same_name(owner, &self.plugin)
        });
        own.map(|(_, options)| &options.settings).collect()
    }
}

/// `libmy_notes.so` and `My Notes.py` both hold the plugin `my-notes`.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let words = |name: &str| -> Vec<String> {
        let words = name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty());
        words.map(str::to_lowercase).collect()
    };
    words(one) == words(other)
}

/// A setting's text, or each text in its list. Opening the adapter reports one that cannot be read.
fn texts(settings: &Object, key: &str, base: &Path) -> Vec<String> {
    let one = settings
        .get_key_value(key)
        .map(|(key, value)| (key.clone(), value.clone()));
    let resolved = resolve_secrets(&one.into_iter().collect(), base).unwrap_or_default();
    let values = match resolved.get(key) {
        Some(Value::Array(values)) => values.iter().collect(),
        other => Vec::from_iter(other),
    };
    let texts = values.into_iter().filter_map(Value::as_str);
    texts.filter(|it| !it.is_empty()).map(Into::into).collect()
}

fn inode(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return path
        .metadata()
        .ok()
        .map(|it| std::os::unix::fs::MetadataExt::ino(&it));
    #[cfg(not(unix))]
    return path.exists().then_some(0);
}

/// The host's settings, store, caches and plugins, which no grant of a folder above them includes.
pub(super) fn hidden(settings: &Settings, hosting: &Hosting) -> Vec<PathBuf> {
    let environment = &hosting.environment;
    let mut hidden = vec![environment.data_dir.clone(), environment.cache_dir.clone()];
    hidden.extend(
        hosting
            .settings_paths
            .iter()
            .chain(&settings.plugin_dirs)
            .cloned(),
    );
    if let Some(store) = &settings.store.path {
        hidden.extend(["", "-wal", "-shm"].map(|ending| {
            let mut file = resolve_path(&environment.base_dir, store).into_os_string();
            file.push(ending);
            file.into()
        }));
    }
    hidden.iter().map(|path| real_path(path)).collect()
}

/// The operator may grant a part of what is hidden, but a plugin may not ask for one.
pub(super) fn refuse_hidden(path: &Path, candidate: &Candidate, hidden: &[PathBuf]) -> Result<()> {
    let real = real_path(path);
    if real.starts_with(real_path(&candidate.path)) || !hidden.iter().any(|it| real.starts_with(it))
    {
        return Ok(());
    }
    Err(Error::denied(format!(
        "it asks for {}, which is among Pontoon's own files",
        real.display()
    ))
    .hint("keep a plugin's files in a folder with its plugin.toml, or outside Pontoon's folders"))
}
