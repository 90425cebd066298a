//! Lays the settings' sources over each other, and remembers which said what.

mod check;
pub mod dotenv;
pub mod file;
mod folders;
mod variables;
pub mod wikis;

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use figment::error::Kind;
use figment::providers::Serialized;
use figment::value::{Dict, Map};
use figment::{Figment, Metadata, Profile, Provider};
use pontoon_engine::{Settings, suggest};
use pontoon_server::{OperationsSettings, ServerSettings};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::folders::Folders;
use crate::args::Common;

#[derive(Clone, Default, Serialize)]
pub struct Config {
    pub server: ServerSettings,
    pub operations: OperationsSettings,
    #[serde(flatten)]
    pub engine: Settings,
}

/// Where a setting can come from. A later layer wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    /// The defaults of a tool that Pontoon stands in for.
    Fallback,
    File,
    /// Saved by the console, before this process started.
    Saved,
    /// The variables and files of a tool that Pontoon stands in for.
    Compat,
    Env,
    Flags,
    /// Saved by the console during this process.
    Live,
}

#[derive(Clone)]
pub struct Loader {
    pub folders: Folders,
    /// The settings file, which need not exist unless it was asked for.
    pub file: PathBuf,
    /// Empty unless the command asked for it.
    pub dotenv: dotenv::Dotenv,
    is_file_required: bool,
    plugin_flags: Vec<PathBuf>,
    variables: Vec<variables::Variable>,
    entries: Vec<Entry>,
}

#[derive(Clone)]
struct Entry {
    layer: Layer,
    origin: String,
    table: Value,
}

impl Loader {
    pub fn new(common: &Common) -> anyhow::Result<Self> {
        let mut loader = Self::without_file(common)?;
        loader.read_file()?;
        Ok(loader)
    }

    /// As if the settings file were empty.
    pub fn without_file(common: &Common) -> anyhow::Result<Self> {
        let folders = Folders::find()?;
        let named = common
            .config
            .clone()
            .or_else(|| std::env::var_os("PONTOON_CONFIG").map(PathBuf::from));
        let file = std::path::absolute(
            named
                .clone()
                .unwrap_or_else(|| folders.config.join("pontoon.toml")),
        )?;
        let plugin_flags = common
            .plugins
            .iter()
            .map(std::path::absolute)
            .collect::<Result<_, _>>()?;
        let mut loader = Self {
            folders,
            file,
            dotenv: common
                .reads_dotenv
                .then(dotenv::Dotenv::nearest)
                .transpose()?
                .unwrap_or_default(),
            is_file_required: named.is_some(),
            plugin_flags,
            variables: Vec::new(),
            entries: Vec::new(),
        };
        loader.read_variables();
        if !common.wiki.is_empty() {
            loader.set(
                Layer::Flags,
                "adapters",
                wikis::adapters(&common.wiki)?,
                "--wiki",
            );
        }
        Ok(loader)
    }

    /// Reads the settings file again. If that fails, nothing changes.
    pub fn read_file(&mut self) -> anyhow::Result<()> {
        let table = if self.is_file_required || self.file.exists() {
            file::read_toml(&self.file)?
        } else {
            json!({})
        };
        self.clear(Layer::File);
        self.push(Entry {
            layer: Layer::File,
            origin: self.file.display().to_string(),
            table,
        });
        Ok(())
    }

    /// Sets a dotted key. `origin` is what `pontoon config` and errors call the source.
    pub fn set(&mut self, layer: Layer, key: &str, value: Value, origin: &str) {
        self.push(Entry {
            layer,
            origin: origin.into(),
            table: table_of(key, value),
        });
    }

    pub fn clear(&mut self, layer: Layer) {
        self.entries.retain(|entry| entry.layer != layer);
    }

    /// Where `plugin install` puts things: the first `--plugins` folder, else the user's own.
    pub fn install_folder(&self) -> PathBuf {
        self.plugin_flags
            .first()
            .cloned()
            .unwrap_or_else(|| self.folders.plugins())
    }

    /// What relative paths in the settings start from.
    pub fn base_dir(&self) -> &Path {
        self.file.parent().unwrap_or(&self.folders.config)
    }

    pub fn load(&self) -> anyhow::Result<Config> {
        let Config {
            server,
            operations,
            mut engine,
        } = extract(&self.entries)?;
        operations.address()?;
        variables::offer_alternatives(&self.variables, &mut engine);
        check::values(self, &engine)?;

        let named = engine
            .plugin_dirs
            .iter()
            .map(|folder| self.base_dir().join(folder));
        let mut folders: Vec<_> = self.plugin_flags.iter().cloned().chain(named).collect();
        if let Some(missing) = folders.iter().find(|folder| !folder.is_dir()) {
            bail!(
                "there is no plugins folder {}; create it, or correct the path",
                missing.display()
            );
        }
        folders.push(self.folders.plugins());
        engine.plugin_dirs.clear();
        for folder in folders
            .into_iter()
            .map(|folder| folder.canonicalize().unwrap_or(folder))
        {
            if !engine.plugin_dirs.contains(&folder) {
                engine.plugin_dirs.push(folder);
            }
        }
        Ok(Config {
            server,
            operations,
            engine,
        })
    }

    /// The layer and the source that had the last word on a key; none for a default.
    pub fn origin(&self, key: &[&str]) -> Option<(Layer, &str)> {
        let has = |entry: &&Entry| {
            key.iter()
                .try_fold(&entry.table, |table, key| table.get(key))
                .is_some()
        };
        self.entries
            .iter()
            .rev()
            .find(has)
            .map(|entry| (entry.layer, entry.origin.as_str()))
    }

    fn push(&mut self, entry: Entry) {
        let at = self
            .entries
            .partition_point(|earlier| earlier.layer <= entry.layer);
        self.entries.insert(at, entry);
    }

    fn read_variables(&mut self) {
        self.variables = variables::read();
        for variable in self.variables.clone() {
            self.set(Layer::Env, &variable.key, variable.value, &variable.name);
        }
    }
}

fn table_of(key: &str, value: Value) -> Value {
    key.rsplit('.')
        .fold(value, |value, key| json!({key: value}))
}

/// Each part refuses keys that it does not know, so each is shown only its own.
fn extract(entries: &[Entry]) -> anyhow::Result<Config> {
    fn part<T: DeserializeOwned>(
        entries: &[Entry],
        table: Option<&'static str>,
    ) -> anyhow::Result<T> {
        let parts = entries.iter().map(|entry| Part { entry, table });
        let merged = parts.fold(Figment::new(), Figment::merge);
        merged.extract().map_err(|error| explain(&error, table))
    }
    Ok(Config {
        engine: part(entries, None)?,
        operations: part(entries, Some("operations"))?,
        server: part(entries, Some("server"))?,
    })
}

/// The tables that are not the engine's.
const EDGE_TABLES: [&str; 2] = ["server", "operations"];

/// One of an entry's [`EDGE_TABLES`], or all the rest of it.
struct Part<'a> {
    entry: &'a Entry,
    table: Option<&'static str>,
}

impl Provider for Part<'_> {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.entry.origin.clone())
    }

    fn data(&self) -> Result<Map<Profile, Dict>, figment::Error> {
        let mut rest = self.entry.table.as_object().cloned().unwrap_or_default();
        let part = match self.table {
            Some(table) => rest.remove(table).unwrap_or_else(|| json!({})),
            None => {
                rest.retain(|key, _| !EDGE_TABLES.contains(&key.as_str()));
                rest.into()
            }
        };
        Serialized::defaults(part).data()
    }
}

fn explain(error: &figment::Error, table: Option<&str>) -> anyhow::Error {
    let path: Vec<_> = table
        .into_iter()
        .chain(error.path.iter().map(String::as_str))
        .collect();
    let key = path.join(".");
    let origin = error
        .metadata
        .as_ref()
        .map_or("the settings", |metadata| &metadata.name);
    match &error.kind {
        Kind::UnknownField(name, known) => {
            let known = known
                .iter()
                .copied()
                .chain(EDGE_TABLES.into_iter().filter(|_| path.len() == 1));
            let cure = match path.as_slice() {
                ["adapters", adapter, _]
                    if pontoon_engine::nearest(name, known.clone()).is_none() =>
                {
                    format!("an adapter's own settings go under [adapters.{adapter}.settings]")
                }
                _ => suggest(name, known),
            };
            anyhow!("{origin}: there is no setting `{key}`; {cure}")
        }
        Kind::UnknownVariant(name, known) => {
            anyhow!(
                "{origin}: `{key}` cannot be `{name}`; {}",
                suggest(name, known.iter().copied())
            )
        }
        // What was found is left out, since it may be a secret in the wrong place.
        Kind::InvalidType(_, expected) | Kind::InvalidValue(_, expected) => {
            anyhow!("{origin}: `{key}` must be {}", in_words(expected))
        }
        other => anyhow!("{origin}: `{key}`: {other}"),
    }
}

fn in_words(expected: &str) -> &str {
    match expected {
        "u16" => "a whole number up to 65535",
        "u32" | "u64" | "usize" => "a whole number, without quotes",
        "f64" => "a number, without quotes",
        "a boolean" => "true or false, without quotes",
        "a sequence" => "a list, such as [\"a\", \"b\"]",
        other if other == "a map" || other.starts_with("struct ") => "a table",
        other => other,
    }
}
