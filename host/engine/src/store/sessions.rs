use pontoon_plugin_api::{Error, Result};
use serde::Serialize;

use super::{Store, failed};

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
    pub async fn sessions(&self, caller: &str, limit: u32) -> Result<Vec<Session>> {
        let select = sqlx::query_as(
            "SELECT own.session, own.runs, opening.prompt, opening.created, own.updated
             FROM (SELECT session, count(*) AS runs, min(position) AS position, max(updated) AS updated
                   FROM runs WHERE caller = $1 GROUP BY session) own
             JOIN runs opening ON opening.position = own.position
             ORDER BY own.updated DESC LIMIT $2",
        );
        let rows: Vec<_> = select
            .bind(caller)
            .bind(limit)
            .fetch_all(&self.pool)
            .await
            .map_err(failed)?;
        let session = |(id, runs, first_prompt, created_ms, updated_ms)| Session {
            id,
            runs,
            first_prompt,
            created_ms,
            updated_ms,
        };
        Ok(rows.into_iter().map(session).collect())
    }

    pub async fn callers(&self) -> Result<Vec<String>> {
        let select = sqlx::query_scalar("SELECT DISTINCT caller FROM runs ORDER BY caller");
        select.fetch_all(&self.pool).await.map_err(failed)
    }

    /// The number of all callers' sessions.
    pub async fn session_count(&self) -> Result<i64> {
        let count = sqlx::query_scalar(
            "SELECT count(*) FROM (SELECT DISTINCT caller, session FROM runs) each_one",
        );
        count.fetch_one(&self.pool).await.map_err(failed)
    }

    /// Refuses a session that has an unfinished run.
    pub async fn delete_session(&self, caller: &str, id: &str) -> Result<()> {
        self.interrupt_orphans().await?;
        let delete = sqlx::query(
            "DELETE FROM runs WHERE caller = $1 AND session = $2 AND NOT EXISTS
             (SELECT 1 FROM runs WHERE caller = $1 AND session = $2 AND result IS NULL)",
        );
        match delete
            .bind(caller)
            .bind(id)
            .execute(&self.pool)
            .await
            .map_err(failed)?
            .rows_affected()
        {
            0 => Err(Error::denied(format!("session {id} has a run in progress"))
                .hint("cancel it first")),
            _ => Ok(()),
        }
    }

    /// Deletes every caller's sessions that were last used before `cutoff`, and counts them.
    pub async fn expire(&self, cutoff: i64) -> Result<usize> {
        self.interrupt_orphans().await?;
        let delete = sqlx::query_as(
            "DELETE FROM runs WHERE (caller, session) IN
             (SELECT caller, session FROM runs GROUP BY caller, session
              HAVING max(updated) < $1 AND count(result) = count(*))
             RETURNING caller, session",
        );
        let gone: Vec<(String, String)> = delete
            .bind(cutoff)
            .fetch_all(&self.pool)
            .await
            .map_err(failed)?;
        Ok(gone
            .into_iter()
            .collect::<std::collections::HashSet<_>>()
            .len())
    }
}
