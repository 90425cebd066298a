//! Merges the sources of the settings, and says which of them set a key.

mod check;
pub mod dotenv;
pub mod file;
mod folders;
pub mod tree;
mod variables;
pub mod vendors;
pub mod wikis;

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use figment::error::Kind;
use figment::providers::Serialized;
use figment::value::{Dict, Map};
use figment::{Figment, Metadata, Profile, Provider};
use pontoon_engine::{Settings, suggest};
use pontoon_plugin_api::Object;
use pontoon_plugin_api::resolve_path;
use pontoon_server::{OperationsSettings, ServerSettings};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::check::check_bind;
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

impl Layer {
    pub const ALL: &[Self] = &[
        Self::Fallback,
        Self::File,
        Self::Saved,
        Self::Compat,
        Self::Env,
        Self::Flags,
        Self::Live,
    ];
    /// Those that no request can change.
    pub const OPERATORS: &[Self] = &[Self::File, Self::Compat, Self::Env, Self::Flags];
    pub const ABOVE_SAVED: &[Self] = &[Self::Compat, Self::Env, Self::Flags];
}

#[derive(Clone)]
pub struct Loader {
    pub folders: Folders,
    /// The settings file, which need not exist unless it was asked for.
    pub file: PathBuf,
    /// Empty unless the command asked for it.
    pub dotenv: dotenv::Dotenv,
    pub is_standing_in: bool,
    is_file_required: bool,
    documents_flag: bool,
    plugin_flags: Vec<PathBuf>,
    variables: Vec<variables::Variable>,
    entries: Vec<Entry>,
}

#[derive(Clone)]
struct Entry {
    layer: Layer,
    origin: String,
    table: Object,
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
        let file = std::path::absolute(named.as_ref().map_or_else(
            || folders.config.join("pontoon.toml"),
            |it| resolve_path("", it),
        ))?;
        let plugin_flags = common
            .plugins
            .iter()
            .map(|it| std::path::absolute(resolve_path("", it)))
            .collect::<Result<_, _>>()?;
        let mut loader = Self {
            folders,
            file,
            dotenv: common
                .reads_dotenv
                .then(dotenv::Dotenv::nearest)
                .transpose()?
                .unwrap_or_default(),
            is_standing_in: common.is_standing_in,
            is_file_required: named.is_some(),
            documents_flag: common.documents,
            plugin_flags,
            variables: variables::read(),
            entries: Vec::new(),
        };
        for variable in loader.variables.clone() {
            loader.set(Layer::Env, &variable.key, variable.value, &variable.name);
        }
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
            serde_json::from_value(file::read_toml(&self.file)?)?
        } else {
            Object::new()
        };
        self.entries.retain(|entry| entry.layer != Layer::File);
        self.add(Layer::File, table, &self.file.display().to_string());
        Ok(())
    }

    /// Adds a table over the others of its layer. `origin` is what `pontoon config` and errors call it.
    pub fn add(&mut self, layer: Layer, table: Object, origin: &str) {
        let at = self.entries.partition_point(|it| it.layer <= layer);
        let origin = origin.into();
        self.entries.insert(
            at,
            Entry {
                layer,
                origin,
                table,
            },
        );
    }

    /// As [`Loader::add`], for one dotted key.
    pub fn set(&mut self, layer: Layer, key: &str, value: Value, origin: &str) {
        self.add(layer, table_of(key, value), origin);
    }

    /// Takes a key out of some layers.
    pub fn remove(&mut self, key: &[&str], layers: &[Layer]) {
        let entries = self
            .entries
            .iter_mut()
            .filter(|it| layers.contains(&it.layer));
        entries.for_each(|entry| tree::remove(&mut entry.table, key));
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
        let mut config = extract(&self.entries)?;
        config.operations.address()?;
        crate::host::withhold_secrets(&config);
        let engine = &mut config.engine;
        variables::offer_alternatives(&self.variables, engine);
        check::values(self, engine)?;
        if self.documents_flag {
            wikis::add_documents(engine);
        }

        let named = engine
            .plugin_dirs
            .iter()
            .map(|folder| resolve_path(self.base_dir(), folder));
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
        Ok(config)
    }

    /// What some layers make of a key, and the source that had the last word on it.
    pub fn find(&self, key: &[&str], layers: &[Layer]) -> Option<(Value, String)> {
        let entries = self.entries.iter().filter(|it| layers.contains(&it.layer));
        let merged = entries.fold(Figment::new(), Figment::merge);
        let root = merged.find_value("").ok()?;
        let found = key
            .iter()
            .try_fold(&root, |it, name| it.as_dict()?.get(*name))?;
        let origin = merged.get_metadata(found.tag())?.name.to_string();
        Some((serde_json::to_value(found).ok()?, origin))
    }

    /// A key's text, if some layers give it any.
    pub fn text(&self, key: &[&str], layers: &[Layer]) -> Option<String> {
        Some(self.find(key, layers)?.0.as_str()?.to_owned())
    }

    /// The source that had the last word on a key; none for a default.
    pub fn origin(&self, key: &[&str]) -> Option<String> {
        self.find(key, Layer::ALL).map(|(_, origin)| origin)
    }
}

/// A variable's text, trimmed. A blank one counts as unset.
pub fn from_environment(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

fn table_of(key: &str, value: Value) -> Object {
    let mut table = Object::new();
    tree::insert(&mut table, &tree::path(key), value);
    table
}

impl Provider for Entry {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.origin.clone())
    }

    fn data(&self) -> Result<Map<Profile, Dict>, figment::Error> {
        Serialized::defaults(&self.table).data()
    }
}

/// The tables that are not the engine's.
const EDGE_TABLES: [&str; 2] = ["server", "operations"];

/// Each part refuses keys that it does not know, so each is shown only its own.
fn extract(entries: &[Entry]) -> anyhow::Result<Config> {
    fn part<T: DeserializeOwned + Default>(all: &Figment, table: &str) -> anyhow::Result<T> {
        if !all.contains(table) {
            return Ok(T::default());
        }
        all.extract_inner(table)
            .map_err(|error| explain(&error, table))
    }
    let without_edges = entries.iter().cloned().map(|mut entry| {
        (entry.table).retain(|key, _| !EDGE_TABLES.contains(&key.as_str()));
        entry
    });
    let engine = without_edges.fold(Figment::new(), Figment::merge).extract();
    let all = entries.iter().fold(Figment::new(), Figment::merge);
    Ok(Config {
        engine: engine.map_err(|error| explain(&error, ""))?,
        operations: part(&all, "operations")?,
        server: part(&all, "server")?,
    })
}

fn explain(error: &figment::Error, table: &str) -> anyhow::Error {
    // figment puts the table's name last in the path of an error inside it.
    let mut path: Vec<_> = error.path.iter().map(String::as_str).collect();
    if !table.is_empty() {
        path.rotate_right(1);
    }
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
            let hint = match path.as_slice() {
                ["adapters", adapter, _]
                    if pontoon_engine::nearest(name, known.clone()).is_none() =>
                {
                    format!("an adapter's own settings go under [adapters.{adapter}.settings]")
                }
                _ => suggest(name, known),
            };
            anyhow!("{origin}: there is no setting `{key}`; {hint}")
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
