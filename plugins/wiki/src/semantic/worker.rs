//! Keeps a wiki's vectors up with its pages and with the host's embedders.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::work::blocking;
use pontoon_wiki_core::Wiki;
use pontoon_wiki_core::meaning::{Builder, Survey, Wanted};

use super::{Phase, Shared, State};

/// How often to look for a new embedder, an edit, or another process's vectors.
const TICK: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const BATCH: usize = 64;
/// A command embeds this many passages on its way to an answer.
const MOST_FOR_A_COMMAND: usize = 256;

/// The work with one model.
struct Job<'a> {
    shared: &'a Shared,
    model: String,
    builder: Arc<Mutex<Builder>>,
    /// The last snapshot that needed nothing more.
    finished: Weak<Wiki>,
    has_started_over: bool,
}

pub(super) async fn run(shared: Arc<Shared>) {
    let (mut job, mut pause) = (None::<Job>, TICK);
    loop {
        let model = shared.model().await.unwrap_or_default();
        if shared.state.borrow().model != model {
            job = None;
            shared.state.send_replace(State {
                model: model.clone(),
                ..State::default()
            });
        }
        let work = async {
            if model.is_empty() {
                return Ok(());
            }
            let wiki = shared.watched.snapshot().await?;
            job.get_or_insert_with(|| Job::new(&shared, &wiki, model))
                .catch_up(wiki)
                .await
        };
        match work.await {
            Ok(()) => pause = TICK,
            Err(error) => {
                if shared.is_serving && pause == TICK {
                    tracing::warn!(
                        "wiki {}: cannot embed, and will try again: {error}",
                        shared.name
                    );
                }
                pause = (pause * 2).min(LONGEST_PAUSE);
                shared.enter(Phase::Failed(error));
            }
        }
        drop(tokio::time::timeout(pause, shared.wake.notified()).await);
    }
}

impl<'a> Job<'a> {
    fn new(shared: &'a Shared, wiki: &Wiki, model: String) -> Self {
        let builder = Arc::new(Mutex::new(Builder::new(wiki, &model)));
        Self {
            shared,
            model,
            builder,
            finished: Weak::new(),
            has_started_over: false,
        }
    }

    /// Returns when the snapshot needs nothing more, or when there is nothing to do about it now.
    async fn catch_up(&mut self, wiki: Arc<Wiki>) -> Result<()> {
        let shared = self.shared;
        if shared.is_outdated.swap(false, Relaxed) {
            self.finished = Weak::new();
            self.with(Builder::forget).await?;
            shared.state.send_modify(|state| state.index = None);
        }
        let mut claim = None;
        while self.finished.as_ptr() != Arc::as_ptr(&wiki) {
            let (surveyed, visibility) = (wiki.clone(), shared.visibility);
            let survey = self.with(move |it| it.survey(surveyed.view(visibility).with_documents()));
            let (wanted, total) = match survey.await? {
                Survey::Probes(wanted) => (wanted, None),
                Survey::Passages { wanted, total } => (wanted, Some(total)),
                last => {
                    self.finish(last, &wiki);
                    break;
                }
            };
            if let Some(total) = total
                .filter(|_| wanted.len() > MOST_FOR_A_COMMAND && !shared.embeds_all.load(Relaxed))
            {
                shared.enter(Phase::Paused {
                    done: total - wanted.len(),
                    total,
                });
                break;
            }
            // With the claim just taken, look again: its last holder may have done the work.
            if claim.is_none() {
                claim = self.with(|it| it.claim()).await?;
                match claim {
                    Some(_) => continue,
                    None => self.report(wanted.len(), total),
                }
                break;
            }
            if !self
                .embed(wiki.view(visibility).with_documents(), &wanted, total)
                .await?
            {
                break;
            }
            claim = None;
        }
        Ok(())
    }

    /// `total` is None for the probes. Returns false if the wiki now has another model, or none.
    async fn embed(
        &mut self,
        wiki: &Wiki,
        wanted: &[Wanted],
        total: Option<usize>,
    ) -> Result<bool> {
        for (at, batch) in wanted.chunks(BATCH).enumerate() {
            if self.shared.model().await.ok().as_ref() != Some(&self.model) {
                return Ok(false);
            }
            // A retry must not hide the failure until it has worked.
            if at > 0 || !matches!(self.shared.state.borrow().phase, Phase::Failed(_)) {
                self.report(wanted.len() - at * BATCH, total);
            }
            let (texts, batch) = (
                batch.iter().map(|it| it.text(wiki)).collect(),
                batch.to_vec(),
            );
            let vectors = self
                .shared
                .embed_all(&self.model, texts, total.is_none())
                .await?;
            let refused = batch.iter().zip(&vectors).filter(|it| it.1.is_none());
            for page in refused.filter_map(|it| it.0.page(wiki)) {
                let (name, path) = (&self.shared.name, page.path());
                tracing::warn!(
                    "wiki {name}: the embedder refuses a passage of {path}, so only keywords find it"
                );
            }
            let fits = self.with(move |it| it.add(&batch, &vectors)).await?;
            // Once, the model has been replaced. Twice, starting over might never end.
            if !fits && std::mem::replace(&mut self.has_started_over, true) {
                return Err(Error::bad_reply(format!(
                    "the vectors of `{}` keep changing in length",
                    self.model
                ))
                .hint("embedders that name one model must serve the same one"));
            }
        }
        Ok(true)
    }

    fn report(&self, left: usize, total: Option<usize>) {
        let embedding = |total| Phase::Embedding {
            done: total - left,
            total,
        };
        self.shared.enter(total.map_or(Phase::Starting, embedding));
    }

    fn finish(&mut self, survey: Survey, wiki: &Arc<Wiki>) {
        let (phase, index) = match survey {
            Survey::Ready(index) => (Phase::Ready, Some(Arc::new(index))),
            _ => (Phase::UnsupportedLanguage, None),
        };
        let Shared {
            name,
            state,
            is_serving,
            ..
        } = self.shared;
        if *is_serving && state.borrow().index.is_none() {
            match index {
                Some(_) => tracing::info!(
                    "wiki {name}: search by meaning is ready, with {}",
                    self.model
                ),
                None if state.borrow().phase == phase => {}
                None => tracing::warn!("wiki {name}: {}", phase.limitation(true)),
            }
        }
        state.send_modify(|state| state.index = index);
        self.shared.enter(phase);
        (self.finished, self.has_started_over) = (Arc::downgrade(wiki), false);
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Builder) -> T + Send + 'static,
    ) -> Result<T> {
        let builder = self.builder.clone();
        blocking(move || Ok(work(&mut builder.lock()))).await
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.shared.enter(Phase::Loading);
    }
}

impl Shared {
    fn enter(&self, phase: Phase) {
        let counts = |phase: &Phase| match *phase {
            Phase::Embedding { done, total } => Some((done as u64, total as u64)),
            _ => None,
        };
        let (before, now) = (counts(&self.state.borrow().phase), counts(&phase));
        self.state.send_modify(|state| state.phase = phase);
        if before != now {
            let (done, total) = now.unwrap_or_default();
            self.host
                .progress(format!("Embedding {}", self.name), done, total);
        }
    }
}
