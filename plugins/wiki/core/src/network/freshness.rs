//! Which pages are due to be checked. A fact that has held for long is trusted for longer.

use jiff::ToSpan;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Member, Network};
use crate::date;
use crate::edit::{Code, EditError};

/// What a page's age is counted from, when it has no `checked`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// `updated`.
    #[default]
    Edits,
    /// `as_of`, so that edits which verify nothing do not make a page fresh.
    Neglect,
}

/// The result of a scan.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Freshness {
    /// The day that it is for.
    pub today: String,
    /// All the nodes, the skipped ones included.
    pub total_scanned: usize,
    skipped: Skipped,
    /// Most overdue first.
    pub due: Vec<Due>,
    /// Soonest first.
    pub upcoming: Vec<Due>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Skipped {
    invalidated: usize,
    no_reference_clock: usize,
    dreams: usize,
}

/// When a page is due.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Due {
    /// The page.
    pub slug: String,
    /// Its title.
    pub title: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: String,
    /// When its facts held.
    #[serde(rename = "as_of", skip_serializing_if = "Option::is_none")]
    pub as_of: Option<String>,
    /// The day that is counted from.
    pub reference_clock: String,
    /// The field that gave it.
    #[serde(deserialize_with = "clock_field")]
    pub clock_source: FieldName,
    /// How long its facts had held by then.
    pub trial_days: i32,
    /// How long it is trusted.
    pub interval_days: i32,
    /// When it is due.
    pub next_due: String,
    /// Negative before then.
    pub overdue_days: i32,
}

/// An alias, since serde would borrow a field that is written as `&str` from its input.
type FieldName = &'static str;

fn clock_field<'de, D: serde::Deserializer<'de>>(input: D) -> Result<FieldName, D::Error> {
    const FIELDS: &[&str] = &["checked", "as_of", "updated"];
    let name = String::deserialize(input)?;
    let known = FIELDS.iter().copied().find(|it| *it == name);
    known.ok_or_else(|| serde::de::Error::unknown_variant(&name, FIELDS))
}

impl Network<'_> {
    /// The pages that are due on `today`, as `YYYY-MM-DD`, and those due within `upcoming_days`.
    pub fn freshness(
        &self,
        today: &str,
        upcoming_days: u32,
        clock: Clock,
    ) -> Result<Freshness, EditError> {
        let day = date(today).ok_or_else(|| {
            EditError::new(
                Code::InvalidArgument,
                format!("`today` must be a date as YYYY-MM-DD, not {today:?}"),
            )
        })?;
        let mut scan = Freshness {
            today: day.to_string(),
            total_scanned: self.nodes.len(),
            ..Freshness::default()
        };
        for node in &self.nodes {
            match schedule(node, day, clock) {
                _ if node.page.is_retired() => scan.skipped.invalidated += 1,
                _ if node.kind == "dream" => scan.skipped.dreams += 1,
                None => scan.skipped.no_reference_clock += 1,
                Some(due) if due.overdue_days >= 0 => scan.due.push(due),
                Some(due) if due.overdue_days.unsigned_abs() <= upcoming_days => {
                    scan.upcoming.push(due)
                }
                Some(_) => {}
            }
        }
        for list in [&mut scan.due, &mut scan.upcoming] {
            list.sort_by_key(|due| std::cmp::Reverse(due.overdue_days));
        }
        Ok(scan)
    }
}

fn schedule(node: &Member<'_>, today: Date, clock: Clock) -> Option<Due> {
    let meta = node.page.meta();
    let fallback = if clock == Clock::Neglect {
        ("as_of", &meta.as_of)
    } else {
        ("updated", &meta.updated)
    };
    let (clock_source, written) = if meta.checked.is_some() {
        ("checked", &meta.checked)
    } else {
        fallback
    };
    let reference = date(written.as_ref()?)?;
    let days_between = |from: Date, to: Date| from.until(to).ok().map(|span| span.get_days());
    let trial_days = match &meta.as_of {
        Some(as_of) => days_between(date(as_of)?, reference)?.max(0),
        None => 0,
    };
    let interval_days = (trial_days / 12).clamp(7, 1095);
    let next_due = reference.checked_add(interval_days.days()).ok()?;
    Some(Due {
        slug: node.name.clone(),
        title: meta.title.clone(),
        kind: node.kind.clone(),
        as_of: meta.as_of.clone(),
        reference_clock: reference.to_string(),
        clock_source,
        trial_days,
        interval_days,
        next_due: next_due.to_string(),
        overdue_days: days_between(next_due, today)?,
    })
}
