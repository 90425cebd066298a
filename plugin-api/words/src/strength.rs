//! How well a passage matches a question, on a scale that holds across sources.

/// The most unknown words that are named.
const MOST_NAMED: usize = 8;
/// However long the question, a share is raised no further than by this power.
const LEAST_POWER: f32 = 0.4;

/// From 0 to 1: the share of a question's weight that a passage holds. `words` is how many words
/// have that weight. An answer repeats less of a long question, and chance gives less of one too, so
/// the share is raised: a strength of 0.5 takes half of two words, but a quarter of eight.
pub fn strength(held: f32, asked: f32, words: f32) -> f32 {
    let share = (held / asked.max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
    share.powf((2.0 / words).sqrt().clamp(LEAST_POWER, 1.0))
}

/// Whether a match of this [`strength`] is more likely chance than an answer.
pub fn is_weak(strength: f32) -> bool {
    strength < 0.5
}

/// A sentence that says that `subject`, such as "No page", has these words. None without any.
pub fn naming_unknown(subject: &str, words: &[String]) -> Option<String> {
    let mut named = Vec::from_iter(words.iter().take(MOST_NAMED).map(|it| format!("“{it}”")));
    named.extend((words.len() > MOST_NAMED).then(|| "some other words".into()));
    Some(match named.split_last()? {
        (only, []) => format!("{subject} has the word {only}."),
        (last, others) => format!("{subject} has {} or {last}.", others.join(", ")),
    })
}
