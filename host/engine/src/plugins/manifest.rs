//! The contents of a folder's `plugin.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pontoon_plugin_api::Object;
use pontoon_plugin_api::process::Confiner;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Permissions;
use crate::settings::{AdapterSettings, PluginSettings, Secret, Span, parse_toml};

#[derive(Deserialize)]
pub(super) struct FolderManifest {
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<Secret>,
    #[serde(default)]
    pub env: BTreeMap<String, Secret>,
    #[serde(default)]
    pub protocol: Protocol,
    pub permissions: Option<Permissions>,
    /// Further files whose change reloads the plugin.
    #[serde(default)]
    pub watch: Vec<String>,
    /// For a command that installs something on its first start.
    start_timeout: Option<Span>,
    timeout: Option<Span>,
    allow: Option<Vec<String>>,
    #[serde(default)]
    deny: Vec<String>,
    prefix: Option<String>,
    /// An MCP server's further settings, which the plugin that wraps it checks.
    #[serde(flatten)]
    pub rest: Object,
}

#[derive(Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Protocol {
    #[default]
    Pontoon,
    Mcp,
}

/// What a manifest sets for the plugin's adapters, unless the operator's settings do.
#[derive(Default)]
pub struct Defaults {
    pub start_timeout: Option<Span>,
    timeout: Option<Span>,
    allow: Option<Vec<String>>,
    deny: Vec<String>,
    prefix: Option<String>,
}

/// A folder that names an MCP server, with its secrets read.
pub struct ServerFolder {
    /// The folder's name, as a plugin may have it.
    pub name: String,
    pub path: PathBuf,
    pub settings: Object,
    /// Changes whenever the manifest or the code that it names does.
    pub fingerprint: String,
    /// What the plugin's adapters will be given as their cache folder.
    pub cache_dir: PathBuf,
    /// Set if its processes are to be confined.
    pub confiner: Option<Arc<dyn Confiner>>,
}

impl FolderManifest {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut manifest: Self = parse_toml(text).map_err(|error| error.to_string())?;
        // Only an MCP server is reached by a URL.
        if manifest.rest.contains_key("url") {
            manifest.protocol = Protocol::Mcp;
        }
        let unknown = manifest
            .rest
            .iter()
            .find(|(key, value)| *key != "cwd" || !value.is_string());
        match (manifest.protocol, unknown.map(|(key, _)| key)) {
            (Protocol::Pontoon, Some(key)) => Err(format!(
                "line {}: unknown field `{key}`, expected one of `command`, `args`, `env`, `cwd`, `permissions`, `protocol`, `watch`, `start_timeout`, `timeout`, `allow`, `deny`, `prefix`; an MCP server needs `protocol = \"mcp\"`",
                line_of(text, key)
            )),
            (Protocol::Pontoon, None) if manifest.command.is_none() => {
                Err("missing field `command`".into())
            }
            _ => Ok(manifest),
        }
    }

    /// Where its command runs, and what the files that it names start from.
    pub fn working_folder(&self, folder: &Path) -> PathBuf {
        let cwd = self.rest.get("cwd").and_then(|it| it.as_str());
        cwd.map_or(folder.into(), |it| folder.join(it))
    }

    /// Each value that may be read from a variable or a file, unless the operator replaces it.
    pub fn secrets(&self, own: &PluginSettings) -> Vec<Secret> {
        let env = self
            .env
            .iter()
            .filter(|(name, _)| !own.env.contains_key(*name));
        let typed = env.map(|(_, value)| value).chain(&self.args).cloned();
        typed
            .chain(self.rest.values().flat_map(Secret::all_in))
            .collect()
    }

    /// The arguments that are written out.
    pub fn plain_args(&self) -> impl Iterator<Item = &String> {
        self.args.iter().filter_map(|it| match it {
            Secret::Text(text) => Some(text),
            _ => None,
        })
    }

    pub fn reveal_args(&self, folder: &Path) -> pontoon_plugin_api::Result<Vec<String>> {
        self.args
            .iter()
            .map(|it| it.reveal("args", folder))
            .collect()
    }

    pub fn defaults(&self) -> Defaults {
        Defaults {
            start_timeout: self.start_timeout,
            timeout: self.timeout,
            allow: self.allow.clone(),
            deny: self.deny.clone(),
            prefix: self.prefix.clone(),
        }
    }
}

fn line_of(text: &str, key: &str) -> usize {
    let keys: BTreeMap<toml::Spanned<String>, IgnoredAny> = parse_toml(text).unwrap_or_default();
    let start = keys
        .keys()
        .find(|it| it.get_ref() == key)
        .map_or(0, |it| it.span().start);
    text.get(..start).unwrap_or_default().matches('\n').count() + 1
}

impl Defaults {
    /// What either denies stays denied.
    pub(crate) fn under(&self, options: &AdapterSettings) -> AdapterSettings {
        let mut options = options.clone();
        options.timeout = options.timeout.or(self.timeout);
        options.allow = options.allow.or_else(|| self.allow.clone());
        options.prefix = options.prefix.or_else(|| self.prefix.clone());
        options.deny.extend_from_slice(&self.deny);
        options
    }
}
