//! The tools that read a wiki as a graph.

use pontoon_wiki_api::{self as api, Export, Failure, GraphFormat};

use pontoon_wiki_core::edit::today;
use pontoon_wiki_core::network::{
    Clock, Freshness, GraphFilter, MOST_RESULTS, Metrics, Stats, Subgraph, USUAL_EDGES,
    USUAL_NODES, UsageStats,
};

use super::as_request;
use super::paging::{PageSize, Paged};
use crate::read_log::Extent;
use crate::tools::View;

const USUAL_CHANGES: usize = 20;

type Result<T> = std::result::Result<Paged<T>, Failure>;

pub fn stats(view: &View<'_>, _: api::GetStats) -> Result<Stats> {
    Ok(Paged::Shortened(view.network().stats()))
}

pub fn metrics(view: &View<'_>, _: api::GetMetrics) -> Result<Metrics> {
    Ok(Paged::Shortened(view.network().metrics()))
}

pub fn usage(view: &View<'_>, asked: api::GetUsage) -> Result<UsageStats> {
    let usage = view.network().usage(&as_request(&asked)?);
    Ok(Paged::By(usage, &["top", "bottom"], uncapped(None)))
}

/// Without `offset`, too many matches are an error, as the clients of llm-wiki-ops expect.
pub fn subgraph(view: &View<'_>, asked: api::ReadGraph) -> Result<Subgraph> {
    let size = capped(asked.limit, USUAL_NODES);
    let graph = select(view, asked, view.options.offset.is_none())?;
    Ok(Paged::By(graph, &["nodes"], size))
}

pub fn export(view: &View<'_>, asked: api::ExportGraph) -> Result<Export> {
    let is_limited = asked.filter.limit.is_some();
    let graph = select(view, asked.filter, is_limited)?;
    Ok(Paged::Whole(match asked.format {
        Some(GraphFormat::Mermaid) => Export::Diagram(graph.to_mermaid()),
        Some(GraphFormat::Dot) => Export::Diagram(graph.to_dot()),
        Some(GraphFormat::Json) | None => Export::Graph(graph),
    }))
}

pub fn edges(view: &View<'_>, asked: api::GetEdges) -> Result<api::Edges> {
    let mut neighbors = view.network().neighbors(&asked.slug, asked.k)?;
    if view.options.offset.is_none() {
        neighbors = neighbors.within_limit(asked.limit)?;
    }
    // The clients of llm-wiki-ops expect empty lists, which would pass for a page with no links.
    let warnings = Vec::from_iter(view.wiki.node(&asked.slug).err().map(|it| it.message));
    let edges = api::Edges {
        neighbors,
        warnings,
    };
    let lists = &["inbound", "outbound", "edges"];
    Ok(Paged::By(edges, lists, capped(asked.limit, USUAL_EDGES)))
}

/// Never cut, since a client may write the content back.
pub fn node(view: &View<'_>, asked: api::GetNode) -> Result<api::NodeText> {
    let (node, page) = view.network().node(&asked.slug)?;
    view.reader.note_read(page, Extent::Whole);
    let content = page.body().0.into();
    let (shown, mut fields) = (serde_json::json!(node), page.fields());
    fields.retain(|key, _| shown.get(key).is_none());
    let language = Some(page.language().to_owned()).filter(|it| *it != view.wiki.style().language);
    Ok(Paged::Whole(api::NodeText {
        node,
        fields,
        language,
        content,
    }))
}

pub fn freshness(view: &View<'_>, asked: api::ScanFreshness) -> Result<Freshness> {
    let clock = match asked.neglect {
        Some(true) => Clock::Neglect,
        _ => Clock::Edits,
    };
    let day = asked.today.unwrap_or_else(today);
    let upcoming_days = asked.upcoming_days.unwrap_or(0);
    let found = view.network().freshness(&day, upcoming_days, clock)?;
    Ok(Paged::By(
        found,
        &["due", "upcoming"],
        uncapped(asked.limit),
    ))
}

pub fn history(view: &View<'_>, asked: api::ListChanges) -> Result<api::History> {
    let editor = view.wiki.editor();
    let recent = editor.recent().skip(view.options.offset.unwrap_or(0));
    let changes = recent.take(asked.limit.unwrap_or(USUAL_CHANGES)).collect();
    Ok(Paged::Shortened(api::History { changes }))
}

fn select(
    view: &View<'_>,
    asked: api::ReadGraph,
    is_limited: bool,
) -> std::result::Result<Subgraph, Failure> {
    let filter: GraphFilter = as_request(&asked)?;
    match view.network().select(&filter)? {
        graph if is_limited => Ok(graph.within_limit(&filter)?),
        graph => Ok(graph),
    }
}

fn capped(limit: Option<usize>, usual: usize) -> PageSize {
    let limit = limit.map(|it| it.min(MOST_RESULTS));
    PageSize { limit, usual }
}

fn uncapped(limit: Option<usize>) -> PageSize {
    let usual = usize::MAX;
    PageSize { limit, usual }
}
