//! Asks a model.

use std::sync::Arc;

use pontoon_plugin_api::method::Complete;
use pontoon_plugin_api::prelude::*;

use crate::dispatch::{Input, Invocation, Target};
use crate::router::{RouteRequest, Routed};
use crate::{Engine, Instance, Kind};

impl Engine {
    /// Asks the runtime that is named, or else one of those that serve clients.
    pub async fn generate(
        &self,
        cx: &Context,
        route: &RouteRequest,
        request: Completion,
    ) -> Routed<Reply> {
        let pool = self.catalog().runtimes(route.named.is_some());
        self.generate_among(cx, &pool, route.clone(), request).await
    }

    /// A request with tools needs a runtime that can call them.
    pub(crate) async fn generate_among(
        &self,
        cx: &Context,
        pool: &[Arc<Instance>],
        mut route: RouteRequest,
        request: Completion,
    ) -> Routed<Reply> {
        if !request.tools.is_empty() {
            route.needs.push("tools".into());
        }
        let target = Target::Pool(Kind::Runtime, pool, &route);
        let call = Invocation::<Complete>::new(cx, target, Input::Fixed(request));
        self.dispatch(call).await
    }
}
