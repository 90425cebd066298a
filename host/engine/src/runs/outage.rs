//! Carries a run, and those who follow it, over a short absence of the database.

use std::time::{Duration, Instant};

use pontoon_plugin_api::{ErrorKind, Result};

use super::POLL;
use crate::store::Store;

/// How long the store is worth waiting for. After a lease, the runs in it are given up anyway.
pub(super) fn tolerated(store: &Store) -> Duration {
    if store.is_shared() {
        store.lease()
    } else {
        Duration::ZERO
    }
}

/// Tries again while the store is unavailable, so `attempt` must be safe to repeat.
pub(super) async fn retry<T, F: Future<Output = Result<T>>>(
    timeout: Duration,
    attempt: impl Fn() -> F,
) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(error) if error.kind == ErrorKind::Unavailable && started.elapsed() < timeout => {}
            outcome => return outcome,
        }
        tokio::time::sleep(POLL).await;
    }
}
