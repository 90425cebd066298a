//! Passages as they are shown to people and to models. Pure.

use std::borrow::Cow;

use pontoon_plugin_api::Passage;
use pontoon_words::single_spaced;

/// With this, and labels no longer than their links, no source can make a passage costly to show.
const MOST_LINKS: usize = 256;

/// A passage on one line, for a list of results.
pub fn snippet(passage: &Passage) -> String {
    single_spaced(&readable(passage))
}

/// Runs each heading into the line after it, and gives links as their labels. Code is left as it is.
pub(super) fn readable(passage: &Passage) -> String {
    readable_until(passage, passage.text.len())
}

/// As [`readable`], for the text before a byte offset.
pub(super) fn readable_until(passage: &Passage, end: usize) -> String {
    rewritten(passage, end, |plain, heading| {
        plain.push_str(heading);
        plain.push(' ');
    })
}

/// As [`readable`], but a heading is a paragraph in italics, unless it only repeats `title`.
pub(super) fn quotable(passage: &Passage, title: &str) -> String {
    let text = rewritten(passage, passage.text.len(), |plain, heading| {
        if heading != title {
            plain.push_str(&format!("*{heading}*\n\n"));
        }
    });
    let breadcrumb = match passage.breadcrumb.as_str() {
        "" => String::new(),
        headings => format!("*{headings}*\n\n"),
    };
    breadcrumb
        + &line(&passage.table_header)
        + &text.trim_start_matches('\n').replace("*\n\n\n", "*\n\n")
}

/// What a model needs before a passage in order to read it: its place, its headings, and its
/// table's header.
pub(super) fn preface(passage: &Passage) -> String {
    line(&passage.place) + &line(&passage.breadcrumb) + &line(&passage.table_header)
}

/// With a line end, unless it is empty.
fn line(text: &str) -> String {
    match text.trim_end() {
        "" => String::new(),
        text => format!("{text}\n"),
    }
}

fn rewritten(passage: &Passage, end: usize, push_heading: impl Fn(&mut String, &str)) -> String {
    let text = &passage.text[..end];
    let mut plain = String::with_capacity(text.len());
    let mut in_fence = false;
    for line in text.lines() {
        let is_fence = ["```", "~~~"]
            .iter()
            .any(|fence| line.trim_start().starts_with(fence));
        if is_fence && plain.ends_with(' ') {
            plain.push('\n');
        }
        in_fence ^= is_fence;
        if in_fence || is_fence {
            plain.push_str(line);
        } else if let Some(heading) = heading_text(line) {
            push_heading(&mut plain, &labelled(passage, heading));
            continue;
        } else {
            plain.push_str(&labelled(passage, line));
        }
        plain.push('\n');
    }
    plain.truncate(plain.trim_end().len());
    plain
}

fn heading_text(line: &str) -> Option<&str> {
    let text = line.trim_start_matches('#');
    ((1..=6).contains(&(line.len() - text.len())) && text.starts_with(' ')).then(|| text.trim())
}

fn labelled<'a>(passage: &Passage, line: &'a str) -> Cow<'a, str> {
    let mut line = Cow::from(line);
    for (link, label) in passage.link_labels.iter().take(MOST_LINKS) {
        if !link.is_empty() && line.contains(link.as_str()) && label.len() <= link.len() {
            line = line.replace(link, label).into();
        }
    }
    line
}

/// The longest start of `text` with at most `chars` characters.
pub(crate) fn cut(text: &str, chars: usize) -> &str {
    text.char_indices()
        .nth(chars)
        .map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passage(text: &str) -> Passage {
        let mut passage = Passage::new(text);
        passage.link_labels.insert("<x oil>".into(), "oil".into());
        passage
    }

    #[test]
    fn links_become_their_labels_and_code_stays() {
        assert_eq!(
            snippet(&passage("## About\n<x oil>  and fog")),
            "About oil and fog"
        );
        for text in ["Use:\n```sh\n# <x oil>\n```", "#tag and [[1, 2]]"] {
            assert_eq!(readable(&passage(text)), text);
        }
    }

    #[test]
    fn a_quoted_heading_stands_apart_and_the_title_goes() {
        assert_eq!(
            quotable(&passage("# Fog\n\n## Limits\n\nIt stops."), "Fog"),
            "*Limits*\n\nIt stops."
        );
    }
}
