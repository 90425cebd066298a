//! A moment on the command line: a date, a time in UTC, or a length of time from now.

use std::time::{Duration, SystemTime};

const YEAR_10000_MS: i64 = 253_402_300_800_000;

/// In milliseconds since 1970. A length counts back from now.
pub fn past(text: &str) -> Result<i64, String> {
    parse(text, |length| SystemTime::now().checked_sub(length))
}

/// The same, where a length counts forward.
pub fn future(text: &str) -> Result<i64, String> {
    parse(text, |length| SystemTime::now().checked_add(length))
}

fn parse(text: &str, from_now: impl Fn(Duration) -> Option<SystemTime>) -> Result<i64, String> {
    let moment = humantime::parse_rfc3339_weak(text)
        .or_else(|_| humantime::parse_rfc3339_weak(&format!("{text} 00:00:00")))
        .ok()
        .or_else(|| from_now(humantime::parse_duration(text).ok()?));
    let since_1970 = moment.map(|it| {
        it.duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
    });
    // A later year cannot be printed.
    let millis = since_1970
        .and_then(|it| i64::try_from(it.as_millis()).ok())
        .filter(|it| *it < YEAR_10000_MS);
    millis.ok_or_else(|| {
        "give a length such as 12h or 30d, a date such as 2027-01-31, or a time in UTC".into()
    })
}
