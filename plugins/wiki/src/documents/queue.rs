//! Reads a wiki's documents in the background, a few at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pontoon_wiki_core::{Extraction, Wiki};

use crate::watched::WatchedWiki;

/// Each may take a gigabyte. There are at least two, so that one slow file holds up no other.
const MOST_WORKERS: usize = 4;
/// What has been read becomes searchable this often.
const PUBLISH_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    waiting: VecDeque<Extraction>,
    workers: usize,
    /// Of the files that have come since it was last idle.
    done: u64,
    total: u64,
    busy_since: Option<Instant>,
    next_refresh: Option<Instant>,
}

impl Queue {
    /// Starts on the documents of a snapshot that nobody is reading yet.
    pub fn add(&self, watched: &Arc<WatchedWiki>, wiki: &Wiki) {
        let (new, mut state) = (wiki.take_extractions(), self.0.lock());
        if new.is_empty() {
            return;
        }
        if state.done == state.total {
            let now = Instant::now();
            (state.done, state.total) = (0, 0);
            (state.busy_since, state.next_refresh) = (Some(now), Some(now + PUBLISH_EVERY));
        }
        state.total += new.len() as u64;
        state.waiting.extend(new);
        report(watched, &state);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let room = cores.clamp(2, MOST_WORKERS) - state.workers;
        for _ in 0..room.min(state.waiting.len()) {
            let weak = Arc::downgrade(watched);
            let thread = std::thread::Builder::new().name("wiki-documents".into());
            match thread.spawn(move || work(&weak)) {
                Ok(_) => state.workers += 1,
                Err(error) => tracing::warn!("cannot start to read documents: {error}"),
            }
        }
    }

    /// When it last took up work after having none.
    pub fn busy_since(&self) -> Option<Instant> {
        self.0.lock().busy_since
    }

    /// A worker that gets none must end.
    fn next(&self) -> Option<Extraction> {
        let mut state = self.0.lock();
        let next = state.waiting.pop_front();
        state.workers -= usize::from(next.is_none());
        next
    }

    fn finish_one(&self, watched: &Arc<WatchedWiki>) {
        let (mut state, now) = (self.0.lock(), Instant::now());
        state.done += 1;
        report(watched, &state);
        let is_due = state.next_refresh.take_if(|at| *at <= now).is_some();
        if is_due || state.waiting.is_empty() {
            drop(state);
            watched.refresh();
            // A refresh lists the whole folder, and must not take the time from the reading.
            let pause = PUBLISH_EVERY.max(now.elapsed() * 5);
            self.0.lock().next_refresh = Some(Instant::now() + pause);
        }
    }
}

/// It does not keep the wiki open while it reads.
fn work(watched: &Weak<WatchedWiki>) -> Option<()> {
    loop {
        let next = watched.upgrade()?.documents.next()?;
        next.run(super::extract);
        let watched = watched.upgrade()?;
        watched.documents.finish_one(&watched);
    }
}

fn report(watched: &WatchedWiki, state: &State) {
    let message = format!("Reading the documents of {}", watched.folder().name());
    watched.host.progress(message, state.done, state.total);
}
