//! What a filter asks of one field.

use std::borrow::Cow;
use std::cmp::Ordering;

use pontoon_words::fold;
use rayon::prelude::*;
use serde_json::Value;

use super::InvalidFilter;
use super::datum::{Period, are_numbers_dates, number, plain, truth};
use crate::parse::same_key;
use crate::{Page, Wiki, tag_key};

const MOST_OPERANDS: usize = 1000;
/// So many values show whether a field holds words.
const SAMPLED: usize = 200;
const OPERATORS: &str = "gt, gte, lt, lte, eq, not, in, all, contains or exists";

pub(super) struct Condition {
    pub key: String,
    pub tests: Vec<Test>,
}

pub(super) enum Test {
    Exists(bool),
    AnyOf(Vec<Operand>),
    AllOf(Vec<Operand>),
    Contains(String),
    Compare(Operator, Operand),
    Not(Vec<Test>),
    /// For a list that has null among its values.
    Either(Vec<Test>),
}

/// Which side of an operand a value must lie on, and whether it may also be equal.
#[derive(Clone, Copy)]
pub(super) struct Operator(Ordering, bool);

/// A value of the filter, in each sense that it can have.
pub(super) struct Operand {
    pub written: String,
    words: String,
    number: Option<f64>,
    period: Option<Period>,
    truth: Option<bool>,
}

impl Condition {
    pub fn parse(wiki: &Wiki, key: &str, wanted: &Value) -> Result<Self, InvalidFilter> {
        let invalid = |why| InvalidFilter(format!("`where` for `{key}`: {why}"));
        let mut tests = tests(wanted).map_err(invalid)?;
        (tests.iter_mut().try_for_each(|test| test.settle(wiki, key))).map_err(invalid)?;
        Ok(Self {
            key: key.into(),
            tests,
        })
    }

    pub fn holds(&self, page: Page<'_>) -> bool {
        let values = page.values(&self.key);
        self.tests
            .iter()
            .all(|test| self.passes(test, page, &values))
    }

    fn passes(&self, test: &Test, page: Page<'_>, values: &[Cow<'_, str>]) -> bool {
        let has = |operand: &Operand| {
            if same_key(&self.key, "tags") {
                page.has_folded_tag(&tag_key(&operand.words))
            } else if same_key(&self.key, "type") {
                page.is_of_type(&operand.words)
            } else {
                values.iter().any(|value| operand.equals(value))
            }
        };
        match test {
            Test::Exists(wanted) => {
                *wanted == (!values.is_empty() || page.properties().has_nested(&self.key))
            }
            Test::AnyOf(operands) => operands.iter().any(has),
            Test::AllOf(operands) => operands.iter().all(has),
            Test::Contains(words) => values.iter().any(|it| fold(it).contains(words)),
            Test::Compare(Operator(side, or_equal), operand) => values.iter().any(|value| {
                let order = operand.place_of(value);
                order == Some(*side) || *or_equal && order == Some(Ordering::Equal)
            }),
            Test::Not(tests) => !tests.iter().all(|it| self.passes(it, page, values)),
            Test::Either(tests) => tests.iter().any(|it| self.passes(it, page, values)),
        }
    }
}

impl Test {
    /// Decides from the values that pages have how its operands are meant.
    fn settle(&mut self, wiki: &Wiki, key: &str) -> Result<(), String> {
        let operands = match self {
            Self::Not(tests) | Self::Either(tests) => {
                return tests.iter_mut().try_for_each(|it| it.settle(wiki, key));
            }
            Self::Exists(_) | Self::Contains(_) => return Ok(()),
            Self::AnyOf(operands) | Self::AllOf(operands) => &mut operands[..],
            Self::Compare(_, operand) if operand.is_ordered() => std::slice::from_mut(operand),
            Self::Compare(_, operand) => {
                let values = wiki.pages().flat_map(|page| page.values(key)).take(SAMPLED);
                let (ordered, others): (Vec<_>, Vec<_>) =
                    values.partition(|it| Operand::new(it).is_ordered());
                return match ordered.len() > others.len() {
                    true => Err(format!(
                        "its values are numbers or dates, and `{}` is neither; write one as 2026-04-21",
                        operand.written
                    )),
                    false => Ok(()),
                };
            }
        };
        let is_either = |it: &&mut Operand| it.number.is_some() && it.period.is_some();
        let mut either = operands.iter_mut().filter(is_either).peekable();
        let values = wiki.par_pages().flat_map_iter(|page| page.values(key));
        if either.peek().is_some() && are_numbers_dates(values) {
            either.for_each(|it| it.number = None);
        }
        Ok(())
    }
}

fn tests(wanted: &Value) -> Result<Vec<Test>, String> {
    let test = match wanted {
        Value::Null => Test::Exists(false),
        Value::Object(operators) if operators.is_empty() => {
            return Err(format!("give {OPERATORS}"));
        }
        Value::Object(operators) => {
            return operators
                .iter()
                .map(|(name, it)| operation(name, it))
                .collect();
        }
        Value::String(text) if text.trim().is_empty() => Test::Exists(false),
        Value::String(text) => {
            comparison_in(text).unwrap_or_else(|| Test::AnyOf(vec![Operand::new(text)]))
        }
        Value::Array(items) if items.contains(&Value::Null) => {
            let others = items.iter().filter(|it| !it.is_null()).cloned();
            Test::Either(vec![
                Test::Exists(false),
                Test::AnyOf(operands(&others.collect())?),
            ])
        }
        _ => Test::AnyOf(operands(wanted)?),
    };
    Ok(vec![test])
}

fn operation(name: &str, given: &Value) -> Result<Test, String> {
    let name = name.trim_start_matches('$');
    if let Some(operator) = Operator::named(name) {
        return Ok(Test::Compare(operator, Operand::of(given)?));
    }
    Ok(match (name, given) {
        ("eq" | "=" | "==" | "in", Value::Null) => Test::Exists(false),
        ("eq" | "=" | "==" | "in", _) => Test::AnyOf(operands(given)?),
        ("not" | "ne" | "!=" | "nin", _) => Test::Not(tests(given)?),
        ("all", _) => Test::AllOf(operands(given)?),
        ("contains", _) => Test::Contains(Operand::of(given)?.words),
        ("exists", Value::Bool(wanted)) => Test::Exists(*wanted),
        ("exists", _) => return Err("`exists` takes true or false".into()),
        _ => {
            return Err(format!(
                "there is no operator `{name}`; use {OPERATORS}, and name a nested field as `outer.inner`"
            ));
        }
    })
}

/// `">= 2020"` is what people write first, and no field has such a value.
fn comparison_in(text: &str) -> Option<Test> {
    let rest = text.trim_start_matches(['<', '>', '=']);
    let operator = Operator::named(&text[..text.len() - rest.len()])?;
    let operand = Operand::new(rest.trim());
    operand
        .is_ordered()
        .then_some(Test::Compare(operator, operand))
}

fn operands(given: &Value) -> Result<Vec<Operand>, String> {
    let items = given
        .as_array()
        .map_or(std::slice::from_ref(given), Vec::as_slice);
    match items.len() {
        1..=MOST_OPERANDS => items.iter().map(Operand::of).collect(),
        _ => Err(format!("a list must have from 1 to {MOST_OPERANDS} values")),
    }
}

impl Operator {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "gt" | ">" => Self(Ordering::Greater, false),
            "gte" | ">=" => Self(Ordering::Greater, true),
            "lt" | "<" => Self(Ordering::Less, false),
            "lte" | "<=" => Self(Ordering::Less, true),
            _ => return None,
        })
    }
}

impl Operand {
    fn of(given: &Value) -> Result<Self, String> {
        match given {
            Value::String(text) => Ok(Self::new(text)),
            Value::Number(_) | Value::Bool(_) => Ok(Self::new(&given.to_string())),
            _ => Err("give text, a number, a date, true or false".into()),
        }
    }

    fn new(text: &str) -> Self {
        Self {
            written: text.into(),
            words: fold(plain(text)),
            number: number(text),
            period: Period::of(text),
            truth: truth(text),
        }
    }

    /// Whether it is a number or a date.
    pub fn is_ordered(&self) -> bool {
        self.number.is_some() || self.period.is_some()
    }

    fn equals(&self, value: &str) -> bool {
        let is_link = value.starts_with("[[") && !self.words.contains('/');
        let value = if is_link {
            crate::paths::file_name(plain(value))
        } else {
            plain(value)
        };
        let is_same_words = match value.is_ascii() {
            true => value.eq_ignore_ascii_case(&self.words),
            false => fold(value) == self.words,
        };
        is_same_words
            || self.truth.is_some() && self.truth == truth(value)
            || self.is_ordered() && self.place_of(value) == Some(Ordering::Equal)
    }

    /// Where a value lies beside it. A day within a year is equal to that year. None if the two are
    /// not of a kind, or if the value is a longer time that holds it.
    pub fn place_of(&self, value: &str) -> Option<Ordering> {
        if !self.is_ordered() {
            return Some(fold(plain(value)).cmp(&self.words));
        }
        if let Some((own, other)) = self.number.and_then(|own| Some((own, number(value)?))) {
            return other.partial_cmp(&own);
        }
        let (own, other) = (self.period?, Period::of(value)?);
        match () {
            () if own.contains(other) => Some(Ordering::Equal),
            () if other.end < own.start => Some(Ordering::Less),
            () if other.start > own.end => Some(Ordering::Greater),
            () => None,
        }
    }
}
