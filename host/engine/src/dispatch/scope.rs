//! The context that one adapter gets for one attempt.

use std::any::Any;
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;

use super::observe::Observation;
use super::{Purpose, Request, Target};
use crate::callbacks::Callbacks;
use crate::{Instance, Kind, Settings};

/// It can be cancelled on its own, and each adapter that is tried gets its whole timeout.
pub(super) fn context(
    request: Request<'_>,
    instance: &Instance,
    settings: &Settings,
    observation: &Observation<'_>,
    callbacks: &Arc<Callbacks>,
) -> Context {
    let kind = request.target.kind();
    let mut cx = request.cx.child().with_host(callbacks.clone());
    if request.purpose != Purpose::Probe {
        let timeout = instance.timeout(kind, settings);
        cx = cx.with_timeout(timeout.min(request.attempt_timeout));
    }
    if let Target::Source(source) = request.target
        && let Some(address) = source.address()
    {
        let endpoint = Endpoint::new(&address.protocol, &address.url);
        cx = cx.with_call(|call| call.endpoint = Some(endpoint.egress(settings.sources.egress())));
    }
    match observation.listener() {
        Some(listener) if kind != Kind::Source => cx.with_sink(listener),
        _ => cx.quiet(),
    }
}

/// What an agent does through callbacks is done in its name, and bound by its task's access.
pub(super) async fn confine_agent(
    cx: &Context,
    instance: &Instance,
    input: &(impl Any + Sync),
) -> Context {
    let Some(task) = <dyn Any>::downcast_ref::<Task>(input) else {
        return cx.clone();
    };
    let starting = Event::progress(format!("Starting {}", instance.name));
    cx.emit(starting).await;
    cx.clone().with_call(|call| {
        call.actor = instance.name.clone();
        call.rights.write &= task.access > Access::ReadOnly;
    })
}
