//! What a field's text stands for: a number, a stretch of time, yes or no, or only words.

use std::cmp::Ordering;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use pontoon_words::fold;

use crate::date_in;

const DAY: i64 = 86_400;
/// A number with more digits would be rounded, and is more likely an id.
const MOST_DIGITS: usize = 15;
const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '%'];

/// A year, a month, a day or a moment, in seconds since 1970. A time counts as it is written, in
/// whatever zone, so that its day is the one that its writer meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Period {
    pub start: i64,
    /// Its last second.
    pub end: i64,
}

impl Period {
    pub fn of(text: &str) -> Option<Self> {
        let text = plain(text);
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        if digits < 4 || text.len() > 64 {
            return None;
        }
        // Nearly all are written so, and this is many times faster than the patterns.
        if let Some((day, rest)) = text
            .split_at_checked(10)
            .filter(|it| it.0.as_bytes()[4] == b'-')
            && let Ok(day) = day.parse()
        {
            return Self::on(day, rest);
        }
        if digits == text.len() {
            return match digits {
                4 => Self::year(text.parse().ok()?),
                8 => Self::on(text.parse().ok()?, ""),
                13 => Timestamp::from_millisecond(text.parse().ok()?)
                    .ok()
                    .map(|it| Self::lasting(it.as_second(), 1)),
                _ => None,
            };
        }
        let day = date_in(text).filter(|(range, _)| is_weekday(&text[..range.start]));
        (day.and_then(|(range, day)| Self::on(day, &text[range.end..])))
            .or_else(|| Self::slashed(text))
            .or_else(|| Self::month(text))
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    fn lasting(start: i64, seconds: i64) -> Self {
        Self {
            start,
            end: start + seconds - 1,
        }
    }

    fn days(first: Date, last: Date) -> Self {
        let start = |day: Date| day.duration_since(Date::constant(1970, 1, 1)).as_secs();
        Self {
            start: start(first),
            end: start(last) + DAY - 1,
        }
    }

    fn year(year: i16) -> Option<Self> {
        let first = Date::new(year, 1, 1).ok()?;
        Some(Self::days(first, first.last_of_year()))
    }

    /// `rest` follows the date, and may give a time.
    fn on(day: Date, rest: &str) -> Option<Self> {
        let whole = Self::days(day, day);
        if rest.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let rest = rest.trim_start_matches(['日', 'T', ' ', ',']);
        let (clock, after) = rest.split_at(
            rest.find(|c: char| !c.is_ascii_digit() && c != ':')
                .unwrap_or(rest.len()),
        );
        let is_twelve_hour = after
            .trim_start()
            .get(..2)
            .is_some_and(|it| ["am", "pm"].contains(&it.to_lowercase().as_str()));
        let time = match clock.matches(':').count() {
            _ if is_twelve_hour => None,
            1 => Time::strptime("%H:%M", clock).ok().zip(Some(60)),
            2 => Time::strptime("%H:%M:%S", clock).ok().zip(Some(1)),
            _ => None,
        };
        Some(time.map_or(whole, |(time, seconds)| {
            Self::lasting(
                whole.start + time.duration_since(Time::midnight()).as_secs(),
                seconds,
            )
        }))
    }

    /// `04/05/2026` is one of two days, so it stands for the time from the one to the other.
    fn slashed(text: &str) -> Option<Self> {
        let text = text.split(' ').next()?.replace('-', "/");
        let has_year = text.rsplit('/').next().is_some_and(|it| it.len() == 4);
        let days = ["%d/%m/%Y", "%m/%d/%Y"].map(|form| Date::strptime(form, &text).ok());
        let days = days.into_iter().flatten().filter(|_| has_year);
        Some(Self::days(days.clone().min()?, days.max()?))
    }

    fn month(text: &str) -> Option<Self> {
        if let Some(year) = text.strip_suffix('年') {
            return Self::year(year.parse().ok()?);
        }
        let forms = ["%Y-%m", "%Y/%m", "%m/%Y", "%Y年%m月", "%B %Y", "%b %Y"];
        let read = |form| Date::strptime(format!("{form} %d"), format!("{text} 1")).ok();
        let first = forms
            .into_iter()
            .filter_map(read)
            .find(|it| it.year() >= 1000)?;
        Some(Self::days(first, first.last_of_month()))
    }
}

/// Whether this is all that may stand before a date: nothing, or a word such as `Monday,`.
fn is_weekday(text: &str) -> bool {
    let word = text.trim_end_matches([',', '.', ' ']).to_lowercase();
    let days = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
    word.is_empty() || !word.contains(' ') && days.iter().any(|day| word.starts_with(day))
}

/// With a currency or percent sign, separators of thousands, or a decimal comma.
pub(super) fn number(text: &str) -> Option<f64> {
    let text = text.trim().trim_matches(CURRENCIES).trim();
    let unsigned = text.trim_start_matches(['-', '+']);
    let digits = unsigned.bytes().filter(u8::is_ascii_digit).count();
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') || digits > MOST_DIGITS {
        return None;
    }
    let grouped = |group: &[char], point: char| {
        let (whole, fraction) = text.split_once(point).unwrap_or((text, "0"));
        let mut groups = whole.trim_start_matches(['-', '+']).split(group);
        let first = groups.next()?;
        let is_sound = first.len() == whole.trim_start_matches(['-', '+']).len()
            || first.len() <= 3 && first != "0" && groups.all(|it| it.len() == 3);
        is_sound.then(|| {
            format!("{}.{fraction}", whole.replace(group, ""))
                .parse()
                .ok()
        })?
    };
    (text.parse().ok())
        .or_else(|| grouped(&[',', ' ', '_', '\'', '\u{a0}', '\u{202f}'], '.'))
        .or_else(|| grouped(&['.', ' ', '\u{a0}', '\u{202f}'], ','))
        .filter(|it: &f64| it.is_finite())
}

pub(super) fn truth(text: &str) -> Option<bool> {
    let is = |words: [&str; 2]| words.iter().any(|it| it.eq_ignore_ascii_case(text));
    (is(["true", "yes"]).then_some(true)).or(is(["false", "no"]).then_some(false))
}

/// Without the brackets and the label of a wikilink.
pub(super) fn plain(text: &str) -> &str {
    let inner = text
        .trim()
        .strip_prefix("[[")
        .and_then(|it| it.strip_suffix("]]"));
    inner
        .and_then(|it| it.split('|').next())
        .unwrap_or(text)
        .trim()
}

/// The same for values that differ only in how they are typed.
pub(super) fn identity(text: &str) -> String {
    match SortKey::of(text) {
        SortKey::Number(number) => number.to_string(),
        SortKey::Time(period) => format!("{period:?}"),
        SortKey::Words(words) => truth(&words).map_or(words, |it| it.to_string()),
    }
}

/// Numbers and times come before words.
pub(super) enum SortKey {
    Number(f64),
    Time(Period),
    Words(String),
}

impl SortKey {
    pub fn of(text: &str) -> Self {
        (number(text).map(Self::Number))
            .or_else(|| Period::of(text).map(Self::Time))
            .unwrap_or_else(|| Self::Words(fold(plain(text))))
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Words(a), Self::Words(b)) => a.cmp(b),
            (Self::Words(_), _) => Ordering::Greater,
            (_, Self::Words(_)) => Ordering::Less,
            _ => self.place().total_cmp(&other.place()),
        }
    }

    /// A time as a year with a fraction, so that `2022` sorts among the dates of one field.
    fn place(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Time(period) => {
                let time = Timestamp::from_second(period.start).unwrap_or_default();
                let time = jiff::tz::Offset::UTC.to_datetime(time);
                let seconds = i64::from(time.day_of_year()) * DAY + period.start.rem_euclid(DAY);
                f64::from(time.year()) + seconds as f64 / (368 * DAY) as f64
            }
            Self::Words(_) => f64::MAX,
        }
    }
}
