//! What monitoring is told. Every label comes from the settings or from a fixed list, so no request
//! can leak into one or make their number grow.

mod readiness;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use pontoon_plugin_api::{Error, ErrorKind, Event};
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

pub use self::readiness::{AdapterHealth, Readiness};
use crate::usage::Sums;
use crate::{Engine, Kind};

/// From a search in memory to an agent's longest run, in seconds.
const BUCKETS: [f64; 13] = [
    0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0,
];

/// Stands for every source that is known only by its address, since clients name those.
pub(crate) const BY_ADDRESS: &str = "(by address)";

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    requests: Family<Labels<3>, Counter>,
    durations: Family<Labels<2>, Histogram, fn() -> Histogram>,
    events: Family<Labels<2>, Counter>,
    active: Family<Labels<1>, Gauge>,
    tokens: Family<Labels<2>, Counter>,
    cost: Family<Labels<1>, Counter<f64, AtomicU64>>,
    /// Held while readiness is checked, so that checks at the same time share their probes.
    checking: Arc<tokio::sync::Mutex<()>>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
            events: Family::default(),
            active: Family::default(),
            tokens: Family::default(),
            cost: Family::default(),
            checking: Arc::default(),
        }
    }
}

/// One call to an adapter. It is counted when dropped: as cancelled, unless it was told otherwise.
pub(crate) struct Meter<'a> {
    metrics: &'a Metrics,
    agent: (&'static str, String),
    task_type: (&'static str, String),
    status: &'static str,
    started: Instant,
}

impl Meter<'_> {
    pub fn end(mut self, status: &'static str) {
        self.status = status;
    }
}

pub(crate) fn status_label(error: Option<&Error>) -> &'static str {
    match error.map(|error| &error.kind) {
        None => "ok",
        Some(ErrorKind::Cancelled) => "cancelled",
        Some(ErrorKind::TimedOut) => "timeout",
        Some(_) => "error",
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        let Metrics {
            requests,
            durations,
            active,
            ..
        } = self.metrics;
        active
            .get_or_create(std::array::from_ref(&self.agent))
            .dec();
        let labels = [
            std::mem::take(&mut self.agent),
            std::mem::take(&mut self.task_type),
        ];
        durations
            .get_or_create(&labels)
            .observe(self.started.elapsed().as_secs_f64());
        let [agent, task_type] = labels;
        requests
            .get_or_create(&[agent, task_type, ("status", self.status.into())])
            .inc();
    }
}

impl Engine {
    pub(crate) fn count_event(&self, adapter: &str, event: &Event) {
        let name = match event {
            Event::Text { .. } => "text",
            Event::Progress { .. } => "progress",
            Event::Tool { .. } | Event::ToolCall { .. } => "tool",
            _ => "other",
        };
        let labels = [("agent", adapter.into()), ("event_type", name.into())];
        self.0.metrics.events.get_or_create(&labels).inc();
    }

    pub(crate) fn count_usage(&self, adapter: &str, sums: &Sums) {
        let Metrics { tokens, cost, .. } = &self.0.metrics;
        let agent = || ("agent", adapter.to_owned());
        for (direction, count) in [("input", sums.input_tokens), ("output", sums.output_tokens)] {
            if count > 0 {
                tokens
                    .get_or_create(&[agent(), ("direction", direction.into())])
                    .inc_by(count.unsigned_abs());
            }
        }
        if sums.cost_usd() > 0.0 {
            cost.get_or_create(&[agent()]).inc_by(sums.cost_usd());
        }
    }

    /// A call with no task type is counted under its kind.
    pub(crate) fn meter(&self, adapter: &str, kind: Kind, task_type: &str) -> Meter<'_> {
        let agent = ("agent", adapter.to_owned());
        let task_type = if task_type.is_empty() {
            kind.name()
        } else {
            task_type
        };
        let metrics = &self.0.metrics;
        metrics
            .active
            .get_or_create(std::array::from_ref(&agent))
            .inc();
        Meter {
            metrics,
            agent,
            task_type: ("task_type", task_type.into()),
            status: "cancelled",
            started: Instant::now(),
        }
    }

    /// The figures of this moment, as OpenMetrics text.
    pub async fn metrics(&self) -> String {
        let (metrics, readiness) = (&self.0.metrics, self.readiness().await);
        let healthy = Family::<Labels<1>, Gauge>::default();
        for adapter in readiness
            .adapters
            .into_iter()
            .filter(|adapter| adapter.enabled)
        {
            healthy
                .get_or_create(&[("agent", adapter.name)])
                .set(adapter.healthy.into());
        }
        let sessions = self.session_count().await;
        let runs = i64::try_from(self.active_runs()).unwrap_or(i64::MAX);

        let mut registry = Registry::with_prefix("pontoon");
        registry.register(
            "requests",
            "Calls to adapters that have ended",
            metrics.requests.clone(),
        );
        registry.register(
            "request_duration_seconds",
            "How long they took",
            metrics.durations.clone(),
        );
        registry.register(
            "stream_events",
            "Events that adapters streamed",
            metrics.events.clone(),
        );
        registry.register(
            "tokens",
            "Tokens that models and agents read and wrote",
            metrics.tokens.clone(),
        );
        registry.register(
            "cost_usd",
            "What they cost, where that is known",
            metrics.cost.clone(),
        );
        registry.register(
            "active_requests",
            "Calls to adapters in progress",
            metrics.active.clone(),
        );
        registry.register(
            "adapter_healthy",
            "1 if the adapter can take calls",
            healthy,
        );
        registry.register(
            "active_runs",
            "Runs that this process carries out or has queued",
            ConstGauge::new(runs),
        );
        // A store that cannot be read has no count, and 0 would be a false one.
        if let Ok(count) = sessions {
            registry.register("sessions", "Sessions in the store", ConstGauge::new(count));
        }
        let mut page = String::new();
        // Writing to a string cannot fail.
        let _ = text::encode(&mut page, &registry);
        page
    }
}
