//! The one list of tools that clients see: the host's own, then the adapters'.

use std::path::PathBuf;

use pontoon_engine::access::{is_operators_own, require_questions};
use pontoon_engine::{Engine, ToolPolicy, Toolbox};
use pontoon_plugin_api::prelude::*;

use super::agents;
use super::llmwiki::{self, BridgeTool};
use crate::http::App;
use crate::shared::llmwiki::tools::SourceTool;

/// The host's own tool names, which no plugin may take.
pub fn reserved_tools() -> Vec<String> {
    let names = BridgeTool::all().map(BridgeTool::name);
    names.chain(agents::NAMES).map(String::from).collect()
}

/// Every tool that the caller may use, the unlisted ones included.
pub async fn list_tools(app: &App, cx: &Context) -> Vec<Tool> {
    let mut tools = llmwiki::definitions(app);
    tools.retain(|_| !cx.rights.no_questions);
    // Both may wait for the same slow server.
    let (for_agents, toolbox) =
        tokio::join!(agents::definitions(&app.engine, cx), app.engine.toolbox(cx));
    let is_chosen = app.settings().mcp_tool_exposure.is_some();
    if !is_chosen && has_own_readers(&app.engine, cx, &toolbox) {
        let is_second = |tool: &&mut Tool| {
            [BridgeTool::List, BridgeTool::Source(SourceTool::Read)]
                .map(BridgeTool::name)
                .contains(&tool.name.as_str())
        };
        (tools.iter_mut().filter(is_second)).for_each(|tool| tool.unlisted = true);
    }
    tools.extend(for_agents);
    let policy = ToolPolicy::of_caller(&cx.rights);
    tools.retain(|tool| policy.allows(&[&tool.name]));
    tools.extend(toolbox.tools.iter().map(|offered| offered.tool.clone()));
    tools
}

/// Whether an adapter's own tools read every source, so that the bridge's would only confuse a model.
/// Over HTTP the bridge's clients look for those.
pub(super) fn has_own_readers(engine: &Engine, cx: &Context, toolbox: &Toolbox) -> bool {
    let sources = engine.sources();
    is_operators_own(cx)
        && !sources.is_empty()
        && sources
            .iter()
            .all(|it| toolbox.read_sources.contains(&it.id))
}

/// Where a call comes from.
#[derive(Default)]
pub(super) struct Place {
    /// The client's own folders. Unset means the current one.
    pub roots: Option<Vec<PathBuf>>,
    pub is_on_pipe: bool,
}

/// Calls a tool for the command line. `Err` is for an unknown tool, or a host tool's bad arguments.
pub async fn call_tool(app: &App, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
    match call_from(app, cx, call, Place::default()).await {
        Err(error) if error.rpc.is_some() => Ok(failure(error)),
        outcome => outcome,
    }
}

/// `Err` is for what the protocol calls an error: those two, and a server's own. Other failures
/// are output, so that a model can read them and try again.
pub(super) async fn call_from(
    app: &App,
    cx: &Context,
    call: ToolCall,
    place: Place,
) -> Result<ToolOutput> {
    let bridge_tool = BridgeTool::all().find(|it| it.name() == call.name);
    let is_agents = agents::NAMES.contains(&call.name.as_str());
    if is_agents || bridge_tool.is_some() {
        require_allowed(cx, &call.name)?;
    }
    let outcome = if is_agents {
        let roots = place
            .roots
            .unwrap_or_else(|| std::env::current_dir().into_iter().collect());
        // These two are boxed, or every call would carry their state.
        Box::pin(agents::call(&app.engine, cx, call, roots)).await
    } else if let Err(error) = require_questions(&cx.rights) {
        Err(error)
    } else if let Some(tool) = bridge_tool {
        match Box::pin(llmwiki::call(
            app,
            cx,
            tool,
            call.arguments,
            place.is_on_pipe,
        ))
        .await
        {
            Err(error) if error.kind == ErrorKind::InvalidRequest => return Err(error),
            outcome => outcome,
        }
    } else {
        match app.engine.find_tool(cx, &call.name).await {
            Err(error) if error.kind == ErrorKind::NotFound => return Err(error),
            Err(error) => Err(error),
            Ok(offered) => match app.engine.call_offered(cx, &offered, call).await {
                Err(error) if error.rpc.is_some() => return Err(error),
                outcome => outcome,
            },
        }
    };
    Ok(outcome.unwrap_or_else(failure))
}

/// Refuses one of the host's own tools that the caller's globs leave out.
pub(super) fn require_allowed(cx: &Context, name: &str) -> Result<()> {
    match ToolPolicy::of_caller(&cx.rights).allows(&[name]) {
        true => Ok(()),
        false => Err(Error::not_found(format!("there is no tool `{name}`"))),
    }
}

fn failure(error: Error) -> ToolOutput {
    ToolOutput::new(error.to_string()).is_error(true)
}
