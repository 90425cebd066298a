//! What a reader is told of the documents that a search did not cover.

use itertools::Itertools;
use pontoon_wiki_api::text::plural;
use pontoon_wiki_core::{DocumentReport, Page};

/// So many files are named, of each kind.
const MOST_NAMED: usize = 5;
const UNREAD: &str = "cannot be read";
const PARTIAL: &str = "was read only in part";

/// How many documents may hold an answer that was not found. Empty if none may.
pub(crate) fn not_searched(report: &DocumentReport<'_>) -> String {
    let files = |count: usize| match count {
        0 => None,
        1 => Some("1 document was".to_owned()),
        _ => Some(format!("{count} documents were")),
    };
    let sentences = [
        files(report.left_out).map(|it| {
            format!("{it} not searched; `--documents`, or `documents = true` on the wiki, adds PDF, Office and text files.")
        }),
        files(report.pending).map(|it| format!("{it} still being read, and not searched.")),
        files(report.unread.len()).map(|it| format!("{it} unreadable, and not searched.")),
        files(report.partial.len()).map(|it| format!("{it} searched only in part.")),
    ];
    sentences.iter().flatten().join(" ")
}

/// Names the files that could not be read, and those that were read in part. Where something was
/// `found`, the second are only those among it.
pub(crate) fn limitations(report: &DocumentReport<'_>, found: Option<&[Page<'_>]>) -> Vec<String> {
    let is_relevant =
        |path: &str| found.is_none_or(|pages| pages.iter().any(|it| it.path() == path));
    let partial = Vec::from_iter(
        report
            .partial
            .iter()
            .copied()
            .filter(|it| is_relevant(it.0)),
    );
    let pending = (report.pending > 0 && found.is_some()).then(|| {
        format!(
            "Still being read, and not searched: {}.",
            plural(report.pending, "document")
        )
    });
    pending
        .into_iter()
        .chain(named(&report.unread, UNREAD, MOST_NAMED))
        .chain(named(&partial, PARTIAL, MOST_NAMED))
        .collect()
}

/// The counts, and then every such file.
pub(crate) fn in_full(report: &DocumentReport<'_>) -> Vec<String> {
    let counts = Some(not_searched(report)).filter(|it| !it.is_empty());
    counts
        .into_iter()
        .chain(named(&report.unread, UNREAD, usize::MAX))
        .chain(named(&report.partial, PARTIAL, usize::MAX))
        .collect()
}

fn named(files: &[(&str, &str)], what: &str, most: usize) -> impl Iterator<Item = String> {
    let line = move |(path, why): &(&str, &str)| format!("{path} {what}: {why}.");
    let more = files.len().saturating_sub(most);
    let more = (more > 0)
        .then(|| format!("The same holds for {more} more, which `pontoon wiki info` names."));
    files.iter().take(most).map(line).chain(more)
}
