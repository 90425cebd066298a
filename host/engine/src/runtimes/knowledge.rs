//! What a runtime's server has said of its model, and what calls have shown.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pontoon_plugin_api::prelude::*;

use crate::{Instance, lock};

/// A server may be given another context size without ever being seen to go away.
const KEEP: Duration = Duration::from_secs(3600);

pub(crate) struct Knowledge {
    state: Mutex<State>,
    /// Held while the server is asked. It has the latest failure, and when that ended.
    asking: tokio::sync::Mutex<Option<(Instant, Error)>>,
    has_answered: AtomicBool,
}

struct State {
    info: Arc<RuntimeInfo>,
    /// None if the server should be asked.
    described_at: Option<Instant>,
}

impl Knowledge {
    pub fn new(offered: Option<&RuntimeInfo>) -> Self {
        Self {
            state: Mutex::new(State {
                info: Arc::new(offered.cloned().unwrap_or_default()),
                described_at: None,
            }),
            asking: Default::default(),
            has_answered: AtomicBool::new(false),
        }
    }

    fn is_fresh(&self) -> bool {
        lock(&self.state)
            .described_at
            .is_some_and(|at| at.elapsed() < KEEP)
    }
}

impl Instance {
    /// As `runtime_info`, with all that has been found out since it was opened.
    pub fn model_info(&self) -> Arc<RuntimeInfo> {
        lock(&self.opened.knowledge.state).info.clone()
    }

    /// Awaits `asking` unless the answer is known. Calls that wait together share its result.
    pub(crate) async fn describe_by(
        &self,
        asking: impl Future<Output = Result<RuntimeInfo>>,
    ) -> Result<()> {
        let (knowledge, since) = (&self.opened.knowledge, Instant::now());
        let Some(offered) = self.runtime_info().filter(|_| !knowledge.is_fresh()) else {
            return Ok(());
        };
        let mut failure = knowledge.asking.lock().await;
        let info = match &*failure {
            _ if knowledge.is_fresh() => return Ok(()),
            Some((ended, error)) if *ended > since => return Err(error.clone()),
            _ if offered.provisional => asking.await,
            _ => Ok(offered.clone()),
        };
        let info = info.inspect_err(|error| *failure = Some((Instant::now(), error.clone())))?;
        let state = &mut *lock(&knowledge.state);
        if offered.model.is_empty() && info.model != state.info.model {
            let (name, model) = (&self.name, &info.model);
            tracing::warn!(
                "`{name}` has no `model` in its settings, so it uses `{model}` from its server's list"
            );
        }
        state.described_at = (!info.provisional).then(Instant::now);
        state.info = Arc::new(info);
        Ok(())
    }

    /// A server that is away may come back with another model, or another context.
    pub(crate) fn forget_if_gone(&self, error: &Error) {
        if error.is_unreachable() || error.status == Some(404) {
            lock(&self.opened.knowledge.state).described_at = None;
        }
    }

    pub(crate) fn limit_context(&self, size: Option<u32>) {
        if let Some(size) = size {
            let state = &mut *lock(&self.opened.knowledge.state);
            let known = &mut Arc::make_mut(&mut state.info).context_tokens;
            *known = Some(known.map_or(size, |it| it.min(size)));
        }
    }

    pub(crate) fn note_answer(&self) {
        self.opened.knowledge.has_answered.store(true, Relaxed);
    }

    pub fn has_answered(&self) -> bool {
        self.opened.knowledge.has_answered.load(Relaxed)
    }
}
