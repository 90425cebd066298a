//! `query_pages`, and the filter that searches share with it.

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::text::{one_line, plural, shortened};
use pontoon_wiki_api::{self as api, QueriedPage, QueryResults};
use pontoon_wiki_core::query::{self, Filter};
use pontoon_wiki_core::{self as core};
use serde_json::Value;

use super::{Response, View, with_hints};
use crate::convert::marked;

const USUAL_ROWS: usize = 50;
const MOST_FIELDS: usize = 32;
/// In text; the data has them whole.
const LONGEST_CELL: usize = 300;
const TASKS_SHOWN: usize = 20;
/// Left in a reply for its first line, its last and the hints.
const NOTE_CHARS: usize = 400;

pub(super) fn filter_of(asked: &api::PageFilter) -> Result<Filter> {
    ToolCall::default().with_arguments(asked).parse()
}

pub(super) fn query(view: &View<'_>, asked: api::QueryPages) -> Result<Response<QueryResults>> {
    let filter = filter_of(&asked.filter)?;
    let query::Selection {
        mut pages,
        mut hints,
        ..
    } = view.wiki.select(&filter).map_err(Error::invalid)?;
    pages.retain(|page| !["index.md", "log.md"].contains(&page.inner_path()));
    let sort = asked.sort.iter().flat_map(|it| it.split(','));
    let sort = Vec::from_iter(sort.map(str::trim).filter(|it| !it.is_empty()));
    let sorted_by = sort.iter().map(|it| it.trim_start_matches('-'));
    // Without a choice, the fields on which the answer turns.
    let keys = match &asked.fields {
        Some(keys) => Vec::from_iter(keys.iter().map(String::as_str).unique()),
        None => Vec::from_iter(
            filter
                .fields
                .keys()
                .map(String::as_str)
                .chain(sorted_by.clone())
                .unique(),
        ),
    };
    if keys.len().max(sort.len()) > MOST_FIELDS {
        return Err(Error::invalid(format!(
            "a query may show, and sort by, {MOST_FIELDS} fields at most"
        )));
    }
    let named = keys
        .iter()
        .copied()
        .chain(sorted_by)
        .chain(asked.count_by.as_deref())
        .unique();
    hints.extend(
        named
            .filter(|it| !filter.fields.contains_key(*it))
            .filter_map(|it| view.wiki.field_hint(it)),
    );

    let mut results = QueryResults {
        total: pages.len(),
        hints,
        ..QueryResults::default()
    };
    let (offset, limit) = (
        view.options.offset.unwrap_or(0),
        asked.limit.unwrap_or(USUAL_ROWS),
    );
    let is_data = view.options.format == Some(api::Format::Json);
    let mut room = view.settings.reply_chars.saturating_sub(NOTE_CHARS);
    let mut lines = Vec::new();
    let mut fits = |line: String| {
        let left = room.checked_sub(line.chars().count() + 1);
        room = left.unwrap_or(0);
        let fits = is_data || left.is_some() || lines.is_empty();
        lines.extend(fits.then_some(line));
        fits
    };
    let (columns, count) = if let Some(key) = &asked.count_by {
        let counts = query::count(&pages, key);
        let rows = counts.iter().skip(offset).take(limit).cloned();
        let rows = rows.take_while(|(value, count)| {
            fits(format!(
                "{} | {count}",
                value.as_deref().map_or("(none)".into(), cell)
            ))
        });
        results.counts = Some(
            rows.map(|(value, count)| api::ValueCount { value, count })
                .collect(),
        );
        (vec![key.as_str(), "pages"], counts.len())
    } else {
        query::sort(&mut pages, &sort);
        let keys = Vec::from_iter(
            keys.into_iter()
                .filter(|it| asked.fields.is_some() || !["path", "title"].contains(it)),
        );
        let with_tasks = filter.open_tasks == Some(true) || keys.contains(&"open_tasks");
        let rows = pages
            .iter()
            .skip(offset)
            .take(limit)
            .map(|page| row(*page, &keys, with_tasks));
        results.pages = rows.take_while(|row| fits(line(row))).collect();
        let shown = pages.iter().skip(offset).take(results.pages.len());
        shown.for_each(|page| view.reader.note_fields(*page, &keys));
        ([vec!["path", "title"], keys].concat(), pages.len())
    };
    let end = offset.saturating_add(lines.len());
    results.next_offset = (end < count && limit > 0).then_some(end);

    let mut text = match results.total {
        0 => "No page matches.".into(),
        total if lines.is_empty() => format!("{} in all.", plural(total, "page")),
        total => format!(
            "{} in all.\n{}\n{}",
            plural(total, "page"),
            columns.join(" | "),
            lines.join("\n")
        ),
    };
    text.extend(results.next_offset.map(|next| {
        format!(
            "\n[Rows {}-{end} of {count}. For more, call again with offset {next}.]",
            offset + 1
        )
    }));
    Ok(Response::new(with_hints(text, &results.hints), results))
}

fn row(page: core::Page<'_>, keys: &[&str], with_tasks: bool) -> QueriedPage {
    let typed = if keys.is_empty() {
        Object::new()
    } else {
        page.fields()
    };
    let field = |key: &&str| {
        let value = match (
            typed.get(*key).filter(|it| !it.is_null()),
            &page.values(key)[..],
        ) {
            (_, tags) if *key == "tags" => tags.iter().map(|it| Value::from(&**it)).collect(),
            (Some(value), _) => value.clone(),
            (None, []) => Value::Null,
            (None, [count]) if *key == "open_tasks" => count.parse().unwrap_or_default(),
            (None, [one]) => Value::from(&**one),
            (None, several) => several.iter().map(|it| Value::from(&**it)).collect(),
        };
        ((*key).to_owned(), value)
    };
    let tasks = with_tasks.then(|| page.open_tasks()).into_iter().flatten();
    QueriedPage {
        path: page.path().into(),
        title: marked(page.title(), page),
        fields: keys.iter().map(field).collect(),
        open_tasks: tasks
            .map(|(line, text)| api::OpenTask {
                line,
                text: text.into(),
            })
            .collect(),
    }
}

fn line(row: &QueriedPage) -> String {
    let fields = row.fields.values().map(|it| cell(&api::text::plain(it)));
    let mut line = [row.path.clone(), cell(&row.title)]
        .into_iter()
        .chain(fields)
        .join(" | ");
    let tasks = row.open_tasks.iter().take(TASKS_SHOWN);
    line.extend(tasks.map(|it| format!("\n  {}: {}", it.line, shortened(&it.text, LONGEST_CELL))));
    if let more @ 1.. = row.open_tasks.len().saturating_sub(TASKS_SHOWN) {
        line += &format!("\n  and {more} more");
    }
    line
}

fn cell(text: &str) -> String {
    shortened(&one_line(text), LONGEST_CELL).replace('|', "\\|")
}
