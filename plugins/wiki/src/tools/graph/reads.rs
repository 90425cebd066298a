use pontoon_plugin_api::ToolCall;
use pontoon_wiki_core::Wiki;
use pontoon_wiki_core::edit::{Code, EditError, today};
use pontoon_wiki_core::network::{Clock, GraphFilter};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, parse};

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
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recent {
    limit: Option<usize>,
}

pub(super) fn read(wiki: &Wiki, drafts: bool, call: &ToolCall) -> Outcome {
    let network = wiki.network(drafts);
    Ok(match call.name.as_str() {
        "get_stats" => json!(network.stats()),
        "metrics" => json!(network.metrics()),
        "usage_stats" => json!(network.usage(&parse(call)?)),
        "read_graph" => {
            let filter: GraphFilter = parse(call)?;
            json!(network.select(&filter)?.within_limit(&filter)?)
        }
        "get_node" => {
            let (node, page) = network.node(&parse::<Around>(call)?.slug)?;
            let mut node = json!(node);
            node["content"] = page.body().0.into();
            node
        }
        "get_edges" => {
            let Around { slug, k, limit } = parse(call)?;
            json!(network.neighbors(&slug, k)?.within_limit(limit)?)
        }
        "scan_freshness" => {
            let scan: Scan = parse(call)?;
            json!(network.freshness(
                &scan.today.unwrap_or_else(today),
                scan.upcoming_days,
                if scan.neglect {
                    Clock::Neglect
                } else {
                    Clock::Edits
                }
            )?)
        }
        "list_changes" => {
            let limit = parse::<Recent>(call)?.limit.unwrap_or(20);
            json!({"changes": wiki.editor().history().into_iter().take(limit).collect::<Vec<_>>()})
        }
        _ => {
            let mut call = call.clone();
            let language = call.arguments.shift_remove("as").unwrap_or_default();
            let graph = network.select(&parse(&call)?)?;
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
