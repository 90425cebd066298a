//! `get_log`. People and programs keep logs as headings, lists, tables and plain lines.

use std::cmp::Reverse;

use jiff::civil::{Date, Time};
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use pontoon_wiki_core::Heading;

use super::{Response, View};

#[derive(Debug, PartialEq)]
struct Entry<'a> {
    date: Option<Date>,
    text: &'a str,
}

impl Entry<'_> {
    /// The time of day that follows its date.
    fn time(&self) -> Option<Time> {
        let line = self.text.lines().next()?;
        let rest = line[date_in(line)?.0..].get("YYYY-MM-DD".len()..)?;
        let rest = rest.trim_start_matches(['T', ' ', ']', '|', ',']);
        let written = rest
            .split(|c: char| !c.is_ascii_digit() && c != ':')
            .next()?;
        written.parse().ok().filter(|_| written.contains(':'))
    }
}

pub(super) fn log(view: &View<'_>, asked: api::GetLog) -> Result<Response<api::Log>> {
    let api::GetLog { since, limit } = asked;
    let since = since.filter(|it| !it.is_empty());
    let since = since.as_deref().map(first_day).transpose()?;
    let page = view.special("log.md");
    let cause = || view.wiki.why_unread("log");
    let page =
        page.ok_or_else(|| Error::not_found(cause().unwrap_or("there is no log.md".into())))?;
    let text = page.text();
    let body_start = text.trim_end().len() - page.body().0.len();
    let mut entries = entries(text, body_start, page.headings());
    // Logs grow at either end.
    if entries.iter().find_map(|it| it.date) <= entries.iter().rev().find_map(|it| it.date) {
        entries.reverse();
    }
    entries.sort_by_key(|entry| Reverse(entry.date));
    for day in entries.chunk_by_mut(|a, b| a.date == b.date) {
        if day.iter().all(|entry| entry.time().is_some()) {
            day.sort_by_key(|entry| Reverse(entry.time()));
        }
    }
    let undated = entries
        .iter()
        .filter(|it| it.date < since.map(|_| Date::MIN));
    let undated = undated.count();
    entries.retain(|entry| entry.date >= since);
    let total = entries.len();
    entries.truncate(limit.unwrap_or(view.settings.log_max_entries));

    let mut parts: Vec<_> = entries.iter().map(|it| it.text.to_owned()).collect();
    if total == 0 && undated == 0 {
        parts.push("No entries.".into());
    } else if entries.len() < total {
        let shown = entries.len();
        parts.push(format!(
            "[The latest {shown} of {total} entries. Raise `limit` for more.]"
        ));
    }
    if undated > 0 {
        parts.push(format!(
            "[Entries without a date that can be read: {undated}. Leave out `since` to see them.]"
        ));
    }
    let entry = |it: &Entry<'_>| api::LogEntry {
        date: it.date.map(|date| date.to_string()),
        text: it.text.into(),
    };
    let log = api::Log {
        entries: entries.iter().map(entry).collect(),
        total,
        undated,
        path: page.path().into(),
    };
    Ok(Response::new(parts.join("\n\n"), log).quoting(page.path()))
}

/// A year or a month will do.
fn first_day(since: &str) -> Result<Date> {
    let whole = |rest: &&str| format!("{since}{rest}").parse().ok();
    let day = ["", "-01", "-01-01"].iter().find_map(whole);
    day.ok_or_else(|| Error::invalid("`since` must be a date as YYYY-MM-DD"))
}

/// An entry starts at a dated heading or a dated line. A log with neither is cut at its headings.
fn entries<'a>(text: &'a str, body_start: usize, headings: &[Heading]) -> Vec<Entry<'a>> {
    // A title such as `# Log since 2026-01-01` is no entry.
    let headings = match headings {
        [title, rest @ ..] if is_title(title, rest) => rest,
        all => all,
    };
    let dated = headings.iter().filter(|it| date_in(&it.text).is_some());
    let level = dated.map(|it| it.level).min();
    // Where each part starts, its date, and whether it is an entry.
    let mut starts = Vec::new();
    let (mut headings, mut under) = (headings.iter().peekable(), None);
    let (mut end, mut is_code) = (body_start, false);
    for line in text[body_start..].split_inclusive('\n') {
        let at = end;
        end += line.len();
        is_code ^= line.starts_with("```") || line.starts_with("~~~");
        if let Some(heading) = headings.next_if(|it| it.range.start < end) {
            let date = date_in(&heading.text).map(|(_, date)| date);
            let is_major = level.is_none_or(|level| heading.level <= level);
            if is_major || date.is_some() && date != under {
                under = date;
                let is_entry = date.is_some() || heading.level == level.unwrap_or(2);
                starts.push((at, date, is_entry));
            }
        } else if let Some(date) = date_of_line(line, under).filter(|_| !is_code) {
            starts.push((at, Some(date), true));
        }
    }
    if level.is_none() && starts.iter().any(|(_, date, _)| date.is_some()) {
        // The headings only group the lines, by month for example.
        (starts.iter_mut()).for_each(|(_, date, is_entry)| *is_entry = date.is_some());
    } else if level.is_none() {
        starts.retain(|(.., is_entry)| *is_entry);
    }
    if starts.is_empty() {
        starts.push((body_start, None, true));
    }
    let ends = starts.iter().skip(1).map(|it| it.0).chain([text.len()]);
    (starts.iter().zip(ends))
        .filter(|((.., is_entry), _)| *is_entry)
        .map(|(&(start, date, _), end)| Entry {
            date,
            text: text[start..end].trim(),
        })
        .filter(|entry| !entry.text.is_empty())
        .collect()
}

fn is_title(first: &Heading, rest: &[Heading]) -> bool {
    rest.iter().all(|it| it.level > first.level)
        && rest.iter().any(|it| date_in(&it.text).is_some())
}

/// The date of a line that starts an entry. `under` is that of the heading above it, whose entry
/// may mention other days.
fn date_of_line(line: &str, under: Option<Date>) -> Option<Date> {
    let (at, date) = date_in(line).filter(|_| !line.starts_with([' ', '\t']))?;
    let is_item = line.starts_with(['-', '*', '+', '|']);
    let is_first = !line[..at].contains(char::is_alphabetic);
    let is_record = !is_item && line.contains(" | ");
    let starts = match under {
        None => is_first || is_item || is_record,
        Some(heading) => {
            is_first
                && (date > heading && !is_item
                    || line.contains(" | ") && date >= heading
                    || is_record)
        }
    };
    starts.then_some(date)
}

/// The first date, and where it starts.
fn date_in(line: &str) -> Option<(usize, Date)> {
    pontoon_wiki_core::date_in(line).map(|(range, date)| (range.start, date))
}

#[cfg(test)]
mod tests {
    use pontoon_wiki_core::{Document, Layout, Limits};

    use super::*;

    fn read(log: &str) -> Vec<String> {
        let document = Document::parse("log.md", log, Layout::Obsidian, &Limits::default());
        let shown = |entry: &Entry<'_>| {
            let date = entry.date.map(|it| it.to_string()).unwrap_or_default();
            format!("{date} {}", entry.text.split_whitespace().last().unwrap())
        };
        let found = entries(log, document.frontmatter.body_start, &document.headings);
        found.iter().map(shown).collect()
    }

    #[test]
    fn every_usual_form_of_log_gives_the_same_entries() {
        for log in [
            "# Log\n\n## [2026-04-02] ingest\nof tea\n\n## [2026-04-21] ingest | fog\n",
            "2026-04-02 21:34 | ingest | tea\n2026-04-21 08:00 | ingest | fog\n",
            "---\ndate: 2020-01-01\n---\n[2026-04-02T10:00:00Z] tea\n**2026-04-21** fog",
            "## 2026-04\n\n- 2026-04-02 added\n  - 2019-01-01 tea\n- added on 2026-04-21 fog\n## 2026-05\n",
            "| When | What\n|---|---\n| 2026/04/02 | tea\n| 2026.4.21 | fog\n",
            "1. 2 April 2026: tea\n2. April 21st, 2026: fog\n",
            "### 2026年4月2日\n- 2019-01-01 tea\n### 21.04.2026\nfog",
            "# Log since 2026-01-01\n## 2026-04-02\n- 2027-01-01 tea\n## 2026-04-21\nfog",
            "## 2026-04-02\n```\n2026-04-03 code\n```\ntea\n\n2026-04-21 21:34 | ingest | fog\n",
        ] {
            assert_eq!(read(log), ["2026-04-02 tea", "2026-04-21 fog"], "{log}");
        }
    }

    #[test]
    fn an_entry_has_the_time_that_follows_its_date() {
        for (text, time) in [
            ("2026-04-21 21:34 | ingest", Some("21:34:00")),
            ("## [2026-04-21T08:00:05Z] ingest", Some("08:00:05")),
            ("2026-04-21 12 pages at 10:30", None),
        ] {
            let found = Entry { date: None, text }.time();
            assert_eq!(found.map(|it| it.to_string()).as_deref(), time, "{text}");
        }
    }

    #[test]
    fn a_log_without_dates_is_still_read() {
        assert_eq!(
            read("# Log\n## One\n### Why\ntea\n## Two\nfog"),
            [" tea", " fog"]
        );
        assert_eq!(read("# Log\nonly prose"), [" prose"]);
        assert_eq!(
            read("## 2026-04-02 tea\n## Later\nfog"),
            ["2026-04-02 tea", " fog"]
        );
        assert!(read("\n").is_empty());
    }
}
