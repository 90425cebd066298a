use std::any::Any;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::prelude::*;

/// What an adapter can ask of the host during a call, through its [`Context`].
/// Implement it to test an adapter without a host.
#[async_trait]
pub trait Host: Any + Send + Sync {
    /// Sends a request to whichever runtime the router picks.
    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply>;

    /// Says what holds for any runtime that the router could pick.
    async fn runtime_info(&self, _cx: &Context) -> Result<RuntimeInfo> {
        Ok(RuntimeInfo::new())
    }

    /// Lists the tools that the caller may use.
    async fn list_tools(&self, _cx: &Context) -> Result<Vec<Tool>> {
        Ok(Vec::new())
    }

    /// Calls one of them.
    async fn call_tool(&self, _cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        Err(Error::not_found(format!(
            "there is no tool `{}`",
            call.name
        )))
    }

    /// Searches the sources that the caller may use.
    async fn search(&self, _cx: &Context, _search: SourceSearch) -> Result<SourceResults> {
        Ok(SourceResults::default())
    }

    /// Turns texts into vectors, on the caller's behalf.
    async fn embed(&self, _cx: &Context, _request: Embed) -> Result<Embedded> {
        Err(Error::unavailable("no embedder is set up"))
    }
}

/// What is behind a [`HostHandle`]'s embedding. Implement it to test an adapter without a host.
#[async_trait]
pub trait Embedding: Send + Sync + 'static {
    /// See [`HostHandle::embedders`].
    async fn embedders(&self) -> Result<Vec<Embedder>>;

    /// See [`HostHandle::embed`].
    async fn embed(&self, request: Embed) -> Result<Embedded>;
}

/// News from an instance, outside any call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// Its list of tools has changed.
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
    /// A type that this release does not know.
    #[serde(other)]
    Unknown,
}

/// Lets an instance reach the host outside any call. The default one has no host.
#[derive(Clone, Default)]
pub struct HostHandle {
    listener: Option<Arc<dyn Fn(Notice) + Send + Sync>>,
    embedding: Option<Arc<dyn Embedding>>,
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

    /// The embedders that are set up now, the highest weight first. Their health does not
    /// change the list. While the host starts, it is empty.
    pub async fn embedders(&self) -> Result<Vec<Embedder>> {
        match &self.embedding {
            Some(embedding) => embedding.embedders().await,
            None => Ok(Vec::new()),
        }
    }

    /// Embeds through the router, which fails over only among the embedders of the request's model.
    /// Dropping the future cancels it.
    pub async fn embed(&self, request: Embed) -> Result<Embedded> {
        match &self.embedding {
            Some(embedding) => embedding.embed(request).await,
            None => Err(Error::unavailable("no embedder is set up")),
        }
    }

    /// Tells clients to list the tools again.
    pub fn tools_changed(&self) {
        self.notify(Notice::ToolsChanged);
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
