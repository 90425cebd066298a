//! Runs agents: which of them may take a request, where, and with what rights.

mod policy;
mod roster;
mod work;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use pontoon_plugin_api::method::RunAgent;
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::resolve_path;
use pontoon_plugin_api::schema;

pub use self::policy::history;
pub use self::roster::AgentStatus;
use crate::access::may_run;
use crate::dispatch::{Input, Invocation, Target};
use crate::router::{PassedOver, RouteRequest, Routed, Strategy};
use crate::runs::{AGENT, Job, Run, RunResult, SessionChoice};
use crate::secrets::redact_error;
use crate::{Engine, Instance, Kind, Settings, suggest};

/// Each needs the capability of its own name, unless the settings say otherwise.
const TASK_TYPES: [&str; 4] = ["general", "code_review", "architecture_review", "research"];

/// A request for an agent's work.
#[derive(Debug, Clone, Default)]
pub struct AgentRequest {
    pub prompt: String,
    /// This agent and no other.
    pub agent: Option<String>,
    pub strategy: Option<Strategy>,
    /// `general`, unless an agent is named.
    pub task_type: Option<String>,
    pub exclude: Vec<String>,
    pub workspace: Option<PathBuf>,
    /// The client's own folders. The first is the default workspace, and they are the allowed roots
    /// unless the settings name some.
    pub client_roots: Vec<PathBuf>,
    pub session: SessionChoice,
    /// Unset takes what the operator grants. More than that is refused.
    pub access: Option<Access>,
    pub model: String,
    pub options: Object,
    /// Whether to work in a copy of the workspace. Unset, it does as the session's last run did.
    pub isolate: Option<bool>,
    /// Can only shorten the operator's limit.
    pub timeout: Option<Duration>,
}

/// The agents that may take a request, and what the router is to be told.
#[derive(Clone)]
struct AgentCandidates {
    pool: Vec<Arc<Instance>>,
    route: RouteRequest,
    /// Agents that the router never sees.
    left_out: Vec<PassedOver>,
}

impl AgentCandidates {
    /// One that acts only through the host's tools changes a wiki, which has its own transactions.
    fn writes_files(&self) -> bool {
        let mut pool = self.pool.iter();
        pool.any(|it| !it.is_tools_only() && self.route.writers.contains(&it.name))
    }
}

pub fn task_types(settings: &Settings) -> Vec<&str> {
    let added = settings.routing.task_types.keys().map(String::as_str);
    TASK_TYPES
        .into_iter()
        .chain(added.filter(|name| !TASK_TYPES.contains(name)))
        .collect()
}

impl Engine {
    /// Starts an agent's run. What is wrong with the request is an error here, before anything is stored.
    pub async fn start_agent(&self, cx: &Context, request: AgentRequest) -> Result<Run> {
        let workspace = self.admit(cx, &request).await?;
        self.start_admitted(cx, request, workspace).await
    }

    /// Gives one task to each of several agents, in a session each. Those that may write do so in
    /// isolation. If one cannot be started, none is left running.
    pub async fn start_agents(
        &self,
        cx: &Context,
        request: AgentRequest,
        names: &[String],
    ) -> Result<Vec<Run>> {
        if let [] | [_] = names {
            let agent = names.first().cloned();
            return Ok(vec![
                self.start_agent(cx, AgentRequest { agent, ..request })
                    .await?,
            ]);
        }
        if !matches!(request.session, SessionChoice::New) {
            return Err(Error::invalid("a session goes on with one agent at a time")
                .hint("name one agent, or leave out the session"));
        }
        let mut admitted = Vec::new();
        for name in names {
            let mut own = AgentRequest {
                agent: Some(name.clone()),
                ..request.clone()
            };
            self.admit(cx, &own).await?;
            if self.candidates(cx, &own).await?.writes_files() {
                own.isolate = Some(true);
            }
            admitted.push((self.admit(cx, &own).await?, own));
        }
        let mut runs: Vec<Run> = Vec::new();
        for (workspace, own) in admitted {
            match self.start_admitted(cx, own, workspace).await {
                Ok(run) => runs.push(run),
                Err(error) => {
                    join_all(runs.iter().map(|run| self.cancel_run(cx, &run.id))).await;
                    return Err(error);
                }
            }
        }
        Ok(runs)
    }

    /// Checks a request, and returns its workspace.
    async fn admit(&self, cx: &Context, request: &AgentRequest) -> Result<String> {
        if !cx.rights.agents {
            return Err(agents_are_off());
        }
        if request.prompt.trim().is_empty() {
            return Err(Error::invalid("the prompt is empty"));
        }
        let catalog = self.catalog();
        let named = request.agent.as_ref();
        let named = named.filter(|name| may_run(&catalog, &cx.rights, name));
        let named = named.and_then(|name| catalog.instance(name));
        let gets_none = named.is_some_and(|it| is_kept_from_files(cx, it));
        if gets_none && request.workspace.is_some() {
            return Err(Error::denied(
                "a caller with limited sources cannot give this agent a workspace",
            )
            .hint("leave it out, or use a token that reaches every source"));
        }
        let needs_none = request.workspace.is_none() && named.is_some_and(|it| it.is_tools_only());
        let workspace = match self.workspace(cx, request).await {
            _ if gets_none => String::new(),
            Err(error) if needs_none && error.kind == ErrorKind::Denied => String::new(),
            workspace => workspace?,
        };
        self.explain_agent(cx, request).await?.result?;
        if request.isolate == Some(true) && self.repository(&workspace).await?.is_none() {
            return Err(work::cannot_isolate(&workspace));
        }
        Ok(workspace)
    }

    async fn start_admitted(
        &self,
        cx: &Context,
        request: AgentRequest,
        workspace: String,
    ) -> Result<Run> {
        let job = Job {
            kind: AGENT,
            target: request.agent.clone().unwrap_or_default(),
            prompt: request.prompt.clone(),
            session: request.session.clone(),
        };
        let engine = self.clone();
        let folder = workspace.clone();
        let work = async move |cx, earlier: Vec<Run>| {
            let mut result = RunResult {
                workspace: folder,
                ..RunResult::default()
            };
            result.error = engine
                .run_request(&cx, &request, &earlier, &mut result)
                .await
                .err();
            result
        };
        self.start_job_in(cx, job, workspace, work).await
    }

    /// Who would take a request now, and why. Nothing is run.
    pub async fn explain_agent(&self, cx: &Context, request: &AgentRequest) -> Result<Routed<()>> {
        let candidates = self.candidates(cx, request).await?;
        let mut routed = self.explain(Kind::Agent, &candidates.pool, &candidates.route);
        routed.route.passed_over.extend(candidates.left_out);
        Ok(routed)
    }

    /// Has the named agent write an answer. It may only read, in an empty folder, and nothing is stored.
    pub(crate) async fn write_with_agent(
        &self,
        cx: &Context,
        name: &str,
        completion: Completion,
    ) -> Routed<Reply> {
        let (system, mut history): (Vec<_>, Vec<_>) = completion
            .messages
            .into_iter()
            .partition(|it| it.role == Role::System);
        let prompt: Vec<_> = system
            .into_iter()
            .chain(history.pop())
            .map(|message| message.text)
            .collect();
        let work = async {
            let request = AgentRequest {
                agent: Some(name.into()),
                access: Some(Access::ReadOnly),
                ..AgentRequest::default()
            };
            let candidates = self.candidates(cx, &request).await?;
            let folder = tempfile::tempdir().map_err(Error::failed)?;
            let task = Task::new(prompt.join("\n\n"))
                .history(history)
                .workspace(&*folder.path().to_string_lossy());
            // What an agent streams includes its asides, so only its final answer is passed on.
            let Routed { result, route } = self
                .run_agent(&cx.quiet(), &candidates, |_| task.clone())
                .await;
            let result = result.and_then(|mut it| {
                it.error
                    .take()
                    .map_or(Ok(it), |error| Err(redact_error(error)))
            });
            if let Ok(outcome) = &result {
                cx.emit(Event::text(&outcome.answer)).await;
            }
            Ok(Routed {
                result: result.map(|outcome| Reply::new(outcome.answer).usage(outcome.usage)),
                route,
            })
        };
        work.await.unwrap_or_else(Routed::refused)
    }

    /// A misspelt exclusion could get the caller its own opinion back as a second one.
    fn idle_exclusions(&self, cx: &Context, request: &AgentRequest) -> Vec<String> {
        let catalog = self.catalog();
        let is_known = |name: &String| {
            may_run(&catalog, &cx.rights, name)
                && (catalog.instance(name).is_some()
                    || catalog.settings.adapters.contains_key(name))
        };
        let unknown = request
            .exclude
            .iter()
            .filter(|name| !name.is_empty() && !is_known(name));
        unknown
            .map(|name| format!("there is no agent `{name}` to exclude"))
            .collect()
    }

    async fn run_agent(
        &self,
        cx: &Context,
        candidates: &AgentCandidates,
        task: impl Fn(&Instance) -> Task + Send + Sync,
    ) -> Routed<Outcome> {
        let task = |instance: &Instance| {
            let mut task = task(instance);
            if is_kept_from_files(cx, instance) {
                task.workspace.clear();
            }
            Ok(task)
        };
        let target = Target::Pool(Kind::Agent, &candidates.pool, &candidates.route);
        let call = Invocation::<RunAgent>::new(cx, target, Input::PerAdapter(&task));
        self.dispatch(call).await
    }

    pub(crate) fn allowed_roots(&self) -> Vec<PathBuf> {
        let (settings, base_dir) = (self.settings(), &self.environment().base_dir);
        let roots = settings.agents.allowed_roots.iter();
        roots.map(|root| resolve_path(base_dir, root)).collect()
    }

    async fn workspace(&self, cx: &Context, request: &AgentRequest) -> Result<String> {
        let allowed = self.allowed_roots();
        let judge = |asked: Option<&std::path::Path>| {
            policy::workspace(asked, &allowed, &request.client_roots)
        };
        // A follow-up stays where its session was, if that is still allowed.
        let earlier = match (&request.workspace, &request.session) {
            (None, SessionChoice::Continue(id) | SessionChoice::Named(id)) => {
                self.session(cx, id, 1).await.ok()
            }
            _ => None,
        };
        let earlier =
            earlier.and_then(|runs| judge(Some(runs.last()?.result.workspace.as_ref())).ok());
        let folder = earlier.map_or_else(|| judge(request.workspace.as_deref()), Ok)?;
        folder
            .into_os_string()
            .into_string()
            .map_err(|_| Error::invalid("the workspace's path is not valid Unicode"))
    }

    async fn candidates(&self, cx: &Context, request: &AgentRequest) -> Result<AgentCandidates> {
        let settings = self.settings();
        let strategy = request.strategy.unwrap_or(settings.routing.strategy);
        let usual = settings
            .agents
            .default
            .clone()
            .filter(|_| strategy == Strategy::Manual);
        let named = request.agent.clone().or(usual);
        let catalog = self.catalog();
        if let Some(name) = named
            .as_ref()
            .filter(|it| !may_run(&catalog, &cx.rights, it))
        {
            let allowed = catalog.agents_for(&cx.rights);
            return Err(Error::invalid(format!("this caller has no agent `{name}`"))
                .hint(suggest(name, allowed.iter().map(|it| it.name.as_str()))));
        }
        let task_type = request
            .task_type
            .as_deref()
            .or(named.is_none().then_some("general"));
        let needs = task_type.map_or(Ok(Vec::new()), |name| needs(name, &settings))?;

        let (mut pool, mut left_out, mut refusal) = (Vec::new(), Vec::new(), None);
        for (instance, found) in self.find_agents(cx, named.as_deref()).await {
            let granted = granted(cx, &instance, &settings);
            let usable = found
                .and_then(|()| takes_options(&instance, &request.options))
                .and_then(|()| match request.isolate {
                    Some(true) if instance.is_tools_only() => Err(Error::invalid(format!(
                        "`{}` works through Pontoon's tools, so a worktree would not hold its changes",
                        instance.name
                    ))
                    .hint("leave out `isolate`")),
                    _ => Ok(()),
                })
                .and_then(|()| match request.access.filter(|asked| *asked > granted) {
                    Some(asked) => Err(Error::denied(format!(
                        "`{}` has {} access, not {}",
                        instance.name,
                        granted.name(),
                        asked.name()
                    ))
                    .hint(if cx.rights.read_only_agents {
                        "use a token with the scope `write`"
                    } else if instance.is_tools_only() {
                        "only the operator can raise it, by starting Pontoon with --write"
                    } else {
                        "only the operator can raise it, with `agents.access`"
                    })),
                    None => Ok(()),
                })
                .and_then(|()| match named {
                    None if is_unenforced(cx, request, &instance, &settings) => {
                        Err(only_when_named(&instance.name))
                    }
                    _ => Ok(()),
                });
            match usable {
                Ok(()) => pool.push(instance),
                Err(error) if named.is_some() => return Err(error),
                Err(error) => {
                    left_out.push(PassedOver {
                        name: instance.name.clone(),
                        reason: error.message.clone(),
                    });
                    refusal = refusal.or(Some(error).filter(|it| {
                        matches!(it.kind, ErrorKind::Denied | ErrorKind::InvalidRequest)
                            || !instance.discovered
                    }));
                }
            }
        }
        if let Some(error) = refusal.filter(|_| pool.is_empty()) {
            return Err(error);
        }
        let writers = pool
            .iter()
            .filter(|it| access(cx, request, it, &settings) > Access::ReadOnly);
        let route = RouteRequest {
            prefers: None,
            named,
            strategy: Some(strategy),
            needs,
            exclude: request.exclude.clone(),
            writers: writers.map(|instance| instance.name.clone()).collect(),
            task_type: task_type.unwrap_or("general").into(),
        };
        Ok(AgentCandidates {
            pool,
            route,
            left_out,
        })
    }
}

/// Whether the agent would get the task at `read-only`, and could write all the same.
fn is_unenforced(
    cx: &Context,
    request: &AgentRequest,
    instance: &Instance,
    settings: &Settings,
) -> bool {
    access(cx, request, instance, settings) == Access::ReadOnly && !instance.enforces_read_only()
}

fn only_when_named(agent: &str) -> Error {
    Error::denied(format!(
        "nothing keeps `{agent}` from writing, so it gets a read-only task only when it is named"
    ))
    .hint(format!(
        "name it, or confine it and set `enforces_read_only = true` under [adapters.{agent}]"
    ))
}

pub fn agents_are_off() -> Error {
    Error::denied("agents are off for this caller")
        .hint("over HTTP they need `server.token` and `server.agents = true`, or that setting and a named token with the scope `agents`; a web page must also be in `server.allowed_origins`")
}

/// An agent that ignored an option, such as a diff to review, would answer another question.
fn takes_options(instance: &Instance, options: &Object) -> Result<()> {
    let info = instance.agent_info();
    let known = info.map_or(Vec::new(), |it| schema::properties(&it.options_schema));
    match options.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(
            Error::invalid(format!("`{}` has no option `{key}`", instance.name))
                .hint(suggest(key, known)),
        ),
        None => Ok(()),
    }
}

/// A workspace may hold another source's files, which the agent could copy to where the caller reads.
fn is_kept_from_files(cx: &Context, instance: &Instance) -> bool {
    cx.rights.only_sources.is_some() && instance.is_tools_only()
}

fn granted(cx: &Context, instance: &Instance, settings: &Settings) -> Access {
    match instance.options.access {
        _ if cx.rights.read_only_agents => Access::ReadOnly,
        Some(own) => own.0,
        // It can do nothing that the caller could not do with the same tools.
        None if instance.is_tools_only() && cx.rights.write => Access::Write,
        None if instance.is_tools_only() => Access::ReadOnly,
        None => settings.agents.access.0,
    }
}

fn access(
    cx: &Context,
    request: &AgentRequest,
    instance: &Instance,
    settings: &Settings,
) -> Access {
    let granted = granted(cx, instance, settings);
    if cx.dry_run {
        Access::ReadOnly
    } else {
        request.access.map_or(granted, |asked| asked.min(granted))
    }
}

fn needs(task_type: &str, settings: &Settings) -> Result<Vec<String>> {
    match settings.routing.task_types.get(task_type) {
        Some(needs) => Ok(needs.clone()),
        None if TASK_TYPES.contains(&task_type) => Ok(vec![task_type.into()]),
        None => Err(
            Error::invalid(format!("there is no task type `{task_type}`"))
                .hint(suggest(task_type, task_types(settings))),
        ),
    }
}
