//! Who spent what. Each call is added to the sums of its hour, which keeps the ledger small however
//! busy the host is. See `docs/reference/usage.md`.

mod budget;
mod ledger;
mod price;

use std::ops::AddAssign;
use std::time::Duration;

use pontoon_plugin_api::{ErrorKind, Result, Usage};
use serde::{Deserialize, Serialize};

pub use self::budget::Budget;
pub(crate) use self::ledger::Ledger;
pub use self::price::Price;
use crate::{Engine, Kind};

pub(crate) const HOUR_MS: i64 = 3_600_000;
/// The store has only whole numbers, and a token can cost less than a millionth of a dollar.
const NANOS_PER_USD: f64 = 1e9;
/// A server's absurd count must not overflow a sum.
const MOST_PER_CALL: u64 = 1 << 32;
const MOST_USD_PER_CALL: f64 = 10_000.0;

/// One call.
pub(crate) struct Record<'a> {
    pub caller: &'a str,
    pub kind: Kind,
    pub adapter: &'a str,
    /// The model or the tool.
    pub name: &'a str,
    pub failure: Option<ErrorKind>,
    pub took: Duration,
    pub usage: Usage,
    pub is_estimated: bool,
}

/// What calls have in common to share a row.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The start of the hour, in milliseconds since 1970.
    pub hour: i64,
    pub caller: String,
    pub kind: &'static str,
    pub adapter: String,
    pub name: String,
    /// `ok`, or the kind of the error.
    pub outcome: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Sums {
    pub calls: i64,
    pub elapsed_ms: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
    /// Calls whose tokens are a guess.
    pub estimated_calls: i64,
    /// Calls that used tokens at an unknown cost.
    pub unpriced_calls: i64,
    #[serde(skip)]
    pub(crate) cost_nanos: i64,
}

/// What a report has a line for each of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Caller,
    Adapter,
    Model,
    Tool,
    Outcome,
    Day,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Line {
    pub name: String,
    #[serde(flatten)]
    pub sums: Sums,
    pub failures: i64,
    pub cost_usd: f64,
}

impl Sums {
    fn of(record: &Record<'_>) -> Self {
        let Usage {
            input_tokens,
            output_tokens,
            cost_usd,
            ..
        } = record.usage;
        let cost = cost_usd
            .filter(|it| it.is_finite())
            .map(|it| it.clamp(0.0, MOST_USD_PER_CALL));
        Self {
            calls: 1,
            elapsed_ms: crate::store::millis(record.took),
            input_tokens: input_tokens.min(MOST_PER_CALL) as i64,
            output_tokens: output_tokens.min(MOST_PER_CALL) as i64,
            estimated_calls: record.is_estimated.into(),
            unpriced_calls: (cost.is_none() && input_tokens | output_tokens > 0).into(),
            cost_nanos: (cost.unwrap_or_default() * NANOS_PER_USD).round() as i64,
        }
    }

    pub fn cost_usd(&self) -> f64 {
        self.cost_nanos as f64 / NANOS_PER_USD
    }
}

impl Line {
    pub fn total(lines: &[Self]) -> Self {
        let mut sums = Sums::default();
        lines.iter().for_each(|line| sums += line.sums);
        Self {
            name: "total".into(),
            sums,
            failures: lines.iter().map(|line| line.failures).sum(),
            cost_usd: sums.cost_usd(),
        }
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.elapsed_ms += other.elapsed_ms;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.estimated_calls += other.estimated_calls;
        self.unpriced_calls += other.unpriced_calls;
        self.cost_nanos = self.cost_nanos.saturating_add(other.cost_nanos);
    }
}

impl Engine {
    /// What all the processes on this store have written, from the hour that `since_ms` is in.
    pub async fn usage(&self, by: Grouping, since_ms: i64) -> Result<Vec<Line>> {
        match self.existing_store().await? {
            Some(store) => store.usage(by, hour_of(since_ms)).await,
            None => Ok(Vec::new()),
        }
    }
}

fn hour_of(ms: i64) -> i64 {
    ms - ms.rem_euclid(HOUR_MS)
}
