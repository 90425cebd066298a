//! Refreshes a wiki when its files change.
//!
//! After a page is saved, only its file is looked at. Any other change has the whole folder compared
//! with the index, and so does a periodic check, which covers lost events and a silent watcher.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use pontoon_wiki_core::Folder;

use crate::watched::WatchedWiki;

/// A save is several events, so wait for this long a pause.
const QUIET: Duration = Duration::from_millis(25);
/// But no longer than this, so that a steady writer does not hold back every change.
const MOST_DELAY: Duration = Duration::from_millis(120);
const CHECK_EVERY: Duration = Duration::from_secs(5);
const CHECK_UNWATCHED_EVERY: Duration = Duration::from_millis(250);
/// With more changed files than this, listing the folder is no slower.
const MOST_FILES: usize = 256;

/// What the watcher has reported since the last refresh.
struct Inbox {
    /// Each file, and whether it was only written to. None if anything may have changed.
    files: Mutex<Option<HashMap<PathBuf, bool>>>,
    wake: SyncSender<()>,
}

impl Inbox {
    fn add(&self, paths: Vec<PathBuf>, is_write: bool) {
        let mut files = self.files.lock();
        files.take_if(|it| paths.is_empty() || it.len() > MOST_FILES);
        if let Some(files) = &mut *files {
            for path in paths {
                *files.entry(path).or_insert(true) &= is_write;
            }
        }
        // A full channel means that a refresh is due already.
        let _ = self.wake.try_send(());
    }

    /// The files that matter to this wiki.
    fn take(&self, wiki: &WatchedWiki) -> Option<Vec<PathBuf>> {
        let mut files = self.files.lock().replace(HashMap::new())?;
        files.retain(|file, is_write| !*is_write || wiki.is_affected_by_write_to(file));
        Some(files.into_keys().collect())
    }
}

/// Builds the first index, then keeps it current until the wiki is closed.
pub(crate) fn keep_current(watched_wiki: &Weak<WatchedWiki>) {
    let (wake, woken) = sync_channel(1);
    let files = Mutex::default();
    let inbox = Arc::new(Inbox { files, wake });
    let (mut watcher, mut watched) = (None, None);
    let (mut announced, mut next_check) = (true, Instant::now());
    loop {
        let (started, Some(open)) = (Instant::now(), watched_wiki.upgrade()) else {
            return;
        };
        // Watching starts first, so that an edit made during indexing is not missed.
        let target = WatchTarget::of(&open);
        if target != watched {
            watcher = target.as_ref().and_then(|target| target.watch(&inbox));
            (watched, next_check) = (target, started);
        }
        let files = inbox.take(&open).filter(|_| started < next_check);
        let changed = match files.as_deref() {
            Some([]) => {
                open.check_tools();
                false
            }
            files => open.refresh_only(files),
        };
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
        if files.is_none() || watcher.is_none() {
            let thrifty = started.elapsed() * if changed { 0 } else { 20 };
            next_check = Instant::now() + usual.max(thrifty);
        }
        let pause = next_check.saturating_duration_since(Instant::now());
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

    fn watch(&self, inbox: &Arc<Inbox>) -> Option<RecommendedWatcher> {
        let unwatched = |error: &notify::Error| {
            let name = self.folder.name();
            tracing::warn!("wiki {name}: cannot watch for changes, so polling: {error}");
        };
        watch(self, inbox.clone()).inspect_err(unwatched).ok()
    }
}

fn watch(target: &WatchTarget, inbox: Arc<Inbox>) -> notify::Result<RecommendedWatcher> {
    let folder = &target.folder;
    let base = folder.base.clone();
    let handle = move |event: notify::Result<Event>| match event {
        Ok(event) if event.kind.is_access() => {}
        Ok(mut event) if !event.paths.is_empty() && !event.need_rescan() => {
            event.paths.retain(|path| !is_hidden(&base, path));
            if !event.paths.is_empty() {
                let is_write = matches!(event.kind, EventKind::Modify(ModifyKind::Data(_)));
                inbox.add(event.paths, is_write);
            }
        }
        _ => inbox.add(Vec::new(), false),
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
