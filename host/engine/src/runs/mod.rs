//! Stored runs: work that outlasts the request that started it, and that any process on the same
//! store can poll, follow or cancel. Runs of one session take turns.

mod execute;
mod outage;
mod query;
mod tally;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::execute::{Job, SessionChoice};
pub use self::tally::{Tally, ToolUse};
use crate::router::Route;
use crate::store::Store;
pub use crate::store::{RunFilter, Session};
use crate::workspace::Changes;
use crate::{Engine, lock};

/// The kind of an agent's run.
pub const AGENT: &str = "agent";
/// How often the store is looked at for what other processes have done.
const POLL: Duration = Duration::from_millis(200);
const EXPIRE_EVERY: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Serialize)]
pub struct Run {
    #[serde(rename = "run_id")]
    pub id: String,
    pub session_id: String,
    /// `agent` for an agent's run.
    pub kind: String,
    /// The agent that was asked for by name, or empty.
    #[serde(skip)]
    pub target: String,
    #[serde(rename = "status")]
    pub state: RunState,
    pub prompt: String,
    /// Its place among all runs.
    #[serde(skip)]
    pub position: i64,
    /// Milliseconds since 1970.
    pub created_ms: i64,
    pub updated_ms: i64,
    /// Until it has ended, only the workspace is known.
    #[serde(flatten)]
    pub result: RunResult,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
    /// Its process ended first.
    Interrupted,
}

/// What a run came to. It is stored as JSON, so fields may be added but never changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunResult {
    /// With an error, the text that had been made by then.
    pub answer: String,
    pub error: Option<Error>,
    /// The adapter that did the work.
    pub agent: String,
    pub route: Route,
    pub usage: Usage,
    pub warnings: Vec<String>,
    pub data: Object,
    pub workspace: String,
    pub access: Access,
    /// The agent's own handle on the conversation.
    pub resume: String,
    pub elapsed_ms: i64,
    /// The answer quotes a private page, so no later run gets it as history.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub private: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolUse>,
    /// It worked in a copy of the workspace.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub isolated: bool,
    /// Set if it could write in a Git repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
}

/// This process's share of the runs.
#[derive(Default)]
pub(crate) struct Runs {
    store: OnceCell<Arc<Store>>,
    expiring: OnceCell<()>,
    own: Mutex<HashMap<String, Own>>,
    tasks: TaskTracker,
    /// Ends the runs in progress.
    stop: CancellationToken,
}

struct Own {
    cx: Context,
    /// Spares followers in this process the wait for the next poll.
    news: watch::Sender<()>,
}

impl RunState {
    const ALL: [Self; 6] = [
        Self::Queued,
        Self::Running,
        Self::Completed,
        Self::Failed,
        Self::Cancelled,
        Self::Interrupted,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name() == name)
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// The answer that some events spell out.
pub fn text_of(events: &[Event]) -> String {
    let pieces = events.iter().filter_map(|event| match event {
        Event::Text { text, .. } => Some(text.as_str()),
        _ => None,
    });
    pieces.collect()
}

impl Engine {
    /// Refuses new runs, and waits for those in progress, each of which has its own deadline.
    pub async fn drain(&self) {
        self.0.runs.tasks.close();
        self.0.runs.tasks.wait().await;
    }

    /// How many runs this process is carrying out or has queued.
    pub fn active_runs(&self) -> usize {
        lock(&self.0.runs.own).len()
    }

    /// Whether the store could take a run. None is made just to be checked.
    pub async fn check_store(&self) -> Result<()> {
        match self.existing_store().await? {
            Some(store) => store.ping().await,
            None => Store::check_creatable(&self.settings().store, self.environment()),
        }
    }

    /// As [`Engine::check_store`], and looks for damage in all that is stored.
    pub async fn verify_store(&self) -> Result<()> {
        self.check_store().await?;
        match self.existing_store().await? {
            Some(store) => store.verify().await,
            None => Ok(()),
        }
    }

    pub(crate) async fn stop_runs(&self) {
        self.0.runs.stop.cancel();
        self.drain().await;
        self.close_ledger().await;
        if let Some(store) = self.0.runs.store.get() {
            // A write that waits for another process's lock would keep this one from ending.
            let _ = tokio::time::timeout(Duration::from_secs(1), store.close()).await;
        }
    }

    pub(crate) fn has_store(&self) -> bool {
        self.0.runs.store.initialized() || Store::exists(&self.settings().store, self.environment())
    }

    pub(crate) async fn open_store(&self) -> Result<&Arc<Store>> {
        let open = || async {
            let settings = self.settings();
            Store::open(&settings.store, self.environment())
                .await
                .map(Arc::new)
        };
        // Boxed, so that the futures of its many callers stay small.
        self.0.runs.store.get_or_try_init(|| Box::pin(open())).await
    }

    /// Opens the store on first need, and from then on keeps it clear of old sessions.
    pub async fn store(&self) -> Result<&Arc<Store>> {
        let runs = &self.0.runs;
        let start_expiring = async || {
            self.open_store().await?;
            self.expire_sessions(self.settings().sessions.keep.0)
                .await?;
            let expiring = keep_expiring(self.weak());
            tokio::spawn(runs.stop.clone().run_until_cancelled_owned(expiring));
            Ok::<_, Error>(())
        };
        runs.expiring.get_or_try_init(start_expiring).await?;
        self.open_store().await
    }

    /// The store, unless it would have to be made just to be found empty.
    pub(crate) async fn existing_store(&self) -> Result<Option<&Arc<Store>>> {
        if self.has_store() {
            return self.store().await.map(Some);
        }
        Ok(None)
    }
}

async fn keep_expiring(engine: crate::engine::WeakEngine) {
    while let Some(engine) = engine.after(EXPIRE_EVERY).await {
        if let Err(error) = engine
            .expire_sessions(engine.settings().sessions.keep.0)
            .await
        {
            tracing::warn!("old sessions were not removed: {error}");
        }
    }
}
