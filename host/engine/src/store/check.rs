//! Whether the store could take a run now.

use std::io::Write;

use pontoon_plugin_api::{Error, Result};

use super::database::Database;
use super::schema::TABLES;
use super::statement::{assembled_sql, sql};
use super::{Store, failed, file};
use crate::Environment;
use crate::settings::StoreSettings;

/// About the size of an empty store.
const FIRST_BYTES: usize = 64 << 10;

impl Store {
    /// Reads each table, and writes.
    pub(crate) async fn ping(&self) -> Result<()> {
        self.require_same_file()?;
        for (table, _) in TABLES {
            let read = assembled_sql(format!("SELECT 1 FROM {table} LIMIT 1"));
            self.database.run(read).await?;
        }
        match &self.database {
            Database::Sqlite(sqlite) => sqlite.try_write().await.map_err(failed),
            // A standby would answer a read, but can take no run.
            Database::Postgres(_) => {
                let write = sql("UPDATE runs SET owner = owner WHERE false");
                self.database.run(write).await
            }
        }
    }

    /// Reads all of a SQLite file, which takes too long for a probe.
    pub(crate) async fn verify(&self) -> Result<()> {
        if self.is_shared() {
            return Ok(());
        }
        let verdict = self.database.row(sql("PRAGMA quick_check(1)")).await?;
        match verdict.map(|row| row.text("quick_check")).transpose()? {
            Some(verdict) if verdict == "ok" => Ok(()),
            _ => Err(failed("its file is damaged").hint("move the file aside")),
        }
    }

    /// Whether the file could be made. Nothing is left behind.
    pub(crate) fn check_creatable(
        settings: &StoreSettings,
        environment: &Environment,
    ) -> Result<()> {
        let file = file(settings, environment);
        let existing = file.ancestors().find(|it| it.symlink_metadata().is_ok());
        tempfile::tempfile_in(existing.unwrap_or(&file))
            .and_then(|mut trial| trial.write_all(&vec![0; FIRST_BYTES]))
            .map_err(|error| {
                Error::unavailable(format!(
                    "{} cannot be made: {}",
                    file.display(),
                    error.kind()
                ))
                .hint("correct `store.path`, or its folder's permissions")
            })
    }

    /// SQLite goes on with a deleted file, where no other process sees what it writes, and it sees
    /// none of their tokens.
    pub(super) fn require_same_file(&self) -> Result<()> {
        match &self.database {
            Database::Sqlite(sqlite) if sqlite.is_displaced() => {
                Err(failed("its file was moved, deleted or replaced").hint("restart Pontoon"))
            }
            _ => Ok(()),
        }
    }
}
