//! The one way to call an adapter. A rule written here holds on every edge, and in callbacks.

mod account;
mod arguments;
mod authorize;
mod content;
mod limit;
mod listen;
mod model;
mod observe;
mod scope;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pontoon_plugin_api::method::{Method, Nothing};
use pontoon_plugin_api::prelude::*;
use tracing::Instrument;

use self::account::Account;
pub(crate) use self::arguments::ArgumentSchema;
pub use self::limit::is_overload;
pub(crate) use self::limit::{ConcurrencyLimit, busy};
use self::listen::Listener;
pub(crate) use self::model::Prompt;
use self::observe::Observation;
use crate::callbacks::Callbacks;
use crate::router::{Attempts, RouteRequest, Routed};
use crate::{Engine, Instance, Kind, OfferedTool, Settings, SourceRef};

/// A call to the method `M` of some adapter.
pub(crate) struct Invocation<'a, M: Method> {
    pub request: Request<'a>,
    pub input: Input<'a, M::Input>,
}

/// Who calls whom, and why: all of a call but its method and its input.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub cx: &'a Context,
    pub target: Target<'a>,
    pub purpose: Purpose,
    /// Shortens the timeout of each adapter that is tried.
    pub attempt_timeout: Duration,
}

#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    /// One of the source's replicas, or its address.
    Source(&'a SourceRef),
    /// A tool from the caller's own [`Toolbox`](crate::Toolbox).
    Tool(&'a OfferedTool),
    /// This adapter and no other.
    Adapter(Kind, &'a Arc<Instance>),
    /// Whichever of these the router picks.
    Pool(Kind, &'a [Arc<Instance>], &'a RouteRequest),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// What a caller asked for.
    Work,
    /// The host's bookkeeping: listing tools, or telling of a run's end. A busy host must still do
    /// it, and its success does not show that the adapter can work.
    Upkeep,
    /// Asks whether the adapter could work, so it must get through to one that is full or ejected.
    Probe,
    /// A person signs in. It is no load, and takes as long as they do.
    Login,
}

impl Purpose {
    /// Whether the adapter's own limit, timeout and metrics apply.
    fn is_load(self) -> bool {
        matches!(self, Self::Work | Self::Upkeep)
    }
}

pub(crate) enum Input<'a, T> {
    Fixed(T),
    /// Made for each adapter that is tried, such as a task within its access.
    PerAdapter(&'a (dyn Fn(&Instance) -> Result<T> + Sync)),
}

/// One adapter's turn at a call.
struct Attempt<'a> {
    instance: &'a Instance,
    /// The context that the adapter gets.
    cx: &'a Context,
    settings: &'a Settings,
    /// No other adapter is left to try.
    is_last: bool,
    listener: Option<&'a Listener>,
    account: &'a Account<'a>,
    observation: &'a Observation<'a>,
}

/// The innermost layer, which calls the adapter.
trait Innermost: Send {
    type Output;
    const METHOD: &'static str;

    fn call(&mut self, attempt: Attempt<'_>) -> impl Future<Output = Result<Self::Output>> + Send;
}

impl<M: Method> Innermost for Invocation<'_, M> {
    type Output = M::Output;
    const METHOD: &'static str = M::NAME;

    async fn call(&mut self, attempt: Attempt<'_>) -> Result<M::Output> {
        let instance = attempt.instance;
        let mut input = self.input.for_adapter(instance, attempt.is_last)?;
        // Check a tool's arguments, and translate content on its way in and out.
        arguments::check(self.request.target, &mut input)?;
        let expected = content::send(&instance.name, &mut input);
        let cx = scope::confine_agent(attempt.cx, instance, attempt.listener, &input).await;
        attempt.account.note_input(&input);
        let start = Instant::now();
        let mut output = M::call(instance.adapter(), &cx, input).await?;
        attempt.account.note(&output);
        content::receive(&instance.name, expected, &mut output)?;
        instance.opened.loaded.explain_output(&mut output, start);
        Ok(output)
    }
}

impl Engine {
    pub(crate) async fn dispatch<M: Method>(&self, call: Invocation<'_, M>) -> Routed<M::Output> {
        self.pass_through_layers(call.request, call).await
    }

    /// As [`Engine::dispatch`], for a request to a model.
    pub(crate) async fn dispatch_prompt(
        &self,
        cx: &Context,
        target: Target<'_>,
        prompt: Prompt<'_>,
    ) -> Routed<Reply> {
        self.pass_through_layers(Request::new(cx, target), prompt)
            .await
    }

    /// The layers, in order.
    async fn pass_through_layers<I: Innermost>(
        &self,
        request: Request<'_>,
        mut innermost: I,
    ) -> Routed<I::Output> {
        let (settings, any) = (self.settings(), RouteRequest::default());
        let kind = request.target.kind();
        let route = request.target.route().unwrap_or(&any);

        // Authorise.
        let pool = match authorize::check(self, request).and_then(|()| request.target.pool(self)) {
            Ok(pool) => pool,
            Err(error) => return Routed::refused(error),
        };
        // Route.
        let mut attempts = Attempts::new(self, kind, &pool, route, request.purpose);
        let in_turn = async {
            attempts.require_candidate()?;
            // Limit: all calls together, then each adapter's.
            let _overall = limit::overall(self, request).await?;
            loop {
                let (turn, _permit) = limit::first_free(request, &attempts, &settings).await?;
                // Only now, since the budget may have gone while this call waited.
                authorize::require_budget(self, request).await?;
                let instance = attempts.take(turn);
                // Observe: a span, metrics and health.
                let observation = Observation::begin(self, request, instance, route, I::METHOD);
                // Scope: the deadline, the listener and the callbacks that this adapter gets.
                let callbacks = Callbacks::new(self, request, instance);
                let listener = Listener::new(self, request, instance);
                let cx = scope::context(request, instance, &settings, listener.clone(), &callbacks);
                // Account: the usage ledger.
                let account =
                    Account::open(self, request, instance, listener.as_deref(), &callbacks);
                // Each layer around a future holds a copy of it, so a large one would fill the stack.
                let attempt = Box::pin(innermost.call(Attempt {
                    instance,
                    cx: &cx,
                    settings: &settings,
                    is_last: attempts.remaining().len() == 0,
                    listener: listener.as_deref(),
                    account: &account,
                    observation: &observation,
                }));
                let silence = scope::silence(
                    request,
                    instance,
                    &settings,
                    listener.as_deref(),
                    &callbacks,
                );
                let attempt = account.until_closing(async {
                    tokio::select! {
                        biased;
                        result = attempt => result,
                        error = silence => Err(error),
                    }
                });
                let start = Instant::now();
                let result = cx.guard(attempt).instrument(observation.span()).await;
                // Say what the sandbox has refused.
                let result = result.map_err(|error| instance.opened.loaded.explain(error, start));
                // Redact, before anything is recorded.
                let result = result.map_err(|error| observation.redact(error));
                observation.end(result.as_ref().err(), &callbacks, &settings);
                account.close(result.as_ref().err());
                if kind == Kind::Agent && request.purpose == Purpose::Work {
                    self.note_usage_limit(&instance.name, result.as_ref().err());
                }
                let has_output = listener.is_some_and(|it| it.has_output());
                match result {
                    Ok(output) => return Ok(output),
                    // Fail over.
                    Err(error) => {
                        cx.cancel();
                        let is_final = has_output || request.cx.is_cancelled();
                        attempts.fail_over(instance, error, is_final)?;
                    }
                }
            }
        };
        let result = Box::pin(in_turn).await;
        Routed {
            result,
            route: attempts.finish(),
        }
    }

    /// A call to one adapter that the host makes for its own purposes, and that has no input.
    pub(crate) async fn call_for<M: Method<Input = Nothing>>(
        &self,
        purpose: Purpose,
        cx: &Context,
        kind: Kind,
        instance: &Arc<Instance>,
    ) -> Result<M::Output> {
        let target = Target::Adapter(kind, instance);
        let mut call = Invocation::<M>::new(cx, target, Input::Fixed(Nothing {}));
        call.request.purpose = purpose;
        self.dispatch(call).await.result
    }
}

impl<'a, M: Method> Invocation<'a, M> {
    pub fn new(cx: &'a Context, target: Target<'a>, input: Input<'a, M::Input>) -> Self {
        let request = Request::new(cx, target);
        Self { request, input }
    }
}

impl<'a> Request<'a> {
    fn new(cx: &'a Context, target: Target<'a>) -> Self {
        Self {
            cx,
            target,
            purpose: Purpose::Work,
            attempt_timeout: Duration::MAX,
        }
    }
}

impl<'a> Target<'a> {
    pub fn kind(self) -> Kind {
        match self {
            Self::Source(_) => Kind::Source,
            Self::Tool(_) => Kind::Tools,
            Self::Adapter(kind, _) | Self::Pool(kind, ..) => kind,
        }
    }

    fn route(self) -> Option<&'a RouteRequest> {
        match self {
            Self::Pool(.., route) => Some(route),
            Self::Tool(offered) => Some(&offered.route),
            _ => None,
        }
    }

    fn pool(self, engine: &Engine) -> Result<Cow<'a, [Arc<Instance>]>> {
        Ok(match self {
            Self::Source(source) => match source.address() {
                Some(address) => vec![engine.catalog().at_address(address)?].into(),
                None => source.replicas().into(),
            },
            Self::Tool(offered) => offered.group.replicas.as_slice().into(),
            Self::Adapter(_, instance) => std::slice::from_ref(instance).into(),
            Self::Pool(_, pool, _) => pool.into(),
        })
    }
}

impl<T: Clone + Default> Input<'_, T> {
    /// A fixed input is copied only while another adapter may need it.
    fn for_adapter(&mut self, instance: &Instance, is_last: bool) -> Result<T> {
        match self {
            Self::Fixed(input) if is_last => Ok(std::mem::take(input)),
            Self::Fixed(input) => Ok(input.clone()),
            Self::PerAdapter(make) => make(instance),
        }
    }
}
