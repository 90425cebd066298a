//! Follows a plan: who is tried next, whether a failure allows another, and the route that results.

use std::sync::Arc;
use std::time::Instant;

use pontoon_plugin_api::prelude::*;

use super::choose::{Candidate, Plan, plan};
use super::health::{Admission, is_adapters_fault};
use super::{PassedOver, Route, RouteRequest, Routed, Strategy, none_set_up};
use crate::dispatch::Purpose;
use crate::{Engine, Instance, Kind, suggest};

impl Engine {
    /// The choice that a call would meet now. Nothing is called.
    pub fn explain(
        &self,
        kind: Kind,
        pool: &[Arc<Instance>],
        request: &RouteRequest,
    ) -> Routed<()> {
        let mut attempts = Attempts::new(self, kind, pool, request, Purpose::Work);
        let result = attempts.require_candidate();
        if result.is_ok() {
            attempts.take(0);
        }
        Routed {
            result,
            route: attempts.finish(),
        }
    }
}

pub(crate) struct Attempts<'a> {
    engine: &'a Engine,
    kind: Kind,
    pool: &'a [Arc<Instance>],
    request: &'a RouteRequest,
    plan: Plan,
    route: Route,
    /// The latest adapter that found fault with the request itself.
    objection: Option<(String, Error)>,
}

impl<'a> Attempts<'a> {
    pub fn new(
        engine: &'a Engine,
        kind: Kind,
        pool: &'a [Arc<Instance>],
        request: &'a RouteRequest,
        purpose: Purpose,
    ) -> Self {
        let now = Instant::now();
        let strategy = match request.named {
            Some(_) => Strategy::Manual,
            None => request
                .strategy
                .unwrap_or(engine.settings().routing.strategy),
        };
        let candidate = |instance: &'a Arc<Instance>| Candidate {
            name: &instance.name,
            weight: instance.weight(),
            capabilities: match request.needs.is_empty() {
                true => Default::default(),
                false => instance.abilities(kind),
            },
            measure: measure(strategy, kind, instance),
            admission: match purpose {
                Purpose::Work => (kind == Kind::Agent)
                    .then(|| engine.usage_limit(&instance.name).map(Admission::Limited))
                    .flatten()
                    .unwrap_or_else(|| instance.health_as(kind).admission(now)),
                Purpose::Upkeep | Purpose::Probe | Purpose::Login => Admission::Admit,
            },
        };
        let candidates: Vec<_> = pool.iter().map(candidate).collect();
        let mut plan = plan(&candidates, request, strategy, rand::random);
        if strategy == Strategy::Manual {
            plan.order.truncate(1);
        }
        let passed_over = std::mem::take(&mut plan.passed_over);
        Self {
            engine,
            kind,
            pool,
            request,
            plan,
            objection: None,
            route: Route {
                strategy,
                passed_over,
                ..Route::default()
            },
        }
    }

    pub fn require_candidate(&self) -> Result<()> {
        if self.plan.order.is_empty() {
            return Err(self.no_candidate());
        }
        Ok(())
    }

    /// The adapters that have not been tried, in order.
    pub fn remaining(&self) -> impl ExactSizeIterator<Item = &'a Instance> {
        let pool = self.pool;
        self.plan.order.iter().map(move |&at| &*pool[at])
    }

    /// Chooses the adapter at this position among the remaining ones.
    pub fn take(&mut self, turn: usize) -> &'a Instance {
        let instance = &self.pool[self.plan.order.remove(turn)];
        self.route.chosen = Some(instance.name.clone());
        self.route.reason = self.reason(instance, turn > 0);
        instance
    }

    /// Passes over an adapter that has failed, or returns its error if no other may be tried.
    pub fn fail_over(&mut self, failed: &Instance, error: Error, is_final: bool) -> Result<()> {
        let may_have_written = !error.not_started && self.request.writers.contains(&failed.name);
        use ErrorKind::{ContextLength, Filtered, Refused, Unsupported};
        let may_help = is_adapters_fault(&error)
            || matches!(error.kind, Unsupported | ContextLength | Refused | Filtered);
        if is_final || may_have_written || !may_help || self.plan.order.is_empty() {
            // That a standby is down tells the caller less than what was wrong with the request.
            let Some((name, earlier)) = self
                .objection
                .take()
                .filter(|_| error.is_unreachable() && !is_final)
            else {
                return Err(error);
            };
            self.route.passed_over.retain(|it| it.name != name);
            self.pass(failed, format!("it failed: {}", error.message));
            self.route.chosen = Some(name);
            return Err(earlier);
        }
        if matches!(error.kind, ContextLength | Refused | Filtered) {
            self.objection = Some((failed.name.clone(), error.clone()));
        }
        let (name, kind) = (&failed.name, self.kind.name());
        tracing::warn!("`{name}` failed, so the next {kind} is tried: {error}");
        self.pass(failed, format!("it failed: {}", error.message));
        self.route.chosen = None;
        Ok(())
    }

    fn reason(&self, instance: &Instance, others_are_full: bool) -> String {
        let weight = instance.weight();
        match self.route.strategy {
            _ if self.request.named.is_some() => "it was named".into(),
            _ if self.pool.len() == 1 => format!("it is the only {}", self.kind.name()),
            _ if self.plan.last_resort => "all are ejected, so it is tried anyway".into(),
            _ if others_are_full => "those before it are at their limit of concurrent calls".into(),
            _ if self.request.prefers.is_some_and(|wanted| {
                instance
                    .capabilities(self.kind)
                    .iter()
                    .any(|it| it == wanted)
            }) =>
            {
                format!(
                    "it is the first with the capability `{}`",
                    self.request.prefers.unwrap_or_default()
                )
            }
            Strategy::Weighted => format!("it won the draw, with weight {weight}"),
            Strategy::Auto | Strategy::Manual => {
                format!("its weight, {weight}, is the highest of those able")
            }
            strategy => {
                let best = match (strategy, measure(strategy, self.kind, instance)) {
                    _ if weight == 0 => "no other is able",
                    (Strategy::Cheapest, Some(_)) => "the lowest of those able",
                    (Strategy::Cheapest, None) => {
                        "like the others that are able, and the highest weight"
                    }
                    (_, Some(f64::MAX)) => "like the others that are able, and the highest weight",
                    (_, Some(_)) => "the least of those able",
                    (_, None) => "so this call will measure it",
                };
                format!("it has {}, {best}", self.standing(instance))
            }
        }
    }

    /// What the strategy ranks an adapter by.
    fn standing(&self, instance: &Instance) -> String {
        let strategy = self.route.strategy;
        match (strategy, measure(strategy, self.kind, instance)) {
            _ if instance.weight() == 0 => "weight 0".into(),
            (Strategy::Cheapest, Some(price)) => {
                format!(
                    "a price of ${} for a million tokens",
                    (price * 1e6).round() / 1e6
                )
            }
            (Strategy::Cheapest, None) => "no price".into(),
            (Strategy::Fastest, Some(f64::MAX)) => "no call that has succeeded lately".into(),
            (Strategy::Fastest, Some(took)) => format!("a latency of {took:.0} ms"),
            (Strategy::Fastest, None) => "no recent latency".into(),
            _ => format!("weight {}", instance.weight()),
        }
    }

    fn no_candidate(&self) -> Error {
        let kind = self.kind.name();
        let names = self.pool.iter().map(|instance| instance.name.as_str());
        if let Some(named) = self
            .request
            .named
            .as_ref()
            .filter(|it| !names.clone().any(|name| name == *it))
        {
            let catalog = self.engine.catalog();
            return match catalog
                .problems
                .iter()
                .find(|problem| problem.adapter == *named)
            {
                Some(problem) => Error::unavailable(format!(
                    "`{named}` could not be opened: {}",
                    problem.message
                )),
                None if catalog
                    .settings
                    .adapters
                    .get(named)
                    .is_some_and(|it| !it.enabled) =>
                {
                    Error::unavailable(format!("`{named}` is turned off"))
                        .hint(format!("remove `enabled = false` from [adapters.{named}]"))
                }
                None => Error::invalid(format!("there is no {kind} `{named}`"))
                    .hint(suggest(named, names)),
            };
        }
        if self.pool.is_empty() {
            return none_set_up(self.kind);
        }
        let reasons: Vec<_> = self
            .route
            .passed_over
            .iter()
            .map(|it| format!("{}: {}", it.name, it.reason))
            .collect();
        let message = format!("no {kind} can take this ({})", reasons.join("; "));
        match self.plan.retry_after {
            Some(wait) => Error::new(ErrorKind::RateLimited, message).retry_after(wait),
            None => {
                let abilities: Vec<_> =
                    self.pool.iter().map(|it| it.abilities(self.kind)).collect();
                let takers =
                    |need: &&String| abilities.iter().filter(|it| it.contains(need)).count();
                let mut error = Error::unsupported(message);
                error.param = self
                    .request
                    .needs
                    .iter()
                    .min_by_key(takers)
                    .map(|it| it.as_str().into());
                error
            }
        }
        .not_started()
    }

    fn pass(&mut self, instance: &Instance, reason: String) {
        self.route.passed_over.push(PassedOver {
            name: instance.name.clone(),
            reason,
        });
    }

    pub fn finish(mut self) -> Route {
        for at in std::mem::take(&mut self.plan.order) {
            let instance = &self.pool[at];
            self.pass(
                instance,
                format!("in reserve, with {}", self.standing(instance)),
            );
        }
        self.route
    }
}

fn measure(strategy: Strategy, kind: Kind, instance: &Instance) -> Option<f64> {
    match strategy {
        Strategy::Cheapest => instance.options.price.map(|it| it.blended()),
        Strategy::Fastest => instance.health_as(kind).recent_latency(),
        _ => None,
    }
}
