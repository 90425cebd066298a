//! A wiki's metrics on one screen. `--json` has all of them.

use console::style;
use serde_json::{Value, json};

use super::show::{self, items, text};
use crate::terminal;

const ROWS: usize = 10;
const BAR: f64 = 30.0;

pub fn show(metrics: &Value) {
    let (topology, sources) = (&metrics["topology"], &metrics["sourceOverlap"]);
    let (degree, parts) = (&topology["degree"], &topology["components"]);
    terminal::line(format_args!(
        "{} pages, {} links",
        style(&topology["nodeCount"]).bold(),
        style(&topology["edgeCount"]).bold()
    ));
    terminal::line(format_args!(
        "Links per page: mean {}, median {}, 95th percentile {}, most {}. Pages with none: {}.",
        degree["mean"], degree["median"], degree["p95"], degree["max"], degree["isolated"]
    ));
    terminal::line(format_args!(
        "Connected parts: {}. The largest has {} pages, {}.",
        parts["count"],
        parts["largestSize"],
        percent(&parts["largestRatio"])
    ));

    section(
        "Types",
        &metrics["typeBalance"]["distribution"],
        ["type", "pages", "share"],
        |it| {
            let bar = "█".repeat((it["ratio"].as_f64().unwrap_or(0.0) * BAR).ceil() as usize);
            json!({"type": it["type"], "pages": it["count"], "share": format!("{:>4} {bar}", percent(&it["ratio"]))})
        },
    );
    section(
        "Hubs",
        &topology["hubs"],
        ["page", "type", "in", "out"],
        |it| json!({"page": it["slug"], "type": it["type"], "in": it["inDegree"], "out": it["outDegree"]}),
    );
    section(
        "Islands",
        &parts["smallComponents"],
        ["pages"],
        |it| json!({"pages": show::list(&it["slugs"], None)}),
    );
    section(
        "Most used sources",
        &sources["topSources"],
        ["pages", "source"],
        |it| json!({"pages": it["pageCount"], "source": it["source"]}),
    );
    terminal::line(format_args!(
        "\nSources: {}. Pages with none: {}. Groups of pages with the very same: {}.",
        sources["uniqueSources"],
        sources["pagesWithoutSources"],
        items(&sources["duplicateClusters"]).len()
    ));
}

fn section<const N: usize>(
    title: &str,
    list: &Value,
    columns: [&str; N],
    row: impl Fn(&Value) -> Value,
) {
    let list = items(list);
    if !list.is_empty() {
        let cut = if list.len() > ROWS {
            format!(" ({ROWS} of {})", list.len())
        } else {
            String::new()
        };
        terminal::line(format_args!("\n{}{cut}", style(title).cyan().bold()));
        show::table(&list.iter().take(ROWS).map(row).collect(), columns);
    }
}

fn percent(ratio: &Value) -> String {
    ratio.as_f64().map_or_else(
        || text(ratio).into_owned(),
        |ratio| format!("{:.0}%", ratio * 100.0),
    )
}
