//! The bridge's choice of who writes answers: a model server, or an ACP agent.

/// The bridge's name for an ACP agent that writes its answers, and the name of that adapter here.
pub const ACP_ADAPTER: &str = "deepagents-acp";

pub(crate) fn runtime_adapter(writer: Option<&str>) -> &'static str {
    if writer == Some(ACP_ADAPTER) {
        ACP_ADAPTER
    } else {
        "chat-completions"
    }
}
