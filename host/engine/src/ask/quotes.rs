//! Checks that what an answer quotes stands in the passage that it cites. Pure.
//!
//! That proves that the words exist, not that they support the claim.

use std::ops::Range;

use serde::Serialize;

use super::Citation;
use super::anchors::Repairer;
use super::text::readable;

const MARKS: [(char, char); 6] = [
    ('"', '"'),
    ('“', '”'),
    ('„', '“'),
    ('«', '»'),
    ('「', '」'),
    ('『', '』'),
];
const MOST_QUOTES: usize = 100;

/// What the host found in a model's answer.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Checks {
    /// The numbers of anchors that pointed nowhere, and were removed.
    pub removed: Vec<usize>,
    /// How many anchors were written in a near form.
    pub repaired: usize,
    pub quotations: Vec<Quotation>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Quotation {
    pub text: String,
    /// The number that it cites: of several, the one that has it.
    pub citation: Option<usize>,
    /// Whether that citation's passages have it. Case, spacing, punctuation and markup do not count.
    pub found: bool,
}

pub(super) fn check(answer: &Repairer, citations: &[Citation]) -> Checks {
    let judge = |range: Range<usize>| {
        let text = answer.text[range.clone()].trim();
        let cited = cited_by(answer, range);
        let holder = cited
            .iter()
            .find(|&&number| citations.get(number - 1).is_some_and(|it| holds(it, text)));
        Quotation {
            text: text.into(),
            citation: holder.or(cited.first()).copied(),
            found: holder.is_some(),
        }
    };
    let quotations = quoted(answer)
        .into_iter()
        .take(MOST_QUOTES)
        .map(judge)
        .collect();
    Checks {
        removed: answer.removed.clone(),
        repaired: answer.repaired,
        quotations,
    }
}

/// Text in quotation marks or a block quote, unless it is only a term.
fn quoted(answer: &Repairer) -> Vec<Range<usize>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    for line in answer.text.split_inclusive('\n') {
        let is_prose = |at: usize| {
            !answer
                .code
                .get(answer.code.partition_point(|it| it.end <= at))
                .is_some_and(|it| it.contains(&at))
        };
        let mut marks = line
            .char_indices()
            .map(|(at, c)| (start + at, c))
            .filter(|(at, _)| is_prose(*at));
        let before = ranges.len();
        while let Some((from, closing)) = marks
            .find_map(|(at, c)| Some((at + c.len_utf8(), MARKS.iter().find(|it| it.0 == c)?.1)))
        {
            ranges.extend(marks.find(|(_, c)| *c == closing).map(|(to, _)| from..to));
        }
        if ranges.len() == before && line.starts_with("> ") && is_prose(start) {
            let anchor = answer
                .anchors
                .iter()
                .map(|(at, _)| *at)
                .find(|at| *at >= start + 2);
            ranges.push(start + 2..anchor.unwrap_or(usize::MAX).min(start + line.len()));
        }
        start += line.len();
    }
    let is_phrase = |text: &str| {
        text.split_whitespace().count() >= 3
            || text.chars().filter(|c| *c >= '\u{2e80}').count() >= 6
    };
    ranges.retain(|range| is_phrase(&answer.text[range.clone()]));
    ranges
}

/// The first group of anchors after a quotation in its paragraph, and the last anchor before it in
/// its sentence; failing both, the last before it at all.
fn cited_by(answer: &Repairer, quote: Range<usize>) -> Vec<usize> {
    let text = &answer.text;
    let (before, after) = answer
        .anchors
        .split_at(answer.anchors.partition_point(|(at, _)| *at < quote.start));
    let after = after
        .chunk_by(|a, b| b.0 - a.0 <= "[100](#citation-100), ".len())
        .next()
        .unwrap_or_default();
    let after = after.iter().filter(|_| {
        after
            .first()
            .is_some_and(|(at, _)| !text[quote.start..*at].contains("\n\n"))
    });
    let mut cited: Vec<_> = after.map(|(_, number)| *number).collect();
    let is_near = |at: usize| !text[at..quote.start].contains(['.', '。', '\n']);
    cited.extend(
        before
            .last()
            .filter(|(at, _)| cited.is_empty() || is_near(*at))
            .map(|(_, number)| *number),
    );
    cited
}

/// An ellipsis may stand for words left out.
fn holds(citation: &Citation, quote: &str) -> bool {
    let letters = |text: &str| {
        text.chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    let parts: Vec<_> = quote
        .split("...")
        .flat_map(|part| part.split('…'))
        .map(letters)
        .collect();
    let has_all = |text: String| {
        parts
            .iter()
            .try_fold(text.as_str(), |rest, part| {
                Some(rest.split_once(part.as_str())?.1)
            })
            .is_some()
    };
    let passages = citation
        .hit
        .passages
        .iter()
        .map(|passage| readable(&passage.text));
    let forms = passages.flat_map(|text| [letters(&without_targets(&text)), letters(&text)]);
    parts.iter().any(|part| !part.is_empty())
        && forms.chain([letters(&citation.hit.title)]).any(has_all)
}

/// A quotation has a link's words, and not its address.
fn without_targets(text: &str) -> String {
    let mut parts = text.split("](");
    let first = parts.next().into_iter();
    first
        .chain(parts.map(|part| part.split_once(')').map_or(part, |(_, rest)| rest)))
        .collect()
}

#[cfg(test)]
mod tests {
    use pontoon_plugin_api::{Hit, Passage};

    use super::*;

    #[test]
    fn a_quotation_is_looked_for_in_the_passage_that_it_cites() {
        let page = |text: &str| {
            let hit = Hit::new("page").passages(vec![Passage::new(text)]);
            Citation {
                id: String::new(),
                source_id: String::new(),
                hit,
                shown: true,
            }
        };
        let pages = [
            page("The ferry **stays moored**\nin [fog](fog.md) until noon."),
            page("渡船在大雾中停航直到中午。"),
        ];
        let verdicts = |answer: &str| {
            let mut repairer = Repairer::new(vec![1, 2]);
            repairer.push(answer);
            repairer.finish();
            check(&repairer, &pages)
                .quotations
                .into_iter()
                .map(|it| (it.citation, it.found))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            verdicts("It “stays moored in fog until noon” [1]."),
            [(Some(1), true)]
        );
        assert_eq!(
            verdicts("[1] says \"the ferry ... until noon\"."),
            [(Some(1), true)]
        );
        assert_eq!(
            verdicts("It \"stays moored in fog\" [2]."),
            [(Some(2), false)]
        );
        assert_eq!(verdicts("It \"sails on in fog\" [1]."), [(Some(1), false)]);
        assert_eq!(verdicts("「在大雾中停航」[1, 2]"), [(Some(2), true)]);
        assert_eq!(verdicts("> The ferry stays moored [1]"), [(Some(1), true)]);
        assert_eq!(verdicts("A \"term\" and `\"code in some quotes\"` [1]"), []);
        assert_eq!(verdicts("\"stays moored in fog\""), [(None, false)]);
    }
}
