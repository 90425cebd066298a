//! Lets a command leave alone the plugins that it does not use.
//!
//! What a plugin said of itself and of its adapters is kept in the cache. While its files and its
//! settings stay the same, that stands in for it until one of the adapters is called.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use pontoon_plugin_api::pipe::deferred_adapter;
use pontoon_plugin_api::pipe::wire::Offer;
use pontoon_plugin_api::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use super::launch::launch;
use super::{Candidate, Loaded};
use crate::{Hosting, Settings, hex};

pub(super) struct Deferred {
    candidate: Candidate,
    settings: Arc<Settings>,
    hosting: Hosting,
    pub started: OnceCell<Loaded>,
}

/// As [`launch`], but a plugin that is known is not started yet.
pub(super) async fn launch_when_used(
    candidate: &Candidate,
    settings: Arc<Settings>,
    hosting: &Hosting,
) -> Result<Loaded> {
    let manifest = candidate.manifest().ok();
    if manifest
        .as_ref()
        .is_some_and(|it| it.protocol == super::manifest::Protocol::Mcp)
    {
        return launch(candidate, &settings, hosting).await;
    }
    let form = candidate.form(
        settings
            .plugins
            .get(&candidate.name)
            .is_some_and(|it| it.isolate),
    );
    let (candidate, hosting) = (candidate.clone(), hosting.clone());
    let deferred = Arc::new(Deferred {
        candidate,
        settings,
        hosting,
        started: OnceCell::new(),
    });
    let known = match deferred.recall("") {
        Some(known) => known,
        None => deferred.start().await?.plugin.manifest().clone(),
    };
    let opener = deferred.clone();
    let open = move |name: &str, settings, setup| {
        opener.clone().open(name.into(), settings, setup).boxed()
    };
    let mut loaded = Loaded::new(Plugin::from_manifest(known, open), form);
    loaded.defaults = manifest.map(|it| it.defaults()).unwrap_or_default();
    loaded.deferred = Some(deferred);
    Ok(loaded)
}

impl Deferred {
    async fn start(&self) -> Result<&Loaded> {
        let start = || Box::pin(launch(&self.candidate, &self.settings, &self.hosting));
        let loaded = self.started.get_or_try_init(start).await?;
        self.remember("", loaded.plugin.manifest());
        Ok(loaded)
    }

    async fn open(
        self: Arc<Self>,
        type_name: String,
        settings: Object,
        setup: Setup,
    ) -> Result<Adapter> {
        let subject = json!([
            type_name,
            setup.name,
            settings,
            setup.base_dir.to_string_lossy()
        ])
        .to_string();
        let known = self
            .recall(&subject)
            .filter(|_| !self.started.initialized());
        let open = move || {
            let (this, subject) = (self.clone(), subject.clone());
            let (type_name, settings, setup) = (type_name.clone(), settings.clone(), setup.clone());
            async move {
                let opened = async {
                    this.start()
                        .await?
                        .plugin
                        .open(&type_name, settings, setup)
                        .await
                }
                .await;
                // After a failure, the next command tries at once, and so says what is wrong.
                this.remember(&subject, &opened.as_ref().ok().map(Offer::of));
                opened
            }
            .boxed()
        };
        match known {
            Some(offer) => Ok(deferred_adapter(offer, open)),
            None => open().await,
        }
    }

    fn recall<T: DeserializeOwned>(&self, subject: &str) -> Option<T> {
        let (version, known): (String, T) =
            serde_json::from_slice(&fs::read(self.file(subject)).ok()?).ok()?;
        (version == self.version()).then_some(known)
    }

    /// A file that is cut short, or cannot be written, only costs a start.
    fn remember(&self, subject: &str, known: &impl Serialize) {
        let (file, text) = (
            self.file(subject),
            json!([self.version(), known]).to_string(),
        );
        if fs::read_to_string(&file).ok().as_ref() != Some(&text) {
            let _ =
                fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(file, text));
        }
    }

    fn file(&self, subject: &str) -> PathBuf {
        let name = digest(&format!("{} {subject}", self.candidate.path.display()));
        self.hosting
            .environment
            .cache_dir
            .join("known-plugins")
            .join(name)
    }

    fn version(&self) -> String {
        let own = self.settings.plugins.get(&self.candidate.name);
        digest(
            &json!([
                self.candidate.fingerprint(),
                own,
                self.settings.require_sandbox
            ])
            .to_string(),
        )
    }
}

fn digest(text: &str) -> String {
    hex(&Sha256::digest(text)[..16])
}
