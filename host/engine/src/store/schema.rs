//! The tables. To add one, write a migration that both databases accept, with `TEXT` and `BIGINT`
//! columns and a primary key, and add a line to each list below.

use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, SqlSafeStr};

/// A released migration never changes: sqlx compares checksums. Add another instead.
const MIGRATIONS: &[(&str, &str)] = &[
    ("runs", include_str!("../../migrations/0001_runs.sql")),
    ("saved", include_str!("../../migrations/0002_saved.sql")),
    ("tokens", include_str!("../../migrations/0003_tokens.sql")),
    ("usage", include_str!("../../migrations/0004_usage.sql")),
];

/// What export and import carry, each with the order of its rows. A table comes after those that it
/// refers to. Saved settings travel apart, since beside SQLite they are a file.
pub(super) const TABLES: &[(&str, &str)] = &[
    ("runs", "position"),
    ("events", "run, number"),
    ("tokens", "hash"),
    (
        "usage",
        "hour, process, caller, kind, adapter, name, outcome",
    ),
];

/// How a migration declares a column that numbers the rows in the order of their arrival.
pub(super) const COUNTER: &str = "INTEGER PRIMARY KEY AUTOINCREMENT";
/// The name of any such column. An export leaves it out, and the store that imports counts anew.
pub(super) const COUNTER_NAME: &str = "position";

/// `counter` is the database's own spelling of [`COUNTER`].
pub(super) fn migrator(counter: &str) -> Migrator {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
        Migration::new(
            version,
            (*name).into(),
            MigrationType::Simple,
            AssertSqlSafe(sql.replace(COUNTER, counter)).into_sql_str(),
            false,
        )
    });
    Migrator::with_migrations(migrations.collect())
}
