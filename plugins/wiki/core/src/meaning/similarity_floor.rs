//! The similarity that the best page reaches for an unrelated question, for one model and one wiki.

/// Questions that no wiki answers.
pub(super) const NONSENSE: [&str; 5] = [
    "velvet although pickle seventeen borrow",
    "whose trombone gently marmalade upon",
    "did the zebra staple a lukewarm sonnet",
    "xqz vlorp mnebb",
    "how walrus crochet of thursday nutmeg",
];

/// From each page's similarity to each of those. It goes by medians, so that no page which happens
/// to be about zebras, or about nothing, can move it.
pub(super) fn level(similarities: impl Iterator<Item = Vec<f32>>) -> f32 {
    let highest_expected = |all: Vec<f32>| {
        let middle = median(all.clone());
        // For a normal distribution, this is its standard deviation.
        let spread = 1.4826 * median(all.iter().map(|it| (it - middle).abs()).collect());
        // And this is a little more than the largest of so many draws from it.
        middle + spread * (2.0 * (all.len().max(1) as f32).ln()).sqrt()
    };
    median(similarities.map(highest_expected).collect()).max(0.0)
}

fn median(mut values: Vec<f32>) -> f32 {
    values.sort_unstable_by(f32::total_cmp);
    let at = |at: usize| values.get(at / 2).copied().unwrap_or(0.0);
    at(values.len()).midpoint(at(values.len().saturating_sub(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_that_is_near_to_all_nonsense_hardly_moves_it() {
        let usual = [0.0, 0.02, 0.04, 0.05, 0.05, 0.06, 0.08, 0.1];
        let with = |more: &[f32]| level(NONSENSE.iter().map(|_| [&usual, more].concat()));
        assert!((0.1..0.15).contains(&with(&[])), "{}", with(&[]));
        assert!((0.1..0.16).contains(&with(&[0.9])), "{}", with(&[0.9]));
    }
}
