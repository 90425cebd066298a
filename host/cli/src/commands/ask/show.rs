//! An answer as a person reads it in a terminal.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use console::style;
use pontoon_engine::ask::{Answer, Basis, Citation};
use pontoon_plugin_api::{Event, Sink, async_trait};

use crate::terminal::{self, harmless};

/// What follows `[n]` in an anchor, and means nothing in a terminal.
const TARGET: &str = "](#citation-";

/// Prints a model's answer as it arrives.
#[derive(Default)]
pub struct AnswerPrinter {
    has_text: AtomicBool,
}

#[async_trait]
impl Sink for AnswerPrinter {
    async fn emit(&self, event: Event) {
        if let Event::Text { text, .. } = event {
            let text = shortened(&harmless(&text));
            self.has_text.fetch_or(!text.is_empty(), Relaxed);
            terminal::print(text);
        }
    }
}

impl AnswerPrinter {
    /// Ends the text, and lists what it cites.
    pub fn finish(&self, answer: &Answer) {
        if self.has_text.load(Relaxed) {
            terminal::line("");
        }
        if anchored(answer).next().is_some() {
            terminal::line("");
        }
        list(answer);
    }
}

/// Prints an answer that no model wrote: each passage verbatim, under its file and lines.
pub fn passages(answer: &Answer) {
    if answer.basis != Basis::Evidence {
        // The list of the nearest pages comes last, and is printed with their places.
        let lead = answer.text.split("\n\n- ").next().unwrap_or_default();
        terminal::line(harmless(lead));
        return list(answer);
    }
    for (turn, (number, citation)) in anchored(answer).enumerate() {
        let gap = if turn == 0 { "" } else { "\n" };
        let location = citation.location_of(citation.cited().take(1));
        terminal::line(format_args!(
            "{gap}{}",
            heading(answer, number, citation, &location)
        ));
        for (turn, passage) in citation.cited().enumerate() {
            if turn > 0 {
                let location = citation.location_of([passage]);
                terminal::line(format_args!("\n  {}", style(harmless(&location)).cyan()));
            }
            terminal::passage(
                &passage.text,
                [&passage.breadcrumb, &passage.table_header],
                &answer.matcher,
            );
        }
    }
}

/// Lists the citations that the text points to, with the places that it cites.
fn list(answer: &Answer) {
    for (number, citation) in anchored(answer) {
        terminal::line(heading(answer, number, citation, &citation.location()));
    }
}

/// The citations that the text points to, numbered, in the order in which it first does.
fn anchored(answer: &Answer) -> impl Iterator<Item = (usize, &Citation)> {
    let place = |number| answer.text.find(&format!("[{number}{TARGET}{number})"));
    let mut cited: Vec<_> = (1..)
        .zip(&answer.citations)
        .filter_map(|it| Some((place(it.0)?, it)))
        .collect();
    cited.sort_by_key(|(place, _)| *place);
    cited.into_iter().map(|(_, numbered)| numbered)
}

fn heading(answer: &Answer, number: usize, citation: &Citation, location: &str) -> String {
    let source = if answer.searches.len() > 1 {
        format!("  ({})", citation.source_id)
    } else {
        String::new()
    };
    format!(
        "{} {}  {}{}",
        style(format!("[{number}]")).yellow(),
        style(harmless(&citation.hit.title)).bold(),
        style(harmless(location)).cyan(),
        style(source).dim(),
    )
}

/// Turns `[1](#citation-1)` into `[1]`. The engine never cuts an anchor in two as it streams.
fn shortened(text: &str) -> String {
    let mut pieces = text.split(TARGET);
    let mut short = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_number = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        match after_number.strip_prefix(')') {
            Some(rest) => short.extend(["]", rest]),
            None => short.extend([TARGET, piece]),
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anchors_are_shortened_and_other_links_are_not() {
        let text = "Fog [12](#citation-12)[3](#citation-3), [[a]](#top) and [b](#citation-x).";
        assert_eq!(
            shortened(text),
            "Fog [12][3], [[a]](#top) and [b](#citation-x)."
        );
    }
}
