//! Asks an adapter whether it could serve, without giving it work.

use std::time::Duration;

use pontoon_plugin_api::prelude::*;

use crate::secrets::redact_error;
use crate::{Engine, Instance};

/// Some agents' programs take seconds just to print their version.
const PATIENCE: Duration = Duration::from_secs(20);

impl Engine {
    /// Probes each kind that the instance is, and keeps the result in its vitals.
    pub async fn probe(&self, cx: &Context, instance: &Instance) -> Result<()> {
        let (cx, adapter) = (cx.quiet().with_timeout(PATIENCE), instance.adapter());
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
