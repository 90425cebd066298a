//! Decides which connection serves a call, starts it if need be, and stops those that are idle.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use pontoon_plugin_api::http;
use pontoon_plugin_api::prelude::*;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::cache::Cache;
use crate::connection::{Connection, Greeting};
use crate::inbox::Inbox;
use crate::lists::Lists;
use crate::settings::{Config, State};
use crate::subscriptions::Subscriptions;

/// How long a server runs on when it was started only for its lists. Some add tools just after.
const LINGER: Duration = Duration::from_secs(3);
/// When every place is taken, a session unused for this long gives way to a new one.
const DISUSE: Duration = Duration::from_secs(600);
const SLOW_START: Duration = Duration::from_millis(1500);
const SWEEP_EVERY: Duration = Duration::from_millis(500);

/// What all connections to one server share.
pub(crate) struct Server {
    pub config: Config,
    pub cache: Cache,
    pub http: http::Client,
    /// Ends when every process and session has.
    pub tasks: TaskTracker,
    /// Makes a server with its state on disk wait for its predecessor's end.
    pub process_limit: Arc<Semaphore>,
}

/// Calls with the same key share a connection.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The named token that it is for. Empty for all, or for all without one.
    pub token: String,
    pub audience: Audience,
    /// It speaks the revision without a handshake, to a server that also has sessions.
    pub is_stateless: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) enum Audience {
    #[default]
    Any,
    /// One client, by its id.
    Client(String),
    /// The clients that have no lasting id, and these roots.
    Roots(String),
    /// None: it only lists, for this variant of the greeting.
    Lists(String),
}

pub(crate) struct Slot {
    opening: Shared<BoxFuture<'static, Result<Arc<Connection>>>>,
    pub subscriptions: Arc<Subscriptions>,
    used_at: Mutex<Instant>,
    pub was_called: AtomicBool,
    /// The ids of the lasting clients that have called it, and an empty one for all others.
    pub users: Mutex<HashSet<String>>,
}

/// Keeps a connection from being stopped.
pub(crate) struct Lease {
    pub slot: Arc<Slot>,
    pub connection: Arc<Connection>,
}

pub(crate) struct Pool {
    pub server: Arc<Server>,
    slots: Mutex<HashMap<Key, Arc<Slot>>>,
    is_swept: AtomicBool,
    /// Whether the latest start failed.
    pub has_failed: AtomicBool,
}

impl Pool {
    pub fn new(config: Config) -> Arc<Self> {
        let server = Server {
            cache: Cache::new(&config),
            http: http::Client::new("the MCP server", &config.setup),
            tasks: TaskTracker::new(),
            process_limit: process_limit(&config),
            config,
        };
        Arc::new(Self {
            server: Arc::new(server),
            slots: Mutex::default(),
            is_swept: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
        })
    }

    /// The connection for this key. A start goes on even if this future is dropped.
    pub async fn lease(
        self: &Arc<Self>,
        key: &Key,
        greeting: impl FnOnce() -> Greeting,
    ) -> Result<Lease> {
        let slot = {
            let mut slots = self.slots.lock();
            match slots.get(key).cloned() {
                Some(slot) if !slot.has_ended() => slot,
                ended => {
                    if ended.is_none() && !matches!(key.audience, Audience::Lists(_)) {
                        self.make_room(&mut slots)?;
                    }
                    let subscriptions =
                        ended.map(|it| it.subscriptions.clone()).unwrap_or_default();
                    let slot = self.start(key, greeting(), subscriptions);
                    slots.insert(key.clone(), slot.clone());
                    slot
                }
            }
        };
        if !self.is_swept.swap(true, SeqCst) {
            tokio::spawn(sweep(Arc::downgrade(self)));
        }
        let opened = slot.opening.clone().await;
        self.has_failed.store(opened.is_err(), SeqCst);
        Ok(Lease {
            connection: opened?,
            slot,
        })
    }

    fn start(
        self: &Arc<Self>,
        key: &Key,
        greeting: Greeting,
        subscriptions: Arc<Subscriptions>,
    ) -> Arc<Slot> {
        let server = self.server.clone();
        let is_for_lists = matches!(key.audience, Audience::Lists(_));
        let is_private =
            server.config.settings.state == State::Session || key.audience != Audience::Any;
        let inbox = Arc::new(Inbox::new(
            server.clone(),
            is_for_lists,
            is_private,
            subscriptions.clone(),
        ));
        let task = AbortOnDropHandle::new(tokio::spawn(open(server, inbox, greeting)));
        let opening = task.map(|opened| opened.map_err(Error::failed)?);
        Arc::new(Slot {
            opening: opening.boxed().shared(),
            subscriptions,
            used_at: Mutex::new(Instant::now()),
            was_called: AtomicBool::new(false),
            users: Mutex::default(),
        })
    }

    fn make_room(&self, slots: &mut HashMap<Key, Arc<Slot>>) -> Result<()> {
        let config = &self.server.config;
        let places = || {
            slots
                .iter()
                .filter(|(key, _)| !matches!(key.audience, Audience::Lists(_)))
        };
        if places().count() < config.max_sessions {
            return Ok(());
        }
        let has_nothing_to_lose =
            |slot: &Slot| config.settings.state == State::None || slot.has_ended();
        let unused = places().filter_map(|(key, slot)| Some((key, slot, idle_time(slot)?)));
        let spare = unused.filter(|(_, slot, idle)| *idle >= DISUSE || has_nothing_to_lose(slot));
        let Some(key) = spare
            .max_by_key(|(.., idle)| *idle)
            .map(|(key, ..)| key.clone())
        else {
            let message = format!(
                "all {} sessions of `{}` are in use",
                config.max_sessions,
                config.name()
            );
            let hint = "try again later, or raise its `max_sessions`";
            return Err(Error::new(ErrorKind::RateLimited, message)
                .hint(hint)
                .not_started());
        };
        slots.remove(&key);
        Ok(())
    }

    /// The connection for this key, if it is up.
    pub fn running(&self, key: &Key) -> Option<Lease> {
        let slot = self.slots.lock().get(key)?.clone();
        let connection = slot.connection()?;
        Some(Lease { slot, connection })
    }

    pub fn has_served(&self, key: &Key, client: &str) -> bool {
        let slots = self.slots.lock();
        slots
            .get(key)
            .is_some_and(|it| !it.has_ended() && it.users.lock().contains(client))
    }

    pub fn holds(&self, key: &Key, lease: &Lease) -> bool {
        self.slots
            .lock()
            .get(key)
            .is_some_and(|it| Arc::ptr_eq(it, &lease.slot))
    }

    /// Gives a connection to a narrower audience. The others get a new one.
    pub fn reassign(&self, from: &Key, to: Key, lease: &Lease) {
        let mut slots = self.slots.lock();
        if slots
            .get(from)
            .is_some_and(|it| Arc::ptr_eq(it, &lease.slot))
        {
            slots.remove(from);
            slots.entry(to).or_insert_with(|| lease.slot.clone());
        }
    }

    /// Stops what ran for this client alone, and returns the rest.
    pub fn release(&self, client: &str) -> Vec<Arc<Slot>> {
        let mut slots = self.slots.lock();
        slots.retain(|key, _| !matches!(&key.audience, Audience::Client(id) if id == client));
        for slot in slots.values() {
            slot.users.lock().remove(client);
        }
        slots.values().cloned().collect()
    }

    pub fn all(&self) -> Vec<Arc<Slot>> {
        self.slots.lock().values().cloned().collect()
    }

    /// Ends every connection, and waits for that.
    pub async fn shut_down(&self) {
        let slots = std::mem::take(&mut *self.slots.lock());
        for connection in slots.into_values().filter_map(|slot| slot.connection()) {
            connection.close();
        }
        self.server.tasks.close();
        self.server.tasks.wait().await;
    }
}

impl Slot {
    pub fn connection(&self) -> Option<Arc<Connection>> {
        self.opened()?.ok().filter(|it| !it.is_closed())
    }

    /// None while it starts.
    fn opened(&self) -> Option<Result<Arc<Connection>>> {
        self.opening.clone().now_or_never()
    }

    fn has_ended(&self) -> bool {
        self.opened()
            .is_some_and(|it| it.ok().is_none_or(|it| it.is_closed()))
    }
}

impl Lease {
    /// Until its first call, they go into the cache too.
    pub async fn lists(&self) -> Result<Arc<Lists>> {
        self.connection
            .lists(!self.slot.was_called.load(SeqCst))
            .await
    }

    pub fn touch(&self) {
        *self.slot.used_at.lock() = Instant::now();
    }
}

/// An adapter that is opened anew must wait for the old one's process, so the limit outlasts both.
fn process_limit(config: &Config) -> Arc<Semaphore> {
    static BY_ADAPTER: Mutex<BTreeMap<PathBuf, Arc<Semaphore>>> = Mutex::new(BTreeMap::new());
    if config.settings.state != State::Files {
        return Arc::new(Semaphore::new(Semaphore::MAX_PERMITS));
    }
    let mut limits = BY_ADAPTER.lock();
    let limit = limits.entry(config.setup.data_dir.clone());
    limit.or_insert_with(|| Arc::new(Semaphore::new(1))).clone()
}

async fn open(
    server: Arc<Server>,
    inbox: Arc<Inbox>,
    greeting: Greeting,
) -> Result<Arc<Connection>> {
    let began = Instant::now();
    let connection = Arc::new(Connection::open(server.clone(), inbox, greeting).await?);
    // Whoever wanted its lists may have given up by now.
    if began.elapsed() > SLOW_START && server.cache.lists(&connection.greeting.variant()).is_none()
    {
        let connection = connection.clone();
        tokio::spawn(async move {
            if let Ok(Ok(_)) = tokio::time::timeout(LINGER, connection.lists(true)).await {
                server.config.setup.host.tools_changed();
            }
        });
    }
    Ok(connection)
}

/// None while anything depends on it.
fn idle_time(slot: &Arc<Slot>) -> Option<Duration> {
    let mut used_at = slot.used_at.lock();
    if Arc::strong_count(slot) > 1 || slot.opened().is_none() {
        *used_at = Instant::now();
        return None;
    }
    slot.subscriptions.is_empty().then(|| used_at.elapsed())
}

async fn sweep(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let Some(pool) = pool.upgrade() else { return };
        let mut slots = pool.slots.lock();
        slots.retain(|_, slot| {
            let limit = match slot.was_called.load(SeqCst) && !slot.has_ended() {
                true => pool.server.config.idle_timeout,
                false => LINGER,
            };
            idle_time(slot).is_none_or(|idle| idle < limit)
        });
        if slots.is_empty() {
            pool.is_swept.store(false, SeqCst);
            return;
        }
    }
}
