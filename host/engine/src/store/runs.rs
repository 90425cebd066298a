use pontoon_plugin_api::{Error, Event, Result};
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use super::{Store, failed, now};
use crate::runs::{Run, RunResult, RunState};

/// How long a run is believed in without a word from its owner, where locks cannot tell.
const LEASE_MS: i64 = 30_000;

/// Which of a caller's runs to list. What is unset does not filter.
#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    pub session: Option<String>,
    pub kind: Option<String>,
    pub target: Option<String>,
    pub state: Option<RunState>,
    /// Milliseconds since 1970.
    pub updated_since: Option<i64>,
    /// The `position` of the last run of the page before.
    pub before: Option<i64>,
    pub limit: u32,
}

macro_rules! matching {
    ($select:literal, $rest:literal) => {
        concat!(
            $select,
            " FROM runs WHERE caller = $1 AND ($2 IS NULL OR session = $2) AND ($3 IS NULL OR kind = $3)",
            " AND ($4 IS NULL OR target = $4) AND ($5 IS NULL OR state = $5) AND ($6 IS NULL OR updated >= $6) ",
            $rest
        )
    };
}

impl Store {
    pub async fn insert(&self, caller: &str, run: &Run) -> Result<()> {
        sqlx::query(
            "INSERT INTO runs (id, caller, session, kind, target, state, prompt, owner, lease_until, created, updated, workspace)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $11)",
        )
        .bind(&run.id)
        .bind(caller)
        .bind(&run.session_id)
        .bind(&run.kind)
        .bind(&run.target)
        .bind(run.state.name())
        .bind(&run.prompt)
        .bind(&self.owners.me)
        .bind(now() + LEASE_MS)
        .bind(run.created_ms)
.bind(&run.result.workspace)
        .execute(&self.pool)
        .await
        .map(drop)
        .map_err(failed)
    }

    pub async fn run(&self, caller: &str, id: &str) -> Result<Run> {
        self.interrupt_orphans().await?;
        let row = sqlx::query("SELECT * FROM runs WHERE id = $1 AND caller = $2")
            .bind(id)
            .bind(caller);
        let row = row.fetch_optional(&self.pool).await.map_err(failed)?;
        read(&row.ok_or_else(|| {
            Error::not_found(format!("there is no run {id}")).hint("it may have expired")
        })?)
    }

    /// A page of runs, newest first, and how many match in all.
    pub async fn runs(&self, caller: &str, filter: &RunFilter) -> Result<(Vec<Run>, i64)> {
        self.interrupt_orphans().await?;
        let query = |sql: &'static str| {
            sqlx::query(sql)
                .bind(caller)
                .bind(&filter.session)
                .bind(&filter.kind)
                .bind(&filter.target)
                .bind(filter.state.map(RunState::name))
                .bind(filter.updated_since)
        };
        let page = query(matching!(
            "SELECT *",
            "AND position < $7 ORDER BY position DESC LIMIT $8"
        ));
        let page = page
            .bind(filter.before.unwrap_or(i64::MAX))
            .bind(filter.limit);
        let rows = page.fetch_all(&self.pool).await.map_err(failed)?;
        let total = query(matching!("SELECT count(*)", ""))
            .fetch_one(&self.pool)
            .await
            .map_err(failed)?;
        Ok((
            rows.iter().map(read).collect::<Result<_>>()?,
            total.try_get(0).map_err(failed)?,
        ))
    }

    /// Whether every earlier run of its session has ended.
    pub async fn is_next(&self, id: &str) -> Result<bool> {
        self.interrupt_orphans().await?;
        let earlier = sqlx::query(
            "SELECT 1 FROM runs own JOIN runs other ON other.caller = own.caller AND other.session = own.session
             WHERE own.id = $1 AND other.position < own.position AND other.result IS NULL LIMIT 1",
        );
        Ok(earlier
            .bind(id)
            .fetch_optional(&self.pool)
            .await
            .map_err(failed)?
            .is_none())
    }

    /// Moves an unfinished run on. A result ends it, and the first to end it wins.
    pub async fn advance(
        &self,
        id: &str,
        state: RunState,
        result: Option<&RunResult>,
    ) -> Result<()> {
        let result = result
            .map(serde_json::to_string)
            .transpose()
            .map_err(Error::failed)?;
        let update = sqlx::query(
            "UPDATE runs SET state = $2, result = $3, updated = $4 WHERE id = $1 AND result IS NULL",
        );
        update
            .bind(id)
            .bind(state.name())
            .bind(result)
            .bind(now())
            .execute(&self.pool)
            .await
            .map(drop)
            .map_err(failed)
    }

    pub async fn request_cancel(&self, id: &str) -> Result<()> {
        let update = sqlx::query("UPDATE runs SET cancel_requested = 1 WHERE id = $1");
        update
            .bind(id)
            .execute(&self.pool)
            .await
            .map(drop)
            .map_err(failed)
    }

    /// Renews a run's lease when half of it is gone. Returns whether the run is still wanted.
    pub async fn heartbeat(&self, id: &str) -> Result<bool> {
        let lease = sqlx::query_scalar(
            "SELECT lease_until FROM runs WHERE id = $1 AND cancel_requested = 0 AND result IS NULL",
        );
        let lease: Option<i64> = lease
            .bind(id)
            .fetch_optional(&self.pool)
            .await
            .map_err(failed)?;
        if lease.is_some_and(|until| until - now() < LEASE_MS / 2) {
            let renew = sqlx::query("UPDATE runs SET lease_until = $2 WHERE id = $1");
            renew
                .bind(id)
                .bind(now() + LEASE_MS)
                .execute(&self.pool)
                .await
                .map_err(failed)?;
        }
        Ok(lease.is_some())
    }

    /// Events are numbered from 1.
    pub async fn append(&self, id: &str, number: i64, event: &Event) -> Result<()> {
        let insert = sqlx::query("INSERT INTO events (run, number, event) VALUES ($1, $2, $3)");
        let event = serde_json::to_string(event).map_err(Error::failed)?;
        insert
            .bind(id)
            .bind(number)
            .bind(event)
            .execute(&self.pool)
            .await
            .map(drop)
            .map_err(failed)
    }

    /// The events that follow the first `after`.
    pub async fn events(&self, id: &str, after: usize) -> Result<Vec<Event>> {
        let select = sqlx::query_scalar(
            "SELECT event FROM events WHERE run = $1 AND number > $2 ORDER BY number",
        );
        let after = i64::try_from(after).unwrap_or(i64::MAX);
        let rows: Vec<String> = select
            .bind(id)
            .bind(after)
            .fetch_all(&self.pool)
            .await
            .map_err(failed)?;
        Ok(rows
            .iter()
            .map(|event| serde_json::from_str(event).unwrap_or(Event::Unknown))
            .collect())
    }

    /// Ends the runs whose owner has died, keeping the text that they had made.
    pub(super) async fn interrupt_orphans(&self) -> Result<()> {
        let select = sqlx::query_as(
            "SELECT id, owner, lease_until FROM runs WHERE result IS NULL AND owner <> $1",
        );
        let others: Vec<(String, String, i64)> = select
            .bind(&self.owners.me)
            .fetch_all(&self.pool)
            .await
            .map_err(failed)?;
        for (id, owner, lease_until) in others {
            if !self.owners.is_alive(&owner).unwrap_or(lease_until > now()) {
                let error = Error::unavailable("the process that ran it ended")
                    .hint("send the prompt again");
                let answer = crate::runs::text_of(&self.events(&id, 0).await?);
                let result = RunResult {
                    answer,
                    error: Some(error),
                    ..RunResult::default()
                };
                self.advance(&id, RunState::Interrupted, Some(&result))
                    .await?;
            }
        }
        Ok(())
    }
}

fn read(row: &SqliteRow) -> Result<Run> {
    let text = |column| row.try_get::<String, _>(column).map_err(failed);
    let number = |column| row.try_get::<i64, _>(column).map_err(failed);
    let result: Option<&str> = row.try_get("result").map_err(failed)?;
    let result = result.map(serde_json::from_str).transpose();
    let result = result.map_err(|error| Error::failed(format!("a stored run is damaged: {error}")));
    let mut result: RunResult = result?.unwrap_or_default();
    if result.workspace.is_empty() {
        result.workspace = text("workspace")?;
    }
    Ok(Run {
        id: text("id")?,
        session_id: text("session")?,
        kind: text("kind")?,
        target: text("target")?,
        state: RunState::named(&text("state")?).unwrap_or(RunState::Failed),
        prompt: text("prompt")?,
        position: number("position")?,
        created_ms: number("created")?,
        updated_ms: number("updated")?,
        result,
    })
}
