//! Measures how much of a question one place in a page holds.

use pontoon_words::Question;

use super::bm25::Known;
use super::passages::Clues;
use super::postings::Mention;

/// About two sentences, and about a paragraph, in bytes. Each decides half of the strength.
const STRETCHES: [u32; 2] = [300, 1200];
/// How much of a word's share a related word holds.
const RELATED: f32 = 0.7;

pub(super) fn of_match(clues: &Clues, question: &Question, terms: &[Known]) -> f32 {
    let held = STRETCHES.map(|bytes| most_within(clues, terms, bytes));
    pontoon_words::strength(
        held[0].midpoint(held[1]),
        terms.iter().map(|it| it.share).sum(),
        question.terms.iter().map(|it| it.share).sum(),
    )
}

/// The largest share that so many bytes hold. The words of the page's name hold everywhere in it.
fn most_within(clues: &Clues, terms: &[Known], bytes: u32) -> f32 {
    let is_named = |term: usize| clues.terms[term].is_in_name;
    let counts = |it: &&Mention| terms[it.term as usize].share > 0.0 && !is_named(it.term as usize);
    let mentions = Vec::from_iter(clues.mentions.iter().filter(counts));
    // For each term, how often it and the words related to it are in the stretch.
    let mut inside = vec![[0_u32; 2]; terms.len()];
    let mut change = |mention: &Mention, by: i32| {
        let level = |counts: [u32; 2]| match counts {
            [0, 0] => 0.0,
            [0, _] => RELATED,
            _ => 1.0,
        };
        let counts = &mut inside[mention.term as usize];
        let (before, which) = (level(*counts), usize::from(mention.likeness < 1.0));
        counts[which] = counts[which].saturating_add_signed(by);
        (level(*counts) - before) * terms[mention.term as usize].share
    };
    let (mut held, mut most, mut first) = (0.0, 0.0_f32, 0);
    for mention in &mentions {
        held += change(mention, 1);
        while mention.at - mentions[first].at > bytes {
            held += change(mentions[first], -1);
            first += 1;
        }
        most = most.max(held);
    }
    let named = (0..terms.len()).filter(|&term| is_named(term));
    most + named.map(|term| terms[term].share).sum::<f32>()
}
