//! What an instance can tell and ask the host outside any call. Its requests are in `pipe/method.rs`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ClientMessage, Embedding};

/// News from an instance, outside any call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// Its tools, prompts or resource templates have changed.
    ToolsChanged,
    /// Its background work has advanced.
    #[non_exhaustive]
    Progress {
        /// What it is doing.
        message: String,
        /// Units finished.
        done: u64,
        /// Units in all. The work is over when `done` reaches it.
        total: u64,
    },
    /// It has a notification for an MCP client.
    #[non_exhaustive]
    TellClient {
        /// The client's `id`. Empty, for news of resources, means each client that it concerns.
        #[serde(default)]
        client: String,
        /// The notification.
        message: ClientMessage,
    },
    /// A type that this release does not know.
    #[serde(other)]
    Unknown,
}

/// Lets an instance reach the host outside any call. The default one has no host.
#[derive(Clone, Default)]
pub struct HostHandle {
    listener: Option<Arc<dyn Fn(Notice) + Send + Sync>>,
    pub(crate) embedding: Option<Arc<dyn Embedding>>,
}

impl HostHandle {
    /// A handle whose notices go to `listener`.
    pub fn new(listener: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self {
            listener: Some(Arc::new(listener)),
            embedding: None,
        }
    }

    /// Sets who embeds.
    #[must_use]
    pub fn with_embedding(mut self, embedding: Arc<dyn Embedding>) -> Self {
        self.embedding = Some(embedding);
        self
    }

    /// Tells clients to list the tools again.
    pub fn tools_changed(&self) {
        self.notify(Notice::ToolsChanged);
    }

    /// Sends a notification to the MCP client with this id. News of resources may name none, and
    /// then reaches each client that subscribed or listed them.
    pub fn tell_client(&self, client: &str, message: ClientMessage) {
        let client = client.into();
        self.notify(Notice::TellClient { client, message });
    }

    /// Reports on background work, such as indexing.
    pub fn progress(&self, message: impl Into<String>, done: u64, total: u64) {
        self.notify(Notice::Progress {
            message: message.into(),
            done,
            total,
        });
    }

    pub(crate) fn notify(&self, notice: Notice) {
        if let Some(listener) = &self.listener {
            listener(notice);
        }
    }
}
