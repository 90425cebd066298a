//! Ejection and return. [`Health`] is pure, with time as an argument.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pontoon_plugin_api::{Error, ErrorKind};
use serde::Serialize;

use crate::settings::RoutingSettings;
use crate::{Kind, lock};

/// After this long, an adapter's speed is measured anew, and a complaint is logged again.
const STALE_AFTER: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    Admit,
    /// Its cooldown is over; one call may find out whether it is back.
    Trial,
    /// Ejected for this much longer.
    Refuse(Duration),
    /// It sent `Retry-After`, of which this much is left.
    Wait(Duration),
    /// An agent's usage limit lasts this much longer. Its owner may have raised it since.
    Limited(Duration),
}

#[derive(Debug, Default)]
struct Health {
    failures_in_a_row: u32,
    ejection: Option<Ejection>,
    retry_at: Option<Instant>,
    /// Its last failure was to connect, which a probe can show to be over.
    is_unreachable: bool,
    /// A model's server can pass every probe and fail every call, so only a success ends its ejection.
    is_model: bool,
    succeeded_at: Option<Instant>,
    tried_at: Option<Instant>,
    /// Failures since its last success that may have been the callers' own.
    doubts: u32,
}

#[derive(Debug, Clone, Copy)]
struct Ejection {
    until: Instant,
    cooldown: Duration,
    on_trial: bool,
}

impl Health {
    fn admission(&self, now: Instant) -> Admission {
        match (self.retry_at, self.ejection) {
            (Some(until), _) if now < until => Admission::Wait(until - now),
            (_, Some(ejection)) if now < ejection.until => Admission::Refuse(ejection.until - now),
            (_, Some(_)) => Admission::Trial,
            (_, None) => Admission::Admit,
        }
    }

    /// A trial keeps others out for one more cooldown, so one that never reports blocks nothing.
    fn begin(&mut self, now: Instant) {
        self.tried_at = Some(now);
        if let Some(ejection) = self.ejection.as_mut().filter(|it| now >= it.until) {
            ejection.until = now + ejection.cooldown;
            ejection.on_trial = true;
        }
    }

    fn fail(&mut self, now: Instant, retry_after: Option<Duration>, rules: &RoutingSettings) {
        if let Some(wait) = retry_after {
            self.retry_at = Some(now + wait.min(rules.max_cooldown.0));
            return;
        }
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        // A failure that is surely its own settles those that were in doubt.
        self.failures_in_a_row = self
            .failures_in_a_row
            .saturating_add(std::mem::take(&mut self.doubts));
        let cooldown = match self.ejection {
            Some(ejection) if ejection.on_trial => {
                (ejection.cooldown * 2).min(rules.max_cooldown.0)
            }
            None if self.failures_in_a_row >= rules.eject_after => rules.cooldown.0,
            // Calls that were already under way say nothing new.
            _ => return,
        };
        self.ejection = Some(Ejection {
            until: now + cooldown,
            cooldown,
            on_trial: false,
        });
    }
}

/// An adapter's health and figures. They start afresh when it is opened anew.
#[derive(Default)]
pub struct HealthTracker {
    state: Mutex<(Health, HealthReport)>,
    active: AtomicUsize,
    probed: Mutex<Option<(Instant, Result<(), Error>)>>,
    complaint: Mutex<Option<(Instant, String)>>,
}

/// A reading of [`HealthTracker`].
#[derive(Debug, Clone, Default, Serialize)]
pub struct HealthReport {
    /// False while it is ejected, is within its `Retry-After`, or has failed its last probe.
    pub healthy: bool,
    pub active: usize,
    pub calls: u64,
    pub failures: u64,
    /// A moving average over calls that succeeded.
    pub latency_ms: Option<f64>,
    pub last_error: Option<String>,
}

/// Counts a call as active until it is dropped.
pub(crate) struct ActiveCall<'a> {
    tracker: &'a HealthTracker,
    started: Instant,
    kind: Kind,
}

impl HealthTracker {
    pub fn report(&self) -> HealthReport {
        let (health, report) = &*lock(&self.state);
        let failed_probe = lock(&self.probed)
            .as_ref()
            .is_some_and(|(_, result)| result.is_err());
        let healthy = !failed_probe
            && match health.admission(Instant::now()) {
                Admission::Admit => true,
                Admission::Trial => !health.is_model,
                Admission::Refuse(_) | Admission::Wait(_) | Admission::Limited(_) => false,
            };
        HealthReport {
            healthy,
            active: self.active.load(Relaxed),
            ..report.clone()
        }
    }

    pub(crate) fn record_probe(&self, result: &Result<(), Error>) {
        let (now, (health, report)) = (Instant::now(), &mut *lock(&self.state));
        match (result, &mut health.ejection) {
            (Err(error), _) => report.last_error = Some(error.to_string()),
            (Ok(()), Some(ejection)) if health.is_unreachable => {
                (ejection.until, health.is_unreachable) = (now, false);
            }
            (Ok(()), _) => {}
        }
        *lock(&self.probed) = Some((now, result.clone()));
    }

    /// The last probe's result, and its age.
    pub(crate) fn last_probe(&self) -> Option<(Duration, Result<(), Error>)> {
        lock(&self.probed)
            .clone()
            .map(|(at, result)| (at.elapsed(), result))
    }

    pub(crate) fn is_unreachable(&self) -> bool {
        let health = &lock(&self.state).0;
        health.is_unreachable && health.ejection.is_some()
    }

    pub(crate) fn is_due_for_trial(&self) -> bool {
        self.admission(Instant::now()) == Admission::Trial
    }

    /// False for the words that its server said last, so that a busy host does not fill the log.
    pub(crate) fn is_news(&self, words: &str) -> bool {
        let last = &mut *lock(&self.complaint);
        let is_known = last
            .as_ref()
            .is_some_and(|(at, said)| said == words && at.elapsed() < STALE_AFTER);
        if !is_known {
            *last = Some((Instant::now(), words.into()));
        }
        !is_known
    }

    /// How long its calls take, in milliseconds. None if it is due to be measured, and the most
    /// that there is if it has been tried lately without success, or is still being tried.
    pub(super) fn recent_latency(&self) -> Option<f64> {
        let (health, report) = &*lock(&self.state);
        let recent = |at: Option<Instant>| at.filter(|at| at.elapsed() < STALE_AFTER);
        recent(health.succeeded_at)
            .and(report.latency_ms)
            .or(recent(health.tried_at).map(|_| f64::MAX))
    }

    pub(super) fn admission(&self, now: Instant) -> Admission {
        lock(&self.state).0.admission(now)
    }

    pub(crate) fn begin(&self, kind: Kind) -> ActiveCall<'_> {
        let started = Instant::now();
        lock(&self.state).0.begin(started);
        self.active.fetch_add(1, Relaxed);
        ActiveCall {
            tracker: self,
            started,
            kind,
        }
    }
}

impl ActiveCall<'_> {
    pub fn succeed(self) {
        let (health, report) = &mut *lock(&self.tracker.state);
        report.calls += 1;
        *health = Health {
            retry_at: health.retry_at,
            succeeded_at: Some(Instant::now()),
            ..Health::default()
        };
        lock(&self.tracker.probed).take_if(|(_, result)| result.is_err());
        let took = self.started.elapsed().as_secs_f64() * 1000.0;
        report.latency_ms = Some(report.latency_ms.map_or(took, |it| it * 0.8 + took * 0.2));
    }

    /// For a failure that may be the caller's. True when enough have gathered to call for a trial.
    pub fn doubt(self, rules: &RoutingSettings) -> bool {
        let (health, report) = &mut *lock(&self.tracker.state);
        report.calls += 1;
        health.doubts = health.doubts.saturating_add(1);
        health.doubts.is_multiple_of(rules.eject_after.max(1))
    }

    /// `fault` is the error, if it counts against the adapter.
    pub fn fail(self, fault: Option<&Error>, rules: &RoutingSettings) {
        let (health, report) = &mut *lock(&self.tracker.state);
        report.calls += 1;
        if let Some(error) = fault {
            report.failures += 1;
            report.last_error = Some(error.to_string());
            health.is_unreachable = error.is_unreachable();
            health.is_model = self.kind == Kind::Runtime;
            let retry_after = error.retry_after_ms.map(Duration::from_millis);
            health.fail(Instant::now(), retry_after, rules);
        }
    }
}

impl Drop for ActiveCall<'_> {
    fn drop(&mut self) {
        self.tracker.active.fetch_sub(1, Relaxed);
    }
}

/// Whether the failure says something about the adapter, and not about the request.
pub(crate) fn is_adapters_fault(error: &Error) -> bool {
    use ErrorKind::*;
    match error.kind {
        InvalidRequest | Unsupported | Denied | Cancelled => false,
        ContextLength | Refused | Filtered => false,
        // An upstream 404 is a wrong address or model; a missing page has no status.
        NotFound => error.status.is_some(),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn ejected(now: Instant) -> Health {
        let mut health = Health::default();
        for _ in 0..3 {
            assert_eq!(health.admission(now), Admission::Admit);
            health.fail(now, None, &RoutingSettings::default());
        }
        health
    }

    #[test]
    fn one_trial_follows_the_cooldown_and_each_failed_one_doubles_it_up_to_the_cap() {
        let mut now = Instant::now();
        let mut health = ejected(now);
        for seconds in [5, 10, 20, 40, 80, 160, 300, 300] {
            assert_eq!(health.admission(now), Admission::Refuse(SECOND * seconds));
            now += SECOND * seconds;
            assert_eq!(health.admission(now), Admission::Trial);
            health.begin(now);
            assert!(matches!(health.admission(now), Admission::Refuse(_)));
            health.fail(now, None, &RoutingSettings::default());
        }
    }

    #[test]
    fn failures_of_calls_already_under_way_do_not_lengthen_an_ejection() {
        let now = Instant::now();
        let mut health = ejected(now);
        health.fail(now, None, &RoutingSettings::default());
        assert_eq!(health.admission(now), Admission::Refuse(SECOND * 5));
    }

    #[test]
    fn retry_after_is_honoured_without_ejecting() {
        let (now, mut health) = (Instant::now(), Health::default());
        health.fail(now, Some(SECOND * 2), &RoutingSettings::default());
        assert_eq!(health.admission(now + SECOND), Admission::Wait(SECOND));
        assert_eq!(health.admission(now + SECOND * 2), Admission::Admit);
    }
}
