use pontoon_plugin_api::{Error, Event, Result};

use super::database::Database;
use super::statement::{Row, sql};
use super::{Store, millis, now};
use crate::runs::{Run, RunResult, RunState};

/// Which of a caller's runs to list. What is unset does not filter.
#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    pub session: Option<String>,
    pub kind: Option<String>,
    pub target: Option<String>,
    pub state: Option<RunState>,
    /// Milliseconds since 1970.
    pub updated_since: Option<i64>,
    /// Words that its prompt has. SQLite ignores case only in ASCII.
    pub text: Option<String>,
    /// The `position` of the last run of the page before.
    pub before: Option<i64>,
    pub limit: u32,
}

macro_rules! matching {
    ($select:literal, $rest:literal) => {
        concat!(
            $select,
            " FROM runs WHERE caller = $1 AND ($2 IS NULL OR session = $2) AND ($3 IS NULL OR kind = $3)",
            " AND ($4 IS NULL OR target = $4) AND ($5 IS NULL OR state = $5) AND ($6 IS NULL OR updated >= $6)",
            " AND ($7 IS NULL OR lower(prompt) LIKE lower($7) ESCAPE '!') ",
            $rest
        )
    };
}

macro_rules! inserting {
    ($rest:literal) => {
        concat!(
            "INSERT INTO runs (id, caller, session, kind, target, state, prompt, owner, lease_until, created, updated, workspace)",
            " SELECT $1, $2, $3, $4, $5, $6, $7, $8, {now} + $9, $10, $10, $11 ",
            $rest
        )
    };
}

impl Store {
    pub(crate) async fn insert(&self, caller: &str, run: &Run) -> Result<()> {
        let insert = sql(match self.database {
            Database::Sqlite(_) => inserting!(""),
            // Without the lock, a run could show before an earlier one of its session, and both
            // would take it to be their turn.
            Database::Postgres(_) => {
                inserting!("FROM pg_advisory_xact_lock(hashtext($2), hashtext($3))")
            }
        })
        .bind(&run.id)
        .bind(caller)
        .bind(&run.session_id)
        .bind(&run.kind)
        .bind(&run.target)
        .bind(run.state.name())
        .bind(&run.prompt)
        .bind(&self.me)
        .bind(millis(self.lease))
        .bind(run.created_ms)
        .bind(&run.result.workspace);
        self.database.run(insert).await
    }

    pub(crate) async fn run(&self, caller: &str, id: &str) -> Result<Run> {
        self.interrupt_orphans().await?;
        let select = sql("SELECT * FROM runs WHERE id = $1 AND caller = $2");
        let row = self.database.row(select.bind(id).bind(caller)).await?;
        read(&row.ok_or_else(|| {
            Error::not_found(format!("there is no run {id}"))
                .hint("its id may be cut short, or it may have expired")
        })?)
    }

    /// A page of runs, newest first, and how many match in all.
    pub(crate) async fn runs(&self, caller: &str, filter: &RunFilter) -> Result<(Vec<Run>, i64)> {
        self.interrupt_orphans().await?;
        let literal = |it: &String| it.replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let pattern = filter.text.as_ref().map(|it| format!("%{}%", literal(it)));
        let select = |text| {
            sql(text)
                .bind(caller)
                .bind(filter.session.as_deref())
                .bind(filter.kind.as_deref())
                .bind(filter.target.as_deref())
                .bind(filter.state.map(RunState::name))
                .bind(filter.updated_since)
                .bind(pattern.as_deref())
        };
        let page = select(matching!(
            "SELECT *",
            "AND position < $8 ORDER BY position DESC LIMIT $9"
        ))
        .bind(filter.before.unwrap_or(i64::MAX))
        .bind(i64::from(filter.limit));
        let rows = self.database.rows(page).await?;
        let total = select(matching!("SELECT count(*) AS count", ""));
        let total = self.database.count(total).await?;
        Ok((rows.iter().map(read).collect::<Result<_>>()?, total))
    }

    /// The latest runs of this one's session that it builds on, newest first.
    pub(crate) async fn earlier_runs(
        &self,
        caller: &str,
        run: &Run,
        limit: u32,
    ) -> Result<Vec<Run>> {
        let select = sql("SELECT * FROM runs WHERE caller = $1 AND session = $2
             AND position < (SELECT position FROM runs WHERE id = $3)
             AND (state = 'completed' OR kind = 'agent' AND kind = $4) ORDER BY position DESC LIMIT $5");
        let select = select
            .bind(caller)
            .bind(&run.session_id)
            .bind(&run.id)
            .bind(&run.kind);
        let rows = self.database.rows(select.bind(i64::from(limit))).await?;
        rows.iter().map(read).collect()
    }

    pub(crate) async fn has_run(&self, id: &str) -> Result<bool> {
        let select = sql("SELECT id FROM runs WHERE id = $1").bind(id);
        Ok(self.database.row(select).await?.is_some())
    }

    /// Replaces the result of a run that has ended.
    pub(crate) async fn amend(&self, id: &str, result: &RunResult) -> Result<()> {
        let result = serde_json::to_string(result).map_err(Error::failed)?;
        let update = sql("UPDATE runs SET result = $2 WHERE id = $1 AND result IS NOT NULL");
        self.database.run(update.bind(id).bind(&result)).await
    }

    /// Whether every earlier run of its session has ended.
    pub(crate) async fn is_next(&self, id: &str) -> Result<bool> {
        self.interrupt_orphans().await?;
        let earlier = sql(
            "SELECT other.id FROM runs own JOIN runs other ON other.caller = own.caller AND other.session = own.session
             WHERE own.id = $1 AND other.position < own.position AND other.result IS NULL LIMIT 1",
        );
        Ok(self.database.row(earlier.bind(id)).await?.is_none())
    }

    /// Moves an unfinished run on; false if it had ended. A result ends it, and the first to end it wins.
    pub(crate) async fn advance(
        &self,
        id: &str,
        state: RunState,
        result: Option<&RunResult>,
    ) -> Result<bool> {
        let result = result
            .map(serde_json::to_string)
            .transpose()
            .map_err(Error::failed)?;
        let update = sql("UPDATE runs SET state = $2, result = $3, updated = $4
             WHERE id = $1 AND result IS NULL RETURNING id")
        .bind(id)
        .bind(state.name())
        .bind(result.as_deref())
        .bind(now());
        Ok(self.database.row(update).await?.is_some())
    }

    pub(crate) async fn request_cancel(&self, id: &str) -> Result<()> {
        let update = sql("UPDATE runs SET cancel_requested = 1 WHERE id = $1");
        self.database.run(update.bind(id)).await
    }

    /// Events are numbered from 1. It is safe to repeat, and a run that has ended takes no more.
    pub(crate) async fn append(&self, id: &str, number: i64, event: &Event) -> Result<()> {
        let insert = sql("INSERT INTO events (run, number, event)
             SELECT id, $2, $3 FROM runs WHERE id = $1 AND result IS NULL ON CONFLICT DO NOTHING")
        .bind(id)
        .bind(number)
        .bind(&serde_json::to_string(event).map_err(Error::failed)?);
        self.database.run(insert).await
    }

    /// The events that follow the first `after`.
    pub(crate) async fn events(&self, id: &str, after: usize) -> Result<Vec<Event>> {
        let select = sql("SELECT event FROM events WHERE run = $1 AND number > $2 ORDER BY number")
            .bind(id)
            .bind(i64::try_from(after).unwrap_or(i64::MAX));
        let event =
            |row: &Row| Ok(serde_json::from_str(&row.text("event")?).unwrap_or(Event::Unknown));
        self.database
            .rows(select)
            .await?
            .iter()
            .map(event)
            .collect()
    }
}

fn read(row: &Row) -> Result<Run> {
    let result = row.optional_text("result")?;
    let result = result.as_deref().map(serde_json::from_str).transpose();
    let result = result.map_err(|error| Error::failed(format!("a stored run is damaged: {error}")));
    let mut result: RunResult = result?.unwrap_or_default();
    if result.workspace.is_empty() {
        result.workspace = row.text("workspace")?;
    }
    Ok(Run {
        id: row.text("id")?,
        session_id: row.text("session")?,
        kind: row.text("kind")?,
        target: row.text("target")?,
        state: RunState::named(&row.text("state")?).unwrap_or(RunState::Failed),
        prompt: row.text("prompt")?,
        position: row.number("position")?,
        created_ms: row.number("created")?,
        updated_ms: row.number("updated")?,
        result,
    })
}
