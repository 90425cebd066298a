//! The graph, usage and freshness of the wiki when a dream starts.

use std::collections::{BTreeSet, HashMap};

use jiff::civil::Date;
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::json;

use super::rules::HYPOTHESIS;
use crate::run::Run;
use crate::wiki::{Edge, Graph, Node};

const USAGE_DAYS: u32 = 30;

/// The maps are by slug.
pub(super) struct Survey {
    pub today: Date,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// Reads and writes by anyone but a dream.
    pub usage: HashMap<String, usize>,
    /// Days overdue, for the pages that are due.
    pub due: HashMap<String, usize>,
    /// The paths of the pages that are marked as hypotheses.
    pub hypotheses: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Usage {
    top: Vec<Used>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Used {
    slug: String,
    by_actor: HashMap<String, usize>,
}

#[derive(Deserialize)]
struct Freshness {
    due: Vec<Due>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Due {
    slug: String,
    overdue_days: usize,
}

#[derive(Deserialize)]
struct Matches {
    paths: BTreeSet<String>,
}

impl Survey {
    pub async fn take(run: &Run) -> Result<Self> {
        let wiki = &run.wiki;
        let Graph { nodes, edges } = wiki.graph(None).await?;
        let Usage { top } = wiki
            .call(
                "usage_stats",
                json!({"days": USAGE_DAYS, "top": u32::MAX, "bottom": 0}),
            )
            .await?;
        let Freshness { due } = wiki
            .call("scan_freshness", json!({"neglect": true}))
            .await?;
        let Matches { paths } = wiki
            .call("wiki_match_bodies", json!({"pattern": HYPOTHESIS.as_str()}))
            .await?;
        let by_others = |used: &Used| {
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
        let uses = |node: &Node| {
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
                .map(|it| (it.slug, it.overdue_days))
                .collect(),
            hypotheses: paths,
            nodes,
            edges,
        })
    }

    pub fn contradictions(&self) -> impl Iterator<Item = &Edge> {
        self.edges
            .iter()
            .filter(|edge| edge.relation.as_deref() == Some("contradicts"))
    }
}
