//! What the host records of one attempt: a span, metrics, and the adapter's health.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pontoon_plugin_api::prelude::*;
use tracing::Span;

use super::{Purpose, Request};
use crate::access::HOST;
use crate::callbacks::Callbacks;
use crate::metrics::{Meter, status_label};
use crate::router::{ActiveCall, RouteRequest, is_adapters_fault};
use crate::secrets::redact_error;
use crate::{Engine, Instance, Kind, Settings};

pub(super) struct Observation<'a> {
    engine: &'a Engine,
    is_in_doubt: AtomicBool,
    is_inconclusive: AtomicBool,
    request: Request<'a>,
    instance: &'a Instance,
    span: Span,
    /// None for a probe, which is no load.
    meter: Option<Meter<'a>>,
    /// Set for work.
    active: Option<ActiveCall<'a>>,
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
        let meter = purpose
            .is_load()
            .then(|| engine.meter(&instance.name, kind, &route.task_type));
        Self {
            engine,
            is_in_doubt: AtomicBool::new(false),
            is_inconclusive: AtomicBool::new(false),
            request,
            instance,
            span,
            meter,
            active: (purpose == Purpose::Work).then(|| instance.health_as(kind).begin(kind)),
        }
    }

    pub fn span(&self) -> Span {
        self.span.clone()
    }

    /// Says that the failure may be the caller's. That of the host's own trial never is.
    pub fn doubt(&self) {
        self.is_in_doubt
            .store(self.request.cx.caller != HOST, Relaxed);
    }

    /// Says that the call's success does not show that the adapter works.
    pub fn prove_nothing(&self) {
        self.is_inconclusive.store(true, Relaxed);
    }

    /// Takes secrets out of an error, and moves an upstream server's own words to the log. Only the
    /// host's own checks keep those, for `doctor`.
    pub fn redact(&self, error: Error) -> Error {
        let mut error = redact_error(error);
        let is_check = !self.request.purpose.is_load() || self.request.cx.caller == HOST;
        if let Some(words) = &error.upstream
            && self.instance.health().is_news(words)
        {
            let name = &self.instance.name;
            if is_check {
                tracing::info!("the server of `{name}` said: {words}");
            } else {
                tracing::warn!("the server of `{name}` said: {words}");
            }
        }
        error.upstream.take_if(|_| !is_check);
        error
    }

    pub fn end(self, error: Option<&Error>, callbacks: &Callbacks, settings: &Settings) {
        let status = status_label(error);
        self.span.record("status", status);
        if let Some(meter) = self.meter {
            meter.end(status);
        }
        match (self.active, error) {
            (Some(active), None) if self.is_inconclusive.load(Relaxed) => {
                active.fail(None, &settings.routing)
            }
            (Some(active), None) => active.succeed(),
            (Some(active), Some(_)) if self.is_in_doubt.load(Relaxed) => {
                let is_due = active.doubt(&settings.routing);
                if is_due {
                    self.engine.try_model_later(&self.instance.name);
                }
            }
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
    }
}

/// One tool that fails, or whose upstream does, must not take the adapter's other tools away.
fn affects_every_tool(error: &Error) -> bool {
    use ErrorKind::{BadReply, TimedOut, Unavailable};
    let is_from_upstream = error.status.is_some() || error.retry_after_ms.is_some();
    matches!(error.kind, Unavailable | TimedOut | BadReply) && !is_from_upstream
}
