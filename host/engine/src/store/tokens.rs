//! Named tokens, by the hash of their secret.

use std::time::{Duration, Instant};

use pontoon_plugin_api::pipe::lock;
use pontoon_plugin_api::{Error, Result};

use super::Store;
use super::database::Database;
use super::statement::{Row, sql};
use crate::tokens::Token;

/// A commit shows some time after its last write to the files, so their stamps hold only so long.
const REMEMBERED: Duration = Duration::from_millis(100);

impl Store {
    /// False, with nothing added, if its name is taken.
    pub(crate) async fn add_token(&self, token: &Token) -> Result<bool> {
        let terms = serde_json::to_string(&token.grant).map_err(Error::failed)?;
        let insert = sql(
            "INSERT INTO tokens (hash, name, terms, created) VALUES ($1, $2, $3, $4)
             ON CONFLICT DO NOTHING RETURNING name",
        );
        let insert = insert.bind(&token.hash).bind(&token.name).bind(&terms);
        Ok(self
            .database
            .row(insert.bind(token.created_ms))
            .await?
            .is_some())
    }

    /// Unless it is revoked.
    pub(crate) async fn token(&self, hash: &str) -> Result<Option<Token>> {
        let select = sql(
            "SELECT hash, name, terms, created FROM tokens WHERE hash = $1 AND name IS NOT NULL",
        );
        let row = self.database.row(select.bind(hash)).await?;
        row.as_ref().map(token_of).transpose()
    }

    /// Those that are not revoked, in order of name.
    pub(crate) async fn tokens(&self) -> Result<Vec<Token>> {
        let select = sql(
            "SELECT hash, name, terms, created FROM tokens WHERE name IS NOT NULL ORDER BY name",
        );
        self.database
            .rows(select)
            .await?
            .iter()
            .map(token_of)
            .collect()
    }

    /// Revoked ones count, since their rows stay.
    pub(crate) async fn has_had_tokens(&self) -> Result<bool> {
        // An open host asks for every request, and a query would go to SQLite's thread and back.
        let watched = match &self.database {
            Database::Sqlite(it) => it.stamps().map(|stamps| (&it.without_tokens, stamps)),
            Database::Postgres(_) => None,
        };
        if let Some((last, stamps)) = &watched
            && (lock(last).as_ref())
                .is_some_and(|(at, were)| were == stamps && at.elapsed() < REMEMBERED)
        {
            return Ok(false);
        }
        self.require_same_file()?;
        let any = self.database.row(sql("SELECT 1 FROM tokens LIMIT 1"));
        let has_had = Box::pin(any).await?.is_some();
        if let Some((last, stamps)) = watched.filter(|_| !has_had) {
            *lock(last) = Some((Instant::now(), stamps));
        }
        Ok(has_had)
    }

    /// Leaves no trace of it.
    pub(crate) async fn delete_token(&self, hash: &str) -> Result<()> {
        let delete = sql("DELETE FROM tokens WHERE hash = $1");
        self.database.run(delete.bind(hash)).await
    }

    /// False if there is none of that name.
    pub(crate) async fn revoke_token(&self, name: &str) -> Result<bool> {
        let update = sql("UPDATE tokens SET name = NULL WHERE name = $1 RETURNING created");
        Ok(self.database.row(update.bind(name)).await?.is_some())
    }
}

fn token_of(row: &Row) -> Result<Token> {
    let name = row.text("name")?;
    let grant = serde_json::from_str(&row.text("terms")?).map_err(|error| {
        Error::failed(format!(
            "the terms of the token `{name}` cannot be read: {error}"
        ))
        .hint("upgrade Pontoon, or revoke the token")
    })?;
    Ok(Token {
        name,
        hash: row.text("hash")?,
        grant,
        created_ms: row.number("created")?,
    })
}
