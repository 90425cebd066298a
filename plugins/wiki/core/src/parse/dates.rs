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

/// Those of [`FORMS`] in which a date can be written again. The first is for any other.
const WRITTEN_FORMS: &[&str] = &[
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
    "%B %-d{th} %Y",
    "%B %-d{th}, %Y",
    "%b %-d{th}, %Y",
];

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

/// The days that `04/05/2026` may be, with the day first and with the month first.
pub(crate) fn slashed(text: &str) -> [Option<Date>; 2] {
    let text = text.split(' ').next().unwrap_or_default().replace('-', "/");
    let has_year = text.rsplit('/').next().is_some_and(|it| it.len() == 4);
    ["%d/%m/%Y", "%m/%d/%Y"].map(|form| Date::strptime(form, &text).ok().filter(|_| has_year))
}

/// `day`, in the form in which `example` is written. None if that is no date, or could be two and
/// `is_day_first` cannot tell. A time of day is not known, and becomes midnight, unless the example
/// is of that very day.
pub(crate) fn written_like(
    example: &str,
    day: Date,
    is_day_first: impl FnOnce() -> Option<bool>,
) -> Option<String> {
    if let Some(own) = from_milliseconds(example) {
        let midnight = day.duration_since(Date::constant(1970, 1, 1)).as_millis();
        let is_same = own == day.to_string();
        return Some(if is_same {
            example.into()
        } else {
            midnight.to_string()
        });
    }
    let (range, own, forms) = match (date_in(example), slashed(example)) {
        (Some((range, own)), _) => (range, own, WRITTEN_FORMS),
        (None, days) => {
            let is_day_first = match days {
                [Some(_), Some(_)] => is_day_first()?,
                [day_first, _] => day_first.is_some(),
            };
            let forms: &[_] = if is_day_first {
                &["%d/%m/%Y", "%-d/%-m/%Y", "%d-%m-%Y"]
            } else {
                &["%m/%d/%Y", "%-m/%-d/%Y", "%m-%d-%Y"]
            };
            (
                0..example.find(' ').unwrap_or(example.len()),
                days[usize::from(!is_day_first)]?,
                forms,
            )
        }
    };
    if own == day {
        return Some(example.into());
    }
    let write = |day: Date, form: &str| {
        let ending = match day.day() {
            1 | 21 | 31 => "st",
            2 | 22 => "nd",
            3 | 23 => "rd",
            _ => "th",
        };
        day.strftime(&form.replace("{th}", ending)).to_string()
    };
    let form = forms
        .iter()
        .find(|form| write(own, form) == example[range.clone()])
        .unwrap_or(&forms[0]);
    let weekday = |before: &str, form| before.replace(&write(own, form), &write(day, form));
    let (before, after) = (&example[..range.start], &example[range.end..]);
    let before = weekday(
        before,
        if before.contains(&write(own, "%A")) {
            "%A"
        } else {
            "%a"
        },
    );
    let (time, zone) = after.split_at(after.find(['+', '-', 'Z']).unwrap_or(after.len()));
    let mut midnight = time.replace(|c: char| c.is_ascii_digit(), "0");
    if midnight.ends_with(['m', 'M']) {
        let hour = midnight
            .find('0')
            .zip(midnight.find(':'))
            .filter(|(start, end)| start < end);
        hour.into_iter()
            .for_each(|(start, end)| midnight.replace_range(start..end, "12"));
        midnight = midnight.replace("pm", "am").replace("PM", "AM");
    }
    Some(format!("{before}{}{midnight}{zone}", write(day, form)))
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
