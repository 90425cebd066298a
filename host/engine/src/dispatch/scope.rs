//! The context that one adapter gets for one attempt.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use pontoon_plugin_api::prelude::*;

use super::listen::Listener;
use super::{Request, Target};
use crate::callbacks::Callbacks;
use crate::{Instance, Kind, Settings};

/// A model that streams is timed by its silences. This ends one that never stops.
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
        if kind == Kind::Runtime && listener.is_some() {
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
