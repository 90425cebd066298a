//! The store as a file.

use std::fs::{DirBuilder, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::TryStreamExt;
use pontoon_plugin_api::{Error, Result};
use sqlx::migrate::MigrateError;
use sqlx::sqlite::{
    SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteRow, SqliteSynchronous,
};
use sqlx::{Column, Row as _, SqliteConnection, SqlitePool};

use super::owners::Owners;
use super::statement::{Row, Statement, Value, Visitor};
use super::{failed, schema};
use crate::stamp::Stamp;

const CLOCK: &str = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";

pub(super) struct Sqlite {
    pub pool: SqlitePool,
    pub owners: Owners,
    file: PathBuf,
    identity: Option<(u64, u64)>,
    /// When it last held no token, and how its files were then.
    pub without_tokens: std::sync::Mutex<Option<(std::time::Instant, [Stamp; 2])>>,
}

impl Sqlite {
    /// On a connection of its own, so that a locked file neither stalls a probe nor fills the pool.
    pub async fn try_write(&self) -> sqlx::Result<()> {
        use sqlx::{ConnectOptions, Connection};
        let options = self.pool.connect_options().as_ref().clone();
        let mut connection = options
            .busy_timeout(Duration::from_secs(2))
            .connect()
            .await?;
        // Nothing reads this number. Setting it writes a page, which a full disk refuses.
        let write = sqlx::query("PRAGMA user_version = 0");
        let written = write.execute(&mut connection).await;
        connection.close().await?;
        written.map(drop)
    }

    pub async fn open(file: &Path, me: &str) -> Result<Self> {
        let cannot = |cause: &dyn std::fmt::Display| {
            tracing::error!("the store {} cannot be opened: {cause}", file.display());
            Error::unavailable(format!("the store of sessions cannot be opened: {cause}"))
        };
        let (path, me) = (file.to_owned(), me.to_owned());
        let prepared = tokio::task::spawn_blocking(move || prepare(&path, me))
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
        schema::migrator(schema::COUNTER)
            .run(&pool)
            .await
            .map_err(|error| match error {
                MigrateError::VersionMissing(_) => {
                    cannot(&"a later Pontoon has written to it").hint("upgrade Pontoon")
                }
                other => cannot(&other).hint("move the file aside if it is damaged"),
            })?;
        Ok(Self {
            pool,
            owners,
            file: file.to_owned(),
            identity: identity(file),
            without_tokens: Default::default(),
        })
    }

    /// Whether its path no longer leads to the file that was opened.
    pub fn is_displaced(&self) -> bool {
        identity(&self.file) != self.identity
    }

    /// Of the database and its write-ahead log. None unless any further write would change them.
    pub fn stamps(&self) -> Option<[Stamp; 2]> {
        let mut log = self.file.clone().into_os_string();
        log.push("-wal");
        let stamp = |file: &Path| Some(Stamp::of(&file.metadata().ok()?)).filter(Stamp::is_settled);
        Some([stamp(&self.file)?, stamp(log.as_ref())?])
    }

    pub async fn close(&self) {
        self.pool.close().await;
        self.owners.leave();
    }
}

pub(super) async fn visit(
    connection: &mut SqliteConnection,
    statement: Statement,
    visitor: Visitor<'_>,
) -> Result<()> {
    let mut query = sqlx::query(statement.text(CLOCK));
    for value in statement.values {
        query = match value {
            Value::Text(text) => query.bind(text),
            Value::Number(number) => query.bind(number),
        };
    }
    let mut rows = query.fetch(connection);
    while let Some(row) = rows.try_next().await.map_err(failed)? {
        visitor(read(&row).map_err(failed)?)?;
    }
    Ok(())
}

#[cfg(unix)]
fn identity(file: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    file.metadata().ok().map(|it| (it.dev(), it.ino()))
}

/// An open file cannot be moved there.
#[cfg(not(unix))]
fn identity(_: &Path) -> Option<(u64, u64)> {
    None
}

fn read(row: &SqliteRow) -> sqlx::Result<Row> {
    let cells = row.columns().iter().map(|column| {
        let at = column.ordinal();
        let value = row.try_get(at).map(Value::Text);
        let value = value.or_else(|_| row.try_get(at).map(Value::Number))?;
        Ok((column.name().to_owned(), value))
    });
    cells.collect::<sqlx::Result<_>>().map(Row)
}

/// Makes the file, for its owner only, and takes the lock under which one process at a time sets
/// the database up. SQLite gives its side files the same mode.
fn prepare(file: &Path, me: String) -> std::io::Result<(File, Owners)> {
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
    Ok((turn, Owners::join(folder, me)?))
}
