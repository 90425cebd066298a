//! Thinking blocks on their way back. The API refuses one unless all that came before it, and the
//! turn that holds it, are as they were, so each is kept with a digest of those.

use std::hash::{DefaultHasher, Hash, Hasher};

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

/// All that has been sent up to some point, apart from the marks for caching, which may move.
#[derive(Clone, Default)]
pub struct Prefix(DefaultHasher);

impl Prefix {
    pub fn add(&mut self, values: &[Value]) {
        values.hash(&mut self.0);
    }

    /// The state for a reply that follows this prefix, if it has any thinking.
    pub fn state(&self, reply: &Reply, blocks: Vec<Value>) -> Option<Box<ProviderState>> {
        let is_thinking = |block: &Value| {
            matches!(
                block["type"].as_str(),
                Some("thinking" | "redacted_thinking")
            )
        };
        let is_kept = blocks.iter().any(is_thinking) && !reply.truncated;
        let digest = self.digest(&reply.text, &reply.tool_calls);
        is_kept.then(|| ProviderState::new(json!({ "blocks": blocks, "digest": digest })).into())
    }

    /// The blocks of a turn as the model wrote them, unless something has been edited since.
    pub fn original(&self, message: &Message) -> Option<Vec<Value>> {
        let state = &message.state.as_ref()?.data;
        let is_intact = *state.get("digest")? == self.digest(&message.text, &message.tool_calls);
        state
            .get("blocks")?
            .as_array()
            .filter(|_| is_intact)
            .cloned()
    }

    fn digest(&self, text: &str, calls: &[ToolCall]) -> String {
        let mut hasher = self.0.clone();
        text.trim().hash(&mut hasher);
        for call in calls {
            (&call.id, &call.name, &call.arguments).hash(&mut hasher);
        }
        format!("{:x}", hasher.finish())
    }
}
