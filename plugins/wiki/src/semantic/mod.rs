//! Semantic search, whenever the host has an embedder that this wiki may use.

mod embed;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::text::head;
use pontoon_wiki_core::Visibility;
use pontoon_wiki_core::meaning::{Index, Sense};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;

use crate::settings::{Embedders, Settings};
use crate::watched::WatchedWiki;

/// How long a server's search waits for the cached vectors to load.
const LOAD_TIMEOUT: Duration = Duration::from_secs(2);
/// A command exits after one search, so it also waits for a few passages to be embedded.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(20);
const QUERY_TIMEOUT: Duration = Duration::from_secs(3);
/// How long searches skip an embedder after it has timed out.
const STALL_COOLDOWN: Duration = Duration::from_secs(10);
/// How often a probe is embedded with the question, to check that the model has not changed.
const PROBE_EVERY: Duration = Duration::from_secs(60);
/// No more of a question is embedded. It is the length of a passage.
const QUESTION_BYTES: usize = 1200;

pub(crate) struct SemanticSearch {
    shared: Arc<Shared>,
    worker: OnceLock<JoinHandle<()>>,
    /// When the embedder last timed out.
    stalled: Mutex<Option<Instant>>,
    /// When the model was last found to be the same.
    probed: Mutex<Option<Instant>>,
}

struct Shared {
    name: String,
    watched: Arc<WatchedWiki>,
    host: HostHandle,
    embedders: Embedders,
    /// Which pages are embedded.
    visibility: Visibility,
    state: watch::Sender<State>,
    wake: Notify,
    is_serving: bool,
    /// Whether to embed however much is missing.
    embeds_all: AtomicBool,
    /// The vectors that are kept are from another model of the same name.
    is_outdated: AtomicBool,
}

#[derive(Clone, Default)]
pub(crate) struct State {
    pub model: String,
    pub phase: Phase,
    /// The last whole one. It serves while later changes are embedded.
    index: Option<Arc<Index>>,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Loading,
    /// Waiting for the embedder's first answer, which may take a download.
    Starting,
    Embedding {
        done: usize,
        total: usize,
    },
    /// Too much is missing for a command that was asked for something else.
    Paused {
        done: usize,
        total: usize,
    },
    Failed(Error),
    UnsupportedLanguage,
    Ready,
}

/// A question's vector, and why some or all pages can only be searched by keywords. Both are unset
/// if no embedder is set up.
#[derive(Default)]
pub(crate) struct QueryEmbedding {
    pub sense: Option<Sense>,
    pub limitation: Option<String>,
}

impl SemanticSearch {
    pub fn new(watched: Arc<WatchedWiki>, settings: &Settings, setup: &Setup) -> Self {
        let (embedders, is_serving) = (settings.embedders, setup.serving);
        let visibility = if embedders == Embedders::Any && !settings.private_to_models {
            Visibility::Drafts
        } else {
            Visibility::All
        };
        let semantic = Self {
            shared: Arc::new(Shared {
                name: setup.name.clone(),
                watched,
                host: setup.host.clone(),
                embedders,
                visibility,
                state: watch::Sender::default(),
                wake: Notify::new(),
                is_serving,
                embeds_all: is_serving.into(),
                is_outdated: false.into(),
            }),
            worker: OnceLock::new(),
            stalled: Mutex::default(),
            probed: Mutex::default(),
        };
        if is_serving && embedders != Embedders::None {
            semantic.start();
        }
        semantic
    }

    /// The model that this wiki uses. The error says why there is none.
    pub async fn model(&self) -> Result<String> {
        self.shared.model().await
    }

    pub fn is_ready(&self) -> bool {
        self.shared.state.borrow().index.is_some()
    }

    /// Starts embedding every passage, waits briefly, and returns the progress.
    pub async fn complete(&self) -> Result<State> {
        let model = self.model().await?;
        self.shared.embeds_all.store(true, Relaxed);
        let is_over = |phase: &Phase| {
            matches!(
                phase,
                Phase::Ready | Phase::UnsupportedLanguage | Phase::Failed(_)
            )
        };
        let mut state = self
            .state(&model, LOAD_TIMEOUT, |it| is_over(&it.phase))
            .await;
        if let (Phase::Failed(error), true) = (&mut state.phase, self.shared.is_serving) {
            // It may name the operator's folders.
            error.hint = None;
        }
        Ok(state)
    }

    pub async fn embed_query(&self, cx: &Context, question: &str) -> QueryEmbedding {
        let Ok(model) = self.model().await else {
            return QueryEmbedding::default();
        };
        let question = head(question, QUESTION_BYTES);
        let (sense, limitation) = match self.sense(cx, &model, question).await {
            Ok(sense) => {
                let phase = &self.shared.state.borrow().phase;
                let lags = !matches!(phase, Phase::Ready | Phase::Loading);
                (
                    Some(sense),
                    lags.then(|| phase.limitation(self.shared.is_serving)),
                )
            }
            Err(limitation) => (None, Some(limitation)),
        };
        QueryEmbedding { sense, limitation }
    }

    async fn sense(&self, cx: &Context, model: &str, question: &str) -> Result<Sense, String> {
        let is_serving = self.shared.is_serving;
        // Half of the time is kept for the keyword search.
        let timeout = |of_a_server| {
            let own = if is_serving {
                of_a_server
            } else {
                COMMAND_TIMEOUT
            };
            own.min(cx.remaining() / 2)
        };
        let is_settled = |state: &State| match state.phase {
            Phase::Loading => state.index.is_some(),
            Phase::Starting | Phase::Embedding { .. } => is_serving,
            _ => true,
        };
        let state = self.state(model, timeout(LOAD_TIMEOUT), is_settled).await;
        let index = state
            .index
            .ok_or_else(|| state.phase.limitation(is_serving))?;
        if !index.reads(question) {
            return Err("the embedding model does not read the question's language".into());
        }

        let too_slow = || "the embedder does not answer in time".to_owned();
        if self
            .stalled
            .lock()
            .is_some_and(|since| since.elapsed() < STALL_COOLDOWN)
        {
            return Err(too_slow());
        }

        // A server can change its model between any two questions.
        let is_due = self.shared.embedders == Embedders::Any
            || self
                .probed
                .lock()
                .is_none_or(|since| since.elapsed() > PROBE_EVERY);
        let texts = [question].into_iter().chain(is_due.then_some(Index::PROBE));
        let request = self.shared.request(model, texts.map(Into::into).collect());
        let embedding = async { cx.embed(request.queries(true)).await.map(|it| it.vectors) };
        let Ok(vectors) = tokio::time::timeout(timeout(QUERY_TIMEOUT), embedding).await else {
            *self.stalled.lock() = Some(Instant::now());
            return Err(too_slow());
        };
        let vectors = vectors.map_err(|error| Phase::Failed(error).limitation(is_serving))?;
        let is_same_model = vectors.get(1).is_none_or(|it| index.is_from_model_of(it));
        if is_due && is_same_model {
            *self.probed.lock() = Some(Instant::now());
        }
        let own = vectors.first().filter(|_| is_same_model);
        if let Some(sense) = own.and_then(|it| index.sense(it)) {
            return Ok(sense);
        }
        self.shared.is_outdated.store(true, Relaxed);
        self.shared.wake.notify_one();
        if !is_serving {
            // A command must not end before the old vectors are gone.
            let is_replaced =
                |it: &State| it.index.as_ref().is_none_or(|it| !Arc::ptr_eq(it, &index));
            self.state(model, LOAD_TIMEOUT, is_replaced).await;
        }
        Err("the embedding model has changed, so the wiki is embedded again".into())
    }

    /// The state of the work with this model, once it passes a test or the time is up.
    async fn state(&self, model: &str, timeout: Duration, test: impl Fn(&State) -> bool) -> State {
        self.start();
        let mut states = self.shared.state.subscribe();
        let is_wanted = |state: &State| state.model == model && test(state);
        if !is_wanted(&states.borrow()) {
            self.shared.wake.notify_one();
            drop(tokio::time::timeout(timeout, states.wait_for(is_wanted)).await);
        }
        let state = states.borrow().clone();
        if state.model == model {
            state
        } else {
            State::default()
        }
    }

    fn start(&self) {
        self.worker
            .get_or_init(|| tokio::spawn(worker::run(self.shared.clone())));
    }
}

impl Drop for SemanticSearch {
    fn drop(&mut self) {
        if let Some(worker) = self.worker.get() {
            worker.abort();
        }
    }
}

impl Shared {
    async fn model(&self) -> Result<String> {
        let all = match self.embedders {
            Embedders::None => {
                return Err(Error::unsupported("this wiki has `embedders = \"none\"`"));
            }
            _ => self.host.embedders().await?,
        };
        match all.iter().find(|it| it.local || self.embedders == Embedders::Any) {
            Some(embedder) => Ok(embedder.model.clone()),
            None if all.is_empty() => Err(Error::unsupported("no embedder is set up")
                .hint("put the `embeddings` plugin in the plugins folder, or give an `openai` runtime an `embedding_model`")),
            None => Err(Error::unsupported("this wiki's text may not go to a remote embedder")
                .hint("to allow it, add `embedders = \"any\"` to the wiki's settings")),
        }
    }
}

impl Phase {
    /// Why there is no index in this phase.
    pub fn limitation(&self, is_serving: bool) -> String {
        let limitation = match self {
            Self::Loading | Self::Ready => "the wiki's vectors are still being loaded".into(),
            Self::Starting => "the embedder is starting, and may be downloading its model".into(),
            Self::Embedding { done, total } | Self::Paused { done, total } => {
                format!("{done} of {total} passages are embedded so far")
            }
            Self::Failed(error) => format!("the embedder failed: {}", error.message),
            Self::UnsupportedLanguage => {
                return "the embedding model does not read the language of most pages; choose a multilingual one".into();
            }
        };
        if is_serving {
            limitation
        } else {
            limitation + "; run `pontoon wiki embed`"
        }
    }
}

impl QueryEmbedding {
    pub fn is_empty(&self) -> bool {
        self.sense.is_none() && self.limitation.is_none()
    }

    /// For the reader of the results.
    pub fn note(&self) -> Option<String> {
        let what = if self.sense.is_some() {
            "Recent changes were searched"
        } else {
            "Searched"
        };
        Some(format!(
            "{what} by keywords alone: {}.",
            self.limitation.as_ref()?
        ))
    }
}
