//! The answers that no model writes. Pure.

use std::fmt::Write;

use pontoon_plugin_api::Passage;
use pontoon_words::is_weak;

use super::anchors::anchor;
use super::evidence::places;
use super::strength::LEADING;
use super::text::quotable;
use super::{Answer, Basis, Citation};

/// How many pages an answer quotes. The rest are in its citations.
const QUOTED: usize = 5;
/// How many pages are named as the nearest.
const NEAREST: usize = 3;

/// The text, if it is not a model's to write. It sets the citations' anchors.
pub(super) fn text(answer: &mut Answer, ranked: &[usize]) -> Option<String> {
    Some(match answer.basis {
        Basis::Evidence => best_passages(answer, ranked),
        Basis::NothingFound if answer.searches.is_empty() => {
            "Not found: there is no source to search.".into()
        }
        Basis::NothingFound => not_found(answer, ranked),
        Basis::AllSourcesFailed => "No source could be searched, so there is no answer.".into(),
        Basis::Model | Basis::ModelFailed => return None,
    })
}

fn not_found(answer: &Answer, ranked: &[usize]) -> String {
    let mut text = String::from(if answer.searches.iter().any(|it| it.result.is_err()) {
        "Not found in the sources that answered; some could not be searched."
    } else if ranked.is_empty() {
        "Not found: nothing in the sources matches this question."
    } else {
        "Not found: nothing in the sources matches this question well."
    });
    if let Some(words) = answer
        .weakness
        .as_ref()
        .and_then(|it| it.unknown_words.as_ref())
    {
        let _ = write!(text, " {words}");
    }
    for search in &answer.searches {
        let Some(note) = search
            .result
            .as_ref()
            .ok()
            .map(|it| &it.not_searched)
            .filter(|it| !it.is_empty())
        else {
            continue;
        };
        let _ = match answer.searches.len() {
            1 => write!(text, " {note}"),
            _ => write!(text, " In {}: {note}", escaped(&search.source.id)),
        };
    }
    let near = ranked.iter().filter(|&&at| {
        answer.citations[at].strength > 0.0 || answer.citations[at].hit.strength.is_none()
    });
    for (turn, &at) in near.take(NEAREST).enumerate() {
        let lead = if turn == 0 {
            "\n\nThe nearest pages:\n"
        } else {
            ""
        };
        let title = escaped(&answer.citations[at].hit.title);
        let _ = write!(
            text,
            "{lead}\n- {title}{} {}",
            source(answer, at),
            anchor(at + 1)
        );
    }
    text
}

fn best_passages(answer: &mut Answer, ranked: &[usize]) -> String {
    let mut text = String::new();
    for (turn, at) in worth_quoting(&answer.citations, ranked)
        .into_iter()
        .enumerate()
    {
        let (hit, anchor) = (&answer.citations[at].hit, anchor(at + 1));
        let texts = Vec::from_iter(hit.passages.iter().map(|it| it.text.as_str()));
        let anchors = answer.matcher.telling(&hit.title, &texts, turn == 0);
        let place = |passage: &Passage| places([passage].into_iter()).map(|it| escaped(&it));
        // A title seldom says which file a document is.
        let first = anchors.first().map(|&it| &hit.passages[it]);
        let first = first.filter(|it| place(it).is_some());
        let location = first.map(|it| answer.citations[at].location_of([it]));
        let _ = writeln!(
            text,
            "**{}**{}{} {anchor}\n",
            escaped(&hit.title),
            location.map_or(String::new(), |it| format!(", in {}", escaped(&it))),
            source(answer, at)
        );
        for (turn, passage) in anchors.iter().map(|&it| &hit.passages[it]).enumerate() {
            if turn > 0 {
                let _ = match place(passage) {
                    Some(place) => writeln!(text, "Also in that file, {place} {anchor}\n"),
                    None => writeln!(text, "Also on that page {anchor}\n"),
                };
            }
            for line in quotable(passage, &hit.title).lines() {
                let _ = writeln!(text, "{}", format!("> {line}").trim_end());
            }
            text.push('\n');
        }
        answer.citations[at].anchors = anchors;
    }
    text.trim_end().to_owned()
}

fn worth_quoting(citations: &[Citation], ranked: &[usize]) -> Vec<usize> {
    let strength = |at: usize| citations[at].strength;
    let best = ranked.iter().map(|&at| strength(at)).fold(0.0, f32::max);
    // A weak page among the first is still quoted, since it may answer in other words.
    let is_near = |turn: usize, at: usize| {
        !is_weak(strength(at)) || turn < LEADING && strength(at) >= best / 2.0
    };
    let near = ranked
        .iter()
        .enumerate()
        .filter(|(turn, at)| is_near(*turn, **at));
    let near = near.map(|it| *it.1);
    let mut quoted = Vec::from_iter(near.clone().take(QUOTED));
    // Retired pages rank last, but one may be all that the sources say of the matter.
    if let Some(retired) = near
        .clone()
        .find(|&at| !citations[at].hit.retired.is_empty())
        && !quoted.contains(&retired)
    {
        quoted.splice(QUOTED - 1.., [retired]);
    }
    quoted
}

/// Names a citation's source, if several were searched.
fn source(answer: &Answer, at: usize) -> String {
    match answer.searches.len() {
        1 => String::new(),
        _ => format!(" ({})", escaped(&answer.citations[at].source_id)),
    }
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
