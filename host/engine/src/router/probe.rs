//! Asks an adapter whether it could serve, without giving it work.

use std::time::Duration;

use futures_util::future::join_all;
use pontoon_plugin_api::prelude::*;

use crate::callbacks::Callbacks;
use crate::engine::WeakEngine;
use crate::secrets::redact_error;
use crate::{Engine, Instance};

/// Some agents' programs take seconds just to print their version.
const PATIENCE: Duration = Duration::from_secs(20);

/// How long a probe's result is believed: a pass for longer, so that a mended fault shows soon.
const PASS_HOLDS: Duration = Duration::from_secs(60);
const FAILURE_HOLDS: Duration = Duration::from_secs(2);

/// Brings the trial of an ejected adapter forward once it can be reached again. Nothing is probed
/// until it has failed.
pub(crate) async fn probe_the_unreachable(engine: WeakEngine) {
    while let Some(pause) = engine
        .upgrade()
        .map(|engine| engine.settings().routing.probe_every.0)
    {
        tokio::time::sleep(pause.max(Duration::from_millis(50))).await;
        let Some(engine) = engine.upgrade() else {
            return;
        };
        let mut instances = engine.catalog().instances.clone();
        instances.retain(|instance| instance.vitals.is_unreachable());
        let cx = Context::new(Call::new().actor("probe"));
        join_all(instances.iter().map(|instance| engine.probe(&cx, instance))).await;
    }
}

impl Engine {
    /// As [`Engine::probe`], unless that was done lately.
    pub async fn probe_lately(&self, cx: &Context, instance: &Instance) -> Result<()> {
        match instance.vitals.last_probe() {
            Some((age, result))
                if age
                    < if result.is_ok() {
                        PASS_HOLDS
                    } else {
                        FAILURE_HOLDS
                    } =>
            {
                result
            }
            _ => self.probe(cx, instance).await,
        }
    }

    /// Probes each kind that the instance is, and keeps the result in its vitals.
    pub async fn probe(&self, cx: &Context, instance: &Instance) -> Result<()> {
        let cx = cx.quiet().with_host(Callbacks::for_tasks(self));
        // All callers share the result, so it must not depend on what this one may reach.
        let cx = cx.with_call(|call| {
            (call.rights.only_sources, call.rights.no_questions) = (None, false);
        });
        let (cx, adapter) = (cx.with_timeout(PATIENCE), instance.adapter());
        let probes = async {
            if let Some(source) = &adapter.source {
                source.probe(&cx).await?;
            }
            if let Some(runtime) = &adapter.runtime {
                runtime.probe(&cx).await?;
            }
            if let Some(agent) = &adapter.agent {
                agent.probe(&cx).await?;
            }
            if let Some(tools) = &adapter.tools {
                tools.list(&cx).await?;
            }
            Ok(())
        };
        let result = cx.guard(probes).await.map_err(redact_error);
        instance.vitals.record_probe(&result);
        result
    }
}
