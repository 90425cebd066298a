//! Searching for a question that leans on its conversation, such as "and at night?". Pure.
//!
//! Whether it does lean cannot be told without a model, so it is searched both with and without the
//! earlier questions, and the two rankings are fused. A page's strength comes from the question's own
//! words, so one that only answers the earlier questions is weak.

use pontoon_plugin_api::{Found, Role};
use pontoon_words::{Matcher, is_weak};

use super::text::cut;
use super::{Question, strength};

const EARLIER_QUESTIONS: usize = 2;
const EARLIER_CHARS: usize = 300;

/// The question with the ones before it; none if it is the first.
pub(super) fn with_conversation(question: &Question) -> Option<String> {
    let (text, history) = (question.text.trim(), &question.history);
    let kept = &history[history.len().saturating_sub(
        question
            .history_length
            .map_or(usize::MAX, |length| length + 1),
    )..];
    let earlier = kept
        .iter()
        .rev()
        .filter(|it| it.role == Role::User)
        .map(|it| it.text.trim())
        .filter(|it| !it.is_empty() && *it != text);
    let earlier: Vec<_> = earlier
        .take(EARLIER_QUESTIONS)
        .map(|it| cut(it, EARLIER_CHARS))
        .collect();
    (!earlier.is_empty() && question.history_length != Some(0))
        .then(|| format!("{text} {}", earlier.join(" ")))
}

/// Finds the question's own words.
pub(super) fn matcher(question: &Question) -> Matcher {
    Matcher::following(
        &question.text,
        &with_conversation(question).unwrap_or_default(),
    )
}

/// A page that both searches find comes first, with the passages for the question alone.
pub(super) fn merge(
    mut alone: Found,
    mut together: Found,
    limit: usize,
    matcher: &Matcher,
) -> Found {
    let left_out = alone.private_left_out.max(together.private_left_out);
    if !matcher.has_subject() {
        // "Why?" has no words of its own to judge a page by.
        return together.private_left_out(left_out);
    }
    for hit in together.hits.iter_mut().filter(|it| it.strength.is_some()) {
        let (_, terms) = strength::findings(hit, matcher);
        hit.strength = Some(strength::estimate(&terms, matcher).into());
    }
    let worth = |rank: usize| 1.0 / (rank as f64 + 2.0);
    let mut scored: Vec<_> = std::mem::take(&mut alone.hits)
        .into_iter()
        .enumerate()
        .map(|(rank, hit)| (worth(rank), hit))
        .collect();
    alone.private_left_out = left_out;
    alone.graph.nodes.extend(together.graph.nodes);
    alone.graph.edges.extend(together.graph.edges);
    for (rank, hit) in together.hits.into_iter().enumerate() {
        match scored
            .iter_mut()
            .find(|(_, known)| (&known.id, &known.path) == (&hit.id, &hit.path))
        {
            Some((score, _)) => *score += worth(rank),
            None => scored.push((worth(rank), hit)),
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    // The earlier questions' pages stay for a model, which may be asked to say more about them.
    scored.sort_by_cached_key(|(_, hit, ..)| {
        let (_, terms) = strength::findings(hit, matcher);
        is_weak(strength::of(hit, &terms, matcher))
    });
    alone.hits(
        scored
            .into_iter()
            .take(limit)
            .map(|(_, hit)| hit)
            .collect::<Vec<_>>(),
    )
}
