//! Runs, their events and sessions, tokens and usage: in a SQLite file that the processes of one machine share,
//! or in PostgreSQL for any number of hosts.
//!
//! Each statement is written once, for both. `schema.rs` says how to add a table.

mod check;
mod database;
mod leases;
mod owners;
mod postgres;
mod runs;
mod saved;
mod schema;
mod sessions;
mod sqlite;
mod statement;
mod tokens;
mod transfer;
mod url;
mod usage;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use pontoon_plugin_api::{Error, Result, resolve_path};

use self::database::Database;
use self::postgres::Postgres;
pub use self::runs::RunFilter;
pub use self::saved::SavedSettings;
pub use self::sessions::Session;
use self::sqlite::Sqlite;
pub use self::transfer::{Imported, Tally};
use crate::settings::StoreSettings;
use crate::{Environment, new_id};

pub struct Store {
    database: Database,
    /// This process, as the owner of runs.
    me: String,
    lease: Duration,
}

impl Store {
    /// Makes or updates the tables. For PostgreSQL, the error is `Unavailable` only if waiting may help.
    pub async fn open(settings: &StoreSettings, environment: &Environment) -> Result<Self> {
        let me = new_id();
        let database = match settings.shared_url() {
            Some(secret) => {
                let base_dir = &environment.base_dir;
                let address = url::parse(&secret.reveal("store.url", base_dir)?, base_dir)?;
                Database::Postgres(Box::new(Postgres::open(address, settings.timeout.0).await?))
            }
            None => Database::Sqlite(Box::new(
                Sqlite::open(&file(settings, environment), &me).await?,
            )),
        };
        Ok(Self {
            database,
            me,
            lease: settings.lease.0,
        })
    }

    /// False if it would have to be made just to be found empty.
    pub(crate) fn exists(settings: &StoreSettings, environment: &Environment) -> bool {
        // A folder that cannot be entered may well hold one.
        let is_absent = |error: io::Error| {
            matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
        };
        settings.shared_url().is_some()
            || !file(settings, environment).metadata().is_err_and(is_absent)
    }

    /// Whether hosts on other machines may be using it.
    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.database, Database::Postgres(_))
    }

    pub async fn close(&self) {
        match &self.database {
            Database::Sqlite(sqlite) => sqlite.close().await,
            Database::Postgres(postgres) => postgres.close().await,
        }
    }

    /// A file beside a SQLite store that outlasts it, so that replacing a damaged store does not
    /// open a host which tokens had closed.
    pub(crate) fn token_marker(
        settings: &StoreSettings,
        environment: &Environment,
    ) -> Option<PathBuf> {
        let is_local = settings.shared_url().is_none();
        is_local.then(|| file(settings, environment).with_added_extension("had-tokens"))
    }
}

fn file(settings: &StoreSettings, environment: &Environment) -> PathBuf {
    match &settings.path {
        Some(path) => resolve_path(&environment.base_dir, path),
        None => environment.data_dir.join("pontoon.db"),
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the store of sessions failed: {error}"))
}

/// Milliseconds since 1970.
pub(crate) fn now() -> i64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn millis(length: Duration) -> i64 {
    length.as_millis().try_into().unwrap_or(i64::MAX)
}
