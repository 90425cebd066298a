//! Dates as people write them, and the date that a page gives for itself.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use super::Marks;
use crate::paths::stem;
use crate::style::UPDATED_KEYS;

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

/// `04/05/2026` is left out, since it is another day in another country.
static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let month = "(?<m>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?";
    let (year, day) = ("(?<y>[0-9]{4})", "(?<d>[0-9]{1,2})");
    [
        format!("{year}[-/._年] ?(?<m>[0-9]{{1,2}})[-/._月] ?{day}"),
        format!("{day}\\.(?<m>[0-9]{{1,2}})\\.{year}"),
        format!("{day}(?:st|nd|rd|th|\\.)?[ -]{month}[ ,-]+{year}"),
        format!("{month} {day}(?:st|nd|rd|th)?,? {year}"),
    ]
    .iter()
    .filter_map(|form| Regex::new(&format!("(?i){form}")).ok())
    .collect()
});

/// The first date in some text, in any of the usual forms, and where it is.
pub fn date_in(text: &str) -> Option<(Range<usize>, Date)> {
    let all = FORMS.iter().flat_map(|form| form.captures_iter(text));
    all.filter_map(|found| {
        let written = format!("{} {} {}", &found["y"], &found["m"], &found["d"]);
        let read = |form| Date::strptime(form, &written).ok();
        let date = read("%Y %m %d").or_else(|| read("%Y %b %d"))?;
        Some((found.get(0)?.range(), date))
    })
    .min_by_key(|(range, date)| (range.start, *date))
}

/// `day`, in the form in which `example` is written. None if that is no date. A time of day is not
/// known, and becomes midnight, unless the example is of that very day.
pub(crate) fn written_like(example: &str, day: Date) -> Option<String> {
    if let Some(own) = from_milliseconds(example) {
        let midnight = day.duration_since(Date::constant(1970, 1, 1)).as_millis();
        let is_same = own == day.to_string();
        return Some(if is_same {
            example.into()
        } else {
            midnight.to_string()
        });
    }
    let (range, own) = date_in(example)?;
    if own == day {
        return Some(example.into());
    }
    let forms = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y/%-m/%-d",
        "%Y.%m.%d",
        "%Y_%m_%d",
        "%d.%m.%Y",
        "%-d.%-m.%Y",
        "%Y年%-m月%-d",
        "%Y年%m月%d",
        "%-d %B %Y",
        "%-d %b %Y",
        "%B %-d, %Y",
        "%b %-d, %Y",
    ];
    let is_its = |form: &&str| own.strftime(form).to_string() == example[range.clone()];
    let Some(form) = forms.into_iter().find(is_its) else {
        return Some(day.to_string());
    };
    let (before, after) = (&example[..range.start], &example[range.end..]);
    // A weekday or `PM` would now be wrong.
    if before.contains(char::is_alphabetic) || after.contains(['M', 'm']) {
        return Some(day.strftime(form).to_string());
    }
    let (time, zone) = after.split_at(after.find(['+', '-', 'Z']).unwrap_or(after.len()));
    let midnight = time.replace(|c: char| c.is_ascii_digit(), "0");
    Some(format!("{before}{}{midnight}{zone}", day.strftime(form)))
}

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
    let mut keys = KEYS
        .iter()
        .filter(|key| !is_retired || !UPDATED_KEYS.contains(key));
    let field = keys.find_map(|key| marks.dates.iter().rfind(|(own, _)| own == key));
    match field {
        Some((_, written)) => Some(from_milliseconds(written).unwrap_or_else(|| written.clone())),
        None => in_name(path),
    }
}

/// Dendron writes dates so.
pub(crate) fn from_milliseconds(written: &str) -> Option<String> {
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
