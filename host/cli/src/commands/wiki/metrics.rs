//! A wiki's metrics on one screen. `--json` has all of them.

use console::style;
use pontoon_wiki_api::Metrics;
use serde_json::Number;

use super::show;
use crate::terminal;

const ROWS: usize = 10;
const BAR: f64 = 30.0;

pub fn show(metrics: Metrics) {
    let (topology, sources) = (metrics.topology, metrics.source_overlap);
    let (degree, parts) = (topology.degree, topology.components);
    terminal::line(format_args!(
        "{} pages, {} links",
        style(topology.node_count).bold(),
        style(topology.edge_count).bold()
    ));
    terminal::line(format_args!(
        "Links per page: mean {}, median {}, 95th percentile {}, most {}. Pages with none: {}.",
        degree.mean, degree.median, degree.p95, degree.max, degree.isolated
    ));
    terminal::line(format_args!(
        "Connected parts: {}. The largest has {} pages, {}.",
        parts.count,
        parts.largest_size,
        percent(&parts.largest_ratio)
    ));

    let types = metrics.type_balance.distribution;
    section("Types", types, ["type", "pages", "share"], |it| {
        let bar = "█".repeat((it.ratio.as_f64().unwrap_or(0.0) * BAR).ceil() as usize);
        let share = format!("{:>4} {bar}", percent(&it.ratio));
        [it.kind, it.count.to_string(), share]
    });
    section("Hubs", topology.hubs, ["page", "type", "in", "out"], |it| {
        let (inward, outward) = (it.in_degree.to_string(), it.out_degree.to_string());
        [it.node.slug, it.node.kind, inward, outward]
    });
    section("Islands", parts.small_components, ["pages"], |it| {
        [it.slugs.join(", ")]
    });
    let top = sources.top_sources;
    section("Most used sources", top, ["pages", "source"], |it| {
        [it.page_count.to_string(), it.source]
    });
    terminal::line(format_args!(
        "\nSources: {}. Pages with none: {}. Groups of pages with the very same: {}.",
        sources.unique_sources,
        sources.pages_without_sources,
        sources.duplicate_clusters.len()
    ));
}

fn section<T, const N: usize>(
    title: &str,
    list: Vec<T>,
    columns: [&str; N],
    row: impl Fn(T) -> [String; N],
) {
    if !list.is_empty() {
        let cut = if list.len() > ROWS {
            format!(" ({ROWS} of {})", list.len())
        } else {
            String::new()
        };
        terminal::line(format_args!("\n{}{cut}", style(title).cyan().bold()));
        show::table(columns, list.into_iter().take(ROWS).map(row));
    }
}

fn percent(ratio: &Number) -> String {
    format!("{:.0}%", ratio.as_f64().unwrap_or(0.0) * 100.0)
}
