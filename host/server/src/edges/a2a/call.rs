//! The operations, whichever version and binding asked for them.

use std::cmp::Reverse;

use ::a2a::{
    A2AError, CancelTaskRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse,
    SubscribeToTaskRequest, Task, error_code,
};
use pontoon_engine::runs::{Run, RunFilter, RunState, text_of};
use pontoon_plugin_api::{Error, ErrorKind};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::legacy::Dialect;
use super::stream::Updates;
use super::task::{self, AGENT};
use super::{A2aEndpoint, A2aFailure};
use crate::shared::questions::QUESTION;

const DEFAULT_PAGE: i32 = 50;
const LARGEST_PAGE: i32 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Send,
    Stream,
    Get,
    List,
    Cancel,
    Subscribe,
    Push,
    ExtendedCard,
}

/// In the client's dialect.
pub(super) enum OperationResult {
    Json(Value),
    Stream(Updates),
}

impl A2aEndpoint {
    pub(super) async fn call(
        &self,
        operation: Operation,
        dialect: Dialect,
        mut params: Value,
    ) -> Result<OperationResult, A2aFailure> {
        self.check()?;
        if dialect != Dialect::Current {
            dialect.upgrade(&mut params);
        }
        Ok(OperationResult::Json(match operation {
            Operation::Send | Operation::Stream => {
                let streams = operation == Operation::Stream;
                return self.send(parse(params)?, dialect, streams).await;
            }
            Operation::Subscribe => return self.subscribe(parse(params)?, dialect).await,
            Operation::Get => dialect.task(self.get(parse(params)?).await?),
            Operation::Cancel => dialect.task(self.cancel(parse(params)?).await?),
            Operation::List => match self.list(parse(params)?).await? {
                page if dialect == Dialect::Current => json!(page),
                page => page.tasks.into_iter().map(|it| dialect.task(it)).collect(),
            },
            Operation::Push => return Err(no_push()),
            Operation::ExtendedCard => {
                let message = "there is no extended card; the usual one says all";
                return Err(A2AError::unsupported_operation(message).into());
            }
        }))
    }

    fn kind(&self) -> &'static str {
        if self.agent.is_some() {
            AGENT
        } else {
            QUESTION
        }
    }

    /// A run of this endpoint. Without that check, the bridge would show agents' work to any caller.
    pub(super) async fn find(&self, id: &str) -> Result<Run, A2aFailure> {
        let is_own = |run: &Run| {
            run.kind == self.kind() && self.agent.as_ref().is_none_or(|it| *it == run.target)
        };
        match self.app.engine.run(&self.cx, id).await {
            Ok(run) if is_own(&run) => Ok(run),
            Err(error) if error.kind != ErrorKind::NotFound => Err(error.into()),
            _ => {
                let message = "there is no such task here; it may have expired";
                Err(A2AError::new(error_code::TASK_NOT_FOUND, message).into())
            }
        }
    }

    /// A run as a task, with the text that it has made so far.
    pub(super) async fn snapshot(&self, run: Run, history: bool) -> Result<Task, A2aFailure> {
        if run.state.has_ended() {
            return Ok(task::of(&run, "", history));
        }
        let (run, events) = self.app.engine.run_events(&self.cx, &run.id, 0).await?;
        Ok(task::of(&run, &text_of(&events), history))
    }

    async fn get(&self, request: GetTaskRequest) -> Result<Task, A2aFailure> {
        let history = wants_history(request.history_length)?;
        self.snapshot(self.find(&request.id).await?, history).await
    }

    async fn cancel(&self, request: CancelTaskRequest) -> Result<Task, A2aFailure> {
        let run = self.find(&request.id).await?;
        let run = self.app.engine.cancel_run(&self.cx, &run.id).await?;
        if run.state.has_ended() && run.state != RunState::Cancelled {
            return Err(A2AError::new(
                error_code::TASK_NOT_CANCELABLE,
                "the task has already ended",
            )
            .into());
        }
        self.snapshot(run, true).await
    }

    async fn subscribe(
        &self,
        request: SubscribeToTaskRequest,
        dialect: Dialect,
    ) -> Result<OperationResult, A2aFailure> {
        let run = self.find(&request.id).await?;
        // 1.0 refuses a task that has ended. But an interrupted one sent no last update, so a
        // client that resubscribes gets that update.
        if dialect == Dialect::Current
            && run.state.has_ended()
            && run.state != RunState::Interrupted
        {
            return Err(A2AError::unsupported_operation(
                "the task has already ended; get it instead",
            )
            .into());
        }
        let (run, events) = self.app.engine.run_events(&self.cx, &run.id, 0).await?;
        Ok(self.updates(run, dialect, &events, true, None))
    }

    async fn list(&self, request: ListTasksRequest) -> Result<ListTasksResponse, A2aFailure> {
        let history = wants_history(request.history_length)?;
        let page_size = request.page_size.unwrap_or(DEFAULT_PAGE);
        if !(1..=LARGEST_PAGE).contains(&page_size) {
            return Err(
                Error::invalid(format!("`pageSize` must be from 1 to {LARGEST_PAGE}")).into(),
            );
        }
        let token = request.page_token.filter(|it| !it.is_empty());
        let before = token.map(|it| it.parse()).transpose();
        let size = page_size.unsigned_abs();
        let mut filter = RunFilter {
            session: request.context_id.filter(|it| !it.is_empty()),
            kind: Some(self.kind().into()),
            target: self.agent.clone(),
            updated_since: request
                .status_timestamp_after
                .map(|it| it.timestamp_millis()),
            before: before.map_err(|_| {
                Error::invalid("`pageToken` is not a `nextPageToken` from this host")
            })?,
            // One more shows whether another page follows.
            limit: size + 1,
            ..RunFilter::default()
        };
        let (mut runs, mut total) = (Vec::new(), 0);
        for state in task::run_states(&request.status.unwrap_or_default()) {
            filter.state = *state;
            let (found, count) = self.app.engine.runs(&self.cx, &filter).await?;
            runs.extend(found);
            total += count;
        }
        runs.sort_by_key(|run| Reverse(run.position));
        let has_more = runs.len() > size as usize;
        runs.truncate(size as usize);
        let next = runs
            .last()
            .filter(|_| has_more)
            .map(|run| run.position.to_string());
        let mut tasks = Vec::new();
        for run in runs {
            tasks.push(match request.include_artifacts {
                Some(true) => self.snapshot(run, history).await?,
                _ => Task {
                    artifacts: None,
                    ..task::of(&run, "", history)
                },
            });
        }
        Ok(ListTasksResponse {
            tasks,
            next_page_token: next.unwrap_or_default(),
            page_size,
            total_size: total.try_into().unwrap_or(i32::MAX),
        })
    }
}

pub(super) fn parse<T: DeserializeOwned>(params: Value) -> Result<T, A2aFailure> {
    serde_json::from_value(params).map_err(|error| {
        A2AError::invalid_params(format!("the request does not fit A2A: {error}")).into()
    })
}

/// A task's history is its one message, so any length but 0 means all of it.
pub(super) fn wants_history(length: Option<i32>) -> Result<bool, A2aFailure> {
    match length {
        Some(..0) => Err(Error::invalid("`historyLength` must not be negative").into()),
        _ => Ok(length != Some(0)),
    }
}

pub(super) fn no_push() -> A2aFailure {
    let message = "push notifications are not sent; poll the task, or subscribe to it";
    A2AError::new(error_code::PUSH_NOTIFICATION_NOT_SUPPORTED, message).into()
}
