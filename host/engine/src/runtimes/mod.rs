//! Asks a model: which runtimes can take a request, and what is known of each.

mod knowledge;
mod memory;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use pontoon_plugin_api::method::DescribeRuntime;
use pontoon_plugin_api::prelude::*;

pub(crate) use self::knowledge::Knowledge;
pub(crate) use self::memory::StateMemory;
use crate::access::HOST;
use crate::dispatch::{Prompt, Purpose, Target};
use crate::engine::background_context;
use crate::router::{RouteRequest, Routed};
use crate::settings::AdapterSettings;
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
        let ask = async |request| {
            self.dispatch_prompt(&cx, target, Prompt::Fixed(request))
                .await
                .result
        };
        match ask(request.clone().max_tokens(TRIAL_TOKENS)).await? {
            // It may only have needed longer to reason, or it may never get to an answer.
            reply if reply.text.trim().is_empty() => ask(request).await,
            reply => Ok(reply),
        }
    }

    /// Opens a runtime with settings that are not in force, and asks its server about its models.
    /// Nothing is routed to it.
    pub async fn open_on_trial(
        &self,
        name: &str,
        options: AdapterSettings,
    ) -> Result<Arc<Instance>> {
        let instance = crate::instances::open_apart(self, name, options).await?;
        let cx = background_context(HOST, "probe").with_call(|call| call.dry_run = true);
        self.describe_runtime(&cx, &instance).await;
        Ok(instance)
    }

    /// As [`Engine::try_model`], in the background. Its outcome goes into the runtime's health.
    pub(crate) fn try_model_later(&self, name: &str) {
        if let Some(instance) = self.catalog().instance(name).cloned() {
            let engine = self.clone();
            tokio::spawn(async move { engine.try_model(&instance).await.map(drop) });
        }
    }

    /// Asks each server about its model now, so that no question has to. A slow one is not waited for.
    pub async fn describe_runtimes(&self) {
        let engine = self.clone();
        let describing = tokio::spawn(async move {
            let cx = background_context(HOST, "probe").with_call(|call| call.dry_run = true);
            let runtimes = engine.catalog().runtimes(false);
            join_all(runtimes.iter().map(|it| engine.describe_runtime(&cx, it))).await;
        });
        let _ = tokio::time::timeout(Duration::from_secs(1), describing).await;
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
            let cx = cx.clone().with_call(|call| call.dry_run = true);
            join_all(pool.iter().map(|it| self.describe_runtime(&cx, it))).await;
            route.prefers = Some("vision");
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
