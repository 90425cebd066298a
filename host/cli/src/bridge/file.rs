//! The bridge's file, `{"version": 1, "config": {...}, "sources": [...]}`, to and from Pontoon's own
//! saved settings. Pontoon's first release saved in this format too.

use pontoon_plugin_api::Object;
use pontoon_server::bridge::parse_registry;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ADAPTER;
use super::keys::{self, KEYS, Key};
use crate::config::tree;
use crate::saved::{Change, Document, Pairing};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BridgeFile {
    #[serde(flatten)]
    rest: Object,
    config: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    sources: Option<Value>,
    #[serde(skip_serializing_if = "Own::is_empty")]
    pontoon: Own,
}

/// What the bridge has no key for. It leaves this table alone.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Own {
    requested_base_url: Option<String>,
    api_key_for: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    document: Option<Document>,
}

impl Own {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl BridgeFile {
    pub fn to_document(&self) -> anyhow::Result<Document> {
        let mut document = self.pontoon.document.clone().unwrap_or_default();
        let (mut known, mut unknown) = (Object::new(), Object::new());
        for (name, value) in self.config.iter().filter(|(_, value)| *value != "") {
            let table = if Key::named(name).is_some() {
                &mut known
            } else {
                &mut unknown
            };
            table.insert(name.clone(), value.clone());
        }
        for (name, value) in keys::check_all(&known)? {
            let changes = Key::named(&name)
                .into_iter()
                .flat_map(|key| key.changes(&value));
            changes
                .filter(|it| it.value.is_some())
                .for_each(|it| document.set(&it));
        }
        if let Some(sources) = &self.sources {
            document.set_sources(&parse_registry(sources)?);
        }
        let pairing = Pairing {
            requested_base_url: self.pontoon.requested_base_url.clone(),
            api_key_for: self.pontoon.api_key_for.clone(),
        };
        if pairing != Pairing::default() {
            document.pairings.insert(ADAPTER.into(), pairing);
        }
        document.unknown.extend(self.rest.clone());
        document.unknown.shift_remove("version");
        if !unknown.is_empty() {
            document.unknown.insert("config".into(), unknown.into());
        }
        Ok(document)
    }

    /// Makes the file say what `document` does. A value whose meaning stays keeps its spelling.
    pub fn update(&mut self, mut document: Document) -> anyhow::Result<()> {
        let before = self.to_document()?;
        for key in KEYS {
            let saved = |setting: &str| tree::get(&document.settings, &tree::path(setting));
            let says_it = |value: &Value| {
                let is_saved = |change: &Change| saved(&change.key) == change.value.as_ref();
                (key.check(value)).is_ok_and(|value| key.changes(&value).iter().all(is_saved))
            };
            let derived = saved(key.settings[0]).and_then(|it| key.value_for(it));
            let written = self.config.get(key.name).cloned();
            let Some(value) = written.into_iter().chain(derived).find(says_it) else {
                self.config.shift_remove(key.name);
                continue;
            };
            for change in key.changes(&key.check(&value)?) {
                tree::remove(&mut document.settings, &tree::path(&change.key));
            }
            self.config.insert(key.name.into(), value);
        }
        if before.sources() != document.sources() {
            self.sources = document.sources().map(Value::from);
        }
        document.remove_sources();
        let mut unknown = std::mem::take(&mut document.unknown);
        if let Some(Value::Object(config)) = unknown.shift_remove("config") {
            self.config.extend(config);
        }
        self.rest.extend(unknown);
        self.rest.entry("version").or_insert(1.into());
        let pairing = document.pairings.remove(ADAPTER).unwrap_or_default();
        self.pontoon = Own {
            requested_base_url: pairing.requested_base_url,
            api_key_for: pairing.api_key_for,
            document: Some(document).filter(|it| !it.is_empty()),
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_format_holds_all_that_the_other_does() {
        let written = json!({
            "version": 1,
            "mine": 1,
            "config": {"port": "81", "baseUrl": "http://a/v1", "requestTimeoutMs": 5, "theirs": [2]},
            "sources": [{"id": "a", "url": "http://a", "adapter": "kept"}],
        });
        let mut file: BridgeFile = serde_json::from_value(written.clone()).unwrap();
        let mut document = file.to_document().unwrap();
        assert_eq!(document.settings["routing"], json!({"timeout": "5ms"}));
        file.update(document.clone()).unwrap();
        assert_eq!(json!(file), written);

        for (key, value) in [("adapters.notes.type", "wiki"), ("routing.timeout", "9s")] {
            document.set(&Change::new(key, Some(value.into())));
        }
        let mut other = BridgeFile::default();
        other.update(document.clone()).unwrap();
        assert_eq!(other.config["port"], 81);
        assert_eq!(json!(other.to_document().unwrap()), json!(document));
    }
}
