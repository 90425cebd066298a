//! The adapter: gets the model on first need, and runs it off the async threads.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use pontoon_plugin_api::Prefixes;
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::resolve_path;
use tokio::sync::Mutex;
use tokio::task::{JoinError, JoinHandle};

use crate::hub::Download;
use crate::model::Model;
use crate::{Settings, config};

pub struct Local {
    /// Stands for the model and the prefixes.
    name: String,
    settings: Settings,
    origin: Origin,
    state: Mutex<State>,
}

#[derive(Clone)]
enum Origin {
    Folder(PathBuf),
    Hub(Download),
}

enum State {
    Unloaded,
    /// A task of its own, so that a call which gives up does not end a long download.
    Loading(JoinHandle<Result<Model>>),
    Loaded(Arc<Model>),
}

impl Local {
    pub fn open(settings: Settings, setup: Setup) -> Result<Self> {
        let folder = resolve_path(&setup.base_dir, &settings.model);
        let (name, origin) = if !settings.model.is_empty() && folder.is_dir() {
            (config::fingerprint(&folder)?, Origin::Folder(folder))
        } else {
            (
                settings.model.clone(),
                Origin::Hub(Download::new(&settings, setup)?),
            )
        };
        // The model's own prompts are known only once it is loaded, but go with its name.
        let usual = Prefixes::usual_for(&settings.model);
        Ok(Self {
            name: chosen(usual, &settings).name(&name),
            settings,
            origin,
            state: Mutex::new(State::Unloaded),
        })
    }

    async fn model(&self) -> Result<Arc<Model>> {
        let mut state = self.state.lock().await;
        loop {
            match &mut *state {
                State::Loaded(model) => return Ok(model.clone()),
                State::Unloaded => {
                    let loading = load(self.origin.clone(), self.settings.threads);
                    *state = State::Loading(tokio::spawn(loading));
                }
                State::Loading(task) => {
                    let loaded = task.await.map_err(crashed).flatten();
                    *state = State::Unloaded;
                    *state = State::Loaded(Arc::new(loaded?));
                }
            }
        }
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        if let State::Loading(task) = self.state.get_mut() {
            task.abort();
        }
    }
}

async fn load(origin: Origin, threads: Option<NonZeroUsize>) -> Result<Model> {
    let (folder, hint) = match origin {
        Origin::Folder(folder) => (folder, "check `model`".into()),
        Origin::Hub(download) => {
            let folder = download.fetch().await?;
            let hint = format!(
                "check `model`, or remove {} to download it again",
                folder.display()
            );
            (folder, hint)
        }
    };
    let loading = tokio::task::spawn_blocking(move || Model::load(&folder, threads));
    loading
        .await
        .map_err(crashed)?
        .map_err(|error| match error.hint {
            Some(_) => error,
            None => error.hint(hint),
        })
}

fn chosen(usual: Prefixes, settings: &Settings) -> Prefixes {
    usual.overridden(
        settings.query_prefix.as_deref(),
        settings.passage_prefix.as_deref(),
    )
}

fn crashed(_: JoinError) -> Error {
    Error::failed("the model crashed").hint("the operator's log has the details")
}

#[async_trait]
impl Runtime for Local {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo::new()
            .model(&self.settings.model)
            .embedder(Embedder::new(&self.name).local(true))
            .embed_only(true)
    }

    async fn complete(&self, _: &Context, _: Completion) -> Result<Reply> {
        Err(Error::unsupported("this runtime only embeds"))
    }

    async fn embed(&self, cx: &Context, request: Embed) -> Result<Embedded> {
        let (model, cx) = (self.model().await?, cx.clone());
        let own = (model.config.prompts).or(Prefixes::usual_for(&self.settings.model));
        let texts = chosen(own, &self.settings).apply(&request);
        let work = tokio::task::spawn_blocking(move || {
            if request.verbatim {
                texts.iter().try_for_each(|text| model.require_fit(text))?;
            }
            model.embed(&cx, &texts)
        });
        work.await.map_err(crashed)?.map(Embedded::new)
    }

    /// A model that is still to be downloaded only has to be on offer.
    async fn probe(&self, _: &Context) -> Result<()> {
        match &self.origin {
            Origin::Hub(download) if !download.is_done() => download.probe().await,
            _ => self.model().await.map(drop),
        }
    }
}
