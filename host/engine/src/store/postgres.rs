//! The store on a PostgreSQL server, which may go away and come back at any time.
//!
//! The connections are kept here, and not in sqlx's pool. That waits without limit for a connection
//! that has gone silent, and so fills up in a failover; it also reports a refusal as a timeout.
//!
//! Every statement runs in a transaction, and nothing outlasts one. So a pooler such as PgBouncer
//! may give each transaction another connection.

use std::io::{self, ErrorKind};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use pontoon_plugin_api::{Error, Result};
use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::{Column, ConnectOptions, Connection, Executor, PgConnection, Row as _};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::statement::{Row, Statement, Value, Visitor};
use super::url::Address;
use super::{failed, schema};
use crate::lock;
use crate::secrets::redact_error;

const CONNECTIONS: usize = 8;
/// Includes the wait for another host that is migrating.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(300);

/// For one statement. A host that stops before it commits must not hold up the others for long.
pub(super) const BEGIN_BRIEFLY: &str =
    "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'";
/// PgBouncer gives all its errors the code of a lost connection. These are about its settings or ours.
const POOLER_REFUSALS: [&str; 6] = [
    "authentication failed",
    "no such ",
    "not allowed in statement pooling",
    "unsupported startup parameter",
    "SSL required",
    "login rejected",
];

const CLOCK: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
const COUNTER: &str = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY";

pub(super) struct Postgres {
    options: PgConnectOptions,
    /// How long the server may be silent.
    timeout: Duration,
    connect_timeout: Duration,
    idle: Mutex<Vec<PgConnection>>,
    permits: Semaphore,
    last_outage: Mutex<Option<Instant>>,
}

/// A connection in use. Unless it commits it is closed, which also ends its transaction.
pub(super) struct Held<'a> {
    server: &'a Postgres,
    connection: PgConnection,
    _permit: SemaphorePermit<'a>,
}

impl Postgres {
    pub async fn open(address: Address, timeout: Duration) -> Result<Self> {
        let (options, connect_timeout) = (address.options, address.connect_timeout);
        let connect_timeout = connect_timeout.unwrap_or(timeout);
        let mut connection = within(connect_timeout, options.connect())
            .await
            .map_err(|error| cannot_open(&error))?;
        within(MIGRATION_TIMEOUT, migrate(&mut connection))
            .await
            .map_err(|error| cannot_open(&error))?
            .map_err(|error| match error {
                MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => {
                    cannot_open(&error)
                }
                _ => Error::failed(
                    "a later Pontoon, or another program, has written to the database of `store.url`",
                )
                .hint("upgrade Pontoon, or give it a database of its own"),
            })?;
        Ok(Self {
            options,
            timeout,
            connect_timeout,
            idle: Mutex::new(vec![connection]),
            permits: Semaphore::new(CONNECTIONS),
            last_outage: Mutex::default(),
        })
    }

    /// A connection on which `begin` has started a transaction.
    pub async fn begin(&self, begin: &'static str) -> Result<Held<'_>> {
        let (permit, idle) = self
            .ask(async {
                let permit = self.permits.acquire().await;
                let permit = permit.map_err(|_| sqlx::Error::PoolClosed)?;
                Ok((permit, self.begin_on_idle(begin).await))
            })
            .await?;
        let connection = match idle {
            Some(connection) => connection,
            None => {
                let connected = within(self.connect_timeout, self.options.connect()).await;
                let mut connection = connected.map_err(|error| self.failed(&error))?;
                self.ask(connection.execute(begin)).await?;
                connection
            }
        };
        Ok(Held {
            server: self,
            connection,
            _permit: permit,
        })
    }

    /// Whether this process has failed to reach the server within the last `span`.
    pub fn was_away_within(&self, span: Duration) -> bool {
        lock(&self.last_outage).is_some_and(|at| at.elapsed() < span)
    }

    pub async fn close(&self) {
        self.permits.close();
        let idle = std::mem::take(&mut *lock(&self.idle));
        let closing = idle.into_iter().map(|it| within(self.timeout, it.close()));
        futures_util::future::join_all(closing).await;
    }

    async fn begin_on_idle(&self, begin: &'static str) -> Option<PgConnection> {
        loop {
            let mut connection = lock(&self.idle).pop()?;
            // The server may have closed it meanwhile.
            if connection.execute(begin).await.is_ok() {
                return Some(connection);
            }
        }
    }

    async fn ask<T>(&self, work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        let outcome = within(self.timeout, work).await;
        outcome.map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &sqlx::Error) -> Error {
        // The others lead to the same server, which may be silent, or a standby by now.
        lock(&self.idle).clear();
        if is_outage(error) {
            *lock(&self.last_outage) = Some(Instant::now());
        }
        redact_error(failed(cause(error)))
    }
}

/// Hosts take turns by a lock that ends with its transaction. sqlx's own lasts for a session, which
/// behind a pooler is not this host's.
async fn migrate(connection: &mut PgConnection) -> sqlx::Result<Result<(), MigrateError>> {
    let mut transaction = connection.begin().await?;
    let wait = "SELECT pg_advisory_xact_lock(hashtext('pontoon migrations'))";
    transaction.execute(wait).await?;
    let mut migrator = schema::migrator(COUNTER);
    migrator.set_locking(false);
    // The future of `run` is not `Send` when it is given a single connection.
    let migrated = migrator.run_direct(None, &mut *transaction, false).await;
    if migrated.is_ok() {
        transaction.commit().await?;
    }
    Ok(migrated)
}

impl Held<'_> {
    pub async fn visit(&mut self, statement: Statement, visitor: Visitor<'_>) -> Result<()> {
        let mut query = sqlx::query(statement.text(CLOCK)).persistent(false);
        for value in statement.values {
            query = match value {
                Value::Text(text) => query.bind(text.as_deref().map(escape)),
                Value::Number(number) => query.bind(number),
            };
        }
        let mut rows = query.fetch(&mut self.connection);
        while let Some(row) = self.server.ask(rows.try_next()).await? {
            visitor(read(&row).map_err(failed)?)?;
        }
        Ok(())
    }

    pub async fn commit(mut self) -> Result<()> {
        self.server.ask(self.connection.execute("COMMIT")).await?;
        lock(&self.server.idle).push(self.connection);
        Ok(())
    }
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let silence = |_| {
        let message = format!("no answer within {} s", limit.as_secs_f64());
        io::Error::new(ErrorKind::TimedOut, message)
    };
    tokio::time::timeout(limit, work).await.map_err(silence)?
}

/// Whether the same request may work later, with nothing mended.
fn is_outage(error: &sqlx::Error) -> bool {
    match error {
        // These are how a certificate fails: it is refused, or its file cannot be read.
        sqlx::Error::Io(error) => !matches!(
            error.kind(),
            ErrorKind::InvalidData | ErrorKind::PermissionDenied | ErrorKind::NotFound
        ),
        // The classes for a lost connection, a lack of resources, and a server that starts or stops.
        // 25P03 is a transaction that was left idle.
        sqlx::Error::Database(error) => {
            let (code, message) = (error.code().unwrap_or_default(), error.message());
            ["08", "53", "57", "25P03"]
                .iter()
                .any(|it| code.starts_with(it))
                && !POOLER_REFUSALS.iter().any(|it| message.contains(it))
        }
        // A server that dies during the handshake leaves it unfinished.
        sqlx::Error::Protocol(_) => true,
        _ => false,
    }
}

fn cause(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Io(error) => format!("PostgreSQL cannot be reached: {error}"),
        sqlx::Error::Database(error) => format!("PostgreSQL says: {}", error.message()),
        other => other.to_string(),
    }
}

fn cannot_open(error: &sqlx::Error) -> Error {
    let message = format!("the store of sessions cannot be opened: {}", cause(error));
    redact_error(match error {
        _ if is_outage(error) => {
            Error::unavailable(message).hint("start the server, or correct `store.url`")
        }
        sqlx::Error::Database(error) if error.message().contains("statement pooling") => {
            Error::failed(message).hint("set the pooler's mode to `transaction` or `session`")
        }
        sqlx::Error::Database(error) if error.message().contains("startup parameter") => {
            Error::failed(message).hint("a pooler does not pass that on; take it out of `store.url`")
        }
        _ if message.contains("SSL required") || message.contains("no encryption") => {
            Error::failed(message)
                .hint("the server may demand TLS; take `sslmode=disable` out of `store.url`")
        }
        _ if message.contains("CaUsedAsEndEntity") => Error::failed(message).hint(
            "the server's own certificate is marked as an authority's; make it with \
             `-addext basicConstraints=CA:FALSE`, or sign it with another",
        ),
        sqlx::Error::Database(_) => Error::failed(message)
            .hint("`store.url` must name a database that exists, its owner, and the password"),
        _ => Error::failed(message)
            .hint(
                "check `store.url`. Its `sslrootcert=/path/ca.pem` names the authority to trust; \
                 without that or `channel_binding=require`, `sslmode=require` waives the check of the certificate, \
                 and `sslmode=disable` waives TLS",
            ),
    })
}

fn read(row: &PgRow) -> sqlx::Result<Row> {
    let cells = row.columns().iter().map(|column| {
        let at = column.ordinal();
        let text = |text: Option<&str>| Value::Text(text.map(unescape));
        let small = |number: Option<i32>| Value::Number(number.map(i64::from));
        let value = row
            .try_get(at)
            .map(text)
            .or_else(|_| row.try_get(at).map(Value::Number))
            .or_else(|_| row.try_get(at).map(small))?;
        Ok((column.name().to_owned(), value))
    });
    cells.collect::<sqlx::Result<_>>().map(Row)
}

/// PostgreSQL's text cannot hold U+0000, which a prompt can.
fn escape(text: &str) -> String {
    text.replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0")
}

fn unescape(text: &str) -> String {
    text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}")
}
