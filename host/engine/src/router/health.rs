//! Ejection and return. [`Health`] is pure, with time as an argument.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pontoon_plugin_api::{Error, ErrorKind};
use serde::Serialize;

use crate::lock;
use crate::settings::RoutingSettings;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    Admit,
    /// Its cooldown is over; one call may find out whether it is back.
    Trial,
    /// Ejected for this much longer.
    Refuse(Duration),
    /// It asked for this much more quiet.
    Wait(Duration),
}

#[derive(Debug, Default)]
struct Health {
    failures_in_a_row: u32,
    ejection: Option<Ejection>,
    quiet_until: Option<Instant>,
    /// Its last failure was to connect, which a probe can show to be over.
    is_unreachable: bool,
}

#[derive(Debug, Clone, Copy)]
struct Ejection {
    until: Instant,
    cooldown: Duration,
    on_trial: bool,
}

impl Health {
    fn admission(&self, now: Instant) -> Admission {
        match (self.quiet_until, self.ejection) {
            (Some(until), _) if now < until => Admission::Wait(until - now),
            (_, Some(ejection)) if now < ejection.until => Admission::Refuse(ejection.until - now),
            (_, Some(_)) => Admission::Trial,
            (_, None) => Admission::Admit,
        }
    }

    /// A trial keeps others out for one more cooldown, so one that never reports blocks nothing.
    fn begin(&mut self, now: Instant) {
        if let Some(ejection) = self.ejection.as_mut().filter(|it| now >= it.until) {
            ejection.until = now + ejection.cooldown;
            ejection.on_trial = true;
        }
    }

    fn fail(&mut self, now: Instant, retry_after: Option<Duration>, rules: &RoutingSettings) {
        if let Some(wait) = retry_after {
            self.quiet_until = Some(now + wait.min(rules.max_cooldown.0));
            return;
        }
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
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
pub struct Vitals {
    state: Mutex<(Health, Report)>,
    active: AtomicUsize,
    probed: Mutex<Option<(Instant, Result<(), Error>)>>,
}

/// A reading of [`Vitals`].
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// False while it is ejected, has asked for quiet, or has failed its last probe.
    pub healthy: bool,
    pub active: usize,
    pub calls: u64,
    pub failures: u64,
    /// A moving average over calls that succeeded.
    pub latency_ms: Option<f64>,
    pub last_error: Option<String>,
}

/// Counts a call as active until it is dropped.
pub(super) struct Active<'a>(&'a Vitals);

impl Vitals {
    pub fn report(&self) -> Report {
        let (health, report) = &*lock(&self.state);
        let failed_probe = lock(&self.probed)
            .as_ref()
            .is_some_and(|(_, result)| result.is_err());
        let healthy = !failed_probe
            && matches!(
                health.admission(Instant::now()),
                Admission::Admit | Admission::Trial
            );
        Report {
            healthy,
            active: self.active.load(Relaxed),
            ..report.clone()
        }
    }

    pub(super) fn record_probe(&self, result: &Result<(), Error>) {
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
    pub(super) fn last_probe(&self) -> Option<(Duration, Result<(), Error>)> {
        lock(&self.probed)
            .clone()
            .map(|(at, result)| (at.elapsed(), result))
    }

    pub(super) fn is_unreachable(&self) -> bool {
        let health = &lock(&self.state).0;
        health.is_unreachable && health.ejection.is_some()
    }

    pub(super) fn admission(&self, now: Instant) -> Admission {
        lock(&self.state).0.admission(now)
    }

    pub(super) fn begin(&self, now: Instant) -> Active<'_> {
        lock(&self.state).0.begin(now);
        self.active.fetch_add(1, Relaxed);
        Active(self)
    }

    pub(super) fn record(&self, started: Instant, error: Option<&Error>, rules: &RoutingSettings) {
        let now = Instant::now();
        let (health, report) = &mut *lock(&self.state);
        report.calls += 1;
        match error {
            None => {
                *health = Health {
                    quiet_until: health.quiet_until,
                    ..Health::default()
                };
                lock(&self.probed).take_if(|(_, result)| result.is_err());
                let took = (now - started).as_secs_f64() * 1000.0;
                report.latency_ms =
                    Some(report.latency_ms.map_or(took, |it| it * 0.8 + took * 0.2));
            }
            Some(error) if is_adapters_fault(error) => {
                report.failures += 1;
                health.is_unreachable =
                    error.kind == ErrorKind::Unavailable && error.status.is_none();
                report.last_error = Some(error.to_string());
                health.fail(now, error.retry_after_ms.map(Duration::from_millis), rules);
            }
            Some(_) => {}
        }
    }
}

impl Drop for Active<'_> {
    fn drop(&mut self) {
        self.0.active.fetch_sub(1, Relaxed);
    }
}

/// Whether the failure says something about the adapter, and not about the request.
pub(super) fn is_adapters_fault(error: &Error) -> bool {
    use ErrorKind::*;
    match error.kind {
        InvalidRequest | Unsupported | Denied | Cancelled => false,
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
