use std::any::Any;
use std::ops::Deref;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::Host;
use crate::prelude::*;

/// Longer than any real call, and short enough to add to the clock without overflow.
const FOREVER: Duration = Duration::from_secs(365 * 24 * 3600);

/// Receives a call's events. A slow sink slows the adapter down.
#[async_trait]
pub trait Sink: Send + Sync + 'static {
    /// Takes the next event.
    async fn emit(&self, event: Event);
}

#[async_trait]
impl Sink for tokio::sync::mpsc::Sender<Event> {
    async fn emit(&self, event: Event) {
        // A listener that has left is no reason to fail the call.
        let _ = self.send(event).await;
    }
}

/// One call's caller, rights and deadline, and its way back to the host. It dereferences to the [`Call`].
///
/// When the call is cancelled or runs out of time, the adapter's future is dropped: clean up in
/// `Drop`. Work on other threads can watch [`Context::is_cancelled`].
#[derive(Clone)]
pub struct Context {
    call: Arc<Call>,
    deadline: Instant,
    cancel: CancellationToken,
    sink: Option<Arc<dyn Sink>>,
    host: Option<Arc<dyn Host>>,
}

impl Context {
    /// A context with no deadline, listener or host.
    pub fn new(call: Call) -> Self {
        Self {
            call: Arc::new(call),
            deadline: Instant::now() + FOREVER,
            cancel: CancellationToken::new(),
            sink: None,
            host: None,
        }
    }

    /// The time left.
    pub fn remaining(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Whether nobody wants the result any more.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled() || self.remaining().is_zero()
    }

    /// Cancels this context and those made from it by [`Context::child`].
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Whether anyone listens to events.
    pub fn is_streaming(&self) -> bool {
        self.sink.is_some()
    }

    /// Sends an event, waiting while the listener is behind. Does nothing without one.
    pub async fn emit(&self, event: Event) {
        if let Some(sink) = &self.sink {
            sink.emit(event).await;
        }
    }

    /// Runs `work` until it ends, panics, is cancelled or runs out of time.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let allowed = self.remaining();
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => {
                Err(Error::new(ErrorKind::Cancelled, "the call was cancelled"))
            }
            ended = AssertUnwindSafe(work).catch_unwind() => ended.unwrap_or_else(|_| {
                Err(Error::failed("the adapter panicked").hint("the operator's log has the details"))
            }),
            () = tokio::time::sleep_until(self.deadline) => Err(Error::new(
                ErrorKind::TimedOut,
                format!("no result within {:.1} s", allowed.as_secs_f64()),
            )),
        }
    }

    /// The same call with no listener.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self {
            sink: None,
            ..self.clone()
        }
    }

    /// The same call, which can be cancelled without cancelling this one.
    #[must_use]
    pub fn child(&self) -> Self {
        Self {
            cancel: self.cancel.child_token(),
            ..self.clone()
        }
    }

    /// Brings the deadline forward. It never moves back.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.deadline = self.deadline.min(Instant::now() + timeout.min(FOREVER));
        self
    }

    /// Sets the listener.
    #[must_use]
    pub fn with_sink(mut self, sink: Arc<dyn Sink>) -> Self {
        self.sink = Some(sink);
        self
    }

    /// Sets who answers callbacks.
    #[must_use]
    pub fn with_host(mut self, host: Arc<dyn Host>) -> Self {
        self.host = Some(host);
        self
    }

    /// Changes the [`Call`]. In a callback the host honours only changes that take rights away.
    #[must_use]
    pub fn with_call(mut self, change: impl FnOnce(&mut Call)) -> Self {
        change(Arc::make_mut(&mut self.call));
        self
    }

    /// Who answers callbacks, if it is an `H`.
    #[doc(hidden)]
    pub fn host_as<H: Host>(&self) -> Option<&H> {
        let host: &dyn Any = self.host.as_deref()?;
        host.downcast_ref()
    }

    pub(crate) fn host(&self) -> Result<&Arc<dyn Host>> {
        self.host
            .as_ref()
            .ok_or_else(|| Error::unavailable("this call has no host to call back"))
    }
}

impl Deref for Context {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

impl Call {
    /// Keeps only the rights that a callback also asks for.
    #[doc(hidden)]
    pub fn narrow(&mut self, asked: &Call) {
        self.rights.narrow(&asked.rights);
        self.dry_run |= asked.dry_run;
    }
}
