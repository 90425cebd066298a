//! Which API key may go to which address.
//!
//! Whoever may save settings must not learn a key by pointing an adapter at their own server. So an
//! address that came in a request gets only a key that was saved for it.

use std::collections::BTreeMap;

use anyhow::ensure;
use pontoon_engine::secrets;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Change;
use crate::config::{Layer, Loader, tree};

const SAVED: &[Layer] = &[Layer::Saved, Layer::Live];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pairing {
    /// A `base_url` that came in a request, and not from the operator's own files or variables.
    pub requested_base_url: Option<String>,
    /// The `base_url` that was in force when `api_key` was saved.
    pub api_key_for: Option<String>,
}

impl Pairing {
    /// Takes from the adapter each key that may not go to its address.
    pub(super) fn enforce(&self, adapter: &str, loader: &mut Loader) -> anyhow::Result<()> {
        let url = base_url(loader, adapter, Layer::ALL);
        // The operator's key may always go to the operator's address.
        let is_requested = url.is_some()
            && self.requested_base_url == url
            && base_url(loader, adapter, Layer::OPERATORS) != url;
        let key = setting(adapter, "api_key");
        for layer in Layer::ALL {
            (loader.text(&key, &[*layer]).iter()).for_each(|key| secrets::remember(key));
        }
        if self.api_key_for != url && (self.api_key_for.is_some() || is_requested) {
            loader.remove(&key, SAVED);
        }
        if is_requested {
            loader.remove(&key, Layer::OPERATORS);
            // These are sent to the server too, and may hold credentials.
            for name in ["headers", "extra"] {
                let found = loader.find(&setting(adapter, name), Layer::ALL);
                ensure!(
                    found.is_none_or(|(it, _)| it.as_object().is_none_or(|it| it.is_empty())),
                    "`adapters.{adapter}` has `headers` or `extra` of its own, which are never sent \
                     to a saved address; set its address beside them in pontoon.toml instead"
                );
            }
        }
        Ok(())
    }
}

/// Notes the addresses and keys among `changes` to the settings in force. A new address clears the
/// key, unless one comes with it.
pub(super) fn record(
    changes: &mut Vec<Change>,
    pairings: &mut BTreeMap<String, Pairing>,
    in_force: &Loader,
) {
    let given = changes.clone();
    let find = |adapter: &str, name: &str| {
        let is_it = |change: &&Change| tree::path(&change.key) == setting(adapter, name);
        given.iter().find(is_it)
    };
    for change in &given {
        let ["adapters", adapter, "settings", "base_url" | "api_key"] = tree::path(&change.key)[..]
        else {
            continue;
        };
        let old = base_url(in_force, adapter, Layer::ALL);
        let url = find(adapter, "base_url")
            .map_or(old.clone(), |it| Some(it.value.as_ref()?.as_str()?.into()));
        let (pairing, has_key) = (
            pairings.entry(adapter.into()).or_default(),
            find(adapter, "api_key").is_some(),
        );
        if url != old {
            pairing.requested_base_url.clone_from(&url);
            let key = setting(adapter, "api_key").join(".");
            changes.extend((!has_key).then(|| Change::new(&key, Some(Value::Null))));
        }
        if url != old || has_key {
            pairing.api_key_for = url;
        }
    }
    pairings.retain(|_, it| *it != Pairing::default());
}

fn setting<'a>(adapter: &'a str, name: &'a str) -> [&'a str; 4] {
    ["adapters", adapter, "settings", name]
}

fn base_url(loader: &Loader, adapter: &str, layers: &[Layer]) -> Option<String> {
    let url = loader.text(&setting(adapter, "base_url"), layers)?;
    Some(url.trim_end_matches('/').to_owned())
}
