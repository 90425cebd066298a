//! Limits on concurrent calls, each with a fair and bounded queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::{poll_immediate, select_ok};
use pontoon_plugin_api::{Error, ErrorKind, Event, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Purpose, Request};
use crate::router::Attempts;
use crate::{Engine, Kind, Settings};

/// A permit under `agents.max_concurrent` or `routing.max_concurrent`.
pub(super) async fn overall(engine: &Engine, request: Request<'_>) -> Result<Option<Permit>> {
    // A callback works for a call that already has a permit, and must not wait behind it.
    if request.purpose != Purpose::Work || request.cx.depth > 0 {
        return Ok(None);
    }
    // The catalog is not held while waiting, since it keeps replaced plugins alive.
    let (limit, queue_limit) = {
        let catalog = engine.catalog();
        let limit = match request.target.kind() {
            Kind::Agent => &catalog.agent_limit,
            _ => &catalog.limit,
        };
        (limit.clone(), catalog.settings.limits.waiting_runs)
    };
    wait(request, limit.acquire(queue_limit)).await.map(Some)
}

/// The position of the first remaining adapter that is under its own limit, and its permit. If all
/// are full, the first to finish a call.
pub(super) async fn first_free(
    request: Request<'_>,
    attempts: &Attempts<'_>,
    settings: &Settings,
) -> Result<(usize, Option<Permit>)> {
    // A tool that calls a sibling back would otherwise wait for its own permit.
    let is_nested_tool = request.target.kind() == Kind::Tools && request.cx.depth > 0;
    if is_nested_tool || !request.purpose.is_load() {
        return Ok((0, None));
    }
    let (mut waits, queue_limit) = (Vec::new(), settings.limits.waiting_runs);
    for (turn, instance) in attempts.remaining().enumerate() {
        if let Some(permit) = instance.limit.try_acquire() {
            return Ok((turn, Some(permit)));
        }
        waits.push(Box::pin(async move {
            Ok((turn, Some(instance.limit.acquire(queue_limit).await?)))
        }));
    }
    Ok(wait(request, select_ok(waits)).await?.0)
}

/// An agent may hold its permit for minutes, so whoever waits for one is told.
async fn wait<T>(request: Request<'_>, permit: impl Future<Output = Result<T>>) -> Result<T> {
    let mut permit = std::pin::pin!(request.cx.guard(permit));
    if let Some(ready) = poll_immediate(&mut permit).await {
        return ready;
    }
    if request.target.kind() == Kind::Agent {
        let waiting = Event::progress("Waiting for a free place");
        request.cx.emit(waiting).await;
    }
    permit.await
}

#[derive(Clone)]
pub(crate) struct ConcurrencyLimit {
    size: usize,
    permits: Arc<Semaphore>,
    waiting: Arc<AtomicUsize>,
}

/// Lets one call run, until it is dropped.
type Permit = OwnedSemaphorePermit;

/// Counts a waiter until it is dropped.
struct Waiter<'a>(&'a AtomicUsize);

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Default for ConcurrencyLimit {
    /// One that is never reached.
    fn default() -> Self {
        Self::new(Semaphore::MAX_PERMITS)
    }
}

impl ConcurrencyLimit {
    fn new(size: usize) -> Self {
        Self {
            size,
            permits: Arc::new(Semaphore::new(size)),
            waiting: Arc::default(),
        }
    }

    /// This same limit if its size is right, so that calls in progress still count.
    pub fn resized(&self, size: Option<usize>) -> Self {
        match size.unwrap_or(usize::MAX).clamp(1, Semaphore::MAX_PERMITS) {
            size if size == self.size => self.clone(),
            size => Self::new(size),
        }
    }

    pub fn try_acquire(&self) -> Option<Permit> {
        self.permits.clone().try_acquire_owned().ok()
    }

    /// Waits for a permit, unless `queue_limit` others already do.
    pub async fn acquire(&self, queue_limit: usize) -> Result<Permit> {
        if let Some(permit) = self.try_acquire() {
            return Ok(permit);
        }
        let ahead = self.waiting.fetch_add(1, Relaxed);
        let _waiter = Waiter(&self.waiting);
        if ahead >= queue_limit {
            return Err(busy(queue_limit));
        }
        let permit = self.permits.clone().acquire_owned().await;
        permit.map_err(Error::failed)
    }
}

pub(crate) fn busy(queue_limit: usize) -> Error {
    let message = format!("Pontoon is busy: {queue_limit} calls are already waiting");
    Error::new(ErrorKind::RateLimited, message)
        .hint("try again soon, or raise `limits.waiting_runs`")
        .retry_after(Duration::from_secs(1))
        .not_started()
}

/// Whether Pontoon itself refused a call because it is at a limit, as opposed to a server that it asked.
pub fn is_overload(error: &Error) -> bool {
    error.kind == ErrorKind::RateLimited && error.not_started && error.status.is_none()
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_full_queue_refuses_at_once_and_a_freed_permit_goes_to_the_waiter() {
        let limit = ConcurrencyLimit::default().resized(Some(1));
        let first = limit.acquire(1).await.unwrap();
        let mut second = Box::pin(limit.acquire(1));
        assert!((&mut second).now_or_never().is_none());
        assert_eq!(
            limit.acquire(1).await.err().unwrap().kind,
            ErrorKind::RateLimited
        );
        drop(first);
        assert!(limit.try_acquire().is_none());
        assert!(second.await.is_ok());
    }
}
