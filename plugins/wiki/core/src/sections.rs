//! A page's sections, each a heading and all that stands under it.

use std::ops::Range;

use crate::Heading;
use crate::parse::{after_marker, lines_from};
use crate::resolve::loose;

/// The positions of the headings that a name fits best. It may have its hashes, as in `## Tasks`,
/// and headings above it, as in `Monday > Tasks`.
pub fn named(headings: &[Heading], name: &str) -> Vec<usize> {
    let is_exact = |own: &str, name: &str| own.trim() == name.trim();
    let is_like = |own: &str, name: &str| !key(name).is_empty() && key(own) == key(name);
    let ways: [fn(&str, &str) -> bool; 2] = [is_exact, is_like];
    let paths = [vec![name], Vec::from_iter(name.split(['>', '›']))];
    for (path, is_same) in paths.iter().flat_map(|path| ways.map(|way| (path, way))) {
        let fits = |at: usize, name: &str| {
            let words = name.trim().trim_start_matches('#');
            let hashes = name.trim().len() - words.len();
            match hashes > 0 && words.starts_with(' ') {
                true => {
                    hashes == usize::from(headings[at].level) && is_same(&headings[at].text, words)
                }
                false => is_same(&headings[at].text, name),
            }
        };
        let is_it = |&at: &usize| {
            let (mut names, mut above) = (path.iter().rev(), above(headings, at));
            names.next().is_some_and(|name| fits(at, name))
                && names.all(|name| above.any(|at| fits(at, name)))
        };
        let found = Vec::from_iter((0..headings.len()).filter(is_it));
        if !found.is_empty() {
            return found;
        }
    }
    Vec::new()
}

/// The headings that one stands under, the nearest first.
pub fn above(headings: &[Heading], at: usize) -> impl Iterator<Item = usize> {
    let parent = |&at: &usize| {
        headings[..at]
            .iter()
            .rposition(|it| it.level < headings[at].level)
    };
    std::iter::successors(Some(at), parent).skip(1)
}

/// A section's bytes in `text`, from the start of its heading's line. It ends at the next heading of
/// its level or above, or with the quotation or the list item that holds it.
pub fn range(text: &str, headings: &[Heading], at: usize) -> Range<usize> {
    let own = Place::of(text, &headings[at]);
    let ends_it = |heading: &&Heading| {
        let other = Place::of(text, heading);
        other.depth() < own.depth()
            || other.depth() == own.depth() && heading.level <= headings[at].level
    };
    let next = headings[at + 1..].iter().find(ends_it);
    let end = next.map_or(text.len(), |it| Place::of(text, it).start);
    let mut lines = lines_from(&text[..end], own.start).skip(1);
    let outside = if own.is_quoted() {
        lines.find(|(_, line)| !line.trim_start().starts_with('>'))
    } else if own.children_indent(text).is_some() {
        lines.find(|(_, line)| !line.trim().is_empty() && indentation(line).len() <= own.depth())
    } else {
        lines.find(|(_, line)| !line.trim().is_empty() && indentation(line).len() < own.depth())
    };
    own.start..outside.map_or(end, |(start, _)| start)
}

/// Where a heading stands on its line.
pub(crate) struct Place<'a> {
    /// Of the line.
    pub start: usize,
    /// Such as `> `, or in an outline `- `.
    before: &'a str,
}

impl<'a> Place<'a> {
    pub fn of(text: &'a str, heading: &Heading) -> Self {
        let start = text[..heading.range.start]
            .rfind('\n')
            .map_or(0, |end| end + 1);
        Self {
            start,
            before: text[start..heading.range.start].trim_start_matches('\u{feff}'),
        }
    }

    pub fn is_quoted(&self) -> bool {
        self.before.contains('>')
    }

    /// How far it is inside a list or a quotation.
    pub fn depth(&self) -> usize {
        match self.before {
            _ if self.is_quoted() => usize::MAX,
            // Up to three spaces before a heading mean nothing.
            " " | "  " | "   " => 0,
            before => indentation(before).len(),
        }
    }

    /// For a heading that is an item of a list, the indentation of the items under it, if it has some.
    pub fn children_indent(&self, text: &'a str) -> Option<&'a str> {
        let mut lines = lines_from(text, self.start)
            .skip(1)
            .map(|it| it.1)
            .filter(|it| !it.trim().is_empty());
        // A block's properties come before its children.
        let first = lines
            .find(|it| after_marker(it).is_some() || !it.contains(":: "))
            .map(indentation)?;
        let is_item = after_marker(self.before).is_some();
        (is_item && first.len() > indentation(self.before).len()).then_some(first)
    }
}

/// Whether what follows the `#` of a link names this heading. Each program makes anchors in its own
/// way, and all keep a heading's letters and digits.
pub(crate) fn is_anchor_of(fragment: &str, heading: &str) -> bool {
    anchor_key(fragment) == anchor_key(heading)
}

/// What a heading and the fragments that lead to it have in common.
pub(crate) fn anchor_key(text: &str) -> String {
    match loose(text) {
        letters if letters.is_empty() => text.trim().into(),
        letters => letters,
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Without case, spaces, emoji and punctuation, except what tells `C#` from `C++` and `1.1` from `11`.
fn key(heading: &str) -> String {
    let parts = heading
        .trim()
        .trim_end_matches('.')
        .split_inclusive(['+', '#', '.']);
    let part = |it: &str| loose(it) + it.matches(['+', '#', '.']).next().unwrap_or_default();
    parts.map(part).collect()
}
