use std::collections::HashSet;

use pontoon_plugin_api::{Error, Result};
use serde::Serialize;

use super::Store;
use super::statement::{Row, sql};

/// A conversation, as a list shows it.
#[derive(Debug, Clone, Serialize)]
pub struct Session {
    pub id: String,
    pub runs: i64,
    pub first_prompt: String,
    /// Milliseconds since 1970.
    pub created_ms: i64,
    pub updated_ms: i64,
}

impl Store {
    /// Most recently used first.
    pub(crate) async fn sessions(&self, caller: &str, limit: u32) -> Result<Vec<Session>> {
        let select = sql(
            "SELECT own.session, own.runs, opening.prompt, opening.created, own.updated
             FROM (SELECT session, count(*) AS runs, min(position) AS position, max(updated) AS updated
                   FROM runs WHERE caller = $1 GROUP BY session) own
             JOIN runs opening ON opening.position = own.position
             ORDER BY own.updated DESC LIMIT $2",
        );
        let select = select.bind(caller).bind(i64::from(limit));
        let session = |row: &Row| {
            Ok(Session {
                id: row.text("session")?,
                runs: row.number("runs")?,
                first_prompt: row.text("prompt")?,
                created_ms: row.number("created")?,
                updated_ms: row.number("updated")?,
            })
        };
        let rows = self.database.rows(select).await?;
        rows.iter().map(session).collect()
    }

    pub(crate) async fn callers(&self) -> Result<Vec<String>> {
        let select = sql("SELECT DISTINCT caller FROM runs ORDER BY caller");
        let rows = self.database.rows(select).await?;
        rows.iter().map(|row| row.text("caller")).collect()
    }

    /// The number of all callers' sessions.
    pub(crate) async fn session_count(&self) -> Result<i64> {
        let count = sql(
            "SELECT count(*) AS count FROM (SELECT DISTINCT caller, session FROM runs) each_one",
        );
        self.database.count(count).await
    }

    /// Refuses a session that has an unfinished run.
    pub(crate) async fn delete_session(&self, caller: &str, id: &str) -> Result<()> {
        self.interrupt_orphans().await?;
        let delete = sql("DELETE FROM runs WHERE caller = $1 AND session = $2 AND NOT EXISTS
             (SELECT 1 FROM runs WHERE caller = $1 AND session = $2 AND result IS NULL) RETURNING id");
        match self.database.row(delete.bind(caller).bind(id)).await? {
            Some(_) => Ok(()),
            None => Err(Error::denied(format!("session {id} has a run in progress"))
                .hint("cancel it first")),
        }
    }

    /// Deletes every caller's sessions that were last used before `cutoff`, and counts them.
    pub(crate) async fn expire(&self, cutoff: i64) -> Result<usize> {
        self.interrupt_orphans().await?;
        let delete = sql("DELETE FROM runs WHERE (caller, session) IN
             (SELECT caller, session FROM runs GROUP BY caller, session
              HAVING max(updated) < $1 AND count(result) = count(*))
             RETURNING caller, session");
        let gone = self.database.rows(delete.bind(cutoff)).await?;
        let session = |row: &Row| Ok((row.text("caller")?, row.text("session")?));
        let sessions: Result<HashSet<_>> = gone.iter().map(session).collect();
        Ok(sessions?.len())
    }
}
