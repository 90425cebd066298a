use pontoon_plugin_api::ToolCall;
use pontoon_wiki_core::Wiki;
use pontoon_wiki_core::edit::{Code, EditError, today};
use pontoon_wiki_core::network::{Clock, GraphFilter, MOST_RESULTS, USUAL_EDGES, USUAL_NODES};
use serde::Deserialize;
use serde_json::json;

use super::paging::Paging;
use super::{Outcome, parse};
use crate::read_log::Reader;
use crate::registry::WITH_DRAFTS;

const USUAL_CHANGES: usize = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Around {
    slug: String,
    k: Option<usize>,
    limit: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Scan {
    today: Option<String>,
    upcoming_days: u32,
    /// Edits that verify nothing do not make a page fresh.
    neglect: bool,
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recent {
    limit: Option<usize>,
}

pub(super) fn read(wiki: &Wiki, reader: &Reader, call: &ToolCall, paging: Paging) -> Outcome {
    let network = wiki.network(WITH_DRAFTS);
    let capped = |limit: Option<usize>| limit.map(|it| it.min(MOST_RESULTS));
    Ok(match call.name.as_str() {
        "get_stats" => paging.shorten(json!(network.stats())),
        "metrics" => paging.shorten(json!(network.metrics())),
        "usage_stats" => {
            let usage = json!(network.usage(&parse(call)?));
            paging.page(usage, &["top", "bottom"], None, usize::MAX)
        }
        // Without `offset`, too many matches are an error, as the clients of llm-wiki-ops expect.
        "read_graph" => {
            let filter: GraphFilter = parse(call)?;
            let graph = match (network.select(&filter)?, paging.offset) {
                (graph, None) => graph.within_limit(&filter)?,
                (graph, Some(_)) => graph,
            };
            paging.page(json!(graph), &["nodes"], capped(filter.limit), USUAL_NODES)
        }
        "get_edges" => {
            let Around { slug, k, limit } = parse(call)?;
            let edges = match (network.neighbors(&slug, k)?, paging.offset) {
                (edges, None) => edges.within_limit(limit)?,
                (edges, Some(_)) => edges,
            };
            let lists = ["inbound", "outbound", "edges"];
            let mut edges = paging.page(json!(edges), &lists, capped(limit), USUAL_EDGES);
            // The clients of llm-wiki-ops expect empty lists, which would pass for a page with no links.
            if let Err(error) = wiki.node(&slug) {
                edges["warnings"] = json!([error.message]);
            }
            edges
        }
        // Never cut, since a client may write the content back.
        "get_node" => {
            let (node, page) = network.node(&parse::<Around>(call)?.slug)?;
            reader.note_read(page, true);
            let mut node = json!(node);
            node["content"] = page.body().0.into();
            node
        }
        "scan_freshness" => {
            let scan: Scan = parse(call)?;
            let clock = if scan.neglect {
                Clock::Neglect
            } else {
                Clock::Edits
            };
            let day = scan.today.unwrap_or_else(today);
            let found = json!(network.freshness(&day, scan.upcoming_days, clock)?);
            paging.page(found, &["due", "upcoming"], scan.limit, usize::MAX)
        }
        "list_changes" => {
            let limit = parse::<Recent>(call)?.limit.unwrap_or(USUAL_CHANGES);
            let editor = wiki.editor();
            let changes = editor.recent().skip(paging.offset.unwrap_or(0)).take(limit);
            paging.shorten(json!({"changes": Vec::from_iter(changes)}))
        }
        _ => {
            let mut call = call.clone();
            let language = call.arguments.shift_remove("as").unwrap_or_default();
            let filter: GraphFilter = parse(&call)?;
            let graph = match (network.select(&filter)?, filter.limit) {
                (graph, Some(_)) => graph.within_limit(&filter)?,
                (graph, None) => graph,
            };
            match language.as_str() {
                Some("mermaid") => graph.to_mermaid().into(),
                Some("dot") => graph.to_dot().into(),
                Some("json") | None => json!(graph),
                Some(_) => {
                    return Err(EditError::new(
                        Code::InvalidArgument,
                        "`as` must be json, mermaid or dot",
                    )
                    .into());
                }
            }
        }
    })
}
