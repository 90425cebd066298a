//! The tools that run agents.

use std::path::PathBuf;
use std::time::Duration;

use pontoon_engine::Engine;
use pontoon_engine::agents::{AgentRequest, AgentStatus, task_types};
use pontoon_engine::router::Strategy;
use pontoon_engine::runs::{Run, SessionChoice, text_of};
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::shared::arguments::input_schema;
use crate::shared::progress::progress_line;

pub(super) const NAMES: [&str; 4] = ["ask_agent", "list_agents", "get_run", "cancel_run"];

/// How many of an unfinished run's latest steps a poll shows.
const STEPS_SHOWN: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AskArguments {
    prompt: String,
    /// From list_agents; leave out to let the router choose
    agent: Option<String>,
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PollArguments {
    run_id: String,
    /// How long to wait for the end; 0 returns at once
    wait_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct CancelArguments {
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
            .input_schema(input_schema::<CancelArguments>()),
    ];
    let has_agents = cx.rights.agents && engine.has_agents(cx).await;
    tools
        .into_iter()
        .filter(|_| cx.rights.agents)
        .map(|tool| tool.unlisted(!has_agents))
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
            wait(engine, cx, &poll.run_id, seen.len(), timeout).await
        }
        _ => {
            let CancelArguments { run_id } = call.parse()?;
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
        agent: given(ask.agent),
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
    let timeout = wait_time(engine, ask.wait_seconds)?;
    let run = engine.start_agent(cx, request).await?;
    let mut cancel_on_drop = CancelOnDrop(Some((engine.clone(), cx.clone(), run.id.clone())));
    let output = wait(engine, cx, &run.id, 0, timeout).await;
    cancel_on_drop.0 = None;
    output
}

/// A caller that leaves before it has the run's id can neither collect the run nor stop it.
struct CancelOnDrop(Option<(Engine, Context, String)>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some((engine, cx, id)), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        {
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
) -> Result<ToolOutput> {
    if let Ok(run) = tokio::time::timeout(timeout, engine.follow(cx, id, after)).await {
        return Ok(ended(&run?));
    }
    let (run, events) = engine.run_events(cx, id, 0).await?;
    Ok(if run.state.has_ended() {
        ended(&run)
    } else {
        unfinished(&run, &events)
    })
}

/// A run as clients and `pontoon run --json` get it.
pub fn run_json(run: &Run) -> Object {
    let mut data: Object = json!(run).into_field();
    data.shift_remove("resume");
    data
}

/// Many clients show a model only the text, so that has all it needs to go on.
fn ended(run: &Run) -> ToolOutput {
    let result = &run.result;
    let mut text = match &result.error {
        None => result.answer.clone(),
        Some(error) if result.answer.is_empty() => error.to_string(),
        Some(error) => format!("{error}\n\nWhat it had written by then:\n{}", result.answer),
    };
    text.extend(
        result
            .warnings
            .iter()
            .map(|warning| format!("\n\nWarning: {warning}")),
    );
    let agent = if result.agent.is_empty() {
        "none"
    } else {
        &result.agent
    };
    text += &format!(
        "\n\n[agent: {agent}; status: {}; session_id: {}]",
        run.state.name(),
        run.session_id
    );
    let mut data = run_json(run);
    data.shift_remove("prompt");
    ToolOutput::new(text)
        .data(Some(data))
        .is_error(result.error.is_some())
}

fn unfinished(run: &Run, events: &[Event]) -> ToolOutput {
    let steps: Vec<_> = events.iter().filter_map(progress_line).collect();
    let steps = &steps[steps.len().saturating_sub(STEPS_SHOWN)..];
    let (status, partial) = (run.state.name(), text_of(events));
    let text = format!(
        "Still {status}. Call get_run with run_id {} to wait for the answer.\n{}",
        run.id,
        steps.join("\n")
    );
    let data = json!({"run_id": run.id, "session_id": run.session_id, "status": status, "steps": steps, "answer": partial});
    ToolOutput::new(text.trim_end()).data(data.as_object().cloned())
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
