//! Finds the words that stand together in a page as they do in the question.

use pontoon_words::Neighbours;

use super::postings::Mention;

/// Gives `each` the number of a pair and where it starts, wherever its second term follows its first
/// at most `slack` bytes later than in the question.
pub(super) fn each_pair(
    mentions: &[Mention],
    pairs: &[Neighbours],
    slack: u32,
    mut each: impl FnMut(usize, u32),
) {
    let Some(farthest) = pairs.iter().map(|it| it.distance + slack).max() else {
        return;
    };
    for (at, first) in mentions.iter().enumerate() {
        let later = mentions[at + 1..]
            .iter()
            .take_while(|it| it.at - first.at <= farthest);
        if later.clone().next().is_none() {
            continue;
        }
        let own = pairs
            .iter()
            .enumerate()
            .filter(|it| it.1.first == first.term as usize);
        for (number, pair) in own {
            let reach = first.at + 1..=first.at + pair.distance + slack;
            if later
                .clone()
                .any(|it| it.term as usize == pair.second && reach.contains(&it.at))
            {
                each(number, first.at);
            }
        }
    }
}
