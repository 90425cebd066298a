//! A run's events as a stream of updates.

use std::convert::Infallible;
use std::sync::Arc;

use ::a2a::{
    Artifact, Part, Role, StreamResponse, TaskArtifactUpdateEvent, TaskState, TaskStatus,
    TaskStatusUpdateEvent,
};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use pontoon_engine::new_id;
use pontoon_engine::runs::{Run, text_of};
use pontoon_plugin_api::{Event, Result};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::call::OperationResult;
use super::legacy::Dialect;
use super::{A2aEndpoint, A2aFailure, task};
use crate::shared::progress::progress_line;

const QUEUE: usize = 16;

pub(super) type Update = Result<Value, A2aFailure>;
pub(super) type Updates = mpsc::Receiver<Update>;

/// Sends each update as one server-sent event, in the binding's envelope.
pub(super) fn respond(
    mut updates: Updates,
    wrap: impl Fn(Update) -> Value + Send + 'static,
) -> Response {
    let events = stream::poll_fn(move |cx| updates.poll_recv(cx)).map(move |update| {
        let event = match update {
            Ok(_) => sse::Event::default(),
            Err(_) => sse::Event::default().event("error"),
        };
        Ok::<_, Infallible>(event.data(wrap(update).to_string()))
    });
    // The Python client gives up after five silent seconds, unless it is told otherwise.
    let keep_alive = KeepAlive::new().interval(std::time::Duration::from_secs(2));
    Sse::new(events).keep_alive(keep_alive).into_response()
}

impl A2aEndpoint {
    /// The task as it was after the events `seen`, then what happens to it. A client that leaves
    /// ends the stream, not the run.
    pub(super) fn updates(
        &self,
        run: Run,
        dialect: Dialect,
        seen: &[Event],
        history: bool,
        admitted: Option<TaskTrackerToken>,
    ) -> OperationResult {
        let (out, updates) = mpsc::channel(QUEUE);
        let (endpoint, after) = (self.clone(), seen.len());
        let mut task_stream = TaskStream {
            run,
            dialect,
            sent_text: text_of(seen),
            out: out.clone(),
        };
        tokio::spawn(async move {
            let _admitted = admitted;
            tokio::select! {
                () = out.closed() => {}
                followed = task_stream.follow(&endpoint, after, history) => if let Err(error) = followed {
                    let _ = out.send(Err(error.into())).await;
                }
            }
        });
        OperationResult::Stream(updates)
    }
}

struct TaskStream {
    run: Run,
    dialect: Dialect,
    /// The answer as the client has it.
    sent_text: String,
    out: mpsc::Sender<Update>,
}

impl TaskStream {
    async fn follow(&mut self, endpoint: &A2aEndpoint, after: usize, history: bool) -> Result<()> {
        self.send(StreamResponse::Task(task::of(
            &self.run,
            &self.sent_text,
            history,
        )))
        .await;
        if self.run.state.has_ended() {
            self.status(task::status(&self.run)).await;
            return Ok(());
        }
        let (engine, id) = (&endpoint.app.engine, self.run.id.clone());
        let (sink, mut events) = mpsc::channel(QUEUE);
        let following = async {
            // The events end when this context is dropped.
            let cx = endpoint.cx.clone().with_sink(Arc::new(sink));
            match endpoint
                .app
                .stopping
                .run_until_cancelled(engine.follow(&cx, &id, after))
                .await
            {
                Some(ended) => ended,
                // The end of the last run is what lets a draining host stop.
                None => engine.run(&cx, &id).await,
            }
        };
        let forwarding = async {
            while let Some(event) = events.recv().await {
                self.forward(event).await;
            }
        };
        let (run, ()) = tokio::join!(following, forwarding);
        self.run = run?;
        if self.run.state.has_ended() {
            self.finish().await;
        }
        Ok(())
    }

    async fn forward(&mut self, event: Event) {
        if let Event::Text { text, .. } = &event {
            if !text.is_empty() {
                self.artifact(task::answer(text), !self.sent_text.is_empty(), false)
                    .await;
                self.sent_text += text;
            }
        } else if let Some(line) = progress_line(&event) {
            let message = task::message(&self.run, &new_id(), Role::Agent, Part::text(line));
            self.status(task::status_at(
                jiff::Timestamp::now(),
                TaskState::Working,
                Some(message),
            ))
            .await;
        }
    }

    async fn finish(&self) {
        // What an agent streams includes its asides, so its answer may have to replace that.
        let answer = &self.run.result.answer;
        // Over HTTP+JSON 0.3 the official JavaScript client loses `append`, so 0.3 always ends whole.
        let appends = self.dialect == Dialect::Current && !self.sent_text.is_empty();
        match answer.strip_prefix(&self.sent_text).filter(|_| appends) {
            Some(rest) => self.artifact(task::answer(rest), true, true).await,
            None if answer.is_empty() && self.sent_text.is_empty() => {}
            None => self.artifact(task::answer(answer), false, true).await,
        }
        if let Some(result) = task::data(&self.run) {
            self.artifact(result, false, true).await;
        }
        self.status(task::status(&self.run)).await;
    }

    async fn artifact(&self, artifact: Artifact, append: bool, is_last: bool) {
        self.send(StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
            task_id: self.run.id.clone(),
            context_id: self.run.session_id.clone(),
            artifact,
            append: Some(append),
            last_chunk: Some(is_last),
            metadata: None,
        }))
        .await;
    }

    async fn status(&self, status: TaskStatus) {
        self.send(StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
            task_id: self.run.id.clone(),
            context_id: self.run.session_id.clone(),
            status,
            metadata: task::metadata(&self.run),
        }))
        .await;
    }

    async fn send(&self, update: StreamResponse) {
        // A client that has left is noticed by the task that runs this.
        let _ = self.out.send(Ok(self.dialect.update(update))).await;
    }
}
