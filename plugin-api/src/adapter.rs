use std::sync::Arc;

use crate::prelude::*;

/// Finds evidence for a question.
#[async_trait]
pub trait Source: Send + Sync + 'static {
    /// Declares which optional methods are implemented.
    fn info(&self) -> SourceInfo {
        SourceInfo::new()
    }

    /// Returns the pages that match, best first. Finding nothing is not an error.
    async fn search(&self, cx: &Context, query: Query) -> Result<Found>;

    /// Says what the source holds.
    async fn describe(&self, _cx: &Context) -> Result<Description> {
        Err(lacks("describe itself"))
    }

    /// Returns one whole page.
    async fn read(&self, _cx: &Context, _page: Read) -> Result<Page> {
        Err(lacks("read whole pages"))
    }

    /// Returns the graph of the whole source.
    async fn graph(&self, _cx: &Context, _query: GraphQuery) -> Result<Graph> {
        Err(lacks("give a graph"))
    }

    /// Returns the graph around some nodes.
    async fn neighbors(&self, _cx: &Context, _query: NeighborQuery) -> Result<Neighborhood> {
        Err(lacks("give a node's neighbours"))
    }

    /// Lists what the pages cite.
    async fn refs(&self, _cx: &Context) -> Result<Vec<Reference>> {
        Err(lacks("list references"))
    }

    /// Checks cheaply that a search could work now.
    async fn probe(&self, _cx: &Context) -> Result<()> {
        Ok(())
    }
}

/// Calls a language model.
#[async_trait]
pub trait Runtime: Send + Sync + 'static {
    /// Says what the model is and can do.
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo::new()
    }

    /// Says the same after asking its server. The host calls it only if `info` is `provisional`,
    /// before the first completion, and keeps an answer that is no longer so. In a `dry_run`, no model
    /// should be loaded to find out.
    async fn describe(&self, _cx: &Context) -> Result<RuntimeInfo> {
        Ok(self.info())
    }

    /// Returns the model's reply. If [`Context::is_streaming`], also emits its text as it comes.
    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply>;

    /// Turns texts into vectors. It is called only if [`RuntimeInfo`] has an `embedder`.
    async fn embed(&self, _cx: &Context, _request: Embed) -> Result<Embedded> {
        Err(Error::unsupported("this runtime cannot embed"))
    }

    /// Checks, without spending tokens, that the model can be reached.
    async fn probe(&self, _cx: &Context) -> Result<()> {
        Ok(())
    }
}

/// Carries out a task in several steps.
#[async_trait]
pub trait Agent: Send + Sync + 'static {
    /// Says what the agent is for. Without capabilities it runs only when named.
    fn info(&self) -> AgentInfo {
        AgentInfo::default()
    }

    /// Does the task, emitting progress on the way.
    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome>;

    /// Checks, without spending tokens, that a run could start.
    async fn probe(&self, _cx: &Context) -> Result<()> {
        Ok(())
    }
}

/// Offers functions to clients and to other adapters.
#[async_trait]
pub trait Tools: Send + Sync + 'static {
    /// Lists the tools that can work for this caller.
    async fn list(&self, cx: &Context) -> Result<Toolset>;

    /// Calls one.
    async fn call(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput>;

    /// Lists resources, a page at a time.
    async fn resources(&self, _cx: &Context, _query: ResourceQuery) -> Result<ResourceList> {
        Ok(ResourceList::default())
    }

    /// Returns the resource with this one's `uri`, with its `text` or `parts`.
    async fn read_resource(&self, _cx: &Context, resource: Resource) -> Result<Resource> {
        Err(Error::not_found(format!(
            "there is no resource {}",
            resource.uri
        )))
    }

    /// Notes that `cx.client` wants to hear when this resource changes. The news itself is sent with
    /// [`HostHandle::tell_client`](crate::HostHandle::tell_client). It may be asked twice.
    async fn subscribe(&self, _cx: &Context, _resource: Resource) -> Result<()> {
        Ok(())
    }

    /// Notes that `cx.client` no longer does.
    async fn unsubscribe(&self, _cx: &Context, _resource: Resource) -> Result<()> {
        Ok(())
    }

    /// Fills in one of the prompts that it listed.
    async fn get_prompt(&self, _cx: &Context, call: PromptCall) -> Result<PromptOutput> {
        Err(Error::not_found(format!(
            "there is no prompt `{}`",
            call.name
        )))
    }

    /// Suggests values for an argument of a prompt or of a resource template.
    async fn suggest(&self, _cx: &Context, _query: SuggestionQuery) -> Result<Suggestions> {
        Ok(Suggestions::default())
    }

    /// Hears that the run named by `cx.run_id` has ended, however it ended.
    async fn end_run(&self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// Hears that `cx.client` has left, and its subscriptions with it.
    async fn end_client(&self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// Signs the operator in to what is behind the tools, for `pontoon plugin login`. It emits the
    /// address to visit as [`Event::Text`], and returns a line that says how it went.
    async fn login(&self, _cx: &Context) -> Result<String> {
        Err(Error::unsupported("this adapter has nothing to log in to"))
    }

    /// Checks cheaply that a call could work now.
    async fn probe(&self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// Gives a linked-in adapter a moment to end its own processes, as the host shuts down.
    #[doc(hidden)]
    async fn shut_down(&self) {}
}

/// An opened instance: one or more kinds, which may share state through an `Arc`.
///
/// It is dropped when the settings or the plugin change and its last call has ended.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Adapter {
    /// The instance as a source.
    pub source: Option<Arc<dyn Source>>,
    /// The instance as a runtime.
    pub runtime: Option<Arc<dyn Runtime>>,
    /// The instance as an agent.
    pub agent: Option<Arc<dyn Agent>>,
    /// The instance as tools.
    pub tools: Option<Arc<dyn Tools>>,
}

impl Adapter {
    /// An instance of no kind yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes it a source.
    #[must_use]
    pub fn source(self, source: Arc<dyn Source>) -> Self {
        Self {
            source: Some(source),
            ..self
        }
    }

    /// Makes it a runtime.
    #[must_use]
    pub fn runtime(self, runtime: Arc<dyn Runtime>) -> Self {
        Self {
            runtime: Some(runtime),
            ..self
        }
    }

    /// Makes it an agent.
    #[must_use]
    pub fn agent(self, agent: Arc<dyn Agent>) -> Self {
        Self {
            agent: Some(agent),
            ..self
        }
    }

    /// Gives it tools.
    #[must_use]
    pub fn tools(self, tools: Arc<dyn Tools>) -> Self {
        Self {
            tools: Some(tools),
            ..self
        }
    }
}

fn lacks(ability: &str) -> Error {
    Error::unsupported(format!("this source cannot {ability}"))
}
