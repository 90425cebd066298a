//! The anchors by which an answer points to its citations. Pure.

use super::Citation;

/// The most anchors that are added to an answer that has none.
const LISTED: usize = 5;

/// What to append to a model's answer: a word if it is empty, and anchors if it has none.
pub(super) fn ending(answer: &str, citations: &[Citation]) -> String {
    let mut ending = String::new();
    if answer.trim().is_empty() {
        ending += "The model gave an empty answer.";
    }
    let shown: Vec<_> = (1..=citations.len())
        .filter(|number| citations[number - 1].shown)
        .collect();
    if shown.is_empty() || (1..=citations.len()).any(|number| cites(answer, number)) {
        return ending;
    }
    ending += "\n\nEvidence used:";
    for number in shown.iter().take(LISTED) {
        ending += &format!(" {}", anchor(*number));
    }
    if shown.len() > LISTED {
        ending += &format!(" +{} more", shown.len() - LISTED);
    }
    ending
}

fn anchor(number: usize) -> String {
    format!("[{number}](#citation-{number})")
}

fn cites(answer: &str, number: usize) -> bool {
    answer
        .match_indices(&anchor(number))
        .any(|(at, _)| !answer[..at].ends_with('!'))
}
