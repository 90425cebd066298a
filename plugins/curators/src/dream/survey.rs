//! The graph, usage and freshness of the wiki when a dream starts.

use std::collections::{BTreeSet, HashMap};

use jiff::civil::Date;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, EdgeInfo, NodeInfo};

use super::rules::HYPOTHESIS;
use crate::run::Run;

const USAGE_DAYS: u32 = 30;

/// The maps are by slug.
pub(super) struct Survey {
    pub today: Date,
    pub nodes: Vec<NodeInfo>,
    pub edges: Vec<EdgeInfo>,
    /// Reads and writes by anyone but a dream.
    pub usage: HashMap<String, usize>,
    /// Days overdue, for the pages that are due.
    pub due: HashMap<String, usize>,
    /// The paths of the pages that are marked as hypotheses.
    pub hypotheses: BTreeSet<String>,
}

impl Survey {
    pub async fn take(run: &Run) -> Result<Self> {
        let wiki = &run.wiki;
        let api::Subgraph {
            mut nodes, edges, ..
        } = wiki.graph().await?;
        // The rules know source pages by one name, whatever the wiki calls them.
        let sources = nodes.iter_mut().filter(|it| wiki.is_source(&it.kind));
        sources.for_each(|node| node.kind = "source".into());
        let usage = api::GetUsage {
            days: Some(USAGE_DAYS),
            top: Some(usize::MAX),
            bottom: Some(0),
            actor: None,
        };
        let top = wiki.call(usage).await?.top;
        let scan = api::ScanFreshness {
            neglect: Some(true),
            ..Default::default()
        };
        let due = wiki.call(scan).await?.due;
        let pattern = HYPOTHESIS.as_str().into();
        let hypotheses = wiki.call(api::MatchBodies { pattern }).await?.paths;
        let by_others = |used: &api::PageUse| {
            let others = used
                .by_actor
                .iter()
                .filter(|(actor, _)| *actor != "dream" && **actor != run.cx.actor);
            others.map(|(_, count)| count).sum()
        };
        let counts: HashMap<_, usize> = top
            .iter()
            .map(|used| (used.slug.as_str(), by_others(used)))
            .collect();
        // The log has each page under whichever name it was asked for.
        let uses = |node: &NodeInfo| {
            let within = node
                .path
                .strip_prefix(&wiki.layout.pages)
                .unwrap_or_default();
            let paths = [&node.path, within]
                .into_iter()
                .flat_map(|path| [path, path.trim_end_matches(".md")]);
            let names: BTreeSet<_> = paths
                .chain([node.slug.as_str()])
                .map(str::to_lowercase)
                .collect();
            names
                .iter()
                .filter_map(|name| counts.get(name.as_str()))
                .sum()
        };
        Ok(Self {
            today: wiki.today,
            usage: nodes
                .iter()
                .map(|node| (node.slug.clone(), uses(node)))
                .collect(),
            due: due
                .into_iter()
                .map(|it| (it.slug, it.overdue_days.unsigned_abs() as usize))
                .collect(),
            hypotheses: hypotheses.into_iter().collect(),
            nodes,
            edges,
        })
    }

    pub fn contradictions(&self) -> impl Iterator<Item = &EdgeInfo> {
        self.edges
            .iter()
            .filter(|edge| edge.relation.as_deref() == Some("contradicts"))
    }
}
