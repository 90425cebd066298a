//! The bridge's choice of who writes answers: a model server, or an ACP agent.

use pontoon_plugin_api::Context;

use crate::http::App;

/// The bridge's name for an ACP agent that writes its answers, and the name of that adapter here.
pub const ACP_ADAPTER: &str = "deepagents-acp";

pub(crate) fn runtime_adapter(writer: Option<&str>) -> &'static str {
    if writer == Some(ACP_ADAPTER) {
        ACP_ADAPTER
    } else {
        "chat-completions"
    }
}

/// The context for a question. In the bridge its ACP agent answers every client, so an operator who
/// turns that on grants it, and no other agent, to callers that may otherwise run none. A token's
/// limits on agents and sources still hold.
pub(crate) fn with_acp_writer(app: &App, cx: &Context) -> Context {
    let is_granted = !cx.rights.agents
        && app.engine.settings().ask.writer.as_deref() == Some(ACP_ADAPTER)
        && app.store().is_some_and(|it| it.runtime().uses_acp_agent)
        && (app.engine.catalog().agents_for(&cx.rights).iter()).any(|it| it.name == ACP_ADAPTER);
    if !is_granted {
        return cx.clone();
    }
    cx.clone().with_call(|call| {
        call.rights.agents = true;
        call.rights.only_agents = Some(vec![ACP_ADAPTER.into()]);
    })
}
