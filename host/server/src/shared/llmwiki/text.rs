//! Snippets, words and hashes. Pure.

use std::collections::HashSet;

use pontoon_engine::ask;
use pontoon_plugin_api::{Hit, Passage};
use sha2::{Digest, Sha256};

/// The passages on one line, best first, in at most `most` characters.
pub(crate) fn snippet(passages: &[Passage], most: usize) -> String {
    let texts = Vec::from_iter(passages.iter().map(|it| it.text.as_str()));
    let mut line = pontoon_words::single_spaced(&texts.join(" … "));
    if let Some((end, _)) = line.char_indices().nth(most) {
        line.truncate(line[..end].trim_end().len());
    }
    line
}

/// The start of a hit's best passage, as the bridge shows it.
pub(crate) fn best_snippet(hit: &Hit) -> String {
    hit.passages.first().map(ask::snippet).unwrap_or_default()
}

/// The runs of letters and digits in a text.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty())
}

/// In hexadecimal.
pub(crate) fn sha256(text: &str) -> String {
    let digest = Sha256::digest(text);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `stem`, with a number after it if it is taken.
pub(crate) fn unique(stem: &str, taken: &mut HashSet<String>) -> String {
    let (mut id, mut number) = (stem.to_owned(), 1);
    while !taken.insert(id.clone()) {
        number += 1;
        id = format!("{stem}-{number}");
    }
    id
}
