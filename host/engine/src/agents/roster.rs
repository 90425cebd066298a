//! Which agents there are. Installed ones are looked for only here, when one is needed or listed.

use std::sync::Arc;

use futures_util::future::join_all;
use pontoon_plugin_api::prelude::*;
use serde::Serialize;

use crate::access::may_run;
use crate::router::limit_in_words;
use crate::{Engine, Instance, Kind};

type Found = (Arc<Instance>, Result<()>);

#[derive(Clone, Default, Serialize)]
pub struct AgentStatus {
    pub name: String,
    pub description: String,
    pub enabled: bool,
    pub healthy: bool,
    pub weight: u32,
    pub capabilities: Vec<String>,
    pub access: Access,
    pub enforces_read_only: bool,
    pub native_sessions: bool,
    /// Why it is not healthy.
    pub problem: Option<String>,
    #[serde(skip)]
    pub instance: Option<Arc<Instance>>,
}

impl Engine {
    /// The agents that are installed or named in the settings, the highest weight first.
    pub async fn agents(&self, cx: &Context) -> Vec<AgentStatus> {
        let catalog = self.catalog();
        let mut all = Vec::new();
        for (instance, found) in self.probed(cx, catalog.agents_for(&cx.rights)).await {
            if instance.discovered && found.is_err() {
                continue;
            }
            let (info, report) = (
                instance.agent_info().cloned().unwrap_or_default(),
                instance.health().report(),
            );
            let limit = self.usage_limit(&instance.name).map(limit_in_words);
            all.push(AgentStatus {
                name: instance.name.clone(),
                description: info.description,
                enabled: true,
                healthy: report.healthy && limit.is_none(),
                weight: instance.weight(),
                capabilities: instance.capabilities(Kind::Agent).to_vec(),
                access: super::granted(cx, &instance, &catalog.settings),
                enforces_read_only: instance.enforces_read_only(),
                native_sessions: info.native_sessions,
                problem: limit.or(report.last_error.filter(|_| !report.healthy)),
                instance: Some(instance),
            });
        }
        let is_allowed = |name: &&String| may_run(&catalog, &cx.rights, name);
        for name in catalog.idle_agents.iter().filter(is_allowed) {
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
                enabled: options.enabled,
                weight: options.weight.unwrap_or(0),
                capabilities: options.capabilities.unwrap_or_default(),

                problem: problem.map(|problem| problem.message.clone()),
                ..AgentStatus::default()
            });
        }
        all.sort_by_key(|agent| std::cmp::Reverse((agent.enabled, agent.weight)));
        all
    }

    /// Whether the operator lets an agent write to files for this caller.
    pub fn has_writing_agents(&self, cx: &Context) -> bool {
        let catalog = self.catalog();
        let writes = |it: &Arc<Instance>| {
            !it.is_tools_only() && super::granted(cx, it, &catalog.settings) > Access::ReadOnly
        };
        catalog.agents_for(&cx.rights).iter().any(writes)
    }

    /// Whether there may be an agent to ask. No installed one is looked for.
    pub async fn has_agents(&self, cx: &Context) -> bool {
        let catalog = self.catalog();
        let agents = catalog.agents_for(&cx.rights);
        let mut idle = catalog.idle_agents.iter();
        idle.any(|name| may_run(&catalog, &cx.rights, name))
            || agents.iter().any(|agent| !agent.conditional)
            || self
                .probed(cx, agents)
                .await
                .iter()
                .any(|(_, it)| it.is_ok())
    }

    /// The named agent if there is such, else those that the router may choose from, each with
    /// whether it can be used.
    pub(super) async fn find_agents(&self, cx: &Context, named: Option<&str>) -> Vec<Found> {
        let mut agents = self.catalog().agents_for(&cx.rights);
        let is_named = |instance: &Arc<Instance>| Some(instance.name.as_str()) == named;
        match agents.iter().find(|it| is_named(it)).cloned() {
            // It may not need all that its probe asks for, and will say what it lacks.
            Some(agent) if agent.conditional => return vec![(agent, Ok(()))],
            Some(agent) => agents = vec![agent],
            None => agents.retain(|agent| named.is_some() || !agent.conditional),
        }
        let mut found = self.probed(cx, agents).await;
        // With a wrong name, the others are there only to be suggested.
        found.retain(|(instance, probed)| named.is_none() || is_named(instance) || probed.is_ok());
        found
    }

    async fn probed(&self, cx: &Context, agents: Vec<Arc<Instance>>) -> Vec<Found> {
        let probed = join_all(agents.iter().map(|it| self.probe_cached(cx, it))).await;
        agents.into_iter().zip(probed).collect()
    }
}
