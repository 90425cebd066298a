//! Starts a run and sees it through: its turn, its events, its cancellation and its record.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use pontoon_plugin_api::prelude::*;
use tokio::sync::{mpsc, watch};
use tracing::Instrument;

use super::{AGENT, Own, POLL, Run, RunResult, RunState, outage};
use crate::store::{Store, millis, now};
use crate::{Engine, lock, new_id};

/// How far back a task is looked for.
const MOST_FAILURES: u32 = 200;
const END_RUN_TIMEOUT: Duration = Duration::from_secs(10);
const EVENT_QUEUE: usize = 256;
const LONGEST_SESSION_ID: usize = 200;

/// What to record about a run before it starts.
pub struct Job {
    pub kind: &'static str,
    /// The agent that was asked for by name, or empty.
    pub target: String,
    pub prompt: String,
    pub session: SessionChoice,
}

#[derive(Debug, Clone, Default)]
pub enum SessionChoice {
    #[default]
    New,
    /// One from an earlier reply. An unknown one is an error, so a follow-up never loses its past in silence.
    Continue(String),
    /// One that the client names itself, new or not.
    Named(String),
}

impl Engine {
    /// Records a run and returns at once. `work` is called when the run's turn comes, with the
    /// session's latest completed runs, oldest first. An agent's run also gets those of agents that
    /// stopped early.
    ///
    /// The run takes its caller and rights from `cx`, but not its deadline, listener or cancellation.
    /// When its context is cancelled, `work` must return soon.
    pub async fn start_job<F>(
        &self,
        cx: &Context,
        job: Job,
        work: impl FnOnce(Context, Vec<Run>) -> F + Send + 'static,
    ) -> Result<Run>
    where
        F: Future<Output = RunResult> + Send + 'static,
    {
        self.start_job_in(cx, job, String::new(), work).await
    }

    pub(crate) async fn start_job_in<F>(
        &self,
        cx: &Context,
        job: Job,
        workspace: String,
        work: impl FnOnce(Context, Vec<Run>) -> F + Send + 'static,
    ) -> Result<Run>
    where
        F: Future<Output = RunResult> + Send + 'static,
    {
        self.check_capacity()?;
        let store = self.store().await?.clone();
        let run = Run {
            id: new_id(),
            session_id: self.choose_session(cx, job.session).await?,
            kind: job.kind.into(),
            target: job.target,
            state: RunState::Queued,
            prompt: job.prompt,
            position: 0,
            created_ms: now(),
            updated_ms: now(),
            result: RunResult {
                workspace,
                ..RunResult::default()
            },
        };
        let call = Call::clone(cx).run_id(&run.id);
        let cx = Context::new(call);
        let execution = Execution {
            engine: self.clone(),
            store,
            cx,
            run: run.clone(),
            news: watch::Sender::new(()),
            has_lost_lease: AtomicBool::new(false),
        };
        let (recorded, is_recorded) = tokio::sync::oneshot::channel();
        let span = tracing::info_span!("run", kind = job.kind, run_id = run.id);
        // All in the task, so that a caller who leaves now cannot leave a row that nobody finishes.
        self.0
            .runs
            .tasks
            .spawn(execution.execute(recorded, work).instrument(span));
        is_recorded.await.map_err(Error::failed)??;
        Ok(run)
    }

    fn check_capacity(&self) -> Result<()> {
        let settings = self.settings();
        if self.0.runs.tasks.is_closed() {
            return Err(
                Error::unavailable("Pontoon is shutting down, and takes no new work").not_started(),
            );
        }
        if self.0.runs.tasks.len()
            >= settings
                .agents
                .max_concurrent
                .saturating_add(settings.limits.waiting_runs)
        {
            return Err(crate::dispatch::busy(settings.limits.waiting_runs));
        }
        Ok(())
    }

    async fn choose_session(&self, cx: &Context, choice: SessionChoice) -> Result<String> {
        match choice {
            SessionChoice::New => Ok(new_id()),
            SessionChoice::Continue(id) => self.session(cx, &id, 1).await.map(|_| id),
            SessionChoice::Named(id) if (1..=LONGEST_SESSION_ID).contains(&id.len()) => Ok(id),
            SessionChoice::Named(_) => Err(Error::invalid(format!(
                "a session id has 1 to {LONGEST_SESSION_ID} bytes"
            ))),
        }
    }
}

struct Execution {
    engine: Engine,
    store: Arc<Store>,
    cx: Context,
    run: Run,
    news: watch::Sender<()>,
    has_lost_lease: AtomicBool,
}

impl Execution {
    async fn execute<F: Future<Output = RunResult>>(
        self,
        recorded: tokio::sync::oneshot::Sender<Result<()>>,
        work: impl FnOnce(Context, Vec<Run>) -> F,
    ) {
        let (runs, id) = (&self.engine.0.runs, &self.run.id);
        let leased_until = Instant::now() + self.store.lease();
        if let Err(error) = self.store.insert(&self.cx.caller, &self.run).await {
            let _ = recorded.send(Err(error));
            return;
        }
        lock(&runs.own).insert(
            id.clone(),
            Own {
                cx: self.cx.clone(),
                news: self.news.clone(),
            },
        );
        let _ = recorded.send(Ok(()));

        let started = Instant::now();
        let mut result = tokio::select! {
            result = self.work(work) => result,
            never = self.watch_for_cancel(leased_until) => never,
        };
        result.elapsed_ms = millis(started.elapsed());
        let state = match result.error.as_mut() {
            None => RunState::Completed,
            Some(error) if error.kind == ErrorKind::Cancelled && runs.stop.is_cancelled() => {
                *error = Error::unavailable("Pontoon was stopped during the run")
                    .hint("send the prompt again");
                RunState::Interrupted
            }
            Some(error)
                if error.kind == ErrorKind::Cancelled && self.has_lost_lease.load(SeqCst) =>
            {
                *error = Error::unavailable(
                    "its host was out of touch with the store for longer than `store.lease`",
                )
                .hint("send the prompt again");
                RunState::Interrupted
            }
            Some(error) if error.kind == ErrorKind::Cancelled => RunState::Cancelled,
            Some(_) => RunState::Failed,
        };
        // An unfinished row would hold up its session for as long as this process lives.
        while let Err(error) = self.store.advance(id, state, Some(&result)).await {
            tracing::error!("the end of run {id} is not recorded yet: {error}");
            if runs
                .stop
                .run_until_cancelled(tokio::time::sleep(POLL * 10))
                .await
                .is_none()
            {
                break;
            }
        }
        lock(&runs.own).remove(id);
        self.news.send_replace(());
    }

    async fn work<F: Future<Output = RunResult>>(
        &self,
        work: impl FnOnce(Context, Vec<Run>) -> F,
    ) -> RunResult {
        let earlier = match self.cx.guard(self.take_turn()).await {
            Ok(earlier) => earlier,
            Err(error) => {
                return RunResult {
                    error: Some(error),
                    ..RunResult::default()
                };
            }
        };
        let (sink, events) = mpsc::channel(EVENT_QUEUE);
        let over = tokio_util::sync::CancellationToken::new();
        let working = async {
            let _over = over.drop_guard_ref();
            work(self.cx.clone().with_sink(Arc::new(sink)), earlier).await
        };
        let (mut result, text) = tokio::join!(working, self.record(events, &over));
        if result.error.is_some() && result.answer.is_empty() {
            result.answer = text;
        }
        // A context of its own, since the run's may be cancelled.
        let cx = Context::new(Call::clone(&self.cx)).with_timeout(END_RUN_TIMEOUT);
        self.engine.end_run(&cx).await;
        result
    }

    async fn take_turn(&self) -> Result<Vec<Run>> {
        let (store, id, timeout) = (&self.store, &self.run.id, outage::tolerated(&self.store));
        while !outage::retry(timeout, || store.is_next(id)).await? {
            tokio::time::sleep(POLL).await;
        }
        // Its client may have been told that it was interrupted, and have sent it again.
        if !outage::retry(timeout, || store.advance(id, RunState::Running, None)).await? {
            return Err(Error::unavailable("the run was ended before its turn came"));
        }
        self.news.send_replace(());
        let exchanges = self.engine.settings().sessions.history_messages / 2;
        // One of those may have been killed, with its changes not yet noted.
        if self.run.kind == AGENT {
            self.engine.recover_workspaces().await;
        }
        let latest = async |most| {
            outage::retry(timeout, || {
                store.earlier_runs(&self.cx.caller, &self.run, most)
            })
            .await
        };
        let mut earlier = latest(exchanges.max(1)).await?;
        // The task is in the first of a row of failures.
        if earlier.len() >= exchanges as usize && earlier.iter().all(|it| it.result.error.is_some())
        {
            earlier = latest(exchanges.max(MOST_FAILURES)).await?;
        }
        Ok(earlier.into_iter().rev().collect())
    }

    /// Stores events until the work is over, and returns their text.
    async fn record(
        &self,
        mut events: mpsc::Receiver<Event>,
        over: &tokio_util::sync::CancellationToken,
    ) -> String {
        let (mut text, mut batch, mut stored) = (String::new(), Vec::new(), 0);
        let mut bytes_left = self.engine.settings().limits.reply_bytes;
        let mut is_storing = true;
        loop {
            // A plugin may keep a clone of the context, so the channel need not close by itself.
            let received = tokio::select! {
                biased;
                received = events.recv_many(&mut batch, EVENT_QUEUE) => received,
                () = over.cancelled() => 0,
            };
            if received == 0 {
                return text;
            }
            for event in merged(batch.drain(..)) {
                bytes_left = bytes_left
                    .saturating_sub(serde_json::to_string(&event).map_or(0, |json| json.len()));
                if bytes_left == 0 {
                    break;
                }
                text += &super::text_of(std::slice::from_ref(&event));
                if is_storing {
                    stored += 1;
                    is_storing = self.append(stored, &event).await;
                }
            }
            self.news.send_replace(());
        }
    }

    /// False if it cannot be stored. Then no later one may be, or followers would read on over a gap.
    async fn append(&self, number: i64, event: &Event) -> bool {
        let attempt = || self.store.append(&self.run.id, number, event);
        let mut outcome = attempt().await;
        if outcome.is_err() {
            let again = outage::retry(outage::tolerated(&self.store), attempt);
            outcome = self.cx.guard(again).await;
        }
        if let Err(error) = &outcome {
            tracing::warn!("no more events of run {} are stored: {error}", self.run.id);
        }
        outcome.is_ok()
    }

    async fn watch_for_cancel<T>(&self, leased_until: Instant) -> T {
        let stop = &self.engine.0.runs.stop;
        stop.run_until_cancelled(self.keep_lease(leased_until))
            .await;
        self.cx.cancel();
        std::future::pending().await
    }

    /// Returns when the run is no longer wanted, or when other hosts may take it for dead.
    async fn keep_lease(&self, mut until: Instant) {
        loop {
            tokio::time::sleep(POLL).await;
            let (asked, beat) = (Instant::now(), self.store.heartbeat(&self.run.id));
            let beat = match self.store.is_shared() {
                true if asked >= until => None,
                true => tokio::time::timeout_at(until.into(), beat).await.ok(),
                false => Some(beat.await),
            };
            match beat {
                Some(Ok(Some(remaining))) => until = asked + remaining,
                Some(Ok(None)) => return,
                Some(Err(_)) => {}
                None => {
                    tracing::warn!("run {} is stopped: its lease ran out", self.run.id);
                    self.has_lost_lease.store(true, SeqCst);
                    return;
                }
            }
        }
    }
}

/// Joins neighbouring pieces of text, so that a fast stream does not cost a row for each token.
fn merged(events: impl Iterator<Item = Event>) -> Vec<Event> {
    let mut merged = Vec::new();
    for event in events {
        match (merged.last_mut(), event) {
            (Some(Event::Text { text, .. }), Event::Text { text: more, .. }) => *text += &more,
            (_, event) => merged.push(event),
        }
    }
    merged
}
