//! A page's text as numbered sections, and which of them a question is about. Pure.

use pontoon_words::{Matcher, fold};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

const MOST_CHOSEN: usize = 6;

/// A heading and what follows it, up to the next heading of any level.
pub(super) struct Section<'a> {
    /// Such as `2.1`. Text before the first heading is `0`.
    pub index: String,
    pub heading: String,
    pub start: usize,
    pub text: &'a str,
}

impl Section<'_> {
    pub fn label(&self) -> String {
        format!(
            "{} {} ({})",
            self.index,
            self.heading,
            self.text.chars().count()
        )
    }
}

pub(super) fn split(text: &str) -> Vec<Section<'_>> {
    let section = |index: String, heading: &str, start| Section {
        index,
        heading: heading.into(),
        start,
        text: "",
    };
    let mut all = vec![section("0".into(), "(preamble)", 0)];
    // The level and number of each heading that is still open.
    let (mut open, mut in_heading) = (Vec::new(), false);
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (event, all.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                let depth = open.partition_point(|&(above, _)| above < level);
                let number = open.get(depth).map_or(1, |&(_, before)| before + 1);
                open.truncate(depth);
                open.push((level, number));
                let numbers: Vec<_> = open.iter().map(|(_, number)| format!("{number}")).collect();
                all.push(section(numbers.join("."), "", range.start));
                in_heading = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => in_heading = false,
            (Event::Text(words) | Event::Code(words), Some(last)) if in_heading => {
                last.heading.push_str(&words)
            }
            (Event::SoftBreak, Some(last)) if in_heading => last.heading.push(' '),
            _ => {}
        }
    }
    let mut end = text.len();
    for section in all.iter_mut().rev() {
        section.text = &text[section.start..end];
        end = section.start;
    }
    all.retain(|section| !section.text.trim().is_empty());
    all
}

/// The sections with a number or heading, else with a heading that holds it, and those under them.
pub(super) fn named(all: &[Section], name: &str) -> Vec<usize> {
    let name = fold(name.trim_start_matches('#').trim());
    let is_named =
        |it: &&Section| it.index == name || fold(&it.heading) == name || fold(&it.label()) == name;
    let found = all.iter().find(is_named);
    let found = found.or_else(|| all.iter().find(|it| fold(&it.heading).contains(&name)));
    let Some(found) = found else {
        return Vec::new();
    };
    let under = format!("{}.", found.index);
    (0..all.len())
        .filter(|&at| all[at].index == found.index || all[at].index.starts_with(&under))
        .collect()
}

/// A term counts for more in a heading, and the fewer sections have it.
pub(super) fn scores(all: &[Section], query: &str) -> Vec<f64> {
    let matcher = Matcher::new(query);
    let found = |it: &Section| {
        (
            matcher.terms_in([it.heading.as_str()]),
            matcher.counts_in([it.text]),
        )
    };
    let (in_headings, in_texts): (Vec<_>, Vec<_>) = all.iter().map(found).unzip();
    let mut scores = vec![0.0; all.len()];
    for term in 0..in_texts.first().map_or(0, Vec::len) {
        let counts = Vec::from_iter(in_texts.iter().map(|it| f64::from(it[term])));
        let having = counts.iter().filter(|count| **count > 0.0).count();
        let rarity = (1.0 + all.len() as f64 / having.max(1) as f64).ln();
        for ((score, count), heading) in scores.iter_mut().zip(counts).zip(&in_headings) {
            *score += rarity * (2.0 * count / (count + 1.0) + 2.0 * f64::from(heading[term]));
        }
    }
    scores
        .iter()
        .map(|score: &f64| (score * 1e3).round() / 1e3)
        .collect()
}

/// The sections that come near the best one, best first.
pub(super) fn best(scores: &[f64]) -> Vec<usize> {
    let top = scores.iter().copied().fold(0.0, f64::max);
    let mut chosen: Vec<_> = (0..scores.len())
        .filter(|&at| scores[at] > top / 3.0)
        .collect();
    chosen.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    chosen.truncate(MOST_CHOSEN);
    chosen
}

/// At most `most` characters, ending with a line if that loses less than half.
pub(super) fn clip(text: &str, most: usize) -> &str {
    let Some((end, _)) = text.char_indices().nth(most) else {
        return text;
    };
    let line_end = text[..end].rfind('\n').filter(|&at| at > end / 2);
    &text[..line_end.map_or(end, |at| at + 1)]
}
