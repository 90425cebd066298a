//! Sums calls in memory, and writes them in batches, off the path of any request.
//!
//! Each process has rows of its own and writes their whole sums. So replicas never contend for a row,
//! and a write whose fate is unknown can be repeated.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pontoon_plugin_api::Result;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Budget, HOUR_MS, Key, Record, Sums, hour_of};
use crate::ask::cut;
use crate::engine::WeakEngine;
use crate::store::{Store, millis, now};
use crate::{Engine, lock};

/// How long calls are gathered for one write. Other replicas learn of them this much later.
const BATCH: Duration = Duration::from_millis(100);
/// A store that cannot be written is tried this often.
const RETRY: Duration = Duration::from_secs(5);
/// How long a call may take to notice that the host stops.
const LAST_CALLS: Duration = Duration::from_millis(500);
/// How long the last write may hold up the end of a server. A command waits a fifth of that.
const LAST_WRITE: Duration = Duration::from_secs(5);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);
/// It is reached only while the store is away for long.
const MOST_ROWS_IN_MEMORY: usize = 50_000;
const NAME_CHARS: usize = 200;

#[derive(Default)]
pub(crate) struct Ledger {
    rows: Mutex<HashMap<Key, Row>>,
    /// By caller, for those who have any.
    pub(super) budgets: Mutex<HashMap<String, Vec<Budget>>>,
    news: Arc<Notify>,
    writer: tokio::sync::Mutex<Writer>,
    /// The calls in progress, which end when `closing` is cancelled.
    pub calls: TaskTracker,
    pub closing: CancellationToken,
    stop: CancellationToken,
}

#[derive(Default)]
struct Row {
    sums: Sums,
    /// How many of its calls the store has.
    written: i64,
}

#[derive(Default)]
struct Writer {
    pruned_at: Option<Instant>,
    is_failing: bool,
}

impl Ledger {
    /// A caller's sums in memory from an hour on, and the first hour that memory has in full.
    pub(super) fn in_memory(&self, caller: &str, since: i64) -> (Sums, i64) {
        let (rows, mut sums, mut first) = (lock(&self.rows), Sums::default(), i64::MAX);
        for (key, row) in rows
            .iter()
            .filter(|(key, _)| key.caller == caller && key.hour >= since)
        {
            sums += row.sums;
            first = first.min(key.hour);
        }
        (sums, first)
    }

    fn changed(&self) -> Vec<(Key, Sums)> {
        let rows = lock(&self.rows);
        let changed = rows.iter().filter(|(_, row)| row.written < row.sums.calls);
        changed.map(|(key, row)| (key.clone(), row.sums)).collect()
    }

    /// Forgets past hours once all is written. The last one stays, in case the clock is set back.
    fn mark_written(&self, batch: &[(Key, Sums)]) {
        let mut rows = lock(&self.rows);
        for (key, sums) in batch {
            if let Some(row) = rows.get_mut(key) {
                row.written = sums.calls;
            }
        }
        let oldest = hour_of(now()) - HOUR_MS;
        rows.retain(|key, row| key.hour >= oldest || row.written < row.sums.calls);
    }
}

impl Engine {
    pub(crate) fn record(&self, record: Record<'_>) {
        let (ledger, sums) = (&self.0.ledger, Sums::of(&record));
        self.count_usage(record.adapter, &sums);
        let outcome = record
            .failure
            .and_then(|kind| serde_json::to_value(kind).ok());
        // PostgreSQL refuses a NUL, and would refuse every later batch with it.
        let plain = |text: &str| cut(text, NAME_CHARS).replace(char::is_control, " ");
        let key = Key {
            hour: hour_of(now()),
            caller: plain(record.caller),
            kind: record.kind.name(),
            adapter: plain(record.adapter),
            name: plain(record.name),
            outcome: outcome
                .as_ref()
                .and_then(|it| it.as_str())
                .unwrap_or("ok")
                .into(),
        };
        let mut rows = lock(&ledger.rows);
        if rows.len() < MOST_ROWS_IN_MEMORY || rows.contains_key(&key) {
            rows.entry(key).or_default().sums += sums;
        }
        ledger.news.notify_one();
    }

    pub(crate) fn start_ledger(&self) {
        let ledger = &self.0.ledger;
        let writing = keep_writing(self.weak(), ledger.news.clone());
        tokio::spawn(ledger.stop.clone().run_until_cancelled_owned(writing));
    }

    pub(crate) async fn close_ledger(&self) {
        let ledger = &self.0.ledger;
        if ledger.closing.is_cancelled() {
            return;
        }
        ledger.closing.cancel();
        ledger.calls.close();
        let _ = tokio::time::timeout(LAST_CALLS, ledger.calls.wait()).await;
        let wait = if self.environment().serving {
            LAST_WRITE
        } else {
            LAST_WRITE / 5
        };
        if tokio::time::timeout(wait, self.write_ledger())
            .await
            .is_err()
        {
            tracing::warn!("the latest usage was not recorded, since the store did not answer");
        }
        ledger.stop.cancel();
    }

    /// False if the store could not take it.
    async fn write_ledger(&self) -> bool {
        let mut writer = self.0.ledger.writer.lock().await;
        let written = self.write_batch(&mut writer).await;
        match &written {
            Err(error) if !writer.is_failing => tracing::warn!("usage cannot be recorded: {error}"),
            Ok(()) if writer.is_failing => tracing::info!("usage is recorded again"),
            _ => {}
        }
        writer.is_failing = written.is_err();
        written.is_ok()
    }

    async fn write_batch(&self, writer: &mut Writer) -> Result<()> {
        let batch = self.0.ledger.changed();
        if batch.is_empty() {
            return Ok(());
        }
        if !self.has_store() {
            Store::check_creatable(&self.settings().store, self.environment())?;
        }
        let store = self.open_store().await?;
        store.put_usage(&batch).await?;
        self.0.ledger.mark_written(&batch);
        if writer.pruned_at.is_none_or(|at| at.elapsed() > PRUNE_EVERY) {
            let oldest = now().saturating_sub(millis(self.settings().usage.keep.0));
            // Counting the rows would take longer than a quick command does.
            let counts = self.environment().serving || rand::random_ratio(1, 100);
            store.prune_usage(hour_of(oldest), counts).await?;
            writer.pruned_at = Some(Instant::now());
        }
        Ok(())
    }
}

async fn keep_writing(engine: WeakEngine, news: Arc<Notify>) {
    loop {
        news.notified().await;
        let Some(engine) = engine.after(BATCH).await else {
            return;
        };
        let is_written = engine.write_ledger().await;
        drop(engine);
        if !is_written {
            tokio::time::sleep(RETRY).await;
            news.notify_one();
        }
    }
}
