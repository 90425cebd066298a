use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use pontoon_plugin_api::{Call, Context, Plugin, Rights};
use tokio::sync::watch;

use crate::plugins::{Folders, ServerFolder};
use crate::{Catalog, Settings, instances};

/// A client that falls this far behind misses notifications.
const NOTICE_BACKLOG: usize = 1024;
const REOPEN_EVERY: Duration = Duration::from_secs(2);

/// What the program around the engine decides, as opposed to the operator.
#[derive(Clone, Default)]
pub struct Environment {
    /// The plugins that are linked in.
    pub bundled: Vec<Plugin>,
    /// What relative paths in the settings start from.
    pub base_dir: PathBuf,
    pub data_dir: PathBuf,
    pub cache_dir: PathBuf,
    /// Whether the process stays up, so that plugins are watched and restarted.
    pub serving: bool,
    /// The program that answers to `plugin host-library FILE`: the `pontoon` binary itself.
    pub helper: PathBuf,
    /// The host's own tool names, which no plugin may take.
    pub reserved_tools: Vec<String>,
}

/// An environment, and how plugin folders are started in it.
#[derive(Clone)]
pub struct Hosting {
    pub environment: Environment,
    /// Makes a plugin of a folder whose manifest names an MCP server.
    pub wrap_server: Option<fn(ServerFolder) -> pontoon_plugin_api::Result<Plugin>>,
    /// A plugin that is known from an earlier run is started only when it is used.
    pub defers_plugins: bool,
    /// The files and folders of the settings, which are kept from confined plugins.
    pub settings_paths: Vec<PathBuf>,
}

impl From<Environment> for Hosting {
    fn from(environment: Environment) -> Self {
        Self {
            environment,
            wrap_server: None,
            defers_plugins: false,
            settings_paths: Vec::new(),
        }
    }
}

/// Who a request comes from.
#[derive(Debug, Clone)]
pub struct Caller {
    /// Owns the sessions and runs that it starts.
    pub name: String,
    /// The edge that it came by, for logs: `cli`, `mcp`, `http`.
    pub actor: String,
    pub rights: Rights,
}

/// How far an adapter's background work, such as indexing, has come.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Work {
    pub message: String,
    pub done: u64,
    pub total: u64,
}

/// A cheap handle to the running host.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub hosting: Hosting,
    /// The settings last given. The catalog has those that are in force.
    pub latest_settings: ArcSwap<Settings>,
    pub catalog: ArcSwap<Catalog>,
    pub folders: Folders,
    pub metrics: crate::metrics::Metrics,
    pub runs: crate::runs::Runs,
    pub ledger: crate::usage::Ledger,
    pub states: crate::runtimes::StateMemory,
    pub tool_names: crate::tools::NameRegistry,
    /// By adapter, why it last failed to list its tools, so that the log says it once.
    pub listing_failures: std::sync::Mutex<std::collections::HashMap<String, String>>,
    pub client_notices: tokio::sync::broadcast::Sender<Arc<crate::ClientNotice>>,
    /// False until every plugin has had its first try, and again after shutdown.
    running: AtomicBool,
    pub rebuilding: tokio::sync::Mutex<()>,
    pub changes: watch::Sender<()>,
    pub work: watch::Sender<BTreeMap<String, Work>>,
}

/// For background tasks, which must not keep the engine alive.
#[derive(Clone)]
pub(crate) struct WeakEngine(Weak<Shared>);

impl Engine {
    /// Loads the plugins and opens their adapters. What fails is reported in the catalog, and the
    /// rest serves.
    pub async fn start(settings: Settings, hosting: impl Into<Hosting>) -> Self {
        let engine = Self(Arc::new(Shared {
            hosting: hosting.into(),
            latest_settings: ArcSwap::default(),
            catalog: ArcSwap::default(),
            folders: Folders::default(),
            metrics: Default::default(),
            runs: Default::default(),
            ledger: Default::default(),
            states: Default::default(),
            tool_names: Default::default(),
            listing_failures: Default::default(),
            client_notices: tokio::sync::broadcast::Sender::new(NOTICE_BACKLOG),
            running: AtomicBool::new(false),
            rebuilding: tokio::sync::Mutex::default(),
            changes: watch::Sender::new(()),
            work: watch::Sender::default(),
        }));
        engine.start_ledger();
        engine.apply(settings).await;
        if engine.environment().serving {
            tokio::spawn(crate::probe::probe_the_unreachable(engine.weak()));
            tokio::spawn(engine.weak().keep_reopening());
        }
        engine
    }

    /// Takes new settings. Adapters that they do not touch stay open, and calls in progress finish
    /// on the adapters that they started with.
    pub async fn apply(&self, settings: Settings) {
        self.0.latest_settings.store(Arc::new(settings));
        self.0.folders.sync(self).await;
        self.0.running.store(true, SeqCst);
        self.rebuild().await;
    }

    /// What is loaded and open now.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.0.catalog.load_full()
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.0.catalog.load().settings.clone()
    }

    pub fn environment(&self) -> &Environment {
        &self.0.hosting.environment
    }

    /// Fires when the catalog or a list of tools has changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// The background work in progress, by adapter.
    pub fn work(&self) -> watch::Receiver<BTreeMap<String, Work>> {
        self.0.work.subscribe()
    }

    /// Starts a request. Each call under it adds its own deadline.
    pub fn context(&self, caller: &Caller) -> Context {
        let call = Call::new()
            .trace_id(new_id())
            .caller(&caller.name)
            .actor(&caller.actor)
            .rights(caller.rights.clone());
        Context::new(call)
    }

    /// Interrupts the runs, closes every adapter, and gives plugin processes a moment to end by themselves.
    pub async fn shutdown(&self) {
        self.stop_runs().await;
        let _rebuilding = self.0.rebuilding.lock().await;
        self.0.running.store(false, SeqCst);
        self.shut_down_tools().await;
        self.0.catalog.store(Arc::default());
        self.0.folders.shutdown().await;
    }

    pub(crate) async fn rebuild(&self) {
        let _rebuilding = self.0.rebuilding.lock().await;
        if !self.0.running.load(SeqCst) {
            return;
        }
        let catalog = instances::build(self, false).await;
        self.0.catalog.store(Arc::new(catalog));
        self.0.changes.send_replace(());
    }

    /// Tries again the adapters that were unavailable, such as a wiki whose disk was not mounted.
    async fn reopen(&self) {
        let _rebuilding = self.0.rebuilding.lock().await;
        let old = self.catalog();
        // New settings bring a rebuild of their own.
        let is_current = Arc::ptr_eq(&old.settings, &self.0.latest_settings.load());
        if !is_current || !old.problems.iter().any(|it| it.is_temporary) {
            return;
        }
        let catalog = instances::build(self, true).await;
        if catalog.problems != old.problems {
            self.0.catalog.store(Arc::new(catalog));
            self.0.changes.send_replace(());
        }
    }

    pub(crate) fn weak(&self) -> WeakEngine {
        WeakEngine(Arc::downgrade(&self.0))
    }
}

impl WeakEngine {
    pub fn upgrade(&self) -> Option<Engine> {
        self.0.upgrade().map(Engine)
    }

    /// Waits, and then gives the engine unless it is gone.
    pub async fn after(&self, pause: Duration) -> Option<Engine> {
        tokio::time::sleep(pause).await;
        self.upgrade()
    }

    async fn keep_reopening(self) {
        while let Some(engine) = self.after(REOPEN_EVERY).await {
            engine.reopen().await;
        }
    }
}

/// The context of a call that no client asked for. `caller` is [`HOST`](crate::access::HOST), or an
/// adapter.
pub(crate) fn background_context(caller: &str, actor: &str) -> Context {
    Context::new(Call::new().trace_id(new_id()).caller(caller).actor(actor))
}

/// A random UUID, made without a system call.
pub fn new_id() -> String {
    uuid::Builder::from_random_bytes(rand::random())
        .into_uuid()
        .to_string()
}
