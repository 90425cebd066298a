//! `pontoon wiki query`.

use std::process::ExitCode;

use pontoon_wiki_api::text::plain;
use pontoon_wiki_api::{self as api, CallOptions, QueryResults};

use super::{Wikis, show};
use crate::commands::filter;
use crate::terminal::{self, harmless};

const LONGEST_CELL: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// The fields to show, separated by commas [default: those in --where and --sort]
    #[arg(long, value_delimiter = ',')]
    fields: Option<Vec<String>>,
    /// Fields, separated by commas; - before one sorts from high to low
    #[arg(long, value_name = "FIELDS", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Count the pages that have each value of this field
    #[arg(long, value_name = "FIELD", conflicts_with_all = ["fields", "sort"])]
    count_by: Option<String>,
    /// The most rows [default: all]
    #[arg(long)]
    limit: Option<usize>,
    /// Skip this many rows
    #[arg(long)]
    offset: Option<usize>,
    #[command(flatten)]
    filter: filter::Args,
}

pub async fn run(wikis: &Wikis, args: Args) -> anyhow::Result<ExitCode> {
    let query = api::QueryPages {
        filter: args.filter.filter()?,
        fields: args.fields,
        sort: args.sort,
        count_by: args.count_by,
        limit: args.limit.or(Some(usize::MAX)),
    };
    let options = CallOptions {
        offset: args.offset,
        ..CallOptions::default()
    };
    wikis.print(&wikis.call_with(query, options).await?, show)?;
    Ok(ExitCode::SUCCESS)
}

fn show(found: &QueryResults) {
    if let Some(counts) = &found.counts {
        let row = |it: &api::ValueCount| {
            [
                it.value.clone().unwrap_or("(none)".into()),
                it.count.to_string(),
            ]
        };
        show::table(["value", "pages"], counts.iter().map(row));
    } else if found.pages.iter().any(|page| !page.open_tasks.is_empty()) {
        for (page, task) in found
            .pages
            .iter()
            .flat_map(|page| page.open_tasks.iter().map(move |it| (page, it)))
        {
            terminal::line(harmless(&format!(
                "{}:{}: {}",
                page.path, task.line, task.text
            )));
        }
    } else if let Some(first) = found.pages.first() {
        let columns = ["path", "title"]
            .into_iter()
            .chain(first.fields.keys().map(String::as_str));
        let cell = |text: String| {
            console::truncate_str(&harmless(&text).replace('\n', " "), LONGEST_CELL, "…")
                .into_owned()
        };
        let row = |page: &api::QueriedPage| {
            let cells = [page.title.clone()]
                .into_iter()
                .chain(page.fields.values().map(plain))
                .map(cell);
            Vec::from_iter([harmless(&page.path).into_owned()].into_iter().chain(cells))
        };
        terminal::table(Vec::from_iter(columns), found.pages.iter().map(row));
    }
    terminal::note(format_args!(
        "{} in all.",
        api::text::plural(found.total, "page")
    ));
    show::notes(&found.hints);
}
