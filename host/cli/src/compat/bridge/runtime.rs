//! `baseUrl`, `model` and `apiKey` as one `openai` adapter.
//!
//! Whoever may save settings must not learn a key by pointing the adapter at their own server. So
//! an address that came in a request gets only a key that was saved for it.

use anyhow::ensure;
use pontoon_engine::secrets;
use pontoon_plugin_api::Object;
use pontoon_server::bridge::RuntimeConnection;
use serde_json::Value;

use super::Bridge;
use super::keys::{API_KEY, BASE_URL, MODEL};
use crate::config::{Layer, Loader};

const ADAPTER: &str = "bridge";
const DEFAULT_MODEL: &str = "hermes-agent";

/// The adapter's other settings that are sent to the server, and so may hold credentials.
const ALSO_SENT: [&str; 2] = ["headers", "extra"];

impl Bridge {
    pub(super) fn lay_runtime(&self, loader: &mut Loader) -> anyhow::Result<RuntimeConnection> {
        let last = |name: &str| {
            self.values(name)
                .next()
                .filter(|(_, text)| !text.is_empty())
        };
        let own = adapter_settings(loader)?.unwrap_or_default();
        let own_url = self
            .variables
            .get(BASE_URL)
            .and_then(Value::as_str)
            .unwrap_or(base_url(&own));
        if let Some((layer, url)) = last(BASE_URL) {
            let origin = self.origin(layer, BASE_URL);
            loader.set(
                layer,
                &format!("adapters.{ADAPTER}.type"),
                "openai".into(),
                &origin,
            );
            set(loader, layer, "base_url", url.into(), &origin);
        }
        let Some(settings) = adapter_settings(loader)? else {
            let model = last(MODEL)
                .map(|(_, model)| model.to_owned())
                .unwrap_or_default();
            return Ok(RuntimeConnection {
                model,
                base_url_source: "default",
                model_source: "default",
                uses_acp_agent: self.acp_layer().is_some(),
                ..Default::default()
            });
        };
        match last(MODEL) {
            Some((layer, model)) => set(
                loader,
                layer,
                "model",
                model.into(),
                &self.origin(layer, MODEL),
            ),
            None => set(
                loader,
                Layer::Fallback,
                "model",
                DEFAULT_MODEL.into(),
                "the bridge's default",
            ),
        }
        self.lay_key(loader, &settings, own_url)?;

        let settings = adapter_settings(loader)?.unwrap_or_default();
        let source = |key| match loader.origin(&["adapters", ADAPTER, "settings", key]) {
            None | Some((Layer::Fallback, _)) => "default",
            Some((Layer::Compat | Layer::Env, _)) => "env",
            Some(_) => "settings",
        };
        Ok(RuntimeConnection {
            base_url: base_url(&settings).into(),
            model: settings
                .get("model")
                .and_then(Value::as_str)
                .unwrap_or_default()
                .into(),
            has_api_key: settings.get("api_key").is_some_and(|key| !key.is_null()),
            base_url_source: source("base_url"),
            model_source: source("model"),
            uses_acp_agent: self.acp_layer().is_some(),
        })
    }

    /// `own_url` is the address that the operator gave, which their key may always go to.
    fn lay_key(&self, loader: &mut Loader, settings: &Object, own_url: &str) -> anyhow::Result<()> {
        let url = Some(base_url(settings));
        let is_requested =
            self.pairing.requested_base_url.as_deref() == url && Some(own_url) != url;
        let saved_for = self.pairing.api_key_for.as_deref();
        let may_go = |layer: Layer| match layer {
            Layer::Compat => !is_requested,
            _ => saved_for == url || (saved_for.is_none() && !is_requested),
        };
        self.values(API_KEY)
            .for_each(|(_, key)| secrets::remember(key));
        let key = self.values(API_KEY).find(|(layer, _)| may_go(*layer));
        let value = key.map(|(_, key)| key).filter(|key| !key.is_empty()).into();
        if is_requested {
            let is_set = |name| {
                settings
                    .get(name)
                    .and_then(Value::as_object)
                    .is_some_and(|it| !it.is_empty())
            };
            ensure!(
                !ALSO_SENT.into_iter().any(is_set),
                "`adapters.{ADAPTER}` has `headers` or `extra` of its own, which are never sent to a \
                 saved `baseUrl`; set its address beside them in pontoon.toml instead"
            );
            // The top layer, to hide any key in pontoon.toml or a variable.
            set(
                loader,
                Layer::Live,
                "api_key",
                value,
                &self.origin(Layer::Saved, API_KEY),
            );
        } else if let Some((layer, _)) = key {
            set(
                loader,
                layer,
                "api_key",
                value,
                &self.origin(layer, API_KEY),
            );
        }
        Ok(())
    }

    /// The texts given for a key, from the highest layer down.
    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = (Layer, &str)> {
        self.layers()
            .into_iter()
            .rev()
            .filter_map(move |(layer, values)| Some((layer, values.get(name)?.as_str()?)))
    }
}

fn set(loader: &mut Loader, layer: Layer, key: &str, value: Value, origin: &str) {
    loader.set(
        layer,
        &format!("adapters.{ADAPTER}.settings.{key}"),
        value,
        origin,
    );
}

fn adapter_settings(loader: &Loader) -> anyhow::Result<Option<Object>> {
    Ok(loader
        .load()?
        .engine
        .adapters
        .remove(ADAPTER)
        .map(|adapter| adapter.settings))
}

fn base_url(settings: &Object) -> &str {
    settings
        .get("base_url")
        .and_then(Value::as_str)
        .unwrap_or_default()
        .trim_end_matches('/')
}
