//! Carries out the changes that the settings routes receive.

use std::sync::{Mutex, PoisonError};

use pontoon_plugin_api::{Object, async_trait};
use pontoon_server::bridge::{ACP_ADAPTER, Descriptor, RuntimeConnection, Saved, SettingsStore};
use pontoon_server::{ApiError, App};
use serde_json::{Value, json};

use super::file::{Document, Pairing};
use super::keys::{self, API_KEY, BASE_URL, IDENTITY, PREFIX, PROFILE, RUNTIME_ADAPTER};
use super::{Bridge, check_bind, find};
use crate::config::{Config, Layer, Loader};

/// Keys that only a new process can act on.
const AT_START: [&str; 2] = ["host", "port"];

pub struct Store {
    /// Every setting but the bridge's own.
    base: Mutex<Loader>,
    /// Held for the whole of a change, so that changes take turns.
    bridge: tokio::sync::Mutex<Bridge>,
    runtime: Mutex<RuntimeConnection>,
    registry: Mutex<Vec<Descriptor>>,
}

impl Store {
    pub fn new(base: Loader, bridge: Bridge, runtime: RuntimeConnection) -> Self {
        Self {
            base: base.into(),
            registry: bridge.registry().into(),
            bridge: bridge.into(),
            runtime: runtime.into(),
        }
    }

    /// Reads pontoon.toml again, and lays the bridge's keys over it as before.
    pub async fn reload(&self, app: &App, start: &Config) -> anyhow::Result<()> {
        let bridge = self.bridge.lock().await;
        let mut base = self.base();
        base.read_file()?;
        let (config, runtime) = bridge.lay(&mut base.clone())?;
        check_bind(start.server.host.trim_matches(['[', ']']), &config.server)?;
        crate::lifecycle::apply(app, start, config).await?;
        *self.base.lock().unwrap_or_else(PoisonError::into_inner) = base;
        *self.runtime.lock().unwrap_or_else(PoisonError::into_inner) = runtime;
        Ok(())
    }

    fn base(&self) -> Loader {
        self.base
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// Checks `next`, makes `edit` to the file, and only then puts `next` in force.
    async fn commit(
        &self,
        app: &App,
        next: &Bridge,
        edit: impl FnOnce(&mut Document),
    ) -> Result<(), ApiError> {
        let refuse = |error: anyhow::Error| ApiError::invalid_settings(format!("{error:#}"));
        let (mut config, runtime) = next.lay(&mut self.base()).map_err(refuse)?;
        let running = app.settings();
        // Neither this process nor the next may be left open, or unable to start.
        for host in [&running.host, &config.server.host] {
            check_bind(host, &config.server).map_err(refuse)?;
        }
        (config.server.host, config.server.port) = (running.host.clone(), running.port);
        let terms = app
            .prepare(config.server)
            .map_err(ApiError::invalid_settings)?;

        // Read afresh, to keep what an editor or another process has put there since.
        let saved = tokio::task::block_in_place(|| {
            let mut document = Document::read(&next.path)?;
            edit(&mut document);
            document.write(&next.path)
        });
        if let Err(error) = saved {
            tracing::error!(
                "the settings cannot be saved to {}: {error:#}",
                next.path.display()
            );
            return Err(ApiError::not_saved(
                "the settings file cannot be saved, so nothing changed; the host's log says why",
            ));
        }
        app.engine.apply(config.engine).await;
        app.apply(terms);
        *self.runtime.lock().unwrap_or_else(PoisonError::into_inner) = runtime;
        *self.registry.lock().unwrap_or_else(PoisonError::into_inner) = next.registry();
        Ok(())
    }

    /// Says so if a variable or a flag will win over a saved key at the next start.
    fn warning(&self, bridge: &Bridge, name: &str) -> Option<String> {
        let above = find(name)?.settings.iter().find_map(|setting| {
            let path: Vec<_> = setting.split('.').collect();
            self.base()
                .origin(&path)
                .filter(|(layer, _)| *layer > Layer::Saved)
                .map(|(_, it)| it.to_owned())
        });
        let variable = || {
            bridge
                .variables
                .contains_key(name)
                .then(|| bridge.origin(Layer::Compat, name))
        };
        Some(format!(
            "after a restart, {} overrides the saved `{name}`",
            above.or_else(variable)?
        ))
    }
}

#[async_trait]
impl SettingsStore for Store {
    fn runtime(&self) -> RuntimeConnection {
        self.runtime
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn labels(&self, id: &str) -> Object {
        let registry = self.registry.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = registry.iter().find(|entry| entry.source.id == id);
        entry.map(|entry| entry.labels.clone()).unwrap_or_default()
    }

    async fn save_config(&self, app: &App, patch: Object) -> Result<Saved, ApiError> {
        let mut patch = keys::check_all(&patch).map_err(ApiError::invalid_settings)?;
        let mut bridge = self.bridge.lock().await;
        // A client may send back what is in force, but even that is not saved: it starts a program.
        if patch
            .get(RUNTIME_ADAPTER)
            .is_some_and(|it| it == ACP_ADAPTER)
        {
            if bridge.acp_layer().is_none() {
                return Err(ApiError::invalid_settings(format!(
                    "`{RUNTIME_ADAPTER}`: a request cannot make the host start a program; set {PREFIX}RUNTIME_ADAPTER where it starts"
                )));
            }
            patch.shift_remove(RUNTIME_ADAPTER);
        }
        let ignored = keys::NOT_BY_REQUEST
            .into_iter()
            .filter(|name| patch.shift_remove(*name).is_some());
        let warnings = ignored
            .map(|name| format!("`{name}` was not saved; set it where the host starts"))
            .collect();
        let change = Change::new(&patch, &self.runtime().base_url);
        let mut next = bridge.clone();
        change.apply(&mut next.saved, &mut next.pairing);
        next.live.extend(change.values.clone());
        next.live
            .retain(|name, _| !AT_START.contains(&name.as_str()));
        self.commit(app, &next, |file| {
            change.apply(&mut file.config, &mut file.pontoon)
        })
        .await?;
        *bridge = next;

        let (running, mut saved) = (
            app.settings(),
            Saved {
                warnings,
                ..Saved::default()
            },
        );
        let port = app.address().map_or(running.port, |address| address.port());
        for (name, value) in patch {
            saved.warnings.extend(self.warning(&bridge, &name));
            let waits =
                (name == "host" && value != *running.host) || (name == "port" && value != port);
            if waits {
                &mut saved.restart_required
            } else {
                &mut saved.applied
            }
            .push(name);
        }
        Ok(saved)
    }

    async fn save_sources(&self, app: &App, sources: Vec<Descriptor>) -> Result<(), ApiError> {
        let mut bridge = self.bridge.lock().await;
        let list = json!(sources);
        let next = Bridge {
            sources: Some((Layer::Live, sources)),
            ..bridge.clone()
        };
        self.commit(app, &next, |file| file.sources = Some(list))
            .await?;
        *bridge = next;
        Ok(())
    }
}

/// A patch, with what follows from it.
struct Change {
    /// Empty text clears a key.
    values: Object,
    is_new_url: bool,
    /// The address in force afterwards; empty if there is none.
    url: String,
}

impl Change {
    fn new(patch: &Object, current_url: &str) -> Self {
        let url = patch
            .get(BASE_URL)
            .and_then(Value::as_str)
            .unwrap_or(current_url)
            .to_owned();
        let is_new_url = url != current_url;
        let identity = IDENTITY.into_iter().filter(|_| patch.contains_key(PROFILE));
        let cleared = identity.chain(is_new_url.then_some(API_KEY));
        let mut values: Object = cleared.map(|name| (name.into(), "".into())).collect();
        values.extend(patch.clone());
        Self {
            values,
            is_new_url,
            url,
        }
    }

    fn apply(&self, config: &mut Object, pairing: &mut Pairing) {
        for (name, value) in &self.values {
            if value == "" {
                config.shift_remove(name);
            } else {
                config.insert(name.clone(), value.clone());
            }
        }
        let url = Some(self.url.clone()).filter(|url| !url.is_empty());
        if self.is_new_url {
            pairing.requested_base_url.clone_from(&url);
        }
        if self.values.contains_key(API_KEY) {
            pairing.api_key_for = url;
        }
    }
}
