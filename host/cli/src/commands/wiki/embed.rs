//! `embed`.

use std::process::ExitCode;

use pontoon_plugin_api::ToolCall;
use pontoon_wiki_api::{EmbedProgress, EmbedWiki};

use super::{Wikis, by_name};
use crate::terminal::{self, harmless};

pub async fn run(wikis: &Wikis) -> anyhow::Result<ExitCode> {
    // Each call returns after a moment, so that no deadline bounds the whole.
    let work = async {
        loop {
            let results = by_name(wikis.quiet_results(ToolCall::of(&EmbedWiki {})).await?)?;
            let is_unfinished = |it: &_| matches!(it, EmbedProgress::Working { ready: false, .. });
            if !results.iter().any(|(_, it)| is_unfinished(it)) {
                return anyhow::Ok(results);
            }
        }
    };
    let results = terminal::with_progress(&wikis.engine, work).await?;
    wikis.print(&results, |result| match result {
        EmbedProgress::Failed { error } => terminal::error(error),
        EmbedProgress::Working { model, .. } => terminal::line(format_args!(
            "Ready to search by meaning, with {}.",
            harmless(model)
        )),
    })?;
    let has_failed = |(_, it): &(_, _)| matches!(it, EmbedProgress::Failed { .. });
    Ok(if results.iter().any(has_failed) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
