//! Gathers what all tools adapters offer under distinct names, and calls it.

mod listing;
mod names;
mod policy;
mod prompts;
mod resources;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use pontoon_plugin_api::method::{CallTool, EndClient, EndRun, Login, Method, Nothing};
use pontoon_plugin_api::prelude::*;

use self::listing::Reach;
pub(crate) use self::listing::{ListKey, ToolCache};
pub(crate) use self::names::NameRegistry;
pub use self::policy::ToolPolicy;
pub use self::prompts::OfferedPrompt;
use crate::dispatch::{ArgumentSchema, Input, Invocation, Purpose, Target};
use crate::router::RouteRequest;
use crate::{Engine, Instance, Kind, lock, nearest};

/// A process that is told to end has three seconds.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(4);

/// The tools, prompts and resources that one caller may use.
#[derive(Default)]
pub struct Toolbox {
    pub tools: Vec<Arc<OfferedTool>>,
    pub prompts: Vec<OfferedPrompt>,
    /// The adapters' advice for a model, joined.
    pub instructions: String,
    /// The sources whose pages a listed tool of an adapter reads.
    pub read_sources: Vec<String>,
    resources: Vec<resources::ResourceProvider>,
    /// Names that would be offered to a caller who may write.
    withheld: Vec<String>,
    /// Why each adapter that could not list its tools failed.
    failures: Vec<String>,
    /// Set when one did.
    retry_at: Option<Instant>,
}

/// One tools adapter, or several that are replicas of each other.
pub struct ToolGroup {
    pub name: String,
    pub(crate) replicas: Vec<Arc<Instance>>,
    /// It is Pontoon's own, whose commands and curators call its tools by their own names.
    is_built_in: bool,
}

pub struct OfferedTool {
    /// Under the name that callers use.
    pub tool: Tool,
    pub group: Arc<ToolGroup>,
    own_name: String,
    pub(crate) route: RouteRequest,
    pub(crate) schema: ArgumentSchema,
}

/// A notification from an adapter to MCP clients, outside any call.
#[derive(Clone)]
pub struct ClientNotice {
    /// The name of the adapter's [`ToolGroup`].
    pub group: String,
    /// The client's id. Empty means each client that it concerns.
    pub client: String,
    pub message: ClientMessage,
}

impl Engine {
    pub async fn toolbox(&self, cx: &Context) -> Arc<Toolbox> {
        self.toolbox_of(cx, Reach::All).await
    }

    /// The tool of this name. Adapters that cannot have it are not asked, and so not started.
    /// An unknown name is `NotFound`.
    pub async fn find_tool(&self, cx: &Context, name: &str) -> Result<Arc<OfferedTool>> {
        crate::access::require_questions(&cx.rights)?;
        if let Some(whole) = self.cached_toolbox(cx, &Reach::All) {
            return whole.find(name).cloned();
        }
        let owner = self.0.tool_names.owner(self.environment(), name);
        match self
            .toolbox_of(cx, Reach::BuiltInAnd(owner))
            .await
            .find(name)
        {
            Err(error) if error.kind == ErrorKind::NotFound => {
                self.toolbox(cx).await.find(name).cloned()
            }
            found => found.cloned(),
        }
    }

    /// Calls an adapter's tool by the name that callers use.
    pub async fn use_tool(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        let offered = self.find_tool(cx, &call.name).await?;
        self.call_offered(cx, &offered, call).await
    }

    /// Calls one of the bundled plugins' tools by its own name, whatever else has that name.
    pub async fn use_built_in_tool(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        let offered = self
            .toolbox_of(cx, Reach::BuiltIn)
            .await
            .find(&call.name)?
            .clone();
        self.call_offered(cx, &offered, call).await
    }

    pub async fn call_offered(
        &self,
        cx: &Context,
        offered: &OfferedTool,
        mut call: ToolCall,
    ) -> Result<ToolOutput> {
        call.name.clone_from(&offered.own_name);
        let call = Invocation::<CallTool>::new(cx, Target::Tool(offered), Input::Fixed(call));
        self.dispatch(call).await.result
    }

    /// Calls another of a tools adapter's methods. Its tools are called by [`Engine::use_tool`].
    pub async fn call_tools<M: Method>(
        &self,
        cx: &Context,
        instance: &Arc<Instance>,
        input: M::Input,
    ) -> Result<M::Output> {
        let target = Target::Adapter(Kind::Tools, instance);
        let call = Invocation::<M>::new(cx, target, Input::Fixed(input));
        self.dispatch(call).await.result
    }

    /// The same on one of a group's replicas. The method must change nothing, as another may repeat it.
    async fn call_group<M: Method>(
        &self,
        cx: &Context,
        group: &ToolGroup,
        input: M::Input,
    ) -> Result<M::Output> {
        let any = RouteRequest::default();
        let target = Target::Pool(Kind::Tools, &group.replicas, &any);
        let call = Invocation::<M>::new(cx, target, Input::Fixed(input));
        self.dispatch(call).await.result
    }

    /// Signs the operator in to what is behind an adapter. A person takes part, so it has no timeout.
    pub async fn login(&self, cx: &Context, instance: &Arc<Instance>) -> Result<String> {
        self.call_for::<Login>(Purpose::Login, cx, Kind::Tools, instance)
            .await
    }

    /// Tells every tools adapter that the run `cx.run_id` is over.
    pub(crate) async fn end_run(&self, cx: &Context) {
        self.tell_all::<EndRun>(cx, "a run has ended").await;
    }

    /// Tells every tools adapter that `cx.client` has left.
    pub async fn end_client(&self, cx: &Context) {
        self.tell_all::<EndClient>(cx, "a client has left").await;
    }

    async fn tell_all<M: Method<Input = Nothing>>(&self, cx: &Context, news: &str) {
        let instances = self.catalog().of_kind(Kind::Tools);
        for instance in instances.iter().filter(|it| it.opened.loaded.is_started()) {
            if let Err(error) = self
                .call_for::<M>(Purpose::Upkeep, cx, Kind::Tools, instance)
                .await
            {
                tracing::warn!("`{}` was not told that {news}: {error}", instance.name);
            }
        }
    }

    /// Lets the adapters in this process end the programs that they started.
    pub(crate) async fn shut_down_tools(&self) {
        let instances = self.catalog().of_kind(Kind::Tools);
        let tools = instances
            .iter()
            .filter_map(|it| it.adapter().tools.as_ref());
        let _ =
            tokio::time::timeout(SHUTDOWN_TIMEOUT, join_all(tools.map(|it| it.shut_down()))).await;
    }

    pub(crate) fn tools_changed(&self) {
        *lock(&self.catalog().tools) = Arc::default();
        self.0.changes.send_replace(());
    }

    /// What adapters tell MCP clients outside any call.
    pub fn client_notices(&self) -> tokio::sync::broadcast::Receiver<Arc<ClientNotice>> {
        self.0.client_notices.subscribe()
    }

    pub(crate) fn tell_client(&self, adapter: &str, client: String, message: ClientMessage) {
        let catalog = self.catalog();
        let group = catalog
            .instance(adapter)
            .map_or(adapter, |it| it.source_name())
            .into();
        // It fails only if no client listens.
        let _ = self.0.client_notices.send(Arc::new(ClientNotice {
            group,
            client,
            message,
        }));
    }
}

impl Toolbox {
    pub fn find(&self, name: &str) -> Result<&Arc<OfferedTool>> {
        if let Some(found) = self.tools.iter().find(|offered| offered.tool.name == name) {
            return Ok(found);
        }
        if self.withheld.iter().any(|withheld| withheld == name) {
            return Err(Error::denied(format!(
                "`{name}` may change things, and this caller may only read"
            ))
            .hint(
                "start Pontoon with --write; a named token also needs the scope `write`, and a web \
                 page must be in `server.allowed_origins`. If the tool only reads, list it in its \
                 adapter's `read_only_tools`",
            ));
        }
        let error = Error::not_found(format!("there is no tool `{name}`"));
        let names = self.tools.iter().map(|offered| offered.tool.name.as_str());
        Err(match (nearest(name, names), self.failures.first()) {
            (Some(near), Some(failure)) => {
                error.hint(format!("did you mean `{near}`? Also, {failure}"))
            }
            (None, Some(failure)) => error.hint(failure),
            (Some(near), None) => error.hint(format!("did you mean `{near}`?")),
            (None, None) => error,
        })
    }
}
