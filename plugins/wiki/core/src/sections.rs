//! A page's sections, each a heading and all that stands under it.

use std::ops::Range;

use crate::Heading;
use crate::resolve::loose;

/// The positions of the headings that a name fits best. It may have its hashes, as in `## Tasks`,
/// and headings above it, as in `Monday > Tasks`.
pub fn named(headings: &[Heading], name: &str) -> Vec<usize> {
    let is_exact = |own: &str, name: &str| own.trim() == name.trim();
    let is_like = |own: &str, name: &str| !loose(name).is_empty() && loose(own) == loose(name);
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

/// The heading that ends a section: the next of its level or above.
pub fn next(headings: &[Heading], at: usize) -> Option<&Heading> {
    (headings[at + 1..].iter()).find(|it| it.level <= headings[at].level)
}

/// A section's bytes in `text`, from the start of its heading's line.
pub fn range(text: &str, headings: &[Heading], at: usize) -> Range<usize> {
    let start_of = |heading: &Heading| {
        text[..heading.range.start]
            .rfind('\n')
            .map_or(0, |end| end + 1)
    };
    start_of(&headings[at])..next(headings, at).map_or(text.len(), start_of)
}
