//! Carries out the changes that the settings routes receive.

use std::sync::{Arc, Mutex, PoisonError};

use pontoon_engine::Settings;
use pontoon_engine::store::SavedSettings;
use pontoon_plugin_api::{Object, async_trait};
use pontoon_server::bridge::{ACP_ADAPTER, Descriptor, RuntimeConnection, Saved, SettingsStore};
use pontoon_server::{ApiError, App, CheckedSettings};
use serde_json::{Value, json};

use super::file::{Document, Pairing};
use super::keys::{self, API_KEY, BASE_URL, IDENTITY, PREFIX, PROFILE, RUNTIME_ADAPTER};
use super::{Bridge, check_bind, find, shared};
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

/// Settings that have been checked, and can be put in force without fail.
struct Checked {
    engine: Settings,
    server: CheckedSettings,
    runtime: RuntimeConnection,
    registry: Vec<Descriptor>,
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
        let host = start.server.host.trim_matches(['[', ']']);
        check_bind(host, &config.server, app.has_had_named_tokens())?;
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

    /// Puts in force what other hosts save, for as long as it is polled.
    pub async fn follow_others(self: Arc<Self>, app: App) {
        if self.bridge.lock().await.shared.is_none() {
            return;
        }
        let mut last_complaint = None;
        loop {
            let outcome = self.catch_up(&app, &mut *self.bridge.lock().await).await;
            let complaint = outcome.err().map(|error| format!("{error:#}"));
            match &complaint {
                _ if complaint == last_complaint => {}
                Some(why) => tracing::error!("the saved settings may be out of date: {why}"),
                None => tracing::info!("the saved settings are up to date again"),
            }
            last_complaint = complaint;
            tokio::time::sleep(shared::POLL).await;
        }
    }

    async fn catch_up(&self, app: &App, bridge: &mut Bridge) -> anyhow::Result<()> {
        let Some(known) = &bridge.shared else {
            return Ok(());
        };
        let latest = app.engine.store().await?.saved_settings().await?;
        if (latest.version, &latest.document) != (known.version, &known.document) {
            let next = bridge.clone().with_shared(latest)?;
            self.enforce(app, self.check(app, &next)?).await;
            *bridge = next;
        }
        Ok(())
    }

    fn check(&self, app: &App, next: &Bridge) -> anyhow::Result<Checked> {
        let (mut config, runtime) = next.lay(&mut self.base())?;
        let running = app.settings();
        // Neither this process nor the next may be left open, or unable to start.
        for host in [&running.host, &config.server.host] {
            check_bind(host, &config.server, app.has_had_named_tokens())?;
        }
        (config.server.host, config.server.port) = (running.host.clone(), running.port);
        config.engine.store = app.engine.settings().store.clone();
        Ok(Checked {
            engine: config.engine,
            server: app.prepare(config.server)?,
            runtime,
            registry: next.registry(),
        })
    }

    async fn enforce(&self, app: &App, checked: Checked) {
        app.engine.apply(checked.engine).await;
        app.apply(checked.server);
        *self.runtime.lock().unwrap_or_else(PoisonError::into_inner) = checked.runtime;
        *self.registry.lock().unwrap_or_else(PoisonError::into_inner) = checked.registry;
    }

    /// Checks `next`, makes `edit` to the file, and only then puts `next` in force.
    async fn commit_to_file(
        &self,
        app: &App,
        next: &Bridge,
        edit: impl FnOnce(&mut Document),
    ) -> Result<(), ApiError> {
        let checked = self.check(app, next).map_err(refuse)?;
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
        self.enforce(app, checked).await;
        Ok(())
    }

    /// The same for a shared store, where `edit` is made again if another host saves first.
    ///
    /// Nothing goes over variables and flags here, or hosts would differ by when they started.
    async fn commit_to_store(
        &self,
        app: &App,
        bridge: &mut Bridge,
        edit: impl Fn(&mut Document),
    ) -> Result<(), ApiError> {
        let unsaved = |error: anyhow::Error| {
            ApiError::not_confirmed(format!(
                "the change is not confirmed: {error:#}; send it again"
            ))
        };
        loop {
            self.catch_up(app, bridge).await.map_err(unsaved)?;
            let known = bridge.shared.clone().unwrap_or_default();
            let mut document = Document::parse(&known.document).map_err(unsaved)?;
            edit(&mut document);
            let saved = SavedSettings {
                version: known.version + 1,
                document: document.into_text().map_err(unsaved)?,
            };
            let next = bridge.clone().with_shared(saved.clone()).map_err(refuse)?;
            let checked = self.check(app, &next).map_err(refuse)?;
            let saving = async { Ok(app.engine.store().await?.save_settings(&saved).await?) };
            if saving.await.map_err(unsaved)? {
                self.enforce(app, checked).await;
                *bridge = next;
                return Ok(());
            }
        }
    }

    /// The variable or flag that ranks above a saved key.
    fn overrider(&self, bridge: &Bridge, name: &str) -> Option<String> {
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
        above.or_else(variable)
    }
}

fn refuse(error: anyhow::Error) -> ApiError {
    ApiError::invalid_settings(format!("{error:#}"))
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
        let change = || Change::new(&patch, &self.runtime().base_url);
        if bridge.shared.is_some() {
            let edit = |it: &mut Document| change().apply(&mut it.config, &mut it.pontoon);
            self.commit_to_store(app, &mut bridge, edit).await?;
        } else {
            let (change, mut next) = (change(), bridge.clone());
            change.apply(&mut next.saved, &mut next.pairing);
            next.live.extend(change.values.clone());
            next.live
                .retain(|name, _| !AT_START.contains(&name.as_str()));
            self.commit_to_file(app, &next, |file| {
                change.apply(&mut file.config, &mut file.pontoon)
            })
            .await?;
            *bridge = next;
        }

        let (running, mut saved) = (
            app.settings(),
            Saved {
                warnings,
                ..Saved::default()
            },
        );
        let port = app.address().map_or(running.port, |address| address.port());
        for (name, value) in patch {
            if let Some(above) = self.overrider(&bridge, &name) {
                let warning = format!("{above} overrides the saved `{name}`");
                if bridge.shared.is_some() {
                    saved.warnings.push(warning);
                    continue;
                }
                saved.warnings.push(format!("after a restart, {warning}"));
            }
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
        if bridge.shared.is_some() {
            let edit = |document: &mut Document| document.sources = Some(list.clone());
            return self.commit_to_store(app, &mut bridge, edit).await;
        }
        let next = Bridge {
            sources: Some((Layer::Live, sources)),
            ..bridge.clone()
        };
        self.commit_to_file(app, &next, |file| file.sources = Some(list))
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
