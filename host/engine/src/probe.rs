//! Asks an adapter whether it could serve, without giving it work.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use pontoon_plugin_api::method::{ListTools, ProbeAgent, ProbeRuntime, ProbeSource, ProbeTools};
use pontoon_plugin_api::prelude::*;

use crate::access::HOST;
use crate::dispatch::Purpose;
use crate::engine::{WeakEngine, background_context};
use crate::{Engine, Instance, Kind};

/// Some agents' programs take seconds just to print their version.
const TIMEOUT: Duration = Duration::from_secs(20);

/// How long a probe's result is reused. A failure expires sooner, so that a repair shows soon.
const PASS_TTL: Duration = Duration::from_secs(60);
const FAILURE_TTL: Duration = Duration::from_secs(2);

/// Brings the trial of an ejected adapter forward once it can be reached again. Nothing is probed
/// until it has failed.
pub(crate) async fn probe_the_unreachable(engine: WeakEngine) {
    while let Some(pause) = engine
        .upgrade()
        .map(|engine| engine.settings().routing.probe_every.0)
    {
        let Some(engine) = engine.after(pause.max(Duration::from_millis(50))).await else {
            return;
        };
        let mut instances = engine.catalog().instances.clone();
        instances.retain(|instance| instance.health().is_unreachable());
        let cx = background_context(HOST, "probe");
        join_all(instances.iter().map(|instance| engine.probe(&cx, instance))).await;
    }
}

impl Engine {
    /// As [`Engine::probe`], but reuses a recent result.
    pub async fn probe_cached(&self, cx: &Context, instance: &Arc<Instance>) -> Result<()> {
        match instance.health().last_probe() {
            Some((age, Ok(()))) if age < PASS_TTL => Ok(()),
            Some((age, Err(error))) if age < FAILURE_TTL => Err(error),
            _ => self.probe(cx, instance).await,
        }
    }

    /// Probes each kind that the instance is, and keeps the result with its health.
    pub async fn probe(&self, cx: &Context, instance: &Arc<Instance>) -> Result<()> {
        let cx = cx.quiet().with_timeout(TIMEOUT);
        // All callers share the result, so it must not depend on what this one may reach.
        let cx = cx.with_call(|call| {
            (call.rights.only_sources, call.rights.no_questions) = (None, false);
        });
        let adapter = instance.adapter();
        let probes = async {
            if adapter.source.is_some() {
                self.call_for::<ProbeSource>(Purpose::Probe, &cx, Kind::Source, instance)
                    .await?;
            }
            if adapter.runtime.is_some() {
                self.probe_runtime(&cx, instance).await?;
            }
            if adapter.agent.is_some() {
                self.call_for::<ProbeAgent>(Purpose::Probe, &cx, Kind::Agent, instance)
                    .await?;
            }
            if adapter.tools.is_some() {
                self.call_for::<ProbeTools>(Purpose::Probe, &cx, Kind::Tools, instance)
                    .await?;
                let cx = cx.clone().with_call(|call| call.cached_only = true);
                self.call_for::<ListTools>(Purpose::Probe, &cx, Kind::Tools, instance)
                    .await?;
            }
            Ok(())
        };
        let result = probes.await;
        instance.health().record_probe(&result);
        result
    }

    /// A list of models leaves out aliases and deployments, so a model that is not in it is asked, once.
    async fn probe_runtime(&self, cx: &Context, instance: &Arc<Instance>) -> Result<()> {
        let probing = self.call_for::<ProbeRuntime>(Purpose::Probe, cx, Kind::Runtime, instance);
        let mut unlisted = match probing.await {
            Err(error) if error.param.as_deref() == Some("model") => error,
            probed => return probed,
        };
        if instance.has_answered() {
            return Ok(());
        }
        match cx.guard(self.try_model(instance)).await {
            Ok(_) => {
                tracing::warn!("`{}` answers, though {unlisted}", instance.name);
                Ok(())
            }
            Err(error) if error.kind == ErrorKind::Unauthorized => Err(error),
            Err(error) => {
                unlisted.upstream = error.upstream;
                Err(unlisted)
            }
        }
    }

    /// Gives an ejected model its trial, which no client would while the host says it is not ready.
    pub(crate) async fn try_if_ejected(&self, cx: &Context, instance: &Arc<Instance>) {
        if instance.is(Kind::Runtime) && instance.health().is_due_for_trial() {
            let cx = cx.clone().with_timeout(TIMEOUT);
            let _ = cx.guard(self.try_model(instance)).await;
        }
    }
}
