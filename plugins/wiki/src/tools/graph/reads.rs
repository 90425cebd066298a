//! The tools that read a wiki as a graph.

use pontoon_wiki_api::{self as api, Export, Failure, GraphFormat};
use pontoon_wiki_core::Wiki;
use pontoon_wiki_core::edit::today;
use pontoon_wiki_core::network::{
    Clock, Freshness, GraphFilter, MOST_RESULTS, Metrics, Network, Stats, Subgraph, USUAL_EDGES,
    USUAL_NODES, UsageQuery, UsageStats,
};

use super::paging::{Paged, Paging};
use crate::read_log::{Extent, Reader};

const USUAL_CHANGES: usize = 20;

/// One wiki as one caller sees it.
pub struct GraphView<'a> {
    pub wiki: &'a Wiki,
    pub network: Network<'a>,
    pub reader: Reader,
    pub paging: Paging,
}

type Result<T> = std::result::Result<Paged<T>, Failure>;

pub fn stats(view: &GraphView<'_>, _: api::GetStats) -> Result<Stats> {
    Ok(Paged::shortened(view.network.stats()))
}

pub fn metrics(view: &GraphView<'_>, _: api::GetMetrics) -> Result<Metrics> {
    Ok(Paged::shortened(view.network.metrics()))
}

pub fn usage(view: &GraphView<'_>, asked: api::GetUsage) -> Result<UsageStats> {
    let query = copied!(asked => UsageQuery: days, top, bottom, actor);
    let usage = view.network.usage(&query);
    Ok(Paged::by(usage, &["top", "bottom"], None, usize::MAX))
}

/// Without `offset`, too many matches are an error, as the clients of llm-wiki-ops expect.
pub fn subgraph(view: &GraphView<'_>, asked: api::ReadGraph) -> Result<Subgraph> {
    let limit = capped(asked.limit);
    let graph = select(view, asked, view.paging.offset.is_none())?;
    Ok(Paged::by(graph, &["nodes"], limit, USUAL_NODES))
}

pub fn export(view: &GraphView<'_>, asked: api::ExportGraph) -> Result<Export> {
    let is_limited = asked.filter.limit.is_some();
    let graph = select(view, asked.filter, is_limited)?;
    Ok(Paged::whole(match asked.format {
        Some(GraphFormat::Mermaid) => Export::Diagram(graph.to_mermaid()),
        Some(GraphFormat::Dot) => Export::Diagram(graph.to_dot()),
        Some(GraphFormat::Json) | None => Export::Graph(graph),
    }))
}

pub fn edges(view: &GraphView<'_>, asked: api::GetEdges) -> Result<api::Edges> {
    let mut neighbors = view.network.neighbors(&asked.slug, asked.k)?;
    if view.paging.offset.is_none() {
        neighbors = neighbors.within_limit(asked.limit)?;
    }
    // The clients of llm-wiki-ops expect empty lists, which would pass for a page with no links.
    let warnings = Vec::from_iter(view.wiki.node(&asked.slug).err().map(|it| it.message));
    let edges = api::Edges {
        neighbors,
        warnings,
    };
    let lists = &["inbound", "outbound", "edges"];
    Ok(Paged::by(edges, lists, capped(asked.limit), USUAL_EDGES))
}

/// Never cut, since a client may write the content back.
pub fn node(view: &GraphView<'_>, asked: api::GetNode) -> Result<api::NodeText> {
    let (node, page) = view.network.node(&asked.slug)?;
    view.reader.note_read(page, Extent::Whole);
    let content = page.body().0.into();
    Ok(Paged::whole(api::NodeText { node, content }))
}

pub fn freshness(view: &GraphView<'_>, asked: api::ScanFreshness) -> Result<Freshness> {
    let clock = match asked.neglect {
        Some(true) => Clock::Neglect,
        _ => Clock::Edits,
    };
    let day = asked.today.unwrap_or_else(today);
    let upcoming_days = asked.upcoming_days.unwrap_or(0);
    let found = view.network.freshness(&day, upcoming_days, clock)?;
    Ok(Paged::by(
        found,
        &["due", "upcoming"],
        asked.limit,
        usize::MAX,
    ))
}

pub fn history(view: &GraphView<'_>, asked: api::ListChanges) -> Result<api::History> {
    let editor = view.wiki.editor();
    let recent = editor.recent().skip(view.paging.offset.unwrap_or(0));
    let changes = recent.take(asked.limit.unwrap_or(USUAL_CHANGES)).collect();
    Ok(Paged::shortened(api::History { changes }))
}

fn select(
    view: &GraphView<'_>,
    asked: api::ReadGraph,
    is_limited: bool,
) -> std::result::Result<Subgraph, Failure> {
    let filter = copied!(asked => GraphFilter: kind, tag, query, center, k, limit);
    match view.network.select(&filter)? {
        graph if is_limited => Ok(graph.within_limit(&filter)?),
        graph => Ok(graph),
    }
}

fn capped(limit: Option<usize>) -> Option<usize> {
    limit.map(|it| it.min(MOST_RESULTS))
}
