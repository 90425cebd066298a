//! Which agents there are. Installed ones are looked for only here, when one is needed or listed.

use std::sync::Arc;

use futures_util::future::join_all;
use pontoon_plugin_api::prelude::*;
use serde::Serialize;

use crate::{Engine, Instance, Kind};

#[derive(Clone, Serialize)]
pub struct AgentStatus {
    pub name: String,
    pub description: String,
    pub enabled: bool,
    pub healthy: bool,
    pub weight: u32,
    pub capabilities: Vec<String>,
    pub access: Access,
    pub native_sessions: bool,
    /// Why it is not healthy.
    pub problem: Option<String>,
    #[serde(skip)]
    pub instance: Option<Arc<Instance>>,
}

impl Engine {
    /// The agents that are installed or named in the settings, heaviest first.
    pub async fn agents(&self, cx: &Context) -> Vec<AgentStatus> {
        let catalog = self.catalog();
        let mut all = Vec::new();
        for (instance, found) in self.find_agents(cx, None).await {
            if instance.discovered && found.is_err() {
                continue;
            }
            let (info, report) = (
                instance.agent_info().cloned().unwrap_or_default(),
                instance.vitals.report(),
            );
            all.push(AgentStatus {
                name: instance.name.clone(),
                description: info.description,
                enabled: true,
                healthy: report.healthy,
                weight: instance.weight(),
                capabilities: instance.capabilities(Kind::Agent).to_vec(),
                access: instance
                    .options
                    .access
                    .unwrap_or(catalog.settings.agents.access)
                    .0,
                native_sessions: info.native_sessions,
                problem: report.last_error.filter(|_| !report.healthy),
                instance: Some(instance),
            });
        }
        for name in &catalog.idle_agents {
            let options = catalog
                .settings
                .adapters
                .get(name)
                .cloned()
                .unwrap_or_default();
            let problem = catalog
                .problems
                .iter()
                .find(|problem| problem.adapter == *name);
            all.push(AgentStatus {
                name: name.clone(),
                description: String::new(),
                enabled: options.enabled,
                healthy: false,
                weight: options.weight.unwrap_or(0),
                capabilities: options.capabilities.unwrap_or_default(),
                access: Access::ReadOnly,
                native_sessions: false,
                problem: problem.map(|problem| problem.message.clone()),
                instance: None,
            });
        }
        all.sort_by_key(|agent| std::cmp::Reverse((agent.enabled, agent.weight)));
        all
    }

    /// Each agent, or only a named one if there is such, with whether its probe passes.
    pub(super) async fn find_agents(
        &self,
        cx: &Context,
        named: Option<&str>,
    ) -> Vec<(Arc<Instance>, Result<()>)> {
        let mut agents = self.catalog().of_kind(Kind::Agent);
        let is_named = |instance: &Arc<Instance>| Some(instance.name.as_str()) == named;
        if agents.iter().any(is_named) {
            agents.retain(is_named);
        }
        let probed = join_all(
            agents
                .iter()
                .map(|instance| self.probe_lately(cx, instance)),
        )
        .await;
        let mut found: Vec<_> = agents.into_iter().zip(probed).collect();
        // With a wrong name, the others are there only to be suggested.
        found.retain(|(instance, probed)| named.is_none() || is_named(instance) || probed.is_ok());
        found
    }
}
