//! Checks that what an answer quotes stands in the passage that it cites. Pure.
//!
//! That proves that the words exist, not that they support the claim.

use std::ops::Range;

use serde::Serialize;

use super::Citation;
use super::anchors::{Repairer, after_marker, anchor};
use super::numbers::is_phrase;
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
    /// Brackets that may be citations or the model's own numbers, and were not made anchors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubtful: Vec<String>,
    pub quotations: Vec<Quotation>,
}

impl Checks {
    /// What a reader should be warned of, in a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let numbers: Vec<_> = self
            .removed
            .iter()
            .map(|number| format!("[{number}]"))
            .collect();
        let removed = (!numbers.is_empty()).then(|| {
            format!(
                "the model cited evidence that it was not given; removed: {}",
                numbers.join(" ")
            )
        });
        let doubtful = (!self.doubtful.is_empty()).then(|| {
            format!(
                "these may be numbers or citations, so they were kept and not checked: {}",
                self.doubtful.join(" ")
            )
        });
        let unfound = self
            .quotations
            .iter()
            .filter(|it| !it.found)
            .map(|it| match it.citation {
                Some(number) => format!(
                    "the quotation “{}” is not in the passages of [{number}]",
                    it.text
                ),
                None => format!("the quotation “{}” cites nothing", it.text),
            });
        removed.into_iter().chain(doubtful).chain(unfound).collect()
    }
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
        let text = without_anchors(answer, range.clone());
        let cited = cited_by(answer, range);
        let holder = cited
            .iter()
            .find(|&&number| citations.get(number - 1).is_some_and(|it| holds(it, &text)));
        Quotation {
            text,
            citation: holder.or(cited.first()).copied(),
            found: holder.is_some(),
        }
    };
    let quotations = quoted(answer)
        .into_iter()
        .take(if citations.is_empty() { 0 } else { MOST_QUOTES })
        .map(judge)
        .collect();
    Checks {
        removed: answer.removed.clone(),
        repaired: answer.repaired,
        doubtful: answer.doubtful.clone(),
        quotations,
    }
}

/// Text in quotation marks or a block quote, unless it is only a term.
fn quoted(answer: &Repairer) -> Vec<Range<usize>> {
    let is_prose = |at: usize| {
        let next = answer.code.partition_point(|it| it.end <= at);
        !answer.code.get(next).is_some_and(|it| it.contains(&at))
    };
    let is_phrase = |range: &Range<usize>| is_phrase(&without_anchors(answer, range.clone()));
    let (mut ranges, mut start, mut open) = (Vec::new(), 0, None);
    for line in answer.text.split_inclusive('\n') {
        let item = after_marker(line.trim_start());
        // A quotation may be wrapped, but ends with its paragraph or item.
        if item.is_some() || line.trim().is_empty() {
            open = None;
        }
        let before = ranges.len();
        for (at, c) in line.char_indices().filter(|(at, _)| is_prose(start + at)) {
            if let Some((from, _)) = open.take_if(|(_, closing)| *closing == c) {
                ranges.extend(Some(from..start + at).filter(is_phrase));
            } else if let Some((_, closing)) = MARKS.iter().find(|it| it.0 == c) {
                let is_inches =
                    c == '"' && line[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
                open = open.or((!is_inches).then_some((start + at + c.len_utf8(), *closing)));
            }
        }
        let end = start + line.len();
        if let Some(said) = item.unwrap_or(line).trim_start().strip_prefix('>') {
            let from = end - said.len();
            if ranges.len() == before && open.is_none() && is_prose(from) {
                let anchor = answer.anchors.iter().map(|it| it.0).find(|at| *at >= from);
                ranges.extend(Some(from..anchor.unwrap_or(end).min(end)).filter(is_phrase));
            }
        }
        start = end;
    }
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
    let parts = quote.split("...").flat_map(|part| part.split('…'));
    let parts: Vec<_> = parts.map(words).filter(|part| part != " ").collect();
    let has_all = |text: String| {
        parts
            .iter()
            .try_fold(0, |from, part| {
                Some(from + text[from..].find(part)? + part.len() - 1)
            })
            .is_some()
    };
    let passages = citation.hit.passages.iter().map(readable);
    let forms = passages.flat_map(|text| [words(&without_targets(&text)), words(&text)]);
    !parts.is_empty() && forms.chain([words(&citation.hit.title)]).any(has_all)
}

/// Lower-case words with a space around each, so that "safe" is not found in "unsafe". In scripts
/// that use no spaces, each character is a word.
fn words(text: &str) -> String {
    let mut words = String::from(" ");
    for c in text
        .chars()
        .filter(|c| !"*_`[]'’".contains(*c))
        .chain([' '])
    {
        let stands_alone = c >= '\u{2e80}' || ('\u{e00}'..'\u{1100}').contains(&c);
        if (stands_alone || !c.is_alphanumeric()) && !words.ends_with(' ') {
            words.push(' ');
        }
        if c.is_alphanumeric() {
            words.extend(c.to_lowercase().chain(stands_alone.then_some(' ')));
        }
    }
    words
}

/// A part of the answer, without the anchors that a model put inside it.
fn without_anchors(answer: &Repairer, range: Range<usize>) -> String {
    let (mut text, mut from) = (String::new(), range.start);
    for &(at, number) in answer.anchors.iter().filter(|(at, _)| range.contains(at)) {
        text += answer.text[from..at].trim_end();
        from = (at + anchor(number).len()).min(range.end);
    }
    (text + &answer.text[from..range.end]).trim().into()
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
                hit,
                ..Citation::default()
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
        assert_eq!(
            verdicts("It \"stays moored in fog [1].\""),
            [(Some(1), true)]
        );
        assert_eq!(
            verdicts("It \"stays moored in fog until no\" [1]"),
            [(Some(1), false)]
        );
        assert_eq!(verdicts("> The ferry stays moored [1]"), [(Some(1), true)]);
        assert_eq!(
            verdicts("A 5\" pipe \"stays moored\nin fog\" [1] and \"is green cheese\" [1]"),
            [(Some(1), true), (Some(1), false)]
        );
        for invented in [
            "> It is \"green\" cheese [1]",
            "- a\n  > it is cheese [1]",
            ">it is cheese [1]",
        ] {
            assert_eq!(verdicts(invented), [(Some(1), false)], "{invented}");
        }
        assert_eq!(verdicts("A \"term\" and `\"code in some quotes\"` [1]"), []);
        assert_eq!(verdicts("\"stays moored in fog\""), [(None, false)]);
    }
}
