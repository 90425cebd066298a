//! Refreshes a wiki when its files change.
//!
//! An event only says that it is time to look: a refresh always compares the whole folder with
//! the index. Lost events therefore lose nothing, and a periodic check covers a silent watcher.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use pontoon_wiki_core::Folder;

use crate::watched::WatchedWiki;

/// A save is several events, so wait for this long a pause.
const QUIET: Duration = Duration::from_millis(25);
/// But no longer than this, so that a steady writer does not hold back every change.
const MOST_DELAY: Duration = Duration::from_millis(120);
const CHECK_EVERY: Duration = Duration::from_secs(5);
const CHECK_UNWATCHED_EVERY: Duration = Duration::from_millis(250);

/// Builds the first index, then keeps it current until the wiki is closed.
pub(crate) fn keep_current(watched_wiki: &Weak<WatchedWiki>) {
    let (wake, woken) = sync_channel(1);
    let (mut watcher, mut watched) = (None, None);
    let mut announced = true;
    loop {
        let (started, Some(open)) = (Instant::now(), watched_wiki.upgrade()) else {
            return;
        };
        // Watching starts first, so that an edit made during indexing is not missed.
        let target = WatchTarget::of(&open);
        if target != watched {
            watcher = target.as_ref().and_then(|target| target.watch(&wake));
            watched = target;
        }
        let changed = open.refresh();
        // A watch stops reporting when its folder is replaced, even by one that gets the same inode.
        if changed && !announced && watcher.is_some() || WatchTarget::of(&open) != watched {
            (watcher, watched) = (None, None);
        }
        drop(open);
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

/// What a watch is tied to.
#[derive(PartialEq)]
struct WatchTarget {
    folder: Arc<Folder>,
    /// The root's device and inode, which a mount changes.
    identity: (u64, u64),
    /// The folder of raw sources, if they are searched and it is beside the root.
    sources: Option<PathBuf>,
}

impl WatchTarget {
    /// None while the folder is missing.
    fn of(watched_wiki: &WatchedWiki) -> Option<Self> {
        let folder = watched_wiki.folder();
        let found = folder.root.metadata().ok()?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (found.dev(), found.ino())
        };
        #[cfg(not(unix))]
        let identity = (0, 0);
        let options = &watched_wiki.options;
        let sources = folder.locate(options.raw_name());
        let sources =
            sources.filter(|it| options.documents.searched && !it.starts_with(&folder.root));
        Some(Self {
            folder,
            identity,
            sources,
        })
    }

    fn watch(&self, wake: &SyncSender<()>) -> Option<RecommendedWatcher> {
        let unwatched = |error: &notify::Error| {
            let name = self.folder.name();
            tracing::warn!("wiki {name}: cannot watch for changes, so polling: {error}");
        };
        watch(self, wake.clone()).inspect_err(unwatched).ok()
    }
}

fn watch(target: &WatchTarget, wake: SyncSender<()>) -> notify::Result<RecommendedWatcher> {
    let folder = &target.folder;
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
    for place in [&folder.root].into_iter().chain(&target.sources) {
        watcher.watch(place, RecursiveMode::Recursive)?;
    }
    Ok(watcher)
}

/// Whether it is in `.git` or the like, where much changes and nothing is a page.
fn is_hidden(base: &Path, path: &Path) -> bool {
    let hidden = |inner: &Path| {
        inner
            .iter()
            .any(|part| part.as_encoded_bytes().starts_with(b"."))
    };
    let decides_pages = path.ends_with(".obsidian/app.json") || path.ends_with(".gitignore");
    path.strip_prefix(base).is_ok_and(hidden) && !decides_pages
}
