//! The answers that no model writes. Pure.

use std::fmt::Write;

use super::text::quotable;
use super::{Basis, Citation, Search};

/// How many pages an answer quotes. The rest are in its citations.
const QUOTED: usize = 5;

pub(super) fn answer(
    basis: Basis,
    citations: &[Citation],
    ranked: &[usize],
    searches: &[Search],
) -> Option<String> {
    Some(match basis {
        Basis::Evidence => best_passages(citations, ranked),
        Basis::NothingFound if searches.is_empty() => {
            "Not found: there is no source to search.".into()
        }
        Basis::NothingFound if searches.iter().any(|it| it.result.is_err()) => {
            "Not found in the sources that answered; some could not be searched.".into()
        }
        Basis::NothingFound => "Not found: nothing in the sources matches this question.".into(),
        Basis::AllSourcesFailed => "No source could be searched, so there is no answer.".into(),
        Basis::Model | Basis::ModelFailed => return None,
    })
}

fn best_passages(citations: &[Citation], ranked: &[usize]) -> String {
    let mut text = String::new();
    let mut quoted = Vec::from_iter(ranked.iter().copied().take(QUOTED));
    // Retired pages rank last, but one may be all that the sources say of the matter.
    let is_retired = |at: &usize| !citations[*at].hit.retired.is_empty();
    if let Some(retired) = ranked.iter().copied().find(is_retired)
        && !quoted.contains(&retired)
    {
        quoted.splice(QUOTED - 1.., [retired]);
    }
    for at in quoted {
        let (hit, number) = (&citations[at].hit, at + 1);
        let _ = writeln!(
            text,
            "**{}** [{number}](#citation-{number})\n",
            escaped(&hit.title)
        );
        if let Some(passage) = hit.passages.first() {
            for line in quotable(passage, &hit.title).lines() {
                let _ = writeln!(text, "{}", format!("> {line}").trim_end());
            }
            text.push('\n');
        }
    }
    text.trim_end().to_owned()
}

/// A title is text, not Markdown.
fn escaped(title: &str) -> String {
    let mut text = String::with_capacity(title.len());
    for c in title.trim().chars() {
        if matches!(c, '*' | '[' | ']' | '<' | '`' | '\\') {
            text.push('\\');
        }
        text.push(if c.is_control() { ' ' } else { c });
    }
    text
}
