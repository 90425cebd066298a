//! The entry that an ingested document gets in the wiki's log.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::NodeInfo;

use crate::run::Run;
use crate::text::{date, one_line};

pub(super) async fn add(
    run: &mut Run,
    source: &NodeInfo,
    raw: &str,
    pages: &[NodeInfo],
) -> Result<()> {
    let links: Vec<_> = [source]
        .into_iter()
        .chain(pages)
        .map(|page| format!("[[{}]]", page.slug))
        .collect();
    let (title, raw) = (
        one_line(&source.title).replace(['[', ']'], ""),
        one_line(raw).replace('`', "'"),
    );
    let entry = format!(
        "## [{}] ingest | {title}\n\n- Source: `{raw}`\n- Pages: {}\n",
        run.wiki.today,
        links.join(", ")
    );
    let path = run.wiki.layout.log.clone();
    run.rewrite(&path, |log| with_entry(log.unwrap_or("# Log\n"), &entry))
        .await
}

/// Puts it at the end, or first in a log that runs from new to old.
fn with_entry(log: &str, entry: &str) -> String {
    // A run may have been stopped between the log and the ledger.
    if log.contains(entry) {
        return log.into();
    }
    let mut end = 0;
    let entries: Vec<_> = log
        .split_inclusive('\n')
        .filter_map(|line| {
            end += line.len();
            let day = line
                .strip_prefix("## ")?
                .trim_start_matches('[')
                .get(..10)?;
            Some((end - line.len(), date(day)?))
        })
        .collect();
    let first = entries
        .first()
        .zip(entries.last())
        .filter(|((start, first), (_, last))| {
            let preface = log[..*start].to_lowercase();
            let says_so = [
                "newest at the top",
                "newest first",
                "most recent first",
                "倒序",
            ]
            .iter()
            .any(|it| preface.contains(it));
            first > last || first == last && says_so
        });
    match first {
        Some(((start, _), _)) => format!("{}{entry}\n{}", &log[..*start], &log[*start..]),
        None => format!("{}\n\n{entry}", log.trim_end_matches('\n')),
    }
}

#[cfg(test)]
mod tests {
    use super::with_entry;

    #[test]
    fn an_entry_goes_where_the_log_grows() {
        let (old, older, new) = (
            "## [2026-02-01] b\n",
            "## 2026-01-01 a\n",
            "## [2026-03-01] c\n",
        );
        assert_eq!(
            with_entry(&format!("# Log\n{older}{old}"), new),
            format!("# Log\n{older}{old}\n{new}")
        );
        assert_eq!(
            with_entry(&format!("# Log\n{old}{older}"), new),
            format!("# Log\n{new}\n{old}{older}")
        );
        assert_eq!(
            with_entry(&format!("Newest first.\n{old}"), new),
            format!("Newest first.\n{new}\n{old}")
        );
        assert_eq!(with_entry("# Log", new), format!("# Log\n\n{new}"));
        assert_eq!(with_entry(new, new), new);
    }
}
