//! Refreshes a wiki when its files change.
//!
//! An event only says that it is time to look: a refresh always compares the whole folder with
//! the index. Lost events therefore lose nothing, and a periodic check covers a silent watcher.

use std::path::Path;
use std::sync::Weak;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use pontoon_wiki_core::Folder;

use crate::live::Live;

/// A save is several events, so wait for this long a pause.
const QUIET: Duration = Duration::from_millis(25);
/// But no longer than this, so that a steady writer does not hold back every change.
const MOST_DELAY: Duration = Duration::from_millis(120);
const CHECK_EVERY: Duration = Duration::from_secs(5);
const CHECK_UNWATCHED_EVERY: Duration = Duration::from_millis(250);

/// Builds the first index, then keeps it current until the wiki is closed.
pub(crate) fn keep_current(live: &Weak<Live>) {
    let Some(folder) = live.upgrade().map(|live| live.folder.clone()) else {
        return;
    };
    let (wake, woken) = sync_channel(1);
    let unwatched = |error: &notify::Error| {
        tracing::warn!(
            "wiki {}: cannot watch for changes, so polling: {error}",
            folder.name()
        )
    };
    // Watching starts first, so that an edit made during indexing is not missed.
    let mut watcher = watch(&folder, wake.clone()).inspect_err(unwatched).ok();
    let mut announced = true;
    loop {
        let started = Instant::now();
        let Some(changed) = live.upgrade().map(|live| live.refresh()) else {
            return;
        };
        if changed && !announced && watcher.is_some() {
            // The watch has gone deaf, as it does when the folder itself is replaced.
            watcher = watch(&folder, wake.clone()).or(watcher.ok_or(())).ok();
        }
        let usual = if watcher.is_some() {
            CHECK_EVERY
        } else {
            CHECK_UNWATCHED_EVERY
        };
        // Checks that find nothing take at most a small share of one core, however large the wiki.
        let pause = if changed {
            usual
        } else {
            usual.max(started.elapsed() * 20)
        };
        announced = woken.recv_timeout(pause).is_ok();
        let first = Instant::now();
        while announced && first.elapsed() < MOST_DELAY && woken.recv_timeout(QUIET).is_ok() {}
    }
}

fn watch(folder: &Folder, wake: SyncSender<()>) -> notify::Result<RecommendedWatcher> {
    let base = folder.base.clone();
    let handle = move |event: notify::Result<Event>| {
        let ignorable = |event: Event| {
            event.kind.is_access()
                || (!event.paths.is_empty()
                    && event.paths.iter().all(|path| is_hidden(&base, path)))
        };
        if !event.is_ok_and(ignorable) {
            // A full channel means that a refresh is due already.
            let _ = wake.try_send(());
        }
    };
    let config = Config::default()
        .with_follow_symlinks(false)
        .with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(handle, config)?;
    if folder.root != folder.base {
        watcher.watch(&folder.base, RecursiveMode::NonRecursive)?;
    }
    watcher.watch(&folder.root, RecursiveMode::Recursive)?;
    Ok(watcher)
}

/// Whether it is in `.git` or the like, where much changes and nothing is a page.
fn is_hidden(base: &Path, path: &Path) -> bool {
    let hidden = |inner: &Path| {
        inner
            .iter()
            .any(|part| part.as_encoded_bytes().starts_with(b"."))
    };
    path.strip_prefix(base).is_ok_and(hidden) && !path.ends_with(".obsidian/app.json")
}
