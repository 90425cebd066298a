//! Runs a statement on whichever database is in use.

use pontoon_plugin_api::Result;

use super::failed;
use super::postgres::{BEGIN_BRIEFLY, Held, Postgres};
use super::sqlite::{self, Sqlite};
use super::statement::{Row, Statement, Visitor, sql};

pub(super) enum Database {
    Sqlite(Box<Sqlite>),
    Postgres(Box<Postgres>),
}

/// Dropping it undoes what it has done.
pub(super) enum Transaction<'a> {
    Sqlite(sqlx::Transaction<'static, sqlx::Sqlite>),
    Postgres(Box<Held<'a>>),
}

impl Database {
    /// To learn what a change touched, end it with `RETURNING`.
    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut keep = |row| {
            rows.push(row);
            Ok(())
        };
        match self {
            Self::Sqlite(sqlite) => {
                let mut connection = sqlite.pool.acquire().await.map_err(failed)?;
                sqlite::visit(&mut connection, statement, &mut keep).await?;
            }
            Self::Postgres(postgres) => {
                let mut held = postgres.begin(BEGIN_BRIEFLY).await?;
                held.visit(statement, &mut keep).await?;
                held.commit().await?;
            }
        }
        Ok(rows)
    }

    pub async fn row(&self, statement: Statement) -> Result<Option<Row>> {
        Ok(self.rows(statement).await?.into_iter().next())
    }

    pub async fn run(&self, statement: Statement) -> Result<()> {
        self.rows(statement).await.map(drop)
    }

    /// For a statement that selects `count(*) AS count`.
    pub async fn count(&self, statement: Statement) -> Result<i64> {
        let row = self.row(statement).await?;
        row.map_or(Ok(0), |row| row.number("count"))
    }

    /// All that it reads is as of one moment.
    pub async fn begin_reading(&self) -> Result<Transaction<'_>> {
        self.begin("BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            .await
    }

    pub async fn begin_writing(&self) -> Result<Transaction<'_>> {
        self.begin("BEGIN IMMEDIATE", "BEGIN").await
    }

    async fn begin(
        &self,
        on_sqlite: &'static str,
        on_postgres: &'static str,
    ) -> Result<Transaction<'_>> {
        Ok(match self {
            Self::Sqlite(sqlite) => {
                Transaction::Sqlite(sqlite.pool.begin_with(on_sqlite).await.map_err(failed)?)
            }
            Self::Postgres(postgres) => {
                Transaction::Postgres(Box::new(postgres.begin(on_postgres).await?))
            }
        })
    }

    /// The `name` and `type` of each column of a table.
    pub async fn columns(&self, table: &str) -> Result<Vec<Row>> {
        let select = match self {
            Self::Sqlite(_) => "SELECT name, lower(type) AS type FROM pragma_table_info($1)",
            Self::Postgres(_) => {
                "SELECT attname::text AS name, atttypid::regtype::text AS type FROM pg_attribute
                 WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped"
            }
        };
        self.rows(sql(select).bind(table)).await
    }
}

impl Transaction<'_> {
    pub async fn visit(&mut self, statement: Statement, visitor: Visitor<'_>) -> Result<()> {
        match self {
            Self::Sqlite(transaction) => sqlite::visit(transaction, statement, visitor).await,
            Self::Postgres(held) => held.visit(statement, visitor).await,
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction) => transaction.commit().await.map_err(failed),
            Self::Postgres(held) => held.commit().await,
        }
    }
}
