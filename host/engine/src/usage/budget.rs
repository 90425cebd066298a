//! How much a token may spend in a day or a month.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use pontoon_plugin_api::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::Sums;
use crate::tokens::Token;
use crate::{Engine, lock};

/// Written as `500000/day` for tokens, or `20usd/month`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Budget {
    amount: f64,
    is_usd: bool,
    is_monthly: bool,
}

impl Budget {
    pub fn is_usd(self) -> bool {
        self.is_usd
    }

    /// The start and the end of the day or month, in UTC, as milliseconds since 1970.
    fn period(self, now: Timestamp) -> Result<(i64, i64), jiff::Error> {
        let today = now.to_zoned_datetime(TimeZone::UTC).date();
        let (first, length) = match self.is_monthly {
            true => (today.first_of_month(), 1.month()),
            false => (today, 1.day()),
        };
        let ms = |day: Date| {
            Ok::<_, jiff::Error>(
                day.to_zoned_datetime(TimeZone::UTC)?
                    .timestamp()
                    .as_millisecond(),
            )
        };
        Ok((ms(first)?, ms(first.checked_add(length)?)?))
    }

    fn is_spent(self, sums: Sums) -> bool {
        let tokens = (sums.input_tokens + sums.output_tokens) as f64;
        self.amount <= if self.is_usd { sums.cost_usd() } else { tokens }
    }
}

impl Engine {
    /// Refuses a token that has spent a budget, in any process on this store. From then on, the
    /// calls that it causes are held to its budgets too.
    pub async fn require_budget(&self, token: &Token) -> Result<()> {
        if token.grant.budgets.is_empty() {
            return Ok(());
        }
        let caller = token.caller_name();
        lock(&self.0.ledger.budgets).insert(caller.clone(), token.grant.budgets.clone());
        self.require_budget_of(&caller).await
    }

    pub(crate) async fn require_budget_of(&self, caller: &str) -> Result<()> {
        let budgets = lock(&self.0.ledger.budgets).get(caller).cloned();
        for budget in budgets.into_iter().flatten() {
            let now = Timestamp::now();
            let (start, end) = budget.period(now).map_err(Error::failed)?;
            if budget.is_spent(self.spent(caller, start).await) {
                let wait = Duration::from_millis(end.abs_diff(now.as_millisecond()));
                let when = if budget.is_monthly {
                    "on the first of the month"
                } else {
                    "at midnight"
                };
                return Err(Error::new(
                    ErrorKind::QuotaExceeded,
                    format!("this token has spent its budget of {budget}"),
                )
                .hint(format!("it starts anew {when}, UTC"))
                .retry_after(wait)
                .not_started());
            }
        }
        Ok(())
    }

    /// While the store is away, this process's own recent calls are all that is known.
    async fn spent(&self, caller: &str, since: i64) -> Sums {
        let (mut sums, first_in_memory) = self.0.ledger.in_memory(caller, since);
        let stored = async {
            self.open_store()
                .await?
                .spent(caller, since, first_in_memory)
                .await
        };
        match stored.await {
            Ok(stored) => sums += stored,
            Err(error) => {
                tracing::warn!("a budget is held only to this process's latest calls: {error}")
            }
        }
        sums
    }
}

impl FromStr for Budget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = |(amount, period): (&str, &str)| {
            let dollars = amount.strip_suffix("usd").or(amount.strip_prefix('$'));
            let amount = match dollars {
                Some(dollars) => dollars.parse().ok()?,
                None => amount.trim_end_matches("tokens").parse::<u64>().ok()? as f64,
            };
            let is_sound =
                amount > 0.0 && amount < f64::INFINITY && ["day", "month"].contains(&period);
            is_sound.then_some(Self {
                amount,
                is_usd: dollars.is_some(),
                is_monthly: period == "month",
            })
        };
        let bare = text.replace([' ', '_'], "").to_lowercase();
        bare.split_once('/').and_then(parse).ok_or_else(|| {
            Error::invalid(format!("`{text}` is not a budget")).hint(
                "give tokens or US dollars for a day or a month, as in 500000/day or 20usd/month",
            )
        })
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if self.is_usd { "USD" } else { "tokens" };
        let period = if self.is_monthly { "month" } else { "day" };
        write!(f, "{} {unit}/{period}", self.amount)
    }
}

impl TryFrom<String> for Budget {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Budget> for String {
    fn from(budget: Budget) -> Self {
        budget.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_reads_back_as_it_is_stored() {
        for (given, stored) in [
            ("500_000/day", "500000 tokens/day"),
            ("$0.5/month", "0.5 USD/month"),
            ("20usd/Day", "20 USD/day"),
        ] {
            let budget: Budget = given.parse().unwrap();
            assert_eq!(
                (budget.to_string(), stored.parse()),
                (stored.into(), Ok(budget))
            );
        }
        for bad in [
            "",
            "5",
            "/day",
            "0/day",
            "1.5/day",
            "-1usd/day",
            "infusd/day",
            "nanusd/day",
            "5/week",
        ] {
            assert!(bad.parse::<Budget>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_period_is_a_day_or_a_month_of_the_calendar() {
        let at = |text: &str| text.parse::<Timestamp>().unwrap();
        let period = |budget: &str| {
            budget
                .parse::<Budget>()
                .unwrap()
                .period(at("2028-02-29T23:30:00Z"))
                .unwrap()
        };
        let [february, leap_day, march] = ["02-01", "02-29", "03-01"]
            .map(|day| at(&format!("2028-{day}T00:00:00Z")).as_millisecond());
        assert_eq!(period("1/day"), (leap_day, march));
        assert_eq!(period("1/month"), (february, march));
    }
}
