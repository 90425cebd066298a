//! Gathers the tools of all adapters under distinct names, and calls them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use pontoon_plugin_api::prelude::*;

use crate::access::is_operators_own;
use crate::secrets::redact_error;
use crate::{Engine, Instance, Kind, lock, nearest};

/// The tools that one caller may use.
#[derive(Default)]
pub struct Toolbox {
    pub tools: Vec<OfferedTool>,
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
}

/// Lists by what they depend on, so that a call does not cost a listing too.
pub(crate) type ToolCache = Mutex<Arc<Mutex<HashMap<ListKey, Arc<Toolbox>>>>>;

/// The caller's rights, whether it is a callback or the operator's own call, and the sources that
/// it is limited to.
pub(crate) type ListKey = ([bool; 5], Option<Vec<String>>);

const RELIST_PATIENCE: Duration = Duration::from_secs(2);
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
        instance: &Instance,
        key: &ListKey,
    ) -> Result<Toolset, Toolset> {
        let last = lock(&instance.opened.last_tools).get(key).cloned();
        let patience = if last.is_some() {
            RELIST_PATIENCE
        } else {
            self.settings().limits.start_timeout.0
        };
        let cx = cx.quiet().with_timeout(patience);
        let listed = self
            .call_tools(
                &cx,
                instance,
                |tools, cx| async move { tools.list(&cx).await },
            )
            .await;
        let listed = listed.map_err(|error| {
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
        let (instance, own_name) = self
            .toolbox(cx)
            .await
            .find(&call.name)
            .map(|offered| (offered.instance.clone(), offered.own_name.clone()))?;
        call.name = own_name;
        self.call_tools(cx, &instance, |tools, cx| async move {
            tools.call(&cx, call).await
        })
        .await
    }

    /// Calls one adapter's [`Tools`] side under its deadline and its limit on concurrent calls.
    pub async fn call_tools<T, F>(
        &self,
        cx: &Context,
        instance: &Instance,
        call: impl FnOnce(Arc<dyn Tools>, Context) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let tools = instance.adapter().tools.clone();
        let tools = tools.ok_or_else(|| Error::unsupported("the adapter has no tools"))?;
        let settings = self.settings();
        let cx = cx
            .clone()
            .with_timeout(instance.timeout(Kind::Tools, &settings));
        let work = async {
            // A tool that calls a sibling back would otherwise wait for its own place.
            let _place = match cx.depth {
                0 => Some(instance.gate.enter(settings.limits.waiting_runs).await?),
                _ => None,
            };
            call(tools, cx.clone()).await
        };
        let meter = self.meter(&instance.name, Kind::Tools, "");
        let result = cx.guard(work).await;
        meter.end(result.as_ref().err());
        result.map_err(redact_error)
    }

    pub(crate) fn tools_changed(&self) {
        *lock(&self.catalog().tools) = Arc::default();
        self.0.changes.send_replace(());
    }
}

impl Toolbox {
    pub fn find(&self, name: &str) -> Result<&OfferedTool> {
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
                toolbox.tools.push(OfferedTool {
                    tool,
                    instance: instance.clone(),
                    own_name,
                });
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
