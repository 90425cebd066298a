//! How often a token may call. Pure: the time is an argument.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::{Duration, Instant};

use pontoon_plugin_api::{Error, Result};
use serde::{Deserialize, Serialize};

const UNITS: [(&str, u64); 4] = [
    ("second", 1),
    ("minute", 60),
    ("hour", 3600),
    ("day", 86_400),
];

/// So many requests in a period, written as `60/minute`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rate {
    requests: NonZeroU32,
    /// An index into `UNITS`.
    unit: usize,
}

/// What is left of a rate. A whole period's requests may come at once, and they return one by one.
pub struct Allowance {
    full_at: Instant,
}

impl Allowance {
    pub fn full(now: Instant) -> Self {
        Self { full_at: now }
    }

    pub fn is_full(&self, now: Instant) -> bool {
        self.full_at <= now
    }

    /// Spends one request, or says how long it is until there is one.
    pub fn spend(&mut self, rate: Rate, now: Instant) -> Result<(), Duration> {
        let period = Duration::from_secs(UNITS[rate.unit].1);
        let full_at = self.full_at.max(now) + period / rate.requests.get();
        let wait = full_at.saturating_duration_since(now + period);
        if !wait.is_zero() {
            return Err(wait);
        }
        self.full_at = full_at;
        Ok(())
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once('/').and_then(|(requests, unit)| {
            let is_meant = |(name, _): &(&str, u64)| !unit.is_empty() && name.starts_with(unit);
            Some(Self {
                requests: requests.parse().ok()?,
                unit: UNITS.iter().position(is_meant)?,
            })
        });
        parsed.ok_or_else(|| {
            Error::invalid(format!("`{text}` is not a rate"))
                .hint("give 1 or more requests per second, minute, hour or day, as in 60/minute")
        })
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.requests, UNITS[self.unit].0)
    }
}

impl TryFrom<String> for Rate {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        rate.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spent_requests_return_one_by_one_and_never_pile_up() {
        let (rate, start) = ("3/min".parse().unwrap(), Instant::now());
        let mut allowance = Allowance::full(start);
        let mut at = |seconds| {
            let spent = allowance.spend(rate, start + Duration::from_secs(seconds));
            spent.err().map_or(0, |wait| wait.as_secs())
        };
        assert_eq!([0, 0, 0, 0, 5].map(&mut at), [0, 0, 0, 20, 15]);
        assert_eq!([20, 20].map(&mut at), [0, 20]);
        assert_eq!([900; 4].map(&mut at), [0, 0, 0, 20]);
    }

    #[test]
    fn a_rate_needs_a_count_and_a_unit() {
        assert_eq!("5/h".parse::<Rate>().unwrap().to_string(), "5/hour");
        for text in ["", "5", "5/", "0/day", "-1/day", "5/month"] {
            assert!(text.parse::<Rate>().is_err(), "{text}");
        }
    }
}
