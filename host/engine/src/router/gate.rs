//! A limit on concurrent calls, with a fair and bounded queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use pontoon_plugin_api::{Error, ErrorKind, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The default one has no limit.
#[derive(Clone, Default)]
pub(crate) struct Gate(Option<Limited>);

#[derive(Clone)]
struct Limited {
    size: usize,
    places: Arc<Semaphore>,
    waiting: Arc<AtomicUsize>,
}

/// Frees its place when dropped.
pub(crate) struct Place {
    _permit: Option<OwnedSemaphorePermit>,
}

/// Counts a waiter until it is dropped.
struct Ticket<'a>(&'a AtomicUsize);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Gate {
    /// This same gate if its size is right, so that calls in progress still count.
    pub fn resized(&self, size: Option<usize>) -> Self {
        let size = size.map(|size| size.clamp(1, Semaphore::MAX_PERMITS));
        if self.0.as_ref().map(|it| it.size) == size {
            return self.clone();
        }
        Self(size.map(|size| Limited {
            size,
            places: Arc::new(Semaphore::new(size)),
            waiting: Arc::default(),
        }))
    }

    pub fn try_enter(&self) -> Option<Place> {
        let permit = match &self.0 {
            Some(limited) => Some(limited.places.clone().try_acquire_owned().ok()?),
            None => None,
        };
        Some(Place { _permit: permit })
    }

    /// Waits for a place, unless `longest_queue` others already do.
    pub async fn enter(&self, longest_queue: usize) -> Result<Place> {
        let limited = match (self.try_enter(), &self.0) {
            (None, Some(limited)) => limited,
            (place, _) => return Ok(place.unwrap_or(Place { _permit: None })),
        };
        let ahead = limited.waiting.fetch_add(1, Relaxed);
        let _ticket = Ticket(&limited.waiting);
        if ahead >= longest_queue {
            return Err(busy(longest_queue));
        }
        Ok(Place {
            _permit: limited.places.clone().acquire_owned().await.ok(),
        })
    }
}

pub(crate) fn busy(longest_queue: usize) -> Error {
    let message = format!("Pontoon is busy: {longest_queue} calls are already waiting");
    Error::new(ErrorKind::RateLimited, message)
        .hint("try again soon, or raise `limits.waiting_runs`")
        .retry_after(Duration::from_secs(1))
        .not_started()
}

/// Whether Pontoon itself refused a call for want of room, as opposed to a server that it asked.
pub fn is_overload(error: &Error) -> bool {
    error.kind == ErrorKind::RateLimited && error.not_started && error.status.is_none()
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_full_queue_refuses_at_once_and_a_freed_place_goes_to_the_waiter() {
        let gate = Gate::default().resized(Some(1));
        let first = gate.enter(1).await.unwrap();
        let mut second = Box::pin(gate.enter(1));
        assert!((&mut second).now_or_never().is_none());
        assert_eq!(
            gate.enter(1).await.err().unwrap().kind,
            ErrorKind::RateLimited
        );
        drop(first);
        assert!(gate.try_enter().is_none());
        assert!(second.await.is_ok());
    }
}
