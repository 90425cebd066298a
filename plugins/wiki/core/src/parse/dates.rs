//! The date that a page gives for itself.

use jiff::civil::Date;

use super::Marks;
use crate::paths::stem;

/// The fields that date a page, the most telling first.
pub(super) const KEYS: &[&str] = &[
    "as_of",
    "updated",
    "updated_at",
    "last_updated",
    "lastmod",
    "modified",
    "date",
    "created",
];

/// A date as `YYYY-MM-DD`, or the date of a timestamp that starts so.
pub fn date(text: &str) -> Option<Date> {
    let (day, time) = text.trim().split_at_checked(10)?;
    day.parse()
        .ok()
        .filter(|_| time.is_empty() || time.starts_with(['T', ' ']))
}

pub(super) fn of_page(path: &str, marks: &Marks) -> Option<String> {
    // Retiring a page sets `updated`, which would make it look newer than what replaced it.
    let is_retired = marks.retired.is_some() || marks.successor.is_some();
    let mut keys = KEYS.iter().filter(|key| !is_retired || **key != "updated");
    let field = keys.find_map(|key| marks.dates.iter().rfind(|(own, _)| own == key));
    match field {
        Some((_, written)) => Some(from_milliseconds(written).unwrap_or_else(|| written.clone())),
        None => in_name(path),
    }
}

/// Dendron writes dates so.
fn from_milliseconds(written: &str) -> Option<String> {
    let count = written.parse().ok().filter(|_| written.len() == 13)?;
    let time = jiff::Timestamp::from_millisecond(count).ok()?;
    Some(time.strftime("%Y-%m-%d").to_string())
}

/// Journals and blogs start a file's name with its day.
fn in_name(path: &str) -> Option<String> {
    let name = stem(path);
    let day = name.get(.."YYYY-MM-DD".len())?.replace(['_', '.'], "-");
    let day = Date::strptime("%Y-%m-%d", day).ok()?;
    Some(day.to_string())
}
