//! A quota: one or more amounts, each a number with a unit.

use std::sync::LazyLock;

use regex::Regex;

use super::number::{Number, narrow};
use super::pattern;

#[derive(Debug)]
pub(super) struct Quota(Vec<(Number, Unit)>);

#[derive(Debug)]
pub(super) struct Unit {
    before: String,
    after: String,
    /// The same for every spelling of the unit.
    key: String,
}

static REMARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\([^()]*\)"));

/// A currency sign or code before the number.
static CURRENCY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3})\s*"));

/// With no digit allowed, a range or two amounts run together cannot pass for one amount.
static UNIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[\p{L}\p{Sc}%][^0-9]*)?$"));

impl Quota {
    pub(super) fn read(text: &str) -> Option<Self> {
        let text = narrow(&mark_separators(text));
        let text = REMARK.replace_all(&text, "").replace(" and ", ";");
        let mut amounts: Vec<(Number, Unit)> = Vec::new();
        for part in text.split([';', '+', '、']).map(str::trim) {
            if part.is_empty() {
                continue;
            }
            let (number, unit) = amount(part.trim_end_matches(['.', '。']))?;
            if amounts.iter().any(|(_, known)| *known == unit) {
                return None;
            }
            amounts.push((number, unit));
        }
        (!amounts.is_empty()).then_some(Self(amounts))
    }

    pub(super) fn units(&self) -> impl Iterator<Item = &Unit> {
        self.0.iter().map(|(_, unit)| unit)
    }

    /// Zero for a unit that it does not name.
    pub(super) fn of(&self, unit: &Unit) -> Number {
        let found = self.0.iter().find(|(_, own)| own == unit);
        found.map_or(Number::ZERO, |(number, _)| *number)
    }
}

/// Turns the commas that part amounts into semicolons. A comma groups thousands only between
/// digits of its own width, so `¥500，120 小时` is two amounts.
fn mark_separators(text: &str) -> String {
    let mark = |(at, c): (usize, char)| {
        let digits = match c {
            ',' => '0'..='9',
            '，' => '０'..='９',
            _ => return c,
        };
        let digit = |c| digits.contains(&c);
        let groups = text[..at].ends_with(digit) && text[at + c.len_utf8()..].starts_with(digit);
        if groups { c } else { ';' }
    };
    text.char_indices().map(mark).collect()
}

fn amount(text: &str) -> Option<(Number, Unit)> {
    let before = CURRENCY.find(text).map_or("", |it| it.as_str());
    let (mut number, rest) = Number::read(&text[before.len()..])?;
    let mut after = rest.trim();
    // Not 千, which begins units of its own such as 千克.
    for (sign, factor) in [
        ('万', 10_000),
        ('萬', 10_000),
        ('亿', 100_000_000),
        ('億', 100_000_000),
    ] {
        if let Some(unit) = after.strip_prefix(sign) {
            (number, after) = (number.times(factor), unit.trim_start());
        }
    }
    let key: String = format!("{before} {after}")
        .to_lowercase()
        .split(|c: char| c.is_whitespace() || c == '-')
        .map(stem)
        .collect();
    let unit = Unit {
        before: before.to_owned(),
        after: after.to_owned(),
        key,
    };
    (UNIT.is_match(after) && !unit.key.is_empty()).then_some((number, unit))
}

/// What an English word has in common with its plural. Short ones stay whole, as `ms` is not `m`.
fn stem(word: &str) -> String {
    let mut stem = if word == "people" { "person" } else { word };
    while let Some(shorter) = stem.strip_suffix(['s', 'e']).filter(|it| it.len() > 1) {
        stem = shorter;
    }
    stem.strip_suffix('y')
        .map_or_else(|| stem.to_owned(), |start| format!("{start}i"))
}

impl Unit {
    pub(super) fn show(&self, number: Number) -> String {
        let shown = format!("{}{number} {}", self.before, self.after);
        shown.trim_end().to_owned()
    }
}

impl PartialEq for Unit {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_with_their_units() {
        for (text, expected) in [
            ("40 hours", &["40 hours"][..]),
            ("**12.50h**.", &["12.5 h"]),
            ("$1,200, 3 days, and 5%", &["$1200", "3 days", "5 %"]),
            ("USD 90 + 2 m²", &["USD 90", "2 m²"]),
            ("8 days (2 spare, if it rains)", &["8 days"]),
            ("１，２００元、３人天。", &["1200 元", "3 人天"]),
            ("￥500，120 小时", &["¥500", "120 小时"]),
            ("1.5 万元；2 千克", &["15000 元", "2 千克"]),
        ] {
            let quota = Quota::read(text).unwrap();
            let shown: Vec<_> = quota.units().map(|it| it.show(quota.of(it))).collect();
            assert_eq!(shown, expected);
        }
    }

    #[test]
    fn what_cannot_be_added_up_is_refused() {
        for text in [
            "40",
            "plenty",
            "about 3 days",
            "3-5 days",
            "-3 days",
            "2 h 30 min",
            "1,5 days",
            "1 day; 2 days",
            "(none)",
        ] {
            assert!(Quota::read(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_unit_has_several_spellings() {
        let same = |a, b| amount(a).unwrap().1 == amount(b).unwrap().1;
        for (a, b) in [
            ("1 Person-Day", "2 person days"),
            ("1 box", "2 boxes"),
            ("1 copy", "2 copies"),
            ("1 person", "2 people"),
            ("€1", "2 €"),
            ("EUR 1", "2 eur"),
        ] {
            assert!(same(a, b), "{a} and {b}");
        }
        for (a, b) in [("1 m", "1 ms"), ("$1", "$1k"), ("1 day", "24 hours")] {
            assert!(!same(a, b), "{a} and {b}");
        }
    }
}
