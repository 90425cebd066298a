//! Carries out an agent's run: where it works, what it is told, and who takes over from it.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pontoon_plugin_api::Sink;
use pontoon_plugin_api::prelude::*;

use super::policy::{self, history};
use super::{AgentCandidates, AgentRequest, access};
use crate::router::{PassedOver, Routed};
use crate::runs::{Run, RunResult, Tally};
use crate::secrets::redact_error;
use crate::workspace::{ChangeStatus, Instructions, Repository, Workplace, blocking, unrecorded};
use crate::{Engine, Instance, Kind, lock};

const TAKE_OVER: &str = "The agent before you reached its usage limit. Finish the task that it was given. \
    What it changed is in the workspace already.";

/// Passes events on, and keeps count of them.
struct Tallying {
    cx: Context,
    tally: Mutex<Tally>,
}

#[async_trait]
impl Sink for Tallying {
    async fn emit(&self, event: Event) {
        lock(&self.tally).add(&event);
        self.cx.emit(event).await;
    }
}

impl Engine {
    pub(super) async fn run_request(
        &self,
        cx: &Context,
        request: &AgentRequest,
        earlier: &[Run],
        result: &mut RunResult,
    ) -> Result<()> {
        let (started, limit) = (Instant::now(), request.timeout.unwrap_or(Duration::MAX));
        let cx = &cx.clone().with_timeout(limit);
        let mut candidates = cx.guard(self.candidates(cx, request)).await?;
        result.warnings = self.idle_exclusions(cx, request);
        let mut task = Task::new(&request.prompt)
            .history(history(earlier, &self.settings().sessions))
            .model(&request.model)
            .options(request.options.clone());
        let mut place = Workplace::at(&result.workspace);
        if candidates.pool.iter().any(|it| !it.is_tools_only()) {
            let repository = self.repository(&result.workspace).await;
            task.instructions =
                instructions(repository.as_ref().ok().and_then(Option::as_ref), result).await?;
            let was_isolated = earlier.last().is_some_and(|it| it.result.isolated);
            place = self
                .workplace(cx, request, (repository, was_isolated), &candidates, result)
                .await?;
        }
        task.workspace.clone_from(&place.folder);
        if result.isolated {
            candidates.pool.retain(|it| !it.is_tools_only());
            task.instructions += &format!(
                "\nYou work in {}, a copy of {}. Change only the copy. It lacks the files that Git ignores.",
                place.folder, result.workspace
            );
        }
        let ended = self
            .take_turns(
                cx,
                request,
                (task, earlier.last(), started),
                &place,
                candidates,
                result,
            )
            .await;
        result.changes = self.leave(&cx.run_id, place, &mut result.warnings).await;
        ended
    }

    async fn workplace(
        &self,
        cx: &Context,
        request: &AgentRequest,
        (repository, was_isolated): (Result<Option<Repository>>, bool),
        candidates: &AgentCandidates,
        result: &mut RunResult,
    ) -> Result<Workplace> {
        let (session, workspace) = (self.own_run(cx).await?.session_id, &result.workspace);
        let has_worktree =
            matches!(&repository, Ok(Some(it)) if self.has_worktree(cx, &session, it));
        result.isolated = request.isolate.unwrap_or(was_isolated || has_worktree);
        if result.isolated {
            if request.isolate.is_some() && !candidates.writes_files() {
                let cure = match cx.rights.read_only_agents {
                    true => "a token with the scope `write`",
                    false => "`agents.access = \"write\"`",
                };
                result
                    .warnings
                    .push(format!("the agent may only read; {cure} lets it write"));
            }
            let repository = repository?.ok_or_else(|| cannot_isolate(workspace))?;
            return self.isolate(cx, &session, workspace, repository).await;
        }
        if !candidates.writes_files() {
            return Ok(Workplace::at(workspace));
        }
        result
            .warnings
            .extend(repository.as_ref().err().map(unrecorded));
        self.enter(
            cx,
            workspace,
            repository.ok().flatten(),
            &mut result.warnings,
        )
        .await
    }

    /// Gives the task to an agent, and in isolation to the next when that one's usage limit stops it.
    async fn take_turns(
        &self,
        cx: &Context,
        request: &AgentRequest,
        (mut task, mut last, started): (Task, Option<&Run>, Instant),
        place: &Workplace,
        mut candidates: AgentCandidates,
        result: &mut RunResult,
    ) -> Result<()> {
        let (settings, asked_limit) = (self.settings(), request.timeout.unwrap_or(Duration::MAX));
        let events = Arc::new(Tallying {
            cx: cx.clone(),
            tally: Mutex::default(),
        });
        let cx = cx.clone().with_sink(events.clone());
        let outcome = loop {
            let for_agent = |instance: &Instance| {
                // An agent's own record lacks whatever another has said since, and belongs to one folder.
                let own = last.map(|run| &run.result).filter(|last| {
                    (&last.agent, &last.workspace, last.isolated)
                        == (&instance.name, &result.workspace, result.isolated)
                });
                // Nor does it know that its files are gone.
                let status = own.and_then(|it| Some(it.changes.as_ref()?.status));
                let own = own.filter(|_| status != Some(ChangeStatus::Discarded));
                let task = task
                    .clone()
                    .access(access(&cx, request, instance, &settings));
                task.resume(own.map_or("", |last| &last.resume))
            };
            let Routed {
                result: outcome,
                route,
            } = self.run_agent(&cx, &candidates, for_agent).await;
            lock(&events.tally).clone().fill(result);
            result.route = route;
            let error = match outcome {
                Err(error) if result.isolated && error.kind == ErrorKind::RateLimited => error,
                outcome => break outcome,
            };
            let Some(rest) = self.successors(&candidates, result) else {
                break Err(error);
            };
            let partial = lock(&events.tally).text.clone();
            let so_far = RunResult {
                answer: partial,
                error: Some(error),
                ..result.clone()
            };
            let account = policy::account(&so_far, place.changes_so_far().await.as_ref());
            // The next agent may not know a model of that name.
            task.model.clear();
            let asked = std::mem::replace(&mut task.prompt, TAKE_OVER.into());
            task.history.push(Message::new(Role::User, asked));
            task.history.push(Message::new(Role::Assistant, account));
            result.warnings.push(format!(
                "`{}` reached its usage limit, so another agent took over",
                result.agent
            ));
            (candidates, last) = (rest, None);
        };
        let chosen = candidates
            .pool
            .iter()
            .find(|it| Some(&it.name) == result.route.chosen.as_ref());
        if let Some(chosen) = chosen {
            result.agent = chosen.name.clone();
            result.access = access(&cx, request, chosen, &settings);
        }
        result.route.passed_over.extend(candidates.left_out);
        let limit = chosen.map(|it| it.timeout(Kind::Agent, &settings).min(asked_limit));
        let outcome = outcome.map_err(|error| match limit {
            Some(limit) if error.kind == ErrorKind::TimedOut && started.elapsed() >= limit => {
                out_of_time(&result.agent, limit, limit == asked_limit)
            }
            _ => error,
        })?;
        (result.answer, result.resume, result.data) =
            (outcome.answer, outcome.resume, outcome.data);
        result.usage = lock(&events.tally).earlier_usage;
        result.usage += outcome.usage;
        result.warnings.extend(outcome.warnings);
        outcome.error.map(redact_error).map_or(Ok(()), Err)
    }

    /// The candidates without the agent that has stopped. None if it was named, or no other is able.
    fn successors(
        &self,
        candidates: &AgentCandidates,
        result: &RunResult,
    ) -> Option<AgentCandidates> {
        let stopped = result
            .route
            .chosen
            .as_ref()
            .filter(|_| candidates.route.named.is_none())?;
        let mut rest = candidates.clone();
        rest.pool.retain(|it| it.name != *stopped);
        rest.left_out.push(PassedOver {
            name: stopped.clone(),
            reason: "it reached its usage limit".into(),
        });
        let next = self.explain(Kind::Agent, &rest.pool, &rest.route);
        next.result.is_ok().then_some(rest)
    }
}

/// From the user's own folder, since Git may ignore them, and a worktree then lacks them.
async fn instructions(repository: Option<&Repository>, result: &mut RunResult) -> Result<String> {
    let workspace = Path::new(&result.workspace).to_owned();
    let top = repository.map_or(&workspace, |it| &it.scope).clone();
    let read = blocking(move || Ok(Instructions::read(&top, &workspace))).await?;
    result.warnings.extend(read.warnings);
    Ok(match read.text.as_str() {
        "" => String::new(),
        files => format!(
            "The project's own instructions, of which the later ones are the more specific:\n\n{files}"
        ),
    })
}

pub(super) fn cannot_isolate(workspace: &str) -> Error {
    Error::invalid(format!(
        "{workspace} is not in a Git repository, so no agent can write there in isolation"
    ))
    .hint("run `git init` there, or have one agent work in place")
}

fn out_of_time(agent: &str, limit: Duration, was_asked_for: bool) -> Error {
    let message = format!("`{agent}` did not finish within {} s", limit.as_secs_f64());
    Error::new(ErrorKind::TimedOut, message).hint(if was_asked_for {
        "ask for less, or allow more time"
    } else {
        "ask for less, or raise `agents.timeout` or the adapter's `timeout`"
    })
}
