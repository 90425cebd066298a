//! Works out which passage of a page each anchor in a model's answer cites. Pure.
//!
//! A model cites whole pages, since it gets numbers within numbers wrong. The passage is the one
//! that has most of the words before the anchor.

use pontoon_words::Matcher;

use super::Citation;
use super::anchors::anchor;

/// How much of the text before an anchor is its claim, at most.
const CLAIM_BYTES: usize = 400;
/// Any later anchor cites its page's best passage.
const MOST_ANCHORS: usize = 200;

/// `anchors` has where each starts in `text`, and its number.
pub(super) fn attribute(text: &str, anchors: &[(usize, usize)], citations: &mut [Citation]) {
    let (mut claim, mut from) = ("", 0);
    for (turn, &(at, number)) in anchors.iter().enumerate() {
        let since = &text[text
            .floor_char_boundary(at.saturating_sub(CLAIM_BYTES))
            .max(from)..at];
        // Anchors that follow each other share a claim.
        if let Some(line) = since.lines().rfind(|it| it.contains(char::is_alphanumeric)) {
            claim = line;
        }
        from = at + anchor(number).len();
        if let Some(citation) = citations.get_mut(number - 1) {
            let has_choice = citation.hit.passages.len() > 1 && turn < MOST_ANCHORS;
            let passage = if has_choice {
                nearest(claim, citation)
            } else {
                0
            };
            citation.anchors.push(passage);
        }
    }
}

fn nearest(claim: &str, citation: &Citation) -> usize {
    let matcher = Matcher::new(claim);
    let passages = citation.hit.passages.iter();
    let strengths = passages.map(|it| matcher.strength(&matcher.terms_in([it.text.as_str()])));
    let best = strengths.enumerate().min_by(|a, b| b.1.total_cmp(&a.1));
    best.map_or(0, |it| it.0)
}
