//! Keeps one supervisor for each plugin in the plugin folders.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::supervisor::{DesiredState, Supervisor};
use super::{Candidate, Loaded, PluginStatus, State};
use crate::engine::WeakEngine;
use crate::{Engine, Environment, Settings, lock};

/// Looking costs a few `stat` calls, and works on every file system and for a folder that does not
/// exist yet. A change counts once two looks agree, so a file is not started while it is copied.
const LOOK_EVERY: Duration = Duration::from_millis(150);

#[derive(Default)]
pub(crate) struct Folders {
    supervisors: Mutex<BTreeMap<PathBuf, Supervisor>>,
    bundled: OnceLock<Vec<Arc<Loaded>>>,
    is_watched: AtomicBool,
    stopped: CancellationToken,
}

impl Folders {
    /// Starts what the settings call for, and waits until each has served or failed.
    pub async fn sync(&self, engine: &Engine) {
        let settings = engine.0.latest_settings.load_full();
        let found = look(&settings, engine.environment());
        self.follow(engine, &found, &found);
        let settling: Vec<_> = lock(&self.supervisors)
            .values()
            .map(Supervisor::settled)
            .collect();
        join_all(settling).await;
        if engine.environment().serving && !self.is_watched.swap(true, Relaxed) {
            let watching = watch(engine.weak(), found);
            tokio::spawn(self.stopped.clone().run_until_cancelled_owned(watching));
        }
    }

    /// The plugins whose adapters may be opened, and the status of all. A file takes the place of
    /// a bundled plugin of the same name.
    pub fn snapshot(
        &self,
        environment: &Environment,
        settings: &Settings,
    ) -> (Vec<Arc<Loaded>>, Vec<PluginStatus>) {
        let (mut in_use, mut statuses) = (Vec::new(), Vec::<PluginStatus>::new());
        let mut files: Vec<_> = lock(&self.supervisors)
            .values()
            .map(Supervisor::snapshot)
            .collect();
        // Of two with one name, that in the folder named first serves; `--plugins` comes first.
        files.sort_by_key(|(_, status)| {
            let folder = status.path.as_ref().and_then(|path| path.parent());
            settings
                .plugin_dirs
                .iter()
                .position(|named| Some(named.as_path()) == folder)
        });
        for (loaded, mut status) in files {
            let twin = statuses
                .iter()
                .find(|other| other.in_use && other.name == status.name);
            match (loaded, twin.and_then(|twin| twin.path.as_ref())) {
                (Some(_), Some(twin)) => {
                    status.state = State::Failed;
                    status.last_error = Some(format!(
                        "{} is a plugin of the same name; remove one",
                        twin.display()
                    ));
                }
                (loaded, _) => {
                    status.in_use = loaded.is_some();
                    in_use.extend(loaded);
                }
            }
            statuses.push(status);
        }
        let link = |plugin| Arc::new(Loaded::linked(plugin));
        for loaded in self
            .bundled
            .get_or_init(|| environment.bundled.iter().cloned().map(link).collect())
        {
            let mut status = PluginStatus::of(loaded);
            let is_replaced = statuses
                .iter()
                .any(|file| file.in_use && file.name == status.name);
            if is_replaced || is_confined(&status.name, settings) {
                continue;
            }
            status.in_use = settings
                .plugins
                .get(&status.name)
                .is_none_or(|own| own.enabled);
            if status.in_use {
                in_use.push(loaded.clone());
            } else {
                status.state = State::Disabled;
            }
            statuses.push(status);
        }
        statuses.sort_by(|a, b| a.name.cmp(&b.name));
        (in_use, statuses)
    }

    pub async fn shutdown(&self) {
        self.stopped.cancel();
        let supervisors = std::mem::take(&mut *lock(&self.supervisors));
        let loaded: Vec<_> = supervisors
            .into_values()
            .filter_map(|it| it.snapshot().0)
            .collect();
        join_all(loaded.iter().map(|loaded| loaded.stop())).await;
    }

    /// Acts on what is the same in two looks. Returns whether a plugin was removed.
    fn follow(&self, engine: &Engine, before: &[Candidate], now: &[Candidate]) -> bool {
        let settings = engine.0.latest_settings.load_full();
        let mut supervisors = lock(&self.supervisors);
        if self.stopped.is_cancelled() {
            return false;
        }
        for candidate in now.iter().filter(|candidate| before.contains(candidate)) {
            match supervisors.get(&candidate.path) {
                Some(supervisor) => supervisor.update(candidate, &settings),
                None => drop(supervisors.insert(
                    candidate.path.clone(),
                    Supervisor::start(engine, DesiredState::new(candidate, &settings)),
                )),
            }
        }
        // An editor may remove a file just before it writes the new one.
        let count = supervisors.len();
        supervisors.retain(|path, _| before.iter().chain(now).any(|seen| seen.path == *path));
        supervisors.len() < count
    }
}

/// The files, and the bundled plugins that must run in a child.
fn look(settings: &Settings, environment: &Environment) -> Vec<Candidate> {
    let folders = settings.plugin_dirs.iter();
    let mut found: Vec<_> = folders
        .flat_map(|folder| Candidate::all_in(folder).unwrap_or_default())
        .collect();
    for name in environment.bundled.iter().map(|it| &it.manifest().name) {
        if is_confined(name, settings) && found.iter().all(|file| file.name != *name) {
            found.push(Candidate::bundled(name, &environment.helper));
        }
    }
    found
}

fn is_confined(name: &str, settings: &Settings) -> bool {
    settings
        .plugins
        .get(name)
        .is_some_and(|own| own.permissions.is_some())
}

async fn watch(engine: WeakEngine, mut before: Vec<Candidate>) {
    while let Some(engine) = engine.after(LOOK_EVERY).await {
        let settings = engine.0.latest_settings.load_full();
        let own = engine.clone();
        let looking = move || look(&settings, own.environment());
        let Ok(now) = tokio::task::spawn_blocking(looking).await else {
            return;
        };
        if engine.0.folders.follow(&engine, &before, &now) {
            engine.rebuild().await;
        }
        before = now;
    }
}
