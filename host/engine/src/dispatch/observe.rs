//! What the host records of one attempt: a span, metrics, and the adapter's health.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pontoon_plugin_api::Sink;
use pontoon_plugin_api::prelude::*;
use tracing::Span;

use super::{Purpose, Request};
use crate::callbacks::Callbacks;
use crate::metrics::{Meter, status_label};
use crate::router::{ActiveCall, RouteRequest, is_adapters_fault};
use crate::{Engine, Instance, Kind, Settings};

pub(super) struct Observation<'a> {
    request: Request<'a>,
    span: Span,
    /// None for a probe, which is no load.
    meter: Option<Meter<'a>>,
    /// Set for work.
    active: Option<ActiveCall<'a>>,
    listener: Option<Arc<Listener>>,
}

impl<'a> Observation<'a> {
    pub fn begin(
        engine: &'a Engine,
        request: Request<'a>,
        instance: &'a Instance,
        route: &RouteRequest,
        method: &'static str,
    ) -> Self {
        let (kind, purpose) = (request.target.kind(), request.purpose);
        let span = tracing::info_span!(
            "call",
            kind = kind.name(),
            adapter = instance.name,
            method,
            status = tracing::field::Empty
        );
        let meter = (purpose != Purpose::Probe)
            .then(|| engine.meter(&instance.name, kind, &route.task_type));
        let listener = (meter.is_some() && request.cx.is_streaming()).then(|| {
            Arc::new(Listener {
                cx: request.cx.clone(),
                has_output: AtomicBool::new(false),
                engine: engine.clone(),
                adapter: instance.name.clone(),
            })
        });
        Self {
            request,
            span,
            meter,
            active: (purpose == Purpose::Work).then(|| instance.health_as(kind).begin()),
            listener,
        }
    }

    pub fn span(&self) -> Span {
        self.span.clone()
    }

    /// Where the adapter's events go, if the caller listens.
    pub fn listener(&self) -> Option<Arc<dyn Sink>> {
        Some(self.listener.clone()?)
    }

    /// Records the outcome, and returns whether text has reached the caller.
    pub fn end(self, error: Option<&Error>, callbacks: &Callbacks, settings: &Settings) -> bool {
        let status = status_label(error);
        self.span.record("status", status);
        if let Some(meter) = self.meter {
            meter.end(status);
        }
        match (self.active, error) {
            (Some(active), None) => active.succeed(),
            // The caller's own deadline is not the adapter's failure.
            (Some(active), Some(error)) if !self.request.cx.is_cancelled() => {
                let is_at_fault = match self.request.target.kind() {
                    Kind::Tools => affects_every_tool(error) && !callbacks.has_failed(),
                    _ => is_adapters_fault(error),
                };
                active.fail(Some(error).filter(|_| is_at_fault), &settings.routing);
            }
            _ => {}
        }
        self.listener.is_some_and(|it| it.has_output.load(Relaxed))
    }
}

/// One tool that fails, or whose upstream does, must not take the adapter's other tools away.
fn affects_every_tool(error: &Error) -> bool {
    use ErrorKind::{BadReply, TimedOut, Unavailable};
    let is_from_upstream = error.status.is_some() || error.retry_after_ms.is_some();
    matches!(error.kind, Unavailable | TimedOut | BadReply) && !is_from_upstream
}

/// Counts events on their way to the caller, and notes when text is among them. After that,
/// another adapter would repeat or contradict it.
struct Listener {
    cx: Context,
    has_output: AtomicBool,
    engine: Engine,
    adapter: String,
}

#[async_trait]
impl Sink for Listener {
    async fn emit(&self, event: Event) {
        if matches!(&event, Event::Text { text, .. } if !text.is_empty()) {
            self.has_output.store(true, Relaxed);
        }
        self.engine.count_event(&self.adapter, &event);
        self.cx.emit(event).await;
    }
}
