//! The saved settings of hosts that share a store. With `store.url` they are kept there, and not in
//! the file.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use pontoon_engine::settings::StoreSettings;
use pontoon_engine::store::{SavedSettings, Store};
use pontoon_plugin_api::{ErrorKind, Result};

use super::{Document, Place, Saved};
use crate::config::{Layer, Loader};
use crate::host;

pub(super) const ORIGIN: &str = "the settings saved in the store";

/// How often a host looks for the store, and for what others have saved in it.
pub(super) const POLL: Duration = Duration::from_secs(1);

impl Saved {
    /// For a server. What was saved may include its token, so it must not start without.
    pub async fn wait_for_shared(self, loader: &Loader) -> anyhow::Result<Self> {
        let Some(settings) = shared_store(loader)? else {
            return Ok(self);
        };
        let mut has_warned = false;
        loop {
            match fetch(loader, &settings).await {
                Err(error) if error.kind == ErrorKind::Unavailable => {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!("waiting for the store: {error}");
                    }
                }
                fetched => return self.instead_of_file(fetched?),
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// For other commands, most of which can do their work without the store.
    pub fn with_shared_if_at_hand(self, loader: &Loader) -> Self {
        // A mistake in the settings is left for the command to report, when it loads them.
        let Ok(Some(settings)) = shared_store(loader) else {
            return self;
        };
        // On a thread of its own, since settings are read both in and outside the runtime.
        let read = || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?;
            let fetched = runtime.block_on(fetch(loader, &settings));
            runtime.shutdown_background();
            self.clone().instead_of_file(fetched?)
        };
        let read = std::thread::scope(|scope| scope.spawn(read).join());
        read.unwrap_or_else(|_| Err(anyhow!("reading them failed")))
            .unwrap_or_else(|error| {
                tracing::warn!("going on without {ORIGIN}: {error:#}");
                self
            })
    }

    pub(super) fn with_shared(self, saved: SavedSettings) -> anyhow::Result<Self> {
        let document = Document::parse(&saved.document).context(ORIGIN)?;
        let shared = Some(saved);
        Ok(Self {
            shared,
            document,
            ..self
        })
    }

    fn instead_of_file(self, saved: SavedSettings) -> anyhow::Result<Self> {
        // To drop a saved token in silence would leave the host open.
        ensure!(
            saved.version > 0 || self.document.settings.is_empty(),
            "{} holds saved settings, and the store has none; carry them over with `pontoon store \
             export` and `import`, or move the file away",
            self.place.path().display()
        );
        self.with_shared(saved)
    }
}

/// The saved settings, from wherever they are kept beside this store.
pub async fn export_saved(loader: &Loader, store: &Store) -> anyhow::Result<Option<String>> {
    let document = match shared_store(loader)? {
        Some(_) => Document::parse(&store.saved_settings().await?.document).context(ORIGIN)?,
        None => Place::usual(loader).read()?,
    };
    (!document.is_empty())
        .then(|| document.to_text())
        .transpose()
}

/// False, with nothing changed, if there are saved settings already.
pub async fn import_saved(loader: &Loader, store: &Store, text: String) -> anyhow::Result<bool> {
    let document = Document::parse(&text)?;
    let mut trial = loader.clone();
    trial.add(
        Layer::Saved,
        document.settings.clone(),
        "its saved settings",
    );
    trial.load()?;
    if shared_store(loader)?.is_some() {
        let first = SavedSettings {
            version: 1,
            document: text,
        };
        return Ok(store.save_settings(&first).await?);
    }
    let place = Place::usual(loader);
    let is_vacant = place.read()?.settings.is_empty();
    if is_vacant {
        place.write(document)?;
    }
    Ok(is_vacant)
}

fn shared_store(loader: &Loader) -> anyhow::Result<Option<StoreSettings>> {
    if loader.origin(&["store", "url"]).is_none() {
        return Ok(None);
    }
    let settings = loader.load()?.engine.store;
    Ok(settings.shared_url().is_some().then_some(settings))
}

async fn fetch(loader: &Loader, settings: &StoreSettings) -> Result<SavedSettings> {
    let store = Store::open(settings, &host::environment(loader, false)).await?;
    let saved = store.saved_settings().await;
    store.close().await;
    saved
}
