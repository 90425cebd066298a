//! The context that one adapter gets for one attempt.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use pontoon_plugin_api::prelude::*;

use super::listen::Listener;
use super::{Purpose, Request, Target};
use crate::callbacks::Callbacks;
use crate::{Instance, Kind, Settings};

/// This ends a call that is timed by its silences, and never stops.
const LONGEST_STREAM: Duration = Duration::from_secs(3600);

/// It can be cancelled on its own, and each adapter that is tried gets its whole timeout.
pub(super) fn context(
    request: Request<'_>,
    instance: &Instance,
    settings: &Settings,
    listener: Option<Arc<Listener>>,
    callbacks: &Arc<Callbacks>,
) -> Context {
    let kind = request.target.kind();
    let mut cx = request.cx.child().with_host(callbacks.clone());
    if request.purpose.is_load() {
        let mut timeout = instance.timeout(kind, settings);
        if kind == Kind::Runtime && listener.is_some() || is_attended(request, instance) {
            timeout = timeout.max(LONGEST_STREAM);
        }
        cx = cx.with_timeout(timeout.min(request.attempt_timeout));
    }
    if let Target::Source(source) = request.target
        && let Some(address) = source.address()
    {
        let endpoint = Endpoint::new(&address.protocol, &address.url);
        cx = cx.with_call(|call| call.endpoint = Some(endpoint.egress(settings.sources.egress())));
    }
    match listener {
        Some(listener) => cx.with_sink(listener),
        None => cx.quiet(),
    }
}

/// Whether a tool can show its client that it is still at work, or may have to wait for a person.
/// An adapter's own `timeout` stays a bound on the whole call.
pub(super) fn is_attended(request: Request<'_>, instance: &Instance) -> bool {
    let cx = request.cx;
    let can_ask = |it: &ClientInfo| it.has("elicitation") || it.has("sampling");
    request.target.kind() == Kind::Tools
        && request.purpose == Purpose::Work
        && cx.depth == 0
        && instance.options.timeout.is_none()
        && cx
            .client
            .as_ref()
            .is_some_and(|it| cx.is_streaming() || can_ask(it))
}

/// Ends once such a tool has, for a whole timeout, sent no progress and awaited no answer.
pub(super) async fn silence(
    request: Request<'_>,
    instance: &Instance,
    settings: &Settings,
    listener: Option<&Listener>,
    callbacks: &Callbacks,
) -> Error {
    if !is_attended(request, instance) {
        return std::future::pending().await;
    }
    let (timeout, mut questions) = (settings.routing.timeout.0, callbacks.questions());
    loop {
        let is_asking = *questions.borrow_and_update() > 0;
        let quiet = async {
            tokio::time::sleep(timeout).await;
            OptionFuture::from(listener.map(|it| it.silence(timeout))).await;
        };
        tokio::select! {
            _ = questions.changed() => {}
            () = quiet, if !is_asking => break,
        }
    }
    let message = format!(
        "the call timed out after {:.1} s without progress",
        timeout.as_secs_f64()
    );
    Error::new(ErrorKind::TimedOut, message)
        .hint("raise the adapter's `timeout` if it is just slow")
}

/// What an agent does through callbacks is done in its name, and bound by its task's access.
pub(super) async fn confine_agent(
    cx: &Context,
    instance: &Instance,
    listener: Option<&Listener>,
    input: &(impl Any + Sync),
) -> Context {
    let Some(task) = <dyn Any>::downcast_ref::<Task>(input) else {
        return cx.clone();
    };
    if let Some(listener) = listener {
        listener.pass(Event::agent(&instance.name)).await;
    }
    let starting = Event::progress(format!("Starting {}", instance.name));
    cx.emit(starting).await;
    cx.clone().with_call(|call| {
        call.actor = instance.name.clone();
        call.rights.write &= task.access > Access::ReadOnly;
    })
}
