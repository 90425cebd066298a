//! Keeps the current snapshot of each open wiki.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use pontoon_plugin_api::{Error, HostHandle, Result, Setup};
use pontoon_wiki_api::work::blocking;
use pontoon_wiki_core::{self as core, Folder, Options, ProblemKind, Wiki};
use tokio::sync::watch::Sender;

use crate::documents::Queue;

/// Without a watcher, a call checks the folder again if the last check is older than this.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
/// A server's calls wait for new documents this long after they came, and then go without them.
const DOCUMENTS_AWAITED_FOR: Duration = Duration::from_secs(2);

/// Every open wiki. Instances with the same path share one index and one watcher.
static OPEN: Mutex<Vec<Weak<WatchedWiki>>> = Mutex::new(Vec::new());

pub(crate) struct WatchedWiki {
    /// As it was given. A link in it may come to lead elsewhere.
    path: PathBuf,
    /// As it was last found. A mount or a checkout can change even its layout.
    folder: Mutex<Arc<Folder>>,
    pub options: Options,
    watched: bool,
    pub host: HostHandle,
    pub documents: Queue,
    /// A command that only edits or checks pages reads no document.
    wants_documents: AtomicBool,
    /// What calls are served from, and when all its files were checked. `None` until the first index is built.
    current: Sender<Option<(Result<Arc<Wiki>>, Instant)>>,
    /// The last snapshot that loaded. Its lock lets one refresh run at a time.
    last_good: Mutex<Option<Arc<Wiki>>>,
    /// The files that the list of tools was made from, as they were then.
    relied_on: Mutex<BTreeMap<(String, Aspect), Option<SystemTime>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Aspect {
    Presence,
    Content,
}

impl WatchedWiki {
    /// Checks the folder, and starts to index it in the background.
    pub fn open(path: &Path, options: Options, setup: &Setup) -> Result<Arc<Self>> {
        let folder = Folder::detect(path, &options).map_err(|error| match error {
            // It may be mounted later, and a host tries again what is unavailable.
            core::Error::Folder { .. } => {
                Error::unavailable(error).hint("give a folder of Markdown files")
            }
            _ => Error::invalid(error),
        })?;
        let watched = setup.serving;
        let mut open = OPEN.lock();
        open.retain(|watched_wiki| watched_wiki.strong_count() > 0);
        let same = |watched_wiki: &Arc<Self>| {
            watched_wiki.path == path
                && watched_wiki.options == options
                && watched_wiki.watched == watched
        };
        if let Some(watched_wiki) = open.iter().filter_map(Weak::upgrade).find(same) {
            return Ok(watched_wiki);
        }
        let (host, current, last_good) = (setup.host.clone(), Sender::new(None), Mutex::default());
        let watched_wiki = Arc::new(Self {
            path: path.into(),
            folder: Mutex::new(Arc::new(folder)),
            options,
            watched,
            host,
            documents: Queue::default(),
            wants_documents: watched.into(),
            current,
            last_good,
            relied_on: Mutex::default(),
        });
        let weak = Arc::downgrade(&watched_wiki);
        let work = move || {
            if watched {
                crate::watch::keep_current(&weak);
            } else if let Some(watched_wiki) = weak.upgrade() {
                watched_wiki.refresh();
            }
        };
        let started = std::thread::Builder::new().name("wiki".into()).spawn(work);
        started.map_err(|error| Error::unavailable(format!("cannot start indexing: {error}")))?;
        open.push(Arc::downgrade(&watched_wiki));
        Ok(watched_wiki)
    }

    pub fn folder(&self) -> Arc<Folder> {
        self.folder.lock().clone()
    }

    /// The current snapshot, once there is one.
    pub async fn snapshot(self: &Arc<Self>) -> Result<Arc<Wiki>> {
        let asked = Instant::now();
        loop {
            let ready = self
                .current
                .subscribe()
                .wait_for(Option::is_some)
                .await
                .ok()
                .and_then(|ready| ready.clone());
            let (wiki, checked) =
                ready.ok_or_else(|| Error::unavailable("the wiki has been closed"))?;
            if self.watched || asked.saturating_duration_since(checked) < TRUSTED_FOR {
                return wiki;
            }
            let watched_wiki = self.clone();
            blocking(move || Ok(watched_wiki.refresh())).await?;
        }
    }

    /// Waits until every document has been read, but no longer than `timeout`.
    pub async fn await_documents(self: &Arc<Self>, mut timeout: Duration) -> Result<()> {
        if !self.options.documents.searched {
            return Ok(());
        }
        self.wants_documents.store(true, Relaxed);
        self.documents.add(self, &*self.snapshot().await?);
        if let Some(since) = self.documents.busy_since().filter(|_| self.watched) {
            timeout = timeout.min(DOCUMENTS_AWAITED_FOR.saturating_sub(since.elapsed()));
        }
        let mut current = self.current.subscribe();
        let is_over = current
            .wait_for(|it| !matches!(it, Some((Ok(wiki), _)) if wiki.has_pending_documents()));
        drop(tokio::time::timeout(timeout, is_over).await);
        Ok(())
    }

    /// Brings the snapshot up to date, and says whether anything had changed.
    pub fn refresh(self: &Arc<Self>) -> bool {
        self.refresh_only(None)
    }

    /// Whether new bytes in a file that was there before call for a refresh.
    pub fn is_affected_by_write_to(&self, file: &Path) -> bool {
        let current = self.current.borrow().clone();
        !matches!(current, Some((Ok(wiki), _)) if !wiki.is_affected_by_write_to(file))
    }

    /// As [`WatchedWiki::refresh`], but if `files` are all pages, it looks at no others.
    pub fn refresh_only(self: &Arc<Self>, files: Option<&[PathBuf]>) -> bool {
        let mut last_good = self.last_good.lock();
        let base = self.path.canonicalize().ok();
        let last_check = match &*self.current.borrow() {
            Some((Ok(_), checked)) => Some(*checked),
            _ => None,
        };
        let mut checked = None;
        let load = || match &*last_good {
            Some(wiki) if Some(&wiki.folder().base) == base.as_ref() => {
                let files = files.filter(|_| last_check.is_some());
                let partly = files.and_then(|files| wiki.refreshed_pages(files));
                checked = last_check.filter(|_| partly.is_some());
                partly.map_or_else(|| wiki.refreshed(), Ok)
            }
            _ => Wiki::open_with_progress(&self.path, self.options.clone(), |done, total| {
                let message = format!("Indexing {}", self.folder().name());
                self.host.progress(message, done, total);
            }),
        };
        // Calls wait for an outcome, so even a panic must give them one.
        let loaded = catch_unwind(AssertUnwindSafe(load));
        let loaded = loaded
            .map_err(|_| Error::failed("indexing the wiki panicked"))
            .and_then(|loaded| loaded.map_err(failure));
        let mut changed = false;
        let outcome = loaded.map(|wiki| match &*last_good {
            // The old snapshot has its resolver and graph built already.
            Some(earlier) if earlier.is_same(&wiki) => earlier.clone(),
            earlier => {
                report_skipped(&wiki, earlier.as_deref());
                // A command names them in its result.
                if self.watched {
                    report_unread(&wiki, earlier.as_deref());
                }
                changed = true;
                Arc::new(wiki)
            }
        });
        if let Ok(wiki) = &outcome {
            *last_good = Some(wiki.clone());
            *self.folder.lock() = Arc::new(wiki.folder().clone());
            if self.wants_documents.load(Relaxed) {
                self.documents.add(self, wiki);
            }
        }
        self.report_outage(outcome.as_ref().err());
        let checked = checked.unwrap_or_else(Instant::now);
        self.current.send_replace(Some((outcome, checked)));
        self.check_tools();
        changed
    }

    /// Tells clients if a file has changed that the list of tools was made from.
    pub fn check_tools(&self) {
        let mut relied_on = self.relied_on.lock();
        if relied_on
            .iter()
            .any(|((name, aspect), then)| self.look(name, *aspect) != *then)
        {
            relied_on.clear();
            self.host.tools_changed();
        }
    }

    /// Logs when a served wiki is lost, and when it is back.
    fn report_outage(&self, error: Option<&Error>) {
        let was_lost = matches!(*self.current.borrow(), Some((Err(_), _)));
        let name = self.folder().name();
        match error {
            Some(error) if self.watched && !was_lost => tracing::warn!("wiki {name}: {error}"),
            None if self.watched && was_lost => tracing::info!("wiki {name}: it is served again"),
            _ => {}
        }
    }

    /// Whether the wiki serves this file or folder. Clients are told when the answer changes.
    pub fn has(&self, name: &str) -> bool {
        self.rely_on(name, Aspect::Presence)
    }

    /// Like [`WatchedWiki::has`], for a file such as the log, which has several places.
    pub fn has_special(&self, name: &str) -> bool {
        self.folder()
            .places(name)
            .iter()
            .any(|place| self.has(place))
    }

    /// A file's text, even if it is excluded from the pages. Clients are told when it changes.
    pub fn text_of(&self, name: &str, limit: u64) -> Option<String> {
        self.rely_on(name, Aspect::Content);
        self.folder().read_text(name, limit).ok()
    }

    fn rely_on(&self, name: &str, aspect: Aspect) -> bool {
        let mut relied_on = self.relied_on.lock();
        let now = self.look(name, aspect);
        // An earlier answer stays, since a list made from it may still be in use.
        relied_on.entry((name.into(), aspect)).or_insert(now);
        now.is_some()
    }

    fn look(&self, name: &str, aspect: Aspect) -> Option<SystemTime> {
        let path = self.folder().locate(name)?;
        match aspect {
            Aspect::Presence => {
                (!self.folder().excludes(name, &self.options)).then_some(SystemTime::UNIX_EPOCH)
            }
            Aspect::Content => path.metadata().and_then(|found| found.modified()).ok(),
        }
    }
}

fn report_skipped(wiki: &Wiki, earlier: Option<&Wiki>) {
    let known = earlier.map_or(&[][..], Wiki::skipped);
    for (path, problem) in wiki
        .skipped()
        .iter()
        .filter(|skipped| !known.contains(skipped))
    {
        if problem.kind != ProblemKind::Symlink {
            tracing::warn!(
                "wiki {}: skipped {path}: {}",
                wiki.folder().name(),
                problem.message
            );
        }
    }
}

fn report_unread(wiki: &Wiki, earlier: Option<&Wiki>) {
    let known = earlier
        .map(|it| it.document_report().unread)
        .unwrap_or_default();
    for file @ (path, why) in wiki.document_report().unread {
        if known.binary_search(&file).is_err() {
            tracing::warn!("wiki {}: skipped {path}: {why}", wiki.folder().name());
        }
    }
}

/// The error for a caller, who is not told where the folder is.
pub(crate) fn failure(error: core::Error) -> Error {
    match error {
        core::Error::Folder { source, .. } => {
            Error::unavailable(format!("cannot read the wiki's folder: {source}"))
        }
        core::Error::QueryTooLong(_) | core::Error::Pattern(_) => Error::invalid(error),
        _ => Error::failed(error),
    }
}
