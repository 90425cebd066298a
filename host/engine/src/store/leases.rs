//! Tells the runs that are being carried out from those whose owner has died.
//!
//! Leases go by the database's clock, so the hosts' clocks need not agree.

use std::time::Duration;

use pontoon_plugin_api::{Error, Result};

use super::database::Database;
use super::statement::{Row, sql};
use super::{Store, millis, now};
use crate::runs::{RunResult, RunState, Tally, text_of};

impl Store {
    /// How long a run is believed in without a word from its owner, where locks cannot tell.
    pub(crate) fn lease(&self) -> Duration {
        self.lease
    }

    /// Renews a run's lease when a third of it is gone, and returns what is left of it. None means
    /// that the run is no longer wanted.
    pub(crate) async fn heartbeat(&self, id: &str) -> Result<Option<Duration>> {
        let select = sql("SELECT lease_until - {now} AS remaining FROM runs
             WHERE id = $1 AND cancel_requested = 0 AND result IS NULL");
        let Some(row) = self.database.row(select.bind(id)).await? else {
            return Ok(None);
        };
        let remaining = Duration::from_millis(row.number("remaining")?.try_into().unwrap_or(0));
        if remaining > self.lease * 2 / 3 {
            return Ok(Some(remaining));
        }
        let renew = sql(
            "UPDATE runs SET lease_until = {now} + $2 WHERE id = $1 AND result IS NULL RETURNING id",
        );
        let renew = renew.bind(id).bind(millis(self.lease));
        Ok(self.database.row(renew).await?.map(|_| self.lease))
    }

    /// Ends the runs whose owner has died, keeping the text that they had made.
    pub(super) async fn interrupt_orphans(&self) -> Result<()> {
        for orphan in self.orphans().await? {
            let id = orphan.text("id")?;
            let error =
                Error::unavailable("the process that ran it ended").hint("send the prompt again");
            let events = self.events(&id, 0).await?;
            let mut result = RunResult {
                answer: text_of(&events),
                error: Some(error),
                ..RunResult::default()
            };
            Tally::of(&events).fill(&mut result);
            // Not if the lease has been renewed meanwhile.
            let end = sql("UPDATE runs SET state = $2, result = $3, updated = $4
                 WHERE id = $1 AND result IS NULL AND lease_until = $5")
            .bind(&id)
            .bind(RunState::Interrupted.name())
            .bind(&serde_json::to_string(&result).map_err(Error::failed)?)
            .bind(now())
            .bind(orphan.number("lease_until")?);
            self.database.run(end).await?;
        }
        Ok(())
    }

    async fn orphans(&self) -> Result<Vec<Row>> {
        match &self.database {
            Database::Sqlite(sqlite) => {
                let select = sql(
                    "SELECT id, owner, lease_until FROM runs WHERE result IS NULL AND owner <> $1",
                );
                let mut orphans = Vec::new();
                for run in self.database.rows(select.bind(&self.me)).await? {
                    let has_lease = run.number("lease_until")? > now();
                    if !sqlite
                        .owners
                        .is_alive(&run.text("owner")?)
                        .unwrap_or(has_lease)
                    {
                        orphans.push(run);
                    }
                }
                Ok(orphans)
            }
            // Nobody could renew during an outage, and some have results to record.
            Database::Postgres(postgres) if postgres.was_away_within(self.lease) => Ok(Vec::new()),
            // This host's own too: an insert whose answer was lost leaves a run that nobody carries out.
            Database::Postgres(_) => {
                let select = sql(
                    "SELECT id, lease_until FROM runs WHERE result IS NULL AND lease_until < {now}",
                );
                self.database.rows(select).await
            }
        }
    }
}
