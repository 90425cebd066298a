//! The pages that a document is most likely to bear on. A model that is told of them at the start
//! needs no turn for searching, and every turn costs all that came before it again.

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;

use crate::run::Run;
use crate::text::{fenced, head, shortened};

/// A search counts only so many different words, so the text is searched for in pieces.
const MOST_PIECES: usize = 8;
const LEAST_PIECE_BYTES: usize = 700;
const LONGEST_QUERY: usize = 4000;
const PAGES_OF_A_PIECE: usize = 5;
const MOST_PAGES: usize = 14;
/// The first pages come with their headings, so that the model can read one section.
const WITH_HEADINGS: usize = 4;
const HEADINGS_BYTES: usize = 320;

/// Empty if no page has any of its words.
pub(super) async fn of(run: &Run, text: &str) -> Result<String> {
    let mut pieces = vec![String::new()];
    for paragraph in text.split_inclusive("\n\n") {
        match pieces.last_mut() {
            Some(last) if last.len() < (text.len() / MOST_PIECES).max(LEAST_PIECE_BYTES) => {
                *last += paragraph
            }
            _ => pieces.push(paragraph.into()),
        }
    }
    // Reciprocal rank fusion: a page that several pieces find comes first.
    let mut found = Vec::<(f64, api::SearchHit)>::new();
    for piece in pieces
        .iter()
        .filter(|it| !head(it, LONGEST_QUERY).trim().is_empty())
    {
        let search = api::SearchWiki {
            query: head(piece, LONGEST_QUERY).into(),
            mode: Some(api::SearchMethod::Lexical),
            limit: Some(PAGES_OF_A_PIECE),
            ..Default::default()
        };
        let hits = run.wiki.search(search).await?.results.into_iter();
        for (rank, hit) in
            (2..).zip(hits.filter(|it| it.role == "topic" && !it.path.ends_with("log.md")))
        {
            match found.iter_mut().find(|it| it.1.path == hit.path) {
                Some(known) => known.0 += 1.0 / f64::from(rank),
                None => found.push((1.0 / f64::from(rank), hit)),
            }
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut lines = Vec::new();
    for (at, (_, hit)) in found.into_iter().take(MOST_PAGES).enumerate() {
        let mut line = run.wiki.home_path(&hit.path);
        line.extend(
            (!line.ends_with(&format!("/{}.md", hit.title)))
                .then(|| format!(" | {}", shortened(&hit.title, 100))),
        );
        if at < WITH_HEADINGS {
            let file = run.wiki.file_if_any(&run.wiki.home_path(&hit.path)).await?;
            let text = file.map(|it| it.text).unwrap_or_default();
            let headings = text
                .lines()
                .filter_map(|it| it.strip_prefix("## "))
                .join("; ");
            line.extend(
                (!headings.is_empty())
                    .then(|| format!("\n  Sections: {}", shortened(&headings, HEADINGS_BYTES))),
            );
        }
        lines.push(line);
    }
    Ok(match lines.is_empty() {
        true => String::new(),
        false => format!("\n\n{}", fenced("nearest_pages", &lines.join("\n"))),
    })
}
