//! A running server's settings. A change is checked, saved and put in force, or none of these.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwap;
use pontoon_engine::Settings;
use pontoon_engine::store::SavedSettings;
use pontoon_plugin_api::Object;
use pontoon_server::bridge::{Descriptor, RuntimeConnection};
use pontoon_server::{ApiError, App, CheckedSettings};
use serde_json::Value;

use super::document::registry;
use super::{Change, Document, Saved, pairing, shared};
use crate::config::{Config, Layer, Loader, check_bind, tree};

/// Keys that only a new process can act on.
const AT_START: [&str; 2] = ["server.host", "server.port"];

pub struct LiveSettings {
    /// Held for the whole of a change, so that changes take turns.
    saved: tokio::sync::Mutex<Saved>,
    current: ArcSwap<Current>,
}

/// What is in force.
pub struct Current {
    /// Every layer but the saved ones.
    base: Loader,
    all: Loader,
    pub connection: RuntimeConnection,
    pub source_labels: BTreeMap<String, Object>,
    /// The same on all hosts of a shared store. It is no hash, since the settings hold secrets.
    pub revision: String,
}

/// Settings that have been checked, and can be put in force without fail.
struct Checked(Current, Settings, CheckedSettings);

impl Current {
    fn new(base: Loader, saved: &Saved) -> anyhow::Result<(Self, Config)> {
        let mut all = base.clone();
        let connection = saved.apply(&mut all)?;
        let (config, source_labels) = (all.load()?, saved.document.source_labels.clone());
        Ok((
            Self {
                base,
                all,
                connection,
                source_labels,
                revision: (saved.shared.as_ref())
                    .map_or_else(pontoon_engine::new_id, |it| it.version.to_string()),
            },
            config,
        ))
    }

    /// A key's value in some layers, and where that was set.
    pub fn find(&self, key: &str, layers: &[Layer]) -> Option<(Value, String)> {
        self.all.find(&tree::path(key), layers)
    }

    /// The file, variable or flag that sets a key at each start.
    pub fn operators_origin(&self, key: &str) -> Option<String> {
        let found = self.base.find(&tree::path(key), Layer::OPERATORS);
        found.map(|(_, origin)| origin)
    }
}

impl LiveSettings {
    pub fn new(base: Loader, saved: Saved) -> anyhow::Result<(Arc<Self>, Config)> {
        let (current, config) = Current::new(base, &saved)?;
        let (saved, current) = (saved.into(), ArcSwap::from_pointee(current));
        Ok((Arc::new(Self { saved, current }), config))
    }

    pub fn current(&self) -> Arc<Current> {
        self.current.load_full()
    }

    /// The variable or flag that ranks above a saved value. A removal is not saved, so at the next
    /// start even the file has its way.
    pub fn overrider(&self, key: &str, value: &Value) -> Option<String> {
        let layers = match value == "" {
            true => Layer::OPERATORS,
            false => Layer::ABOVE_SAVED,
        };
        let found = self.current().base.find(&tree::path(key), layers);
        found.map(|(_, origin)| origin)
    }

    /// As [`LiveSettings::current`], once a change that is under way is in force.
    pub async fn settled(&self) -> Arc<Current> {
        let _turn = self.saved.lock().await;
        self.current()
    }

    /// Reads pontoon.toml again.
    pub async fn reload(&self, app: &App, start: &Config) -> anyhow::Result<()> {
        let saved = self.saved.lock().await;
        let mut base = self.current().base.clone();
        base.read_file()?;
        let (current, config) = Current::new(base, &saved)?;
        let host = start.server.host.trim_matches(['[', ']']);
        check_bind(host, &config.server, app.has_had_named_tokens())?;
        crate::lifecycle::apply(app, start, config).await?;
        self.current.store(current.into());
        app.engine.describe_runtimes().await;
        Ok(())
    }

    /// Returns whether they went to a shared store, where variables and flags override them at once.
    pub async fn save(
        &self,
        app: &App,
        changes: Vec<Change>,
        revision: Option<&str>,
    ) -> Result<bool, ApiError> {
        self.commit(app, revision, |document| {
            let mut changes = changes.clone();
            pairing::record(&mut changes, &mut document.pairings, &self.current().all);
            changes.iter().for_each(|change| document.set(change));
            changes
        })
        .await
    }

    pub async fn save_registry(
        &self,
        app: &App,
        sources: &[Descriptor],
        revision: Option<&str>,
    ) -> Result<(), ApiError> {
        let edit = |document: &mut Document| {
            document.set_sources(sources);
            vec![registry(sources)]
        };
        self.commit(app, revision, edit).await.map(drop)
    }

    /// Puts in force what other hosts save, for as long as it is polled.
    pub async fn follow_others(self: Arc<Self>, app: App) {
        if self.saved.lock().await.shared.is_none() {
            return;
        }
        let mut last_complaint = None;
        loop {
            let outcome = self.catch_up(&app, &mut *self.saved.lock().await).await;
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

    async fn catch_up(&self, app: &App, saved: &mut Saved) -> anyhow::Result<()> {
        let Some(known) = &saved.shared else {
            return Ok(());
        };
        let latest = app.engine.store().await?.saved_settings().await?;
        if (latest.version, &latest.document) != (known.version, &known.document) {
            let next = saved.clone().with_shared(latest)?;
            self.enforce(app, self.check(app, &next)?).await;
            *saved = next;
        }
        Ok(())
    }

    fn check(&self, app: &App, next: &Saved) -> anyhow::Result<Checked> {
        let (current, mut config) = Current::new(self.current().base.clone(), next)?;
        let running = app.settings();
        // Neither this process nor the next may be left open, or unable to start.
        for host in [&running.host, &config.server.host] {
            check_bind(host, &config.server, app.has_had_named_tokens())?;
        }
        (config.server.host, config.server.port) = (running.host.clone(), running.port);
        config.engine.store = app.engine.settings().store.clone();
        Ok(Checked(current, config.engine, app.prepare(config.server)?))
    }

    async fn enforce(&self, app: &App, Checked(current, engine, server): Checked) {
        app.engine.apply(engine).await;
        app.apply(server);
        self.current.store(current.into());
        app.engine.describe_runtimes().await;
    }

    fn require_revision(&self, revision: Option<&str>) -> Result<(), ApiError> {
        match revision {
            Some(seen) if seen != self.current().revision => Err(ApiError::stale_settings()),
            _ => Ok(()),
        }
    }

    async fn commit(
        &self,
        app: &App,
        revision: Option<&str>,
        edit: impl Fn(&mut Document) -> Vec<Change>,
    ) -> Result<bool, ApiError> {
        let mut saved = self.saved.lock().await;
        let (next, checked) = match saved.shared {
            Some(_) => self.write_to_store(app, &mut saved, revision, edit).await?,
            None => {
                self.require_revision(revision)?;
                self.write_to_file(app, saved.clone(), edit)?
            }
        };
        self.enforce(app, checked).await;
        *saved = next;
        Ok(saved.shared.is_some())
    }

    fn write_to_file(
        &self,
        app: &App,
        mut next: Saved,
        edit: impl Fn(&mut Document) -> Vec<Change>,
    ) -> Result<(Saved, Checked), ApiError> {
        for change in edit(&mut next.document) {
            next.recent.retain(|it| it.key != change.key);
            next.recent
                .extend((!AT_START.contains(&change.key.as_str())).then_some(change));
        }
        let checked = self.check(app, &next).map_err(refuse)?;
        // Read afresh, to keep what an editor or another process has put there since.
        let written = tokio::task::block_in_place(|| {
            let mut document = next.place.read()?;
            edit(&mut document);
            next.place.write(document)
        });
        if let Err(error) = written {
            let path = next.place.path().display();
            tracing::error!("the settings cannot be saved to {path}: {error:#}");
            return Err(ApiError::not_saved(
                "the settings file cannot be saved, so nothing changed; the host's log says why",
            ));
        }
        Ok((next, checked))
    }

    /// `edit` is made again if another host saves first. Nothing goes over variables and flags here,
    /// or hosts would differ by when they started.
    async fn write_to_store(
        &self,
        app: &App,
        saved: &mut Saved,
        revision: Option<&str>,
        edit: impl Fn(&mut Document) -> Vec<Change>,
    ) -> Result<(Saved, Checked), ApiError> {
        let unsaved = |error: anyhow::Error| {
            ApiError::not_confirmed(format!(
                "the change is not confirmed: {error:#}; send it again"
            ))
        };
        loop {
            self.catch_up(app, saved).await.map_err(unsaved)?;
            self.require_revision(revision)?;
            let mut document = saved.document.clone();
            edit(&mut document);
            let row = SavedSettings {
                version: saved.shared.as_ref().map_or(0, |it| it.version) + 1,
                document: document.to_text().map_err(unsaved)?,
            };
            let next = saved.clone().with_shared(row.clone()).map_err(refuse)?;
            let checked = self.check(app, &next).map_err(refuse)?;
            let saving = async { Ok(app.engine.store().await?.save_settings(&row).await?) };
            if saving.await.map_err(unsaved)? {
                return Ok((next, checked));
            }
        }
    }
}

fn refuse(error: anyhow::Error) -> ApiError {
    ApiError::invalid_settings(format!("{error:#}"))
}
