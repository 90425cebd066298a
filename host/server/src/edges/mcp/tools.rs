//! The one list of tools that clients see: the host's own, then the adapters'.

use std::path::PathBuf;

use pontoon_engine::access::require_questions;
use pontoon_plugin_api::prelude::*;

use super::agents;
use super::llmwiki::{self, BridgeTool};
use crate::http::App;

/// The host's own tool names, which no plugin may take.
pub fn reserved_tools() -> Vec<String> {
    let names = BridgeTool::all().map(BridgeTool::name);
    names.chain(agents::NAMES).map(String::from).collect()
}

/// Every tool that the caller may use, the unlisted ones included.
pub async fn list_tools(app: &App, cx: &Context) -> Vec<Tool> {
    let mut tools = llmwiki::definitions(app);
    tools.retain(|_| !cx.rights.no_questions);
    tools.extend(agents::definitions(&app.engine, cx).await);
    tools.extend(
        app.engine
            .toolbox(cx)
            .await
            .tools
            .iter()
            .map(|offered| offered.tool.clone()),
    );
    tools
}

/// Calls a tool. `Err` is for what the protocol calls an error: an unknown tool, or a host tool's
/// bad arguments. Other failures are output, so that a model can read them and try again.
///
/// `roots` are the client's own folders. Unset means the current one.
pub async fn call_tool(
    app: &App,
    cx: &Context,
    call: ToolCall,
    roots: Option<Vec<PathBuf>>,
) -> Result<ToolOutput> {
    let outcome = if agents::NAMES.contains(&call.name.as_str()) {
        let roots = roots.unwrap_or_else(|| std::env::current_dir().into_iter().collect());
        agents::call(&app.engine, cx, call, roots).await
    } else if let Err(error) = require_questions(&cx.rights) {
        Err(error)
    } else if let Some(tool) = BridgeTool::all().find(|it| it.name() == call.name) {
        match llmwiki::call(app, cx, tool, call.arguments).await {
            Err(error) if error.kind == ErrorKind::InvalidRequest => return Err(error),
            outcome => outcome,
        }
    } else {
        match app.engine.toolbox(cx).await.find(&call.name) {
            Err(error) if error.kind == ErrorKind::NotFound => return Err(error),
            _ => app.engine.use_tool(cx, call).await,
        }
    };
    Ok(outcome.unwrap_or_else(|error| ToolOutput::new(error.to_string()).is_error(true)))
}
