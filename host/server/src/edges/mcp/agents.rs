//! The tools that run agents.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::try_join_all;
use pontoon_engine::Engine;
use pontoon_engine::agents::{AgentRequest, AgentStatus, task_types};
use pontoon_engine::router::Strategy;
use pontoon_engine::runs::{Run, SessionChoice};
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::run_output::{ended, run_json, side_by_side, unfinished};
use crate::shared::arguments::input_schema;

pub(super) const NAMES: [&str; 7] = [
    "ask_agent",
    "list_agents",
    "get_run",
    "cancel_run",
    "diff_run",
    "apply_run",
    "discard_run",
];

/// How much of a diff one reply holds, in bytes.
const DIFF_PAGE: usize = 40_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AskArguments {
    prompt: String,
    /// From list_agents; leave out to let the router choose. With a list, each does the task
    #[schemars(schema_with = "one_or_several")]
    #[serde(default)]
    agent: Option<Agents>,
    /// Write in a copy of the Git workspace, to apply or discard later
    isolate: Option<bool>,
    /// Agents not to use, such as yourself
    exclude: Option<Vec<String>>,
    /// Attach a change: staged, working, or a git ref to compare with
    diff: Option<String>,
    /// Continue this conversation, with any agent
    session_id: Option<String>,
    /// Absolute path; yours by default
    workspace: Option<String>,
    task_type: Option<String>,
    #[schemars(with = "Option<String>", extend("enum" = ["auto", "weighted", "manual", "cheapest", "fastest"]))]
    strategy: Option<Strategy>,
    /// Can only lower what the operator grants
    #[schemars(extend("enum" = ["read-only", "write", "shell"]))]
    access: Option<String>,
    model: Option<String>,
    /// The agent's own
    options: Option<Object>,
    timeout_seconds: Option<f64>,
    /// How long to wait for the end; 0 returns at once
    wait_seconds: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an agent's name, or a list of names")]
enum Agents {
    One(String),
    Several(Vec<String>),
}

fn one_or_several(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]})
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DiffArguments {
    run_id: String,
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PollArguments {
    run_id: String,
    /// How long to wait for the end; 0 returns at once
    wait_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct RunArguments {
    run_id: String,
}

pub(super) async fn definitions(engine: &Engine, cx: &Context) -> Vec<Tool> {
    let mut ask = input_schema::<AskArguments>();
    ask["properties"]["task_type"]["enum"] =
        Value::from_iter(task_types(&engine.catalog().settings));
    let tools = [
        Tool::new(
            "ask_agent",
            "Have another coding agent, such as Claude Code or Codex, do a task or give a second opinion. \
             It sees only the prompt and the workspace. A slow run returns its run_id for get_run.",
        )
        .input_schema(ask),
        Tool::new("list_agents", "List the agents, with their health and capabilities.").read_only(true),
        Tool::new("get_run", "Wait for a run, and get its answer or its progress so far.")
            .input_schema(input_schema::<PollArguments>())
            .read_only(true),
        Tool::new("cancel_run", "Stop a run and every process that it started.")
            .input_schema(input_schema::<RunArguments>()),
    ];
    let for_changes = [
        Tool::new("diff_run", "Show the diff of what a run has changed.").input_schema(input_schema::<DiffArguments>()).read_only(true),
        Tool::new("apply_run", "Merge an isolated run's changes into the workspace: all of them, or none on a conflict.")
            .input_schema(input_schema::<RunArguments>()),
        Tool::new("discard_run", "Delete an isolated run's changes.").input_schema(input_schema::<RunArguments>()),
    ];
    if !cx.rights.agents {
        return Vec::new();
    }
    let has_agents = engine.has_agents(cx).await;
    let has_writers = has_agents && engine.has_writing_agents(cx);
    let tools = tools.into_iter().map(|tool| tool.unlisted(!has_agents));
    tools
        .chain(for_changes.map(|tool| tool.unlisted(!has_writers)))
        .collect()
}

/// `roots` are the client's own folders.
pub(super) async fn call(
    engine: &Engine,
    cx: &Context,
    call: ToolCall,
    roots: Vec<PathBuf>,
) -> Result<ToolOutput> {
    if !cx.rights.agents {
        return Err(pontoon_engine::agents::agents_are_off());
    }
    match call.name.as_str() {
        "ask_agent" => ask(engine, cx, call.parse()?, roots).await,
        "list_agents" => Ok(list(&engine.agents(cx).await)),
        "get_run" => {
            let poll: PollArguments = call.parse()?;
            let (_, seen) = engine.run_events(cx, &poll.run_id, 0).await?;
            let timeout = wait_time(engine, poll.wait_seconds)?;
            Ok(wait(engine, cx, &poll.run_id, seen.len(), timeout).await?.1)
        }
        "diff_run" => diff(engine, cx, call.parse()?).await,
        name @ ("apply_run" | "discard_run") => {
            let RunArguments { run_id } = call.parse()?;
            let (changes, done) = match name {
                "apply_run" => (engine.apply_run(cx, &run_id).await?, "Applied"),
                _ => (engine.discard_run(cx, &run_id).await?, "Discarded"),
            };
            let data = json!({"run_id": run_id, "status": changes.status, "files": changes.files});
            Ok(ToolOutput::new(format!("{done}: {}.", changes.summary()))
                .data(data.as_object().cloned()))
        }
        _ => {
            let RunArguments { run_id } = call.parse()?;
            let run = engine.cancel_run(cx, &run_id).await?;
            let text = format!("Run {} is {}.", run.id, run.state.name());
            Ok(ToolOutput::new(text).data(Some(run_json(&run))))
        }
    }
}

async fn ask(
    engine: &Engine,
    cx: &Context,
    ask: AskArguments,
    client_roots: Vec<PathBuf>,
) -> Result<ToolOutput> {
    // Models often fill an optional argument with an empty string.
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let mut options = ask.options.unwrap_or_default();
    options.extend(given(ask.diff).map(|diff| ("diff".to_owned(), diff.into())));
    let request = AgentRequest {
        prompt: ask.prompt,
        agent: None,
        // A model that fills in every argument must not take a session out of its worktree.
        isolate: ask.isolate.filter(|it| *it),
        strategy: ask.strategy,
        task_type: given(ask.task_type),
        exclude: ask.exclude.unwrap_or_default(),
        workspace: given(ask.workspace).map(PathBuf::from),
        client_roots,
        session: given(ask.session_id).map_or(SessionChoice::New, SessionChoice::Continue),
        access: given(ask.access).map(|name| name.parse()).transpose()?,
        model: ask.model.unwrap_or_default(),
        options,
        timeout: ask
            .timeout_seconds
            .filter(|seconds| *seconds != 0.0)
            .map(seconds)
            .transpose()?,
    };
    let mut names = match ask.agent {
        Some(Agents::One(name)) => vec![name],
        Some(Agents::Several(names)) => names,
        None => Vec::new(),
    };
    names.retain(|name| !name.is_empty());
    let mut timeout = wait_time(engine, ask.wait_seconds)?;
    // A command ends with this call, and its runs would end with it.
    if !engine.environment().serving {
        timeout = Duration::MAX;
    }
    let runs = engine.start_agents(cx, request, &names).await?;
    let mut cancel_on_drop = CancelOnDrop(
        engine.clone(),
        cx.clone(),
        runs.iter().map(|it| it.id.clone()).collect(),
    );
    let outputs = try_join_all(runs.iter().map(|run| wait(engine, cx, &run.id, 0, timeout))).await;
    cancel_on_drop.2.clear();
    Ok(match <[_; 1]>::try_from(outputs?) {
        Ok([(_, only)]) => only,
        Err(several) => side_by_side(several),
    })
}

async fn diff(engine: &Engine, cx: &Context, asked: DiffArguments) -> Result<ToolOutput> {
    let (changes, patch) = engine.run_diff(cx, &asked.run_id).await?;
    let patch = String::from_utf8_lossy(&patch);
    let start = patch.floor_char_boundary(asked.offset.unwrap_or(0));
    let end = patch.floor_char_boundary(start + DIFF_PAGE);
    let text = match &patch[start..end] {
        _ if patch.is_empty() => "It changed no file.".into(),
        part if end < patch.len() => format!(
            "{part}\n[Cut at {end} of {}. For the rest, call again with offset {end}.]",
            patch.len()
        ),
        part => part.to_owned(),
    };
    let data = json!({"run_id": asked.run_id, "status": changes.status, "files": changes.files, "diff": text});
    Ok(ToolOutput::new(text).data(data.as_object().cloned()))
}

/// A caller that leaves before it has the runs' ids can neither collect them nor stop them.
struct CancelOnDrop(Engine, Context, Vec<String>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else {
            return;
        };
        for id in self.2.drain(..) {
            let (engine, cx) = (self.0.clone(), self.1.clone());
            runtime.spawn(async move { engine.cancel_run(&cx, &id).await });
        }
    }
}

fn wait_time(engine: &Engine, asked: Option<f64>) -> Result<Duration> {
    let default = Some(engine.settings().agents.reply_within.0).filter(|wait| !wait.is_zero());
    asked.map_or(Ok(default.unwrap_or(Duration::MAX)), seconds)
}

fn seconds(seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| Error::invalid(format!("{seconds} is not a number of seconds")))
}

async fn wait(
    engine: &Engine,
    cx: &Context,
    id: &str,
    after: usize,
    timeout: Duration,
) -> Result<(Run, ToolOutput)> {
    let (run, events) = match tokio::time::timeout(timeout, engine.follow(cx, id, after)).await {
        Ok(run) => (run?, Vec::new()),
        Err(_) => engine.run_events(cx, id, 0).await?,
    };
    let output = match run.state.has_ended() {
        true => ended(&run),
        false => unfinished(&run, &events),
    };
    Ok((run, output))
}

fn list(agents: &[AgentStatus]) -> ToolOutput {
    let line = |agent: &AgentStatus| {
        let state = match &agent.problem {
            _ if !agent.enabled => "disabled".into(),
            Some(problem) => format!("unhealthy: {problem}"),
            // Nothing else says what it is for.
            None if agent.capabilities.is_empty() => {
                format!(
                    "{}; only when named. {}",
                    agent.access.name(),
                    agent.description
                )
            }
            None if agent.access == Access::ReadOnly && !agent.enforces_read_only => {
                "read-only, which nothing enforces; only when named".into()
            }
            None => format!("{}; {}", agent.access.name(), agent.capabilities.join(", ")),
        };
        format!("{} (weight {}): {state}", agent.name, agent.weight)
    };
    let text = match agents {
        [] => "No agent is installed or set up.".into(),
        _ => agents.iter().map(line).collect::<Vec<_>>().join("\n"),
    };
    let data = json!({"agents": agents.iter().map(agent_json).collect::<Vec<_>>()});
    ToolOutput::new(text).data(data.as_object().cloned())
}

fn agent_json(agent: &AgentStatus) -> Value {
    let has = |capability: &str| agent.capabilities.iter().any(|own| own == capability);
    json!({
        "name": agent.name,
        "description": agent.description,
        "enabled": agent.enabled,
        "healthy": agent.healthy,
        "problem": agent.problem,
        "configured_weight": agent.weight,
        "access": agent.access,
        "enforces_read_only": agent.enforces_read_only,
        "capability_names": agent.capabilities,
        "options": agent.instance.as_ref().and_then(|it| it.agent_info()?.options_schema.get("properties")),
        "capabilities": {
            "CodeReview": has("code_review"),
            "ArchitectureReview": has("architecture_review"),
            "Research": has("research"),
            "Shell": agent.access == Access::Shell,
            "Streaming": agent.instance.is_some(),
            "NativeSessions": agent.native_sessions,
        },
    })
}
