//! Gathers the tools of all adapters under distinct names, and calls them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use pontoon_plugin_api::method::{CallTool, EndRun, ListTools, Method};
use pontoon_plugin_api::prelude::*;

use crate::access::is_operators_own;
use crate::dispatch::{ArgumentSchema, Input, Invocation, Purpose, Target};
use crate::{Engine, Instance, Kind, lock, nearest};

/// The tools that one caller may use.
#[derive(Default)]
pub struct Toolbox {
    pub tools: Vec<Arc<OfferedTool>>,
    /// The adapters' advice for a model, joined.
    pub instructions: String,
    /// The adapters that have resources.
    pub with_resources: Vec<Arc<Instance>>,
    /// Names that would be offered to a caller who may write.
    withheld: Vec<String>,
    /// Set when some adapter failed to list its tools.
    retry_at: Option<Instant>,
}

pub struct OfferedTool {
    /// Under the name that callers use.
    pub tool: Tool,
    pub instance: Arc<Instance>,
    own_name: String,
    pub(crate) schema: ArgumentSchema,
}

/// Lists by what they depend on, so that a call does not cost a listing too.
pub(crate) type ToolCache = Mutex<Arc<Mutex<HashMap<ListKey, Arc<Toolbox>>>>>;

/// The caller's rights, whether it is a callback or the operator's own call, and the sources that
/// it is limited to.
pub(crate) type ListKey = ([bool; 5], Option<Vec<String>>);

const RELIST_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(10);

impl Engine {
    pub async fn toolbox(&self, cx: &Context) -> Arc<Toolbox> {
        if cx.rights.no_questions {
            return Arc::default();
        }
        let catalog = self.catalog();
        // A change swaps the whole map, so a listing that it overtakes is stored where nobody looks.
        let cache = lock(&catalog.tools).clone();
        let flags = [
            cx.rights.write,
            cx.rights.drafts,
            cx.rights.agents,
            cx.depth > 0,
            is_operators_own(cx),
        ];
        let key = (flags, cx.rights.only_sources.clone());
        let is_fresh = |known: &&Arc<Toolbox>| known.retry_at.is_none_or(|at| Instant::now() < at);
        if let Some(known) = lock(&cache).get(&key).filter(is_fresh) {
            return known.clone();
        }
        let instances = catalog.of_kind(Kind::Tools);
        let lists = join_all(instances.iter().map(|it| self.list_tools_of(cx, it, &key))).await;
        let is_whole = lists.iter().all(Result::is_ok);
        let sets = lists
            .into_iter()
            .map(|list| list.unwrap_or_else(|last| last));
        // An adapter that does not know of the limit could show any source.
        let is_in_reach = |(instance, set): &(Arc<Instance>, Toolset)| {
            set.keeps_to_sources || cx.rights.reaches(&instance.name)
        };
        let mut toolbox = merge(
            instances
                .into_iter()
                .zip(sets)
                .filter(is_in_reach)
                .collect(),
            &self.environment().reserved_tools,
            cx,
        );
        toolbox.retry_at = (!is_whole).then(|| Instant::now() + RETRY_AFTER);
        let toolbox = Arc::new(toolbox);
        if !cx.is_cancelled() {
            lock(&cache).insert(key, toolbox.clone());
        }
        toolbox
    }

    /// On failure, its last list: calls to those tools then say why they fail, and an adapter that
    /// hangs holds the others up only briefly.
    async fn list_tools_of(
        &self,
        cx: &Context,
        instance: &Arc<Instance>,
        key: &ListKey,
    ) -> Result<Toolset, Toolset> {
        let last = lock(&instance.opened.last_tools).get(key).cloned();
        let timeout = if last.is_some() {
            RELIST_TIMEOUT
        } else {
            self.settings().limits.start_timeout.0
        };
        let cx = cx.quiet().with_timeout(timeout);
        let listing = self.call_for::<ListTools>(Purpose::Upkeep, &cx, Kind::Tools, instance);
        let listed = listing.await.map_err(|error| {
            tracing::warn!("`{}` cannot list its tools: {error}", instance.name);
            last.unwrap_or_default()
        });
        let (Ok(set) | Err(set)) = &listed;
        lock(&instance.opened.last_tools).insert(key.clone(), set.clone());
        listed
    }

    /// Calls an adapter's tool. An unknown name is `NotFound`.
    pub async fn use_tool(&self, cx: &Context, mut call: ToolCall) -> Result<ToolOutput> {
        crate::access::require_questions(&cx.rights)?;
        let toolbox = self.toolbox(cx).await;
        let offered = toolbox.find(&call.name)?.clone();
        // The toolbox would keep every replaced plugin alive for the length of the call.
        drop(toolbox);
        call.name.clone_from(&offered.own_name);
        let call = Invocation::<CallTool>::new(cx, Target::Tool(&offered), Input::Fixed(call));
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

    /// Tells every tools adapter that the run `cx.run_id` is over.
    pub(crate) async fn end_run(&self, cx: &Context) {
        let instances = self.catalog().of_kind(Kind::Tools);
        for instance in instances {
            let telling = self.call_for::<EndRun>(Purpose::Upkeep, cx, Kind::Tools, &instance);
            if let Err(error) = telling.await {
                let name = &instance.name;
                tracing::warn!("`{name}` was not told that a run has ended: {error}");
            }
        }
    }

    pub(crate) fn tools_changed(&self) {
        *lock(&self.catalog().tools) = Arc::default();
        self.0.changes.send_replace(());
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
        Err(
            match nearest(
                name,
                self.tools.iter().map(|offered| offered.tool.name.as_str()),
            ) {
                Some(near) => error.hint(format!("did you mean `{near}`?")),
                None => error,
            },
        )
    }
}

fn merge(sets: Vec<(Arc<Instance>, Toolset)>, reserved: &[String], cx: &Context) -> Toolbox {
    let mut claims = HashMap::<String, usize>::new();
    let names = sets
        .iter()
        .flat_map(|(_, set)| &set.tools)
        .map(|tool| &tool.name);
    for name in names.chain(reserved) {
        *claims.entry(name.clone()).or_default() += 1;
    }
    let mut toolbox = Toolbox::default();
    let mut instructions = Vec::new();
    for (instance, set) in sets {
        for mut tool in set
            .tools
            .into_iter()
            .filter(|tool| !tool.callbacks_only || cx.depth > 0)
            .map(Tool::with_effect_flags)
        {
            let own_name = tool.name.clone();
            if claims[&own_name] > 1 {
                let is_odd = |c: char| !c.is_ascii_alphanumeric() && c != '-';
                tool.name = format!("{}_{own_name}", instance.name.replace(is_odd, "_"));
            }
            tool.read_only |=
                !tool.needs_write && instance.options.read_only_tools.contains(&own_name);
            // A tool that says nothing may write. Only the operator is trusted with it regardless.
            if cx.rights.write || !tool.needs_write && (tool.read_only || is_operators_own(cx)) {
                toolbox.tools.push(Arc::new(OfferedTool {
                    tool,
                    instance: instance.clone(),
                    own_name,
                    schema: ArgumentSchema::default(),
                }));
            } else {
                toolbox.withheld.push(tool.name);
            }
        }
        instructions.extend(Some(set.instructions).filter(|text| !text.is_empty()));
        toolbox
            .with_resources
            .extend(set.resources.then_some(instance));
    }
    toolbox.instructions = instructions.join("\n\n");
    toolbox
}
