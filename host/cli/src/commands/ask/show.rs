//! An answer as a person reads it in a terminal.

use std::sync::{Mutex, PoisonError};

use console::style;
use pontoon_engine::ask::{Answer, Basis, Citation};
use pontoon_plugin_api::{Event, Sink, async_trait};

use crate::terminal::{self, harmless};

/// What follows `[n]` in an anchor, and means nothing in a terminal.
const TARGET: &str = "](#citation-";

/// Prints a model's answer as it arrives.
#[derive(Default)]
pub struct Live(Mutex<Shortener>);

#[async_trait]
impl Sink for Live {
    async fn emit(&self, event: Event) {
        if let Event::Text { text, .. } = event {
            let text = self
                .0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(&harmless(&text));
            terminal::print(text);
        }
    }
}

impl Live {
    /// Ends the text, and lists what it cites.
    pub fn finish(&self, answer: &Answer) {
        let shortener = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if shortener.has_text {
            terminal::line(&shortener.held);
        }
        let mut cited = anchored(answer).peekable();
        if cited.peek().is_some() {
            terminal::line("");
        }
        cited.for_each(|(number, citation)| terminal::line(heading(answer, number, citation)));
    }
}

/// Prints an answer that no model wrote: each passage verbatim, under its file and lines.
pub fn passages(answer: &Answer) {
    if answer.basis != Basis::Evidence {
        return terminal::line(&answer.text);
    }
    for (turn, (number, citation)) in anchored(answer).enumerate() {
        let gap = if turn == 0 { "" } else { "\n" };
        terminal::line(format_args!("{gap}{}", heading(answer, number, citation)));
        for line in citation
            .hit
            .passages
            .iter()
            .take(1)
            .flat_map(|passage| passage.text.lines())
        {
            terminal::line(format!("    {}", harmless(line)).trim_end());
        }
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

fn heading(answer: &Answer, number: usize, citation: &Citation) -> String {
    let source = if answer.searches.len() > 1 {
        format!("  ({})", citation.source_id)
    } else {
        String::new()
    };
    format!(
        "{} {}  {}{}",
        style(format!("[{number}]")).yellow(),
        style(harmless(&citation.hit.title)).bold(),
        style(harmless(&citation.location())).cyan(),
        style(source).dim(),
    )
}

/// Turns `[1](#citation-1)` into `[1]`, however the stream splits it.
#[derive(Default)]
struct Shortener {
    held: String,
    has_text: bool,
}

impl Shortener {
    fn push(&mut self, text: &str) -> String {
        let mut ready = String::new();
        self.has_text |= !text.is_empty();
        for c in text.chars() {
            let has_target = self.held.starts_with(TARGET);
            if has_target && c == ')' {
                self.held.clear();
                ready.push(']');
                continue;
            }
            let continues = if has_target {
                c.is_ascii_digit()
            } else {
                TARGET[self.held.len()..].starts_with(c)
            };
            if !continues {
                ready += &std::mem::take(&mut self.held);
            }
            if continues || c == ']' {
                self.held.push(c)
            } else {
                ready.push(c)
            }
        }
        ready
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anchors_are_shortened_wherever_the_stream_splits_them() {
        let text = "Fog [12](#citation-12), [[a]](#top) and [b](#citation-x).";
        for split in 0..text.len() {
            let mut shortener = Shortener::default();
            let shown = shortener.push(&text[..split]) + &shortener.push(&text[split..]);
            assert_eq!(shown, "Fog [12], [[a]](#top) and [b](#citation-x).");
        }
    }
}
