//! Ends every process that a run has started, and counts the runs that this process is inside.
//!
//! Agents start their tools in process groups of their own, and tools start daemons. So a run's
//! processes are known two ways: by a mark in the environment that they inherit, and by descent,
//! which is noted while it can still be seen.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use crate::reaper::Reaper;

/// Holds the marks of the enclosing runs, separated by commas.
pub(crate) const MARKS: &str = "PONTOON_AGENT_RUNS";

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A process may fork between being seen and being killed, so killing is repeated.
const MOST_ROUNDS: usize = 50;

/// Kills a run's processes when dropped.
pub(crate) struct Tree {
    known: Arc<Mutex<Known>>,
    watcher: tokio::task::JoinHandle<()>,
}

struct Known {
    mark: String,
    /// With each one's start time, since an id may be reused.
    members: HashMap<Pid, u64>,
}

impl Tree {
    pub fn watch(mark: String, root: Option<u32>) -> Self {
        let root = root.map(Pid::from_u32);
        let system = look(ProcessesToUpdate::Some(root.as_slice()));
        let members = system
            .iter()
            .flat_map(System::processes)
            .map(|(id, process)| (*id, process.start_time()))
            .collect();
        // Without one, a kill of Pontoon still ends the process group.
        let mut reaper = Reaper::start(MARKS, &mark).ok();
        let known = Arc::new(Mutex::new(Known { mark, members }));
        let shared = known.clone();
        let watcher = tokio::spawn(async move {
            loop {
                tokio::time::sleep(LOOK_EVERY).await;
                let shared = shared.clone();
                let note = move || {
                    let system = look(ProcessesToUpdate::All)?;
                    let mut known = shared.lock().unwrap_or_else(PoisonError::into_inner);
                    known.update(&system);
                    Some(Vec::from_iter(known.members.keys().copied()))
                };
                if let Ok(Some(members)) = tokio::task::spawn_blocking(note).await
                    && let Some(reaper) = &mut reaper
                {
                    reaper.tell(&members).await;
                }
            }
        });
        Self { known, watcher }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.watcher.abort();
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        for _ in 0..MOST_ROUNDS {
            let Some(system) = look(ProcessesToUpdate::All) else {
                return;
            };
            known.update(&system);
            let members = known.members.keys().filter_map(|id| system.process(*id));
            if members
                .filter(|process| process.status() != ProcessStatus::Zombie && process.kill())
                .count()
                == 0
            {
                return;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Known {
    fn update(&mut self, system: &System) {
        self.members.retain(|id, started| {
            system
                .process(*id)
                .is_some_and(|it| it.start_time() == *started)
        });
        loop {
            let belongs = |process: &Process| {
                process
                    .parent()
                    .is_some_and(|parent| self.members.contains_key(&parent))
                    || marks(process).contains(&self.mark)
            };
            let found = system
                .processes()
                .iter()
                .filter(|(id, it)| !self.members.contains_key(id) && belongs(it));
            let found: Vec<_> = found
                .map(|(id, process)| (*id, process.start_time()))
                .collect();
            if found.is_empty() {
                return;
            }
            self.members.extend(found);
        }
    }
}

/// The marks of the runs that this process is part of. Some agents start their MCP servers with a
/// cleaned environment, so its ancestors are asked too.
pub(crate) fn enclosing_runs() -> Vec<String> {
    let mut next = Some(Pid::from_u32(std::process::id()));
    while let Some(id) = next {
        let system = look(ProcessesToUpdate::Some(&[id]));
        let Some(process) = system.as_ref().and_then(|it| it.process(id)) else {
            break;
        };
        let marks = marks(process);
        if !marks.is_empty() {
            return marks;
        }
        next = process.parent().filter(|parent| *parent != id);
    }
    Vec::new()
}

fn marks(process: &Process) -> Vec<String> {
    let value = process
        .environ()
        .iter()
        .find_map(|entry| entry.to_str()?.strip_prefix(MARKS)?.strip_prefix('='));
    value
        .unwrap_or_default()
        .split(',')
        .filter(|mark| !mark.is_empty())
        .map(str::to_owned)
        .collect()
}

/// None on a system whose processes cannot be listed. There, only the process group is killed.
fn look(which: ProcessesToUpdate<'_>) -> Option<System> {
    let mut system = System::new().ok()?;
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(which, true, details);
    Some(system)
}
