//! Asks a model: which runtimes can take a request, and what is known of each.

mod knowledge;
mod memory;

use std::sync::Arc;

use futures_util::future::join_all;
use pontoon_plugin_api::method::DescribeRuntime;
use pontoon_plugin_api::prelude::*;

pub(crate) use self::knowledge::Knowledge;
pub(crate) use self::memory::StateMemory;
use crate::access::HOST;
use crate::dispatch::{Prompt, Purpose, Target};
use crate::engine::background_context;
use crate::router::{RouteRequest, Routed};
use crate::{Engine, Instance, Kind};

const TRIAL_PROMPT: &str = "Reply with the word OK.";
const TRIAL_TOKENS: u32 = 16;

impl Engine {
    /// Passes a client's own request to the runtime that is named, or else to any that serves clients.
    pub async fn generate(
        &self,
        cx: &Context,
        route: &RouteRequest,
        mut request: Completion,
    ) -> Routed<Reply> {
        let mut pool = self.catalog().runtimes(false);
        pool.retain(|it| route.named.as_ref().is_none_or(|name| *name == it.name));
        let route = self.route_for(cx, &pool, route.clone(), &request).await;
        self.0.states.restore(&cx.caller, &mut request.messages);
        let target = Target::Pool(Kind::Runtime, &pool, &route);
        let routed = self
            .dispatch_prompt(cx, target, Prompt::Verbatim(request))
            .await;
        if let Ok(reply) = &routed.result {
            self.0.states.keep(&cx.caller, reply);
        }
        routed
    }

    /// The same for an adapter's request.
    pub(crate) async fn generate_among(
        &self,
        cx: &Context,
        pool: &[Arc<Instance>],
        request: Completion,
    ) -> Routed<Reply> {
        let route = self
            .route_for(cx, pool, RouteRequest::default(), &request)
            .await;
        let target = Target::Pool(Kind::Runtime, pool, &route);
        self.dispatch_prompt(cx, target, Prompt::Fixed(request))
            .await
    }

    /// Has a model write a few tokens, which a probe cannot show that it does. An error keeps its
    /// server's own words.
    pub async fn try_model(&self, instance: &Arc<Instance>) -> Result<Reply> {
        let request = Completion::new(vec![Message::new(Role::User, TRIAL_PROMPT)]);
        let (cx, target) = (
            background_context(HOST, "probe"),
            Target::Adapter(Kind::Runtime, instance),
        );
        let prompt = Prompt::Fixed(request.max_tokens(TRIAL_TOKENS));
        self.dispatch_prompt(&cx, target, prompt).await.result
    }

    /// Finds out what a runtime's server says of it. A failure is left for the next call to meet.
    pub(crate) async fn describe_runtime(&self, cx: &Context, instance: &Arc<Instance>) {
        let cx = cx
            .quiet()
            .with_timeout(instance.timeout(Kind::Runtime, &self.settings()));
        let asking = self.call_for::<DescribeRuntime>(Purpose::Probe, &cx, Kind::Runtime, instance);
        let _ = cx.guard(instance.describe_by(asking)).await;
    }

    /// A model that is known to see gets an image. Failing that, any that is not known to be blind.
    async fn route_for(
        &self,
        cx: &Context,
        pool: &[Arc<Instance>],
        mut route: RouteRequest,
        request: &Completion,
    ) -> RouteRequest {
        route.needs.extend(needs(request).map(String::from));
        if pool.len() > 1 && route.needs.iter().any(|it| it == "images") {
            join_all(pool.iter().map(|it| self.describe_runtime(cx, it))).await;
            let sees = |it: &Arc<Instance>| {
                it.capabilities(Kind::Runtime)
                    .iter()
                    .any(|it| it == "vision")
            };
            route
                .needs
                .extend(pool.iter().any(sees).then(|| "vision".into()));
        }
        route
    }
}

/// The capabilities and parameters that a runtime must have for a request.
pub(crate) fn needs(request: &Completion) -> impl Iterator<Item = &'static str> + use<> {
    let tools = (!request.tools.is_empty()).then_some("tools");
    tools.into_iter().chain(request.parameters())
}

/// The router may have chosen a runtime before its server had described it.
pub(crate) fn require_abilities(instance: &Instance, request: &Completion) -> Result<()> {
    let mut needs = needs(request).peekable();
    if needs.peek().is_none() {
        return Ok(());
    }
    let abilities = instance.abilities(Kind::Runtime);
    match needs.find(|need| abilities.iter().all(|it| it != need)) {
        Some(need) => Err(Error::unsupported(format!(
            "the model of `{}` lacks the capability `{need}`",
            instance.name
        ))
        .hint("choose another model, or leave that out")
        .param(need)),
        None => Ok(()),
    }
}
