//! What a field's text stands for: a number, a stretch of time, yes or no, or only words.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use pontoon_words::fold;
use rayon::prelude::*;

use crate::date_in;
use crate::parse::dates;

const DAY: i64 = 86_400;
/// A number with more digits would be rounded, and is more likely an id.
const MOST_DIGITS: usize = 15;
const CURRENCIES: [char; 6] = ['$', '€', '£', '¥', '₹', '%'];

/// A year, a month, a day or a moment, in seconds since 1970. A time counts as it is written, in
/// whatever zone, so that its day is the one that its writer meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

    fn year_and_fraction(self) -> f64 {
        let time = Timestamp::from_second(self.start).unwrap_or_default();
        let time = jiff::tz::Offset::UTC.to_datetime(time);
        let seconds = i64::from(time.day_of_year()) * DAY + self.start.rem_euclid(DAY);
        f64::from(time.year()) + seconds as f64 / (368 * DAY) as f64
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
        let days = dates::slashed(text).into_iter().flatten();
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
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        || digits > MOST_DIGITS
        || unsigned.contains('-') && !unsigned.contains(['e', 'E'])
    {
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

/// Whether a field's numbers are dates such as `20220314`: there are some, and the rest are years.
pub(super) fn are_numbers_dates(
    values: impl ParallelIterator<Item = impl AsRef<str> + Send>,
) -> bool {
    let numbers = values.filter(|it| number(it.as_ref()).is_some());
    let lengths = numbers.map(|it| Period::of(it.as_ref()).map(|_| it.as_ref().len()));
    lengths.try_reduce(|| 0, |a, b| Some(a.max(b))) > Some("2022".len())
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

/// What a value means: the same for those that differ only in how they are typed.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Meaning {
    /// A number, or a time as a year with a fraction, so that `2022` sorts among a field's dates. The
    /// bits are in the order of the numbers.
    Quantity(i64, Option<Period>),
    Words(String),
}

impl Meaning {
    /// With `is_date`, digits alone are a date.
    pub fn of(text: &str, is_date: bool) -> Self {
        let quantity = |number: f64, period| {
            let bits = number.to_bits() as i64;
            Self::Quantity(if bits < 0 { bits ^ i64::MAX } else { bits }, period)
        };
        let words = || truth(text).map_or_else(|| fold(plain(text)), |it| it.to_string());
        (number(text)
            .filter(|_| !is_date)
            .map(|it| quantity(it, None)))
        .or_else(|| Period::of(text).map(|it| quantity(it.year_and_fraction(), Some(it))))
        .unwrap_or_else(|| Self::Words(words()))
    }
}
