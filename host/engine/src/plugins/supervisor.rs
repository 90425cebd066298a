//! Looks after one plugin file: starts each version of it, and restarts one that dies or hangs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pontoon_plugin_api::pipe::Peer;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::candidate::Shape;
use super::deferred::launch_when_used;
use super::launch::launch;
use super::sandbox::{Demands, Reach};
use super::{Candidate, Loaded, PluginStatus, State, Trust};
use crate::engine::WeakEngine;
use crate::settings::PluginSettings;
use crate::{Engine, Settings};

/// The wait before the first restart. It doubles with each crash in a row.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// This many crashes in a row park a plugin.
const MOST_CRASHES: u32 = 5;
/// A plugin that has run this long starts its count afresh.
const STEADY: Duration = Duration::from_secs(60);
/// How long a plugin may leave a ping unanswered, after a call to it was given up.
const PING_TIMEOUT: Duration = Duration::from_secs(5);

/// What should be running.
#[derive(Clone, PartialEq)]
pub(super) struct DesiredState {
    candidate: Candidate,
    own: PluginSettings,
    demands: Demands,
    /// What its sandbox should hold, as of the last time that the running one held something else.
    reach: Option<Reach>,
}

impl DesiredState {
    pub fn new(candidate: &Candidate, settings: &Settings) -> Self {
        Self {
            candidate: candidate.clone(),
            own: settings
                .plugins
                .get(&candidate.name)
                .cloned()
                .unwrap_or_default(),
            demands: Demands::of(&candidate.name, settings),
            reach: None,
        }
    }
}

pub(super) struct Supervisor {
    updates: watch::Sender<DesiredState>,
    slot: watch::Receiver<Slot>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Slot {
    /// Kept after it has died, so that calls to its adapters say why they fail.
    loaded: Option<Arc<Loaded>>,
    state: State,
    restarts: u32,
    last_error: Option<String>,
    /// The last desired state that has been tried.
    tried: Option<DesiredState>,
}

impl Supervisor {
    pub fn start(engine: &Engine, desired: DesiredState) -> Self {
        let slot = Slot {
            loaded: None,
            state: State::Starting,
            restarts: 0,
            last_error: None,
            tried: None,
        };
        let ((updates, given), (slots, slot)) = (watch::channel(desired), watch::channel(slot));
        let task = Task {
            engine: engine.weak(),
            slot: slots,
            crashes: 0,
            since: Instant::now(),
        };
        Self {
            updates,
            slot,
            _task: AbortOnDropHandle::new(tokio::spawn(task.run(given))),
        }
    }

    pub fn update(&self, candidate: &Candidate, settings: &Settings) {
        let loaded = self.slot.borrow().loaded.clone();
        let changed = loaded.and_then(|it| it.confined.as_ref()?.changed_reach(settings));
        let reach = changed.or_else(|| self.updates.borrow().reach.clone());
        let desired = DesiredState {
            reach,
            ..DesiredState::new(candidate, settings)
        };
        self.updates
            .send_if_modified(|current| std::mem::replace(current, desired.clone()) != desired);
    }

    /// Waits until the latest desired state has been tried.
    pub fn settled(&self) -> impl Future<Output = ()> + use<> {
        let (mut slot, updates) = (self.slot.clone(), self.updates.subscribe());
        async move {
            let _ = slot
                .wait_for(|slot| slot.tried.as_ref() == Some(&updates.borrow()))
                .await;
        }
    }

    pub fn snapshot(&self) -> (Option<Arc<Loaded>>, PluginStatus) {
        let (slot, desired) = (self.slot.borrow().clone(), self.updates.borrow().clone());
        let unloaded = || {
            PluginStatus::new(
                &desired.candidate.name,
                desired.candidate.form(desired.own.isolate),
                slot.state,
            )
        };
        let status = PluginStatus {
            state: slot.state,
            restarts: slot.restarts,
            last_error: slot.last_error,
            path: Some(desired.candidate.path.clone())
                .filter(|_| desired.candidate.shape != Shape::Bundled),
            ..slot
                .loaded
                .as_deref()
                .map_or_else(unloaded, PluginStatus::of)
        };
        (slot.loaded, status)
    }
}

struct Task {
    engine: WeakEngine,
    slot: watch::Sender<Slot>,
    crashes: u32,
    since: Instant,
}

impl Task {
    async fn run(mut self, mut updates: watch::Receiver<DesiredState>) {
        loop {
            let desired = updates.borrow_and_update().clone();
            // A newer file ends whatever was being done about the older.
            tokio::select! {
                () = self.reconcile(desired) => if updates.changed().await.is_err() { return },
                changed = updates.changed() => if changed.is_err() { return },
            }
        }
    }

    /// Returns when there is nothing more to do until the desired state changes.
    async fn reconcile(&mut self, desired: DesiredState) {
        let name = &desired.candidate.name;
        self.crashes = 0;
        if !desired.own.enabled {
            return self.publish(|slot| {
                (slot.loaded, slot.state, slot.tried) = (None, State::Disabled, Some(desired));
            });
        }
        let launched = self.launch(&desired).await;
        let is_allowed =
            |old: &Arc<Loaded>| old.demands == desired.demands || old.deferred.is_some();
        let old = self.slot.borrow().loaded.clone().filter(is_allowed);
        let stays = old.is_some() && self.slot.borrow().state == State::Ready;
        if let Err(reason) = &launched {
            let outcome = if stays {
                "was not replaced, and its old version still serves"
            } else {
                "is not loaded"
            };
            tracing::warn!(
                "plugin `{name}` ({}) {outcome}: {reason}",
                desired.candidate.path.display()
            );
        }
        self.publish(|slot| {
            slot.tried = Some(desired.clone());
            match launched {
                Ok(loaded) => {
                    (slot.loaded, slot.state, slot.last_error) = (Some(loaded), State::Ready, None)
                }
                Err(reason) => {
                    slot.last_error = Some(reason);
                    if !stays {
                        (slot.loaded, slot.state) = (old, State::Failed);
                    }
                }
            }
        });
        while let Some(reason) = self.death(name).await {
            self.restart(&desired, reason).await;
        }
    }

    async fn launch(&mut self, desired: &DesiredState) -> Result<Arc<Loaded>, String> {
        let engine = self.engine.upgrade().ok_or("the host has stopped")?;
        let (settings, hosting) = (engine.0.latest_settings.load_full(), &engine.0.hosting);
        let loaded = match hosting.defers_plugins {
            true => launch_when_used(&desired.candidate, settings, hosting).await,
            false => launch(&desired.candidate, &settings, hosting).await,
        };
        let loaded = loaded.map_err(|error| error.to_string())?;
        let manifest = loaded.plugin.manifest();
        let title = format!("`{}` {}", manifest.name, manifest.version);
        let trust = match loaded.trust {
            _ if loaded.deferred.is_some() => "",
            Trust::Confined => ", confined",
            Trust::Unconfined => ", unconfined: it has all your rights",
            Trust::BuiltIn | Trust::Remote => "",
        };
        tracing::info!("plugin {} is loaded{trust}", title.trim_end());
        self.since = Instant::now();
        Ok(Arc::new(loaded))
    }

    /// Waits for the serving version to die or hang. None if there is no such version.
    async fn death(&self, name: &str) -> Option<String> {
        let slot = self.slot.borrow().clone();
        let loaded = slot.loaded.filter(|_| slot.state == State::Ready)?;
        let peer = loaded.link.as_ref()?.peer();
        let reason = tokio::select! {
            reason = peer.closed() => reason,
            () = hang(peer) => {
                peer.close("the plugin stopped answering");
                peer.closed().await
            }
        };
        // The host itself closed it, and is about to drop this task.
        if reason == super::STOPPED {
            return None;
        }
        let stderr = loaded
            .process
            .as_ref()
            .map(|process| process.stderr())
            .unwrap_or_default();
        match stderr.as_slice() {
            [] => tracing::warn!("`{name}`: {reason}"),
            lines => tracing::warn!(
                "`{name}`: {reason}; its last lines on standard error:\n{}",
                lines.join("\n")
            ),
        }
        Some(reason)
    }

    async fn restart(&mut self, desired: &DesiredState, mut reason: String) {
        if self.since.elapsed() >= STEADY {
            self.crashes = 0;
        }
        loop {
            self.crashes += 1;
            if self.crashes >= MOST_CRASHES {
                let error = format!(
                    "parked after {MOST_CRASHES} crashes in a row; the last: {reason}; mend or touch its file to start it again"
                );
                tracing::error!("plugin `{}` is {error}", desired.candidate.name);
                return self
                    .publish(|slot| (slot.state, slot.last_error) = (State::Parked, Some(error)));
            }
            self.publish(|slot| (slot.state, slot.last_error) = (State::Restarting, Some(reason)));
            tokio::time::sleep(FIRST_PAUSE * 2_u32.pow(self.crashes - 1)).await;
            match self.launch(desired).await {
                Ok(loaded) => {
                    return self.publish(|slot| {
                        (slot.loaded, slot.state) = (Some(loaded), State::Ready);
                        slot.restarts += 1;
                    });
                }
                Err(again) => reason = again,
            }
        }
    }

    /// The rebuild is a task of its own, so that a new desired state cannot cut it short.
    fn publish(&self, change: impl FnOnce(&mut Slot)) {
        self.slot.send_modify(change);
        if let Some(engine) = self.engine.upgrade() {
            tokio::spawn(async move { engine.rebuild().await });
        }
    }
}

async fn hang(peer: &Peer) {
    loop {
        peer.abandoned().await;
        if tokio::time::timeout(PING_TIMEOUT, peer.ping())
            .await
            .is_err()
        {
            return;
        }
    }
}
