//! Searching for a question that leans on its conversation, such as "and at night?". Pure.
//!
//! Whether it does lean cannot be told without a model, so it is searched both with and without the
//! earlier questions, and the two rankings are fused.

use pontoon_plugin_api::{Found, Role};

use super::Question;
use super::text::cut;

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

/// A page that both searches find comes first, with the passages for the question alone.
pub(super) fn merge(mut alone: Found, together: Found, limit: usize) -> Found {
    let worth = |rank: usize| 1.0 / (rank as f64 + 2.0);
    let mut scored: Vec<_> = std::mem::take(&mut alone.hits)
        .into_iter()
        .enumerate()
        .map(|(rank, hit)| (worth(rank), hit))
        .collect();
    let left_out = alone.private_left_out.max(together.private_left_out);
    if scored.is_empty() {
        return together.private_left_out(left_out);
    }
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
    alone.hits(
        scored
            .into_iter()
            .take(limit)
            .map(|(_, hit)| hit)
            .collect::<Vec<_>>(),
    )
}
