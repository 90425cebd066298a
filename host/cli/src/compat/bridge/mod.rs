//! The settings of `llmwiki-agent-bridge`: its file, which the console also saves to, and its
//! variables.

mod acp;
mod file;
mod keys;
mod runtime;
mod store;

use std::path::PathBuf;

use anyhow::{Context, bail};
use pontoon_plugin_api::Object;
use pontoon_server::bridge::{Descriptor, RuntimeConnection, parse_registry};
use pontoon_server::{ServerSettings, is_loopback};
use serde_json::json;

use self::file::{Document, Pairing};
use self::keys::{KEYS, Key, PREFIX};
pub use self::store::Store;
use crate::config::{Config, Layer, Loader};

const LIVE_ORIGIN: &str = "saved just now";

/// The bridge's keys, checked, from each place that they come from.
#[derive(Clone, Default)]
pub struct Bridge {
    path: PathBuf,
    saved: Object,
    variables: Object,
    /// Saved during this process, so in force even over variables and flags.
    live: Object,
    sources: Option<(Layer, Vec<Descriptor>)>,
    pairing: Pairing,
}

/// Adds what the console has saved to the settings.
pub fn load_saved(loader: &mut Loader) -> anyhow::Result<()> {
    let bridge = Bridge::read(loader)?;
    if !bridge.saved.is_empty() || bridge.sources.is_some() {
        bridge.lay(loader)?;
    }
    Ok(())
}

impl Bridge {
    /// Reads the saved file.
    pub fn read(loader: &Loader) -> anyhow::Result<Self> {
        let named =
            std::env::var_os(format!("{PREFIX}CONFIG_PATH")).filter(|path| !path.is_empty());
        let path = named.map_or_else(
            || loader.folders.config.join("settings.json"),
            PathBuf::from,
        );
        let mut document = Document::read(&path)?;
        let name = || path.display().to_string();
        document.config.retain(|_, value| value != "");
        let sources = document
            .sources
            .as_ref()
            .map(parse_registry)
            .transpose()
            .with_context(name)?;
        Ok(Self {
            saved: keys::check_all(&document.config).with_context(name)?,
            sources: sources.map(|sources| (Layer::Saved, sources)),
            pairing: document.pontoon,
            path,
            ..Self::default()
        })
    }

    /// Adds the `LLMWIKI_AGENT_BRIDGE_*` variables. A blank one counts as unset.
    pub fn with_variables(mut self) -> anyhow::Result<Self> {
        for key in KEYS {
            let name = format!("{PREFIX}{}", key.variable);
            let Some(text) = std::env::var_os(&name) else {
                continue;
            };
            let text = text
                .to_str()
                .with_context(|| format!("{name} is not valid UTF-8"))?;
            if !text.trim().is_empty() {
                self.variables
                    .insert(key.name.into(), key.check(&text.into()).context(name)?);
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
        super::anthropic::lay(loader);
        Ok((loader.load()?, runtime))
    }

    fn registry(&self) -> Vec<Descriptor> {
        self.sources
            .clone()
            .map(|(_, sources)| sources)
            .unwrap_or_default()
    }

    fn layers(&self) -> [(Layer, &Object); 3] {
        [
            (Layer::Saved, &self.saved),
            (Layer::Compat, &self.variables),
            (Layer::Live, &self.live),
        ]
    }

    fn origin(&self, layer: Layer, name: &str) -> String {
        match (layer, find(name)) {
            (Layer::Compat, Some(key)) => format!("{PREFIX}{}", key.variable),
            (Layer::Live, _) => LIVE_ORIGIN.into(),
            _ => self.path.display().to_string(),
        }
    }
}

fn find(name: &str) -> Option<&'static Key> {
    KEYS.iter().find(|key| key.name == name)
}

/// Refuses to open the host to other machines unless the operator has said so.
pub fn check_bind(host: &str, settings: &ServerSettings) -> anyhow::Result<()> {
    if is_loopback(host) {
        return Ok(());
    }
    if !settings.allow_public_bind {
        bail!(
            "listening on {host} opens the host to other machines; to allow that, set \
             `server.allow_public_bind` or {PREFIX}ALLOW_PUBLIC_BIND=1"
        );
    }
    if !settings.has_token() && !settings.allow_insecure_public_bind {
        bail!(
            "listening on {host} needs a token; set `server.token` or {PREFIX}BEARER_TOKEN, or do \
             without by `server.allow_insecure_public_bind` or {PREFIX}ALLOW_INSECURE_PUBLIC_BIND=1"
        );
    }
    Ok(())
}
