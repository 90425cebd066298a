//! Reads a usage limit, and the time of its reset, from a program's words.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime, civil};

/// Codex gives no status with these, and Anthropic's API gives 400.
pub(crate) fn is_reached(message: &str) -> bool {
    let lower = message.to_lowercase();
    let signs = [
        "usage limit",
        "quota exceeded",
        "exceeded your current quota",
        "credit balance is too low",
    ];
    signs.iter().any(|it| lower.contains(it))
}

/// How long after `now` it ends. The times are given to the minute.
pub(crate) fn reset_in(message: &str, now: &ZonedDateTime) -> Option<Duration> {
    let after = |lead: &str| Some(message.split_once(lead)?.1.split('.').next()?.trim());
    let reset = if let Some(time) = after("regain access on ") {
        let time = civil::DateTime::strptime("%Y-%m-%d at %H:%M UTC", time).ok()?;
        time.to_zoned_datetime(TimeZone::UTC)
    } else {
        let time = after("ry again at ")?;
        let endings = ["st,", "nd,", "rd,", "th,"];
        let dated = endings
            .iter()
            .fold(time.to_owned(), |time, ending| time.replace(ending, ","));
        let today = || {
            Some(
                now.date()
                    .to_datetime(civil::Time::strptime("%I:%M %p", time).ok()?),
            )
        };
        let time = civil::DateTime::strptime("%b %d, %Y %I:%M %p", dated)
            .ok()
            .or_else(today)?;
        time.to_zoned_datetime(now.time_zone().clone())
    };
    now.duration_until(&reset.ok()?.checked_add(1.minute()).ok()?)
        .try_into()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_read_in_the_zone_that_it_is_given_in() {
        let now: ZonedDateTime = "2027-01-01T10:00+02:00[+02:00]".parse().unwrap();
        for (words, minutes) in [
            (
                "You’ve hit your usage limit. Upgrade, or try again at 4:59 PM.",
                Some(7 * 60),
            ),
            ("Try again at Jan 2nd, 2027 9:59 AM.", Some(24 * 60)),
            (
                "You will regain access on 2027-01-01 at 08:59 UTC.",
                Some(60),
            ),
            ("Try again at 9:00 AM.", None),
            ("Try again later.", None),
        ] {
            assert_eq!(
                reset_in(words, &now),
                minutes.map(Duration::from_mins),
                "{words}"
            );
        }
    }
}
