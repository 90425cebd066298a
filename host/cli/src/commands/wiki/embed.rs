//! `embed`.

use std::process::ExitCode;

use serde_json::json;

use super::Wikis;
use super::show::text;
use crate::terminal;

pub async fn run(wikis: &Wikis) -> anyhow::Result<ExitCode> {
    // Each call returns after a moment, so that no deadline bounds the whole.
    let work = async {
        loop {
            let mut entries = wikis.quiet_entries("embed_wiki", json!({})).await?;
            let results: Vec<_> = entries
                .iter_mut()
                .map(|it| (text(&it["name"]).into_owned(), it["result"].take()))
                .collect();
            if results.iter().all(|(_, it)| it["ready"] != false) {
                return anyhow::Ok(results);
            }
        }
    };
    let results = terminal::with_progress(&wikis.engine, work).await?;
    wikis.print(&results, |result| match result["error"].as_str() {
        Some(error) => terminal::error(error),
        None => terminal::line(format_args!(
            "Ready to search by meaning, with {}.",
            text(&result["model"])
        )),
    })?;
    let is_ready = results.iter().all(|(_, it)| it["ready"] == true);
    Ok(if is_ready {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
