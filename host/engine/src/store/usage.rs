//! The usage ledger's table.

use pontoon_plugin_api::{Error, Result};

use super::statement::{Row, assembled_sql, sql};
use super::{Store, now};
use crate::usage::{Grouping, HOUR_MS, Key, Line, Sums};

const DAY_MS: i64 = 24 * HOUR_MS;
/// Past this, the oldest hours go. A row takes about 350 bytes with its indexes.
const MOST_ROWS: i64 = 200_000;
/// A monthly budget needs its token's rows for this long, whatever else is removed.
const BUDGET_DAYS: i64 = 32;
const SUMMED: [&str; 7] = [
    "calls",
    "elapsed_ms",
    "input_tokens",
    "output_tokens",
    "estimated_calls",
    "unpriced_calls",
    "cost_nanos",
];

impl Store {
    /// Replaces the sums of this process's own rows.
    pub(crate) async fn put_usage(&self, batch: &[(Key, Sums)]) -> Result<()> {
        self.require_same_file()?;
        let upsert = format!(
            "INSERT INTO usage (hour, process, caller, kind, adapter, name, outcome, {})
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
             {}",
            SUMMED.join(", "),
            keep_the_later()
        );
        let mut transaction = self.database.begin_writing().await?;
        for (key, sums) in batch {
            let statement = assembled_sql(upsert.clone())
                .bind(key.hour)
                .bind(&self.me)
                .bind(&key.caller)
                .bind(key.kind)
                .bind(&key.adapter)
                .bind(&key.name)
                .bind(&key.outcome)
                .bind(sums.calls)
                .bind(sums.elapsed_ms)
                .bind(sums.input_tokens)
                .bind(sums.output_tokens)
                .bind(sums.estimated_calls)
                .bind(sums.unpriced_calls)
                .bind(sums.cost_nanos);
            transaction.visit(statement, &mut |_| Ok(())).await?;
        }
        transaction.commit().await
    }

    pub(crate) async fn prune_usage(&self, oldest: i64, counts: bool) -> Result<()> {
        let surplus = sql("SELECT hour FROM usage ORDER BY hour DESC LIMIT 1 OFFSET $1");
        let surplus = match counts {
            true => self.database.row(surplus.bind(MOST_ROWS)).await?,
            false => None,
        };
        let surplus = surplus.map(|row| row.number("hour")).transpose()?;
        let delete =
            sql("DELETE FROM usage WHERE hour < $1 AND (hour < $2 OR caller NOT LIKE 'token:%')");
        let delete = delete.bind(surplus.map_or(oldest, |it| oldest.max(it + 1)));
        self.database
            .run(delete.bind(now() - BUDGET_DAYS * DAY_MS))
            .await
    }

    /// A caller's sums from an hour on, without this process's own from `except_own_from` on.
    pub(crate) async fn spent(
        &self,
        caller: &str,
        since: i64,
        except_own_from: i64,
    ) -> Result<Sums> {
        let select = assembled_sql(format!(
            "SELECT {} FROM usage WHERE caller = $1 AND hour >= $2 AND NOT (process = $3 AND hour >= $4)",
            sums_sql()
        ));
        let select = select
            .bind(caller)
            .bind(since)
            .bind(&self.me)
            .bind(except_own_from);
        let row = self.database.row(select).await?;
        row.as_ref().map_or(Ok(Sums::default()), sums_of)
    }

    pub(crate) async fn usage(&self, by: Grouping, since: i64) -> Result<Vec<Line>> {
        let (group, only) = match by {
            Grouping::Caller => ("caller".into(), ""),
            Grouping::Adapter => ("adapter".into(), ""),
            Grouping::Model => ("name".into(), "AND kind IN ('runtime', 'embedder')"),
            Grouping::Tool => ("name".into(), "AND kind = 'tools'"),
            Grouping::Outcome => ("outcome".into(), ""),
            Grouping::Day => (format!("hour - hour % {DAY_MS}"), ""),
        };
        let select = assembled_sql(format!(
            "SELECT {group} AS label, {}, CAST(sum(CASE WHEN outcome = 'ok' THEN 0 ELSE calls END) AS BIGINT) AS failures
             FROM usage WHERE hour >= $1 {only} GROUP BY 1 ORDER BY 1",
            sums_sql()
        ));
        let line = |row: &Row| {
            let name = match by {
                Grouping::Day => {
                    let day = jiff::Timestamp::from_millisecond(row.number("label")?);
                    day.map_err(Error::failed)?.strftime("%F").to_string()
                }
                _ => row.text("label")?,
            };
            let sums = sums_of(row)?;
            Ok(Line {
                name,
                sums,
                failures: row.number("failures")?,
                cost_usd: sums.cost_usd(),
            })
        };
        self.database
            .rows(select.bind(since))
            .await?
            .iter()
            .map(line)
            .collect()
    }
}

/// For an insert into the table. Of two versions of a row, the one with more calls is the later.
pub(super) fn keep_the_later() -> String {
    format!(
        "ON CONFLICT (hour, process, caller, kind, adapter, name, outcome) DO UPDATE SET {}
         WHERE usage.calls < excluded.calls",
        SUMMED.map(|it| format!("{it} = excluded.{it}")).join(", ")
    )
}

/// PostgreSQL sums whole numbers as decimals.
fn sums_sql() -> String {
    SUMMED
        .map(|it| format!("CAST(coalesce(sum({it}), 0) AS BIGINT) AS {it}"))
        .join(", ")
}

fn sums_of(row: &Row) -> Result<Sums> {
    Ok(Sums {
        calls: row.number("calls")?,
        elapsed_ms: row.number("elapsed_ms")?,
        input_tokens: row.number("input_tokens")?,
        output_tokens: row.number("output_tokens")?,
        estimated_calls: row.number("estimated_calls")?,
        unpriced_calls: row.number("unpriced_calls")?,
        cost_nanos: row.number("cost_nanos")?,
    })
}
