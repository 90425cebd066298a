//! Gathers the tools of all adapters under distinct names, and calls them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use pontoon_plugin_api::prelude::*;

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
}

pub struct OfferedTool {
    /// Under the name that callers use.
    pub tool: Tool,
    pub instance: Arc<Instance>,
    own_name: String,
}

/// Lists by what they depend on, so that a call does not cost a listing too.
pub(crate) type ToolCache = Mutex<Arc<Mutex<HashMap<[bool; 4], Arc<Toolbox>>>>>;

impl Engine {
    pub async fn toolbox(&self, cx: &Context) -> Arc<Toolbox> {
        let catalog = self.catalog();
        // A change swaps the whole map, so a listing that it overtakes is stored where nobody looks.
        let cache = lock(&catalog.tools).clone();
        let key = [
            cx.rights.write,
            cx.rights.drafts,
            cx.rights.agents,
            cx.depth > 0,
        ];
        if let Some(known) = lock(&cache).get(&key) {
            return known.clone();
        }
        let instances = catalog.of_kind(Kind::Tools);
        let cx = &cx
            .quiet()
            .with_timeout(catalog.settings.limits.start_timeout.0);
        let list = |it| self.call_tools(cx, it, |tools, cx| async move { tools.list(&cx).await });
        let lists = join_all(instances.iter().map(Arc::as_ref).map(list)).await;
        let is_whole = lists.iter().all(Result::is_ok);
        let sets = instances
            .into_iter()
            .zip(lists)
            .filter_map(|(instance, list)| {
                let warn = |error: &Error| {
                    tracing::warn!("`{}` cannot list its tools: {error}", instance.name)
                };
                let set = list.inspect_err(warn).ok()?;
                Some((instance, set))
            });
        let toolbox = Arc::new(merge(
            sets.collect(),
            &self.environment().reserved_tools,
            cx,
        ));
        if is_whole {
            lock(&cache).insert(key, toolbox.clone());
        }
        toolbox
    }

    /// Calls an adapter's tool. An unknown name is `NotFound`.
    pub async fn use_tool(&self, cx: &Context, mut call: ToolCall) -> Result<ToolOutput> {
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
        cx.guard(work).await.map_err(redact_error)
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
                "`{name}` changes things, and this caller may only read"
            ))
            .hint("start Pontoon with --write"));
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
        {
            let own_name = tool.name.clone();
            if claims[&own_name] > 1 {
                let is_odd = |c: char| !c.is_ascii_alphanumeric() && c != '-';
                tool.name = format!("{}_{own_name}", instance.name.replace(is_odd, "_"));
            }
            if cx.rights.write || !tool.needs_write && (tool.read_only || cx.depth == 0) {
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
