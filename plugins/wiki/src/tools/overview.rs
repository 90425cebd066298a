//! What the wikis hold, in a line each, for the start of a client's instructions.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::text::plural;
use pontoon_wiki_core::Wiki;

use super::WITH_DRAFTS;
use crate::registry::OpenWiki;

/// With the host's own lines, this stays within the 2,000 characters that some clients keep.
const MOST_CHARS: usize = 1400;
const LONGEST_LINE: usize = 600;
/// A wiki that takes longer to open is only named, so that the client does not give up on the handshake.
const TIMEOUT: Duration = Duration::from_secs(5);
const TITLES: usize = 12;

/// Empty unless this listing is for a client's handshake.
pub(super) async fn for_greeting(cx: &Context, open_wikis: &[Arc<OpenWiki>]) -> String {
    if !cx.cached_only || cx.client.is_none() {
        return String::new();
    }
    let cx = cx
        .clone()
        .with_timeout(TIMEOUT)
        .with_call(|call| call.rights.no_private = true);
    let room = (MOST_CHARS / open_wikis.len().max(1)).min(LONGEST_LINE);
    let line = async |open_wiki: &Arc<OpenWiki>| {
        let about = cx
            .guard(open_wiki.with(&cx, |wiki| Ok(describe(wiki))))
            .await
            .ok()?;
        let line = format!("The wiki `{}` {about}", open_wiki.name)
            .split_whitespace()
            .join(" ");
        Some(match line.char_indices().nth(room.saturating_sub(2)) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line,
        })
    };
    join_all(open_wikis.iter().map(line))
        .await
        .into_iter()
        .flatten()
        .join("\n")
}

fn describe(wiki: &Wiki) -> String {
    let ((title, summary), pages) = (
        wiki.introduction(WITH_DRAFTS),
        wiki.orientation(WITH_DRAFTS),
    );
    // From all over the wiki, since neighbours in the order of paths are alike.
    let sample = pages.iter().step_by(pages.len().div_ceil(TITLES).max(1));
    let (count, titles) = (pages.len(), sample.map(|it| it.title()).join("; "));
    let summary: String = summary.chars().take(LONGEST_LINE / 2).collect();
    let pages = if count == 1 { "page" } else { "pages" };
    let documents = match wiki.document_report() {
        report if report.searched + report.pending == 0 => String::new(),
        report => format!(
            " and {}",
            plural(report.searched + report.pending, "document")
        ),
    };
    format!("is \"{title}\", with {count} {pages}{documents}. {summary} Among its pages: {titles}.")
}
