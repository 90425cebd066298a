//! The saved settings, in the tables of `pontoon.toml`.

use std::collections::BTreeMap;

use anyhow::{anyhow, bail, ensure};
use pontoon_plugin_api::Object;
use pontoon_server::bridge::Descriptor;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Pairing;
use crate::bridge::file::BridgeFile;
use crate::config::tree;

const VERSION: u64 = 2;
const KEYS: [&str; 5] = [
    "version",
    "settings",
    "pairings",
    "source_labels",
    "unknown",
];
pub(super) const SOURCES: &str = "sources.registered";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Document {
    pub settings: Object,
    /// By adapter.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pairings: BTreeMap<String, Pairing>,
    /// What clients said of each registered source. It is shown to them, and never acted on.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub source_labels: BTreeMap<String, Object>,
    /// What a file in the bridge's format held besides its settings.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub unknown: Object,
}

/// A new value for a dotted key.
#[derive(Clone)]
pub struct Change {
    pub key: String,
    /// None takes back what was saved. So do null and empty text, which until a restart also hide
    /// what the other layers say.
    pub value: Option<Value>,
}

impl Change {
    pub fn new(key: &str, value: Option<Value>) -> Self {
        let key = key.into();
        Self { key, value }
    }
}

impl Document {
    /// Reads this format or the bridge's. Blank text holds nothing.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let head: Object = from_json(text)?;
        match head.get("version").and_then(Value::as_u64) {
            Some(VERSION) => {
                // A key that nothing reads may hold a token, and the next save would drop it.
                let is_read = |key: &str, value: &Value| match key {
                    "config" => value.is_string(),
                    key => KEYS.contains(&key),
                };
                if let Some((key, _)) = head.iter().find(|(key, value)| !is_read(key, value)) {
                    bail!("`{key}` has no effect; the tables of pontoon.toml go under `settings`");
                }
                let document: Self = from_json(text)?;
                ensure!(
                    !document.settings.contains_key("store"),
                    "`store` cannot be a saved setting"
                );
                Ok(document)
            }
            Some(VERSION..) => Err(anyhow!("a newer Pontoon saved it; upgrade this one")),
            _ if ["settings", "server", "adapters"]
                .iter()
                .any(|it| head.contains_key(*it)) =>
            {
                bail!("write Pontoon's settings as {{\"version\": {VERSION}, \"settings\": {{…}}}}")
            }
            _ => from_json::<BridgeFile>(text)?.to_document(),
        }
    }

    pub fn to_text(&self) -> anyhow::Result<String> {
        // A host of the first release would find no token in this format, and serve without one. It
        // refuses a `config` that is not a table.
        let mut file = json!({"version": VERSION, "config": "see `settings`"});
        if let (Value::Object(file), Value::Object(own)) = (&mut file, serde_json::to_value(self)?)
        {
            file.extend(own);
        }
        Ok(serde_json::to_string_pretty(&file)?)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn set(&mut self, Change { key, value }: &Change) {
        match value.clone().filter(|it| !it.is_null() && it != "") {
            Some(value) => tree::insert(&mut self.settings, &tree::path(key), value),
            None => tree::remove(&mut self.settings, &tree::path(key)),
        }
    }

    /// The registered sources, each with its labels.
    pub fn sources(&self) -> Option<Vec<Object>> {
        let listed = tree::get(&self.settings, &tree::path(SOURCES))?.as_array()?;
        let labelled = |source: &Value| {
            let mut fields = source.as_object()?.clone();
            let labels = self.source_labels.get(fields.get("id")?.as_str()?);
            fields.extend(labels.cloned().unwrap_or_default());
            Some(fields)
        };
        Some(listed.iter().filter_map(labelled).collect())
    }

    pub fn set_sources(&mut self, sources: &[Descriptor]) {
        self.set(&registry(sources));
        let labelled = sources.iter().filter(|it| !it.labels.is_empty());
        self.source_labels = labelled
            .map(|it| (it.source.id.clone(), it.labels.clone()))
            .collect();
    }

    pub fn remove_sources(&mut self) {
        self.set(&Change::new(SOURCES, None));
        self.source_labels.clear();
    }
}

pub(super) fn registry(sources: &[Descriptor]) -> Change {
    Change::new(
        SOURCES,
        Some(sources.iter().map(|it| json!(it.source)).collect()),
    )
}

pub(super) fn from_json<T: DeserializeOwned + Default>(text: &str) -> anyhow::Result<T> {
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    // An error about a value quotes it, and it may be a secret.
    serde_json::from_str(text).map_err(|error| match error.is_data() {
        true => anyhow!("line {} has a value of the wrong type", error.line()),
        false => error.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_that_would_have_no_effect_is_refused() {
        for (text, named) in [
            (
                r#"{"settings": {"server": {"token": "sesame"}}}"#,
                "\"version\": 2",
            ),
            (r#"{"version": "2", "settings": {}}"#, "\"version\": 2"),
            (r#"{"server": {"token": "sesame"}}"#, "\"version\": 2"),
            (
                r#"{"version": 2, "config": {"bridgeBearerToken": "sesame"}}"#,
                "`config`",
            ),
            (r#"{"version": 2, "setings": {}}"#, "`setings`"),
        ] {
            let error = Document::parse(text).err().unwrap().to_string();
            assert!(
                error.contains(named) && !error.contains("sesame"),
                "{error}"
            );
        }
    }

    #[test]
    fn every_key_that_is_written_is_read() {
        let table = || Object::from_iter([("a".into(), 1.into())]);
        let document = Document {
            settings: table(),
            pairings: [("a".into(), Pairing::default())].into(),
            source_labels: [("a".into(), table())].into(),
            unknown: table(),
        };
        assert!(Document::parse(&document.to_text().unwrap()).unwrap() == document);
    }
}
