//! The settings of `llmwiki-agent-bridge`: its file, which the console also saves to, and its
//! variables.

mod acp;
mod file;
mod keys;
mod runtime;
mod shared;
mod store;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, bail};
use pontoon_engine::store::SavedSettings;
use pontoon_plugin_api::Object;
use pontoon_server::bridge::{Descriptor, RuntimeConnection, parse_registry};
use pontoon_server::{ServerSettings, is_loopback};
use serde_json::json;

use self::file::{Document, Pairing};
use self::keys::{KEYS, Key, PREFIX};
pub use self::shared::{export_saved, import_saved};
pub use self::store::Store;
use crate::config::{Config, Layer, Loader};

const LIVE_ORIGIN: &str = "saved just now";

/// The bridge's keys, checked, from each place that they come from.
#[derive(Clone, Default)]
pub struct Bridge {
    path: PathBuf,
    /// What the store held when it was last read, if it keeps the saved keys instead of the file.
    shared: Option<SavedSettings>,
    /// The bridge's own defaults, when standing in for it.
    defaults: Object,
    saved: Object,
    variables: Object,
    /// The variable that set each of them.
    variable_names: HashMap<&'static str, String>,
    /// Saved during this process, so in force even over variables and flags.
    live: Object,
    sources: Option<(Layer, Vec<Descriptor>)>,
    pairing: Pairing,
}

/// Adds what the console has saved to the settings.
pub fn load_saved(loader: &mut Loader) -> anyhow::Result<()> {
    let bridge = Bridge::read(loader)?.with_shared_if_at_hand(loader);
    if !bridge.saved.is_empty() || bridge.sources.is_some() {
        bridge.lay(loader)?;
    }
    Ok(())
}

impl Bridge {
    /// Reads the saved file.
    pub fn read(loader: &Loader) -> anyhow::Result<Self> {
        Self::read_at(usual_path(loader))
    }

    /// With the bridge's own file, defaults and variables. `path` names another file.
    pub fn standing_in(loader: &Loader, path: Option<PathBuf>) -> anyhow::Result<Self> {
        let usual = || {
            loader
                .folders
                .config
                .with_file_name("llmwiki-agent-bridge")
                .join("settings.json")
        };
        let mut bridge = Self::read_at(path.or_else(named_path).unwrap_or_else(usual))?;
        bridge.defaults = Object::from_iter([
            (keys::BASE_URL.into(), "http://127.0.0.1:8642/v1".into()),
            ("requestTimeoutMs".into(), 120_000.into()),
            (
                keys::IO_LOG_PATH.into(),
                ".runtime-logs/llmwiki-agent-bridge-io.jsonl".into(),
            ),
        ]);
        bridge.read_variables(true)
    }

    fn read_at(path: PathBuf) -> anyhow::Result<Self> {
        let (document, name) = (Document::read(&path)?, path.display().to_string());
        Self {
            path,
            ..Self::default()
        }
        .with_document(document)
        .context(name)
    }

    /// Replaces what was saved.
    fn with_document(self, mut document: Document) -> anyhow::Result<Self> {
        document.config.retain(|_, value| value != "");
        let sources = document.sources.as_ref().map(parse_registry).transpose()?;
        Ok(Self {
            saved: keys::check_all(&document.config)?,
            sources: sources.map(|sources| (Layer::Saved, sources)),
            pairing: document.pontoon,
            ..self
        })
    }

    /// Adds the `LLMWIKI_AGENT_BRIDGE_*` variables, and their older names.
    pub fn with_variables(self) -> anyhow::Result<Self> {
        self.read_variables(false)
    }

    fn read_variables(mut self, is_standing_in: bool) -> anyhow::Result<Self> {
        for key in KEYS {
            if let Some((name, text)) = key.variables(is_standing_in).find_map(variable) {
                let text = text
                    .to_str()
                    .with_context(|| format!("{name} is not valid UTF-8"))?;
                self.variables.insert(
                    key.name.into(),
                    key.check(&text.into()).context(name.clone())?,
                );
                self.variable_names.insert(key.name, name);
            }
        }
        Ok(self)
    }

    /// Puts the keys into a loader that has none of them yet, and loads the settings.
    pub fn lay(&self, loader: &mut Loader) -> anyhow::Result<(Config, RuntimeConnection)> {
        for (layer, values) in self.layers() {
            for key in KEYS {
                let Some(value) = values.get(key.name) else {
                    continue;
                };
                for setting in key.settings {
                    loader.set(
                        layer,
                        setting,
                        key.setting(value),
                        &self.origin(layer, key.name),
                    );
                }
            }
        }
        if let Some((layer, sources)) = &self.sources {
            loader.set(
                *layer,
                "sources.registered",
                sources.iter().map(|it| json!(it.source)).collect(),
                &self.origin(*layer, "sources"),
            );
        }
        self.lay_acp(loader)?;
        let runtime = self.lay_runtime(loader)?;
        super::variables::lay(loader);
        Ok((loader.load()?, runtime))
    }

    fn registry(&self) -> Vec<Descriptor> {
        self.sources
            .clone()
            .map(|(_, sources)| sources)
            .unwrap_or_default()
    }

    fn layers(&self) -> [(Layer, &Object); 4] {
        [
            (Layer::Fallback, &self.defaults),
            (Layer::Saved, &self.saved),
            (Layer::Compat, &self.variables),
            (Layer::Live, &self.live),
        ]
    }

    fn origin(&self, layer: Layer, name: &str) -> String {
        match (layer, self.variable_names.get(name)) {
            (Layer::Compat, Some(variable)) => variable.clone(),
            (Layer::Fallback, _) => "the bridge's default".into(),
            (Layer::Live, _) => LIVE_ORIGIN.into(),
            _ if self.shared.is_some() => shared::ORIGIN.into(),
            _ => self.path.display().to_string(),
        }
    }
}

/// A variable with its value. A blank one counts as unset.
fn variable(name: String) -> Option<(String, std::ffi::OsString)> {
    let value = std::env::var_os(&name)?;
    (!value.to_string_lossy().trim().is_empty()).then_some((name, value))
}

fn usual_path(loader: &Loader) -> PathBuf {
    named_path().unwrap_or_else(|| loader.folders.config.join("settings.json"))
}

fn named_path() -> Option<PathBuf> {
    let mut names = [PREFIX, "HERMES_A2A_BRIDGE_"]
        .into_iter()
        .map(|prefix| format!("{prefix}CONFIG_PATH"));
    names.find_map(variable).map(|(_, path)| path.into())
}

fn find(name: &str) -> Option<&'static Key> {
    KEYS.iter().find(|key| key.name == name)
}

/// Refuses to open the host to other machines unless the operator has said so.
pub fn check_bind(
    host: &str,
    settings: &ServerSettings,
    has_named_tokens: bool,
) -> anyhow::Result<()> {
    if is_loopback(host) {
        return Ok(());
    }
    if !settings.allow_public_bind {
        bail!(
            "listening on {host} opens the host to other machines; to allow that, set \
             `server.allow_public_bind` or {PREFIX}ALLOW_PUBLIC_BIND=1"
        );
    }
    if !settings.demands_token(has_named_tokens) && !settings.allow_insecure_public_bind {
        bail!(
            "listening on {host} needs a token; set `server.token`, {PREFIX}BEARER_TOKEN or `server.require_token = true`, or do \
             without by `server.allow_insecure_public_bind` or {PREFIX}ALLOW_INSECURE_PUBLIC_BIND=1"
        );
    }
    Ok(())
}
