//! Runs, their events and their sessions, in a SQLite file that several processes may share.

mod owners;
mod runs;
mod sessions;

use std::fs::{DirBuilder, File, OpenOptions};
use std::path::Path;
use std::time::{Duration, SystemTime};

use pontoon_plugin_api::{Error, Result};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{SqlSafeStr, SqlitePool};

use self::owners::Owners;
pub use self::runs::RunFilter;
pub use self::sessions::Session;

/// A released migration never changes: sqlx compares checksums. Add another instead.
const MIGRATIONS: [(&str, &str); 1] = [("runs", include_str!("../../migrations/0001_runs.sql"))];

pub(crate) struct Store {
    pool: SqlitePool,
    owners: Owners,
}

impl Store {
    pub async fn open(file: &Path) -> Result<Self> {
        let cannot = |cause: &dyn std::fmt::Display| {
            tracing::error!("the store {} cannot be opened: {cause}", file.display());
            Error::unavailable(format!("the store of sessions cannot be opened: {cause}"))
        };
        let path = file.to_owned();
        let prepared = tokio::task::spawn_blocking(move || prepare(&path))
            .await
            .map_err(Error::failed)?;
        let (_turn, owners) = prepared.map_err(|error| {
            cannot(&error).hint("correct `store.path`, or its folder's permissions")
        })?;

        let options = SqliteConnectOptions::new()
            .filename(file)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            // What a user deletes should not linger in the file's free pages.
            .pragma("secure_delete", "ON")
            .busy_timeout(Duration::from_secs(30));
        let pool = SqlitePoolOptions::new()
            .max_connections(4)
            .test_before_acquire(false)
            .connect_with(options)
            .await;
        let pool =
            pool.map_err(|error| cannot(&error).hint("move the file aside if it is damaged"))?;
        let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
            Migration::new(
                version,
                name.into(),
                MigrationType::Simple,
                sql.into_sql_str(),
                false,
            )
        });
        Migrator::with_migrations(migrations.collect())
            .run(&pool)
            .await
            .map_err(|error| match error {
                MigrateError::VersionMissing(_) => {
                    cannot(&"a later Pontoon has written to it").hint("upgrade Pontoon")
                }
                other => cannot(&other).hint("move the file aside if it is damaged"),
            })?;
        Ok(Self { pool, owners })
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1 FROM runs LIMIT 1")
            .execute(&self.pool)
            .await
            .map(drop)
            .map_err(failed)
    }

    pub async fn close(&self) {
        self.pool.close().await;
        self.owners.leave();
    }
}

/// Makes the file, for its owner only, and takes the lock under which one process at a time sets
/// the database up. SQLite gives its side files the same mode.
fn prepare(file: &Path) -> std::io::Result<(File, Owners)> {
    let mut name = file.file_name().unwrap_or_default().to_owned();
    name.push("-owners");
    let folder = file.with_file_name(name);
    let (mut builder, mut options) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    builder.recursive(true).create(&folder)?;
    let turn = File::create(folder.join(".setup"))?;
    turn.lock()?;
    // Only if it is new: closing a file drops the locks that SQLite holds on it in this process.
    if !file.exists() {
        options.write(true).create_new(true).open(file)?;
    }
    Ok((turn, Owners::join(folder)?))
}

fn failed(error: sqlx::Error) -> Error {
    Error::unavailable(format!("the store of sessions failed: {error}"))
}

/// Milliseconds since 1970.
pub(crate) fn now() -> i64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn millis(length: Duration) -> i64 {
    length.as_millis().try_into().unwrap_or(i64::MAX)
}
