//! Carries a plan out: finds room, calls, keeps health, and fails over.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use futures_util::future::select_ok;
use pontoon_plugin_api::Sink;
use pontoon_plugin_api::prelude::*;
use tracing::Instrument;

use super::choose::{Candidate, Plan, plan};
use super::gate::{Gate, Place};
use super::health::is_adapters_fault;
use super::{PassedOver, Route, Routed, Strategy, Want, none_set_up};
use crate::callbacks::Callbacks;
use crate::secrets::redact_error;
use crate::{Engine, Instance, Kind, suggest};

impl Engine {
    /// Asks a runtime. A request with tools needs one that can call them.
    pub async fn generate(&self, cx: &Context, want: &Want, request: Completion) -> Routed<Reply> {
        let want = want.clone().able_to_take(&request);
        self.generate_with(cx, &want, |_| Ok(request.clone())).await
    }

    /// Asks a runtime, with a request that is made to measure for each one that is tried.
    pub(crate) async fn generate_with(
        &self,
        cx: &Context,
        want: &Want,
        request: impl Fn(&Instance) -> Result<Completion> + Send + Sync,
    ) -> Routed<Reply> {
        let pool = match want.named {
            Some(_) => self.catalog().all_runtimes(),
            None => self.catalog().of_kind(Kind::Runtime),
        };
        self.generate_among(cx, &pool, want, request).await
    }

    pub(crate) async fn generate_among(
        &self,
        cx: &Context,
        pool: &[Arc<Instance>],
        want: &Want,
        request: impl Fn(&Instance) -> Result<Completion> + Send + Sync,
    ) -> Routed<Reply> {
        if let Err(error) = crate::access::require_questions(&cx.rights) {
            return Routed::refused(error);
        }
        let call = |instance: Arc<Instance>, cx: Context| {
            let request = request(&instance);
            async move {
                let runtime = instance.adapter().runtime.as_ref();
                runtime
                    .ok_or_else(|| none_set_up(Kind::Runtime))?
                    .complete(&cx, request?)
                    .await
            }
        };
        self.route(cx, Kind::Runtime, pool, want, call).await
    }

    /// The choice that a call would meet now. Nothing is called.
    pub fn explain(&self, kind: Kind, pool: &[Arc<Instance>], want: &Want) -> Routed<()> {
        let mut attempts = Attempts::new(self, kind, pool, want);
        let result = if attempts.plan.order.is_empty() {
            Err(attempts.nobody())
        } else {
            attempts.take(0);
            Ok(())
        };
        Routed {
            result,
            route: attempts.finish(),
        }
    }

    /// Calls the best of `pool`, and the next while a failure allows it.
    pub(crate) async fn route<T, F>(
        &self,
        cx: &Context,
        kind: Kind,
        pool: &[Arc<Instance>],
        want: &Want,
        call: impl Fn(Arc<Instance>, Context) -> F + Send + Sync,
    ) -> Routed<T>
    where
        F: Future<Output = Result<T>> + Send,
    {
        let mut attempts = Attempts::new(self, kind, pool, want);
        let result = attempts.run(cx, call).await;
        Routed {
            result,
            route: attempts.finish(),
        }
    }
}

struct Attempts<'a> {
    engine: &'a Engine,
    kind: Kind,
    pool: &'a [Arc<Instance>],
    want: &'a Want,
    plan: Plan,
    route: Route,
}

impl<'a> Attempts<'a> {
    fn new(engine: &'a Engine, kind: Kind, pool: &'a [Arc<Instance>], want: &'a Want) -> Self {
        let now = Instant::now();
        let candidate = |instance: &'a Arc<Instance>| Candidate {
            name: &instance.name,
            weight: instance.weight(),
            capabilities: instance.capabilities(kind),
            admission: instance.vitals_as(kind).admission(now),
        };
        let strategy = match want.named {
            Some(_) => Strategy::Manual,
            None => want.strategy.unwrap_or(engine.settings().routing.strategy),
        };
        let candidates: Vec<_> = pool.iter().map(candidate).collect();
        let mut plan = plan(&candidates, want, strategy, rand::random);
        if strategy == Strategy::Manual {
            plan.order.truncate(1);
        }
        let passed_over = std::mem::take(&mut plan.passed_over);
        Self {
            engine,
            kind,
            pool,
            want,
            plan,
            route: Route {
                strategy,
                passed_over,
                ..Route::default()
            },
        }
    }

    async fn run<T, F>(
        &mut self,
        cx: &Context,
        call: impl Fn(Arc<Instance>, Context) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        if self.plan.order.is_empty() {
            return Err(self.nobody());
        }
        let (settings, gate) = (self.engine.settings(), self.gate());
        let longest_queue = settings.limits.waiting_runs;
        // A callback works for a call that already has a place, and must not wait behind it.
        let _place = match cx.depth {
            0 => Some(wait(cx, self.kind, gate.enter(longest_queue)).await?),
            _ => None,
        };
        loop {
            let (instance, _own_place) = wait(cx, self.kind, self.next(longest_queue)).await?;
            let meter = self
                .engine
                .meter(&instance.name, self.kind, &self.want.task_type);
            let watch = Arc::new(Watch {
                events: meter.events(),
                cx: cx.clone(),
                has_output: AtomicBool::new(false),
            });
            let mut own = cx
                .child()
                .with_timeout(instance.timeout(self.kind, &settings));
            if matches!(self.kind, Kind::Source | Kind::Runtime) {
                own = own.with_host(Callbacks::for_questions(self.engine));
            }
            if cx.is_streaming() {
                own = own.with_sink(watch.clone());
            }
            let started = Instant::now();
            let _active = instance.vitals_as(self.kind).begin(started);
            let span = tracing::info_span!(
                "call",
                kind = self.kind.name(),
                adapter = instance.name,
                status = tracing::field::Empty
            );
            let work = own.guard(call(instance.clone(), own.clone()));
            let result = work.instrument(span.clone()).await.map_err(redact_error);
            span.record("status", meter.end(result.as_ref().err()));
            // The caller's own deadline is not the adapter's failure.
            if result.is_ok() || !cx.is_cancelled() {
                instance.vitals_as(self.kind).record(
                    started,
                    result.as_ref().err(),
                    &settings.routing,
                );
            }
            let error = match result {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            own.cancel();
            let is_safe = !watch.has_output.load(Relaxed)
                && (error.not_started || !self.want.writers.contains(&instance.name));
            let may_help = is_adapters_fault(&error) || error.kind == ErrorKind::Unsupported;
            if !is_safe || !may_help || self.plan.order.is_empty() || cx.is_cancelled() {
                return Err(error);
            }
            tracing::warn!(
                "`{}` failed, so the next {} is tried: {error}",
                instance.name,
                self.kind.name()
            );
            self.pass(&instance, format!("it failed: {}", error.message));
            self.route.chosen = None;
        }
    }

    /// Not the catalog itself, which would keep replaced plugins alive for the length of the call.
    fn gate(&self) -> Gate {
        let catalog = self.engine.catalog();
        if self.kind == Kind::Agent {
            catalog.agent_gate.clone()
        } else {
            catalog.gate.clone()
        }
    }

    /// The first in order that has room; if none has, the first to get some.
    async fn next(&mut self, longest_queue: usize) -> Result<(Arc<Instance>, Place)> {
        let (pool, order) = (self.pool, &self.plan.order);
        let free = order
            .iter()
            .enumerate()
            .find_map(|(turn, &at)| Some((turn, pool[at].gate.try_enter()?)));
        let (turn, place) = match free {
            Some(free) => free,
            None => {
                let wait = |(turn, &at): (usize, &usize)| {
                    Box::pin(async move {
                        Ok::<_, Error>((turn, pool[at].gate.enter(longest_queue).await?))
                    })
                };
                select_ok(order.iter().enumerate().map(wait)).await?.0
            }
        };
        Ok((self.take(turn), place))
    }

    fn take(&mut self, turn: usize) -> Arc<Instance> {
        let instance = self.pool[self.plan.order.remove(turn)].clone();
        self.route.chosen = Some(instance.name.clone());
        self.route.reason = self.reason(&instance, turn > 0);
        instance
    }

    fn reason(&self, instance: &Instance, others_are_full: bool) -> String {
        let weight = instance.weight();
        match self.route.strategy {
            _ if self.want.named.is_some() => "it was named".into(),
            _ if self.pool.len() == 1 => format!("it is the only {}", self.kind.name()),
            _ if self.plan.last_resort => "all are ejected, so it is tried anyway".into(),
            _ if others_are_full => "those before it are at their limit of concurrent calls".into(),
            Strategy::Weighted => format!("it won the draw, with weight {weight}"),
            Strategy::Auto | Strategy::Manual => {
                format!("its weight, {weight}, is the highest of those able")
            }
        }
    }

    fn nobody(&self) -> Error {
        let kind = self.kind.name();
        let names = self.pool.iter().map(|instance| instance.name.as_str());
        if let Some(named) = self
            .want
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
            None => Error::unsupported(message),
        }
        .not_started()
    }

    fn pass(&mut self, instance: &Instance, reason: String) {
        self.route.passed_over.push(PassedOver {
            name: instance.name.clone(),
            reason,
        });
    }

    fn finish(mut self) -> Route {
        for at in std::mem::take(&mut self.plan.order) {
            let instance = &self.pool[at];
            self.pass(
                instance,
                format!("in reserve, with weight {}", instance.weight()),
            );
        }
        self.route
    }
}

/// An agent may hold its place for minutes, so whoever waits for one is told.
async fn wait<T>(cx: &Context, kind: Kind, place: impl Future<Output = Result<T>>) -> Result<T> {
    let mut place = std::pin::pin!(cx.guard(place));
    if let Some(ready) = futures_util::future::poll_immediate(&mut place).await {
        return ready;
    }
    if kind == Kind::Agent {
        cx.emit(Event::progress("Waiting for a free place")).await;
    }
    place.await
}

/// Notes when text has reached the caller, after which another adapter would repeat or contradict it.
struct Watch {
    cx: Context,
    has_output: AtomicBool,
    events: crate::metrics::EventMeter,
}

#[async_trait]
impl Sink for Watch {
    async fn emit(&self, event: Event) {
        if matches!(&event, Event::Text { text, .. } if !text.is_empty()) {
            self.has_output.store(true, Relaxed);
        }
        self.events.count(&event);
        self.cx.emit(event).await;
    }
}
