//! Looking at runs and sessions, whichever process made them. A caller sees only its own.

use std::time::Duration;

use pontoon_plugin_api::prelude::*;

use super::{AGENT, POLL, Run, RunFilter, RunState, Session, Tally, outage};
use crate::store::{millis, now};
use crate::{Engine, lock};

/// How long a cancel waits for the run to show as ended.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(15);

impl Engine {
    /// The run that `cx` belongs to. It has been accepted, so it waits out an outage of the store.
    pub(crate) async fn own_run(&self, cx: &Context) -> Result<Run> {
        let timeout = outage::tolerated(self.store().await?);
        cx.guard(outage::retry(timeout, || self.run(cx, &cx.run_id)))
            .await
    }

    /// A run as it stands now.
    pub async fn run(&self, cx: &Context, id: &str) -> Result<Run> {
        let store = self.existing_store().await?;
        let store = store.ok_or_else(|| Error::not_found(format!("there is no run {id}")))?;
        let run = store.run(&cx.caller, id).await?;
        if run.state != RunState::Interrupted || run.kind != AGENT || run.result.changes.is_some() {
            return Ok(run);
        }
        self.recover_workspaces().await;
        store.run(&cx.caller, id).await
    }

    /// Gives a run that has not ended the agent, the tools and the usage that it has so far.
    pub async fn with_progress(&self, mut run: Run) -> Result<Run> {
        if !run.state.has_ended() {
            Tally::of(&self.store().await?.events(&run.id, 0).await?).fill(&mut run.result);
        }
        Ok(run)
    }

    /// A run, and its events after the first `after`. An ended run has no more to come.
    pub async fn run_events(
        &self,
        cx: &Context,
        id: &str,
        after: usize,
    ) -> Result<(Run, Vec<Event>)> {
        let run = self.run(cx, id).await?;
        Ok((run, self.store().await?.events(id, after).await?))
    }

    /// Emits a run's events after the first `after` to `cx`, and returns it once it has ended.
    /// Dropping the future leaves the run going.
    pub async fn follow(&self, cx: &Context, id: &str, mut after: usize) -> Result<Run> {
        let mut news = lock(&self.0.runs.own)
            .get(id)
            .map(|own| own.news.subscribe());
        let timeout = self
            .existing_store()
            .await?
            .map_or(Duration::ZERO, |it| outage::tolerated(it));
        loop {
            let (run, events) = outage::retry(timeout, || self.run_events(cx, id, after)).await?;
            after += events.len();
            for event in events {
                cx.emit(event).await;
            }
            if run.state.has_ended() {
                return Ok(run);
            }
            match &mut news {
                Some(own) => news = own.changed().await.ok().and(news),
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// Cancels a run and returns it, ended unless its owner is slow. One that had ended is unchanged.
    pub async fn cancel_run(&self, cx: &Context, id: &str) -> Result<Run> {
        if !self.run(cx, id).await?.state.has_ended() {
            self.store().await?.request_cancel(id).await?;
            if let Some(own) = lock(&self.0.runs.own).get(id) {
                own.cx.cancel();
            }
            let _ =
                tokio::time::timeout(CANCEL_TIMEOUT, self.follow(&cx.quiet(), id, usize::MAX / 2))
                    .await;
        }
        self.run(cx, id).await
    }

    /// A page of runs, newest first, and how many match in all.
    pub async fn runs(&self, cx: &Context, filter: &RunFilter) -> Result<(Vec<Run>, i64)> {
        match self.existing_store().await? {
            Some(store) => store.runs(&cx.caller, filter).await,
            None => Ok((Vec::new(), 0)),
        }
    }

    /// Most recently used first.
    pub async fn sessions(&self, cx: &Context, limit: u32) -> Result<Vec<Session>> {
        match self.existing_store().await? {
            Some(store) => store.sessions(&cx.caller, limit).await,
            None => Ok(Vec::new()),
        }
    }

    /// A session's latest runs, oldest first.
    pub async fn session(&self, cx: &Context, id: &str, limit: u32) -> Result<Vec<Run>> {
        let filter = RunFilter {
            session: Some(id.into()),
            limit,
            ..RunFilter::default()
        };
        let (runs, _) = self.runs(cx, &filter).await?;
        if runs.is_empty() {
            return Err(Error::not_found(format!("there is no session {id}"))
                .hint("it may have expired; leave the id out to start a new one"));
        }
        Ok(runs.into_iter().rev().collect())
    }

    pub async fn delete_session(&self, cx: &Context, id: &str) -> Result<()> {
        self.session(cx, id, 1).await?;
        self.store().await?.delete_session(&cx.caller, id).await?;
        self.remove_patches_of_deleted_runs().await
    }

    /// Deletes every caller's sessions that have been idle for `idle`, and counts them. Their
    /// unapplied [worktrees](Engine::worktrees) stay.
    pub async fn expire_sessions(&self, idle: Duration) -> Result<usize> {
        if !self.has_store() {
            return Ok(0);
        }
        self.recover_workspaces().await;
        let store = self.open_store().await?;
        let count = store.expire(now().saturating_sub(millis(idle))).await?;
        self.remove_patches_of_deleted_runs().await?;
        Ok(count)
    }

    /// The names of the callers that have sessions.
    pub async fn session_callers(&self) -> Result<Vec<String>> {
        match self.existing_store().await? {
            Some(store) => store.callers().await,
            None => Ok(Vec::new()),
        }
    }

    /// The number of all callers' sessions.
    pub async fn session_count(&self) -> Result<i64> {
        match self.existing_store().await? {
            Some(store) => store.session_count().await,
            None => Ok(0),
        }
    }
}
